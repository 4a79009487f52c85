//! Reads the cards of a scope: a filtered page of them, or all.

use std::collections::BTreeMap;

use super::card::Card;
use super::store::{Place, failed};
use crate::effect::{Effect, Failure, Io, Reply, StoreCall, join_all};
use crate::error::{Code, Result};
use crate::json::{Json, ToJson};
use crate::model::address::Address;

const PAGE_CARDS: usize = 1000;
/// A filter's first look. Sessions with an old card are read to judge them, so it is smaller than the later ones.
const FIRST_FILTERED_CARDS: usize = 100;
const REREADS_AT_ONCE: usize = 8;
/// The most by which the clocks of a store's writers are taken to differ.
pub const CLOCK_SLACK_MS: u64 = 24 * 3_600_000;
const PASSES_MAX: usize = 5;

#[derive(Default)]
pub struct Filter {
    /// Each of its fields must equal the session's.
    pub meta: Json,
    pub is_roots: bool,
    pub older_than: Option<u64>,
}

impl Filter {
    fn is_empty(&self) -> bool {
        !self.is_roots && self.older_than.is_none() && self.meta.entries().next().is_none()
    }

    /// What a card can say although it is out of date.
    fn may_take(&self, card: &Card) -> bool {
        !self.is_roots || card.parent.is_none()
    }

    fn takes(&self, card: &Card) -> bool {
        self.may_take(card)
            && self.older_than.is_none_or(|time| card.last_message_at < time)
            && self.meta.entries().all(|(key, wanted)| is_equal(&wanted, &card.meta.get(&key)))
    }
}

/// Whole numbers are often ids, so they are not rounded.
fn is_equal(left: &Json, right: &Json) -> bool {
    match (left.as_u64(), right.as_u64()) {
        (Some(left), Some(right)) => left == right,
        _ => left.means(right),
    }
}

#[derive(Default)]
pub struct Cards {
    /// Newest first.
    pub cards: Vec<Card>,
    /// How many cannot be read.
    pub damaged: u64,
    pub cursor: Option<String>,
}

/// A card is only text. One in a file that was moved by hand names a place that the listing has no right to.
fn lies_in(scope: &Place, address: &Address) -> bool {
    let Address { tenant, workspace, .. } = &scope.address;
    address.tenant == *tenant && (workspace.is_none() || address.workspace == *workspace)
}

/// One page of the store's, with `None` for each damaged card.
async fn read(
    io: &Io,
    scope: &Place,
    limit: usize,
    cursor: Option<String>,
) -> Result<(Vec<Option<Card>>, Option<String>)> {
    let Address { tenant, workspace, .. } = scope.address.clone();
    let effect = Effect::List { tenant, workspace, limit: limit as u32, cursor };
    let Reply::Cards(page) = scope.perform(io, "list", effect).await? else {
        return Err(failed("list", Failure::unexpected_reply()));
    };
    Ok((page.cards.into_iter().map(|card| Card::read(card.card, card.time)).collect(), page.cursor))
}

/// Up to `limit` of the sessions after `cursor` that `filter` takes. Only the last page is short, or one with damage.
pub async fn page(io: &Io, scope: &Place, filter: &Filter, limit: usize, cursor: Option<String>) -> Result<Cards> {
    let (mut found, mut reread) = (Cards { cursor, ..Cards::default() }, BTreeMap::new());
    let mut size = if filter.is_empty() { limit } else { limit.max(FIRST_FILTERED_CARDS) };
    loop {
        let (mut cards, next) = read(io, scope, size, found.cursor.clone()).await?;
        let candidates = cards.iter_mut().flatten().filter(|card| filter.may_take(card));
        bring_up_to_date(io, scope, candidates.collect(), &mut reread).await;
        let mut taken = (0..cards.len()).filter(|at| cards[*at].as_ref().is_some_and(|card| filter.takes(card)));
        // A store has a cursor only for the end of a page, so it is asked for a page that ends before the first too many.
        if let Some(surplus) = taken.nth(limit - found.cards.len()).filter(|surplus| *surplus < size) {
            size = surplus;
            continue;
        }
        found.damaged += cards.iter().filter(|card| card.is_none()).count() as u64;
        found.cards.extend(cards.into_iter().flatten().filter(|card| filter.takes(card)));
        found.cursor = next;
        if filter.is_empty() || found.cursor.is_none() || found.cards.len() >= limit {
            return Ok(found);
        }
        size = PAGE_CARDS.max(limit);
    }
}

/// `done` has the cards that this listing has read from their logs already.
async fn bring_up_to_date(io: &Io, scope: &Place, mut cards: Vec<&mut Card>, done: &mut BTreeMap<Address, Card>) {
    cards.retain_mut(|card| match done.get(&card.address).filter(|known| known.time == card.time) {
        Some(known) => {
            known.clone_into(card);
            false
        }
        None => !card.is_current && lies_in(scope, &card.address),
    });
    for batch in cards.chunks_mut(REREADS_AT_ONCE) {
        join_all(batch.iter_mut().map(|card| async {
            match card.reread(io, scope).await {
                Ok(Some(reread)) => **card = reread.remember(io).await,
                Err(error) if error.code != Code::SessionGone => {
                    let address = card.address.to_json();
                    io.warn(format!("The meta and the times of {address} may be out of date. {}", error.message));
                }
                _ => {}
            }
        }))
        .await;
    }
    done.extend(cards.into_iter().map(|card| (card.address.clone(), card.clone())));
}

/// Every session of the scope, once, with its card as it is stored. It reads no log.
pub async fn all(io: &Io, scope: &Place) -> Result<Cards> {
    written_since(io, scope, 0).await
}

/// Like [`all`], for the sessions that were last written to at `since` or later.
pub async fn written_since(io: &Io, scope: &Place, mut since: u64) -> Result<Cards> {
    let (mut seen, mut damaged) = (BTreeMap::new(), 0);
    // A session that is written to between two pages moves to the first, so the newest are listed again.
    for pass in 0..PASSES_MAX {
        let (known, mut newest, mut cursor, mut pages, mut rank) = (seen.len(), 0, None, 0, 0);
        while pages == 0 || cursor.is_some() {
            let (cards, next) = read(io, scope, PAGE_CARDS, cursor).await?;
            (cursor, pages) = (next, pages + 1);
            for card in cards {
                match card.filter(|card| lies_in(scope, &card.address)) {
                    Some(card) if card.time < since => cursor = None,
                    Some(card) => {
                        newest = card.time.max(newest);
                        seen.insert(card.address.clone(), ((u64::MAX - card.time, rank), card));
                    }
                    None => damaged += u64::from(pass == 0),
                }
                rank += 1;
            }
        }
        if pages == 1 || seen.len() == known {
            break;
        }
        since = newest.min(io.now_ms()).saturating_sub(CLOCK_SLACK_MS).max(since);
    }
    let mut ranked: Vec<_> = seen.into_values().collect();
    ranked.sort_unstable_by_key(|(place, _)| *place);
    Ok(Cards { cards: ranked.into_iter().map(|(_, card)| card).collect(), damaged, cursor: None })
}

/// Every tenant that has a session, in order. `None` if the store cannot tell.
pub async fn tenants(io: &Io, store: &Place) -> Result<Option<Vec<Option<String>>>> {
    let tenants: Option<Vec<Option<String>>> = store.call(io, "list its tenants", StoreCall::Tenants {}).await?;
    Ok(tenants.map(|mut tenants| {
        tenants.sort_unstable();
        tenants.dedup();
        tenants
    }))
}
