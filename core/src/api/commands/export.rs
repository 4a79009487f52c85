use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::log::Place;
use crate::log::store::DeclaredLimits;
use crate::model::address::AddressInput;
use crate::transfer;
pub use crate::transfer::Exported;

/// Writes the whole log as self-contained JSONL, which `import` reads back.
///
/// The driver takes the text as the command's output.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ExportSession {
    /// The session.
    pub address: AddressInput,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    limits: Option<DeclaredLimits>,
}

impl ExportSession {
    /// Exports the session at this address.
    pub fn new(address: impl Into<AddressInput>) -> Self {
        Self { address: address.into(), limits: None }
    }
}

impl Command for ExportSession {
    const NAME: &'static str = "export";
    type Output = Exported;
}

impl EngineCommand for ExportSession {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Exported> {
        transfer::export(io, &Place::new(&self.address, self.limits)?).await
    }
}
