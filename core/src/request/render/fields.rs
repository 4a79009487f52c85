//! The fields that a message can do without. They lie in the message, or in an item of one of its lists.

use crate::json::{Json, Object};
use crate::provider::envelope::RenderedMessage;

/// The message without the fields of these names. `None` if it has none of them.
pub fn without(message: &Json, names: &[String]) -> Option<Json> {
    if names.is_empty() {
        return None;
    }
    let is_kept = |key: &str| !names.iter().any(|name| name == key);
    let bare = |part: Json| if part.is_object() { part.retain(is_kept) } else { part };
    let kept = message.entries().filter(|(key, _)| is_kept(key)).fold(Object::new(), |kept, (key, value)| {
        if value.is_array() {
            kept.field(&key, &value.items().map(bare).collect::<Vec<_>>())
        } else {
            kept.field(&key, &value)
        }
    });
    Some(kept.json()).filter(|kept| message.is_object() && kept != message)
}

/// The fields of `messages` that `plain`, the same history with only text, calls and results, has nowhere.
pub fn optional_fields(messages: &[RenderedMessage], plain: &[RenderedMessage]) -> Vec<String> {
    let needed = fields(plain);
    let mut optional = Vec::new();
    for (kind, key) in fields(messages) {
        // A part of a type that `plain` lacks, such as reasoning, may need all its fields.
        let is_plain_part = kind.is_empty() || needed.iter().any(|(own, _)| *own == kind);
        if is_plain_part && key != "type" && !needed.iter().any(|(_, own)| *own == key) && !optional.contains(&key) {
            optional.push(key);
        }
    }
    optional
}

/// Each field once, after the type of the object that it is in. A part with no `type` is known by its first field.
fn fields(messages: &[RenderedMessage]) -> Vec<(String, String)> {
    const FIELDS_MAX: usize = 200;
    let mut found = Vec::new();
    let mut add = |object: &Json, is_part: bool| {
        let first = || object.entries().next().filter(|_| is_part).map(|(key, _)| key.into_owned());
        let kind = object.get("type").as_string().or_else(first).unwrap_or_default();
        for field in object.entries().map(|(key, _)| (kind.clone(), key.into_owned())) {
            if found.len() < FIELDS_MAX && !found.contains(&field) {
                found.push(field);
            }
        }
    };
    for message in messages {
        add(&message.json, false);
        message.json.entries().for_each(|(_, value)| value.items().for_each(|part| add(&part, true)));
    }
    found
}
