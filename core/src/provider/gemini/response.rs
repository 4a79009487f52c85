//! Whole responses, usage, stop reasons and refusals.

use super::Gemini;
use super::stream::Events;
use crate::json::{Json, Raw};
use crate::model::item::{Stop, Usage};
use crate::model::usage::Charge;
use crate::provider::response::ending::UNKNOWN_REASON;
use crate::provider::response::python::{Dump, in_camel_case};
use crate::provider::response::shared::count;
use crate::provider::response::{Cause, Pieces, ReadResponse, Refusals, StopReasons, Stream};

const STOP_REASONS: StopReasons = &[
    (Stop::Complete, &["STOP"]),
    (Stop::Length, &["MAX_TOKENS", "CONTINUATION"]),
    (
        Stop::Refused,
        &[
            "SAFETY",
            "RECITATION",
            "BLOCKLIST",
            "PROHIBITED_CONTENT",
            "SPII",
            "MODEL_ARMOR",
            "ESCALATION",
            "LANGUAGE",
            "IMAGE_SAFETY",
            "IMAGE_PROHIBITED_CONTENT",
            "IMAGE_RECITATION",
        ],
    ),
    (
        Stop::Error,
        &[
            "MALFORMED_FUNCTION_CALL",
            "MALFORMED_RESPONSE",
            "UNEXPECTED_TOOL_CALL",
            "TOO_MANY_TOOL_CALLS",
            "MISSING_THOUGHT_SIGNATURE",
        ],
    ),
];

#[rustfmt::skip]
const REFUSALS: Refusals = &[
    (Cause::TooManyTokens, &["input token count…exceeds the maximum"]),
    (Cause::TooManyBytes, &["payload size exceeds"]),
    (Cause::ProviderPart, &["does not match to a display_name"]),
    (Cause::Reasoning, &["thought signature", "thought_signature"]),
    (Cause::ExpiredFile, &["permission to access the file"]),
    (Cause::Media, &[
        "process input image", "image is not valid", "cannot fetch content", "unsupported mime type",
        "document has no pages",
    ]),
    (Cause::Order, &["turn comes immediately after", "number of function response parts", "ending with a model turn"]),
    (Cause::Content, &["parts must not be empty", "required oneof field"]),
];

pub(super) const PYTHON: Dump = Dump {
    nullable: &["nullValue"],
    free_form: &["args", "response", "partMetadata"],
    name: in_camel_case,
    binary: &["data", "thoughtSignature"],
};

pub(super) const UNSPECIFIED: &str = "FINISH_REASON_UNSPECIFIED";

/// Google's protobuf clients write a reason as its number. Its two APIs agree on the first five.
pub(super) fn named_reason(reason: Json) -> Json {
    let names = [UNSPECIFIED, "STOP", "MAX_TOKENS", "SAFETY", "RECITATION"];
    let name = reason.as_u64().and_then(|number| names.get(usize::try_from(number).ok()?));
    name.map_or(reason, |name| Json::of(*name))
}

impl ReadResponse for Gemini {
    fn response_key(&self) -> &'static str {
        "candidates"
    }

    /// Its Python SDK spells the fields in snake case.
    fn unpack(&self, response: &Json) -> Option<Pieces> {
        let usage = response.first_of(&["usageMetadata", "usage_metadata"]);
        let feedback = response.first_of(&["promptFeedback", "prompt_feedback"]);
        let is_refusal = !feedback.first_of(&["blockReason", "block_reason"]).is_null();
        let candidates = response.get("candidates");
        let (mut content, reason) = match candidates.items().next() {
            Some(candidate) => {
                (candidate.get("content"), named_reason(candidate.first_of(&["finishReason", "finish_reason"])))
            }
            None if response.get("role").is("model") => (response.clone(), Json::NULL),
            None if is_refusal => (Json::NULL, Json::NULL),
            None if usage.is_object() || candidates.is_array() => (Json::NULL, Json::of(UNKNOWN_REASON)),
            None => return None,
        };
        let [role, parts] = content.fields(["role", "parts"]);
        if !role.is("model") {
            content = content.with("role", "model");
        }
        if !parts.is_array() {
            content = content.with("parts", &Raw("[]"));
        }
        let has_calls = parts.items().any(|part| part.first_of(&["functionCall", "function_call"]).is_object());
        let model = response.first_of(&["modelVersion", "model_version"]);
        Some(Pieces { messages: vec![PYTHON.undo(content)], model, usage, reason, has_calls, is_refusal })
    }

    fn usage(&self, usage: &Json) -> Option<Usage> {
        let reasoning = count(usage, &["thoughtsTokenCount", "thoughts_token_count"]).unwrap_or(0);
        Some(Usage {
            input: count(usage, &["initialPromptTokenCount", "promptTokenCount", "prompt_token_count"])?,
            output: count(usage, &["candidatesTokenCount", "candidates_token_count"]).unwrap_or(0) + reasoning,
            cached: count(usage, &["cachedContentTokenCount", "cached_content_token_count"]).unwrap_or(0),
            reasoning,
            ..Usage::default()
        })
    }

    /// What its own tools gave is read in a further round, which the count of the prompt leaves out.
    fn rounds(&self, _: &Json, usage: &Json) -> Vec<Charge> {
        let input =
            count(usage, &["toolUsePromptTokenCount", "tool_use_prompt_token_count"]).filter(|input| *input > 0);
        input.map(|input| Charge::of(Usage { input, ..Usage::default() })).into_iter().collect()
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
}
