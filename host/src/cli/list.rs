//! `ls`.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use turnlog::{Address, Turnlog};

use super::global::Global;
use super::terminal::{self, counted, one_line};
use super::time::timestamp;
use super::warnings::warn;
use crate::args::{Args, to_json};
use crate::results;

const PAGE_CARDS: usize = 500;

#[derive(Deserialize)]
pub struct Card {
    pub address: Address,
    pub parent: Option<Address>,
    title: Option<String>,
    time: u64,
}

/// A page of a listing, or all of them joined.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Listing {
    sessions: Vec<Box<RawValue>>,
    /// How many are left out because their cards cannot be read.
    damaged: u64,
    #[serde(skip_serializing)]
    cursor: Option<String>,
}

pub async fn list(global: &Global, limit: Option<u32>) -> Result<()> {
    let listing = Listing::read(global, &global.log().await?, limit).await?;
    if global.json {
        return terminal::print_json(&to_json(listing));
    }
    if listing.damaged > 0 {
        warn(&format!("{} too damaged to list.", counted(listing.damaged, "session is", "sessions are")));
    } else if listing.sessions.is_empty() {
        terminal::note("No sessions. `turnlog import FILE` adds one.");
    }
    let cards = listing.cards()?;
    let width = cards.iter().map(|card| card.address.thread.chars().count()).max().unwrap_or(0).min(48);
    for Card { address, title, time, .. } in cards {
        let workspace = address.workspace.map(|workspace| format!("[{workspace}] ")).unwrap_or_default();
        let line = format!("{:width$}  {}  {workspace}{}", address.thread, timestamp(time), title.unwrap_or_default());
        terminal::print(one_line(&line).trim_end())?;
    }
    Ok(())
}

impl Listing {
    pub async fn read(global: &Global, log: &Turnlog, limit: Option<u32>) -> Result<Self> {
        let scope = Args::new().field("tenant", &global.tenant).field("workspace", &global.workspace).text();
        let (mut all, limit) = (Self::default(), limit.map_or(usize::MAX, |limit| limit as usize));
        loop {
            let args = Args::new().raw("scope", &scope).optional("cursor", all.cursor);
            let args = args.field("limit", PAGE_CARDS.min(limit - all.sessions.len()));
            let page: Self = results::read(&log.run_json("list", args.text()).await?)?;
            all.sessions.extend(page.sessions);
            (all.damaged, all.cursor) = (all.damaged + page.damaged, page.cursor);
            if all.cursor.is_none() || all.sessions.len() >= limit {
                return Ok(all);
            }
        }
    }

    pub fn cards(&self) -> Result<Vec<Card>> {
        Ok(self.sessions.iter().map(|card| results::read(card.get())).collect::<Result<_, _>>()?)
    }
}
