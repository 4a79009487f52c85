use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Scope;
use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::log::removal::Removal;
use crate::log::store::DeclaredLimits;
use crate::model::address::Address;
use crate::model::check;

/// Deletes one tenant's sessions whose last message is older than a time. A parent stays while a descendant does.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Prune {
    /// Whose sessions. No tenant means none, never all; no workspace means all of the tenant's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// A time in milliseconds since 1970, and no duration. It is compared with `lastMessageAt`.
    #[setters(skip)]
    pub older_than: u64,
    /// Only say what would go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
}

impl Prune {
    /// Deletes what is older than this time, in milliseconds since 1970.
    pub fn new(older_than: u64) -> Self {
        Self { scope: None, older_than, dry_run: None, limits: None }
    }
}

/// The outcome of `prune` and `deleteAll`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pruned {
    /// The sessions that went, or in a dry run would go. Children come before their parents.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub addresses: Vec<Address>,
    /// Those that are old enough, and stay because a descendant does.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub kept: Vec<Address>,
    /// How many stay because their cards cannot be read.
    pub damaged: u64,
}

impl Pruned {
    async fn finish(removal: Removal<'_>) -> Result<Self> {
        removal.finish().await?;
        Ok(Self { addresses: removal.removed, kept: removal.kept, damaged: removal.damaged })
    }
}

impl Command for Prune {
    const NAME: &'static str = "prune";
    type Output = Pruned;
}

impl EngineCommand for Prune {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Pruned> {
        let time = check::point_in_time("olderThan", self.older_than, io.now_ms())?;
        let scope = self.scope.unwrap_or_default().place(self.limits)?;
        let mut removal = Removal::new(io, scope, self.dry_run == Some(true));
        removal.older_than(time).await?;
        Pruned::finish(removal).await
    }
}

/// Deletes all sessions of one tenant, or of one of its workspaces.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct DeleteAll {
    /// Whose sessions. It must name a tenant.
    #[setters(skip)]
    pub scope: Scope,
    /// Only say what would go.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dry_run: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
}

impl DeleteAll {
    /// Deletes the sessions in `scope`.
    pub fn new(scope: Scope) -> Self {
        Self { scope, dry_run: None, limits: None }
    }
}

impl Command for DeleteAll {
    const NAME: &'static str = "deleteAll";
    type Output = Pruned;
}

impl EngineCommand for DeleteAll {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Pruned> {
        let scope = self.scope.place(self.limits)?;
        // A tenant that is `undefined` by mistake must not take the sessions that have none.
        if scope.address.tenant.is_none() {
            let message = "Deleting all sessions needs a tenant. Name one, or prune the sessions that have none.";
            return Err(Error::new(Code::InvalidAddress, message));
        }
        let mut removal = Removal::new(io, scope, self.dry_run == Some(true));
        removal.all().await?;
        Pruned::finish(removal).await
    }
}
