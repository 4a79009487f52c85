use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::model::naming::EntryName;
use crate::model::written::Written;
use crate::session::Handle;
use crate::session::pin::{self, Choice};

/// Keeps a message in every request, word for word. With `parts` or `text` it adds only those to what is pinned.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct Pin {
    /// The message.
    #[setters(skip)]
    pub target: EntryName,
    /// Parts of it, by their places in the message, from 0.
    pub parts: Option<Vec<u64>>,
    /// A passage, which one of its texts or tool results must have to the character.
    pub text: Option<String>,
}

impl Pin {
    /// Pins this message.
    pub fn new(target: impl Into<EntryName>) -> Self {
        Self { target: target.into(), parts: None, text: None }
    }
}

impl Command for Pin {
    const NAME: &'static str = "pin";
    type Output = Written;
}

impl SessionCommand for Pin {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        pin::set(handle, io, &self.target, &Choice { parts: self.parts, text: self.text }, true).await
    }
}

/// Lets a pinned message be compacted again. With `parts` or `text` the rest of what is pinned stays so.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct Unpin {
    /// The message.
    #[setters(skip)]
    pub target: EntryName,
    /// Parts of it, by their places in the message, from 0.
    pub parts: Option<Vec<u64>>,
    /// A passage, which one of its texts or tool results must have to the character.
    pub text: Option<String>,
}

impl Unpin {
    /// Unpins this message.
    pub fn new(target: impl Into<EntryName>) -> Self {
        Self { target: target.into(), parts: None, text: None }
    }
}

impl Command for Unpin {
    const NAME: &'static str = "unpin";
    type Output = Written;
}

impl SessionCommand for Unpin {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        pin::set(handle, io, &self.target, &Choice { parts: self.parts, text: self.text }, false).await
    }
}
