//! Whole responses, usage, stop reasons and refusals.

use super::Anthropic;
use super::stream::Events;
use crate::json::{Json, Object};
use crate::model::item::{Stop, Usage};
use crate::provider::response::python::{Dump, without_underscore};
use crate::provider::response::shared::{container, count, has_type, map_list, without_parsed};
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
        let is_round = |round: &Json| round.get("type").is_any(&["message", "fallback_message"]);
        let usage = &usage.get("iterations").items().filter(is_round).last().unwrap_or_else(|| usage.clone());
        let cached = count(usage, &["cache_read_input_tokens"]).unwrap_or(0);
        Some(Usage {
            input: count(usage, &["input_tokens"])?
                + count(usage, &["cache_creation_input_tokens"]).unwrap_or(0)
                + cached,
            output: count(usage, &["output_tokens"]).unwrap_or(0),
            cached,
            reasoning: count(usage, &["output_tokens_details.thinking_tokens"]).unwrap_or(0),
        })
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
