//! Edits the texts within a JSON value, and keeps the bytes of all else.

use rustc_hash::FxHashSet;

use crate::json::{Json, Object, Raw};
use crate::model::hash::hash;

/// Gives the new text, or `None` to leave it.
pub type Edit<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

/// The fields whose strings a provider or Turnlog reads, and nobody wrote as text.
#[rustfmt::skip]
const STRUCTURAL_FIELDS: &[&str] = &[
    "type", "role", "status", "kind", "rank", "model", "namespace", "format", "media_type", "mediaType", "mimeType",
    "mime_type", "id", "call_id", "tool_call_id", "tool_use_id", "tool_id", "toolUseId", "toolCallId", "itemId",
    "approvalId", "approval_request_id", "signature", "thoughtSignature", "thought_signature", "encrypted_content",
    "encrypted_index", "encryptedContent", "reasoningEncryptedContent", "redactedContent", "redactedData",
];
/// The fields of a message that take only a provider's own words. It would refuse a replacement there.
#[rustfmt::skip]
const WORD_FIELDS: &[&str] = &[
    "phase", "detail", "imageDetail", "ttl", "language", "outcome", "button", "state", "level", "execution", "error_code",
    "server_name", "server_label", "toolset_name",
];
/// The fields of a message that hold a tool's input or structured output.
#[rustfmt::skip]
const DATA_FIELDS: &[&str] = &[
    "input", "args", "arguments", "response", "json", "value", "result", "meta", "metadata", "attributes", "env",
    "parsed", "parsed_arguments", "structuredContent",
];

/// Who chose the shape of a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Zone {
    /// A dialect or Turnlog did. Only strings are text, and not all of those.
    Frame,
    /// A frame that may hold data.
    Message,
    /// A user, a model or a tool did, so keys and numbers are text too.
    Data,
}

/// What an object's other fields say about each of them.
#[derive(Default)]
struct Frame {
    may_hold_data: bool,
    /// It is a part of a message as the AI SDK shows it.
    is_shown_part: bool,
    is_file: bool,
}

impl Frame {
    fn of(object: &Json, zone: Zone) -> Self {
        let [kind, source] = object.fields(["type", "source"]);
        let kind = kind.text();
        let is_shown = ["tool-", "dynamic-tool", "data-"].iter().any(|start| kind.starts_with(start));
        // The AI SDK's `value` is a list of its own parts if its type is `content`.
        let may_hold_data = zone == Zone::Message && kind != "content";
        Self { may_hold_data, is_shown_part: is_shown && kind != "tool-result", is_file: source.is_object() }
    }

    fn is_data(&self, key: &str) -> bool {
        self.may_hold_data && (DATA_FIELDS.contains(&key) || (self.is_shown_part && ["output", "data"].contains(&key)))
    }
}

pub struct Walk<'a> {
    pub edit: Edit<'a>,
    /// Strings that are no text wherever they stand, such as media.
    pub kept: Vec<Json>,
    /// Whether the field `name` of a frame names a tool.
    pub keeps_names: bool,
    /// Whether data is left out whole, with no look at its texts.
    pub empties_data: bool,
}

impl Walk<'_> {
    /// `None` if nothing in it changes.
    pub fn value(&mut self, value: &Json, zone: Zone) -> Option<Json> {
        let is_data = zone == Zone::Data;
        if is_data && self.empties_data && (value.is_object() || value.is_array()) {
            let empty = Json::of(&Raw(if value.is_object() { "{}" } else { "[]" }));
            return (empty != *value).then_some(empty);
        }
        if value.is_object() {
            return self.object(value, zone);
        }
        if value.is_array() {
            let edited: Vec<_> = value.items().map(|item| self.value(&item, zone)).collect();
            edited.iter().flatten().next()?;
            return Some(value.items().zip(edited).map(|(old, new)| new.unwrap_or(old)).collect::<Vec<_>>().into());
        }
        let is_number = value.raw().starts_with(|first: char| first == '-' || first.is_ascii_digit());
        let is_text = (value.is_string() && !self.kept.contains(value)) || (is_data && is_number);
        is_text.then(|| self.text(&value.plain())).flatten().map(Json::from)
    }

    pub fn text(&mut self, text: &str) -> Option<String> {
        (!text.is_empty()).then(|| (self.edit)(text)).flatten().filter(|edited| edited != text)
    }

    fn object(&mut self, object: &Json, zone: Zone) -> Option<Json> {
        let (mut fields, mut has_changed) = (Vec::new(), false);
        let mut taken: Option<FxHashSet<u64>> = None;
        let frame = if zone == Zone::Data { Frame::default() } else { Frame::of(object, zone) };
        for (at, (mut key, value)) in object.entries().enumerate() {
            let edited = self.field(&key, &value, zone, &frame);
            if let Some(new_key) = (zone == Zone::Data).then(|| self.text(&key)).flatten() {
                // Two keys may become the same, and a reader would lose one of their values.
                let taken = taken.get_or_insert_with(|| object.entries().map(|(key, _)| hash(&key)).collect());
                key = if taken.insert(hash(&new_key)) { new_key } else { format!("{new_key} {at}") }.into();
                has_changed = true;
            }
            has_changed |= edited.is_some();
            fields.push((key, edited.unwrap_or(value)));
        }
        has_changed.then(|| fields.iter().fold(Object::new(), |all, (key, value)| all.field(key, value)).json())
    }

    fn field(&mut self, key: &str, value: &Json, zone: Zone, frame: &Frame) -> Option<Json> {
        if zone == Zone::Data {
            return self.value(value, zone);
        }
        let is_name = self.keeps_names && !frame.is_file && ["name", "toolName"].contains(&key);
        let is_word = self.empties_data && zone == Zone::Message && WORD_FIELDS.contains(&key);
        // A schema's `required` repeats its keys.
        if (value.is_string() && (is_name || is_word || STRUCTURAL_FIELDS.contains(&key))) || key == "required" {
            return None;
        }
        if !frame.is_data(key) {
            return self.value(value, zone);
        }
        // These arguments are JSON within a string, and must still parse afterwards.
        let inner = value.as_str().filter(|_| key == "arguments").and_then(|text| Json::parse(text).ok());
        match inner {
            Some(inner) => self.value(&inner, Zone::Data).map(|edited| edited.raw().into()),
            None => self.value(value, Zone::Data),
        }
    }
}

/// `value` without the fields that hold one of `gone`, which were read from it.
pub fn without(value: &Json, gone: &[Json]) -> Json {
    if !gone.iter().any(|inner| value.range_of(inner).is_some()) {
        return value.clone();
    }
    if value.is_array() {
        return value.items().map(|item| without(&item, gone)).collect::<Vec<_>>().into();
    }
    let stays = value.entries().filter(|(_, field)| !gone.iter().any(|inner| inner.range_of(field).is_some()));
    stays.fold(Object::new(), |object, (key, field)| object.field(&key, &without(&field, gone))).json()
}
