//! A framework's edits of its list of items, as rewinds and appends. A response counts as the items that it holds.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::likeness::is_same;
use super::write::{self, Change};
use super::{Held, Tail};
use crate::effect::{Guard, Io};
use crate::error::{Code, Error, Result};
use crate::json::{Json, ToJson};
use crate::log::Log;
use crate::log::entry::{Audience, Draft, Kind, MessageEntry};
use crate::log::store::sha256;
use crate::model::item::Origin;
use crate::provider::{ITEM_LIST_DIALECT, dialect};
use crate::session::compaction::fit;
use crate::session::job::Job;
use crate::session::{Handle, Session, secrets};

/// Takes items off the end of the list and adds others, as one write.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct EditItems {
    /// Begins the names and ids of the custom entries that record operations and clearings.
    framework: String,
    /// Takes off all items, and frees the ids of all operations.
    #[serde(default)]
    clear: bool,
    /// Takes off the last item, whatever it is.
    #[serde(default)]
    pop: bool,
    /// The items to take off. If the list ends otherwise, that is `write_conflict`.
    #[serde(default)]
    expected: Vec<Change>,
    /// The items to add.
    #[serde(default)]
    changes: Vec<Change>,
    /// Keeps those that the context holds already out of the transcript, which has them too.
    #[serde(default)]
    hide_repeats: bool,
    /// Makes a retry safe.
    operation: Option<ItemOperation>,
}

/// Names an edit. The same id with the same digest changes nothing, and with another is `id_conflict`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct ItemOperation {
    id: String,
    digest: String,
}

impl EditItems {
    /// Gives the items that it took off, unless it cleared the list.
    pub async fn apply(mut self, handle: &Rc<Handle>, io: &Io, session: &mut Guard<'_, Session>) -> Result<Vec<Held>> {
        let mut values = |pass: &mut secrets::Pass| {
            self.expected.iter_mut().chain(&mut self.changes).for_each(|change| change.screen(pass));
            self.operation.iter_mut().for_each(|operation| pass.text(&mut operation.digest));
        };
        secrets::screen(session, io, &mut values).await?;
        if self.hide_repeats && session.log.branch().last_message > 0 {
            self.hide_repeats(handle, io, session).await?;
        }
        let added = write::drafts(session, io, &self.changes).await?;
        loop {
            let record = self.record(io, &mut session.log).await?;
            if record.is_none() && self.operation.is_some() {
                return Ok(Vec::new());
            }
            let count = if self.pop { 1 } else { self.expected.len() };
            let Cut { to, put_back, removed } = Cut::before_last(io, &session.log, count).await?;
            if !self.pop && !self.expects(&removed)? {
                let message = "The history no longer ends with the expected suffix. Read it again.";
                return Err(Error::new(Code::WriteConflict, message));
            }
            let drafts: Vec<_> = put_back.into_iter().chain(added.iter().cloned()).chain(record).collect();
            if write::commit(session, io, if self.clear { 1 } else { to }, &drafts).await? {
                return Ok(removed);
            }
        }
    }

    async fn hide_repeats(&mut self, handle: &Rc<Handle>, io: &Io, session: &mut Guard<'_, Session>) -> Result<()> {
        let fitted = fit(handle, io, session, &Job::default().for_framework()).await?;
        let held: Vec<_> = fitted.items.iter().flat_map(|item| dialect::split(&item.message)).collect();
        for change in &mut self.changes {
            let message = change.message()?;
            if held.iter().any(|held| is_same(held, &message)) {
                change.audience = Some(Audience::Model);
            }
        }
        Ok(())
    }

    fn expects(&self, removed: &[Held]) -> Result<bool> {
        let mut is_expected = removed.len() == self.expected.len();
        for (held, expected) in removed.iter().zip(&self.expected) {
            let has_same_meta = held.meta.is_null() || held.meta.means(&expected.meta);
            is_expected &= has_same_meta && is_same(&held.message, &expected.message()?);
        }
        Ok(is_expected)
    }

    /// The custom entry that records a clearing, or an operation that is not done yet. Such an entry outlives a
    /// rewind, so an operation stays done when its items are taken off.
    async fn record(&self, io: &Io, log: &mut Log) -> Result<Option<Draft>> {
        if !self.clear && self.operation.is_none() {
            return Ok(None);
        }
        let custom = |name: String, id, data| Draft { id: Some(id), time: None, kind: Kind::Custom { name, data } };
        let (name, mut clearings) = (format!("{}-clearing", self.framework), 0);
        while log.find(io, &format!("{name}:{clearings}")).await?.is_some() {
            clearings += 1;
        }
        let Some(ItemOperation { id: given, digest }) = &self.operation else {
            return Ok(Some(custom(name.clone(), format!("{name}:{clearings}"), Json::NULL)));
        };
        let name = format!("{}-operation", self.framework);
        let id = format!("{name}:{clearings}:{}", sha256(given));
        let done = log.find(io, &id).await?;
        let record = custom(name, id, Json::of(digest));
        match done {
            None => Ok(Some(record)),
            Some(done) if done.kind == record.kind => Ok(None),
            Some(_) => {
                let message =
                    format!("The operation {} was applied with another transaction. Use a new id.", given.to_json());
                Err(Error::new(Code::IdConflict, message).with_details(serde_json::json!({ "id": given })))
            }
        }
    }
}

/// How the newest items are taken off.
struct Cut {
    /// The last entry that stays.
    to: u64,
    /// The items that share an entry with the first of `removed`, and come before it.
    put_back: Vec<Draft>,
    removed: Vec<Held>,
}

impl Cut {
    async fn before_last(io: &Io, log: &Log, count: usize) -> Result<Self> {
        let entries = Tail::new(log, ITEM_LIST_DIALECT).newest(io, log, count).await?;
        let mut items: Vec<_> = entries.iter().flat_map(Held::items).collect();
        let removed = items.split_off(items.len().saturating_sub(count));
        // The framework could not show what it had removed.
        if let Some(other) = removed.iter().find(|held| held.message.dialect != ITEM_LIST_DIALECT) {
            let (dialect, needed) = (other.message.dialect.as_str(), ITEM_LIST_DIALECT.as_str());
            let message =
                format!("Entry {} is in the dialect {dialect}, and not in {needed}. Use `rewind`.", other.seq);
            return Err(Error::new(Code::InvalidMessage, message));
        }
        let to = removed.first().map_or(log.head(), |first| first.seq - 1);
        let put_back = items.iter().filter(|held| held.seq > to);
        let put_back = put_back.map(|held| Kind::from(MessageEntry::new(&held.message, Origin::default())).into());
        Ok(Self { to, put_back: put_back.collect(), removed })
    }
}
