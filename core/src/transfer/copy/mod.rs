//! Copies the sessions of one store into another.

mod session;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use self::session::{Mark, SessionCopy};
use crate::effect::{Io, join_all};
use crate::error::{Code, Error, Result};
use crate::log::card::Card;
use crate::log::{Place, listing};
use crate::model::address::Address;

const MARKS_AT_ONCE: usize = 16;
/// Each may hold a page of records and a blob.
const SESSIONS_AT_ONCE: usize = 4;
/// A session that is redacted or made anew while it is being copied is taken up again in the next round.
const ROUNDS_MAX: usize = 3;

/// The outcome of `copy`. The target has everything if `failed` is empty and `damaged` is 0.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Copied {
    /// How many sessions the target now has as the source does.
    pub sessions: u64,
    /// How many entries this run wrote.
    pub entries: u64,
    /// The sessions that the target does not have as the source does.
    pub failed: Vec<NotCopied>,
    /// How many of the source's sessions are left out, because their cards cannot be read.
    pub damaged: u64,
    /// The sessions that the source lacks, such as those deleted there since an earlier run. They stay.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub only_at_target: Vec<Address>,
}

/// A session that could not be copied.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct NotCopied {
    /// Where it is stored.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub address: Address,
    /// The cause and the remedy.
    pub message: String,
}

pub struct StoreCopy<'a> {
    io: &'a Io,
    source: Place,
    target: Place,
    is_quick: bool,
    copied: Copied,
}

/// A session of this round, and how many entries were written of it.
struct Task {
    card: Card,
    mark: Mark,
    outcome: Result<u64>,
}

impl<'a> StoreCopy<'a> {
    pub fn new(io: &'a Io, source: Place, target: Place, is_quick: bool) -> Self {
        Self { io, source, target, is_quick, copied: Copied::default() }
    }

    pub async fn tenant(&mut self, tenant: Option<String>) -> Result<()> {
        (self.source.address.tenant, self.target.address.tenant) = (tenant.clone(), tenant);
        let listed = listing::all(self.io, &self.source).await?;
        self.copied.damaged += listed.damaged;
        let mut wanted: Vec<_> = listed.cards.into_iter().map(|card| card.address).collect();
        let mut at_source = BTreeSet::new();
        for _ in 0..ROUNDS_MAX {
            // The time is listed after the head is read. A time older than its head could never be mended, since only
            // an append sets it; a newer one means that the next run has something to append.
            let mut marks = self.marks(&wanted).await?;
            let cards = listing::all(self.io, &self.source).await?.cards;
            at_source = cards.iter().map(|card| card.address.clone()).collect();
            let tasks = cards.into_iter().rev().filter_map(|card| {
                let mark = marks.remove(&card.address)?;
                Some(Task { card, mark, outcome: Ok(0) })
            });
            wanted = self.run(tasks.collect()).await?;
            if wanted.is_empty() {
                break;
            }
        }
        for address in wanted {
            let message = "It was redacted or made anew each time that it was being copied. Copy again.".into();
            self.copied.failed.push(NotCopied { address, message });
        }
        let at_target = listing::all(self.io, &self.target).await?.cards.into_iter().map(|card| card.address);
        self.copied.only_at_target.extend(at_target.filter(|address| !at_source.contains(address)));
        Ok(())
    }

    /// The target is purged even if this run replaced nothing, which finishes the work of one that was killed.
    pub async fn finish(self) -> Result<Copied> {
        self.target.purge(self.io).await?;
        Ok(self.copied)
    }

    async fn marks(&self, addresses: &[Address]) -> Result<BTreeMap<Address, Mark>> {
        let mut marks = BTreeMap::new();
        for batch in addresses.chunks(MARKS_AT_ONCE) {
            let mut found: Vec<_> = batch.iter().map(|address| (self.source.at(address.clone()), Ok(None))).collect();
            join_all(found.iter_mut().map(|(place, mark)| async { *mark = Mark::of(self.io, place).await })).await;
            for (place, mark) in found {
                marks.extend(mark?.map(|mark| (place.address, mark)));
            }
        }
        Ok(marks)
    }

    /// `tasks` are oldest first. Gives the sessions that changed their ids meanwhile.
    async fn run(&mut self, mut tasks: Vec<Task>) -> Result<Vec<Address>> {
        let mut changed = Vec::new();
        // Among equal times, SQL stores list the last that was created first. So those are created one by one, in order.
        let mut ties: Vec<_> = tasks.chunk_by_mut(|left, right| left.card.time == right.card.time).collect();
        for batch in ties.chunks_mut(SESSIONS_AT_ONCE) {
            join_all(batch.iter_mut().map(|tied| self.in_order(tied))).await;
            for Task { card, outcome, .. } in batch.iter().flat_map(|tied| tied.iter()) {
                let address = card.address.clone();
                match outcome {
                    Ok(entries) => {
                        self.copied.sessions += 1;
                        self.copied.entries += entries;
                    }
                    Err(error) if error.code == Code::SessionGone => changed.push(address),
                    Err(error) if ends_the_run(error) => return Err(error.clone()),
                    Err(error) => self.copied.failed.push(NotCopied { address, message: error.message.clone() }),
                }
            }
        }
        Ok(changed)
    }

    async fn in_order(&self, tasks: &mut [Task]) {
        for Task { card, mark, outcome } in tasks {
            let (source, target) = (self.source.at(card.address.clone()), self.target.at(card.address.clone()));
            *outcome = SessionCopy::new(self.io, source, target, card, mark).run(self.is_quick).await;
            if outcome.as_ref().is_err_and(ends_the_run) {
                return;
            }
        }
    }
}

/// Any other error concerns one session alone.
fn ends_the_run(error: &Error) -> bool {
    error.code == Code::StoreFailed
}
