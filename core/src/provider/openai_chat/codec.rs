//! Messages and their content parts.

use super::OpenAiChat;
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::model::message::{Call, Media, MediaSource, Part, PartKind, Reasoning, Role, ToolResult};
use crate::provider::dialect::shared::{self, ANY_AUDIO, ANY_IMAGE, ANY_VIDEO, PDF, typed, updated};
use crate::provider::dialect::{self, Claim, Codec};

/// Where DeepSeek, OpenRouter and others put reasoning: beside the content, not in it.
const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_details"];

fn read_call(raw: Json) -> Option<Part> {
    let [id, function, custom] = raw.fields(["id", "function", "custom"]);
    let call = if custom.is_object() {
        shared::call(&id, &custom.get("name"), custom.get("input"))
    } else {
        let [name, arguments] = function.present()?.fields(["name", "arguments"]);
        shared::call_with_arguments(&id, &name, arguments)
    };
    Some(Part { kind: PartKind::Call(call), raw })
}

fn read_media(kind: &str, block: &Json) -> Option<PartKind> {
    let inner = block.get(kind);
    match kind {
        "image_url" => shared::media_at(&shared::url_in(inner), ANY_IMAGE, &Json::NULL),
        // OpenRouter, vLLM and others have these two.
        "audio_url" => shared::media_at(&shared::url_in(inner), ANY_AUDIO, &Json::NULL),
        "video_url" => shared::media_at(&shared::url_in(inner), ANY_VIDEO, &Json::NULL),
        "document_url" => shared::media_at(&inner, PDF, &block.get("document_name")),
        "input_audio" => shared::sound(&inner),
        "file" => {
            let [data, id, name] = inner.fields(["file_data", "file_id", "filename"]);
            shared::media_at(&data, PDF, &name).or_else(|| shared::file_id(&id, "", &name))
        }
        _ => None,
    }
}

fn write_media(media: &Media) -> Json {
    let (kind, inner) = match &media.source {
        MediaSource::FileId(id) => ("file", Object::new().field("file_id", id)),
        _ if media.is_image() => ("image_url", Object::new().field("url", &shared::url(media))),
        MediaSource::Base64(data) if media.mime.starts_with("audio/") => {
            let format = if media.mime.ends_with("wav") { "wav" } else { "mp3" };
            ("input_audio", Object::new().field("format", format).field("data", data))
        }
        _ => {
            ("file", Object::new().field("filename", shared::file_name(media)).field("file_data", &shared::url(media)))
        }
    };
    typed(kind).field(kind, &inner).json()
}

impl OpenAiChat {
    fn read_assistant(&self, message: &Json) -> Option<Vec<Part>> {
        let [content, calls, old_call, refusal, audio, thought, reasoning, seal] = message.fields([
            "content",
            "tool_calls",
            "function_call",
            "refusal",
            "audio",
            REASONING_FIELDS[0],
            REASONING_FIELDS[1],
            REASONING_FIELDS[2],
        ]);
        let mut parts = Vec::new();
        let text = [thought, reasoning].into_iter().find(Json::is_string).unwrap_or_default();
        if !text.is_null() || !seal.is_null() {
            parts.push(Part::new(PartKind::Reasoning(Reasoning { text, seal })));
        }
        let content = if content.is_null() && refusal.is_string() { refusal } else { content };
        parts.extend(shared::read_contents(self, &content)?);
        if audio.is_object() {
            parts.push(Part::new(PartKind::Opaque));
        }
        for call in calls.items() {
            parts.push(read_call(call)?);
        }
        if old_call.is_object() {
            let call = shared::call_with_arguments(&Json::NULL, &old_call.get("name"), old_call.get("arguments"));
            parts.push(Part::new(PartKind::Call(call)));
        }
        (calls.is_array() || calls.is_null()).then_some(parts)
    }

    fn write_assistant(&self, parts: &[Part], old: &Json) -> Json {
        let (mut content, mut calls, mut reasoning) = (Vec::new(), Vec::new(), None);
        for part in parts {
            match &part.kind {
                PartKind::Call(_) => calls.push(shared::block(self, Role::Assistant, part)),
                PartKind::Reasoning(own) if part.raw.is_null() => reasoning = Some(own),
                PartKind::Opaque if part.raw.is_null() => {}
                _ => content.push(part.clone()),
            }
        }
        let content = match &content[..] {
            [] => Json::NULL,
            // Many hosts take nothing but a string from the assistant.
            texts if shared::is_new_text(texts) => shared::write_text(texts, ""),
            blocks => Json::of(&shared::blocks(self, Role::Assistant, blocks)),
        };
        let kept = old.retain(|key| match key {
            "tool_calls" => !calls.is_empty(),
            "function_call" => false,
            key => reasoning.is_some() || !REASONING_FIELDS.contains(&key),
        });
        let content = Some(content).filter(|content| old.is_null() || *content != old.get("content"));
        let thought = reasoning.map(|reasoning| &reasoning.text).filter(|text| old.is_null() && text.is_string());
        let message = Object::new().field("role", "assistant").optional("content", &content);
        updated(
            if old.is_null() { old } else { &kept },
            message.optional(REASONING_FIELDS[0], &thought).list("tool_calls", &calls),
        )
    }
}

impl Codec for OpenAiChat {
    fn shape(&self) -> &'static str {
        "which is { role: \"system\", \"user\", \"assistant\" or \"tool\", content: a string or a list of parts }"
    }

    fn read(&self, message: &Json) -> Option<(Role, Vec<Part>)> {
        let role = match &*message.get("role").as_str()? {
            "developer" => Role::System,
            "function" => Role::Tool,
            role => Role::from_word(role)?,
        };
        let parts = match role {
            Role::Assistant => self.read_assistant(message)?,
            Role::Tool => {
                let [id, name, content] = message.fields(["tool_call_id", "name", "content"]);
                let content = shared::read_output(self, &content);
                let result = ToolResult { call_id: id.text().into(), name: name.as_string(), content, is_error: false };
                vec![Part { kind: PartKind::Result(result), raw: message.clone() }]
            }
            _ => shared::read_contents(self, &message.get("content").present()?)?,
        };
        Some((role, parts))
    }

    fn read_content(&self, block: &Json) -> Option<PartKind> {
        Some(match &*block.get("type").as_str()? {
            kind @ ("text" | "refusal") => PartKind::Text(shared::as_text(&block.get(kind))),
            "thinking" if block.get("thinking").is_array() => {
                PartKind::Reasoning(Reasoning { text: shared::joined(&block.get("thinking")), seal: Json::NULL })
            }
            kind => read_media(kind, block).unwrap_or(PartKind::Opaque),
        })
    }

    fn write_content(&self, _: Role, kind: &PartKind) -> Json {
        match kind {
            PartKind::Text(text) => shared::text_block(text),
            PartKind::Media(media) => write_media(media),
            _ => Json::NULL,
        }
    }

    fn write_call(&self, call: &Call, old: &Json, same_input: bool) -> Json {
        let [function, custom] = old.fields(["function", "custom"]);
        let (own, named) = (Object::new().field("id", &call.id), Object::new().field("name", &call.name));
        if custom.is_object() {
            let custom = updated(&custom, named.field("input", &shared::as_text(&call.input)));
            return updated(old, own.field("custom", &custom));
        }
        let arguments = (!same_input).then(|| shared::write_arguments(call));
        let function = updated(&function, named.optional("arguments", &arguments));
        updated(old, own.field("type", "function").field("function", &function))
    }

    fn write_result(&self, result: &ToolResult, old: &Json, same_content: bool) -> Json {
        let message = Object::new().field("role", "tool").field("tool_call_id", &result.call_id);
        let message = match &result.content {
            _ if same_content => message,
            texts if shared::is_new_text(texts) => message.field("content", &shared::write_text(texts, "\n")),
            parts => message.field("content", &shared::blocks(self, Role::Tool, parts)),
        };
        updated(old, message)
    }

    fn has_proper_output(&self, result: &Json) -> bool {
        shared::is_text_or_blocks(&result.get("content"))
    }

    fn write_message(&self, role: Role, parts: &[Part], old: &Json) -> Json {
        match (role, parts) {
            (_, [part]) if self.stands_alone(part) => shared::block(self, role, part),
            (Role::Assistant, _) => self.write_assistant(parts, old),
            _ => shared::with_content(old, role, &shared::write_blocks(self, role, parts)),
        }
    }

    fn stands_alone(&self, part: &Part) -> bool {
        matches!(part.kind, PartKind::Result(_))
    }

    fn claims_field(&self, key: &str, value: &Json, _: &Json) -> bool {
        match key {
            "tool_calls" => value.is_array(),
            "tool_call_id" | "reasoning_content" => value.is_string(),
            _ => false,
        }
    }

    fn claims_block(&self, kind: &str, block: &Json) -> Claim {
        let has = |key| !block.get(key).is_null();
        match kind {
            "image_url" | "document_url" | "input_audio" | "refusal" => Claim::Certain,
            "thinking" if block.get("thinking").is_array() => Claim::Certain,
            "file" if has("file") => Claim::Certain,
            // Gateways take these fields for the models that know them.
            "text" if has("cache_control") || has("citations") => Claim::Possible,
            _ => Claim::None,
        }
    }

    /// The AI SDK has the role `tool` too, and its list of results would read as the content of one.
    fn would_misread(&self, message: &Json) -> bool {
        let [role, content] = message.fields(["role", "content"]);
        role.is("tool") && content.items().any(|block| dialect::block_claimants(&block).eq([Dialect::AiSdk]))
    }
}
