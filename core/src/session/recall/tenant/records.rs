//! Reads entries that lie in many sessions, with one call of the store for many of them.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::effect::{Io, StoreCall};
use crate::error::{Code, Result};
use crate::json::Json;
use crate::log::entry::Entry;
use crate::log::{Place, Reader};

const BATCH_RECORDS: usize = 2000;
const BATCH_BYTES: usize = 4 << 20;

/// A session, as its entries are read.
pub struct Source {
    pub reader: Reader,
    /// The store's number for it, if the store has an index.
    pub id: Option<u64>,
}

/// How to get an entry again.
pub struct Stored {
    pub source: Rc<Source>,
    pub seq: u64,
    /// About the size of its record.
    pub bytes: usize,
    pub record: Option<String>,
}

impl Stored {
    /// A copy that takes the record with it.
    pub fn take(&mut self) -> Self {
        Self { source: self.source.clone(), record: self.record.take(), ..*self }
    }
}

pub struct Records<'a> {
    scope: &'a Place,
    wanted: VecDeque<Stored>,
    /// How many of the first have been asked for.
    asked: usize,
}

impl<'a> Records<'a> {
    pub fn new(scope: &'a Place, wanted: Vec<Stored>) -> Self {
        Self { scope, wanted: wanted.into(), asked: 0 }
    }

    /// Each in turn. `None` for one whose session has been deleted meanwhile.
    pub async fn next(&mut self, io: &Io) -> Result<Option<Entry>> {
        if self.asked == 0 {
            self.ask(io).await?;
        }
        let Some(Stored { source, seq, record, .. }) = self.wanted.pop_front() else { return Ok(None) };
        self.asked -= 1;
        let entry = match record {
            Some(record) => source.reader.decode(io, seq, record).await,
            None => source.reader.entry(io, seq).await,
        };
        match entry {
            Err(error) if error.code == Code::SessionGone => Ok(None),
            entry => entry.map(Some),
        }
    }

    async fn ask(&mut self, io: &Io) -> Result<()> {
        let (mut records, mut slots, mut bytes) = (Vec::new(), Vec::new(), 0);
        for Stored { source, seq, bytes: own, record } in &mut self.wanted {
            if records.len() >= BATCH_RECORDS || bytes >= BATCH_BYTES {
                break;
            }
            self.asked += 1;
            if let (Some(id), None) = (source.id, &record) {
                records.push((id, source.reader.stored_id.to_string(), *seq));
                slots.push(record);
                bytes += *own;
            }
        }
        if !records.is_empty() {
            let texts: Option<Json> = self.scope.call(io, "read", StoreCall::ReadRecords { records }).await?;
            slots.into_iter().zip(texts.unwrap_or_default().items()).for_each(|(slot, text)| *slot = text.as_string());
        }
        Ok(())
    }
}
