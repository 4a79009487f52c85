//! Reads ranges of one log. It holds no state of the session, so long scans need no lock.

use std::collections::VecDeque;
use std::rc::Rc;

use super::entry::Entry;
use super::record::{self, Decoded};
use super::state::Range;
use super::store::{Place, failed};
use crate::effect::{Failure, FailureKind, Io, Page, seldom};
use crate::error::{Code, Error, Result};
use crate::json::ToJson;

pub const PAGE_RECORDS: u32 = 4096;
pub const PAGE_BYTES: u32 = 1 << 20;

#[derive(Debug, Clone)]
pub struct Reader {
    pub place: Rc<Place>,
    /// The id that the log was created with. It tells this session from another at the same address.
    pub log_id: Rc<str>,
    /// The id that the store had for it when it was opened. Each redaction gives it another, with the same start.
    pub stored_id: Rc<str>,
}

impl Reader {
    pub fn new(place: Rc<Place>, stored_id: &str) -> Self {
        Self { place, log_id: Page::lasting_id(stored_id).into(), stored_id: stored_id.into() }
    }

    /// Whether the log has been rewritten since this reader was made. Its `seq`s mean the same, so a scan can go on.
    pub fn is_replaced_in(&self, page: &Page) -> bool {
        *page.log_id != *self.stored_id
    }

    /// Like all of a reader's writes, this does nothing once the log has been deleted or rewritten.
    pub async fn put(&self, io: &Io, name: String, value: String) -> Result<()> {
        self.place.put(io, &self.stored_id, name, value, false).await
    }

    pub async fn put_blob(&self, io: &Io, text: &str) -> Result<String> {
        self.place.put_blob(io, &self.stored_id, text).await
    }

    pub async fn put_cached(&self, io: &Io, name: &str, text: &str) {
        self.place.put_cached(io, &self.stored_id, name, text).await;
    }

    pub(super) fn gone(&self) -> Error {
        let address = self.place.address.to_json();
        let message = format!("The session at {address} was deleted after it was opened. Open it again.");
        Error::new(Code::SessionGone, message)
    }

    /// Up to `count` records from `from` on. The page is empty only if `from` lies past the head.
    pub async fn page(&self, io: &Io, from: u64, count: u32) -> Result<Page> {
        self.check(self.place.read(io, from, count, PAGE_BYTES).await?, from, count)
    }

    pub(super) fn check(&self, page: Option<Page>, from: u64, count: u32) -> Result<Page> {
        let mut page =
            page.filter(|page| Page::lasting_id(&page.log_id) == &*self.log_id).ok_or_else(|| self.gone())?;
        if page.records.is_empty() && from <= page.head {
            let message = format!("it has {} records, but gave none from {from} on", page.head);
            return Err(failed("read", Failure { kind: FailureKind::Error, message, details: None }));
        }
        // A record beyond the head would make the log look cut at every later read.
        page.records.truncate(page.head.saturating_add(1).saturating_sub(from).min(count.into()) as usize);
        Ok(page)
    }

    /// The entry in `text`, which the store holds at `seq`.
    pub async fn decode(&self, io: &Io, seq: u64, text: String) -> Result<Entry> {
        match record::decode(seq, text)? {
            Decoded::Entry(entry) => Ok(entry),
            Decoded::Spilled { sha256, bytes } => seldom(self.spilled(io, seq, sha256, bytes)).await,
        }
    }

    async fn spilled(&self, io: &Io, seq: u64, sha256: String, bytes: u64) -> Result<Entry> {
        if let Some(whole) = self.place.get_blob(io, &sha256, bytes).await? {
            return Ok(match record::decode(seq, whole)? {
                Decoded::Entry(entry) => entry,
                Decoded::Spilled { .. } => record::damaged(seq),
            });
        }
        // A redaction may have replaced the record, and removed its blob, since the record was read.
        match self.page(io, seq, 1).await?.records.pop().filter(|text| !text.contains(&sha256)) {
            Some(text) => self.decode(io, seq, text).await,
            None => Ok(record::damaged(seq)),
        }
    }

    /// A damaged entry if the log does not reach that far.
    pub async fn entry(&self, io: &Io, seq: u64) -> Result<Entry> {
        Ok(self.scan(vec![(seq, seq)]).next(io).await?.unwrap_or_else(|| record::damaged(seq)))
    }

    pub fn scan(&self, ranges: Vec<Range>) -> Scan {
        let (reader, records) = (self.clone(), Vec::new().into_iter());
        Scan { reader, ranges: ranges.into(), seq: 0, records, needs_settings: true, bridged_entries: 0 }
    }

    /// A scan that may pass over changes of settings, and so need not load those that lie in blobs.
    pub fn scan_conversation(&self, ranges: Vec<Range>) -> Scan {
        Scan { needs_settings: false, ..self.scan(ranges) }
    }
}

/// Walks ranges forwards, a page in memory at a time.
pub struct Scan {
    pub(super) reader: Reader,
    ranges: VecDeque<Range>,
    /// What is left of the last page, and the `seq` of the first of that.
    records: std::vec::IntoIter<String>,
    seq: u64,
    pub(super) needs_settings: bool,
    /// One read goes on to the next range if at most this many entries lie between.
    pub(super) bridged_entries: u64,
}

impl Scan {
    pub async fn next(&mut self, io: &Io) -> Result<Option<Entry>> {
        match self.next_record(io).await? {
            Some((seq, text)) => self.reader.decode(io, seq, text).await.map(Some),
            None => Ok(None),
        }
    }

    /// The next `seq` and its text as stored: unchecked, and only a stub if the record was spilled.
    pub async fn next_record(&mut self, io: &Io) -> Result<Option<(u64, String)>> {
        while let Some(seq) = self.next_seq() {
            if !(self.seq..self.seq + self.records.len() as u64).contains(&seq) {
                (self.records, self.seq) =
                    (self.reader.page(io, seq, self.count_from(seq)).await?.records.into_iter(), seq);
            }
            let Some(text) = self.records.nth((seq - self.seq) as usize) else {
                self.ranges.pop_front();
                continue;
            };
            self.seq = seq + 1;
            self.skip();
            if self.needs_settings || !record::is_spilled_settings(&text) {
                return Ok(Some((seq, text)));
            }
        }
        Ok(None)
    }

    pub(super) fn next_seq(&mut self) -> Option<u64> {
        while self.ranges.pop_front_if(|(from, to)| (*from).max(1) > *to).is_some() {}
        self.ranges.front().map(|(from, _)| (*from).max(1))
    }

    /// Passes over the `seq` that [`next_seq`](Self::next_seq) gave.
    pub(super) fn skip(&mut self) {
        if let Some((from, _)) = self.ranges.front_mut() {
            *from = (*from).max(1).saturating_add(1);
        }
    }

    fn count_from(&self, seq: u64) -> u32 {
        let mut last = self.ranges.front().map_or(seq, |(_, to)| *to);
        for &(from, to) in self.ranges.iter().skip(1).take(PAGE_RECORDS as usize) {
            if from <= last || from - last - 1 > self.bridged_entries {
                break;
            }
            last = last.max(to);
        }
        (last - seq).saturating_add(1).min(PAGE_RECORDS.into()) as u32
    }
}
