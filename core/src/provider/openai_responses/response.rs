//! Whole responses, usage, stop reasons and refusals.

use super::OpenAiResponses;
use super::stream::Events;
use crate::json::Json;
use crate::model::item::{Stop, Usage};
use crate::model::message::{Message, Part};
use crate::provider::dialect::{self, Codec};
use crate::provider::response::ending::is_reason;
use crate::provider::response::python::{Dump, without_underscore};
use crate::provider::response::shared::{has_type, map_list, usage_with_details, without, without_parsed};
use crate::provider::response::{Cause, Pieces, ReadResponse, Refusals, StopReasons, Stream};

const STOP_REASONS: StopReasons = &[
    (Stop::Complete, &["completed"]),
    (
        Stop::Length,
        &["incomplete", "max_output_tokens", "max_tokens", "max_messages", "steered", "reasoning_deadline_exceeded"],
    ),
    (Stop::Refused, &["content_filter"]),
    (Stop::Aborted, &["cancelled"]),
    (Stop::Error, &["failed"]),
];

#[rustfmt::skip]
const REFUSALS: Refusals = &[
    (Cause::TooManyTokens, &["exceeds the context window"]),
    (Cause::Summary, &["encrypted content for item cmp", "item with id cmp"]),
    (Cause::Reasoning, &[
        "encrypted content for item rs", "required following item", "required reasoning item",
        "continuation identities", "item with id rs_",
    ]),
    (Cause::Encrypted, &["invalid_encrypted_content", "encrypted content…could not be"]),
    (Cause::ItemId, &["items are not persisted", "item with id…not found", "an id that begins with", "duplicate item"]),
    (Cause::Order, &["no tool output found", "no tool call found", "duplicate function_call_output"]),
];

#[rustfmt::skip]
pub(super) const PYTHON: Dump = Dump {
    nullable: &[
        "call_id", "encrypted_content", "code", "outputs", "output", "error", "param", "result", "keys", "caption",
        "thumbnail_url",
    ],
    free_form: &[
        "arguments", "parameters", "input_schema", "output_schema", "schema", "attributes", "filters", "env", "headers",
    ],
    name: without_underscore,
    binary: &[],
};

/// The reason why the response is incomplete, or else its status.
pub(super) fn stop_reason(response: &Json) -> Json {
    let [status, details] = response.fields(["status", "incomplete_details"]);
    Some(details.get("reason")).filter(is_reason).unwrap_or(status)
}

impl ReadResponse for OpenAiResponses {
    fn response_key(&self) -> &'static str {
        "output"
    }

    fn unpack(&self, response: &Json) -> Option<Pieces> {
        let [output, model, usage] = response.fields(["output", "model", "usage"]);
        let output = if response.is_array() { response.clone() } else { output };
        if !output.is_array() || !output.items().all(|item| item.is_object()) {
            return None;
        }
        let replayed = output.items().map(|item| {
            let item = without(item, &|key, _| key == "created_by");
            PYTHON.undo(map_list(without_parsed(item), "content", without_parsed))
        });
        let replayed = Json::of(&replayed.collect::<Vec<_>>());
        let parts = self.read(&replayed).map(|(_, parts)| parts);
        if parts.is_none() && response.is_array() {
            return None;
        }
        let has_calls = parts.iter().flatten().any(Part::is_call);
        Some(Pieces {
            messages: vec![replayed],
            model,
            usage,
            reason: stop_reason(response),
            has_calls,
            is_refusal: output.items().any(|item| has_type(&item.get("content"), &["refusal"])),
        })
    }

    fn usage(&self, usage: &Json) -> Option<Usage> {
        usage_with_details(usage, "input_tokens", "output_tokens")
    }

    fn stop_reasons(&self) -> StopReasons {
        STOP_REASONS
    }

    fn refusals(&self) -> Refusals {
        REFUSALS
    }

    fn stream(&self) -> Box<dyn Stream> {
        Box::<Events>::default()
    }

    /// Commentary counts only where it is all that the model said, as it is before a call.
    fn answer(&self, message: &Message) -> String {
        let is_answer = |item: &Message| !item.raw.get("phase").is("commentary");
        let answer: String = dialect::split(message).into_iter().filter(is_answer).map(|item| item.text()).collect();
        if answer.is_empty() { message.text() } else { answer }
    }
}
