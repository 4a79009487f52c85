use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::{Io, seldom};
use crate::error::{Code, Result};
use crate::json::Json;
use crate::model::address::Address;
use crate::model::damage::Damage;
use crate::model::passage::PinnedPart;
use crate::session::{Handle, compaction, pin};

/// The session's title, settings and sizes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ReadStats {}

impl Command for ReadStats {
    const NAME: &'static str = "stats";
    type Output = Stats;
}

impl SessionCommand for ReadStats {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Stats> {
        let mut session = handle.synced(io).await?;
        let settings = session.settings(io).await?;
        let window = session.target(&settings).ok().and_then(|target| target.profile.window);
        let pinned_parts = seldom(pin::pinned_parts(&mut session, io)).await?;
        let (state, branch) = (session.log.state(), session.log.branch());
        let stats = Stats {
            address: session.log.reader.place.address.clone(),
            title: state.title.clone(),
            entries: state.head,
            rows: branch.rows,
            turn: branch.turn.index,
            turn_open: branch.turn.open,
            compactions: branch.compactions,
            pins: branch.whole_pins(),
            pinned_parts,
            inbox: branch.inbox.len() as u64,
            settings: settings.in_force(),
            damage: session.log.damage(),
            tokens: None,
            window,
        };
        match compaction::tokens(&mut session, io).await {
            Ok((tokens, window)) => Ok(Stats { tokens: Some(tokens), window: Some(window), ..stats }),
            Err(error) if matches!(error.code, Code::StoreFailed | Code::SessionGone) => Err(error),
            // A session that cannot make a request yet still has figures.
            Err(_) => Ok(stats),
        }
    }
}

/// A session in figures.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Stats {
    /// Where it lives.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub address: Address,
    /// As `setTitle` gave it.
    pub title: Option<String>,
    /// How many entries the log has.
    pub entries: u64,
    /// How many rows the transcript has.
    pub rows: u64,
    /// The index of the last turn.
    pub turn: u64,
    /// The last turn has not ended.
    pub turn_open: bool,
    /// How many times it has been compacted.
    pub compactions: u64,
    /// The `seq` of each message that is pinned whole.
    pub pins: Vec<u64>,
    /// What is pinned of other messages.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pinned_parts: Vec<PinnedPart>,
    /// How many sub-agent results are pending.
    pub inbox: u64,
    /// The settings in force.
    #[cfg_attr(feature = "schema", schemars(with = "crate::model::settings::Settings"))]
    pub settings: Json,
    /// What could not be read.
    pub damage: Vec<Damage>,
    /// The size of the next request. Null if none can be made yet.
    pub tokens: Option<u64>,
    /// The window that requests are fitted to. Null if it is not known.
    pub window: Option<u64>,
}
