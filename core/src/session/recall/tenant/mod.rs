//! The ranked search of all sessions of a tenant.
//!
//! One shortlist takes every entry of every session, the oldest session first. What an entry holds of the query comes
//! from the store's index or, for a session that the index cannot speak for, from its text. Both ways count the same
//! words, so they give the same hits.

mod index;
mod indexed;
mod records;
mod scanned;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use self::index::Indexed;
pub use self::index::rebuild;
use self::records::{Records, Source, Stored};
use super::ranked::{Judged, SHORTLIST_SPARE, best_of, shortlist_size, voice_beside_speech, voice_of};
use super::readable::{Readable, Searcher};
use super::{SearchHit, check_query};
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::log::Place;
use crate::log::entry::Entry;
use crate::log::glance::Glance;
use crate::model::address::Address;
use crate::search::index::Shape;
use crate::search::{Query, Shortlist, Simplifier, Voice};

/// An entry that matches, in one of a tenant's sessions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TenantHit {
    /// The session.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub address: Address,
    /// The entry. If an amendment matches, this is the entry that it amends.
    pub seq: u64,
    /// A message's role, or `summary`, `subagent`, `custom` or `amendment`.
    pub role: String,
    /// One line around the best passage.
    pub excerpt: String,
}

/// A session that is to be searched.
pub struct Listed {
    address: Address,
    time: u64,
    /// `None` if it has to be read.
    indexed: Option<Indexed>,
}

impl Listed {
    pub fn new(address: Address, time: u64) -> Self {
        Self { address, time, indexed: None }
    }
}

pub struct TenantSearch<'a> {
    io: &'a Io,
    scope: &'a Place,
    query: Query,
    limit: usize,
    simplifier: Simplifier,
    has_warned: bool,
    /// Whether every entry that may hold a phrase is read, however many there are.
    is_careful: bool,
    /// Whether some were taken to hold the phrase, unread.
    has_guessed: bool,
}

impl<'a> TenantSearch<'a> {
    pub fn new(io: &'a Io, scope: &'a Place, text: &str, limit: usize) -> Result<Self> {
        check_query(text)?;
        let (query, simplifier) = (Query::of_any(text), Simplifier::new());
        Ok(Self { io, scope, query, limit, simplifier, has_warned: false, is_careful: false, has_guessed: false })
    }

    /// The scope's sessions, with the index brought up to date. `None` if there is no index that could help.
    pub async fn indexed_sessions(&mut self) -> Option<Vec<Listed>> {
        if !self.query.has_terms() {
            return None;
        }
        let mut sessions = index::sessions(self.io, self.scope).await.map_err(|error| self.warn(&error)).ok()??;
        if let Err(error) = index::catch_up(self.io, self.scope, &mut sessions).await {
            self.warn(&error);
        }
        Some(sessions)
    }

    /// Best first.
    pub async fn hits(mut self, sessions: &[Listed]) -> Result<Vec<TenantHit>> {
        // Of equals the later wins. The hash only makes the order the same in every store.
        let order = sessions.iter().enumerate().map(|(at, own)| (own.time, tie_break(&own.address) << 32 | at as u64));
        let mut order: Vec<(u64, u64)> = order.collect();
        order.sort_unstable();
        let sessions: Vec<&Listed> = order.iter().map(|(_, at)| &sessions[*at as u32 as usize]).collect();
        loop {
            let mut shortlist = Shortlist::new(&self.query, shortlist_size(self.limit), true);
            let mut rest = &sessions[..];
            while !rest.is_empty() {
                rest = &rest[self.take_some(rest, &mut shortlist).await?..];
            }
            let (hits, is_crowded) = self.judge(shortlist).await?;
            if self.is_careful || !self.has_guessed || !is_crowded {
                return Ok(hits);
            }
            self.is_careful = true;
        }
    }

    /// Reads the candidates closely. Also gives whether wrong guesses may have crowded out better ones.
    async fn judge(&mut self, shortlist: Shortlist<Stored>) -> Result<(Vec<TenantHit>, bool)> {
        let (mut candidates, rarity, is_full) = shortlist.finish();
        let mut records = Records::new(self.scope, candidates.iter_mut().map(|own| own.item.take()).collect());
        let (mut judged, mut sources, mut refuted) = (Vec::new(), Vec::<Rc<Source>>::new(), 0);
        for candidate in &candidates {
            let Some(entry) = records.next(self.io).await? else { continue };
            let (own, is_confirmed) = Judged::of(&mut self.query, &entry, Searcher::Person, candidate, &rarity);
            refuted += usize::from(!is_confirmed);
            sources.extend(own.is_some().then(|| candidate.item.source.clone()));
            judged.extend(own);
        }
        let hit = |at: usize| {
            let SearchHit { seq, role, excerpt, .. } = judged[at].hit.clone();
            TenantHit { address: sources[at].reader.place.address.clone(), seq, role, excerpt }
        };
        Ok((best_of(&judged, self.limit).map(hit).collect(), is_full && refuted > SHORTLIST_SPARE / 2))
    }

    /// The index is a cache, so its failure only costs time.
    fn warn(&mut self, error: &Error) {
        if !std::mem::replace(&mut self.has_warned, true) {
            self.io.warn(format!("The search reads the sessions themselves, which is slower. {}", error.message));
        }
    }
}

fn tie_break(address: &Address) -> u64 {
    xxhash_rust::xxh3::xxh3_64(address.key().as_bytes()) >> 32
}

/// An entry's text, and the length and voice that the search of one session gives it.
fn text_of(entry: &Entry, simplifier: &mut Simplifier) -> Option<(String, Shape)> {
    let Readable { role, text, speech, .. } = Readable::for_search(entry, Searcher::Person)?;
    let shape = match Glance::of(entry.record.raw()) {
        Some(glance) => Shape { bytes: simplifier.plain(glance.body).len(), voice: voice_of(role) },
        None if speech.is_empty() => Shape { bytes: simplifier.plain(&text).len(), voice: voice_beside_speech(role) },
        None => Shape { bytes: simplifier.plain(&text).len(), voice: Voice::Speech },
    };
    Some((text, shape))
}
