//! What a dialect needs to fold its events into the whole response that they stand for.

use std::collections::BTreeSet;

pub use super::ending::UNKNOWN_REASON;
use super::partial::escaped;
use super::{Delta, ProviderError};
use crate::json::Json;

/// The events of one response so far. Unknown events are passed over, as the providers ask.
pub trait Stream {
    /// Whether the event is one of this dialect.
    fn take(&mut self, event: &Json, live: &mut Live) -> bool;
    /// `is_done` says that the server closed the stream with `[DONE]`.
    fn has_ended(&self, is_done: bool) -> bool;
    fn whole(&self) -> Json;

    /// The error that an event stands for, in a form that only this dialect has.
    fn error_in(&self, _event: &Json) -> Option<ProviderError> {
        None
    }

    /// Whether a body that is a JSON list holds events, and not a whole response.
    fn may_be_one_list(&self) -> bool {
        false
    }

    /// Where the stream runs tools itself: the messages up to the last call that has begun, if any has, and the text
    /// since. Each of those calls has a result.
    fn finished_steps(&self) -> Option<(Vec<Json>, String)> {
        None
    }
}

/// Cuts a body that is neither server-sent events nor JSON into events, wherever its pieces end.
pub trait Frames {
    /// Gives `take` the events that `bytes` complete. Nothing more can be read after an error.
    fn push(&mut self, bytes: &[u8], take: &mut dyn FnMut(&Json)) -> Result<(), ProviderError>;
}

/// What the user is shown while the stream runs.
#[derive(Default)]
pub struct Live {
    deltas: Vec<Delta>,
    text: String,
    /// The escaped first half of a surrogate pair that ended the last piece.
    half_pair: String,
    /// The id and name of each call that has been announced.
    calls: BTreeSet<String>,
}

impl Live {
    pub fn text(&mut self, piece: &Json) {
        if let Some(piece) = self.decode(piece) {
            self.text.push_str(&piece);
            self.deltas.push(Delta::Text(piece));
        }
    }

    pub fn reasoning(&mut self, piece: &Json) {
        let piece = self.decode(piece);
        self.deltas.extend(piece.map(Delta::Reasoning));
    }

    /// A call with an id is announced once, however often the stream begins it.
    pub fn call(&mut self, id: &Json, name: &Json) {
        if id.text().is_empty() || self.calls.insert([id.raw(), name.raw()].concat()) {
            self.deltas.push(Delta::Call { id: id.text().into(), name: name.text().into() });
        }
    }

    pub fn take_deltas(&mut self) -> Vec<Delta> {
        std::mem::take(&mut self.deltas)
    }

    pub fn text_so_far(&self) -> &str {
        &self.text
    }

    fn decode(&mut self, piece: &Json) -> Option<String> {
        let piece = Some(escaped(piece)).filter(|piece| !piece.is_empty())?;
        let joined = std::mem::take(&mut self.half_pair) + piece;
        let mut text = Json::trusted(format!("\"{joined}\"")).text().into_owned();
        let last_escape = joined.get(joined.len().saturating_sub(6)..).unwrap_or_default();
        let last_unit = last_escape.strip_prefix("\\u").and_then(|digits| u16::from_str_radix(digits, 16).ok());
        if matches!(last_unit, Some(0xd800..=0xdbff)) && text.ends_with(char::REPLACEMENT_CHARACTER) {
            self.half_pair = last_escape.to_owned();
            text.pop();
        }
        Some(text).filter(|text| !text.is_empty())
    }
}

/// The last slot with this key. The search runs backwards, because a delta nearly always belongs to the last slot.
pub fn newest<'a, T>(slots: &'a mut [(Json, T)], key: &Json) -> Option<&'a mut T> {
    slots.iter_mut().rev().find(|(own, _)| own == key).map(|(_, slot)| slot)
}
