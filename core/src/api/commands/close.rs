use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;

/// Frees the session's memory. Commands that began before it finish first, and closing twice is no error.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Close {}

impl Command for Close {
    const NAME: &'static str = "close";
    type Output = ();
}

impl EngineCommand for Close {
    async fn run(self, slot: &HandleSlot, io: &Io) -> Result<()> {
        if let Some(handle) = slot.take() {
            handle.lock(io).await.log.save_snapshot(io).await;
        }
        Ok(())
    }
}
