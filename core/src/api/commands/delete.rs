use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::log::Place;
use crate::log::store::DeclaredLimits;
use crate::model::address::AddressInput;

/// Removes a session with its snapshots and media. Handles that have it open then fail with `session_gone`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DeleteSession {
    /// The session. Its child sessions and forks stay.
    pub address: AddressInput,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    limits: Option<DeclaredLimits>,
}

/// The outcome of `delete`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Deleted {
    /// False if nothing was stored at the address.
    pub deleted: bool,
}

impl DeleteSession {
    /// Deletes the session at this address.
    pub fn new(address: impl Into<AddressInput>) -> Self {
        Self { address: address.into(), limits: None }
    }
}

impl Command for DeleteSession {
    const NAME: &'static str = "delete";
    type Output = Deleted;
}

impl EngineCommand for DeleteSession {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Deleted> {
        let place = Place::new(&self.address, self.limits)?;
        let deleted = place.delete(io).await?;
        place.purge(io).await?;
        Ok(Deleted { deleted })
    }
}
