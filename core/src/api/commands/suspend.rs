use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::session::own_state::SuspendedHandle;

/// Closes an idle session to free its memory, and gives what its handle alone knows.
///
/// A driver that passes that to `open` as `state`, with `reopen`, goes on as if the handle had stayed open.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Suspend {}

impl Command for Suspend {
    const NAME: &'static str = "suspend";
    type Output = Suspended;
}

impl EngineCommand for Suspend {
    async fn run(self, slot: &HandleSlot, io: &Io) -> Result<Suspended> {
        let handle = slot.get()?;
        slot.take();
        let mut session = handle.lock(io).await;
        session.log.save_snapshot(io).await;
        let suspended = SuspendedHandle {
            log_id: session.log.reader.log_id.to_string(),
            own: session.own.clone(),
            legacy: handle.legacy.as_ref().map(|legacy| legacy.progress.clone()).unwrap_or_default(),
        };
        Ok(Suspended { state: Json::from_value(&suspended)? })
    }
}

/// The outcome of `suspend`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Suspended {
    /// Opaque, and good only for the release that gave it.
    pub state: Json,
}
