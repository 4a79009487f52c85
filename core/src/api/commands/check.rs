use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::log::Place;
use crate::log::store::DeclaredLimits;
use crate::model::address::AddressInput;
use crate::model::dialect::Dialect;
use crate::transfer;
pub use crate::transfer::{Checked, Location, NeededRepair, ProviderCheck};

/// Says what is damaged, and what each provider would refuse. It stores nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct CheckTranscript {
    /// The stored session to check. Without it the command's input is checked, which needs no store.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    pub address: Option<AddressInput>,
    /// The dialect of a list of messages, where it cannot be told from them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
}

impl Command for CheckTranscript {
    const NAME: &'static str = "check";
    type Output = Checked;
}

impl EngineCommand for CheckTranscript {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Checked> {
        match &self.address {
            Some(address) => transfer::check_session(io, &Place::new(address, self.limits)?).await,
            None => transfer::check_input(io, self.dialect).await,
        }
    }
}
