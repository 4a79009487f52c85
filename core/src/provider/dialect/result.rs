//! What a tool returned, as the message that answers its call.

use super::{Codec, Dialect, bytes, shared, written};
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::media::is_base64;
use crate::model::message::{Message, Part, PartKind, Role, ToolResult};
use crate::provider;

/// The result of the call at `position` of `caller`. `content` is a string, a list of the dialect's content parts or
/// of MCP's, or any other value.
pub fn result_message(
    dialect: Dialect,
    caller: &Message,
    position: usize,
    content: &Json,
    is_error: bool,
) -> Result<Message> {
    let Some(Part { kind: PartKind::Call(call), raw }) = caller.parts.get(position) else {
        return Err(Error::new(Code::UnknownCall, "That part of the message is not a call. Answer one that is."));
    };
    let codec = provider::of(dialect);
    let is_text = content.is_string() || content.is_null();
    let parts = content.is_array().then(|| listed_parts(codec, &bytes::untagged(content))).flatten();
    let parts = parts.or_else(|| bytes::parts(content));
    let parts = parts.or_else(|| is_text.then(|| vec![Part::new(PartKind::Text(shared::string_or_empty(content)))]));
    let value = (parts.is_none() && codec.takes_value_as_output(content)).then_some(content);
    let content = parts.unwrap_or_else(|| vec![Part::text(content.raw())]);
    let result = ToolResult { call_id: call.id.clone(), name: Some(call.name.clone()), content, is_error };
    let part = answering(codec, result, if caller.dialect == dialect { raw } else { &Json::NULL }, value);
    Ok(written(dialect, Role::Tool, codec.write_message(Role::Tool, &[part], &Json::NULL)))
}

/// The result in the form that answers `call`, with what it must repeat of that.
pub(super) fn answering(codec: &dyn Codec, result: ToolResult, call: &Json, value: Option<&Json>) -> Part {
    let raw = codec.write_new_result(&result, call, value);
    Part { raw: codec.echo(&raw, call).unwrap_or(raw), kind: PartKind::Result(result) }
}

fn listed_parts(codec: &dyn Codec, list: &Json) -> Option<Vec<Part>> {
    if codec.takes_text_blocks_as_output() && list.items().all(|item| is_bare_text(&item)) {
        content_parts(codec, list)
    } else {
        mcp_parts(list).or_else(|| content_parts(codec, list))
    }
}

/// Whether the block is `{ type: "text", text }`, which MCP and most dialects write alike.
pub(super) fn is_bare_text(block: &Json) -> bool {
    block.get("type").is("text") && block.entries().count() == 2
}

/// `None` if the list is a tool's data, even data that has a `type` or a `text`.
fn content_parts(codec: &dyn Codec, list: &Json) -> Option<Vec<Part>> {
    const TEXT_FIELDS: [&str; 6] =
        ["type", "text", "cache_control", "citations", "providerOptions", "prompt_cache_breakpoint"];
    let is_part = |Part { kind, raw }: &Part| match kind {
        PartKind::Text(_) if raw.get("json").is_object() => raw.entries().count() == 1,
        PartKind::Text(_) if raw.get("source").is_null() => {
            raw.get("text").is_string() && raw.entries().all(|(key, _)| TEXT_FIELDS.contains(&&*key))
        }
        PartKind::Text(_) => raw.get("type").is_any(&["document", "search_result"]),
        PartKind::Media(_) => true,
        _ => raw.get("type").is_any(&["tool_reference", "browser_state"]),
    };
    shared::read_contents(codec, list).filter(|parts| !parts.is_empty() && parts.iter().all(is_part))
}

/// The content of an MCP tool's result, as parts that any dialect can write. `None` if the list is anything else.
fn mcp_parts(list: &Json) -> Option<Vec<Part>> {
    const FIELDS: [&str; 7] = ["type", "text", "data", "mimeType", "resource", "annotations", "_meta"];
    let mut parts = Vec::new();
    for block in list.items() {
        let [kind, text, data, mime, resource] = block.fields(["type", "text", "data", "mimeType", "resource"]);
        let [own_text, blob, own_mime, uri] = resource.fields(["text", "blob", "mimeType", "uri"]);
        parts.push(match &*kind.text() {
            "resource_link" if block.get("uri").is_string() => Part::text(block.raw()),
            _ if !block.entries().all(|(key, _)| FIELDS.contains(&&*key)) => return None,
            "text" if text.is_string() => Part::new(PartKind::Text(text)),
            "image" | "audio" => Part::new(shared::media_at(&data, &mime.as_str()?, &Json::NULL)?),
            "resource" if own_text.is_string() => Part::text(&format!("{}\n{}", uri.as_str()?, own_text.text())),
            "resource" if blob.is_string() && is_base64(blob.text().as_bytes()) => {
                bytes::part_of(&blob.text(), &own_mime.text())
            }
            "resource" => Part::new(shared::media_at(&blob, &own_mime.text(), &Json::NULL)?),
            _ => return None,
        });
    }
    Some(parts).filter(|parts| !parts.is_empty())
}
