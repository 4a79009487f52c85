//! Takes sessions' entries from the store's index, and reads only those of which it cannot say enough.

use std::rc::Rc;

use super::index::Indexed;
use super::records::{Records, Source, Stored};
use super::{Listed, TenantSearch, text_of};
use crate::effect::StoreCall;
use crate::error::Result;
use crate::json::Json;
use crate::log::Reader;
use crate::search::Shortlist;
use crate::search::index::{Keys, Postings, Shape};

/// Each part of a log gives about a row for each key, at most. This bounds the answer to one call.
const ROWS_AT_ONCE: u64 = 50_000;
/// The index can only say that an entry may hold a phrase. Up to so many are read to see whether they do. More are at
/// first taken to, since most do and only the best matter.
const PHRASES_CHECKED_MAX: usize = 300;

/// A session with the rows that the index has found in it.
struct Found<'a> {
    source: Rc<Source>,
    indexed: &'a Indexed,
    rows: Vec<String>,
}

impl Found<'_> {
    fn stored(&self, seq: u64, shape: Shape) -> Stored {
        Stored { source: self.source.clone(), seq, bytes: shape.bytes, record: None }
    }
}

impl TenantSearch<'_> {
    /// Puts the first of `sessions` on the shortlist, and as many more as one call can serve. Gives their number.
    pub(super) async fn take_some(&mut self, sessions: &[&Listed], shortlist: &mut Shortlist<Stored>) -> Result<usize> {
        let terms = Keys::new(self.scope.address.tenant.as_deref()).of_query(&self.query);
        let (mut count, mut rows) = (0, 0_u64);
        while count < sessions.len() && rows < ROWS_AT_ONCE {
            let parts = sessions[count].indexed.as_ref().map_or(0, |own| own.outline.parts);
            (count, rows) = (count + 1, rows.saturating_add(parts.saturating_mul(terms.len() as u64)));
        }
        let found = self.find(&sessions[..count], terms).await;
        let (doubtful, checks_phrases) = self.doubtful(&found);
        let mut records = Records::new(self.scope, doubtful);
        for (session, found) in sessions.iter().zip(&found) {
            match found {
                Some(found) => self.take(found, checks_phrases, &mut records, shortlist).await?,
                None => self.scan(&session.address, shortlist).await?,
            }
        }
        Ok(count)
    }

    /// `None` for each session that the index does not hold, or no longer.
    async fn find<'a>(&mut self, sessions: &[&'a Listed], terms: Vec<String>) -> Vec<Option<Found<'a>>> {
        let (mut found, mut logs, mut places) = (Vec::new(), Vec::new(), Vec::<(u64, u64)>::new());
        for Listed { address, indexed, .. } in sessions {
            found.push(indexed.as_ref().map(|indexed| {
                logs.push((indexed.id, indexed.log_id.clone(), indexed.outline.records()));
                places.push((indexed.id, found.len() as u64));
                let place = Rc::new(self.scope.at(address.clone()));
                let source = Source { reader: Reader::new(place, &indexed.log_id), id: Some(indexed.id) };
                Found { source: Rc::new(source), indexed, rows: Vec::new() }
            }));
        }
        if logs.is_empty() {
            return found;
        }
        let rows = self.scope.call::<Json>(self.io, "search its index", StoreCall::FindInIndex { terms, logs }).await;
        let Some(rows) = rows.map_err(|error| self.warn(&error)).ok().flatten().filter(Json::is_array) else {
            return sessions.iter().map(|_| None).collect();
        };
        places.sort_unstable();
        for row in rows.items() {
            let mut fields = row.items();
            let (id, text) =
                (fields.next().and_then(|id| id.as_u64()), fields.next().and_then(|text| text.as_string()));
            let Ok(at) = places.binary_search_by_key(&id, |(own, _)| Some(*own)) else { continue };
            match (&mut found[places[at].1 as usize], text) {
                (Some(own), Some(text)) => own.rows.push(text),
                (own, _) => *own = None,
            }
        }
        found
    }

    /// The entries that have to be read, in order, and whether those that may hold a phrase are among them.
    fn doubtful(&mut self, found: &[Option<Found>]) -> (Vec<Stored>, bool) {
        let (mut doubtful, mut checks_phrases) = (Vec::new(), self.query.has_literals());
        let mut is_unlisted = Vec::new();
        for own in found.iter().flatten() {
            if own.rows.is_empty() || !(checks_phrases || Postings::may_leave_unlisted(&own.rows)) {
                continue;
            }
            let postings = Postings::new(&mut self.query, &own.rows, own.indexed.outline.records());
            for (seq, shape) in own.indexed.outline.entries() {
                let evidence = postings.evidence(seq, shape);
                if evidence.as_ref().is_none_or(|evidence| checks_phrases && self.query.may_hold_literal(evidence)) {
                    doubtful.push(own.stored(seq, shape));
                    is_unlisted.push(evidence.is_none());
                }
            }
            if checks_phrases && !self.is_careful && doubtful.len() > PHRASES_CHECKED_MAX {
                (checks_phrases, self.has_guessed) = (false, true);
                let mut is_unlisted = is_unlisted.iter();
                doubtful.retain(|_| is_unlisted.next() == Some(&true));
            }
        }
        (doubtful, checks_phrases)
    }

    async fn take(
        &mut self,
        found: &Found<'_>,
        checks_phrases: bool,
        records: &mut Records<'_>,
        shortlist: &mut Shortlist<Stored>,
    ) -> Result<()> {
        let outline = &found.indexed.outline;
        let postings = Postings::new(&mut self.query, &found.rows, outline.records());
        if postings.is_empty() {
            shortlist.pass(outline.entries().count());
        } else {
            for (seq, shape) in outline.entries() {
                let evidence = match postings.evidence(seq, shape) {
                    Some(evidence) if !(checks_phrases && self.query.may_hold_literal(&evidence)) => {
                        self.query.with_hoped_tier(evidence)
                    }
                    _ => {
                        let entry = records.next(self.io).await?;
                        let text = entry.and_then(|entry| text_of(&entry, &mut self.simplifier));
                        self.query.count(&text.map(|(text, _)| text).unwrap_or_default(), shape)
                    }
                };
                shortlist.push(evidence, Some(found.stored(seq, shape)));
            }
        }
        shortlist.end_conversation();
        Ok(())
    }
}
