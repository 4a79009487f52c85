//! Opening a session, in each of the places where its history may be kept.

use super::settings::StoredSettings;
use super::{Session, append, learnt, secrets};
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object};
use crate::log::entry::{Draft, Kind};
use crate::log::store::Limits;
use crate::log::{Ahead, Log, Place};
use crate::model::address::Address;

/// What the store keeps of a session whose history is kept elsewhere.
const STORED_WITHOUT_HISTORY: &[&str] = &[
    "dialect",
    "model",
    "window",
    "maxOutput",
    "compaction",
    "trials",
    "profile",
    "issuer",
    "parent",
    "prices",
    "secrets",
];
const CREATE_ATTEMPTS_MAX: usize = 8;

pub fn scratch(address: &Address) -> Place {
    Place { address: address.clone(), limits: Limits::of_scratch(), scratch: true }
}

/// Warns if the settings `given` name a `parent` outside the tenant of the stored session at `place`.
pub fn warn_of_foreign_parent(io: &Io, place: &Place, given: &Json) -> Result<()> {
    if let Some(parent) = given.get("parent").present().filter(|_| !place.scratch)
        && let Some(warning) = place.address.leaving_tenant_of(&Address::parse(&parent)?)
    {
        io.warn(warning);
    }
    Ok(())
}

/// The session at `place` with `given` recorded, and whether this call created it.
pub async fn open_session(io: &Io, place: &Place, given: &Json, create: bool) -> Result<(Session, bool)> {
    // A caller that states its settings is about to make a request. One that only reads the session has none to state.
    let ahead = if given.entries().next().is_some() { Ahead::Context } else { Ahead::Settings };
    for _ in 0..CREATE_ATTEMPTS_MAX {
        if let Some(log) = Log::open_with(io, place, ahead).await? {
            log.require_ready()?;
            let mut session = Session::new(log);
            session.change_settings(io, given).await?;
            return Ok((session, false));
        }
        if !create {
            return Err(place.not_found());
        }
        let given = secrets::settings(io, None, &Json::NULL, given).await?;
        let first = StoredSettings(Json::NULL, io.catalog.clone()).apply(&given)?.1.map(Draft::from);
        if let Some(log) = Log::create(io, place, first.into_iter().collect()).await? {
            return Ok((Session::new(log), true));
        }
    }
    let message = "The store neither has the session nor lets it be created. Run the store through turnlog/testing.";
    Err(Error::new(Code::WriteConflict, message))
}

/// A session in memory that starts with `messages`, beside a stored one that holds its settings alone.
pub async fn with_history(
    io: &Io,
    place: &Place,
    given: &Json,
    create: bool,
    messages: &Json,
) -> Result<(Session, bool)> {
    let (mut stored, created) =
        open_session(io, place, &given.retain(|name| STORED_WITHOUT_HISTORY.contains(&name)), create).await?;
    let (settings, _) = stored.settings(io).await?.apply(given)?;
    let (mut session, is_new) = open_session(io, &scratch(&place.address), &settings.0, true).await?;
    if is_new {
        let drafts = append::history(&mut session, io, messages).await?;
        let title = stored.log.state().title.clone().map(|title| Draft::from(Kind::Title(title)));
        // They come before the history, whose responses end what holds only until the next one.
        let remedies = learnt::in_force(stored.log.state()).map(|(_, remedy)| Kind::Remedy(remedy.clone()).into());
        session.commit(io, remedies.chain(drafts).chain(title).collect()).await?;
    }
    session.stored = Some(Box::new(stored));
    Ok((session, created))
}

/// Carries a change of settings over to the stored session, if the history is kept elsewhere.
pub async fn store_settings(session: &mut Session, io: &Io) -> Result<()> {
    let settings = session.settings(io).await?;
    let Some(stored) = session.stored.as_mut().map(|stored| &mut stored.log) else { return Ok(()) };
    let given =
        STORED_WITHOUT_HISTORY.iter().fold(Object::new(), |given, name| given.field(name, &settings.get(name))).json();
    while let (_, Some(change)) = StoredSettings(stored.settings(io).await?, io.catalog.clone()).apply(&given)? {
        stored.try_append(io, vec![change.into()]).await?;
    }
    Ok(())
}
