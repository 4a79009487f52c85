//! The search for words or a question, best first. It reads the log once, and decodes only a shortlist.

use super::readable::{Readable, Searcher};
use super::{Archive, HitRole, SearchHit, Wanted, tools};
use crate::effect::Io;
use crate::error::Result;
use crate::log::entry::Entry;
use crate::log::glance::Glance;
use crate::log::{Range, record};
use crate::search::{Candidate, Exactness, Query, Rank, Rarity, Shortlist, Voice};

/// The shortlist is the same for any `limit` up to this, so a smaller one gives the first hits of a larger.
const LIMIT_USUAL: usize = 100;
/// Room for entries that a close reading puts ahead.
pub const SHORTLIST_SPARE: usize = 100;
/// The records that are kept for the close reading. Larger ones are read from the store again.
const KEPT_BYTES_MAX: usize = 8 << 20;
/// Reading so many records for nothing costs less than another call of the store.
const GAP_RECORDS_MAX: u64 = 16;

struct Stored {
    seq: u64,
    record: Option<String>,
}

/// A candidate after its close reading.
pub struct Judged {
    pub hit: SearchHit,
    rank: Rank,
    place: usize,
    matches: bool,
    is_speech: bool,
    is_verbatim: bool,
}

struct Search<'a> {
    archive: &'a Archive,
    io: &'a Io,
    query: Query,
    searcher: Searcher,
    wanted: Wanted,
}

impl Archive {
    pub(super) async fn best(&self, io: &Io, text: &str, searcher: Searcher, wanted: Wanted) -> Result<Vec<SearchHit>> {
        let exactness = if searcher == Searcher::Model { Exactness::Strict } else { Exactness::Inferred };
        let Some(query) = Query::new(text, exactness) else {
            // Symbols alone have nothing to be ranked by.
            return Ok(self.newest(io, text.trim(), searcher, wanted).await?.hits);
        };
        let (mut search, mut is_careful) = (Search { archive: self, io, query, searcher, wanted }, false);
        loop {
            let (candidates, rarity, is_full) = search.shortlist(is_careful).await?.finish();
            let (judged, confirmed) = search.judge(candidates, &rarity).await?;
            // Raw JSON also holds ids, seals and reasoning. Matches in those may have crowded out the real ones.
            if is_careful || !is_full || confirmed >= wanted.limit {
                return Ok(best_of(&judged, wanted.limit).map(|at| judged[at].hit.clone()).collect());
            }
            is_careful = true;
        }
    }
}

impl Search<'_> {
    /// If it `is_careful`, it decodes every record that seems to match.
    async fn shortlist(&mut self, is_careful: bool) -> Result<Shortlist<Stored>> {
        let Self { archive, io, searcher, wanted, .. } = *self;
        let size = shortlist_size(wanted.limit);
        // With a `role`, the match that would vouch for its neighbour is no candidate.
        let mut shortlist = Shortlist::new(&self.query, size, wanted.role.is_none());
        let stored = |seq, role, record: Option<String>| {
            let record = record.filter(|record| record.len() <= kept_record_bytes_max(size));
            wanted.takes(role).then_some(Stored { seq, record })
        };
        let mut scan = archive.reader.scan_conversation(archive.standing_within(1, archive.last(wanted.before)));
        while let Some((seq, text)) = scan.next_record(io).await? {
            if let Some(glance) = Glance::of(&text) {
                let role = glance.role.into();
                let evidence = self.query.skim(glance.body, voice_of(role));
                let may_be_hidden = searcher == Searcher::Model
                    && (glance.may_be_withheld() || (evidence.matches() && tools::may_be_own_traffic(glance.body)));
                if !(may_be_hidden || (is_careful && evidence.matches())) {
                    shortlist.push(evidence, stored(seq, role, Some(text)));
                    continue;
                }
            } else if !record::is_spilled(&text) && !self.query.skim(&text, Voice::Data).matches() {
                continue;
            }
            let entry = archive.reader.decode(io, seq, text).await?;
            if let Some(Readable { role, text, speech, .. }) = Readable::for_search(&entry, searcher) {
                let evidence = self.query.weigh(&text, speech, voice_beside_speech(role));
                shortlist.push(evidence, stored(seq, role, Some(entry.record.raw().into())));
            }
        }
        Ok(shortlist)
    }

    /// Also gives how many of the candidates are what they seemed.
    async fn judge(&mut self, candidates: Vec<Candidate<Stored>>, rarity: &Rarity) -> Result<(Vec<Judged>, usize)> {
        let Self { archive, io, searcher, .. } = *self;
        let missing = candidates.iter().filter(|own| own.item.record.is_none()).map(|own| own.item.seq);
        let mut scan = archive.reader.scan_conversation(ranges_of(missing));
        let (mut judged, mut confirmed) = (Vec::new(), 0);
        for mut candidate in candidates {
            let (seq, mut record) = (candidate.item.seq, candidate.item.record.take());
            while record.is_none()
                && let Some((at, text)) = scan.next_record(io).await?
            {
                record = (at == seq).then_some(text);
            }
            let entry = archive.reader.decode(io, seq, record.unwrap_or_default()).await?;
            let (own, is_confirmed) = Judged::of(&mut self.query, &entry, searcher, &candidate, rarity);
            confirmed += usize::from(is_confirmed);
            judged.extend(own);
        }
        Ok((judged, confirmed))
    }
}

impl Judged {
    /// `None` if the entry is no hit. Also gives whether it is what it seemed.
    pub fn of<T>(
        query: &mut Query,
        entry: &Entry,
        searcher: Searcher,
        Candidate { place, evidence, context, .. }: &Candidate<T>,
        rarity: &Rarity,
    ) -> (Option<Self>, bool) {
        // The model's own searches hold every word that it asked for.
        let readable = Readable::for_search(entry, searcher).filter(|own| !tools::is_own_traffic(&own.text));
        let Some(readable) = readable else { return (None, false) };
        let voice = voice_beside_speech(readable.role);
        let verdict = query.judge(&readable.text, readable.speech.clone(), voice, rarity, context);
        let (matches, is_speech) = (verdict.evidence.matches(), verdict.is_speech());
        let judged = (!verdict.is_ruled_out(query) && (matches || !evidence.matches())).then(|| Self {
            hit: SearchHit::new(&readable, verdict.passage.clone()),
            rank: verdict.rank,
            place: *place,
            matches,
            is_speech,
            is_verbatim: verdict.is_verbatim,
        });
        (judged, verdict.confirms(evidence))
    }
}

pub fn shortlist_size(limit: usize) -> usize {
    limit.max(LIMIT_USUAL) + SHORTLIST_SPARE
}

/// The largest record that a shortlist of `size` keeps.
pub fn kept_record_bytes_max(size: usize) -> usize {
    KEPT_BYTES_MAX / (2 * size)
}

/// The places of the best. Of equals, the newer comes first. An entry that holds nothing of the query counts only beside
/// one that does, and comes after any that holds all of it as it was written.
pub fn best_of(judged: &[Judged], limit: usize) -> impl Iterator<Item = usize> {
    let above_neighbours = judged.iter().filter(|own| !own.matches).map(|own| own.rank.0 + 1).max().unwrap_or(0);
    let mut order = Vec::new();
    for (at, own) in judged.iter().enumerate() {
        let vouches = |other: &Judged| other.place.abs_diff(own.place) == 1 && other.matches && other.is_speech;
        let around = &judged[at.saturating_sub(1)..judged.len().min(at + 2)];
        if own.matches || (own.is_speech && around.iter().any(vouches)) {
            order.push((if own.is_verbatim { own.rank.0.max(above_neighbours) } else { own.rank.0 }, at as u64));
        }
    }
    order.sort_unstable();
    order.into_iter().rev().take(limit).map(|(_, at): (u64, u64)| at as usize)
}

fn ranges_of(seqs: impl Iterator<Item = u64>) -> Vec<Range> {
    let mut ranges: Vec<Range> = Vec::new();
    for seq in seqs {
        match ranges.last_mut() {
            Some((_, to)) if seq - *to <= GAP_RECORDS_MAX => *to = seq,
            _ => ranges.push((seq, seq)),
        }
    }
    ranges
}

pub fn voice_of(role: HitRole) -> Voice {
    if matches!(role, HitRole::User | HitRole::Assistant) { Voice::Speech } else { voice_beside_speech(role) }
}

pub fn voice_beside_speech(role: HitRole) -> Voice {
    if role == HitRole::Custom { Voice::Data } else { Voice::Material }
}
