//! An open session, and the commands on it.

pub mod admission;
pub mod append;
mod caches;
pub mod calls;
pub mod context;
pub mod edits;
pub mod fork;
pub mod framework;
pub mod inbox;
pub mod inspect;
pub mod legacy;
pub mod media;
pub mod open;
mod prefix;
pub mod prepare;
pub mod recall;
pub mod recover;
pub mod respond;
pub mod run;
pub mod send;
pub mod settings;
pub mod transcript;

use std::rc::Rc;

use crate::effect::{Guard, Io, Lock};
use crate::json::{Json, Object};
use crate::log::Log;
use crate::log::entry::{Draft, Entry, Kind};
use crate::model::dialect::Dialect;
use crate::model::error::Result;
use crate::model::item::CallRef;
use crate::provider::DEFAULT_DIALECT;
use crate::provider::Target;
use crate::session::settings::StoredSettings;
use caches::Caches;
use std::collections::BTreeSet;

/// A response or a tool's result cannot be had again, so a store that stumbles gets more than one chance to take it.
const STORE_ATTEMPTS_MAX: usize = 3;

/// What `open` gives a caller. Its lock is held across store effects, and never across the caller's other functions.
pub struct Handle {
    session: Lock<Session>,
    /// Held while a summary is being written. It is taken before the session's lock, never under it.
    pub summarizing: Lock<()>,
    /// Which of the caller's functions the driver holds.
    pub functions: Json,
    pub legacy: Option<Rc<legacy::Legacy>>,
}

impl Handle {
    /// The session as this handle last saw it. Enough for a write, which the store checks.
    pub async fn lock(&self, io: &Io) -> Guard<'_, Session> {
        self.session.lock(io).await
    }

    /// The session with everything that other writers have committed.
    pub async fn synced(&self, io: &Io) -> Result<Guard<'_, Session>> {
        let mut session = self.lock(io).await;
        session.sync(io).await?;
        Ok(session)
    }

    pub fn has_function(&self, name: &str) -> bool {
        !matches!(self.functions.get(name).raw(), "null" | "false")
    }

    /// Whether the driver holds the function `name` of that tool.
    fn has_tool_function(&self, name: &str, tool: &str) -> bool {
        self.functions.get(name).items().any(|own| own.is(tool))
    }
}

/// A log, and what one handle caches or remembers about it.
pub struct Session {
    pub log: Log,
    pub caches: Caches,
    /// With the history kept elsewhere, `log` is in memory, and this stored one holds settings, title and inbox.
    pub record: Option<Box<Session>>,
    legacy: Option<Rc<legacy::Legacy>>,
    emits_entries: bool,
    /// The dialect that the caller's types still speak after `prepare` has switched to another.
    opened_dialect: Option<Dialect>,
    /// Our estimate for each token that the caller's `countTokens` last counted.
    pub estimate_per_count: Option<f64>,
    last_request: Option<prefix::Sent>,
    /// A run that began up to here has ended, for all this handle can know. A later one is another handle's, under way.
    runs_ended_by: u64,
    running: BTreeSet<CallRef>,
    /// Admitted by this handle, and not yet run or listed as interrupted.
    admitted: BTreeSet<CallRef>,
}

impl Session {
    pub fn new(log: Log) -> Self {
        Self {
            runs_ended_by: log.head(),
            log,
            caches: Caches::default(),
            record: None,
            legacy: None,
            emits_entries: false,
            opened_dialect: None,
            estimate_per_count: None,
            last_request: None,
            running: BTreeSet::default(),
            admitted: BTreeSet::default(),
        }
    }

    pub async fn sync(&mut self, io: &Io) -> Result<()> {
        match self.log.sync(io).await {
            Ok(()) => Ok(()),
            Err(error) => Box::pin(self.fall_back(io, error)).await,
        }
    }

    /// Appends `drafts`, all or none, and gives their entries. On `None` the log has changed: decide again.
    pub async fn commit(&mut self, io: &Io, drafts: Vec<Draft>) -> Result<Option<Vec<Rc<Entry>>>> {
        let entries = match self.log.try_append(io, drafts).await {
            Ok(entries) => entries,
            Err(error) => return Box::pin(self.fall_back(io, error)).await.map(|()| None),
        };
        for entry in entries.iter().flatten().take_while(|_| self.emits_entries) {
            Box::pin(self.announce(io, entry)).await;
        }
        Ok(entries)
    }

    /// The session that holds what must outlive the process: this one, unless its history is kept elsewhere.
    async fn durable(&mut self, io: &Io) -> Result<&mut Self> {
        match self.record {
            Some(ref mut record) => record.log.sync(io).await.map(|()| &mut **record),
            None => Ok(self),
        }
    }

    /// Appends one entry that makes sense whatever came before it, and gives its `seq`.
    pub async fn record(&mut self, io: &Io, kind: Kind) -> Result<u64> {
        while self.commit(io, vec![kind.clone().into()]).await?.is_none() {}
        Ok(self.log.head())
    }

    async fn announce(&self, io: &Io, entry: &Entry) {
        let event = Object::new().field("type", "entry").field("seq", &entry.seq).field("id", &entry.id);
        let event = event.field("time", &entry.time).field("kind", &entry.record.get("type"));
        let Some(message) = context::message_of(entry, self.opened_dialect.unwrap_or(DEFAULT_DIALECT)) else {
            return io.emit(event.optional("body", &entry.record.get("body").present()));
        };
        // The entry is durable, so nothing may fail its command now. Without its media the event keeps the markers.
        let _ = media::load(io, &self.log.reader, [&message]).await;
        let event =
            event.field("role", &message.role).field("dialect", &message.dialect).field("message", &message.raw);
        io.emit(event.field("context", &entry.kind.is_context()));
    }

    pub async fn settings(&mut self, io: &Io) -> Result<StoredSettings> {
        self.caches.settings(&mut self.log, io).await
    }

    /// Records what `given` changes.
    pub async fn change_settings(&mut self, io: &Io, given: &Json) -> Result<()> {
        while let (_, Some(change)) = self.settings(io).await?.apply(given)? {
            self.commit(io, vec![change.into()]).await?;
        }
        Box::pin(self.update_record(io)).await
    }

    pub fn target(&mut self, settings: &StoredSettings) -> Result<Rc<Target>> {
        self.caches.target(settings)
    }

    /// The context as of the head that this handle knows. `settings` decide how much of it memory may hold.
    pub async fn context(&mut self, io: &Io, settings: &StoredSettings) -> Result<context::Context> {
        context::load(&mut self.log, &mut self.caches, io, settings).await
    }
}

// SHIM: write `io.warn`.
pub fn warn(io: &Io, message: &str) {
    io.warn(message);
}

fn seq_result(seq: u64) -> Object {
    Object::new().field("seq", &seq)
}
