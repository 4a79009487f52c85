//! Whole responses, usage, stop reasons and refusals.

use super::BedrockConverse;
use super::codec::{is_server_call, tagged};
use super::frames::EventStream;
use super::stream::Events;
use crate::json::{Json, Object};
use crate::model::item::{Stop, Usage};
use crate::provider::response::shared::{count, without};
use crate::provider::response::{Cause, Frames, Pieces, ReadResponse, Refusals, StopReasons, Stream};

/// Under this key the SDK gives the name and the value of a block that is newer than itself.
pub(super) const UNKNOWN: &str = "$unknown";

const STOP_REASONS: StopReasons = &[
    (Stop::Complete, &["end_turn", "stop_sequence"]),
    (Stop::Calls, &["tool_use"]),
    (Stop::Length, &["max_tokens", "model_context_window_exceeded"]),
    (Stop::Refused, &["guardrail_intervened", "content_filtered", "refusal"]),
    (Stop::Error, &["malformed_model_output", "malformed_tool_use"]),
];

#[rustfmt::skip]
const REFUSALS: Refusals = &[
    (Cause::TooManyTokens, &["too many input tokens", "input tokens exceeded", "too many total text bytes"]),
    (Cause::TooManyBytes, &["more than…documents in a request", "too many images and documents"]),
    (Cause::Reasoning, &["cannot contain reasoning content", "support the reasoningcontent"]),
    (Cause::Media, &[
        "support the s3uri field", "support the video content block", "support the image content block",
        "support the image field", "support the audio content block", "support documents", "maximum document size",
        "duplicate document names", "document file name", "detected file mime type", "provided s3location",
        // Nova's words for a result that holds a document or a video.
        "extraneous key [toolresult]",
    ]),
    (Cause::Order, &[
        "conversation must alternate", "conversation must start with", "expected toolresult blocks",
        "number of toolresult blocks", "cannot be provided in the same turn", "blocks…contain duplicate ids",
    ]),
    (Cause::Content, &["contentblock object at…is blank", "message object at…is empty", "provide a json object"]),
];

pub(super) fn as_on_wire(block: Json) -> Json {
    match &block.get(UNKNOWN).items().collect::<Vec<_>>()[..] {
        [name, value] => tagged(&name.text(), value),
        _ => block,
    }
}

/// A response may give an ordinary call a `type`, which a request defines only for the tools that Bedrock runs.
fn as_in_request(block: Json) -> Json {
    let call = block.get("toolUse");
    if call.has("type") && !is_server_call(&call) {
        return block.with("toolUse", &without(call, &|key, _| key == "type"));
    }
    as_on_wire(block)
}

impl ReadResponse for BedrockConverse {
    fn response_key(&self) -> &'static str {
        "output.message.content"
    }

    fn unpack(&self, response: &Json) -> Option<Pieces> {
        let [output, usage, reason, trace] = response.fields(["output", "usage", "stopReason", "trace"]);
        let [role, content] = output.get("message").or(response.clone()).fields(["role", "content"]);
        let is_assistant = role.is("assistant") || role.is_null() && output.is_object();
        if !is_assistant || !content.is_array() || content.items().any(|block| block.has("type")) {
            return None;
        }
        let blocks: Vec<_> = content.items().map(as_in_request).collect();
        let has_calls = blocks.iter().any(|block| block.has("toolUse") && !is_server_call(&block.get("toolUse")));
        let messages = vec![Object::new().field("role", "assistant").field("content", &blocks).json()];
        let model = trace.get("promptRouter").get("invokedModelId");
        Some(Pieces { messages, model, usage, reason, has_calls, is_refusal: false })
    }

    fn usage(&self, usage: &Json) -> Option<Usage> {
        let cached = count(usage, &["cacheReadInputTokens", "cacheReadInputTokenCount"]).unwrap_or(0);
        let written = count(usage, &["cacheWriteInputTokens", "cacheWriteInputTokenCount"]).unwrap_or(0);
        let long_writes = usage.get("cacheDetails").items().find(|detail| detail.get("ttl").is("1h"));
        Some(Usage {
            input: count(usage, &["inputTokens"])? + cached + written,
            output: count(usage, &["outputTokens"]).unwrap_or(0),
            cached,
            reasoning: 0,
            cache_write: written,
            cache_write_1h: long_writes.and_then(|detail| count(&detail, &["inputTokens"])).unwrap_or(0),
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

    fn frames(&self, first_byte: u8) -> Option<Box<dyn Frames>> {
        EventStream::can_start_with(first_byte).then(|| Box::<EventStream>::default() as _)
    }
}
