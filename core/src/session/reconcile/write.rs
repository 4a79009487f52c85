//! A rewind and new entries, as one write.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::effect::Io;
use crate::error::{Error, Result};
use crate::json::{Json, Object};
use crate::log::entry::{Audience, Draft, Kind, MessageEntry};
use crate::model::check;
use crate::model::dialect::Dialect;
use crate::model::item::Origin;
use crate::model::message::Message;
use crate::model::naming::{EntryId, EntryName};
use crate::provider::dialect;
use crate::session::secrets::Pass;
use crate::session::{Session, append, naming, repeats};

/// One of `{ dialect, message, id?, audience?, meta? }`, `{ name, data, id? }` and `{ target, meta }`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Change {
    id: Option<EntryId>,
    dialect: Option<Dialect>,
    #[serde(default)]
    message: Json,
    pub(super) audience: Option<Audience>,
    #[serde(default)]
    pub(super) meta: Json,
    name: Option<String>,
    #[serde(default)]
    data: Json,
    target: Option<EntryName>,
}

impl Change {
    pub(super) fn message(&self) -> Result<Message> {
        let dialect = self
            .dialect
            .ok_or_else(|| Error::invalid_argument("A change needs a `target`, a `dialect` or a `name`."))?;
        dialect::parse(dialect, &self.message)
    }

    /// Makes it what would be stored, so that it can be compared with that.
    pub fn screen(&mut self, pass: &mut Pass) {
        if let Ok(mut message) = self.message() {
            pass.message(&mut message);
            self.message = message.raw;
        }
        pass.data(&mut self.meta);
        pass.data(&mut self.data);
    }

    async fn to_draft(&self, session: &mut Session, io: &Io) -> Result<Draft> {
        let Self { id, dialect, message, audience, meta, name, data, target } = self;
        for json in [message, meta, data] {
            check::within_message_limit("The message", json)?;
        }
        let id = id.as_ref().map(EntryId::checked).transpose()?;
        let kind = match (target, dialect, name) {
            (Some(target), ..) => {
                let target = naming::entry(session, io, target, "a row of the transcript", Kind::is_row).await?.seq;
                Kind::Amendment { target, change: Object::new().field("meta", meta).json() }
            }
            (_, None, Some(name)) => Kind::Custom { name: name.clone(), data: data.clone() },
            _ => {
                let entry = append::message_entry(session, io, &self.message()?, Origin::default()).await?;
                MessageEntry { audience: *audience, meta: meta.clone(), ..entry }.into()
            }
        };
        Ok(Draft { id, time: None, kind })
    }
}

pub async fn drafts(session: &mut Session, io: &Io, changes: &[Change]) -> Result<Vec<Draft>> {
    let mut drafts = Vec::new();
    for change in changes {
        drafts.push(change.to_draft(session, io).await?);
    }
    Ok(drafts)
}

/// Rewinds to the entry `to`, and appends the drafts that are no repeats. False if the log has changed.
pub async fn commit(session: &mut Session, io: &Io, to: u64, drafts: &[Draft]) -> Result<bool> {
    let mut batch = if to < session.log.head() { vec![session.log.rewind(io, to).await?.into()] } else { Vec::new() };
    batch.extend(repeats::sort_out_repeats(session, io, drafts, to + 1).await?.0);
    Ok(session.commit(io, batch).await?.is_some())
}

/// Takes the id off each custom value that revises an earlier one, and gives the indexes of those that repeat one.
pub async fn sort_out_revisions(session: &mut Session, io: &Io, drafts: &mut [Draft]) -> Result<Vec<usize>> {
    let (mut in_batch, mut repeats) = (FxHashMap::default(), Vec::new());
    for (at, draft) in drafts.iter_mut().enumerate() {
        let Some(id) = &draft.id else { continue };
        let earlier = match in_batch.insert(id.clone(), draft.kind.clone()) {
            None => session.log.find(io, id).await?.map(|entry| entry.kind.clone()),
            earlier => earlier,
        };
        match (earlier, &draft.kind) {
            (Some(Kind::Custom { data: old, .. }), Kind::Custom { data, .. }) if old.means(data) => repeats.push(at),
            (Some(Kind::Custom { .. }), _) => draft.id = None,
            _ => {}
        }
    }
    Ok(repeats)
}
