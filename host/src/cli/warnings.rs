//! What went wrong without failing the command.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use turnlog::api::{CompactionResult, Damage};
use turnlog::{Error, Event, Opening, Session};

use super::terminal;

pub fn warn(message: &str) {
    terminal::note(&format!("turnlog: warning: {message}"));
}

pub fn warn_of(event: &Event) {
    match event {
        Event::Warning(warning) => warn(&warning.message),
        Event::CompactionEnd(CompactionResult::Fallback(compaction)) => {
            let cause = compaction.error.as_deref().or(compaction.reason.map(|reason| reason.as_str()));
            warn(&format!("The summary failed, so a local digest stands in: {}", cause.unwrap_or_default()));
        }
        _ => {}
    }
}

/// Opens a session, and warns of its damage.
pub async fn open_and_warn(opening: Opening) -> Result<Session, Error> {
    let session = opening.await?;
    warn_of_damage(&session.opened().damage);
    Ok(session)
}

/// Each only once, since a request's report repeats what opening found.
pub fn warn_of_damage(damage: &[Damage]) {
    static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut told = TOLD.lock().unwrap_or_else(PoisonError::into_inner);
    for Damage { message, .. } in damage {
        if told.insert(message.clone()) {
            warn(message);
        }
    }
}
