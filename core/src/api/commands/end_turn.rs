use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::log::entry::TurnStatus;
use crate::session::Handle;

/// Ends the turn. A response that calls no tool does so by itself.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct EndTurn {
    /// How it ended. By default it is completed.
    pub status: Option<TurnStatus>,
}

impl Command for EndTurn {
    const NAME: &'static str = "endTurn";
    type Output = EndedTurn;
}

impl SessionCommand for EndTurn {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<EndedTurn> {
        let status = self.status.unwrap_or(TurnStatus::Completed);
        Ok(EndedTurn { turn: handle.synced(io).await?.end_turn(io, status).await?, status })
    }
}

/// The outcome of `endTurn`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EndedTurn {
    /// The turn's index.
    pub turn: u64,
    /// The status that was asked for.
    pub status: TurnStatus,
}
