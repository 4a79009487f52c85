//! Search and reading over the whole log, for people and for the model.

mod query;
mod readable;
pub mod tools;

use crate::effect::{Io, both};
use crate::json::{Json, Object, ToJson};
use crate::limits::QUERY_BYTES_MAX;
use crate::log::entry::Entry;
use crate::log::{Log, Range, Reader, record};
use crate::model::args;
use crate::model::error::{Code, Error, Result};
use crate::session::Handle;
use query::Query;
use readable::{Readable, Searcher};

const HITS: usize = 50;
const READ_CHARS: usize = 8000;
/// Blocks double from here, so a recent hit is found at once and a miss costs few reads.
const FIRST_BLOCK_ENTRIES: u64 = 128;
const BLOCK_ENTRIES_MAX: u64 = 16_384;
/// The halves of such a block are read side by side, so that one is searched while the store reads the other.
const SPLIT_BLOCK_ENTRIES_MIN: u64 = 512;

/// The entries that stand, as they were when it was made. Using it needs no lock on the session.
struct Archive {
    reader: Reader,
    standing: Vec<Range>,
}

struct Hit {
    /// Of the matching entry; an amendment's hit names its target.
    found_at: u64,
    seq: u64,
    role: &'static str,
    offset: usize,
    excerpt: String,
}

struct Hits {
    newest_first: Vec<Hit>,
    /// Where the next page starts.
    before: Option<u64>,
}

struct Passage {
    role: &'static str,
    text: String,
    next: Option<usize>,
    length: usize,
}

pub async fn search(handle: &Handle, io: &Io, args: &Json) -> Result<Object> {
    let text = args::required_string(args, "text")?;
    check_query(&text)?;
    let (limit, before) = (args::limit(args, HITS)?, args::number(args, "before")?);
    let archive = Archive::of(&handle.synced(io).await?.log);
    let hits = archive.find(io, Query::phrase(&text), Searcher::Person, limit, before).await?;
    Ok(Object::new().field("hits", &hits.newest_first).field("before", &hits.before))
}

pub async fn read(handle: &Handle, io: &Io, args: &Json) -> Result<Object> {
    let seq = args::number(args, "seq")?.ok_or_else(|| args::wrong("seq", "an entry's number", &Json::NULL))?;
    let offset = args::number(args, "offset")?.unwrap_or_default();
    let archive = Archive::of(&handle.synced(io).await?.log);
    let Passage { role, text, next, length } = archive.passage(io, seq, Searcher::Person, offset, READ_CHARS).await?;
    let passage = Object::new().field("seq", &seq).field("role", role).field("text", &text);
    Ok(passage.field("offset", &offset).field("next", &next).field("length", &length))
}

impl Archive {
    fn of(log: &Log) -> Self {
        Self { reader: log.reader.clone(), standing: log.state().standing(1, log.head()) }
    }

    fn standing_within(&self, from: u64, to: u64) -> Vec<Range> {
        let ranges = self.standing.iter().map(|(start, end)| (from.max(*start), to.min(*end)));
        ranges.filter(|(start, end)| start <= end).collect()
    }

    async fn find(&self, io: &Io, query: Query, searcher: Searcher, limit: usize, before: Option<u64>) -> Result<Hits> {
        let head = self.standing.last().map_or(0, |(_, to)| *to);
        let mut to = before.map_or(head, |before| before.saturating_sub(1).min(head));
        let (mut hits, mut block) = (Vec::new(), FIRST_BLOCK_ENTRIES);
        while to > 0 && hits.len() <= limit {
            let from = to.saturating_sub(block) + 1;
            let wanted = limit + 1 - hits.len();
            let middle = if block < SPLIT_BLOCK_ENTRIES_MIN { from } else { from.midpoint(to) };
            let part = |from, to| self.newest_hits(io, (from, to), &query, searcher, wanted);
            let (mut newer, older) = both(part(middle, to), part(from, middle - 1)).await?;
            hits.append(&mut newer);
            hits.append(&mut older?);
            (to, block) = (from - 1, (block * 2).min(BLOCK_ENTRIES_MAX));
        }
        let before = hits.get(limit - 1).filter(|_| hits.len() > limit).map(|last| last.found_at);
        hits.truncate(limit);
        Ok(Hits { newest_first: hits, before })
    }

    /// Newest first.
    async fn newest_hits(
        &self,
        io: &Io,
        range: Range,
        query: &Query,
        searcher: Searcher,
        limit: usize,
    ) -> Result<Vec<Hit>> {
        let (mut scan, mut hits) = (self.reader.scan(self.standing_within(range.0, range.1)), Vec::new());
        while let Some((seq, text)) = scan.next_record(io).await? {
            if !query.may_match(&text) && !record::is_spilled(&text) {
                continue;
            }
            if let Some(hit) = Hit::of(&self.reader.decode(io, seq, text).await?, query, searcher) {
                hits.insert(0, hit);
                hits.truncate(limit);
            }
        }
        Ok(hits)
    }

    async fn passage(&self, io: &Io, seq: u64, searcher: Searcher, offset: u64, chars: usize) -> Result<Passage> {
        let stands = !self.standing_within(seq, seq).is_empty();
        let entry = if stands { Some(self.reader.entry(io, seq).await?) } else { None };
        if entry.as_ref().is_some_and(|entry| entry.record.is_null()) {
            return Err(Error::new(Code::LogDamaged, format!("Entry {seq} is damaged, and cannot be read.")));
        }
        let Some(Readable { role, text, .. }) = entry.and_then(|entry| Readable::of(&entry, searcher)) else {
            let message = format!("Entry {seq} holds no message. Use a seq that a search or a summary gave.");
            return Err(Error::new(Code::UnknownEntry, message));
        };
        let length = text.chars().count();
        let offset = offset.min(length as u64) as usize;
        let next = Some(offset + chars).filter(|next| *next < length);
        Ok(Passage { role, text: text.chars().skip(offset).take(chars).collect(), next, length })
    }
}

fn check_query(text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(Error::invalid_argument("The text to search for is blank. Give at least one character."));
    }
    if text.len() > QUERY_BYTES_MAX {
        let message = format!("The text to search for is over {QUERY_BYTES_MAX} bytes. Search for a part of it.");
        return Err(Error::new(Code::LimitExceeded, message));
    }
    Ok(())
}

impl Hit {
    fn of(entry: &Entry, query: &Query, searcher: Searcher) -> Option<Self> {
        let Readable { seq, role, text } = Readable::for_search(entry, searcher)?;
        let (offset, excerpt) = query.find(&text)?;
        Some(Self { found_at: entry.seq, seq, role, offset, excerpt })
    }
}

impl ToJson for Hit {
    fn write_json(&self, out: &mut String) {
        let hit = Object::new().field("seq", &self.seq).field("role", self.role);
        hit.field("excerpt", &self.excerpt).field("offset", &self.offset).write_json(out);
    }
}
