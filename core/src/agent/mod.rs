//! The rules for running an agent's CLI on a thread, and for resuming its sessions. The caller owns the process and
//! the ledger's file.
//!
//! A log may have been written by anybody, so it can only offer an id. The command comes from the caller, and the
//! permission to resume from the ledger.

mod history;
mod launch;
mod ledger;
mod prompt;
mod run;
mod stream;
mod template;

pub use launch::plan;
pub use ledger::remember;
pub use run::{finish, record, start};
