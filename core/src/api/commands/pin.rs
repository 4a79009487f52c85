use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::log::entry::Kind;
use crate::model::naming::EntryName;
use crate::model::written::Written;
use crate::session::{Handle, naming};

/// Keeps a message in every request, word for word.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Pin {
    /// The message.
    pub target: EntryName,
}

impl Pin {
    /// Pins this message.
    pub fn new(target: impl Into<EntryName>) -> Self {
        Self { target: target.into() }
    }
}

impl Command for Pin {
    const NAME: &'static str = "pin";
    type Output = Written;
}

impl SessionCommand for Pin {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        set_pinned(handle, io, &self.target, true).await
    }
}

/// Lets a pinned message be compacted again.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Unpin {
    /// The message.
    pub target: EntryName,
}

impl Unpin {
    /// Unpins this message.
    pub fn new(target: impl Into<EntryName>) -> Self {
        Self { target: target.into() }
    }
}

impl Command for Unpin {
    const NAME: &'static str = "unpin";
    type Output = Written;
}

impl SessionCommand for Unpin {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        set_pinned(handle, io, &self.target, false).await
    }
}

async fn set_pinned(handle: &Handle, io: &Io, name: &EntryName, pinned: bool) -> Result<Written> {
    let mut session = handle.synced(io).await?;
    loop {
        let target =
            naming::entry(&mut session, io, name, "a message that the model sees", Kind::is_context).await?.seq;
        let is_change = session.log.branch().pins.contains(&target) != pinned;
        let change = if is_change { vec![Kind::Pin { target, pinned }.into()] } else { Vec::new() };
        if session.commit(io, change).await?.is_some() {
            return Ok(Written { seq: session.log.head() });
        }
    }
}
