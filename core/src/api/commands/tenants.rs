use serde::{Deserialize, Serialize};

use super::Scope;
use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::log::listing;
use crate::log::store::{self, DeclaredLimits};

/// Names every tenant that has a session. It is for an operator, so a scoped `Turnlog` refuses it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListTenants {
    /// Present if the caller is held to a scope.
    #[serde(rename = "$heldTo", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    scope: Option<Scope>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    limits: Option<DeclaredLimits>,
}

/// The outcome of `tenants`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tenants {
    /// In order. Null comes first, and stands for the sessions that have no tenant.
    pub tenants: Vec<Option<String>>,
}

impl Command for ListTenants {
    const NAME: &'static str = "tenants";
    type Output = Tenants;
}

impl EngineCommand for ListTenants {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Tenants> {
        if self.scope.is_some() {
            let message = "The other tenants lie outside this scope. Ask the `Turnlog` that the scope was made from.";
            return Err(Error::new(Code::InvalidAddress, message));
        }
        let tenants = listing::tenants(io, &Scope::default().place(self.limits)?).await?;
        Ok(Tenants { tenants: tenants.ok_or_else(|| store::lacks("tenants", "a list of tenants"))? })
    }
}
