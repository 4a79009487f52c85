//! The one way in which stored entries change: a whole log is put in the place of another, with the same `seq`s.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::entry::{Entry, Kind};
use super::index::new_id;
use super::record::{self, Decoded};
use super::store::lacks;
use super::{Log, Reader, State};
use crate::effect::{Io, Page, Replacement, StoreCall};
use crate::error::Result;
use crate::media::chunk_name;

const ID_SUFFIX_CHARS: usize = 10;
/// The changed records travel in one call. Past this they go ahead as blobs, so that neither memory nor the call grows
/// with the log.
const RECORD_BYTES_MAX: usize = 4 << 20;
/// A stub for a blob is about as long.
const SPILLED_BYTES_MIN: usize = 512;

/// The next form of a log. It is given each entry in order, and nothing changes in the store before `commit`.
pub struct Replacing {
    old: Reader,
    /// The fold of the entries so far, as they will be.
    new: Log,
    records: Vec<(u64, String)>,
    record_bytes: usize,
    /// The chunks of the blobs that are still in use.
    keep: BTreeSet<String>,
    /// The store is known to have the callback.
    is_possible: bool,
}

pub enum Outcome {
    /// With the entry that was appended, if any.
    Replaced(Option<Rc<Entry>>),
    /// Others have appended up to this `seq`. Give those entries too, and commit again.
    Grown(u64),
    /// The log was replaced, cut or deleted meanwhile.
    Overtaken,
}

impl Replacing {
    pub fn of(old: &Reader) -> Self {
        let (new, records, keep) = (Log::empty((*old.place).clone(), &old.stored_id), Vec::new(), BTreeSet::new());
        Self { old: old.clone(), new, records, record_bytes: 0, keep, is_possible: false }
    }

    pub fn state(&self) -> &State {
        self.new.state()
    }

    /// `stored` is the entry's record as the store holds it.
    pub async fn keep(&mut self, io: &Io, entry: Entry, stored: String) -> Result<Rc<Entry>> {
        // What is left of a damaged blob cannot be searched, so it goes.
        if entry.kind != Kind::Damaged
            && record::is_spilled(&stored)
            && let Decoded::Spilled { sha256, bytes } = record::decode(entry.seq, stored)?
        {
            self.keep_blob(io, &sha256, bytes).await?;
        }
        Ok(self.fold(entry))
    }

    pub async fn change(&mut self, io: &Io, old: &Entry, kind: &Kind) -> Result<Rc<Entry>> {
        let (entry, stored) = self.encode(io, old.seq, &old.id, old.time, kind).await?;
        self.record_bytes += stored.len();
        self.records.push((old.seq, stored));
        Ok(self.fold(entry))
    }

    pub async fn keep_blob(&mut self, io: &Io, sha256: &str, bytes: u64) -> Result<()> {
        if !self.keep.insert(chunk_name(sha256, 0)) {
            return Ok(());
        }
        // A blob has more chunks than its size says if the store's limit was lower when it was written.
        let (place, mut index) = (&self.old.place, 1);
        let least = bytes.min(2 * crate::limits::MESSAGE_BYTES_MAX as u64).div_ceil(place.chunk_bytes() as u64);
        while (index as u64) < least || place.get(io, chunk_name(sha256, index)).await?.is_some() {
            self.keep.insert(chunk_name(sha256, index));
            index += 1;
        }
        Ok(())
    }

    /// Replaces the log if it still ends with the last entry given. `last` is appended in the same step.
    pub async fn commit(&mut self, io: &Io, last: Option<Kind>) -> Result<Outcome> {
        let (mut records, mut appended, head) = (self.records.clone(), None, self.new.head());
        // An unfinished copy must go on with the `seq`s of its original.
        if let Some(kind) = last.filter(|_| self.new.require_ready().is_ok()) {
            let id = io.due_key().map_or_else(|| new_id(io, head + 1), |key| key.receipt_id(&self.old.log_id));
            let (entry, stored) = self.encode(io, head + 1, &id, io.now_ms(), &kind).await?;
            records.push((head + 1, stored));
            appended = Some(entry);
        }
        let new_log_id = Page::id_after_replacing(&self.old.log_id, &io.random_id(ID_SUFFIX_CHARS));
        let (keep, card) = (self.keep.iter().cloned().collect(), self.new.current_card(io).await?);
        let log_id = self.old.stored_id.to_string();
        let result =
            self.replace(io, Replacement { log_id, head, new_log_id: new_log_id.clone(), records, keep, card });
        let result = result.await;
        if !matches!(result, Ok(true)) {
            // It may have landed all the same.
            match (self.old.place.read(io, head + 1, 1, 0).await, result) {
                (Ok(Some(page)), _) if page.log_id == new_log_id => {}
                (_, Err(error)) | (Err(error), _) => return Err(error),
                (Ok(Some(page)), _) if !self.old.is_replaced_in(&page) && page.head > head => {
                    return Ok(Outcome::Grown(page.head));
                }
                _ => return Ok(Outcome::Overtaken),
            }
        }
        let appended = appended.map(|entry| self.fold(entry));
        io.due_key().inspect(|key| key.is_due.set(appended.is_none()));
        self.new.reader = Reader::new(self.old.place.clone(), &new_log_id);
        self.new.replace_snapshot(io).await;
        Ok(Outcome::Replaced(appended))
    }

    fn fold(&mut self, entry: Entry) -> Rc<Entry> {
        let entry = Rc::new(entry);
        self.new.fold(entry.clone());
        entry
    }

    /// The entry, and its record as the store is to hold it.
    async fn encode(&mut self, io: &Io, seq: u64, id: &str, time: u64, kind: &Kind) -> Result<(Entry, String)> {
        let text = record::encode(seq, id, time, kind);
        let entry = self.old.decode(io, seq, text.clone()).await?;
        let has_room = self.record_bytes + text.len() <= RECORD_BYTES_MAX || text.len() < SPILLED_BYTES_MIN;
        if has_room && text.len() <= self.old.place.limits.value_bytes as usize {
            return Ok((entry, text));
        }
        self.require_callback(io).await?;
        let sha256 = self.old.put_blob(io, &text).await?;
        self.keep_blob(io, &sha256, text.len() as u64).await?;
        let stub = record::encode_spilled(&entry, &sha256, text.len());
        Ok((entry, stub))
    }

    /// Asks for a replacement that fits no log, so that a store which cannot replace is left no blob.
    async fn require_callback(&mut self, io: &Io) -> Result<()> {
        if !std::mem::replace(&mut self.is_possible, true) {
            let (log_id, new_log_id, records, keep, card) = Default::default();
            self.replace(io, Replacement { log_id, head: 0, new_log_id, records, keep, card }).await?;
        }
        Ok(())
    }

    async fn replace(&self, io: &Io, replacement: Replacement) -> Result<bool> {
        let result = self.old.place.call(io, "replace the log", StoreCall::Replace(replacement)).await?;
        result.ok_or_else(|| lacks("replace", "a redaction"))
    }
}
