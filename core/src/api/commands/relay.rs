//! For `turnlog proxy` and `turnlogFetch`. `relay/mod.rs` says what their drivers must do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::log::Place;
use crate::log::store::{self, DeclaredLimits};
use crate::model::check;
use crate::relay::{self, Arrival, Relayed};

/// Relays one request of a client's, whose body is the command's input.
///
/// It runs on an ephemeral session, whose handle keeps the conversations that were open last.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct RelayRequest {
    /// Without its query.
    path: String,
    /// With their names in lower case. None is stored but the one that names the conversation.
    headers: BTreeMap<String, String>,
    /// The context window in tokens, in place of the model's own.
    window: Option<u64>,
    /// Records the conversation, and changes no request.
    #[serde(default)]
    observe: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    limits: Option<DeclaredLimits>,
}

impl Command for RelayRequest {
    const NAME: &'static str = "relay";
    type Output = Relayed;
}

impl EngineCommand for RelayRequest {
    async fn run(self, slot: &HandleSlot, io: &Io) -> Result<Relayed> {
        let Self { path, headers, window, observe, limits } = self;
        let (handle, relay) = (slot.get()?, slot.relay());
        let address = handle.lock(io).await.log.reader.place.address.clone();
        let scope = Place::of_scope(address.tenant, address.workspace, store::limits(limits)?);
        let arrival = Arrival { path, headers, window: check::positive("window", window)?, observes: observe };
        relay::relay(&relay, io, &scope, arrival).await
    }
}
