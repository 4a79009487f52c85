//! The store of ephemeral sessions and dry runs.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use turnlog_core::Address;
use turnlog_core::protocol::{Page, Reply};

use crate::listing::{Listed, Place};
use crate::request::{Batch, Change, Query, Range, Request};

#[derive(Default)]
pub struct Memory(Mutex<HashMap<Address, Log>>);

#[derive(Default)]
struct Log {
    id: String,
    records: Vec<String>,
    values: HashMap<String, String>,
    card: String,
    time: u64,
}

impl Memory {
    pub fn perform(&self, request: Request) -> Reply {
        let mut logs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match request {
            Request::Query(Query::Read(range)) => Reply::Page(logs.get(&range.address).map(|log| log.read(&range))),
            Request::Query(Query::Get { address, name }) => {
                Reply::Text(logs.get(&address).and_then(|log| log.values.get(&name).cloned()))
            }
            Request::Query(Query::List(listing)) => {
                let found = logs.iter().filter(|(address, _)| listing.covers(address)).map(|(address, log)| Listed {
                    place: Place { time: log.time, id: address.key() },
                    card: log.card.clone(),
                });
                Reply::Cards(listing.page_of(found.collect()))
            }
            Request::Change(Change::Append(batch)) => {
                if batch.seq == 1 {
                    logs.entry(batch.address.clone()).or_insert(Log { id: batch.log_id.clone(), ..Log::default() });
                }
                Reply::Flag(logs.get_mut(&batch.address).is_some_and(|log| log.append(batch)))
            }
            Request::Change(Change::Put(value)) => {
                if let Some(log) = logs.get_mut(&value.address).filter(|log| log.id == value.log_id) {
                    log.values.insert(value.name, value.text);
                }
                Reply::Done
            }
            Request::Change(Change::Delete(address)) => Reply::Flag(logs.remove(&address).is_some()),
        }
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
}
