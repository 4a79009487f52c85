use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::model::naming::EntryName;
use crate::model::written::Written;
use crate::session::{Handle, naming};

/// Undoes everything after an entry, for the model and in the transcript. The log keeps it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Rewind {
    /// The last entry that stays. 0 keeps no message.
    pub to: EntryName,
}

impl Rewind {
    /// Rewinds to this entry.
    pub fn new(to: impl Into<EntryName>) -> Self {
        Self { to: to.into() }
    }
}

impl Command for Rewind {
    const NAME: &'static str = "rewind";
    type Output = Written;
}

impl SessionCommand for Rewind {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        let mut session = handle.synced(io).await?;
        loop {
            let to = naming::point(&mut session, io, &self.to).await?;
            let change =
                if to < session.log.head() { vec![session.log.rewind(io, to).await?.into()] } else { Vec::new() };
            if session.commit(io, change).await?.is_some() {
                return Ok(Written { seq: session.log.head() });
            }
        }
    }
}
