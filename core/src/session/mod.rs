//! An open session: what reads the log and commits to it.

pub mod admission;
pub mod append;
mod caches;
pub mod calls;
pub mod compaction;
mod container;
pub mod context;
pub mod erasure;
pub mod fork;
pub mod handle;
pub mod inbox;
mod inputs;
pub mod job;
pub mod learnt;
pub mod legacy;
pub mod live;
pub mod media;
pub mod model_call;
pub mod naming;
pub mod one_off;
pub mod open;
pub mod own_state;
pub mod pin;
mod prefix;
mod preliminaries;
pub mod prepare;
pub mod recall;
pub mod reconcile;
pub mod recover;
pub mod repeats;
pub mod respond;
pub mod row;
pub mod run;
pub mod secrets;
pub mod send;
pub mod sent;
pub mod settings;
pub mod sync;
pub mod tool_result;
pub mod trace;
pub mod transcript;
pub mod truncation;
pub mod twins;
pub mod unanswered;
pub mod validation;
pub mod versions;

use std::rc::Rc;

pub use handle::Handle;

use self::caches::Caches;
use self::calls::{Calls, LocatedCall};
use self::own_state::OwnState;
use self::settings::StoredSettings;
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::json::Json;
use crate::log::Log;
use crate::log::entry::{Draft, Entry, Kind, TurnStatus};
use crate::model::event::{EntryEvent, Event};
use crate::model::message::Message;
use crate::provider::{DEFAULT_DIALECT, Target};
use crate::request::Context;

/// A response or a tool's result cannot be had again, so a store that stumbles gets more than one chance to take it.
const STORE_ATTEMPTS_MAX: usize = 3;

/// A log, with what one handle caches of it and what that handle alone knows.
pub struct Session {
    pub log: Log,
    pub caches: Caches,
    pub own: OwnState,
    /// With the history kept elsewhere, `log` is in memory, and this stored one holds settings, title and inbox.
    pub stored: Option<Box<Session>>,
    pub legacy: Option<Rc<legacy::Legacy>>,
    pub emits_entries: bool,
    /// Settings that hold on this handle, and are never recorded.
    passing: Json,
    /// Present once a handle has it.
    pub turns: Option<Rc<secrets::Turns>>,
}

impl Session {
    pub fn new(log: Log) -> Self {
        let may_have_trials = log.branch().last_message > log.branch().last_response;
        let own = OwnState { runs_ended_by: log.head(), may_have_trials, ..OwnState::default() };
        Self {
            log,
            caches: Caches::default(),
            own,
            stored: None,
            legacy: None,
            emits_entries: false,
            passing: Json::NULL,
            turns: None,
        }
    }

    pub async fn sync(&mut self, io: &Io) -> Result<()> {
        if io.takes_log_as_known {
            return Ok(());
        }
        match self.log.sync(io).await {
            Ok(()) => Ok(()),
            Err(error) => seldom(legacy::fall_back(self, io, error)).await,
        }
    }

    /// Appends `drafts`, all or none, and gives their entries. On `None` the log has changed: decide again.
    pub async fn commit(&mut self, io: &Io, drafts: Vec<Draft>) -> Result<Option<Vec<Rc<Entry>>>> {
        match secrets::may_be_on(self, io) {
            true => seldom(secrets::commit(self, io, drafts)).await,
            false => self.commit_as_given(io, drafts).await,
        }
    }

    async fn commit_as_given(&mut self, io: &Io, drafts: Vec<Draft>) -> Result<Option<Vec<Rc<Entry>>>> {
        drafts.iter().try_for_each(|draft| draft.kind.check_size())?;
        let entries = match self.log.try_append(io, drafts).await {
            Ok(entries) => entries,
            Err(error) => return seldom(legacy::fall_back(self, io, error)).await.map(|()| None),
        };
        for entry in entries.iter().flatten().take_while(|_| self.emits_entries) {
            seldom(announce(self, io, entry)).await;
        }
        Ok(entries)
    }

    /// The session that holds what must outlive the process: this one, unless its history is kept elsewhere.
    pub async fn durable(&mut self, io: &Io) -> Result<&mut Self> {
        match self.stored {
            Some(ref mut stored) => stored.log.sync(io).await.map(|()| &mut **stored),
            None => Ok(self),
        }
    }

    /// Appends one entry that makes sense whatever came before it, and gives its `seq`.
    pub async fn commit_one(&mut self, io: &Io, kind: Kind) -> Result<u64> {
        while self.commit(io, vec![kind.clone().into()]).await?.is_none() {}
        Ok(self.log.head())
    }

    /// Like [`commit_one`](Self::commit_one), and into the stored session too if the history is kept elsewhere.
    pub async fn commit_durably(&mut self, io: &Io, mut kind: Kind) -> Result<u64> {
        if self.stored.is_some() {
            // Only this session can be let go while the caller's function runs.
            secrets::screen(self, io, &mut |pass| pass.kind(&mut kind)).await?;
        }
        if let Some(stored) = &mut self.stored {
            stored.commit_one(io, kind.clone()).await?;
        }
        self.commit_one(io, kind).await
    }

    pub async fn settings(&mut self, io: &Io) -> Result<StoredSettings> {
        // Whatever uses a cache asks for the settings first.
        let redaction = self.log.state().redaction;
        if std::mem::replace(&mut self.own.redaction, redaction) != redaction {
            self.caches = Caches::default();
            self.own.shown_inputs.clear();
        }
        self.caches.settings(&mut self.log, io, &self.passing).await
    }

    /// Lays `settings` over the recorded ones, for this handle alone.
    pub fn pass_settings(&mut self, settings: Json) {
        self.passing = settings;
        self.caches.forget_settings();
    }

    /// Records what `given` changes.
    pub async fn change_settings(&mut self, io: &Io, given: &Json) -> Result<()> {
        loop {
            let recorded = self.settings(io).await?.0;
            let given = secrets::settings(io, Some(self), &recorded, given).await?;
            let (_, Some(change)) = self.settings(io).await?.apply(&given)? else { break };
            self.commit(io, vec![change.into()]).await?;
        }
        seldom(open::store_settings(self, io)).await
    }

    pub fn target(&mut self, settings: &StoredSettings) -> Result<Rc<Target>> {
        self.caches.target(settings)
    }

    /// The context as of the head that this handle knows. `settings` decide how much of it memory may hold.
    pub async fn context(&mut self, io: &Io, settings: &StoredSettings) -> Result<Context> {
        context::load(&mut self.log, &mut self.caches, io, settings).await
    }

    /// The tool calls in the context.
    pub async fn calls(&mut self, io: &Io) -> Result<Calls> {
        let settings = self.settings(io).await?;
        let context = self.context(io, &settings).await?;
        Ok(Calls::of(self, &settings, &context))
    }

    /// The calls that have no result, less those that were overtaken or that this handle is running.
    pub async fn pending_calls(&mut self, io: &Io) -> Result<Vec<LocatedCall>> {
        let mut calls = self.calls(io).await?.open;
        calls.retain(|call| !call.is_overtaken && !self.own.running.contains(&call.place));
        Ok(calls)
    }

    /// Ends the turn if it is open, and gives its index.
    pub async fn end_turn(&mut self, io: &Io, status: TurnStatus) -> Result<u64> {
        while self.log.branch().turn.open {
            self.commit(io, vec![Kind::TurnEnd(status).into()]).await?;
        }
        Ok(self.log.branch().turn.index)
    }
}

/// Tells the listener of an entry that has become durable.
async fn announce(session: &Session, io: &Io, entry: &Entry) {
    let message = context::message_of(entry, session.own.opened_dialect.unwrap_or(DEFAULT_DIALECT));
    // Nothing may fail the command now. Without its media the event keeps the markers.
    let _ = media::load(io, &session.log.reader, &message).await;
    let precedes = session.log.loaded_window().map_or(0, |window| window.overtaken_by(entry.seq));
    io.emit(Event::Entry(entry_event(entry, message, precedes)));
}

fn entry_event(entry: &Entry, message: Option<Message>, precedes: u64) -> EntryEvent {
    EntryEvent {
        seq: entry.seq,
        id: entry.id.clone(),
        time: entry.time,
        kind: entry.shown_record().get("type").text().into(),
        role: message.as_ref().map(|message| message.role),
        dialect: message.as_ref().map(|message| message.dialect),
        context: message.is_some().then(|| entry.kind.is_context()),
        precedes: (precedes > 0).then_some(precedes),
        body: if message.is_some() { None } else { entry.record.get("body").present() },
        message: message.map(|message| message.raw),
    }
}
