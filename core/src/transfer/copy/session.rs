//! Copies one log record for record, under its own id, and compares what the target then holds.

use rustc_hash::FxHashSet;

use crate::effect::{Effect, Io, Page, Reply};
use crate::error::{Code, Error, Result};
use crate::json::{Json, ToJson};
use crate::log::card::Card;
use crate::log::entry::Kind;
use crate::log::record::{self, Decoded};
use crate::log::seal::is_intact;
use crate::log::{Place, SNAPSHOT};
use crate::media::mentions_marker;
use crate::session::media::blobs_in;

const PAGE_RECORDS: u64 = 1000;
const PAGE_BYTES: u32 = 1 << 20;
const START_OVER: &str = "It is left as it is. To replace it, delete it at the target and copy again.";

/// How far a log had come when it was looked at.
pub struct Mark {
    log_id: String,
    head: u64,
    /// The id in its first record, which a redaction leaves as it is.
    identity: Json,
}

impl Mark {
    pub async fn of(io: &Io, place: &Place) -> Result<Option<Self>> {
        Ok(place.read(io, 1, 1, 1).await?.map(|Page { log_id, head, mut records, .. }| {
            let start = records.pop().filter(|text| is_intact(text)).map(Json::trusted).unwrap_or_default();
            Self { log_id, head, identity: start.get("log") }
        }))
    }
}

pub struct SessionCopy<'a> {
    io: &'a Io,
    source: Place,
    target: Place,
    card: &'a Card,
    mark: &'a Mark,
    /// The target's.
    head: u64,
    /// The hashes of the blobs that have been dealt with.
    blobs: FxHashSet<String>,
}

impl<'a> SessionCopy<'a> {
    pub fn new(io: &'a Io, source: Place, target: Place, card: &'a Card, mark: &'a Mark) -> Self {
        Self { io, source, target, card, mark, head: 0, blobs: FxHashSet::default() }
    }

    /// Gives the number of entries that it wrote.
    pub async fn run(mut self, is_quick: bool) -> Result<u64> {
        if self.mark.head == 0 {
            return Err(Error::new(Code::LogDamaged, "Its log has lost its first entry. Restore it, or delete it."));
        }
        self.head = self.reusable_head().await?;
        let before = self.head;
        let mut from = if is_quick { before.max(1) } else { 1 };
        while from <= self.mark.head {
            // A page is either compared or written, so that nothing is added to a log that differs.
            let last = if from <= self.head { self.head } else { self.mark.head };
            let page = self.source_page(from, last).await?;
            from += self.copy_page(from, page).await?;
        }
        if self.head > before {
            // Without it, the first to open the session would read all of it.
            if let Some(snapshot) = self.source.get_cached(self.io, SNAPSHOT).await {
                self.target.put_cached(self.io, &self.mark.log_id, SNAPSHOT, snapshot.raw()).await;
            }
        }
        Ok(self.head - before)
    }

    /// How much of this log the target holds already. A copy from before a redaction is deleted.
    async fn reusable_head(&self) -> Result<u64> {
        let Some(there) = Mark::of(self.io, &self.target).await? else { return Ok(0) };
        let is_same_log = there.log_id == self.mark.log_id;
        if !is_same_log && (there.identity.is_null() || there.identity != self.mark.identity) {
            return Err(Error::new(Code::SessionExists, format!("The target has another session there. {START_OVER}")));
        }
        if is_same_log && there.head <= self.mark.head {
            return Ok(there.head);
        }
        // A redaction keeps each entry's id and time. One at the target has added an entry that the source lacks.
        let mut last_entries = [Vec::new(), Vec::new()];
        for (place, entry) in [&self.source, &self.target].into_iter().zip(&mut last_entries) {
            let record = place.read(self.io, there.head, 1, 1).await?.and_then(|mut page| page.records.pop());
            let record = record.filter(|text| is_intact(text)).map(Json::trusted);
            entry.extend(record.iter().flat_map(|record| record.fields(["id", "time"])));
        }
        if last_entries[0].is_empty() || last_entries[0] != last_entries[1] {
            let message = format!("The target's copy has entries that the source lacks. {START_OVER}");
            return Err(Error::new(Code::SessionExists, message));
        }
        // Another run has copied more than this one set out to.
        if there.head > self.mark.head {
            return Err(changed());
        }
        self.target.delete(self.io).await?;
        Ok(0)
    }

    async fn source_page(&self, from: u64, last: u64) -> Result<Vec<String>> {
        let count = (last + 1 - from).min(PAGE_RECORDS);
        let page = self.source.read(self.io, from, count as u32, PAGE_BYTES).await?;
        let mut page =
            page.filter(|page| page.log_id == self.mark.log_id && !page.records.is_empty()).ok_or_else(changed)?;
        page.damage.iter().for_each(|damage| self.warn(damage));
        page.records.truncate(count as usize);
        Ok(page.records)
    }

    /// Gives the number of records that it dealt with.
    async fn copy_page(&mut self, from: u64, page: Vec<String>) -> Result<u64> {
        let is_new = from > self.head;
        let mut records = Vec::with_capacity(page.len());
        for (seq, text) in (from..).zip(page) {
            // A blob can be stored only once its log exists.
            if self.head == 0 && seq > 1 && self.has_blobs(&text) {
                break;
            }
            records.push(self.carry(seq, text, is_new).await?);
        }
        if is_new {
            self.append(records.iter().map(|(text, _)| text.clone()).collect()).await?;
        }
        let mut rest = records.as_slice();
        while !rest.is_empty() {
            let seq = from + (records.len() - rest.len()) as u64;
            let page = self.target.read(self.io, seq, rest.len() as u32, PAGE_BYTES).await?;
            let stored =
                page.filter(|page| page.log_id == self.mark.log_id).map(|page| page.records).unwrap_or_default();
            // What the source has lost since an earlier run is no reason to doubt the copy.
            let same = rest.iter().zip(&stored).take_while(|((text, is_sound), there)| text == *there || !is_sound);
            let same = same.count();
            if same == 0 {
                let message = format!("The target's copy differs at entry {seq}. {START_OVER}");
                return Err(Error::new(Code::LogDamaged, message));
            }
            rest = &rest[same..];
        }
        Ok(records.len() as u64)
    }

    fn is_too_long(&self, text: &str) -> bool {
        text.len() > self.target.limits.value_bytes as usize
    }

    fn has_blobs(&self, text: &str) -> bool {
        record::is_spilled(text) || mentions_marker(text) || self.is_too_long(text)
    }

    /// Gives the target the blobs of a record. Gives the record as the target is to hold it, and whether it is sound.
    async fn carry(&mut self, seq: u64, text: String, is_new: bool) -> Result<(String, bool)> {
        if seq > 1 && !self.has_blobs(&text) && is_intact(&text) {
            return Ok((text, true));
        }
        let entry = match record::decode(seq, text.clone())? {
            Decoded::Entry(entry) => entry,
            Decoded::Spilled { sha256, bytes } => {
                let Some(whole) = self.source_blob(seq, &sha256, bytes).await? else { return Ok((text, true)) };
                self.put_blob(&sha256, &whole, is_new).await?;
                let Decoded::Entry(entry) = record::decode(seq, whole)? else { return Ok((text, true)) };
                entry
            }
        };
        if entry.kind == Kind::Damaged && !is_intact(&text) {
            self.warn(&format!("Entry {seq} is damaged."));
            // What is left of it may help a person to mend it, if a store can hold it.
            let is_line = text.starts_with("{\"seq\":") && !text.contains(['\0', '\n']) && !self.is_too_long(&text);
            return Ok((if is_line { text } else { record::encode(seq, "", 0, &Kind::Damaged) }, false));
        }
        for blob in blobs_in(&entry) {
            if self.blobs.insert(blob.sha256.clone())
                && let Some(data) = self.source_blob(seq, &blob.sha256, blob.bytes).await?
            {
                self.put_blob(&blob.sha256, &data, is_new).await?;
            }
        }
        if !self.is_too_long(&text) {
            return Ok((text, true));
        }
        let sha256 = crate::log::store::sha256(&text);
        self.put_blob(&sha256, &text, is_new).await?;
        Ok((record::encode_spilled(&entry, &sha256, text.len()), true))
    }

    async fn source_blob(&self, seq: u64, sha256: &str, bytes: u64) -> Result<Option<String>> {
        let blob = self.source.get_blob(self.io, sha256, bytes).await?;
        if blob.is_none() {
            // A redaction or a deletion takes blobs too, and is no damage.
            self.source_page(1, 1).await?;
            self.warn(&format!("The source has lost a blob of entry {seq}."));
        }
        Ok(blob)
    }

    /// One that an earlier run stored is written again only if the target has lost it.
    async fn put_blob(&self, sha256: &str, text: &str, is_new: bool) -> Result<()> {
        let is_there =
            async || Ok::<_, Error>(self.target.get_blob(self.io, sha256, text.len() as u64).await?.is_some());
        if !is_new && is_there().await? {
            return Ok(());
        }
        self.target.put_blob(self.io, &self.mark.log_id, text).await?;
        let message = format!("The target did not keep the blob {sha256}. Run its store through turnlog/testing.");
        is_there().await?.then_some(()).ok_or_else(|| Error::new(Code::LogDamaged, message))
    }

    async fn append(&mut self, records: Vec<String>) -> Result<()> {
        let (address, log_id, seq) = (self.target.address.clone(), self.mark.log_id.clone(), self.head + 1);
        self.head += records.len() as u64;
        let card = (seq == 1 || self.head == self.mark.head).then(|| self.card.text.raw().to_owned());
        let effect = Effect::Append { address, log_id, seq, records, time: self.card.time, card };
        match self.target.perform(self.io, "append", effect).await? {
            Reply::Flag(true) => Ok(()),
            _ => Err(Error::new(
                Code::WriteConflict,
                "Another writer changed it at the target. Stop that, and copy again.",
            )),
        }
    }

    fn warn(&self, message: &str) {
        self.io.warn(format!("In {}: {message}", self.source.address.to_json()));
    }
}

fn changed() -> Error {
    Error::new(Code::SessionGone, "The session changed while it was being copied.")
}
