//! Opening and closing a session, in each of the places where its history may be kept.

use std::rc::Rc;

use crate::api::list::Handles;
use crate::effect::{HandleId, Io, Lock, StoreLimits};
use crate::json::{Json, Object};
use crate::log::entry::{Draft, Kind};
use crate::log::{Log, Place};
use crate::model::address::Address;
use crate::model::args;
use crate::model::error::{Code, Error, Result};
use crate::session;
use crate::session::settings::{self, StoredSettings};

use super::legacy::Legacy;
use super::{Handle, Session};

/// What the store keeps of a session whose history is kept elsewhere.
const RECORDED_ALONE: &[&str] =
    &["dialect", "model", "window", "maxOutput", "compaction", "profile", "issuer", "parent"];
const CREATE_ATTEMPTS_MAX: usize = 8;
const EPHEMERAL_THREAD_CHARS: usize = 20;

pub async fn open(handles: &Handles, id: HandleId, io: &Io, args: &Json) -> Result<Object> {
    // After a trap the driver opens the same log again; by then its settings may have moved on.
    let reopen = args::string(args, "reopen")?;
    let given = if reopen.is_some() { Json::NULL } else { settings::validate(&args.get("settings"))? };
    let create = reopen.is_none() && args::flag(args, "create")?.unwrap_or(true);
    let place = place(io, args)?;
    let legacy = Legacy::from_args(args, &place)?.map(Rc::new);
    let (mut session, created) = match (&legacy, args.get("history").present()) {
        (Some(_), Some(_)) => return Err(Error::invalid_argument("Pass `history` or `legacy`, not both.")),
        (Some(legacy), None) => Box::pin(legacy.open(io, &given, reopen.as_deref())).await?,
        (None, Some(history)) => Box::pin(with_history(io, &place, &given, create, &history)).await?,
        (None, None) => open_session(io, &place, &given, create).await?,
    };
    if reopen.is_some_and(|log_id| log_id != *session.log.reader.log_id) {
        return Err(Error::new(Code::SessionGone, "The session was deleted after it was opened. Open it again."));
    }
    let (settings, functions) = (session.settings(io).await?, args.get("functions").detached());
    session.opened_dialect = settings.dialect();
    session.emits_entries = functions.get("onEntry").is_true();
    session.legacy.clone_from(&legacy);
    let opened = Object::new()
        .field("address", &place.address)
        .field("logId", &session.log.reader.log_id)
        .field("created", &created)
        .field("seq", &session.log.head())
        .field("settings", &settings.in_force())
        .field("damage", &session.log.damage());
    handles
        .borrow_mut()
        .insert(id, Rc::new(Handle { session: Lock::new(session), summarizing: Lock::new(()), functions, legacy }));
    Ok(opened)
}

fn place(io: &Io, args: &Json) -> Result<Place> {
    if !args::is_set(args, "ephemeral")? {
        return Place::from_args(args);
    }
    let mut address = args.get("address");
    if (address.is_null() || address.is_object()) && address.get("thread").is_null() {
        address = address.with("thread", &io.random_id(EPHEMERAL_THREAD_CHARS));
    }
    Ok(scratch(&Address::parse(&address)?))
}

pub(super) fn scratch(address: &Address) -> Place {
    Place { address: address.clone(), limits: StoreLimits::default(), scratch: true }
}

/// The session at `place` with `given` recorded, and whether this call created it.
pub(super) async fn open_session(io: &Io, place: &Place, given: &Json, create: bool) -> Result<(Session, bool)> {
    for _ in 0..CREATE_ATTEMPTS_MAX {
        let log = if create { Log::open(io, place).await? } else { Some(Log::open_existing(io, place).await?) };
        if let Some(log) = log {
            log.require_ready()?;
            let mut session = Session::new(log);
            session.change_settings(io, given).await?;
            return Ok((session, false));
        }
        let first = StoredSettings::default().apply(given)?.1.map(Draft::from);
        if let Some(log) = Log::create(io, place, first.into_iter().collect::<Vec<_>>()).await? {
            return Ok((Session::new(log), true));
        }
    }
    let message = "The store neither has the session nor lets it be created. Run the store through turnlog/testing.";
    Err(Error::new(Code::WriteConflict, message))
}

/// A session in memory that starts with `history.messages`, beside a stored one that holds its settings alone.
async fn with_history(io: &Io, place: &Place, given: &Json, create: bool, history: &Json) -> Result<(Session, bool)> {
    let (mut record, created) =
        open_session(io, place, &given.retain(|name| RECORDED_ALONE.contains(&name)), create).await?;
    let (settings, _) = record.settings(io).await?.apply(given)?;
    let (mut session, is_new) = open_session(io, &scratch(&place.address), &settings.0, true).await?;
    if is_new {
        let drafts = session::append::history(&mut session, io, &history.get("messages")).await?;
        let title = record.log.state().title.clone().map(|title| Draft::from(Kind::Title(title)));
        session.commit(io, drafts.into_iter().chain(title).collect::<Vec<_>>()).await?;
    }
    session.record = Some(Box::new(record));
    Ok((session, created))
}

impl Session {
    /// Carries a change of settings over to the stored record, if the history is kept elsewhere.
    pub(super) async fn update_record(&mut self, io: &Io) -> Result<()> {
        let settings = self.settings(io).await?;
        let Some(record) = self.record.as_mut().map(|record| &mut record.log) else { return Ok(()) };
        let given =
            RECORDED_ALONE.iter().fold(Object::new(), |given, name| given.field(name, &settings.get(name))).json();
        while let (_, Some(change)) = StoredSettings(record.settings(io).await?).apply(&given)? {
            record.try_append(io, vec![change.into()]).await?;
        }
        Ok(())
    }
}

/// Commands that began before it finish first. Closing twice is no error.
pub async fn close(handles: &Handles, id: HandleId, io: &Io) -> Result<()> {
    let handle = handles.borrow_mut().remove(&id);
    if let Some(handle) = handle {
        handle.lock(io).await.log.save_snapshot(io).await;
    }
    Ok(())
}
