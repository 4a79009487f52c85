//! Pinning and unpinning a message, or the parts of it that a caller names.

use super::context::{item_of, message_of};
use super::{Handle, Session, media, naming};
use crate::effect::{Io, seldom};
use crate::error::{Error, Result};
use crate::json::{Object, ToJson, clip_chars};
use crate::limits::PASSAGES_MAX;
use crate::log::Branch;
use crate::log::entry::{Entry, Kind, MessageEntry};
use crate::model::check;
use crate::model::message::{Message, Part, PartKind, Role};
use crate::model::naming::EntryName;
use crate::model::passage::{Passage, Passages, PinnedPart, words};
use crate::model::written::Written;
use crate::provider::{DEFAULT_DIALECT, dialect};
use crate::request::compaction::media_name;

const LISTED_PARTS_MAX: usize = 12;
const QUOTED_CHARS_MAX: usize = 30;

/// What a caller names of a message. With neither field, that is all of it.
#[derive(Default)]
pub struct Choice {
    pub parts: Option<Vec<u64>>,
    pub text: Option<String>,
}

/// How a message is pinned, in the two fields that the log has for it. A pin without passages is of the whole message.
#[derive(Default, PartialEq)]
pub struct Pinned {
    pub pinned: bool,
    pub passages: Passages,
}

impl Choice {
    pub fn is_whole(&self) -> bool {
        self.parts.is_none() && self.text.is_none()
    }

    /// Where `text` occurs more than once, it means the first place that `is_meant`, if there is one.
    fn passages(&self, message: &Message, is_meant: &dyn Fn(&Passage) -> bool) -> Result<Vec<Passage>> {
        let mut passages = Vec::new();
        if self.parts.as_ref().is_some_and(Vec::is_empty) {
            return Err(refusal("The list of parts is empty. Leave it out to mean the whole message", message));
        }
        for &asked in self.parts.iter().flatten() {
            let position = usize::try_from(asked).unwrap_or(usize::MAX);
            match message.parts.get(position) {
                Some(part) if can_pin(message, part) => passages.push(Passage::whole(position)),
                Some(_) => return Err(refusal(&format!("Part {position} cannot be sent by itself"), message)),
                None => return Err(refusal(&format!("There is no part {asked}"), message)),
            }
        }
        if let Some(text) = &self.text {
            if text.trim().is_empty() {
                return Err(refusal("The text is blank. Leave it out to mean the whole message", message));
            }
            let mut found = Passage::occurrences(message, text).peekable();
            if found.peek().is_none() {
                let cause = format!("No part has the text {}, which must match to the character", quoted(text));
                return Err(refusal(&cause, message));
            }
            passages.extend(found.find(is_meant));
        }
        Ok(passages)
    }
}

impl Pinned {
    fn whole() -> Self {
        Self { pinned: true, passages: Passages::default() }
    }

    fn of(branch: &Branch, seq: u64) -> Self {
        Self { pinned: branch.pins.contains(&seq), passages: branch.part_pins.of(seq).cloned().unwrap_or_default() }
    }

    fn is_whole(&self) -> bool {
        *self == Self::whole()
    }

    fn in_part(passages: Passages, message: &Message) -> Result<Self> {
        let count = passages.iter().len();
        if count > PASSAGES_MAX {
            let remedy = "Pin longer passages, or the whole message";
            return Err(check::too_large("The pin", count as u64, PASSAGES_MAX, "parts and passages", remedy));
        }
        let is_all = !passages.is_empty() && (0..message.parts.len()).all(|part| passages.covers(part));
        Ok(if is_all { Self::whole() } else { Self { pinned: !passages.is_empty(), passages } })
    }

    /// With `choice` pinned too.
    pub fn with(&self, choice: &Choice, message: &Message) -> Result<Self> {
        let chosen = choice.passages(message, &|_| true)?;
        if self.is_whole() || choice.is_whole() {
            return Ok(Self::whole());
        }
        Self::in_part(self.passages.iter().copied().chain(chosen).collect(), message)
    }

    fn without(&self, choice: &Choice, message: &Message) -> Result<Self> {
        if choice.is_whole() {
            return Ok(Self::default());
        }
        let all = message.parts.iter().enumerate().filter(|(_, part)| can_pin(message, part));
        let mut passages =
            if self.is_whole() { all.map(|(at, _)| Passage::whole(at)).collect() } else { self.passages.clone() };
        for gone in choice.passages(message, &|place| passages.overlaps(place))? {
            passages.remove(gone, message);
        }
        Self::in_part(passages, message)
    }
}

/// Pins or unpins `choice`, and leaves the rest of the message as it is.
pub async fn set(handle: &Handle, io: &Io, name: &EntryName, choice: &Choice, pins: bool) -> Result<Written> {
    let mut session = handle.synced(io).await?;
    loop {
        let entry = naming::entry(&mut session, io, name, "a message that the model sees", Kind::is_context).await?;
        let before = Pinned::of(session.log.branch(), entry.seq);
        let after = if choice.is_whole() {
            Pinned { pinned: pins, ..Pinned::default() }
        } else {
            let message = seldom(message_as_sent(&session, io, &entry)).await?;
            if pins { before.with(choice, &message)? } else { before.without(choice, &message)? }
        };
        let change = (after != before)
            .then(|| Kind::Pin { target: entry.seq, pinned: after.pinned, passages: after.passages }.into());
        if session.commit(io, change.into_iter().collect()).await?.is_some() {
            return Ok(Written { seq: session.log.head() });
        }
    }
}

/// Gives `replacement` the pins of the message that it replaces. If a passage has no place in it, all of it is pinned.
pub fn carry_over(branch: &Branch, replaced: &Entry, replacement: &mut MessageEntry) {
    let old = Pinned::of(branch, replaced.seq);
    if !old.pinned || (replacement.pinned && replacement.passages.is_empty()) {
        return;
    }
    let texts = |message: Option<Message>| message.map(|message| (message.parts.len(), old.passages.texts(&message)));
    let new = dialect::read(replacement.dialect, &replacement.message);
    let fits = !old.is_whole() && texts(message_of(replaced, DEFAULT_DIALECT)) == texts(new);
    let joined = old.passages.iter().chain(replacement.passages.iter()).copied().filter(|_| fits);
    (replacement.passages, replacement.pinned) = (joined.collect(), true);
}

/// What is pinned of each message that is not pinned whole.
pub async fn pinned_parts(session: &mut Session, io: &Io) -> Result<Vec<PinnedPart>> {
    let mut parts = Vec::new();
    for (seq, passages) in session.log.branch().part_pins.clone().iter() {
        let entry = session.log.pointed(io, *seq).await?;
        parts.extend(passages.describe(*seq, &message_as_sent(session, io, &entry).await?));
    }
    Ok(parts)
}

/// A damaged entry is an empty message.
async fn message_as_sent(session: &Session, io: &Io, entry: &Entry) -> Result<Message> {
    Ok(match item_of(entry) {
        Some(item) if media::has_marked_copies(&item) => {
            media::with_copies_restored(io, &session.log.reader, &item).await?.message
        }
        Some(item) => item.message,
        None => dialect::text_message(DEFAULT_DIALECT, Role::User, ""),
    })
}

/// What only a provider can read holds within its response alone.
fn can_pin(message: &Message, part: &Part) -> bool {
    match part.kind {
        PartKind::Reasoning(_) | PartKind::Summary(_) => false,
        PartKind::Opaque => matches!(message.role, Role::User | Role::System),
        _ => true,
    }
}

fn quoted(text: &str) -> String {
    clip_chars(text, QUOTED_CHARS_MAX).to_json()
}

fn refusal(cause: &str, message: &Message) -> Error {
    let describe = |(position, part): (usize, &Part)| match &part.kind {
        PartKind::Text(_) => format!("{position} (text {})", quoted(&words(part))),
        PartKind::Result(_) => format!("{position} (result {})", quoted(&words(part))),
        PartKind::Media(media) => format!("{position} ({})", media_name(media)),
        PartKind::Call(call) => format!("{position} (call {})", quoted(&call.name)),
        _ => format!("{position} (another block)"),
    };
    let pinnable: Vec<_> = message.parts.iter().enumerate().filter(|(_, part)| can_pin(message, part)).collect();
    let mut listed: Vec<_> = pinnable.iter().copied().take(LISTED_PARTS_MAX).map(describe).collect();
    listed
        .extend((pinnable.len() > LISTED_PARTS_MAX).then(|| format!("and {} more", pinnable.len() - LISTED_PARTS_MAX)));
    let listed = if listed.is_empty() { "none".into() } else { listed.join(", ") };
    let positions: Vec<_> = pinnable.iter().map(|(position, _)| *position).collect();
    Error::invalid_argument(format!("{cause}. The message's parts that can be pinned are: {listed}."))
        .with_details(Object::new().field("parts", &positions).json())
}
