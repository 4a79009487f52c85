//! The way over from a store of whole histories: adopt once, mirror back, and fall back while the log fails.

use std::cell::Cell;
use std::rc::Rc;

use crate::args;
use crate::dialect;
use crate::engine::{Io, Lock};
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object};
use crate::list::ToList;
use crate::log::entry::{Draft, Kind, MessageEntry};
use crate::log::{Log, Place};
use crate::protocol::{Callback, Failure};

use super::append::history;
use super::context::message_of;
use super::open::{open_session, scratch};
use super::{Handle, Session, media, warn};

pub struct Legacy {
    place: Place,
    mirrors: bool,
    reads_old_store: bool,
    /// The last message that the old store is known to have.
    saved_through: Cell<u64>,
    /// Saves must not overtake each other.
    saving: Lock<()>,
}

fn old_store_failed(action: &str, failure: &Failure) -> Error {
    Error::new(Code::CallbackFailed, format!("The legacy store failed to {action}: {}", failure.message))
}

fn is_log_failure(error: &Error) -> bool {
    matches!(error.code, Code::StoreFailed | Code::WriteConflict | Code::LogDamaged)
}

impl Legacy {
    pub fn from_args(args: &Json, place: &Place) -> Result<Option<Self>> {
        let Some(options) = args.get("legacy").present().filter(|_| !place.scratch) else { return Ok(None) };
        let read = |json: &Json| {
            [("log", false), ("legacy", true)].iter().find(|(word, _)| json.is(word)).map(|found| found.1)
        };
        Ok(Some(Self {
            place: place.clone(),
            mirrors: args::is_set(&options, "mirror")?,
            reads_old_store: args::word(&options, "read", &["log", "legacy"], read)?.unwrap_or_default(),
            saved_through: Cell::new(0),
            saving: Lock::new(()),
        }))
    }

    pub async fn open(&self, io: &Io, given: &Json, reopen: Option<&str>) -> Result<(Session, bool)> {
        if let Some(log) = Log::open(io, &scratch(&self.place.address)).await?.filter(|_| reopen.is_some()) {
            return Ok((Session::new(log), false));
        }
        let opened = match self.open_log(io, given).await {
            Ok((mut session, _)) if self.reads_old_store => {
                self.open_old_store(io, &session.settings(io).await?.0).await?
            }
            Err(error) if is_log_failure(&error) => {
                warn(io, &format!("Using the legacy store, because the log failed. {}", error.message));
                self.open_old_store(io, given).await?
            }
            opened => opened?,
        };
        self.saved_through.set(opened.0.log.branch().last_message);
        Ok(opened)
    }

    async fn load(&self, io: &Io) -> Result<Json> {
        let args = Object::new().spread(&Json::of(&self.place.address)).field("address", &self.place.address);
        let loaded = io
            .call(Callback::LegacyLoad, args, None, None)
            .await
            .map_err(|failure| old_store_failed("load", &failure))?;
        loaded.map_or(Ok(Json::NULL), Json::parse)
    }

    async fn open_log(&self, io: &Io, given: &Json) -> Result<(Session, bool)> {
        let (mut session, created) = open_session(io, &self.place, given, true).await?;
        // A log that a rewind has emptied has adopted already.
        let is_unused =
            |log: &Log| log.branch().last_message == 0 && log.branch().rows == 0 && log.state().rewound.is_empty();
        if is_unused(&session.log) {
            let drafts = history(&mut session, io, &self.load(io).await?).await?;
            while is_unused(&session.log) && session.commit(io, drafts.clone()).await?.is_none() {}
        } else if self.mirrors && !self.reads_old_store {
            self.adopt_newer(io, &mut session).await?;
        }
        // Read now, so that a fall-back has the messages that the old store lacks.
        session.calls(io).await?;
        Ok((session, created))
    }

    /// Takes over turns that reached the old store alone, in a fall-back or from a harness that has not moved yet.
    /// The next mirror would otherwise overwrite them.
    async fn adopt_newer(&self, io: &Io, session: &mut Session) -> Result<()> {
        let old = match self.load(io).await {
            Ok(old) => old,
            Err(error) => {
                warn(io, &error.message);
                return Ok(());
            }
        };
        // What a rewind took back is still in the old store, until the next turn is mirrored.
        while session.log.state().rewound.last().is_none_or(|(_, seq)| *seq < session.log.branch().last_message) {
            let (dialect, own) = (session.settings(io).await?.required_dialect()?, self.messages(io, session).await?.0);
            let gist = |json: &Json| dialect::parse(dialect, json).ok().map(|it| (it.role, it.text(), it.parts.len()));
            let newer: Vec<_> = old.items().skip(own.len()).to_list();
            if !old.items().zip(&own).all(|(old, own)| gist(&old) == gist(own)) {
                warn(io, "The legacy store's history differs from the log's, and the next mirror will replace it.");
                break;
            }
            let drafts = history(session, io, &Json::of(&newer)).await?;
            if session.commit(io, drafts).await?.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// A session in memory with the old store's history.
    async fn open_old_store(&self, io: &Io, settings: &Json) -> Result<(Session, bool)> {
        let messages = self.load(io).await?;
        let (mut session, _) = open_session(io, &scratch(&self.place.address), settings, true).await?;
        let drafts = history(&mut session, io, &messages).await?;
        session.commit(io, drafts).await?;
        Ok((session, false))
    }

    /// The whole history as the old store keeps it, and the entries that it has not been given yet.
    async fn messages(&self, io: &Io, session: &mut Session) -> Result<(Vec<Json>, Vec<Draft>)> {
        let dialect = session.opened_dialect.map_or(session.settings(io).await?.required_dialect(), Ok)?;
        let mut scan = session.log.reader.scan(session.log.state().standing(1, session.log.head()));
        let (mut messages, mut unsaved) = (Vec::new(), Vec::new());
        while let Some(entry) = scan.next(io).await? {
            messages.extend(message_of(&entry, dialect).filter(|_| entry.kind.is_context()));
            unsaved.extend((entry.seq > self.saved_through.get()).then(|| carried_over(&entry.kind)).flatten());
        }
        media::load(io, &session.log.reader, &messages).await?;
        let messages = messages.iter().flat_map(|message| match message.dialect == dialect {
            true if message.raw.is_array() => message.raw.items().to_list(),
            true => vec![message.raw.clone()],
            false => dialect::compose(dialect, message.role, &message.parts),
        });
        Ok((messages.to_list(), unsaved))
    }

    /// Gives the log the turn that went to the old store, so that it has no hole when reads return to it.
    async fn catch_log_up(&self, io: &Io, source: &crate::log::Reader, drafts: Vec<Draft>) -> Result<()> {
        let Some(mut log) = Log::open(io, &self.place).await?.filter(|log| log.branch().last_message > 0) else {
            return Ok(());
        };
        for draft in &drafts {
            super::fork::copy_media(io, source, &log.reader, &draft.kind).await?;
        }
        while log.try_append(io, drafts.clone()).await?.is_none() {}
        Ok(())
    }
}

/// A message for another log, where no `seq` means the same.
fn carried_over(kind: &Kind) -> Option<Draft> {
    let Kind::Message(message) = kind else { return None };
    Some(Kind::from(MessageEntry { basis: None, answer: None, ..(**message).clone() }).into())
}

/// Saves the whole history to the old store once a turn has ended. A failure is a warning, and the next turn tries again.
pub async fn mirror(handle: &Rc<Handle>, io: &Io) {
    let Some(legacy) = &handle.legacy else { return };
    let _in_order = legacy.saving.lock(io).await;
    let mut session = handle.lock(io).await;
    let (reader, last_message) = (session.log.reader.clone(), session.log.branch().last_message);
    // In memory, the old store is the only durable record, so it is written whether or not the caller asked.
    let is_wanted = legacy.mirrors || reader.place.scratch;
    if !is_wanted || session.log.branch().turn.open || last_message == legacy.saved_through.get() {
        return;
    }
    let prepared = legacy.messages(io, &mut session).await;
    drop(session);
    let saved = async {
        let (messages, unsaved) = prepared?;
        let args = Object::new().field("address", &legacy.place.address).field("messages", &messages);
        io.call(Callback::LegacySave, args, None, None).await.map_err(|failure| old_store_failed("save", &failure))?;
        legacy.saved_through.set(last_message);
        if reader.place.scratch { legacy.catch_log_up(io, &reader, unsaved).await } else { Ok(()) }
    };
    if let Err(error) = saved.await {
        warn(io, &format!("The turn is not in both stores. {}", error.message));
    }
}

impl Session {
    /// Goes on from the old store if `error` is the log's and there is one. Otherwise gives `error` back.
    pub(super) async fn fall_back(&mut self, io: &Io, error: Error) -> Result<()> {
        let can_fall_back = is_log_failure(&error) && !self.log.reader.place.scratch;
        let Some(legacy) = self.legacy.clone().filter(|_| can_fall_back) else { return Err(error) };
        warn(io, &format!("Using the legacy store, because the log failed. {}", error.message));
        let settings = self.settings.clone().unwrap_or_default().1;
        let (mut old, _) = Box::pin(legacy.open_old_store(io, &settings.0)).await?;
        let live = self.log.loaded_window().into_iter().flat_map(|window| &window.entries);
        let unsaved =
            live.filter(|entry| entry.seq > legacy.saved_through.get()).filter_map(|entry| carried_over(&entry.kind));
        let unsaved = unsaved.to_list();
        legacy.saved_through.set(old.log.branch().last_message);
        old.log.try_append(io, unsaved).await?;
        *self = Self {
            legacy: Some(legacy),
            emits_entries: self.emits_entries,
            opened_dialect: self.opened_dialect,
            ..old
        };
        Ok(())
    }
}
