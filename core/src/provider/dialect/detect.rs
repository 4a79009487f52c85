//! Tells dialects apart by the fields and block types that only some of them have.

use super::Dialect::{self, AiSdk, Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use crate::json::Json;
use crate::model::message::{Part, PartKind};

/// The dialects that could have written something; `None` if it gives no sign.
type Sign = Option<&'static [Dialect]>;

fn message_sign(message: &Json) -> Sign {
    let [kind, role, parts, calls, call_id, reasoning] =
        message.fields(["type", "role", "parts", "tool_calls", "tool_call_id", "reasoning_content"]);
    if calls.is_array() || call_id.is_string() || reasoning.is_string() {
        Some(&[OpenAiChat])
    } else if parts.is_array() && message.get("content").is_null() {
        Some(&[Gemini])
    } else if message.is_array() || (kind.is_string() && role.is_null()) {
        Some(&[OpenAiResponses])
    } else {
        None
    }
}

fn block_sign(block: &Json) -> Sign {
    let has = |key| !block.get(key).is_null();
    Some(match &*block.get("type").text() {
        "tool_use" | "tool_result" | "redacted_thinking" | "server_tool_use" | "compaction" => &[Anthropic],
        "image" | "document" if has("source") => &[Anthropic],
        "thinking" if block.get("thinking").is_array() => &[OpenAiChat],
        "thinking" => &[Anthropic],
        "image_url" | "document_url" => &[OpenAiChat],
        "file" if has("file") => &[OpenAiChat],
        "input_audio" | "refusal" => &[OpenAiChat, OpenAiResponses],
        "input_text" | "output_text" | "input_image" | "input_file" => &[OpenAiResponses],
        "tool-call" | "tool-result" | "reasoning" if !has("summary") && !has("id") => &[AiSdk],
        "image" if has("image") => &[AiSdk],
        "file" if has("mediaType") => &[AiSdk],
        _ if has("providerOptions") => &[AiSdk],
        "text" if has("cache_control") || has("citations") => &[Anthropic, OpenAiChat],
        _ => return None,
    })
}

/// False if the message bears another dialect's marks, so that reading it as `dialect` would lose its meaning.
pub(super) fn could_be(dialect: Dialect, message: &Json, parts: &[Part]) -> bool {
    let admits = |sign: Sign| sign.is_none_or(|sign| sign.contains(&dialect));
    let is_foreign =
        |part: &Part| matches!(part.kind, PartKind::Opaque) && part.raw != *message && !admits(block_sign(&part.raw));
    let is_tool_of_sdk = || {
        let [role, content] = message.fields(["role", "content"]);
        role.is("tool") && content.items().any(|block| block_sign(&block) == Some(&[AiSdk]))
    };
    admits(message_sign(message))
        && (message.is_array() || !parts.iter().any(is_foreign))
        && !(dialect == OpenAiChat && is_tool_of_sdk())
}

/// The dialect that reads the most of `messages`, and of those the one whose marks they bear most often. Plain text
/// is valid in several, and counts as `openai-chat`.
pub fn detect(messages: &[Json]) -> Option<Dialect> {
    let mut marks = [0_usize; Dialect::ALL.len()];
    let mut count = |sign: Sign| sign.unwrap_or_default().iter().for_each(|dialect| marks[*dialect as usize] += 1);
    for message in messages {
        count(message_sign(message));
        message.get("content").items().for_each(|block| count(block_sign(&block)));
    }
    // Of equals the first wins.
    let order = match marks[Anthropic as usize] {
        0 => [OpenAiChat, Anthropic, AiSdk, OpenAiResponses, Gemini],
        _ => [Anthropic, OpenAiChat, AiSdk, OpenAiResponses, Gemini],
    };
    let (mut best, mut best_score) = (None, (0, usize::MAX));
    for dialect in order {
        let marks = marks[dialect as usize];
        if best_score >= (messages.len(), marks) {
            continue;
        }
        let score = (messages.iter().filter(|message| super::read(dialect, message).is_some()).count(), marks);
        if score > best_score {
            (best, best_score) = (Some(dialect), score);
        }
    }
    best
}
