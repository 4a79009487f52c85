//! An open session and its commands.

use std::sync::Arc;

use turnlog_core::Error;

use crate::call::Runner;
use crate::driver::{Arguments, Completion, Functions, Handle, Hooks};
use crate::{Call, Turnlog, Untyped};

/// One conversation. Every call sees what other writers have committed, and ends only when what it wrote is durable.
///
/// Clones are the same handle, and their calls may overlap. A session that is dropped without
/// [`close`](Self::close) loses nothing.
#[derive(Clone)]
pub struct Session(Arc<Handle>);

impl Session {
    pub(crate) async fn open(log: Turnlog, args: Arguments, functions: Functions) -> Result<Self, Error> {
        Ok(Self(Arc::new(Handle::open(log, args, functions).await?)))
    }

    /// What opening found.
    pub fn opened(&self) -> &str {
        &self.0.opened
    }

    /// Runs a command, given its name in the npm package and its options as a JSON object. A request comes as what is
    /// known about it, with its `body` byte for byte.
    pub fn run_json(&self, name: &str, args: impl Into<String>) -> Call<Untyped> {
        Call::new(Runner::Session(self.clone()), Untyped { name: name.into(), args: args.into() })
    }

    /// The memory of the session's sandbox. Without a sandbox it is not measured, and counts as 2 MB.
    pub async fn memory_bytes(&self) -> usize {
        self.0.memory_bytes().await
    }

    /// Cancels every model call and tool that is under way, waits for the last writes, and frees the session's memory.
    pub async fn close(&self) {
        self.0.close().await;
    }

    pub(crate) async fn execute(&self, name: String, args: String, hooks: Hooks) -> Result<Completion, Error> {
        self.0.run(name, args, hooks).await
    }
}
