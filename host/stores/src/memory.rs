//! The store in memory, which also holds ephemeral sessions and dry runs.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use turnlog_core::protocol::{CardChange, Cards, Page, Replacement};
use turnlog_core::{Address, Error};

use crate::contract::Store;
use crate::listing::{Listed, Place};
use crate::{Batch, BoxError, Listing, Range, Value};

/// A store that lasts as long as its clones.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<HashMap<Address, Log>>>);

#[derive(Default)]
struct Log {
    id: String,
    records: Vec<String>,
    values: HashMap<String, String>,
    card: String,
    time: u64,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn logs(&self) -> MutexGuard<'_, HashMap<Address, Log>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for MemoryStore {
    async fn read(&self, range: Range) -> Result<Option<Page>, BoxError> {
        Ok(self.logs().get(&range.address).map(|log| log.read(&range)))
    }

    async fn append(&self, batch: Batch) -> Result<bool, BoxError> {
        let mut logs = self.logs();
        if batch.seq == 1 {
            logs.entry(batch.address.clone()).or_insert(Log { id: batch.log_id.clone(), ..Log::default() });
        }
        Ok(logs.get_mut(&batch.address).is_some_and(|log| log.append(batch)))
    }

    async fn get(&self, address: Address, name: String) -> Result<Option<String>, BoxError> {
        Ok(self.logs().get(&address).and_then(|log| log.values.get(&name).cloned()))
    }

    async fn put(&self, value: Value) -> Result<(), BoxError> {
        if let Some(log) = self.logs().get_mut(&value.address).filter(|log| log.id == value.log_id) {
            log.values.insert(value.name, value.text);
        }
        Ok(())
    }

    async fn list(&self, listing: Listing) -> Result<Cards, BoxError> {
        let logs = self.logs();
        let found = logs.iter().filter(|(address, _)| listing.covers(address)).map(|(address, log)| Listed {
            place: Place { time: log.time, id: address.key() },
            card: log.card.clone(),
        });
        Ok(listing.page_of(found.collect())?)
    }

    async fn delete(&self, address: Address) -> Result<bool, BoxError> {
        Ok(self.logs().remove(&address).is_some())
    }

    async fn replace(&self, address: Address, replacement: Replacement) -> Result<bool, BoxError> {
        Ok(self.logs().get_mut(&address).is_some_and(|log| log.replace(replacement)))
    }

    async fn tenants(&self) -> Result<Vec<Option<String>>, BoxError> {
        let tenants: BTreeSet<_> = self.logs().keys().map(|address| address.tenant.clone()).collect();
        Ok(tenants.into_iter().collect())
    }

    async fn set_card(&self, address: Address, change: CardChange) -> Result<(), BoxError> {
        if let Some(log) = self.logs().get_mut(&address)
            && (&log.id, log.records.len() as u64, &log.card) == (&change.log_id, change.head, &change.old_card)
        {
            log.card = change.card;
        }
        Ok(())
    }

    fn check_cursor(&self, cursor: &str) -> Result<(), Error> {
        Place::parse(cursor).map(drop)
    }
}

impl Log {
    fn read(&self, range: &Range) -> Page {
        let (mut records, mut bytes) = (Vec::new(), 0);
        for record in self.records.iter().skip(usize::try_from(range.from - 1).unwrap_or(usize::MAX)) {
            if !range.wants_more(records.len(), bytes) {
                break;
            }
            bytes += record.len();
            records.push(record.clone());
        }
        Page { log_id: self.id.clone(), head: self.records.len() as u64, records, damage: Vec::new() }
    }

    fn append(&mut self, batch: Batch) -> bool {
        if self.id != batch.log_id || batch.seq != self.records.len() as u64 + 1 {
            return false;
        }
        self.records.extend(batch.records);
        self.time = batch.time;
        if let Some(card) = batch.card {
            self.card = card;
        }
        true
    }

    fn replace(&mut self, replacement: Replacement) -> bool {
        if self.id != replacement.log_id || replacement.head != self.records.len() as u64 {
            return false;
        }
        for (seq, record) in replacement.records {
            match self.records.get_mut(seq as usize - 1) {
                Some(old) => *old = record,
                None => self.records.push(record),
            }
        }
        let keep = BTreeSet::from_iter(replacement.keep);
        self.values.retain(|name, _| keep.contains(name));
        (self.id, self.card) = (replacement.new_log_id, replacement.card);
        true
    }
}
