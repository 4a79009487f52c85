//! What went wrong without failing the command.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::Deserialize;
use turnlog::{Error, Session, Turnlog};

use super::terminal;
use crate::args::Args;
use crate::results::{self, FailedSummary};

pub fn warn(message: &str) {
    terminal::note(&format!("turnlog: warning: {message}"));
}

pub fn warn_of(event: &str) {
    #[derive(Deserialize)]
    struct Event {
        r#type: String,
        message: Option<String>,
    }
    if let Some(FailedSummary { reason, error }) = FailedSummary::of(event) {
        warn(&format!("The summary failed, so a local digest stands in: {}", error.unwrap_or(reason)));
    } else if let Ok(Event { r#type, message: Some(message) }) = results::read(event)
        && r#type == "warning"
    {
        warn(&message);
    }
}

/// Opens a session, and warns of its damage.
pub async fn open_on(log: &Turnlog, args: Args) -> Result<Session, Error> {
    let session = log.open_json(args.text()).await?;
    results::read::<Damaged>(session.opened())?.warn();
    Ok(session)
}

/// An empty session in memory, on which a command shows its wrong options before any thread is made or changed.
pub async fn rehearsal(log: &Turnlog, args: Args) -> Result<Session, Error> {
    log.clone().on_event(|_| {}).open_json(args.field("ephemeral", true).text()).await
}

#[derive(Deserialize)]
pub struct Damaged {
    damage: Vec<Damage>,
}

#[derive(Deserialize)]
struct Damage {
    message: String,
}

impl Damaged {
    /// Each only once, since a request's report repeats what opening found.
    pub fn warn(self) {
        static TOLD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
        let mut told = TOLD.lock().unwrap_or_else(PoisonError::into_inner);
        for Damage { message } in self.damage {
            if told.insert(message.clone()) {
                warn(&message);
            }
        }
    }
}
