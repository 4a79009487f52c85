//! Messages and their blocks.

use super::Anthropic;
use crate::json::{Json, Object};
use crate::model::message::{Call, Media, MediaSource, Part, PartKind, Reasoning, Role, Route, ToolResult};
use crate::provider::dialect::shared::{self, ANY_IMAGE, PDF, typed, typed_if_new, updated};
use crate::provider::dialect::{Claim, Codec};

const TOOLSET: &str = "toolset_name";

impl Anthropic {
    fn read_block(&self, block: &Json) -> Option<PartKind> {
        Some(match &*block.get("type").as_str()? {
            "tool_use" => {
                let [id, name, input, toolset, caller] = block.fields(["id", "name", "input", TOOLSET, "caller"]);
                let route = Route { toolset: toolset.as_string(), caller: shared::program(caller), ..Route::default() };
                PartKind::Call(shared::call_with_object(&id, &name, input).routed(route))
            }
            "tool_result" => {
                let [id, content, is_error] = block.fields(["tool_use_id", "content", "is_error"]);
                let content = shared::read_output(self, &content);
                PartKind::Result(ToolResult {
                    call_id: id.text().into(),
                    name: None,
                    content,
                    is_error: is_error.is_true(),
                })
            }
            "thinking" => {
                let [text, seal] = block.fields(["thinking", "signature"]);
                // Mistral's chunk of the same name holds a list.
                if text.is_array() { PartKind::Opaque } else { PartKind::Reasoning(Reasoning { text, seal }) }
            }
            "redacted_thinking" => PartKind::Reasoning(Reasoning { text: Json::NULL, seal: block.get("data") }),
            "compaction" => PartKind::Summary(block.get("content")),
            _ => return self.read_content(block),
        })
    }
}

fn read_source(block: &Json, default_mime: &str) -> Option<PartKind> {
    let [source, title] = block.fields(["source", "title"]);
    let [kind, mime, data, url, id] = source.fields(["type", "media_type", "data", "url", "file_id"]);
    let mime = mime.as_str().unwrap_or(default_mime.into());
    match &*kind.text() {
        "base64" => Some(shared::inline_media(&data, &mime, &title)),
        "url" => Some(shared::media(&mime, &title, MediaSource::Url(url.as_string()?))),
        "file" => shared::file_id(&id, &mime, &title),
        "text" => Some(PartKind::Text(shared::string_or_empty(&data))),
        "content" => {
            let content = source.get("content");
            Some(PartKind::Text(if content.is_string() { content } else { shared::joined(&content) }))
        }
        _ => None,
    }
}

fn write_media(media: &Media) -> Json {
    let source = match &media.source {
        MediaSource::Base64(data) => typed("base64").field("media_type", &media.mime).field("data", data),
        MediaSource::Url(url) => typed("url").field("url", url),
        MediaSource::FileId(id) => typed("file").field("file_id", id),
    };
    if media.is_image() {
        typed("image").field("source", &source).json()
    } else {
        typed("document").field("source", &source).optional("title", &media.name).json()
    }
}

impl Codec for Anthropic {
    fn shape(&self) -> &'static str {
        "which is { role: \"user\" or \"assistant\", content: a string or a list of blocks }"
    }

    fn read(&self, message: &Json) -> Option<(Role, Vec<Part>)> {
        let [role, content] = message.fields(["role", "content"]);
        let mut parts = shared::read_blocks(&content, &|block| self.read_block(block))?;
        match Role::from_json(&role)? {
            Role::Tool => None,
            Role::User if content.is_null() => None,
            Role::User => Some((shared::user_or_tool(&parts), parts)),
            Role::System => {
                // What the message sets beside its content is a part with no block, which no other dialect can take.
                let [clear_at, config] = message.fields(["clear_at", "output_config"]);
                parts.extend((!clear_at.is_null() || !config.is_null()).then(|| Part::new(PartKind::Opaque)));
                Some((Role::System, parts))
            }
            Role::Assistant => Some((Role::Assistant, parts)),
        }
    }

    fn read_content(&self, block: &Json) -> Option<PartKind> {
        Some(match &*block.get("type").as_str()? {
            "text" => PartKind::Text(shared::as_text(&block.get("text"))),
            "image" => read_source(block, ANY_IMAGE).unwrap_or(PartKind::Opaque),
            "document" => read_source(block, PDF).unwrap_or(PartKind::Opaque),
            "search_result" => PartKind::Text(shared::joined(&block.get("content"))),
            _ => PartKind::Opaque,
        })
    }

    fn write_content(&self, _: Role, kind: &PartKind) -> Json {
        match kind {
            PartKind::Text(text) => shared::text_block(text),
            PartKind::Media(media) => write_media(media),
            PartKind::Reasoning(Reasoning { text, seal }) if text.is_null() => {
                typed("redacted_thinking").field("data", &shared::string_or_empty(seal)).json()
            }
            PartKind::Reasoning(Reasoning { text, seal }) => {
                typed("thinking").field("thinking", text).field("signature", &shared::string_or_empty(seal)).json()
            }
            PartKind::Summary(text) => typed("compaction").field("content", text).json(),
            _ => Json::NULL,
        }
    }

    fn write_call(&self, call: &Call, old: &Json, _: bool) -> Json {
        let named = typed_if_new(old, "tool_use").field("id", &call.id).field("name", &call.name);
        updated(old, named.field("input", &call.input))
    }

    fn write_result(&self, result: &ToolResult, old: &Json, same_content: bool) -> Json {
        let content = (!same_content).then(|| shared::write_blocks(self, Role::Tool, &result.content));
        let block = typed_if_new(old, "tool_result").field("tool_use_id", &result.call_id);
        updated(old, block.optional("content", &content).flag("is_error", result.is_error && old.is_null()))
    }

    fn echo(&self, result: &Json, call: &Json) -> Option<Json> {
        match call.get(TOOLSET) {
            toolset if toolset == result.get(TOOLSET) => None,
            toolset if toolset.is_null() => Some(shared::without(result, TOOLSET)),
            toolset => Some(result.with(TOOLSET, &toolset)),
        }
    }

    /// The toolset `browser` has a type such as `browser_toolset_20260801`.
    fn declares_group(&self, native: &Json, route: &Route) -> bool {
        let kind = native.get("type");
        kind.text().split_once("_toolset").is_some_and(|(family, _)| route.toolset.as_deref() == Some(family))
    }

    fn has_proper_output(&self, result: &Json) -> bool {
        let content = result.get("content");
        content.is_null() || shared::is_text_or_blocks(&content)
    }

    fn write_message(&self, role: Role, parts: &[Part], old: &Json) -> Json {
        let role = if role == Role::Tool { Role::User } else { role };
        updated(old, Object::new().field("role", &role).field("content", &shared::write_blocks(self, role, parts)))
    }

    fn claims_block(&self, kind: &str, block: &Json) -> Claim {
        let has = |key| !block.get(key).is_null();
        match kind {
            "tool_use" | "tool_result" | "redacted_thinking" | "server_tool_use" | "compaction" => Claim::Certain,
            "image" | "document" if has("source") => Claim::Certain,
            "thinking" if !block.get("thinking").is_array() => Claim::Certain,
            "text" if has("cache_control") || has("citations") => Claim::Possible,
            _ => Claim::None,
        }
    }
}
