//! Whole responses, usage, stop reasons and refusals.

use super::Anthropic;
use super::stream::Events;
use crate::json::{Json, Object};
use crate::model::item::{Stop, Usage};
use crate::model::usage::Charge;
use crate::provider::response::python::{Dump, without_underscore};
use crate::provider::response::shared::{LONG_WRITES, container, count, has_type, map_list, without_parsed};
use crate::provider::response::{Cause, Pieces, ReadResponse, Refusals, StopReasons, Stream};

const STOP_REASONS: StopReasons = &[
    (Stop::Complete, &["end_turn", "stop_sequence", "compaction"]),
    (Stop::Calls, &["tool_use"]),
    (Stop::Length, &["max_tokens", "model_context_window_exceeded", "server_timeout"]),
    (Stop::Paused, &["pause_turn"]),
    (Stop::Refused, &["refusal"]),
    (Stop::Error, &["schema_enforcement_failed"]),
];

#[rustfmt::skip]
const REFUSALS: Refusals = &[
    (Cause::TooManyTokens, &[
        "prompt is too long", "input is too long", "exceed context limit", "context_window_exceeded",
    ]),
    (Cause::TooManyBytes, &[
        "request_too_large", "exceeds the maximum size", "request_json_values_limit_exceeded", "too much media",
        "document_text_limit_exceeded", "total image size", "maximum of…pdf pages",
    ]),
    (Cause::Summary, &[
        "compaction_content", "compaction_signature", "compaction_tool", "compaction_block", "compaction block",
    ]),
    (Cause::ProviderPart, &[
        "encrypted_content in search_result", "encrypted_index", "server_tool_use", "_tool_result block",
        "tool reference…not found",
    ]),
    (Cause::Reasoning, &[
        "invalid signature", "invalid data in redacted", "thinking…cannot be modified",
        "bound to a different conversation", "final block in an assistant message", "thinking.signature",
        "thinking block",
    ]),
    (Cause::Media, &[
        "image_dimensions_too_large", "many-image requests", "image exceeds", "image dimensions", "process image",
        "image does not match", "image cannot be empty", "image.source", "document.source", "pdf specified",
        "media_download_failed", "unable to download", "process pdf", "media_processing_failed",
    ]),
    (Cause::Order, &[
        "without tool_result blocks", "unexpected tool_use_id", "must have a single result", "ids must be unique",
        "first message must use", "assistant message prefill", "role system is not supported",
    ]),
    (Cause::Content, &[
        "content blocks must", "must have non-empty content", "cannot be empty if is_error", "trailing whitespace",
        "no low surrogate", "no high surrogate",
    ]),
];

pub(super) const PYTHON: Dump = Dump {
    nullable: &["content", "citations", "title", "document_title", "page_age"],
    free_form: &["input", "input_schema", "input_examples", "configs"],
    name: without_underscore,
    binary: &[],
};

fn is_round(round: &Json) -> bool {
    round.get("type").is_any(&["message", "fallback_message"])
}

impl ReadResponse for Anthropic {
    fn response_key(&self) -> &'static str {
        "content"
    }

    fn unpack(&self, response: &Json) -> Option<Pieces> {
        let [role, content, model, usage, reason] =
            response.fields(["role", "content", "model", "usage", "stop_reason"]);
        let is_assistant = role.is("assistant") || role.is_null() && content.is_array();
        if !is_assistant || !(content.is_array() || content.is_string()) {
            return None;
        }
        let message = Object::new().field("role", "assistant").field("content", &content).json();
        let messages = vec![PYTHON.undo(map_list(message, "content", without_parsed))];
        Some(Pieces { messages, model, usage, reason, has_calls: has_type(&content, &["tool_use"]), is_refusal: false })
    }

    fn usage(&self, usage: &Json) -> Option<Usage> {
        // The top level adds up the rounds of a server-side loop. Only the last round describes the context.
        let usage = &usage.get("iterations").items().filter(is_round).last().unwrap_or_else(|| usage.clone());
        let cached = count(usage, &["cache_read_input_tokens"]).unwrap_or(0);
        let cache_write = count(usage, &["cache_creation_input_tokens"]).unwrap_or(0);
        Some(Usage {
            input: count(usage, &["input_tokens"])? + cache_write + cached,
            output: count(usage, &["output_tokens"]).unwrap_or(0),
            cached,
            reasoning: count(usage, &["output_tokens_details.thinking_tokens"]).unwrap_or(0),
            cache_write,
            cache_write_1h: count(usage, &[LONG_WRITES]).unwrap_or(0),
        })
    }

    /// The earlier rounds of a server-side loop, a compaction, and what an advisor was asked.
    fn rounds(&self, _: &Json, usage: &Json) -> Vec<Charge> {
        let mut rounds: Vec<_> = usage.get("iterations").items().collect();
        if let Some(last) = rounds.iter().rposition(is_round) {
            rounds.remove(last);
        }
        let charge = |round: &Json| Charge { model: round.get("model").as_string(), usage: self.usage(round) };
        rounds.iter().map(charge).filter(|charge| charge.usage.is_some()).collect()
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

    fn container(&self, response: &Json) -> Json {
        container(&response.get("container"))
    }

    fn container_path(&self) -> &'static [&'static str] {
        &["container"]
    }
}
