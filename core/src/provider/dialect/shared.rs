//! What several dialects read or write in the same way.

use super::Codec;
use crate::json::{Json, Object};
use crate::model::message::{Call, Media, MediaSource, Part, PartKind, Role};

/// The type of an image that does not declare its own.
pub const ANY_IMAGE: &str = "image/*";
pub const ANY_AUDIO: &str = "audio/*";
pub const ANY_VIDEO: &str = "video/*";
pub const PDF: &str = "application/pdf";
/// Stands for the name of a file that has none, where a dialect needs one.
pub const UNNAMED: &str = "file";

pub fn typed(name: &str) -> Object {
    Object::new().field("type", name)
}

/// `old` with each of `fields` set: in its old place, or last if it is new.
pub fn updated(old: &Json, fields: Object) -> Json {
    let fields = fields.json();
    if old.is_null() {
        return fields;
    }
    let mut object = Object::new();
    for (key, value) in old.entries() {
        object = object.field(&key, &if fields.has(&key) { fields.get(&key) } else { value });
    }
    object.spread(&fields.retain(|key| !old.has(key))).json()
}

/// The start of the fields for [`updated`]. A new object needs a type, and an old one keeps its own.
pub fn typed_if_new(old: &Json, name: &str) -> Object {
    if old.is_null() { typed(name) } else { Object::new() }
}

/// A message of OpenAI's. An old one keeps its own word for its role, such as `developer`.
pub fn with_content(old: &Json, role: Role, content: &Json) -> Json {
    updated(old, Object::new().optional("role", &old.is_null().then_some(role)).field("content", content))
}

pub fn without(old: &Json, key: &str) -> Json {
    if old.has(key) { old.retain(|own| own != key) } else { old.clone() }
}

pub fn text_block(text: &Json) -> Json {
    typed("text").field("text", text).json()
}

pub fn string_or_empty(value: &Json) -> Json {
    if value.is_string() { value.clone() } else { Json::of("") }
}

/// A string as it is, nothing as the empty string, and any other value as its JSON text.
pub fn as_text(value: &Json) -> Json {
    if value.is_string() || value.is_null() { string_or_empty(value) } else { Json::of(value.raw()) }
}

/// The `text` of each item of a list, as one string.
pub fn joined(list: &Json) -> Json {
    let texts: Vec<_> = list.items().filter_map(|item| item.get("text").as_string()).collect();
    Json::of(&texts.join("\n"))
}

/// A `content` field: nothing, a string, or a list of blocks.
pub fn read_blocks(content: &Json, read: &dyn Fn(&Json) -> Option<PartKind>) -> Option<Vec<Part>> {
    if content.is_string() {
        return Some(vec![Part::new(PartKind::Text(content.clone()))]);
    }
    if !content.is_array() && !content.is_null() {
        return None;
    }
    let mut parts = Vec::new();
    for raw in content.items() {
        parts.push(Part { kind: read(&raw)?, raw });
    }
    Some(parts)
}

/// A `content` field that holds no calls or results.
pub fn read_contents(codec: &dyn Codec, content: &Json) -> Option<Vec<Part>> {
    read_blocks(content, &|block| codec.read_content(block))
}

/// A result's content. What is neither a string nor a list of blocks counts as its JSON text.
pub fn read_output(codec: &dyn Codec, output: &Json) -> Vec<Part> {
    read_contents(codec, output).unwrap_or_else(|| vec![Part::text(output.raw())])
}

pub fn is_text_or_blocks(output: &Json) -> bool {
    output.is_string() || (output.is_array() && output.items().all(|block| block.get("type").is_string()))
}

/// The part in the codec's words: its own bytes, if it has any.
pub fn block(codec: &dyn Codec, role: Role, part: &Part) -> Json {
    match &part.kind {
        _ if !part.raw.is_null() => part.raw.clone(),
        PartKind::Call(call) => codec.write_call(call, &Json::NULL, false),
        PartKind::Result(result) => codec.write_result(result, &Json::NULL, false),
        kind => codec.write_content(role, kind),
    }
}

pub fn blocks(codec: &dyn Codec, role: Role, parts: &[Part]) -> Vec<Json> {
    parts.iter().filter_map(|part| block(codec, role, part).present()).collect()
}

/// A `content` field: a plain string where one new text is all there is.
pub fn write_blocks(codec: &dyn Codec, role: Role, parts: &[Part]) -> Json {
    match parts {
        [Part { kind: PartKind::Text(text), raw }] if raw.is_null() => text.clone(),
        _ => Json::of(&blocks(codec, role, parts)),
    }
}

/// The texts among `parts` as one string.
pub fn write_text(parts: &[Part], separator: &str) -> Json {
    let mut texts = parts.iter().filter(|part| matches!(part.kind, PartKind::Text(_)));
    match (texts.next(), texts.next()) {
        (Some(Part { kind: PartKind::Text(text), .. }), None) => text.clone(),
        _ => Json::of(&crate::model::message::join_text(parts, separator)),
    }
}

/// Whether all parts are texts that have no bytes of their own to keep.
pub fn is_new_text(parts: &[Part]) -> bool {
    parts.iter().all(|part| part.raw.is_null() && matches!(part.kind, PartKind::Text(_)))
}

/// A user's message that holds nothing but results has the role of a tool.
pub fn user_or_tool(parts: &[Part]) -> Role {
    let only_results = parts.iter().all(|part| matches!(part.kind, PartKind::Result(_)));
    if only_results && !parts.is_empty() { Role::Tool } else { Role::User }
}

pub fn call(id: &Json, name: &Json, input: Json) -> Call {
    let input = input.present().unwrap_or_else(|| Object::new().json());
    Call { id: id.text().into_owned(), name: name.text().into_owned(), input, parses: true, route: None }
}

/// A call whose arguments must be an object. A string in its place is what a stream had sent when it broke off.
pub fn call_with_object(id: &Json, name: &Json, input: Json) -> Call {
    Call { parses: !input.is_string(), ..call(id, name, input) }
}

/// A call whose arguments are JSON inside a string. Models write an empty string for a tool that takes none.
pub fn call_with_arguments(id: &Json, name: &Json, arguments: Json) -> Call {
    match arguments.as_string() {
        None => call(id, name, arguments),
        Some(text) if text.trim().is_empty() => call(id, name, Json::NULL),
        Some(text) => match Json::parse(text) {
            Ok(input) => call(id, name, input),
            Err(_) => Call { parses: false, ..call(id, name, arguments) },
        },
    }
}

/// The `caller` of a call, unless that is the model itself.
pub fn program(caller: Json) -> Option<Json> {
    caller.present().filter(|caller| !caller.get("type").is("direct"))
}

pub fn write_arguments(call: &Call) -> Json {
    if call.parses { Json::of(call.input.raw()) } else { call.input.clone() }
}

pub fn media(mime: &str, name: &Json, source: MediaSource) -> PartKind {
    PartKind::Media(Media { mime: mime.to_owned(), name: name.as_string(), source, written_in: Json::NULL })
}

/// Media whose base64 is the string `data`.
pub fn inline_media(data: &Json, mime: &str, name: &Json) -> PartKind {
    inline_at(data, &data.text(), mime, name)
}

fn inline_at(string: &Json, data: &str, mime: &str, name: &Json) -> PartKind {
    let source = MediaSource::Base64(data.to_owned());
    PartKind::Media(Media { mime: mime.to_owned(), name: name.as_string(), source, written_in: string.clone() })
}

/// Media given as a `data:` URL, another URL or bare base64. `mime` applies unless the URL declares a type.
pub fn media_at(string: &Json, mime: &str, name: &Json) -> Option<PartKind> {
    let location = string.as_str()?;
    if let Some((declared, data)) = crate::media::split_data_url(&location) {
        return Some(inline_at(string, data, if declared.is_empty() { mime } else { declared }, name));
    }
    let has_scheme = location.bytes().take(32).any(|byte| byte == b':');
    let is_url = has_scheme && !location.starts_with(crate::model::request::MEDIA_MARKER_PREFIX);
    Some(if is_url {
        media(mime, name, MediaSource::Url(location.into()))
    } else {
        inline_at(string, &location, mime, name)
    })
}

/// A field that is a URL, or an object with one.
pub fn url_in(field: Json) -> Json {
    field.get("url").or(field)
}

/// OpenAI's `{ data, format }`.
pub fn sound(sound: &Json) -> Option<PartKind> {
    let [data, format] = sound.fields(["data", "format"]);
    media_at(&data, if format.is("mp3") { "audio/mpeg" } else { "audio/wav" }, &Json::NULL)
}

pub fn file_id(id: &Json, mime: &str, name: &Json) -> Option<PartKind> {
    Some(media(mime, name, MediaSource::FileId(id.as_string()?)))
}

/// The media as a URL, a `data:` one if it is inline.
pub fn url(media: &Media) -> String {
    match &media.source {
        MediaSource::Base64(data) => format!("data:{};base64,{data}", media.mime),
        MediaSource::Url(location) | MediaSource::FileId(location) => location.clone(),
    }
}

/// OpenAI refuses an inline file that has no name.
pub fn file_name(media: &Media) -> &str {
    media.name.as_deref().unwrap_or(if media.mime == PDF { "document.pdf" } else { UNNAMED })
}

/// Whether an image's block has OpenAI scale it down, in any of the dialects that can say so.
pub fn asks_for_less_detail(block: &Json) -> bool {
    let [own, of_chat, options] = block.fields(["detail", "image_url", "providerOptions"]);
    let details = [own, of_chat.get("detail"), options.get("openai").get("imageDetail")];
    details.iter().any(|detail| detail.is("low") || detail.is("high"))
}
