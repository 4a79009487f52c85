//! Reads, edits and writes the messages of any dialect, through its [`Codec`].

mod bytes;
mod codec;
mod detect;
mod foreign;
mod result;
mod said;
pub mod seals;
pub mod shared;

pub use bytes::{BINARY, untagged};
pub use codec::{Approval, Claim, Codec, Decision};
pub(super) use detect::block_claimants;
pub use detect::detect;
pub use result::result_message;
pub use said::{said_items, user_message};

use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::message::{Call, Media, Message, Part, PartKind, Role, ToolResult};
use crate::provider;

/// Reads a message that comes in. Whatever a provider would merely refuse is accepted here, and repaired in the request.
pub fn parse(dialect: Dialect, raw: &Json) -> Result<Message> {
    read_whole(dialect, raw).ok_or_else(|| {
        let hint = match detect(std::slice::from_ref(raw)).filter(|other| *other != dialect) {
            Some(other) => format!("It looks like {0}: pass dialect: \"{0}\" with it.", other.as_str()),
            None => foreign::advice(raw).to_owned(),
        };
        let message =
            format!("Not a message of the {} dialect, {}. {hint}", dialect.as_str(), provider::of(dialect).shape());
        Error::new(Code::InvalidMessage, message)
    })
}

fn read_whole(dialect: Dialect, raw: &Json) -> Option<Message> {
    read(dialect, raw).filter(|message| !foreign::is_misread(message))
}

/// Reads a message that is stored. It takes some that [`parse`] refuses, since older logs may hold them.
pub fn read(dialect: Dialect, raw: &Json) -> Option<Message> {
    let (role, parts) = provider::of(dialect).read(raw)?;
    detect::could_be(dialect, raw, &parts).then(|| Message { dialect, raw: raw.clone(), role, parts })
}

/// Reads back what this module wrote.
fn written(dialect: Dialect, role: Role, raw: Json) -> Message {
    let (role, parts) = provider::of(dialect).read(&raw).unwrap_or((role, Vec::new()));
    Message { dialect, raw, role, parts }
}

pub fn text_message(dialect: Dialect, role: Role, text: &str) -> Message {
    written(dialect, role, provider::of(dialect).write_message(role, &[Part::text(text)], &Json::NULL))
}

#[derive(Debug, Clone)]
pub enum Replacement {
    /// In place of a text part, a media part or a result's whole content.
    Text(String),
    /// In place of a call's arguments.
    Input(Json),
}

/// The message with one part replaced. All else keeps its bytes, and a part of another kind is left as it is.
pub fn replace(message: &Message, position: usize, replacement: Replacement) -> Message {
    if message.raw.is_array() {
        let mut start = 0;
        let items = split(message).into_iter().map(|item| {
            let own = position.checked_sub(start);
            start += item.parts.len();
            own.map_or(item.raw.clone(), |own| replace(&item, own, replacement.clone()).raw)
        });
        return written(message.dialect, message.role, Json::of(&items.collect::<Vec<_>>()));
    }
    let mut parts = message.parts.clone();
    let Some(part) = parts.get_mut(position) else { return message.clone() };
    let kind = match (&part.kind, replacement) {
        (PartKind::Text(_) | PartKind::Media(_), Replacement::Text(text)) => PartKind::Text(Json::of(&text)),
        (PartKind::Result(result), Replacement::Text(text)) => {
            PartKind::Result(ToolResult { content: vec![Part::text(&text)], ..result.clone() })
        }
        (PartKind::Call(call), Replacement::Input(input)) => {
            PartKind::Call(Call { input, parses: true, ..call.clone() })
        }
        _ => return message.clone(),
    };
    *part = edit(message.dialect, message.role, part, kind);
    written(message.dialect, message.role, rebuild(message, &parts))
}

/// The message with a note in place of each image or file that `note` gives one for, within results too.
pub fn replace_media(message: &Message, note: &dyn Fn(&Media) -> Option<String>) -> Message {
    let noted = |role: Role, part: &Part| {
        let text = note(part.media()?)?;
        Some(edit(message.dialect, role, part, PartKind::Text(Json::of(&text))))
    };
    let replaced = |part: &Part| match &part.kind {
        PartKind::Result(result) => {
            let content = result.content.iter().map(|own| noted(Role::Tool, own).unwrap_or_else(|| own.clone()));
            let result = ToolResult { content: content.collect(), ..result.clone() };
            edit(message.dialect, message.role, part, PartKind::Result(result))
        }
        _ => noted(message.role, part).unwrap_or_else(|| part.clone()),
    };
    let raw = if !message.media().any(|media| note(media).is_some()) {
        return message.clone();
    } else if message.raw.is_array() {
        Json::of(&split(message).iter().map(|item| replace_media(item, note).raw).collect::<Vec<_>>())
    } else {
        rebuild(message, &message.parts.iter().map(replaced).collect::<Vec<_>>())
    };
    written(message.dialect, message.role, raw)
}

/// The part with a new meaning, and with the fields of its own that the neutral model does not know.
pub fn edit(dialect: Dialect, role: Role, old: &Part, kind: PartKind) -> Part {
    let codec = provider::of(dialect);
    let raw = match (&old.kind, &kind) {
        _ if old.raw.is_null() => Json::NULL,
        (PartKind::Call(was), PartKind::Call(call)) => codec.write_call(call, &old.raw, was.input == call.input),
        (PartKind::Result(was), PartKind::Result(result)) => {
            codec.write_result(result, &old.raw, was.content == result.content && codec.has_proper_output(&old.raw))
        }
        (PartKind::Text(_), PartKind::Text(text)) if old.raw.get("text").is_string() => old.raw.with("text", text),
        _ => codec.write_content(role, &kind),
    };
    Part { kind, raw }
}

/// The part in the dialect's words: its own bytes, if it has any.
pub fn block(dialect: Dialect, role: Role, part: &Part) -> Json {
    shared::block(provider::of(dialect), role, part)
}

/// The result in the form that answers `call`, which is a call of this dialect or `null`.
pub fn new_result(dialect: Dialect, result: ToolResult, call: &Json) -> Part {
    result::answering(provider::of(dialect), result, call, None)
}

/// False if the result could be read only by leniency. [`edit`] puts such a one right.
pub fn is_well_formed_result(dialect: Dialect, part: &Part) -> bool {
    provider::of(dialect).has_proper_output(&part.raw)
}

/// One message (not a list) with other parts, and its other fields as they were.
pub fn rebuild(message: &Message, parts: &[Part]) -> Json {
    provider::of(message.dialect).write_message(message.role, parts, &message.raw)
}

/// The message with other parts, which must be able to share one. A list becomes one message.
pub fn with_parts(message: &Message, parts: &[Part]) -> Message {
    let old = if message.raw.is_array() { &Json::NULL } else { &message.raw };
    written(message.dialect, message.role, provider::of(message.dialect).write_message(message.role, parts, old))
}

/// The items of a response that is stored as one list, as messages of their own. Any other message stays as it is.
pub fn split(message: &Message) -> Vec<Message> {
    if message.raw.is_array() {
        provider::of(message.dialect).split(&message.raw).unwrap_or_default()
    } else {
        vec![message.clone()]
    }
}

/// Writes parts as the messages that the dialect needs for them. A part's `raw` must be `null` or of this dialect.
pub fn compose(dialect: Dialect, role: Role, parts: &[Part]) -> Vec<Json> {
    let codec = provider::of(dialect);
    let is_result = |part: &Part| matches!(part.kind, PartKind::Result(_));
    let share = |a: &Part, b: &Part| is_result(a) == is_result(b) && !codec.stands_alone(a) && !codec.stands_alone(b);
    let write = |run: &[Part]| {
        let role = match role {
            _ if run.iter().all(is_result) => Role::Tool,
            Role::Tool => Role::User,
            role => role,
        };
        codec.write_message(role, run, &Json::NULL).present()
    };
    parts.chunk_by(share).filter_map(write).collect()
}

/// The message's text, media, calls and results in another dialect, with no repair.
pub fn translate(dialect: Dialect, message: &Message) -> Vec<Json> {
    fn crossing(parts: &[Part]) -> Vec<Part> {
        let mut kept = Vec::new();
        for part in parts {
            kept.push(Part::new(match &part.kind {
                PartKind::Result(result) => {
                    PartKind::Result(ToolResult { content: crossing(&result.content), ..result.clone() })
                }
                PartKind::Text(_) | PartKind::Media(_) | PartKind::Call(_) => part.kind.clone(),
                _ => continue,
            }));
        }
        kept
    }
    compose(dialect, message.role, &crossing(&message.parts))
}

/// The messages that hold these results and decisions, as few as the dialect allows.
pub fn tool_messages(dialect: Dialect, parts: &[Part]) -> Vec<Message> {
    let codec = provider::of(dialect);
    let runs = parts.chunk_by(|a, b| !codec.stands_alone(a) && !codec.stands_alone(b));
    runs.map(|run| written(dialect, Role::Tool, codec.write_message(Role::Tool, run, &Json::NULL))).collect()
}

/// The result of a call that was not approved. `reason` is a JSON string, or `null`.
pub fn denial(dialect: Dialect, call: &Call, reason: &Json) -> Part {
    let content = vec![Part::new(PartKind::Text(shared::string_or_empty(reason)))];
    let result = ToolResult { call_id: call.id.clone(), name: Some(call.name.clone()), content, is_error: true };
    Part { raw: provider::of(dialect).write_denial(&result, reason), kind: PartKind::Result(result) }
}

/// Whether a value is no string, or one of nothing but white space.
pub fn is_blank(text: &Json) -> bool {
    let mut rest = text.raw().as_bytes().strip_prefix(b"\"").unwrap_or_default();
    while let [b' ', after @ ..] | [b'\\', b'n' | b't' | b'r', after @ ..] = rest {
        rest = after;
    }
    let starts_with_a_word = matches!(rest, [b'#'..=b'[' | b']'..=b'~', ..] | [b'\\', b'"' | b'\\', ..]);
    !starts_with_a_word && text.text().chars().all(|character| character.is_whitespace() || character == '\u{feff}')
}

#[cfg(test)]
mod tests;
