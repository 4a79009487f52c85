use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::log::entry::Remedy;
use crate::session::{Handle, learnt};

/// Lists what the session has learnt from refusals.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListRemedies {}

impl Command for ListRemedies {
    const NAME: &'static str = "remedies";
    type Output = Remedies;
}

impl SessionCommand for ListRemedies {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Remedies> {
        Ok(Remedies::of(learnt::in_force(handle.synced(io).await?.log.state())))
    }
}

/// Undoes what the session has learnt from refusals, and gives what it undid. A compaction stays.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Unlearn {
    /// The one remedy to undo. By default, all of them.
    pub seq: Option<u64>,
}

impl Command for Unlearn {
    const NAME: &'static str = "unlearn";
    type Output = Remedies;
}

impl SessionCommand for Unlearn {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Remedies> {
        let mut session = handle.synced(io).await?;
        let named = learnt::in_force(session.log.state()).filter(|(seq, _)| self.seq.is_none_or(|own| own == *seq));
        let undone: Vec<_> = named.cloned().collect();
        if let Some(seq) = self.seq.filter(|_| undone.is_empty()) {
            let message = format!("Entry {seq} is not a remedy in force. `remedies` lists those that are.");
            return Err(Error::new(Code::UnknownEntry, message));
        }
        learnt::unlearn(&mut session, io, &undone).await?;
        Ok(Remedies::of(undone.iter()))
    }
}

/// Some of what a session has learnt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Remedies {
    /// The oldest first.
    pub remedies: Vec<LearntRemedy>,
}

impl Remedies {
    pub(crate) fn of<'a>(remedies: impl Iterator<Item = &'a (u64, Remedy)>) -> Self {
        let listed = |(seq, remedy): &(u64, Remedy)| LearntRemedy {
            seq: *seq,
            model: remedy.model().map(str::to_owned),
            message: learnt::describe(remedy),
            body: Json::of(remedy),
        };
        Self { remedies: remedies.map(listed).collect() }
    }
}

/// One thing that a refusal has taught.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LearntRemedy {
    /// Its entry.
    pub seq: u64,
    /// The model that it holds for. Null if it holds for all.
    pub model: Option<String>,
    /// What it does, in words.
    pub message: String,
    /// As it is stored. See docs/format.md.
    pub body: Json,
}
