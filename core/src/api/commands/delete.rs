use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Scope;
use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::log::removal::Removal;
use crate::log::store::DeclaredLimits;
use crate::model::address::{Address, AddressInput};

/// Removes a session with its snapshots and media. Handles that have it open then fail with `session_gone`.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct DeleteSession {
    /// The session. Its forks stay.
    #[setters(skip)]
    pub address: AddressInput,
    /// Also delete the sessions of its tenant that have it as their `parent`, and theirs in turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub children: Option<bool>,
    /// Only say what would go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    /// Present if the caller is held to a scope. Children are then looked for in its workspace alone.
    #[serde(rename = "$heldTo", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    scope: Option<Scope>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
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
    /// The sessions that went, or in a dry run would go. Children come before their parents.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub addresses: Vec<Address>,
}

impl DeleteSession {
    /// Deletes the session at this address.
    pub fn new(address: impl Into<AddressInput>) -> Self {
        Self { address: address.into(), children: None, dry_run: None, scope: None, limits: None }
    }
}

impl Command for DeleteSession {
    const NAME: &'static str = "delete";
    type Output = Deleted;
}

impl EngineCommand for DeleteSession {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Deleted> {
        let address = self.address.checked()?;
        let mut scope = self.scope.unwrap_or_default().place(self.limits)?;
        scope.address.tenant.clone_from(&address.tenant);
        let mut removal = Removal::new(io, scope, self.dry_run == Some(true));
        if self.children == Some(true) {
            removal.descendants_of(&address).await?;
        }
        let deleted = removal.one(address).await?;
        removal.finish().await?;
        Ok(Deleted { deleted, addresses: removal.removed })
    }
}
