//! An entry as plain text.

use std::ops::Range;

use super::{HitRole, tools};
use crate::json::Json;
use crate::log::entry::{Entry, Kind};
use crate::model::message::{Part, PartKind, Role};
use crate::provider::dialect;
use crate::request::compaction::media_name;

/// The words that an entry's text may have and its record not.
pub const LABELS: &str = "call attachment";

/// Who searches or reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Searcher {
    Person,
    /// Gets only what was once in its context.
    Model,
}

pub struct Readable {
    pub seq: u64,
    pub role: HitRole,
    pub text: String,
    /// The bytes of `text` from the first to the last of the user's or the model's own words.
    pub speech: Range<usize>,
}

impl Readable {
    pub fn of(entry: &Entry, searcher: Searcher) -> Option<Self> {
        if searcher == Searcher::Model && !entry.kind.is_context() && !matches!(entry.kind, Kind::Compaction(_)) {
            return None;
        }
        let (mut seq, mut text, mut speech) = (entry.seq, String::new(), 0..0);
        let role = match &entry.kind {
            Kind::Message(stored) => {
                let message = dialect::read(stored.dialect, &stored.message)?;
                for part in &message.parts {
                    let start = text.len();
                    push_part(part, searcher, &mut text);
                    let is_said = matches!(part.kind, PartKind::Text(_)) && text.len() > start;
                    if is_said && matches!(stored.role, Role::User | Role::Assistant) {
                        speech = if speech.is_empty() { start } else { speech.start }..text.len() - 1;
                    }
                }
                stored.role.into()
            }
            Kind::Delivery { text: value, .. } | Kind::SubagentResult(value) => {
                push_value(value, &mut text, HitRole::Subagent)
            }
            Kind::Compaction(compaction) => push_value(&compaction.payload.get("text"), &mut text, HitRole::Summary),
            Kind::Custom { data, .. } => push_value(data, &mut text, HitRole::Custom),
            Kind::Amendment { target, change } => {
                seq = *target;
                push_value(change, &mut text, HitRole::Amendment)
            }
            _ => return None,
        };
        text.pop();
        Some(Self { seq, role, text, speech })
    }

    /// Like [`of`](Self::of), but `None` for an entry that only repeats others, whose hits would bury the originals.
    pub fn for_search(entry: &Entry, searcher: Searcher) -> Option<Self> {
        let repeats = match &entry.kind {
            // An imported summary may be all that is left of what it covers.
            Kind::Compaction(compaction) => !compaction.payload.get("payload").is_null(),
            Kind::Delivery { .. } => searcher == Searcher::Person,
            _ => false,
        };
        let readable = Self::of(entry, searcher).filter(|_| !repeats)?;
        (searcher == Searcher::Person || !tools::is_own_traffic(&readable.text)).then_some(readable)
    }
}

fn push_part(part: &Part, searcher: Searcher, out: &mut String) {
    match &part.kind {
        PartKind::Text(text) | PartKind::Summary(text) => push_leaves(text, out),
        PartKind::Reasoning(reasoning) if searcher == Searcher::Person => push_leaves(&reasoning.text, out),
        PartKind::Reasoning(_) => {}
        PartKind::Media(media) => *out += &format!("[{}]\n", media_name(media)),
        PartKind::Call(call) => {
            *out += &format!("[call {}]\n", call.name);
            push_leaves(&call.input, out);
        }
        PartKind::Result(result) => result.content.iter().for_each(|part| push_part(part, searcher, out)),
        PartKind::Opaque => push_leaves(&part.raw, out),
    }
}

fn push_value(value: &Json, out: &mut String, role: HitRole) -> HitRole {
    push_leaves(value, out);
    role
}

/// A line for each leaf, with strings unescaped, so that text is found as it was written.
fn push_leaves(value: &Json, out: &mut String) {
    if value.is_array() || value.is_object() {
        value.items().for_each(|item| push_leaves(&item, out));
        let is_sealed = |key: &str| key.starts_with("encrypted") || key.ends_with("ignature");
        for (key, field) in value.entries().filter(|(key, field)| !is_sealed(key) && !field.is_null()) {
            out.extend([&key, ": "]);
            push_leaves(&field, out);
        }
    } else if !value.is_null() {
        out.extend([&value.plain(), "\n"]);
    }
}
