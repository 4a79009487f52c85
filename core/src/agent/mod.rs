//! The rules for running an agent's CLI on a thread, and for resuming its sessions. The caller owns the process and
//! the ledger's file.
//!
//! A log may have been written by anybody, so it can only offer an id. The command comes from the caller, and the
//! permission to resume from the ledger.

mod finish;
mod history;
mod launch;
mod ledger;
mod output;
mod prompt;
mod run;
mod start;
mod template;

pub use finish::{FinishedRun, RunOutcome, finish};
pub use launch::{Launch, LaunchRequest, ResumeRefusal, plan};
pub use ledger::{Ledger, LedgerSession};
pub use output::{RecordedOutput, RunProgress, record_output};
pub use run::RunState;
pub use start::{StartedRun, start};
pub use template::{AgentInput, AgentTemplate};
