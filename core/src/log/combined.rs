//! A read and an append that each do the work of several calls, since on a remote store every call is a round trip.
//!
//! They are the store's own `read` and `append`, with one more field. A store or a wrapper around one may ignore that
//! field, or pass it on without enciphering it. So nothing is trusted that a read also gave unless its checksum holds,
//! and an append carries a value only once a read has given that value as `get` does.
//!
//! Both travel as an [`Effect::Get`] whose name is JSON, as a [`StoreCall`](crate::effect::StoreCall) does. Only a driver
//! whose `limits` say `combinedCalls: true` is sent one.

use super::reader::{PAGE_BYTES, PAGE_RECORDS};
use super::store::{Place, failed};
use crate::effect::{Effect, Failure, Io, Page, Reply};
use crate::error::Result;
use crate::json::{Json, Object};

/// What a read gave beside its page.
#[derive(Default)]
pub struct Also {
    pub records: Vec<String>,
    pub value: Option<String>,
}

/// What [`Effect::Append`] takes beside the address.
pub struct Batch {
    pub log_id: String,
    pub seq: u64,
    pub records: Vec<String>,
    pub time: u64,
    pub card: Option<String>,
}

impl Place {
    /// A page from `from` on. If the store can, it also gives the records at `seqs` and the value `name`.
    pub(super) async fn read_also(&self, io: &Io, from: u64, seqs: &[u64], name: &str) -> Result<Option<(Page, Also)>> {
        if !self.limits.combined_calls || io.horizon.is_some() {
            return Ok(self.read(io, from, PAGE_RECORDS, PAGE_BYTES).await?.map(|page| (page, Also::default())));
        }
        let range = Object::new().field("from", &from).field("count", &u64::from(PAGE_RECORDS));
        let also = Object::new().field("seqs", seqs).field("name", name);
        let read = range.field("maxBytes", &u64::from(PAGE_BYTES)).field("also", &also);
        // The reply has the JSON of what else it gave before its records.
        match self.perform(io, "read", self.as_get("read", &read)).await? {
            Reply::Page(None) => Ok(None),
            Reply::Page(Some(mut page)) if !page.records.is_empty() => {
                let [records, value] = Json::parse(page.records.remove(0))?.fields(["records", "value"]);
                let records = records.items().map(|record| record.text().into_owned()).collect();
                Ok(Some((page, Also { records, value: value.as_string() })))
            }
            _ => Err(failed("read", Failure::unexpected_reply())),
        }
    }

    /// If the batch lands, the store also sets the value in `cache`, which is a name and a text.
    pub(super) async fn append(&self, io: &Io, batch: Batch, cache: Option<(&str, &str)>) -> Result<bool> {
        let Batch { log_id, seq, records, time, card } = batch;
        let effect = match cache {
            None => Effect::Append { address: self.address.clone(), log_id, seq, records, time, card },
            Some((name, value)) => {
                let batch = Object::new().field("logId", &log_id).field("seq", &seq).field("records", &records);
                let cache = Object::new().field("name", name).field("value", value);
                self.as_get("append", &batch.field("time", &time).optional("card", &card).field("cache", &cache))
            }
        };
        match self.perform(io, "append", effect).await? {
            Reply::Flag(has_landed) => Ok(has_landed),
            _ => Err(failed("append", Failure::unexpected_reply())),
        }
    }

    fn as_get(&self, callback: &str, request: &Object) -> Effect {
        Effect::Get { address: self.address.clone(), name: Object::new().field(callback, request).json().raw().into() }
    }
}
