//! Whole responses, usage, stop reasons and refusals.

use super::OpenAiChat;
use super::stream::Events;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::{Stop, Usage};
use crate::provider::response::ending::is_early;
use crate::provider::response::python::{Dump, without_underscore};
use crate::provider::response::shared::{map_list, usage_with_details, without, without_parsed};
use crate::provider::response::{Cause, Pieces, ReadResponse, Refusals, StopReasons, Stream};

const STOP_REASONS: StopReasons = &[
    (Stop::Complete, &["stop", "eos", "eos_token", "end", "end_of_turn", "complete", "finished", "done", "normal"]),
    (Stop::Calls, &["tool_calls", "tool_call", "function_call", "function_calls"]),
    (Stop::Length, &["length", "model_length", "max_length", "token_limit", "model_context_window_exceeded"]),
    (Stop::Refused, &["content_filter", "content_filtered", "sensitive"]),
    (Stop::Error, &["error", "insufficient_system_resource"]),
];

/// What OpenAI says, and the many hosts and local servers that imitate it.
#[rustfmt::skip]
const REFUSALS: Refusals = &[
    (Cause::TooManyTokens, &[
        "prompt too long", "maximum context length", "too large for model with", "context window exceeded",
        "context length exceeded", "exceeds the available context size", "greater than the context length",
        "maximum prompt length", "reduce the length of the messages", "token count…exceeds the limit of",
        "longer than the models context length", "exceeded model token limit", "context window exceeds limit",
        "range of input length", "token limit exceeded", "input tokens exceed", "exceeds the context length",
        "longer than the maximum model length", "max_prompt_tokens_exceeded", "too many tokens",
        "too many input tokens", "context size has been exceeded", "exceeds the models context",
        "exceeds this models context", "maximum allowed input length", "more than max tokens allowed",
        "context length of only", "context length is only", "tokens) is too long", "prompt exceeds max length",
        "context_overflow", "+ max_new_tokens must be <=",
    ]),
    (Cause::TooManyBytes, &["payload too large", "entity too large", "request body…too large"]),
    (Cause::TooManyImages, &["too many images", "image(s) may be provided", "number of images"]),
    (Cause::Media, &[
        "invalid image", "invalid_image", "image_parse_error", "unsupported image", "valid image",
        "error while downloading", "timeout while downloading", "invalid file data", "unsupported_file",
        "invalid base64", "invalid_base64", "either text or image_url", "image_url is only supported",
        "only allowed for messages with role user", "unknown variant image_url", "not support image",
        "support image input", "image input is not supported", "not a multimodal model", "image_too_", "image_file_", "image_content_policy", "patches after processing",
        "empty_image_file", "failed_to_download_image",
    ]),
    (Cause::Order, &[
        "role does not support", "must be followed by tool messages", "must be a response to a",
        "not the same number of function calls", "unexpected role", "expected last role", "with a length of 9",
        "must be passed back", "roles must alternate", "must be at the beginning",
    ]),
    (Cause::Content, &["parse tool call arguments", "invalid tool call arguments"]),
];

const PYTHON: Dump = Dump {
    nullable: &["content", "refusal"],
    // What compatible hosts add, the SDK passes on as it came.
    free_form: &["arguments", "reasoning_details", "thinking_blocks", "extra_content", "provider_specific_fields"],
    name: without_underscore,
    binary: &[],
};

/// A gateway may say `stop`, and give the provider's own word for a worse end beside it.
pub(super) fn finish_reason(choice: &Json) -> Json {
    let [reason, native] = choice.fields(["finish_reason", "native_finish_reason"]);
    let is_hidden = is_early(Dialect::OpenAiChat, &native) && !is_early(Dialect::OpenAiChat, &reason);
    if is_hidden { native } else { reason }
}

impl ReadResponse for OpenAiChat {
    fn response_key(&self) -> &'static str {
        "choices"
    }

    fn unpack(&self, response: &Json) -> Option<Pieces> {
        let [choices, model, usage, role] = response.fields(["choices", "model", "usage", "role"]);
        let [message, reason] = match choices.items().next() {
            Some(choice) => [choice.get("message"), finish_reason(&choice)],
            None if role.is("assistant") && usage.is_null() => [response.clone(), Json::NULL],
            None => return None,
        };
        if !message.is_object() {
            return None;
        }
        let [role, content, calls, refusal, audio] =
            message.fields(["role", "content", "tool_calls", "refusal", "audio"]);
        let has_calls = calls.items().next().is_some();
        let mut message = without(without_parsed(message), &|key, value| match key {
            "tool_calls" => !has_calls,
            "audio" => value.is_object(),
            _ => false,
        });
        // Audio goes back only as an id, which expires within hours. Its transcript does not.
        if content.is_null() && audio.is_object() {
            message = message.with("content", &audio.get("transcript"));
        }
        if role.is_null() {
            message = message.with("role", "assistant");
        }
        let message = map_list(message, "tool_calls", |call| match call.get("function").present() {
            Some(function) => call.with("function", &without_parsed(function)),
            None => call,
        });
        Some(Pieces {
            messages: vec![PYTHON.undo(message)],
            model,
            usage,
            reason,
            has_calls,
            is_refusal: !refusal.text().is_empty(),
        })
    }

    fn usage(&self, usage: &Json) -> Option<Usage> {
        usage_with_details(usage, "prompt_tokens", "completion_tokens")
    }

    fn stop_reasons(&self) -> StopReasons {
        STOP_REASONS
    }

    fn native_reason(&self, response: &Json) -> Json {
        response.get("choices").first_item().get("native_finish_reason")
    }

    fn refusals(&self) -> Refusals {
        REFUSALS
    }

    fn stream(&self) -> Box<dyn Stream> {
        Box::<Events>::default()
    }
}
