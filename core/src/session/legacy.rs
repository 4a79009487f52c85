//! The way over from a store of whole histories: adopt once, mirror back, and fall back while the log fails.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::context::message_of;
use super::{Handle, Session, append, media, open, secrets};
use crate::effect::{Callback, Failure, Io, Lock, seldom};
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object};
use crate::log::entry::{Draft, Kind, MessageEntry};
use crate::log::{Log, Place, Range};
use crate::model::dialect::Dialect;
use crate::model::hash::hash;
use crate::model::message::{Message, Role};
use crate::model::word::words;
use crate::provider::dialect;

words! {
    /// Where a session that has a legacy store is read from.
    pub enum LegacySource {
        /// The log.
        Log = "log",
        /// The old store.
        Legacy = "legacy",
    }
}

/// How the store of whole histories that you are moving from is used.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct LegacyOptions {
    /// Saves the whole history there at the end of each turn.
    #[serde(default)]
    pub mirror: bool,
    /// With "legacy", sessions are read from the old store again.
    pub read: Option<LegacySource>,
}

/// How far a handle has mirrored. It survives eviction, like the handle's own state.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LegacyProgress {
    /// The last message that the old store is known to have.
    saved_through: Cell<u64>,
    /// How many messages this handle last saved. If the old store still has that many, nobody else has added to it.
    saved_count: Cell<usize>,
}

pub struct Legacy {
    pub place: Place,
    mirrors: bool,
    reads_old_store: bool,
    pub progress: LegacyProgress,
    /// Saves must not overtake each other.
    saving: Lock<()>,
}

/// In place of the hash of a message that a redaction has changed.
const REDACTED: u64 = 0;

fn old_store_failed(action: &str, failure: &Failure) -> Error {
    Error::new(Code::CallbackFailed, format!("The legacy store failed to {action}: {}", failure.message))
}

fn is_log_failure(error: &Error) -> bool {
    matches!(error.code, Code::StoreFailed | Code::WriteConflict | Code::LogDamaged)
}

impl Legacy {
    pub fn new(options: &LegacyOptions, place: &Place) -> Self {
        Self {
            place: place.clone(),
            mirrors: options.mirror,
            reads_old_store: options.read == Some(LegacySource::Legacy),
            progress: LegacyProgress::default(),
            saving: Lock::new(()),
        }
    }

    /// The old store has messages that have changed since.
    pub fn mirror_again(&self) {
        self.progress.saved_through.set(0);
    }

    pub async fn open(&self, io: &Io, given: &Json, is_reopened: bool) -> Result<(Session, bool)> {
        if let Some(log) = Log::open(io, &open::scratch(&self.place.address)).await?.filter(|_| is_reopened) {
            return Ok((Session::new(log), false));
        }
        let opened = match self.open_log(io, given).await {
            Ok((mut session, _)) if self.reads_old_store => {
                self.open_old_store(io, &session.settings(io).await?.0).await?
            }
            Err(error) if is_log_failure(&error) => {
                let io = &io.without_key();
                io.warn(format!("Using the legacy store, because the log failed. {}", error.message));
                self.open_old_store(io, given).await?
            }
            opened => opened?,
        };
        self.progress.saved_through.set(opened.0.log.branch().last_message);
        Ok(opened)
    }

    async fn load(&self, io: &Io) -> Result<Json> {
        let args = Object::new().spread(&Json::of(&self.place.address)).field("address", &self.place.address).json();
        let loaded = io
            .call(Callback::LegacyLoad, args, None, None)
            .await
            .map_err(|failure| old_store_failed("load", &failure))?;
        loaded.map_or(Ok(Json::NULL), Json::parse)
    }

    async fn open_log(&self, io: &Io, given: &Json) -> Result<(Session, bool)> {
        let (mut session, created) = open::open_session(io, &self.place, given, true).await?;
        // A log can also be empty because of a rewind. It must not adopt the old history a second time.
        let is_unused =
            |log: &Log| log.branch().last_message == 0 && log.branch().rows == 0 && log.state().rewound.is_empty();
        if is_unused(&session.log) {
            let drafts = append::history(&mut session, io, &self.load(io).await?).await?;
            while is_unused(&session.log) && session.commit(io, drafts.clone()).await?.is_none() {}
        } else if self.mirrors && !self.reads_old_store {
            match self.load(io).await {
                Ok(old) => adopt_newer(io, &mut session, &old).await?,
                Err(error) => io.warn(&error.message),
            }
        }
        // Read now, so that a fall-back has the messages that the old store lacks.
        session.calls(io).await?;
        Ok((session, created))
    }

    /// A session in memory with the old store's history.
    async fn open_old_store(&self, io: &Io, settings: &Json) -> Result<(Session, bool)> {
        let messages = self.load(io).await?;
        let (mut session, _) = open::open_session(io, &open::scratch(&self.place.address), settings, true).await?;
        let drafts = append::history(&mut session, io, &messages).await?;
        session.commit(io, drafts).await?;
        Ok((session, false))
    }

    async fn save(&self, handle: &Handle, io: &Io) -> Result<()> {
        let old = self.load(io).await?;
        let mut session = handle.lock(io).await;
        if session.log.branch().turn.open {
            return Ok(());
        }
        if old.items().count() != self.progress.saved_count.get() {
            adopt_newer(io, &mut session, &old).await?;
        }
        let standing = session.log.state().standing(1, session.log.head());
        let messages = messages_with_media(io, &mut session, standing, &old).await?;
        let (last_message, dialect) = (session.log.branch().last_message, session.own.opened_dialect);
        let is_in_memory = session.log.reader.place.scratch;
        let args = Object::new().field("address", &self.place.address);
        let args = args.field("dialect", &old_dialect(io, &mut session).await?).field("messages", &messages).json();
        drop(session);
        io.call(Callback::LegacySave, args, None, None).await.map_err(|failure| old_store_failed("save", &failure))?;
        self.progress.saved_through.set(last_message);
        self.progress.saved_count.set(messages.len());
        // The log gets the turn too, so that it has no hole when reads return to it. It is loaded again, as
        // `messages` only points to its media.
        if is_in_memory && let Some(log) = Log::open(io, &self.place).await?.filter(|log| log.branch().last_message > 0)
        {
            let mut logged = Session::new(log);
            logged.own.opened_dialect = dialect;
            adopt_newer(io, &mut logged, &self.load(io).await?).await?;
        }
        Ok(())
    }
}

/// Takes over turns that reached the `old` store alone, in a fall-back or from a harness that has not moved yet.
/// The next mirror would otherwise overwrite them.
async fn adopt_newer(io: &Io, session: &mut Session, old: &Json) -> Result<()> {
    let dialect = old_dialect(io, session).await?;
    let gist = |json: &Json| dialect::read(dialect, json).map(|message| (message.role, hash(&message.text())));
    let mut read: Vec<_> = old.items().map(|json| dialect::read(dialect, &json).ok_or(json)).collect();
    secrets::screen(session, io, &mut |pass| read.iter_mut().flatten().for_each(|own| pass.message(own))).await?;
    let old: Vec<_> = read.into_iter().map(|read| read.map_or_else(|json| json, |message| message.raw)).collect();
    loop {
        // What a rewind took back is still in the old store, until the next turn is mirrored.
        let all = vec![(1, session.log.head())];
        let (messages, redacted) = messages(io, session, all).await?;
        let mut own = Vec::new();
        for (seq, message) in messages {
            let gists = in_dialect(dialect, &[message]).into_iter().map(|json| gist(&json));
            own.extend(
                gists
                    .map(|gist| gist.map(|(role, hash)| (role, if redacted.contains(&seq) { REDACTED } else { hash }))),
            );
        }
        // A different answer to the same question means that the old store was edited. After a rewind it may instead be
        // a new answer, so it is adopted.
        let is_edit = |its: Option<(Role, u64)>, unmatched: &[_]| {
            matches!((its, unmatched), (Some((Role::Assistant, _)), [Some((Role::Assistant, _)), ..]))
                && session.log.state().rewound.is_empty()
        };
        let (mut unmatched, mut newer) = (&own[..], Vec::new());
        for message in old.iter().cloned() {
            let its = gist(&message);
            // The old store may still have the words that were erased, and must not bring them back.
            if newer.is_empty() && unmatched.first() == Some(&its.map(|(role, _)| (role, REDACTED))) {
                unmatched = &unmatched[1..];
                continue;
            }
            match newer.is_empty().then(|| unmatched.iter().position(|own| *own == its)).flatten() {
                Some(at) => unmatched = &unmatched[at + 1..],
                None if newer.is_empty() && is_edit(its, unmatched) => unmatched = &unmatched[1..],
                None => newer.push(message),
            }
        }
        let known = newer.iter().filter(|message| unmatched.contains(&gist(message))).count();
        // If the log already has most of them, or none of its own matched, the old store's history was rewritten.
        // Adopting it would repeat the conversation.
        if 2 * known > newer.len() || (!newer.is_empty() && !own.is_empty() && unmatched.len() == own.len()) {
            io.warn("The legacy store's history differs from the log's, and the next mirror will replace it.");
            return Ok(());
        }
        let drafts = append::history(session, io, &Json::of(&newer)).await?;
        if session.commit(io, drafts).await?.is_some() {
            return Ok(());
        }
    }
}

async fn old_dialect(io: &Io, session: &mut Session) -> Result<Dialect> {
    session.own.opened_dialect.map_or(session.settings(io).await?.required_dialect(), Ok)
}

/// The messages in `runs` of entries, each with its `seq`, and the `seq`s that redactions have changed.
async fn messages(io: &Io, session: &mut Session, runs: Vec<Range>) -> Result<(Vec<(u64, Message)>, BTreeSet<u64>)> {
    let dialect = old_dialect(io, session).await?;
    let (mut scan, mut messages, mut redacted) =
        (session.log.reader.scan_conversation(runs), Vec::new(), BTreeSet::new());
    while let Some(entry) = scan.next(io).await? {
        if let Kind::Redaction { entries, .. } = &entry.kind {
            redacted.extend(entries);
        }
        let message = message_of(&entry, dialect).filter(|_| entry.kind.is_context());
        messages.extend(message.map(|message| (entry.seq, message)));
    }
    Ok((messages, redacted))
}

/// The messages in `runs` of entries, to be saved over `old`.
async fn messages_with_media(io: &Io, session: &mut Session, runs: Vec<Range>, old: &Json) -> Result<Vec<Json>> {
    let mut messages: Vec<_> = messages(io, session, runs).await?.0.into_iter().map(|(_, message)| message).collect();
    let reader = session.log.reader.clone();
    if !media::load(io, &reader, &messages).await?.is_empty() {
        // The old store may have the last good copy. Making drafts of its messages stores their media again.
        append::history(session, io, old).await?;
        let lost = media::load_or_warn(io, &reader, &messages).await?;
        messages = messages.iter().map(|message| media::without_blobs(message, &|own| lost.contains(own))).collect();
    }
    Ok(in_dialect(old_dialect(io, session).await?, &messages))
}

/// As the old store keeps them.
fn in_dialect(dialect: Dialect, messages: &[Message]) -> Vec<Json> {
    let mut written = Vec::new();
    for message in messages {
        match message.dialect == dialect {
            true if message.raw.is_array() => written.extend(message.raw.items()),
            true => written.push(message.raw.clone()),
            false => written.append(&mut dialect::translate(dialect, message)),
        }
    }
    written
}

/// A message for another log, where no `seq` means the same.
fn carried_over(kind: &Kind) -> Option<Draft> {
    let Kind::Message(message) = kind else { return None };
    Some(Kind::from(MessageEntry { basis: None, result: None, ..(**message).clone() }).into())
}

/// Saves the whole history to the old store once a turn has ended. A failure is a warning, and the next turn tries again.
pub async fn mirror(handle: &Rc<Handle>, io: &Io) {
    let Some(legacy) = &handle.legacy else { return };
    let _in_order = legacy.saving.lock(io).await;
    let session = handle.lock(io).await;
    // In memory, the old store is the only durable copy, so it is written whether or not the caller asked.
    let is_wanted = legacy.mirrors || session.log.reader.place.scratch;
    let branch = session.log.branch();
    if !is_wanted || branch.turn.open || branch.last_message == legacy.progress.saved_through.get() {
        return;
    }
    drop(session);
    if let Err(error) = legacy.save(handle, io).await {
        io.warn(format!("The turn is not in both stores. {}", error.message));
    }
}

/// Goes on from the old store if `error` is the log's and there is one. Otherwise gives `error` back.
pub async fn fall_back(session: &mut Session, io: &Io, error: Error) -> Result<()> {
    let can_fall_back = is_log_failure(&error) && !session.log.reader.place.scratch;
    let Some(legacy) = session.legacy.clone().filter(|_| can_fall_back) else { return Err(error) };
    io.warn(format!("Using the legacy store, because the log failed. {}", error.message));
    let settings = session.caches.last_settings();
    let (mut old, _) = seldom(legacy.open_old_store(io, &settings.0)).await?;
    let live = session.log.loaded_window().into_iter().flat_map(|window| &window.entries);
    let unsaved = live
        .filter(|entry| entry.seq > legacy.progress.saved_through.get())
        .filter_map(|entry| carried_over(&entry.kind));
    let unsaved: Vec<_> = unsaved.collect();
    legacy.progress.saved_through.set(old.log.branch().last_message);
    old.log.try_append(io, unsaved).await?;
    old.own.opened_dialect = session.own.opened_dialect;
    *session =
        Session { legacy: Some(legacy), emits_entries: session.emits_entries, turns: session.turns.take(), ..old };
    Ok(())
}
