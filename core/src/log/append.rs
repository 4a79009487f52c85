//! The one write path: compare-and-append, then the caches that follow from it.

use std::rc::Rc;

use super::combined::Batch;
use super::entry::{Draft, Entry, Kind};
use super::index::{SEGMENT_ENTRIES, new_id, seq_in_id};
use super::reader::PAGE_RECORDS;
use super::record::{self, Decoded};
use super::store::Place;
use super::{Log, lookup, snapshot};
use crate::effect::{Io, Page, seldom};
use crate::error::{Code, Error, Result};
use crate::json::{Json, ToJson};

const LOG_ID_CHARS: usize = 20;
// Each conflict means that another writer got through, so this is reached only by starvation or a broken store.
const CONFLICTS_MAX: u32 = 10_000;
const CONFLICTS_WITHOUT_PROGRESS_MAX: u32 = 50;
// Opening folds at most this much on top of the snapshot.
const SNAPSHOT_EVERY_BYTES: usize = 64 << 10;
const SMALL_SNAPSHOT_BYTES: usize = 1 << 10;
pub(super) const BLOB_BYTES_MIN: usize = 1 << 10;
/// A shorter record is not worth a write and a read of its own.
const SPILLED_BYTES_MIN: usize = 64 << 10;

/// What a handle counts of its own appends.
#[derive(Default)]
pub(super) struct Writes {
    conflicts: u32,
    conflicts_without_progress: u32,
    /// What this handle has appended since its last snapshot. A handle that only reads never saves one.
    unsaved_bytes: usize,
    snapshot_bytes: usize,
    /// Present if the store has shown that it takes a snapshot with an append. It is a hash of the caller's words in the
    /// snapshot that showed it. Other words go by `put`, which a wrapper may have begun to encipher since that was saved.
    pub carried_words: Option<u64>,
}

impl Writes {
    /// A snapshot is saved only after as many bytes of entries as it has itself, so it at most doubles the writes.
    fn pay_for_snapshot(&self, further_bytes: usize) -> bool {
        (self.unsaved_bytes + further_bytes).max(SMALL_SNAPSHOT_BYTES) >= self.snapshot_bytes
    }
}

impl Log {
    /// Makes a log that starts with `drafts`. `None` if there is one at that place already.
    pub async fn create(io: &Io, place: &Place, drafts: Vec<Draft>) -> Result<Option<Self>> {
        Self::create_copy(io, place, drafts, 0).await
    }

    /// Like [`create`](Self::create), for a log that is unfinished until it has `copies` entries.
    pub async fn create_copy(io: &Io, place: &Place, drafts: Vec<Draft>, copies: u64) -> Result<Option<Self>> {
        let log_id = io.random_id(LOG_ID_CHARS);
        let mut log = Self::empty(place.clone(), &log_id);
        let start = Kind::Start { log_id, address: Json::of(&place.address), copies };
        // A blob can be stored only once its log exists, so an entry that needs one goes into a second batch.
        let fits = |draft: &&Draft| record::encode(0, "", 0, &draft.kind).len() < place.limits.value_bytes as usize / 2;
        let (first, rest) = drafts.split_at(drafts.iter().take_while(fits).count());
        let first_io = if rest.is_empty() { io } else { &io.without_key() };
        match log.try_append(first_io, [start.into()].into_iter().chain(first.iter().cloned()).collect()).await {
            Ok(Some(_)) => {}
            Ok(None) => return Ok(None),
            Err(error) if error.code == Code::SessionGone => return Ok(None),
            Err(error) => return Err(error),
        }
        while log.try_append(io, rest.to_vec()).await?.is_none() {}
        Ok(Some(log))
    }

    /// Appends `drafts` after the head that this handle knows, all or none, and gives their entries.
    ///
    /// `None` means that another writer came first. The log has then caught up, and the caller decides afresh whether
    /// its operation still makes sense.
    pub async fn try_append(&mut self, io: &Io, drafts: Vec<Draft>) -> Result<Option<Vec<Rc<Entry>>>> {
        if drafts.is_empty() {
            self.loose_media.clear();
            return Ok(Some(Vec::new()));
        }
        let drafts = match io.due_key() {
            Some(key) => seldom(self.with_receipt(io, key, drafts)).await?,
            None => drafts,
        };
        let (entries, records) = self.encode(io, drafts).await?;
        let (time, card) = self.card(io, &entries).await?;
        let batch = Batch { log_id: self.reader.stored_id.to_string(), seq: self.head() + 1, records, time, card };
        let carried = self.snapshot_to_carry(&entries);
        let cache = carried.as_deref().map(|text| (snapshot::NAME, text));
        match self.reader.place.append(io, batch, cache).await {
            Ok(true) => Ok(Some(self.acknowledge(io, entries, carried).await)),
            outcome => seldom(self.resolve_unacknowledged(io, entries, outcome.err())).await,
        }
    }

    /// The snapshot that is due if `entries` begin or end a turn.
    fn snapshot_to_carry(&self, entries: &[Rc<Entry>]) -> Option<String> {
        let (mut turn, bytes) = (self.branch().turn, entries.iter().map(|entry| entry.record.raw().len()).sum());
        entries.iter().for_each(|entry| turn.apply(&entry.kind));
        // A long batch would be copied once more on its way.
        let may_carry = self.writes.carried_words.is_some() && bytes < SPILLED_BYTES_MIN;
        if !may_carry || turn == self.branch().turn || !self.writes.pay_for_snapshot(bytes) {
            return None;
        }
        let mut state = self.state.clone();
        entries.iter().for_each(|entry| state.apply(entry));
        let text = snapshot::encode(&self.reader.stored_id, &entries.last()?.id, &state);
        let has_same_words = self.writes.carried_words == Some(snapshot::words_of(&state));
        (has_same_words && text.len() <= self.reader.place.cached_bytes()).then_some(text)
    }

    /// Whether a message of this size is sure to be written only by its append, and not ahead of it as a blob.
    pub fn is_short(&self, bytes: usize) -> bool {
        2 * bytes < SPILLED_BYTES_MIN.min(self.reader.place.limits.value_bytes as usize)
    }

    async fn encode(&self, io: &Io, drafts: Vec<Draft>) -> Result<(Vec<Rc<Entry>>, Vec<String>)> {
        let (mut entries, mut records) = (Vec::with_capacity(drafts.len()), Vec::with_capacity(drafts.len()));
        let (mut turn, limits) = (self.branch().turn, self.reader.place.limits);
        // A blob can be stored only once its log exists.
        let mut room = limits.batch_bytes.filter(|_| self.head() > 0).unwrap_or(u64::MAX);
        for (seq, Draft { id, time, mut kind }) in (self.head() + 1..).zip(drafts) {
            turn.apply(&kind);
            if let Kind::Message(message) = &mut kind {
                message.turn = turn.index;
            }
            let id = id.unwrap_or_else(|| new_id(io, seq));
            let text = record::encode(seq, &id, time.unwrap_or(io.now_ms()), &kind);
            drop(kind);
            // The fold takes the decoded record and not the draft, so this handle sees exactly what a reopened one will.
            let Decoded::Entry(entry) = record::decode_own(seq, text)? else { continue };
            let text = entry.record.raw();
            let fits = text.len() <= limits.value_bytes as usize
                && (text.len() < SPILLED_BYTES_MIN || text.len() as u64 <= room);
            records.push(if fits && !self.is_passing_setting(&entry) {
                room = room.saturating_sub(text.len() as u64);
                text.to_owned()
            } else {
                let sha256 = seldom(self.reader.put_blob(io, text)).await?;
                record::encode_spilled(&entry, &sha256, text.len())
            });
            entries.push(Rc::new(entry));
        }
        Ok((entries, records))
    }

    /// Whether `entry` is a long change of a setting that has changed within the live context before, as a system
    /// prompt with the time in it does. Between the messages, each such entry would be read with them at every opening.
    fn is_passing_setting(&self, entry: &Entry) -> bool {
        let Kind::Settings { changed, .. } = &entry.kind else { return false };
        let first_kept = self.branch().first_kept;
        let has_changed = |name: &str| first_kept > 0 && self.state.settings.get(name) > Some(&first_kept);
        changed.raw().len() >= BLOB_BYTES_MIN && changed.entries().any(|(name, _)| has_changed(&name))
    }

    /// Finds out what became of a batch that was not acknowledged. It may have landed all the same.
    async fn resolve_unacknowledged(
        &mut self,
        io: &Io,
        entries: Vec<Rc<Entry>>,
        failure: Option<Error>,
    ) -> Result<Option<Vec<Rc<Entry>>>> {
        let head = self.head();
        let page = match self.reader.page(io, head + 1, PAGE_RECORDS).await {
            Ok(page) => page,
            Err(error) if error.code == Code::SessionGone && head > 0 => return Err(error),
            Err(error) => return Err(failure.unwrap_or(error)),
        };
        // Another writer may have made the very same batch, unless an entry has an id of this one's making.
        let may_be_own = failure.is_some() || last_with_random_id(&entries).is_some();
        if may_be_own && self.continues_with(io, &page, &entries).await? {
            return Ok(Some(self.acknowledge(io, entries, None).await));
        }
        if let Some(error) = failure {
            return Err(error);
        }
        self.take_news(io, page).await?;
        self.writes.conflicts += 1;
        self.writes.conflicts_without_progress += u32::from(self.head() == head);
        if self.writes.conflicts > CONFLICTS_MAX
            || self.writes.conflicts_without_progress > CONFLICTS_WITHOUT_PROGRESS_MAX
        {
            let attempts = std::mem::take(&mut self.writes).conflicts;
            let message = format!(
                "The store refused the append {attempts} times in a row, and nothing was written. Try again; if no \
                 other writer is at work, run the store through turnlog/testing."
            );
            return Err(Error::new(Code::WriteConflict, message));
        }
        Ok(None)
    }

    /// Whether `page` begins with this batch. Two batches can have the same ids of their callers', so the last entry
    /// with a random id is compared too, or else the very last.
    async fn continues_with(&self, io: &Io, page: &Page, entries: &[Rc<Entry>]) -> Result<bool> {
        let last = last_with_random_id(entries).or(entries.last());
        let (Some(text), Some(first), Some(last)) = (page.records.first(), entries.first(), last) else {
            return Ok(false);
        };
        // The batch may have landed and been redacted since.
        let is_same = |stored: Entry, own: &Entry| match self.reader.is_replaced_in(page) {
            true => stored.id == own.id && stored.time == own.time,
            false => stored.record == own.record,
        };
        Ok(record::has_id(text, first.seq, &first.id)
            && is_same(self.reader.decode(io, first.seq, text.clone()).await?, first)
            && (first.seq == last.seq || is_same(self.reader.entry(io, last.seq).await?, last)))
    }

    /// Folds a batch that the store has taken, and saves the caches that are due. `carried` is the snapshot that went
    /// with it.
    async fn acknowledge(&mut self, io: &Io, entries: Vec<Rc<Entry>>, carried: Option<String>) -> Vec<Rc<Entry>> {
        (self.writes.conflicts, self.writes.conflicts_without_progress) = (0, 0);
        self.checked_at = io.now_ms();
        self.loose_media.clear();
        io.due_key().inspect(|key| key.is_due.set(false));
        let turn = self.branch().turn;
        let mut rewritten = false;
        for entry in &entries {
            self.writes.unsaved_bytes += entry.record.raw().len();
            rewritten |= matches!(entry.kind, Kind::Compaction(_) | Kind::Ready { .. });
            self.fold(entry.clone());
            if entry.seq % SEGMENT_ENTRIES == 0 {
                seldom(self.seal_segment(io)).await;
            }
        }
        let due_bytes = if self.branch().turn == turn { SNAPSHOT_EVERY_BYTES } else { 0 };
        if rewritten {
            seldom(self.save_snapshot(io)).await;
        } else if let Some(text) = carried {
            (self.writes.unsaved_bytes, self.writes.snapshot_bytes) = (0, text.len());
        } else if self.writes.unsaved_bytes >= due_bytes && self.writes.pay_for_snapshot(0) {
            io.spawn(self.save_snapshot(io));
        }
        entries
    }

    /// Saves the index and a checkpoint for the segment that has just filled.
    async fn seal_segment(&mut self, io: &Io) {
        // The batch is durable, so nothing may fail it now; whatever is not saved is built again when it is wanted.
        let _ = self.index.seal(io, &self.reader, &self.state).await;
        lookup::save_checkpoint(io, &self.reader, &self.head_id, &self.state).await;
    }

    /// Saves the state as it is now, at best effort, if this handle has written since it last did.
    pub fn save_snapshot(&mut self, io: &Io) -> impl Future<Output = ()> + use<> {
        let is_due = std::mem::take(&mut self.writes.unsaved_bytes) > 0;
        let text = is_due.then(|| snapshot::encode(&self.reader.stored_id, &self.head_id, &self.state));
        self.writes.snapshot_bytes = text.as_ref().map_or(self.writes.snapshot_bytes, String::len);
        let (io, reader) = (io.clone(), self.reader.clone());
        async move {
            if let Some(text) = text {
                reader.put_cached(&io, snapshot::NAME, &text).await;
            }
        }
    }

    /// Saves the state although this handle may only have read, since the stored snapshot lacks a part of it.
    pub(super) async fn replace_snapshot(&mut self, io: &Io) {
        self.writes.unsaved_bytes += 1;
        self.save_snapshot(io).await;
    }

    /// Refuses a log that an import or fork has not finished.
    pub fn require_ready(&self) -> Result<()> {
        if !self.state.copying && self.head() >= self.state.copies {
            return Ok(());
        }
        let address = self.reader.place.address.to_json();
        let message =
            format!("An import or fork into {address} has not finished. Run it again, or delete the session.");
        Err(Error::new(Code::SessionIncomplete, message))
    }
}

fn last_with_random_id(entries: &[Rc<Entry>]) -> Option<&Rc<Entry>> {
    entries.iter().rfind(|entry| seq_in_id(&entry.id) == Some(entry.seq))
}
