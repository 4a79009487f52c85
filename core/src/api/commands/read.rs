use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::session::Handle;
use crate::session::recall;
pub use crate::session::recall::EntryText;

/// Reads an entry back as text, a stretch at a time.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ReadEntry {
    /// The entry.
    #[setters(skip)]
    pub seq: u64,
    /// The character to start at: a hit's `offset`, or the `next` of the stretch before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
}

impl ReadEntry {
    /// Reads this entry from its start.
    pub fn new(seq: u64) -> Self {
        Self { seq, offset: None }
    }
}

impl Command for ReadEntry {
    const NAME: &'static str = "read";
    type Output = EntryText;
}

impl SessionCommand for ReadEntry {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<EntryText> {
        recall::read(handle, io, self.seq, self.offset.unwrap_or(0)).await
    }
}
