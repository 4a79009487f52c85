//! Search and reading over the whole log, for people and for the model.

mod literal;
mod ranked;
mod readable;
pub mod tenant;
pub mod tools;

use serde::{Deserialize, Serialize};

use self::readable::{Readable, Searcher};
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::limits::QUERY_BYTES_MAX;
use crate::log::{Log, Range, Reader};
use crate::model::message::Role;
use crate::model::word::words;
use crate::request::compaction::text;
use crate::session::Handle;

const READ_CHARS: usize = 8000;
const EXCERPT_BEFORE_BYTES: usize = 80;
const EXCERPT_AFTER_BYTES: usize = 160;

words! {
    /// What kind of entry a hit is.
    pub enum HitRole {
        /// The harness's instructions.
        System = "system",
        /// The user's message.
        User = "user",
        /// The model's message.
        Assistant = "assistant",
        /// Results of tools.
        Tool = "tool",
        /// A summary that came with an import.
        Summary = "summary",
        /// A sub-agent's result.
        Subagent = "subagent",
        /// A custom entry.
        Custom = "custom",
        /// A change to what the transcript shows of a message.
        Amendment = "amendment",
    }
}

impl From<Role> for HitRole {
    fn from(role: Role) -> Self {
        match role {
            Role::System => Self::System,
            Role::User => Self::User,
            Role::Assistant => Self::Assistant,
            Role::Tool => Self::Tool,
        }
    }
}

/// Matches in the whole log: newest first, or best first if the search is ranked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchResult {
    /// One for each entry that matches.
    pub hits: Vec<SearchHit>,
    /// Pass it on for the next page. Null if there is none, as always in a ranked search.
    pub before: Option<u64>,
}

/// An entry that matches.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SearchHit {
    /// The entry. If an amendment matches, this is the entry that it amends.
    pub seq: u64,
    /// A message's role, or `summary`, `subagent`, `custom` or `amendment`.
    pub role: String,
    /// One line around the match, or around the best passage.
    pub excerpt: String,
    /// Where that lies in the text that `read` gives.
    pub offset: u64,
}

/// A stretch of one entry's text. Offsets count characters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct EntryText {
    /// The entry.
    pub seq: u64,
    /// A message's role, or `summary`, `subagent`, `custom` or `amendment`.
    pub role: String,
    /// At most 8,000 characters.
    pub text: String,
    /// Where the stretch starts.
    pub offset: u64,
    /// The offset of the next stretch. Null at the end.
    pub next: Option<u64>,
    /// The length of the entry's whole text.
    pub length: u64,
}

/// The entries that no rewind had undone when this was made. Using it needs no lock on the session.
struct Archive {
    reader: Reader,
    standing: Vec<Range>,
}

/// Which entries a search may give.
#[derive(Clone, Copy)]
pub struct Wanted {
    /// Above 0.
    pub limit: usize,
    pub before: Option<u64>,
    pub role: Option<HitRole>,
}

pub async fn search(handle: &Handle, io: &Io, text: &str, is_ranked: bool, wanted: Wanted) -> Result<SearchResult> {
    check_query(text)?;
    let archive = Archive::of(&handle.synced(io).await?.log);
    if is_ranked {
        return Ok(SearchResult { hits: archive.best(io, text, Searcher::Person, wanted).await?, before: None });
    }
    archive.newest(io, text, Searcher::Person, wanted).await
}

pub async fn read(handle: &Handle, io: &Io, seq: u64, offset: u64) -> Result<EntryText> {
    let archive = Archive::of(&handle.synced(io).await?.log);
    archive.read(io, seq, Searcher::Person, offset, READ_CHARS).await
}

impl Archive {
    fn of(log: &Log) -> Self {
        Self { reader: log.reader.clone(), standing: log.state().standing(1, log.head()) }
    }

    fn standing_within(&self, from: u64, to: u64) -> Vec<Range> {
        let ranges = self.standing.iter().map(|(start, end)| (from.max(*start), to.min(*end)));
        ranges.filter(|(start, end)| start <= end).collect()
    }

    /// The last `seq` that a search may give.
    fn last(&self, before: Option<u64>) -> u64 {
        let head = self.standing.last().map_or(0, |(_, to)| *to);
        before.map_or(head, |before| before.saturating_sub(1).min(head))
    }

    async fn read(&self, io: &Io, seq: u64, searcher: Searcher, offset: u64, chars: usize) -> Result<EntryText> {
        let stands = !self.standing_within(seq, seq).is_empty();
        let entry = if stands { Some(self.reader.entry(io, seq).await?) } else { None };
        if entry.as_ref().is_some_and(|entry| entry.record.is_null()) {
            return Err(Error::new(Code::LogDamaged, format!("Entry {seq} is damaged, and cannot be read.")));
        }
        let Some(Readable { role, text, .. }) = entry.and_then(|entry| Readable::of(&entry, searcher)) else {
            let message = format!("Entry {seq} holds no message. Use a seq that a search or a summary gave.");
            return Err(Error::new(Code::UnknownEntry, message));
        };
        let length = text.chars().count() as u64;
        let start = offset.min(length);
        let next = Some(start + chars as u64).filter(|next| *next < length);
        let text = text.chars().skip(start as usize).take(chars).collect();
        Ok(EntryText { seq, role: role.as_str().into(), text, offset, next, length })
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

impl Wanted {
    fn takes(&self, role: HitRole) -> bool {
        self.role.is_none_or(|wanted| wanted == role)
    }
}

impl SearchHit {
    /// The hit for these bytes of the entry's text.
    fn new(Readable { seq, role, text, .. }: &Readable, found: std::ops::Range<usize>) -> Self {
        let from = text.ceil_char_boundary(found.start.saturating_sub(EXCERPT_BEFORE_BYTES));
        let to = text.floor_char_boundary(found.end + EXCERPT_AFTER_BYTES);
        let line = text::single_spaced(&text::drop_controls(&text[from..to]));
        let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
        let excerpt = format!("{}{line}{}", ellipsis(from > 0), ellipsis(to < text.len()));
        Self { seq: *seq, role: role.as_str().into(), excerpt, offset: text[..found.start].chars().count() as u64 }
    }
}
