use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::model::compaction::CompactionResult;
use crate::session::{Handle, compaction};

/// Compacts now, whether or not that is due.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct Compact {
    /// Added to the summary request, after those of the `compaction` setting.
    pub instructions: Option<String>,
}

impl Command for Compact {
    const NAME: &'static str = "compact";
    type Output = CompactionResult;
}

impl SessionCommand for Compact {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<CompactionResult> {
        compaction::compact(handle, io, self.instructions).await
    }
}
