//! Makes the log agree with a whole history, as a client resends it with each request.
//!
//! Each message of the [`History`] and of the log's [`Outline`] is reduced to a [`Mark`]. An [`Alignment`] of the two
//! lists says what they share, and [`commit`] writes the difference.

mod align;
mod exchange;
mod history;
mod mark;
mod outline;
mod pins;
mod revisions;
mod write;

pub use self::align::{Alignment, Proof};
pub use self::exchange::{Exchange, Ids, exchanges};
pub use self::history::History;
pub use self::mark::{Mark, Words};
pub use self::outline::{Outline, last_marks};
pub use self::revisions::revisions;
pub use self::write::{SyncChange, Synced, commit};
use super::Handle;
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::provider::dialect;
use crate::session::context::message_of;

pub async fn sync(handle: &Handle, io: &Io, messages: Vec<Json>, stated: Option<Dialect>) -> Result<Synced> {
    let mut session = handle.synced(io).await?;
    let settings = session.settings(io).await?;
    let known = stated.or(settings.dialect()).or_else(|| dialect::detect(&messages));
    let dialect = known.map_or_else(|| settings.required_dialect(), Ok)?;
    let given = History::read(dialect, messages, &mut |raw| Mark::read(dialect, raw))?;
    let history = given.screened(&mut session, io).await?.unwrap_or(given);
    loop {
        let outline = Outline::of(&mut session, io).await?;
        if history.marks.is_empty() && !outline.marks.is_empty() {
            let message = "`messages` holds no conversation. Pass the whole history, or use `rewind` to undo it.";
            return Err(Error::invalid_argument(message));
        }
        let mut preamble = Vec::new();
        for seq in session.log.branch().preamble.clone() {
            preamble.extend(message_of(&*session.log.pointed(io, seq).await?, dialect));
        }
        let (system, held) = (history.system()?, history::system_of(&preamble));
        // System messages that were appended as such can be replaced only with all that follows them.
        let keeps_preamble = system.is_none() || held.is_none() || system == held;
        let alignment = match keeps_preamble {
            true => Alignment::of(&outline.marks, &history.marks),
            false => Alignment::from_scratch(),
        };
        let settings = Object::new().optional("dialect", &settings.dialect().is_none().then_some(dialect));
        let settings = settings.optional("system", &system.filter(|system| held.as_ref() != Some(system)));
        if let Some(synced) = commit(&mut session, io, &history, &outline, &alignment, &settings.json()).await? {
            return Ok(synced);
        }
    }
}
