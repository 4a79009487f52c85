//! For adapters, whose frameworks keep a list of messages and expect to edit it.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::json::{Json, Object};
use crate::log::entry::{Audience, Draft, Kind, MessageEntry};
use crate::model::check;
use crate::model::dialect::Dialect;
use crate::model::item::Origin;
use crate::model::naming::{EntryId, EntryName};
use crate::provider::dialect;
use crate::session::{Handle, Session, append, naming, repeats};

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
}

impl Command for Transact {
    const NAME: &'static str = "transact";
    type Output = Transacted;
}

impl SessionCommand for Transact {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Transacted> {
        let head = self.head;
        let mut session = handle.synced(io).await?;
        if session.log.head() != head {
            return Ok(Transacted { applied: false });
        }
        let to = match &self.rewind_to {
            Some(to) => naming::point(&mut session, io, to).await?,
            None => head,
        };
        let mut batch = if to < head { vec![session.log.rewind(io, to).await?.into()] } else { Vec::new() };
        let mut drafts = Vec::new();
        for change in self.changes {
            let id = change.id.as_ref().map(EntryId::checked).transpose()?;
            drafts.push(Draft { id, time: None, kind: change.into_entry(&mut session, io).await? });
        }
        batch.extend(repeats::sort_out_repeats(&mut session, io, &drafts, to + 1).await?.0);
        Ok(Transacted { applied: session.commit(io, batch).await?.is_some() })
    }
}

/// The outcome of `transact`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Transacted {
    /// False if the log had changed, so that nothing was written.
    applied: bool,
}

/// One of `{ dialect, message, id?, audience?, meta? }`, `{ name, data, id? }` and `{ target, meta }`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Change {
    id: Option<EntryId>,
    dialect: Option<Dialect>,
    #[serde(default)]
    message: Json,
    audience: Option<Audience>,
    #[serde(default)]
    meta: Json,
    name: Option<String>,
    #[serde(default)]
    data: Json,
    target: Option<EntryName>,
}

impl Change {
    async fn into_entry(self, session: &mut Session, io: &Io) -> Result<Kind> {
        let Self { dialect, message, audience, meta, name, data, target, .. } = self;
        for json in [&message, &meta, &data] {
            check::within_message_limit("The message", json)?;
        }
        match (target, dialect, name) {
            (Some(target), ..) => {
                let target = naming::entry(session, io, &target, "a row of the transcript", Kind::is_row).await?.seq;
                Ok(Kind::Amendment { target, change: Object::new().field("meta", &meta).json() })
            }
            (_, Some(dialect), _) => {
                let entry =
                    append::message_entry(session, io, &dialect::parse(dialect, &message)?, Origin::default()).await?;
                Ok(MessageEntry { audience, meta, ..entry }.into())
            }
            (.., Some(name)) => Ok(Kind::Custom { name, data }),
            _ => Err(Error::invalid_argument("A change needs a `target`, a `dialect` or a `name`.")),
        }
    }
}
