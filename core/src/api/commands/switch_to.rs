use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::model::written::Written;
use crate::session::{Handle, versions};

/// Goes back to a version that a regeneration or an edit has left, with all that followed it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SwitchTo {
    /// One of the `versions` of a row of the transcript.
    pub seq: u64,
}

impl SwitchTo {
    /// Switches to this version.
    pub fn new(seq: u64) -> Self {
        Self { seq }
    }
}

impl Command for SwitchTo {
    const NAME: &'static str = "switchTo";
    type Output = Written;
}

impl SessionCommand for SwitchTo {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        let mut session = handle.synced(io).await?;
        versions::switch_to(&mut session, io, self.seq).await?;
        Ok(Written { seq: session.log.head() })
    }
}
