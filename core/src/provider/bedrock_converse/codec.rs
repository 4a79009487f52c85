//! Messages and their blocks. A block has no `type`: its one field says what it is.
//!
//! A cache point is no part of a message. It says nothing, and belongs to the block before it.

use super::{BedrockConverse, markers, media};
use crate::json::{Json, Object, ToJson};
use crate::model::message::{Call, Part, PartKind, Reasoning, Role, ToolResult};
use crate::provider::dialect::shared::{self, updated};
use crate::provider::dialect::{Claim, Codec};

const OWN_BLOCKS: [&str; 8] = [
    "toolUse",
    "toolResult",
    "reasoningContent",
    "cachePoint",
    "guardContent",
    "citationsContent",
    "searchResult",
    "text",
];

/// An object of one field, which is how the API writes each of its unions.
pub(super) fn tagged(tag: &str, value: &(impl ToJson + ?Sized)) -> Json {
    Object::new().field(tag, value).json()
}

/// Whether the `toolUse` is of a tool that Bedrock runs itself.
pub(super) fn is_server_call(call: &Json) -> bool {
    call.get("type").as_str().is_some_and(|kind| kind != "tool_use")
}

fn read_blocks(content: &Json, read: &dyn Fn(&Json) -> Option<PartKind>) -> Option<Vec<Part>> {
    let mut parts = shared::read_blocks(content, read)?;
    parts.retain(|part| part.kind != PartKind::Opaque || !markers::is_point(&part.raw));
    Some(parts)
}

fn is_proper_output(block: &Json) -> bool {
    block.is_object() && !block.has("type") && !markers::is_point(block) && {
        !block.has("json") || block.get("json").is_object()
    }
}

impl BedrockConverse {
    fn read_block(&self, block: &Json, is_assistant: bool) -> Option<PartKind> {
        let [call, result, reasoning] = block.fields(["toolUse", "toolResult", "reasoningContent"]);
        Some(if call.is_object() && !is_server_call(&call) {
            let [id, name, input] = call.fields(["toolUseId", "name", "input"]);
            PartKind::Call(shared::call_with_object(&id, &name, input))
        } else if result.is_object() && !(is_assistant && result.has("type")) {
            PartKind::Result(self.read_result(&result))
        } else if reasoning.is_object() {
            let [open, redacted] = reasoning.fields(["reasoningText", "redactedContent"]);
            let [text, signature] = open.fields(["text", "signature"]);
            PartKind::Reasoning(Reasoning { text, seal: signature.or(redacted) })
        } else {
            return self.read_content(block);
        })
    }

    fn read_result(&self, result: &Json) -> ToolResult {
        let [id, output, status] = result.fields(["toolUseId", "content", "status"]);
        let mut content =
            read_blocks(&output, &|block| self.read_content(block)).unwrap_or_else(|| vec![Part::text(output.raw())]);
        // Without its bytes, a block that would be refused is written anew.
        content.iter_mut().filter(|part| !is_proper_output(&part.raw)).for_each(|part| part.raw = Json::NULL);
        ToolResult { call_id: id.text().into(), name: None, content, is_error: status.is("error") }
    }
}

fn write_output(result: &ToolResult, old: &Json, content: Option<Vec<Json>>) -> Json {
    let fields = Object::new().field("toolUseId", &result.call_id).optional("content", &content);
    let fields = fields.optional("status", &(result.is_error && old.is_null()).then_some("error"));
    tagged("toolResult", &updated(&old.get("toolResult"), fields))
}

impl Codec for BedrockConverse {
    fn shape(&self) -> &'static str {
        "which is { role: \"user\" or \"assistant\", content: a list of blocks such as { text } }"
    }

    fn read(&self, message: &Json) -> Option<(Role, Vec<Part>)> {
        let [role, content] = message.fields(["role", "content"]);
        let role = Role::from_json(&role).filter(|role| *role != Role::Tool && !content.is_null())?;
        let mut parts = read_blocks(&content, &|block| self.read_block(block, role == Role::Assistant))?;
        if parts.is_empty() && !content.first_item().is_null() {
            parts.push(Part::text(""));
        }
        Some((if role == Role::User { shared::user_or_tool(&parts) } else { role }, parts))
    }

    fn read_content(&self, block: &Json) -> Option<PartKind> {
        let [kind, text, json, guarded, cited, found] =
            block.fields(["type", "text", "json", "guardContent", "citationsContent", "searchResult"]);
        if !block.is_object() || !kind.is_null() {
            return None;
        }
        Some(if let Some(text) = text.or(guarded.get("text").get("text")).present() {
            PartKind::Text(shared::as_text(&text))
        } else if !json.is_null() {
            PartKind::Text(shared::as_text(&json))
        } else if cited.get("content").first_item().is_object() {
            let pieces = cited.get("content");
            let pieces = pieces.items().filter_map(|piece| piece.get("text").as_string());
            PartKind::Text(Json::of(&pieces.collect::<String>()))
        } else if found.is_object() {
            PartKind::Text(shared::joined(&found.get("content")))
        } else {
            media::read(&guarded.or(block.clone())).unwrap_or(PartKind::Opaque)
        })
    }

    fn write_content(&self, _: Role, kind: &PartKind) -> Json {
        match kind {
            PartKind::Text(text) => tagged("text", text),
            PartKind::Media(own) => media::write(own),
            PartKind::Reasoning(Reasoning { text, seal }) if text.is_null() => {
                tagged("reasoningContent", &tagged("redactedContent", &shared::string_or_empty(seal)))
            }
            PartKind::Reasoning(Reasoning { text, seal }) => {
                let open = Object::new().field("text", text).optional("signature", &seal.clone().present());
                tagged("reasoningContent", &tagged("reasoningText", &open))
            }
            _ => Json::NULL,
        }
    }

    fn write_call(&self, call: &Call, old: &Json, _: bool) -> Json {
        let fields = Object::new().field("toolUseId", &call.id).field("name", &call.name).field("input", &call.input);
        tagged("toolUse", &updated(&old.get("toolUse"), fields))
    }

    fn write_result(&self, result: &ToolResult, old: &Json, same_content: bool) -> Json {
        write_output(result, old, (!same_content).then(|| shared::blocks(self, Role::Tool, &result.content)))
    }

    fn write_new_result(&self, result: &ToolResult, _: &Json, value: Option<&Json>) -> Json {
        match value {
            Some(value) => write_output(result, &Json::NULL, Some(vec![tagged("json", value)])),
            None => self.write_result(result, &Json::NULL, false),
        }
    }

    fn has_proper_output(&self, result: &Json) -> bool {
        let content = result.get("toolResult").get("content");
        content.is_array() && content.items().all(|block| is_proper_output(&block))
    }

    fn write_message(&self, role: Role, parts: &[Part], old: &Json) -> Json {
        let role = if role == Role::Tool { Role::User } else { role };
        let content = markers::carry_over(&old.get("content"), shared::blocks(self, role, parts));
        updated(old, Object::new().field("role", &role).field("content", &content))
    }

    fn takes_text_blocks_as_output(&self) -> bool {
        false
    }

    fn takes_value_as_output(&self, value: &Json) -> bool {
        value.is_object()
    }

    fn claims_block(&self, kind: &str, block: &Json) -> Claim {
        let is_own = || !block.first_of(&OWN_BLOCKS).is_null() || media::find(block).is_some();
        if kind.is_empty() && is_own() { Claim::Likely } else { Claim::None }
    }
}
