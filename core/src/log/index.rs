//! Finds entries by id, and amendments by target, at any length of log.
//!
//! The keys of the newest entries are part of the fold's state. Each full segment's are sealed into a value. Sixteen
//! runs merge into one of the next level, split sixteen ways by hash, so every value stays the size of one segment's
//! and a look-up reads one value per run. Values never change, and a missing one is built again from those below it.

use std::collections::BTreeMap;
use std::rc::Rc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::entry::{Entry, Kind};
use super::reader::Reader;
use super::seal::seal;
use super::state::{Range, State};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::json::{Json, Object, ToJson};

pub const SEGMENT_ENTRIES: u64 = 1024;
const FANOUT: u64 = 16;
const LEVEL_MAX: u32 = 7;
// A row is a hash and a `seq` in hex, of fixed widths, so that sorted rows are searched as they are stored.
const HASH_DIGITS: usize = 8;
const ROW_DIGITS: usize = HASH_DIGITS + 9;
const CACHED_VALUES_MAX: usize = 256;
// Neighbours share a key, so that a page of the transcript takes a look-up or two.
const TARGETS_PER_KEY: u64 = 64;
const RANDOM_ID_CHARS: usize = 10;

/// An id that ends in its own `seq` needs no index, and most ids are made here.
pub fn new_id(io: &Io, seq: u64) -> String {
    format!("{}.{seq}", io.random_id(RANDOM_ID_CHARS))
}

pub fn seq_in_id(id: &str) -> Option<u64> {
    id.get(RANDOM_ID_CHARS..)?.strip_prefix('.')?.parse().ok()
}

#[derive(Debug, Clone, Copy)]
pub enum Key {
    Id(u32),
    Amendments(u32),
}

impl Key {
    pub fn id(id: &str) -> Self {
        Self::Id(xxh3_64(id.as_bytes()) as u32)
    }

    fn amendments(group: u64) -> Self {
        Self::Amendments(xxh3_64_with_seed(&group.to_le_bytes(), 1) as u32)
    }

    /// The keys of every amendment to the entries from `from` to `to`.
    pub fn amendments_to(from: u64, to: u64) -> impl Iterator<Item = Self> {
        (from / TARGETS_PER_KEY..=to / TARGETS_PER_KEY).map(Self::amendments)
    }

    fn hash(self) -> u32 {
        let (Self::Id(hash) | Self::Amendments(hash)) = self;
        hash
    }
}

/// The part of the index that lies in the fold's state.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Keys {
    /// The rows of the segment that the head is in.
    rows: String,
    /// From the first to the last entry with such a key. Runs outside are never read, or written.
    ids: Option<Range>,
    amendments: Option<Range>,
}

impl Keys {
    pub fn add(&mut self, entry: &Entry) {
        if entry.seq % SEGMENT_ENTRIES == 1 {
            self.rows.clear();
        }
        if !entry.id.is_empty() && seq_in_id(&entry.id) != Some(entry.seq) {
            self.push(Key::id(&entry.id), entry.seq);
        }
        if let Kind::Amendment { target, .. } = entry.kind {
            self.push(Key::amendments(target / TARGETS_PER_KEY), entry.seq);
        }
    }

    fn push(&mut self, key: Key, seq: u64) {
        self.rows.push_str(&format!("{:08x}{seq:09x}", key.hash()));
        let range = match key {
            Key::Id(_) => &mut self.ids,
            Key::Amendments(_) => &mut self.amendments,
        };
        *range = Some((range.map_or(seq, |(first, _)| first), seq));
    }

    pub fn has_amendments(&self) -> bool {
        self.amendments.is_some()
    }

    fn any_in(&self, run: Run) -> bool {
        run.meets(self.ids) || run.meets(self.amendments)
    }

    pub fn from_json(json: &Json) -> Option<Self> {
        let range = |key| <[u64; 2]>::try_from(json.get(key).numbers()).ok().map(Range::from);
        Some(Self { rows: json.get("rows").as_string()?, ids: range("ids"), amendments: range("amendments") })
    }
}

impl ToJson for Keys {
    fn write_json(&self, out: &mut String) {
        let [ids, amendments] = [self.ids, self.amendments].map(|range| range.map(<[u64; 2]>::from));
        let ranges = Object::new().optional("ids", &ids).optional("amendments", &amendments);
        ranges.field("rows", &self.rows).write_json(out);
    }
}

fn rows(text: &str) -> &[[u8; ROW_DIGITS]] {
    text.as_bytes().as_chunks().0
}

fn sorted<'a>(rows: impl Iterator<Item = &'a [u8; ROW_DIGITS]>) -> Rc<str> {
    let mut rows: Vec<_> = rows.copied().collect();
    rows.sort_unstable();
    String::from_utf8_lossy(rows.as_flattened()).into()
}

fn seq_of(row: &[u8; ROW_DIGITS]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(&row[HASH_DIGITS..]).ok()?, 16).ok()
}

/// The `number`th stretch of 16^`level` segments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    level: u32,
    number: u64,
}

impl Run {
    fn range(self) -> Range {
        let entries = SEGMENT_ENTRIES * FANOUT.pow(self.level);
        (self.number * entries + 1, (self.number + 1) * entries)
    }

    fn meets(self, range: Option<Range>) -> bool {
        range.is_some_and(|(first, last)| first <= self.range().1 && self.range().0 <= last)
    }

    /// The largest run that ends after `segments` segments.
    fn ending_at(segments: u64) -> Self {
        let level = (segments.trailing_zeros() / FANOUT.ilog2()).min(LEVEL_MAX);
        Self { level, number: segments / FANOUT.pow(level) - 1 }
    }
}

/// The sealed values that one handle has seen.
#[derive(Default)]
pub struct Index {
    /// By run and shard: the first `level` hex digits of the hashes in it.
    cached: BTreeMap<(Run, String), Rc<str>>,
}

impl Index {
    /// Each `seq` from `after` on that may have `key`, newest first.
    pub async fn find(&mut self, io: &Io, reader: &Reader, state: &State, key: Key, after: u64) -> Result<Vec<u64>> {
        let range = match key {
            Key::Id(_) => state.keys.ids,
            Key::Amendments(_) => state.keys.amendments,
        };
        let Some((first, last)) = range else { return Ok(Vec::new()) };
        let hash = format!("{:08x}", key.hash());
        let has_key = |row: &&[u8; ROW_DIGITS]| row.starts_with(hash.as_bytes());
        let mut found: Vec<_> = rows(&state.keys.rows).iter().filter(has_key).filter_map(seq_of).collect();
        let mut segments = state.head.saturating_sub(1) / SEGMENT_ENTRIES;
        while segments > 0 {
            let run = Run::ending_at(segments);
            segments -= FANOUT.pow(run.level);
            if run.meets(Some((first.max(after), last))) {
                let value = self.value(io, reader, &state.keys, run, &hash[..run.level as usize]).await?;
                let start = rows(&value).partition_point(|row| row[..HASH_DIGITS] < *hash.as_bytes());
                found.extend(rows(&value)[start..].iter().take_while(has_key).filter_map(seq_of));
            }
        }
        found.sort_unstable();
        found.reverse();
        found.dedup();
        Ok(found)
    }

    /// Saves the segment that `state` has just filled, and each run that ends with it.
    pub async fn seal(&mut self, io: &Io, reader: &Reader, state: &State) -> Result<()> {
        let (keys, segments) = (&state.keys, state.head / SEGMENT_ENTRIES);
        let segment = Run { level: 0, number: segments - 1 };
        if keys.any_in(segment) {
            self.save(io, reader, segment, "", sorted(rows(&keys.rows).iter())).await;
        }
        for level in 1..=Run::ending_at(segments).level {
            let run = Run { level, number: segments / FANOUT.pow(level) - 1 };
            for shard in (0..FANOUT.pow(level)).take_while(|_| keys.any_in(run)) {
                self.build(io, reader, keys, run, &format!("{shard:0width$x}", width = level as usize)).await?;
            }
        }
        Ok(())
    }

    async fn value(&mut self, io: &Io, reader: &Reader, keys: &Keys, run: Run, shard: &str) -> Result<Rc<str>> {
        if let Some(value) = self.cached.get(&(run, shard.to_owned())) {
            return Ok(value.clone());
        }
        let name = name(run, shard);
        let stored = reader.place.get_cached(io, &name).await.unwrap_or_default();
        let [log_id, own_name, rows] = stored.fields(["log", "name", "rows"]);
        if log_id.is(&reader.log_id) && own_name.is(&name) {
            return Ok(self.remember(run, shard, rows.text().into()));
        }
        seldom(self.build(io, reader, keys, run, shard)).await
    }

    async fn build(&mut self, io: &Io, reader: &Reader, keys: &Keys, run: Run, shard: &str) -> Result<Rc<str>> {
        let mut below = Vec::new();
        if let Some(level) = run.level.checked_sub(1) {
            let runs = (0..FANOUT).map(|offset| Run { level, number: run.number * FANOUT + offset });
            for run in runs.filter(|run| keys.any_in(*run)) {
                below.push(self.value(io, reader, keys, run, &shard[..level as usize]).await?);
            }
        } else {
            let (mut segment, mut scan) = (Keys::default(), reader.scan_conversation(vec![run.range()]));
            while let Some(entry) = scan.next(io).await? {
                segment.add(&entry);
            }
            below.push(segment.rows.into());
        }
        let value = sorted(below.iter().flat_map(|value| rows(value)).filter(|row| row.starts_with(shard.as_bytes())));
        Ok(self.save(io, reader, run, shard, value).await)
    }

    async fn save(&mut self, io: &Io, reader: &Reader, run: Run, shard: &str, value: Rc<str>) -> Rc<str> {
        let name = name(run, shard);
        let text = seal(Object::new().field("log", &reader.log_id).field("name", &name).field("rows", &value));
        reader.put_cached(io, &name, &text).await;
        self.remember(run, shard, value)
    }

    fn remember(&mut self, run: Run, shard: &str, value: Rc<str>) -> Rc<str> {
        if self.cached.len() >= CACHED_VALUES_MAX {
            // The highest levels have the most shards, so each is the least likely to be wanted again.
            self.cached.pop_last();
        }
        self.cached.insert((run, shard.to_owned()), value.clone());
        value
    }
}

fn name(run: Run, shard: &str) -> String {
    format!("index-{}-{}-x{shard}", run.level, run.number)
}
