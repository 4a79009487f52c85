//! For adapters, whose frameworks keep a list of messages and expect to edit it.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::model::naming::EntryName;
use crate::session::reconcile::write::{self, Change};
use crate::session::{Handle, naming, secrets};

/// Rewinds and adds entries as one write, provided that the log has not changed since the adapter read it.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Transact {
    /// The `seq` that the log must end at.
    head: u64,
    /// The last entry that stays.
    rewind_to: Option<EntryName>,
    /// What to add.
    #[serde(default)]
    changes: Vec<Change>,
    /// A custom value under a used id is a revision, and is stored without the id.
    #[serde(default)]
    revise: bool,
}

impl Command for Transact {
    const NAME: &'static str = "transact";
    type Output = Transacted;
}

impl SessionCommand for Transact {
    async fn run(mut self, handle: &Rc<Handle>, io: &Io) -> Result<Transacted> {
        let head = self.head;
        let mut session = handle.synced(io).await?;
        secrets::screen(&mut session, io, &mut |pass| self.changes.iter_mut().for_each(|own| own.screen(pass))).await?;
        if session.log.head() != head {
            return Ok(Transacted::default());
        }
        let to = match &self.rewind_to {
            Some(to) => naming::point(&mut session, io, to).await?,
            None => head,
        };
        let mut drafts = write::drafts(&mut session, io, &self.changes).await?;
        let repeats = match self.revise {
            true => write::sort_out_revisions(&mut session, io, &mut drafts).await?,
            false => Vec::new(),
        };
        Ok(Transacted { applied: repeats.is_empty() && write::commit(&mut session, io, to, &drafts).await?, repeats })
    }
}

/// The outcome of `transact`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Transacted {
    /// False if nothing was written, because the log had changed or there are `repeats`.
    applied: bool,
    /// With `revise`, the indexes of the changes that are stored already. The others may depend on them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    repeats: Vec<usize>,
}
