use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Scope;
use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::log::listing;
use crate::log::store::{self, DeclaredLimits, Place};
use crate::transfer::copy::StoreCopy;
pub use crate::transfer::copy::{Copied, NotCopied};

/// Copies sessions into another store as they are, while both are in use, and reads them back. A second run adds what
/// is new.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct CopyStore {
    /// Only these sessions. Without a scope, those of all tenants are copied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// Of what an earlier run copied, compare only each session's last entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quick: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
    /// Those of the target. The driver performs the effects that are marked `scratch` with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    target_limits: Option<DeclaredLimits>,
}

impl Command for CopyStore {
    const NAME: &'static str = "copy";
    type Output = Copied;
}

impl EngineCommand for CopyStore {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Copied> {
        let is_whole_store = self.scope.is_none();
        let source = self.scope.unwrap_or_default().place(self.limits)?;
        let target = Place { limits: store::limits(self.target_limits)?, scratch: true, ..source.clone() };
        let mut tenants = vec![source.address.tenant.clone()];
        if is_whole_store {
            let own = listing::tenants(io, &source).await?;
            tenants = own.ok_or_else(|| store::lacks("tenants", "a copy with no scope"))?;
            // A tenant that was erased at the source may live on at the target, which the result must say.
            let others = listing::tenants(io, &target).await?.unwrap_or_default();
            let sources = tenants.len();
            for other in others {
                tenants.extend(tenants[..sources].binary_search(&other).is_err().then_some(other));
            }
        }
        let mut copy = StoreCopy::new(io, source, target, self.quick == Some(true));
        for tenant in tenants {
            copy.tenant(tenant).await?;
        }
        copy.finish().await
    }
}
