//! Which parts of a client's messages are its harness's own context, and must outlast every compaction.

use super::align::Alignment;
use super::history::History;
use super::mark::{Mark, Source};
use crate::error::Result;
use crate::limits::PASSAGES_MAX;
use crate::log::entry::{Audience, Kind, MessageEntry};
use crate::model::item::Origin;
use crate::model::message::{Message, PartKind, Role};
use crate::model::passage::{Passage, Passages};
use crate::provider::dialect;
use crate::request::harness::additions;

/// Pins the context in `entry`, which is that of `message`.
///
/// Before the first reply, that is all that the harness has added. So are the texts before the user's last, while
/// `room_bytes` lasts: a harness that we do not know puts its rules there. Later only what describes the project counts.
pub fn pin_context(entry: &mut MessageEntry, message: &Message, opening: Option<Opening>) {
    if message.role == Role::System {
        entry.pinned = opening.is_some() || message.parts.iter().any(|part| part.kind == PartKind::Opaque);
        return;
    }
    let mut passages = Vec::new();
    let (is_opening, mut opening) = (opening.is_some(), opening);
    for (position, part) in message.parts.iter().enumerate().filter(|_| message.role == Role::User) {
        let PartKind::Text(text) = &part.kind else { continue };
        let text = text.text();
        let added: Vec<_> = additions(&text).into_iter().filter(|added| is_opening || added.is_lasting).collect();
        let is_all_added = matches!(&added[..], [only] if only.text == text.trim());
        let precedes_task = |opening: &mut Opening| opening.takes(position + 1 < message.parts.len(), text.len());
        if is_all_added || (added.is_empty() && opening.as_mut().is_some_and(precedes_task)) {
            passages.push(Passage::whole(position));
        } else {
            let places = added.iter().flat_map(|added| Passage::occurrences(message, added.text));
            passages.extend(places.filter(|place| place.part == position).take(PASSAGES_MAX));
        }
    }
    let passages: Passages = passages.into_iter().take(PASSAGES_MAX).collect();
    entry.pinned = !passages.is_empty();
    if !(0..message.parts.len()).all(|part| passages.covers(part)) {
        entry.passages = passages;
    }
}

/// The place of a message that comes before the first reply.
pub struct Opening<'a> {
    /// A later message holds more of the user's words.
    pub has_sequel: bool,
    pub room_bytes: &'a mut usize,
}

impl Opening<'_> {
    fn takes(&mut self, has_next_part: bool, bytes: usize) -> bool {
        let left = self.room_bytes.checked_sub(bytes).filter(|_| self.has_sequel || has_next_part);
        left.inspect(|left| *self.room_bytes = *left).is_some()
    }
}

/// Unpins the context of the marks that `is_outdated` picks, of those that are among `pins`.
pub fn unpin(marks: &[Mark], pins: &[u64], is_outdated: impl Fn(usize, &Mark) -> bool) -> Vec<Kind> {
    let outdated = marks.iter().enumerate().filter(|(at, mark)| is_outdated(*at, mark) && pins.contains(&mark.seq));
    outdated.map(|(_, mark)| Kind::Pin { target: mark.seq, pinned: false, passages: Passages::default() }).collect()
}

/// The entries that put a changed context in the place of the one that the conversation began with, as when the
/// project's rules were edited before a resume. None if it is the same.
pub fn renewed_context(history: &History, held: &[Mark], alignment: &Alignment, pins: &[u64]) -> Result<Vec<Kind>> {
    let (first, copy) = (&alignment.held[0], &alignment.given[0]);
    let latest = held.iter().rfind(|mark| mark.source == Source::NewContext).map_or(first.context, |mark| mark.context);
    if !alignment.shares_reply() || alignment.trim.is_some() || copy.context == 0 || copy.context == latest {
        return Ok(Vec::new());
    }
    let opening = history.parse(&history.messages[copy.inputs.clone()])?;
    let texts: Vec<_> = opening.iter().filter(|message| message.role != Role::System).map(Message::text).collect();
    let added: Vec<_> = texts.iter().flat_map(|text| additions(text)).map(|added| added.text).collect();
    let message = dialect::text_message(history.dialect, Role::User, &added.join("\n\n"));
    let entry = MessageEntry::new(&message, Origin::default());
    let is_outdated =
        |at: usize, mark: &Mark| mark.context != 0 && (first.inputs.contains(&at) || mark.source == Source::NewContext);
    let mut entries = unpin(held, pins, is_outdated);
    entries.push(MessageEntry { audience: Some(Audience::Model), pinned: true, injected: true, ..entry }.into());
    Ok(entries)
}
