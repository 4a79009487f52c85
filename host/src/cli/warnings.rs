//! What went wrong without failing the command.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use turnlog_core::{Address, Error};

use super::terminal;
use crate::args::Args;
use crate::driver::{Hooks, Host, Session};
use crate::results::{self, FailedSummary};

pub fn warn(message: &str) {
    terminal::note(&format!("turnlog: warning: {message}"));
}

/// Prints the operation's warnings as they come.
pub fn warnings() -> Hooks {
    Hooks { on_event: Some(Box::new(warn_of)), ..Hooks::default() }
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
pub async fn open_on(host: &Arc<Host>, address: &Address, args: Args) -> Result<Session, Error> {
    let (session, opened) = host.open(address, args).await?;
    results::read::<Damaged>(&opened.json)?.warn();
    Ok(session)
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
