//! One look at a session by a follower: the new entries, and what the answer under way has gained.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::notice::{self, Key, Notice};
use super::{LEASE_MS, lease_left};
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object};
use crate::log::Reader;
use crate::log::entry::{Entry, Kind};
use crate::model::dialect::Dialect;
use crate::model::event::{CallEvent, EntryEvent, TextEvent};
use crate::model::message::Role;
use crate::provider::{self, DEFAULT_DIALECT};
use crate::session::context::message_of;
use crate::session::{Handle, entry_event, media};

const ENTRIES_PER_LOOK: u64 = 200;
/// A look ends with the entry that passes this, since a follower that stalls keeps all of it in memory.
const BYTES_PER_LOOK: u64 = 256 << 10;

/// What a follower hears. Later releases may add types.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FollowEvent {
    /// An entry of any writer. Each comes once, in the order of the log.
    Entry(EntryEvent),
    /// A live answer is under way. Its pieces follow from its start, and then its end.
    AnswerStart(AnswerStartEvent),
    /// The next piece of that answer's text.
    Text(TextEvent),
    /// The next piece of its reasoning.
    Reasoning(TextEvent),
    /// It has begun a call.
    Call(CallEvent),
    /// No more of that answer will come.
    AnswerEnd(AnswerEndEvent),
}

// As for `Event`, the derived form would lose the text of a `Json`.
impl<'de> Deserialize<'de> for FollowEvent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let json = Json::deserialize(deserializer)?;
        let event = match &*json.get("type").text() {
            "entry" => json.decode().map(Self::Entry),
            "answer-start" => json.decode().map(Self::AnswerStart),
            "text" => json.decode().map(Self::Text),
            "reasoning" => json.decode().map(Self::Reasoning),
            "call" => json.decode().map(Self::Call),
            "answer-end" => json.decode().map(Self::AnswerEnd),
            _ => Err(Error::invalid_argument("an event of a known type")),
        };
        event.map_err(D::Error::custom)
    }
}

/// The start of one response of the model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AnswerStartEvent {
    /// The `seq` of the log's last entry when the model was asked.
    pub after: u64,
}

/// The end of one response of the model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AnswerEndEvent {
    /// Its entry, which came just before. Null if it was given up, was overtaken, or its writer died: discard its text.
    pub seq: Option<u64>,
}

/// Where a follower is. It is plain data, which its driver holds between looks.
#[derive(Default)]
pub struct Follower {
    pub after: u64,
    /// The latest response that it has met. It never goes back to an earlier one, so no text comes twice.
    met: Key,
    /// Present from that response's start to its end.
    open: Option<Progress>,
    /// The notice as it last was, once the store has been asked.
    pulse: Option<String>,
    /// By the follower's own clock.
    alive_until: u64,
}

#[derive(Default)]
struct Progress {
    /// The newest message that the response answers.
    last: u64,
    /// The pages that are done, and the pieces after them.
    pages: u64,
    pieces: u64,
    /// The length and the hash of the text so far.
    bytes: u64,
    hash: u64,
}

/// What one look has found.
#[derive(Default)]
pub struct Look {
    pub events: Vec<Json>,
    /// There are more entries already.
    pub is_behind: bool,
    /// A live writer is at work, if only between two responses.
    pub is_answering: bool,
}

impl Look {
    fn tell(&mut self, event: FollowEvent) {
        self.events.extend(Json::from_value(&event));
    }
}

/// FNV-1a in 32 bits, which can be taken up again where it stopped.
fn hash_on(hash: u64, text: &str) -> u64 {
    text.bytes().fold(hash as u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)).into()
}

/// Whether `entry` is the response to the messages up to `last`, or what was kept of it.
fn answers(entry: &Entry, last: u64) -> bool {
    let response = entry.message().filter(|message| message.role == Role::Assistant && message.aside.is_none());
    response.is_some_and(|message| message.basis.map_or(message.origin.stop.is_some(), |basis| basis.last == last))
}

fn undoes(entry: &Entry, last: u64) -> bool {
    // A switch may go on from a later entry than those that it undoes, and never leaves the newest message last.
    matches!(&entry.kind, Kind::Rewind { to, switch, .. } if *to < last || switch.is_some())
}

impl Follower {
    pub fn after(after: u64) -> Self {
        Self { after, ..Self::default() }
    }

    pub fn from_json(json: &Json) -> Self {
        let open = json.get("open").present().map(|open| {
            let [last, pages, pieces, bytes, hash] = open.numbers().try_into().unwrap_or_default();
            Progress { last, pages, pieces, bytes, hash }
        });
        let (after, alive_until) = (json.get("after").count(), json.get("aliveUntil").count());
        Self { after, met: Key::from_json(json), open, pulse: json.get("pulse").as_string(), alive_until }
    }

    pub fn json(&self) -> Json {
        let open = self.open.as_ref().map(|open| vec![open.last, open.pages, open.pieces, open.bytes, open.hash]);
        let object = self.met.object().field("after", &self.after).field("aliveUntil", &self.alive_until);
        object.optional("open", &open).optional("pulse", &self.pulse).json()
    }

    /// With `as_records`, an `entry` event has the stored `record` in place of its other fields.
    pub async fn look(&mut self, handle: &Handle, io: &Io, as_records: bool) -> Result<Look> {
        // The notice is read before the log. So if it has moved on from a response that was stored, the log shows that.
        let reader = handle.lock(io).await.log.reader.clone();
        let notice = Notice::read(io, &reader).await.ok().and_then(|notice| self.feel_pulse(io, notice));
        let session = handle.synced(io).await?;
        let (reader, head, dialect) = (session.log.reader.clone(), session.log.head(), session.own.opened_dialect);
        drop(session);
        if head < self.after {
            // Waiting until the log is that long would skip every entry before that point.
            let (after, remedy) = (self.after, "The session may have been made anew: follow it from 0");
            let message = format!("There is no entry {after} to follow on from, as the last is {head}. {remedy}.");
            return Err(Error::new(Code::UnknownEntry, message));
        }
        let mut look = Look { is_answering: io.now_ms() < self.alive_until, ..Look::default() };
        let mut scan = reader.scan(vec![(self.after + 1, head.min(self.after + ENTRIES_PER_LOOK))]);
        let (mut messages, mut bytes) = (Vec::new(), 0);
        while bytes < BYTES_PER_LOOK
            && let Some(entry) = scan.next(io).await?
        {
            bytes = bytes.saturating_add(media::restored_bytes(&entry));
            let dialect = dialect.unwrap_or(DEFAULT_DIALECT);
            messages.extend(message_of(&entry, dialect));
            let event = if as_records { record_event(&entry) } else { described(handle, io, &entry, dialect).await? };
            self.pass(&entry, event, &mut look);
        }
        media::load_or_warn(io, &reader, &messages).await?;
        look.is_behind = self.after < head;
        if !look.is_behind {
            self.watch(io, &reader, notice, &mut look).await?;
        }
        Ok(look)
    }

    /// A notice that changes has a living writer, whatever its clock says. Only the first is judged by its date.
    fn feel_pulse(&mut self, io: &Io, notice: Option<Notice>) -> Option<Notice> {
        let Some(notice) = notice else {
            self.pulse.get_or_insert_default();
            return None;
        };
        let now_ms = io.now_ms();
        self.alive_until = match self.pulse.replace(notice.pulse()) {
            _ if notice.has_ended => 0,
            None => now_ms + lease_left(now_ms, notice.time),
            Some(pulse) if pulse == notice.pulse() => self.alive_until.min(now_ms + LEASE_MS),
            Some(_) => now_ms + LEASE_MS,
        };
        Some(notice)
    }

    /// Tells of `entry`, and ends the open response if that is its end.
    fn pass(&mut self, entry: &Entry, event: Json, look: &mut Look) {
        self.after = entry.seq;
        let Some(open) = self.open.take_if(|open| answers(entry, open.last) || undoes(entry, open.last)) else {
            return look.events.push(event);
        };
        let text = message_of(entry, DEFAULT_DIALECT).map(|message| provider::of(message.dialect).answer(&message));
        // The last words are never written as live text. The entry has them, unless it is another writer's answer.
        let parts = text.as_ref().and_then(|text| text.split_at_checked(open.bytes as usize));
        let rest = parts.filter(|(told, _)| hash_on(0, told) == open.hash).map(|(_, rest)| rest);
        if let Some(rest) = rest.filter(|rest| !rest.is_empty()) {
            look.tell(FollowEvent::Text(TextEvent { text: rest.into() }));
        }
        look.events.push(event);
        look.tell(FollowEvent::AnswerEnd(AnswerEndEvent { seq: rest.map(|_| entry.seq) }));
    }

    /// For a follower that has had every entry.
    async fn watch(&mut self, io: &Io, reader: &Reader, notice: Option<Notice>, look: &mut Look) -> Result<()> {
        let has_moved_on = notice.as_ref().is_some_and(|notice| notice.key > self.met);
        if self.open.take_if(|_| has_moved_on || !look.is_answering).is_some() {
            look.tell(FollowEvent::AnswerEnd(AnswerEndEvent { seq: None }));
        }
        let Some(notice) = notice.filter(|notice| look.is_answering && notice.key.step > 0) else { return Ok(()) };
        if has_moved_on {
            self.met = notice.key.clone();
            let mut scan = reader.scan_conversation(vec![(notice.key.basis.saturating_add(1), self.after)]);
            while let Some(entry) = scan.next(io).await? {
                if answers(&entry, notice.last) || undoes(&entry, notice.last) {
                    return Ok(());
                }
            }
            self.open = Some(Progress { last: notice.last, ..Progress::default() });
            look.tell(FollowEvent::AnswerStart(AnswerStartEvent { after: notice.key.basis }));
        }
        let Some(open) = self.open.as_mut().filter(|_| notice.key == self.met) else { return Ok(()) };
        while open.pages < notice.pages {
            // The next look tries again. If the page is gone for good, the rest of the text comes with the entry.
            let Some(pieces) = notice::read_page(io, reader, &notice.key, open.pages + 1).await else { return Ok(()) };
            open.tell(pieces, look);
            (open.pages, open.pieces) = (open.pages + 1, 0);
        }
        if open.pages == notice.pages {
            open.tell(notice.pieces, look);
        }
        Ok(())
    }
}

impl Progress {
    fn tell(&mut self, pieces: Vec<Json>, look: &mut Look) {
        for piece in pieces.into_iter().skip(self.pieces as usize) {
            self.pieces += 1;
            match &*piece.get("type").text() {
                "text" => {
                    let text = piece.get("text").as_string().unwrap_or_default();
                    (self.bytes, self.hash) = (self.bytes + text.len() as u64, hash_on(self.hash, &text));
                }
                "reasoning" | "call" => {}
                // A later release wrote it.
                _ => continue,
            }
            look.events.push(piece);
        }
    }
}

fn record_event(entry: &Entry) -> Json {
    Object::new().field("type", "entry").field("record", &entry.shown_record()).json()
}

/// The event that the entry's writer had for it.
async fn described(handle: &Handle, io: &Io, entry: &Entry, dialect: Dialect) -> Result<Json> {
    let mut precedes = 0;
    // Only the context knows which messages a late response has overtaken.
    if entry.message().and_then(|message| message.basis).is_some_and(|basis| basis.seq + 1 < entry.seq) {
        let mut session = handle.lock(io).await;
        let settings = session.settings(io).await?;
        session.context(io, &settings).await?;
        precedes = session.log.loaded_window().map_or(0, |window| window.overtaken_by(entry.seq));
    }
    Json::from_value(&FollowEvent::Entry(entry_event(entry, message_of(entry, dialect), precedes)))
}
