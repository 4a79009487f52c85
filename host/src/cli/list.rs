//! `ls`.

use anyhow::Result;
use serde::Serialize;
use turnlog::Turnlog;
use turnlog::api::{ListSessions, SessionCard};

use super::global::Global;
use super::terminal::{self, counted, one_line};
use super::time::timestamp;
use super::warnings::warn;

const PAGE_CARDS: usize = 500;

/// The pages of a listing, joined.
#[derive(Default, Serialize)]
pub struct WholeListing {
    pub sessions: Vec<SessionCard>,
    /// How many are left out because their cards cannot be read.
    damaged: u64,
}

pub async fn list(global: &Global, limit: Option<u32>) -> Result<()> {
    let listing = WholeListing::read(global, &global.log().await?, limit).await?;
    if global.json {
        return terminal::print_json(&listing);
    }
    if listing.damaged > 0 {
        warn(&format!("{} too damaged to list.", counted(listing.damaged, "session is", "sessions are")));
    } else if listing.sessions.is_empty() {
        terminal::note("No sessions. `turnlog import FILE` adds one.");
    }
    let cards = listing.sessions;
    let width = cards.iter().map(|card| card.address.thread.chars().count()).max().unwrap_or(0).min(48);
    for SessionCard { address, title, time, .. } in cards {
        let workspace = address.workspace.map(|workspace| format!("[{workspace}] ")).unwrap_or_default();
        let line = format!("{:width$}  {}  {workspace}{}", address.thread, timestamp(time), title.unwrap_or_default());
        terminal::print(one_line(&line).trim_end())?;
    }
    Ok(())
}

impl WholeListing {
    pub async fn read(global: &Global, log: &Turnlog, limit: Option<u32>) -> Result<Self> {
        let mut command = ListSessions::default().scope(global.scope());
        let (mut all, limit) = (Self::default(), limit.map_or(usize::MAX, |limit| limit as usize));
        loop {
            let page = log.run(command.clone().limit(PAGE_CARDS.min(limit - all.sessions.len()) as u64)).await?;
            all.sessions.extend(page.sessions);
            all.damaged += page.damaged;
            command.cursor = page.cursor;
            if command.cursor.is_none() || all.sessions.len() >= limit {
                return Ok(all);
            }
        }
    }
}
