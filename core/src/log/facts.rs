//! The part of the fold that a card shows: the conversation's own times, and the caller's meta.

use super::entry::{Entry, Kind};
use crate::json::{Json, Object, ToJson};
use crate::limits::META_BYTES_MAX;

/// The custom entry that sets the meta. Unlike a new type of entry, it survives a fork or an import by version 0.1.0.
pub const META_ENTRY: &str = "turnlog.meta";
const OWN_ENTRY_PREFIX: &str = "turnlog.";
/// The bookkeeping of a step counts as written with the message before it, if it comes this soon.
pub(super) const STEP_MS: u64 = 60_000;
/// A redaction may lengthen a meta that was within its limit. More than this would not fit in a file's card.
const STORED_META_BYTES_MAX: usize = 4 * META_BYTES_MAX;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Facts {
    pub meta: Json,
    /// The earliest time of any entry. An import keeps the times of its messages, so this is when they began.
    pub created_at: u64,
    /// 0 before the first message.
    message_at: u64,
    /// Until it has one, the caller's custom entries stand in. They are all that some adapters store.
    has_message: bool,
    /// The time that listings show, unless an import wrote last.
    pub(super) written_at: u64,
    /// The last thing written is a message, so the time in listings is that of the last message.
    pub(super) ends_with_message: bool,
    /// It went on from a snapshot that had none, as those of earlier releases.
    pub(super) is_lost: bool,
}

impl Facts {
    pub fn last_message_at(&self) -> u64 {
        self.message_at.max(self.created_at)
    }

    /// The meta that `kind` sets. What cannot be one, as when the entry was redacted, sets `null`.
    pub(super) fn meta_in(kind: &Kind) -> Option<Json> {
        let Kind::Custom { name, data } = kind else { return None };
        let is_meta = || data.is_object() && data.raw().len() <= STORED_META_BYTES_MAX;
        (name == META_ENTRY).then(|| if is_meta() { data.detached() } else { Json::NULL })
    }

    /// `is_copy` says that an import or a fork wrote the entry, at another time than its own.
    pub(super) fn apply(&mut self, entry: &Entry, is_copy: bool) {
        if entry.time > 0 && (self.created_at == 0 || entry.time < self.created_at) {
            self.created_at = entry.time;
        }
        let is_message = matches!(entry.kind, Kind::Message(_) | Kind::Delivery { .. });
        let is_callers = matches!(&entry.kind, Kind::Custom { name, .. } if !name.starts_with(OWN_ENTRY_PREFIX));
        let is_bookkeeping = match &entry.kind {
            Kind::Admission(_) | Kind::Mask(_) | Kind::Receipt(_) | Kind::TurnEnd(_) | Kind::Usage(_) => true,
            Kind::Custom { name, .. } => !is_callers && name != META_ENTRY,
            _ => false,
        };
        self.has_message |= is_message;
        if is_message || (is_callers && !self.has_message) {
            (self.message_at, self.written_at, self.ends_with_message) = (entry.time, entry.time, !is_copy);
        } else if matches!(entry.kind, Kind::Redaction { .. } | Kind::Ignorable) {
            self.ends_with_message = false;
        } else if !(is_bookkeeping && self.ends_with_message && entry.time.abs_diff(self.message_at) < STEP_MS) {
            (self.written_at, self.ends_with_message) = (entry.time, false);
        }
        if let Some(meta) = Self::meta_in(&entry.kind) {
            self.meta = meta;
        }
    }

    pub(super) fn from_json(json: &Json) -> Self {
        let [meta, times, message, ends] = json.fields(["meta", "times", "hasMessage", "endsWithMessage"]);
        let Ok([created_at, message_at, written_at]) = <[u64; 3]>::try_from(times.numbers()) else {
            // These two make a writer withdraw the stored card whenever it is in doubt.
            return Self { is_lost: true, ends_with_message: true, has_message: true, ..Self::default() };
        };
        let (meta, has_message, ends_with_message) = (meta.detached(), message.is_true(), ends.is_true());
        Self { meta, created_at, message_at, has_message, written_at, ends_with_message, is_lost: false }
    }
}

impl ToJson for Facts {
    fn write_json(&self, out: &mut String) {
        let facts = Object::new()
            .field("times", [self.created_at, self.message_at, self.written_at].as_slice())
            .flag("hasMessage", self.has_message)
            .flag("endsWithMessage", self.ends_with_message)
            .optional("meta", &self.meta.clone().present());
        (!self.is_lost).then_some(facts).write_json(out);
    }
}
