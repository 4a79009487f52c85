//! Opens a log from its snapshot and the entries after that.

use std::rc::Rc;

use super::combined::Also;
use super::entry::Kind;
use super::reader::{PAGE_BYTES, PAGE_RECORDS};
use super::recent::{BRIDGED_ENTRIES_MAX, Recent};
use super::record::{self, Decoded};
use super::snapshot::{self, Snapshot};
use super::{Log, Place, State};
use crate::effect::{Io, Page};
use crate::error::{Code, Error, Result};
use crate::json::ToJson;

const POINTED_MAX: usize = 64;
const LEADING_ENTRIES_MAX: u64 = 4;

/// What is about to be wanted of a log. Opening reads it in the call that it has to make anyway.
#[derive(Clone, Copy, PartialEq)]
pub enum Ahead {
    Nothing,
    Settings,
    /// The settings and the live context.
    Context,
}

impl Log {
    /// `None` if nothing is stored there. Writes nothing.
    pub async fn open(io: &Io, place: &Place) -> Result<Option<Self>> {
        Self::open_with(io, place, Ahead::Nothing).await
    }

    /// Like [`open`](Self::open), where an absent log is an error.
    pub async fn open_existing(io: &Io, place: &Place) -> Result<Self> {
        Self::open(io, place).await?.ok_or_else(|| place.not_found())
    }

    pub async fn open_with(io: &Io, place: &Place, ahead: Ahead) -> Result<Option<Self>> {
        if let Some(log) = Self::open_from_snapshot(io, place, ahead).await? {
            return Ok(Some(log));
        }
        let Some(page) = place.read(io, 1, PAGE_RECORDS, PAGE_BYTES).await? else { return Ok(None) };
        if page.head == 0 {
            let (address, damage) = (place.address.to_json(), page.damage.join(" "));
            let message = format!(
                "The log at {address} has lost its first entry. {damage} Import its file to recover the rest, or \
                 restore it, or delete it."
            );
            return Err(Error::new(Code::LogDamaged, message));
        }
        let mut log = Self::empty(place.clone(), &page.log_id);
        let page = log.reader.check(Some(page), 1, PAGE_RECORDS)?;
        log.catch_up(io, page).await?;
        Ok(Some(log))
    }

    async fn open_from_snapshot(io: &Io, place: &Place, ahead: Ahead) -> Result<Option<Self>> {
        let Some(stored) = place.get_cached(io, snapshot::NAME).await else { return Ok(None) };
        let Some(Snapshot { log_id, head_id, state }) = snapshot::decode(&stored) else { return Ok(None) };
        let from = if ahead == Ahead::Context { context_start(&state) } else { state.head };
        let pointed = pointed_before(&state, ahead, from);
        let read = match ahead {
            Ahead::Nothing => tail(io, place, from).await?.map(|page| (page, Also::default())),
            _ => place.read_also(io, from, &pointed, snapshot::NAME).await?,
        };
        let Some((mut page, also)) = read.filter(|(page, _)| page.log_id == log_id) else { return Ok(None) };
        let mut older: Vec<_> = page.records.drain(..page.records.len().min((state.head - from) as usize)).collect();
        // What an opening reports as damaged must not depend on how far back it has read.
        if from < state.head && (page.records.is_empty() || !page.damage.is_empty()) {
            let Some(own) = tail(io, place, state.head).await?.filter(|own| own.log_id == log_id) else {
                return Ok(None);
            };
            page = own;
        }
        if !page.records.first().is_some_and(|first| record::has_id(first, state.head, &head_id)) {
            return Ok(None);
        }
        let last = page.records.remove(0);
        older.extend((from + older.len() as u64 == state.head).then_some(last));

        let recent = Recent::read_ahead(from, older).into();
        let mut log = Self { state, head_id, recent, ..Self::empty(place.clone(), &log_id) };
        let (turn, words) = (log.branch().turn.index, snapshot::words_of(&log.state));
        for (seq, text) in pointed.into_iter().zip(also.records) {
            if let Ok(Decoded::Entry(entry)) = record::decode(seq, text)
                && entry.kind != Kind::Damaged
            {
                log.pointed.insert(seq, Rc::new(entry));
            }
        }
        log.catch_up(io, page).await?;
        // A snapshot that has missed the start of a turn may have been dropped from its append.
        let may_carry = also.value.as_deref() == Some(stored.raw()) && log.branch().turn.index == turn;
        log.writes.carried_words = may_carry.then_some(words);
        Ok(Some(log))
    }
}

impl Place {
    pub fn not_found(&self) -> Error {
        let message = format!("No session is stored at {}. Check the address, or create it.", self.address.to_json());
        Error::new(Code::SessionNotFound, message)
    }
}

async fn tail(io: &Io, place: &Place, from: u64) -> Result<Option<Page>> {
    place.read(io, from, PAGE_RECORDS, PAGE_BYTES).await
}

/// Where the live context begins, if a read from there on would bring little else. Otherwise it is the head.
fn context_start(state: &State) -> u64 {
    let live = state.live();
    let from = live.first().map_or(state.head, |(from, _)| state.head.min(*from)).max(1);
    let (span, wanted) = (state.head - from, live.iter().map(|(from, to)| (to + 1).saturating_sub(*from)).sum::<u64>());
    match from {
        _ if state.has_gap()
            || span >= PAGE_RECORDS.into()
            || span > wanted + live.len() as u64 * BRIDGED_ENTRIES_MAX =>
        {
            state.head
        }
        // Only the settings come before it, and a page of the transcript reads them too.
        ..=LEADING_ENTRIES_MAX if state.branch.compaction == 0 => 1,
        _ => from,
    }
}

/// The entries before the `seq` `from` that are about to be wanted.
fn pointed_before(state: &State, ahead: Ahead, from: u64) -> Vec<u64> {
    let branch = &state.branch;
    let mut seqs: Vec<_> = state.settings.values().copied().collect();
    if ahead == Ahead::Context {
        seqs.extend(branch.preamble.iter().chain(&*branch.kept_verbatim()).chain([&branch.compaction, &branch.mask]));
    }
    seqs.retain(|seq| (1..from).contains(seq));
    seqs.sort_unstable();
    seqs.dedup();
    seqs.truncate(POINTED_MAX);
    seqs
}
