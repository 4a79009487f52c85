use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::log::Place;
use crate::log::store::DeclaredLimits;
use crate::model::address::AddressInput;
use crate::model::dialect::Dialect;
use crate::model::settings::Secrets;
use crate::transfer;
pub use crate::transfer::{ImportCounts, ImportFormat, Imported};

/// Reads a transcript of any known format into a session. A second run adds only what is new.
///
/// The driver supplies the transcript as the command's input.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ImportTranscript {
    /// Where it goes.
    #[setters(skip)]
    pub address: AddressInput,
    /// The dialect of a list of messages, where it cannot be told from them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// The session that started this one as a sub-agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    pub parent: Option<AddressInput>,
    /// With true, well-known keys and card numbers are replaced before they are stored. It becomes the session's
    /// setting, which holds if this is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<bool>"))]
    #[setters(into)]
    pub secrets: Option<Secrets>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
}

impl ImportTranscript {
    /// Imports into this address.
    pub fn new(address: impl Into<AddressInput>) -> Self {
        Self { address: address.into(), dialect: None, parent: None, secrets: None, limits: None }
    }
}

impl Command for ImportTranscript {
    const NAME: &'static str = "import";
    type Output = Imported;
}

impl EngineCommand for ImportTranscript {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Imported> {
        let place = Place::new(&self.address, self.limits)?;
        let parent = self.parent.as_ref().map(AddressInput::checked).transpose()?;
        let warning = parent.as_ref().and_then(|parent| place.address.leaving_tenant_of(parent));
        warning.into_iter().for_each(|warning| io.warn(warning));
        let io = &io.with_secrets(self.secrets == Some(Secrets::Function));
        transfer::import(io, place, self.dialect, parent, Json::from_value(&self.secrets)?).await
    }
}
