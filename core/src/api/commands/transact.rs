//! For adapters, whose frameworks keep a list of messages and expect to edit it.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::model::naming::EntryName;
use crate::model::written::Written;
use crate::session::reconcile::write::{self, Change};
use crate::session::{Handle, naming, secrets};

/// A read within this time would hardly spare a conflict.
const FRESH_MS: u64 = 1000;

/// Gives the head at which an adapter plans a `transact`. The store checks that write, so this may be out of date.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Begin {}

impl Command for Begin {
    const NAME: &'static str = "begin";
    type Output = Written;
}

impl SessionCommand for Begin {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        let mut session = handle.lock(io).await;
        if io.now_ms().abs_diff(session.log.checked_at) > FRESH_MS {
            session.sync(io).await?;
        }
        Ok(Written { seq: session.log.head() })
    }
}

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
        let mut session = handle.lock(io).await;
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
        let mut applied = repeats.is_empty() && write::commit(&mut session, io, to, &drafts).await?;
        // With no append, the store has not yet checked that the log ends there.
        if applied && session.log.head() == head {
            session.sync(io).await?;
            applied = session.log.head() == head;
        }
        Ok(Transacted { applied, repeats })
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
