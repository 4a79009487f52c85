use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::agent::{self, RunState};
pub use crate::agent::{RecordedOutput, RunProgress};
use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::session::Handle;

/// Records the next piece of an agent's output.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RecordOutput {
    /// What the run's last step gave.
    #[cfg_attr(feature = "schema", schemars(with = "crate::json::Json"))]
    pub state: RunState,
    /// Whole lines of the agent's standard output.
    pub output: String,
}

impl RecordOutput {
    /// Records these lines in this run.
    pub fn new(state: RunState, output: impl Into<String>) -> Self {
        Self { state, output: output.into() }
    }
}

impl Command for RecordOutput {
    const NAME: &'static str = "agentRecord";
    type Output = RecordedOutput;
}

impl SessionCommand for RecordOutput {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<RecordedOutput> {
        agent::record_output(handle, io, self.state, self.output).await
    }
}
