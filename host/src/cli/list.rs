//! `ls`.

use anyhow::Result;
use clap::value_parser;
use serde::Serialize;
use turnlog::api::{ListSessions, SessionCard};
use turnlog::{Address, Json, Turnlog};

use super::global::Global;
use super::terminal::{self, counted, one_line};
use super::time::{self, timestamp};
use super::warnings::warn;

const PAGE_CARDS: usize = 500;

#[derive(clap::Args, Default)]
pub struct Options {
    /// At most this many [default: all]
    #[arg(long, short = 'n', value_name = "N", value_parser = value_parser!(u32).range(1..))]
    limit: Option<u32>,
    /// Only those whose meta has the fields of this object
    #[arg(long, value_name = "JSON", value_parser = |text: &str| Json::parse(text))]
    meta: Option<Json>,
    /// Only those that have no parent
    #[arg(long)]
    roots: bool,
    /// Only those whose last message is from before this: so long ago (90d, 12h, 2w), a date in UTC, or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = time::parse_age)]
    older_than: Option<u64>,
}

/// A session's name within its tenant, for a terminal.
pub fn name_of(address: &Address) -> String {
    let workspace = address.workspace.as_ref().map(|workspace| format!(" [{workspace}]")).unwrap_or_default();
    one_line(&format!("{}{workspace}", address.thread))
}

/// The pages of a listing, joined.
#[derive(Default, Serialize)]
pub struct WholeListing {
    pub sessions: Vec<SessionCard>,
    /// How many are left out because their cards cannot be read.
    damaged: u64,
}

pub async fn list(global: &Global, options: Options) -> Result<()> {
    let is_by_age = options.older_than.is_some();
    let is_filtered = options.roots || options.meta.is_some() || is_by_age;
    let listing = WholeListing::read(global, &global.log().await?, options).await?;
    if global.json {
        return terminal::print_json(&listing);
    }
    if listing.damaged > 0 {
        warn(&format!("{} too damaged to list.", counted(listing.damaged, "session is", "sessions are")));
    } else if listing.sessions.is_empty() {
        terminal::note(if is_filtered {
            "No session matches."
        } else {
            "No sessions. `turnlog import FILE` adds one."
        });
    }
    let cards = listing.sessions;
    let width = cards.iter().map(|card| card.address.thread.chars().count()).max().unwrap_or(0).min(48);
    for SessionCard { address, title, time, last_message_at, .. } in cards {
        let time = if is_by_age { last_message_at } else { time };
        let workspace = address.workspace.map(|workspace| format!("[{workspace}] ")).unwrap_or_default();
        let line = format!("{:width$}  {}  {workspace}{}", address.thread, timestamp(time), title.unwrap_or_default());
        terminal::print(one_line(&line).trim_end())?;
    }
    Ok(())
}

impl WholeListing {
    pub async fn read(global: &Global, log: &Turnlog, options: Options) -> Result<Self> {
        let Options { limit, meta, roots, older_than } = options;
        let mut command = ListSessions::default().scope(global.scope()).roots(roots);
        (command.meta, command.older_than) = (meta, older_than);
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
