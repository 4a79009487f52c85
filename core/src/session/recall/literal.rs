//! The search for a text as it is written, newest first.

use super::readable::{Readable, Searcher};
use super::{Archive, SearchHit, SearchResult, Wanted};
use crate::effect::{Io, both};
use crate::error::Result;
use crate::log::{Range, record};
use crate::search::Phrase;

/// A search reads backwards in blocks that double in size, so a recent hit is found at once and a miss costs few reads.
const FIRST_BLOCK_ENTRIES: u64 = 128;
const BLOCK_ENTRIES_MAX: u64 = 16_384;
/// The halves of such a block are read side by side, so that one is searched while the store reads the other.
const SPLIT_BLOCK_ENTRIES_MIN: u64 = 512;

struct Match {
    /// The `seq` of the entry that matches, which pages go by. An amendment's hit names another.
    found_at: u64,
    hit: SearchHit,
}

impl Archive {
    pub(super) async fn newest(&self, io: &Io, text: &str, searcher: Searcher, wanted: Wanted) -> Result<SearchResult> {
        let (phrase, limit, mut to) = (Phrase::new(text), wanted.limit, self.last(wanted.before));
        let (mut matches, mut block) = (Vec::new(), FIRST_BLOCK_ENTRIES);
        while to > 0 && matches.len() <= limit {
            let from = to.saturating_sub(block) + 1;
            let wanted = Wanted { limit: limit + 1 - matches.len(), ..wanted };
            let middle = if block < SPLIT_BLOCK_ENTRIES_MIN { from } else { from.midpoint(to) };
            let part = |from, to| self.newest_matches(io, (from, to), &phrase, searcher, wanted);
            let (mut newer, older) = both(part(middle, to), part(from, middle - 1)).await?;
            matches.append(&mut newer);
            matches.append(&mut older?);
            (to, block) = (from - 1, (block * 2).min(BLOCK_ENTRIES_MAX));
        }
        let before = matches.get(limit - 1).filter(|_| matches.len() > limit).map(|last| last.found_at);
        Ok(SearchResult { hits: matches.into_iter().take(limit).map(|found| found.hit).collect(), before })
    }

    /// Newest first.
    async fn newest_matches(
        &self,
        io: &Io,
        range: Range,
        phrase: &Phrase,
        searcher: Searcher,
        wanted: Wanted,
    ) -> Result<Vec<Match>> {
        let (mut scan, mut matches) =
            (self.reader.scan_conversation(self.standing_within(range.0, range.1)), Vec::new());
        while let Some((seq, text)) = scan.next_record(io).await? {
            if !phrase.may_match(&text) && !record::is_spilled(&text) {
                continue;
            }
            let entry = self.reader.decode(io, seq, text).await?;
            if let Some(readable) = Readable::for_search(&entry, searcher).filter(|own| wanted.takes(own.role))
                && let Some(found) = phrase.find(&readable.text)
            {
                matches.insert(0, Match { found_at: seq, hit: SearchHit::new(&readable, found) });
                matches.truncate(wanted.limit);
            }
        }
        Ok(matches)
    }
}
