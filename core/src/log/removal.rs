//! Deletes several sessions: a family, the old ones, or all of a scope.
//!
//! A child always goes before its parent, so that what an interrupted run leaves can still be found from the parent.

use std::collections::{BTreeMap, BTreeSet};

use super::card::Card;
use super::{Place, listing};
use crate::effect::Io;
use crate::error::{Code, Result};
use crate::model::address::Address;

pub struct Removal<'a> {
    io: &'a Io,
    scope: Place,
    is_dry_run: bool,
    pub removed: Vec<Address>,
    /// Old enough, but a descendant stays.
    pub kept: Vec<Address>,
    /// Sessions that stay because their cards cannot be read, so nothing names their address.
    pub damaged: u64,
}

impl<'a> Removal<'a> {
    pub fn new(io: &'a Io, scope: Place, is_dry_run: bool) -> Self {
        Self { io, scope, is_dry_run, removed: Vec::new(), kept: Vec::new(), damaged: 0 }
    }

    /// Whether there was such a session.
    pub async fn one(&mut self, address: Address) -> Result<bool> {
        let place = self.scope.at(address);
        let was_there = match self.is_dry_run {
            true => place.read(self.io, 1, 1, 1).await?.is_some(),
            false => place.delete(self.io).await?,
        };
        self.removed.extend(was_there.then_some(place.address));
        Ok(was_there)
    }

    pub async fn descendants_of(&mut self, root: &Address) -> Result<()> {
        let cards = self.cards().await?;
        let mut family = BTreeSet::from([root]);
        // A cycle of parents has no order, and can only run through the root.
        let order = children_first(cards.iter().filter(|card| card.address != *root).collect());
        for card in order.iter().rev() {
            if card.parent.as_ref().is_some_and(|parent| family.contains(parent)) {
                family.insert(&card.address);
            }
        }
        for card in order.into_iter().filter(|card| family.contains(&card.address)) {
            self.one(card.address.clone()).await?;
        }
        Ok(())
    }

    pub async fn all(&mut self) -> Result<()> {
        for card in children_first(self.cards().await?.iter().collect()) {
            self.one(card.address.clone()).await?;
        }
        Ok(())
    }

    pub async fn older_than(&mut self, time: u64) -> Result<()> {
        let (cards, mut needed) = (self.cards().await?, BTreeSet::new());
        for card in children_first(cards.iter().collect()) {
            let is_old = self.is_older(card, time).await?;
            if is_old && !needed.contains(&card.address) {
                self.one(card.address.clone()).await?;
            } else {
                needed.extend(card.parent.as_ref());
                self.kept.extend(is_old.then(|| card.address.clone()));
            }
        }
        Ok(())
    }

    /// The store is purged even if nothing was found, which finishes the work of a run that was killed.
    pub async fn finish(&self) -> Result<()> {
        if self.is_dry_run { Ok(()) } else { self.scope.purge(self.io).await }
    }

    async fn cards(&mut self) -> Result<Vec<Card>> {
        let listing::Cards { cards, damaged, .. } = listing::all(self.io, &self.scope).await?;
        if damaged > 0 {
            self.io.warn(format!(
                "Sessions whose cards cannot be read were passed over: {damaged}. Delete each by its address."
            ));
        }
        self.damaged = damaged;
        Ok(cards)
    }

    /// The log has the last word, since a message may have come after the listing.
    async fn is_older(&self, card: &Card, time: u64) -> Result<bool> {
        if card.is_current && card.last_message_at >= time {
            return Ok(false);
        }
        let reread = match card.reread(self.io, &self.scope).await {
            Ok(Some(reread)) => reread,
            // Whatever it holds, it was written no later than the listing says.
            Err(error) if matches!(error.code, Code::LogDamaged | Code::FormatTooNew) => return Ok(card.time < time),
            Err(error) if error.code != Code::SessionGone => return Err(error),
            // It was deleted since, and what stands there now is another session.
            _ => return Ok(false),
        };
        // Newer messages may be among the damaged entries, or among those that an import has yet to write.
        let is_whole = reread.log.require_ready().is_ok() && reread.log.state().damaged.is_empty();
        let is_old = reread.card.last_message_at < time && (is_whole || card.time < time);
        if !is_old && !card.is_current && !self.is_dry_run {
            reread.remember(self.io).await;
        }
        Ok(is_old)
    }
}

/// `cards` with each before its parent. Those in a cycle of parents come last.
fn children_first(cards: Vec<&Card>) -> Vec<&Card> {
    let mut waiting: BTreeMap<&Address, (&Card, usize)> =
        cards.iter().map(|card| (&card.address, (*card, 0))).collect();
    for parent in cards.iter().filter_map(|card| card.parent.as_ref()) {
        waiting.entry(parent).and_modify(|(_, children)| *children += 1);
    }
    let mut order = Vec::with_capacity(cards.len());
    for card in cards {
        let mut next = Some(&card.address);
        while let Some(&(card, 0)) = next.and_then(|address| waiting.get(address)) {
            waiting.remove(&card.address);
            order.push(card);
            next = card.parent.as_ref();
            if let Some((_, children)) = next.and_then(|parent| waiting.get_mut(parent)) {
                *children -= 1;
            }
        }
    }
    order.extend(waiting.into_values().map(|(card, _)| card));
    order
}
