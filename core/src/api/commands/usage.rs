use std::collections::BTreeSet;
use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::{ListSessions, Scope};
use crate::accounting::{self, PriceList, Totals};
use crate::api::command::{Command, EngineCommand, SessionCommand};
use crate::api::handles::HandleSlot;
use crate::effect::{Io, join_all};
use crate::error::{Code, Result};
use crate::json::ToJson;
use crate::log::store::{self, DeclaredLimits};
use crate::log::sums::Sum;
use crate::log::{Log, Place};
use crate::model::address::Address;
use crate::model::usage::{CacheReport, Period, UsageReport};
use crate::session::Handle;

const CARDS_PER_PAGE: u64 = 1000;
const SESSIONS_AT_ONCE: usize = 8;
/// A session that was last written this long before a period has nothing in it, however its writers' clocks differ.
const CLOCK_SLACK_MS: u64 = 24 * 3_600_000;

/// The tokens that the session was billed for, and their cost.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ReadUsage {
    /// Only responses from this time on, in milliseconds since 1970.
    pub since: Option<u64>,
    /// Only responses before this time.
    pub until: Option<u64>,
}

impl Command for ReadUsage {
    const NAME: &'static str = "usage";
    type Output = UsageReport;
}

impl SessionCommand for ReadUsage {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<UsageReport> {
        let period = Period::new(self.since, self.until)?;
        let mut session = handle.synced(io).await?;
        let prices = PriceList::new(&session.settings(io).await?.1).of(&mut session.log, io).await?;
        let (account, mut totals) = (session.log.account(io).await?, Totals::default());
        totals.add_damaged(u64::from(!session.log.state().damaged.is_empty()));
        drop(session);
        totals.add(accounting::priced_sums(io, &account, &prices, period).await?);
        Ok(totals.report())
    }
}

/// The requests that read less from the provider's cache than they could have, and why. It reads the whole log.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ReadCacheReport {
    /// Only responses from this time on, in milliseconds since 1970.
    pub since: Option<u64>,
    /// Only responses before this time.
    pub until: Option<u64>,
}

impl Command for ReadCacheReport {
    const NAME: &'static str = "cacheReport";
    type Output = CacheReport;
}

impl SessionCommand for ReadCacheReport {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<CacheReport> {
        let period = Period::new(self.since, self.until)?;
        let mut session = handle.synced(io).await?;
        let prices = PriceList::new(&session.settings(io).await?.1).of(&mut session.log, io).await?;
        let (reader, head) = (session.log.reader.clone(), session.log.head());
        drop(session);
        accounting::cache_report(io, &reader, head, &prices, period).await
    }
}

/// The tokens that one tenant's sessions were billed for, and their cost.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct TotalUsage {
    /// Whose sessions. No tenant means none, never all; no workspace means all of the tenant's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// Only responses from this time on, in milliseconds since 1970.
    pub since: Option<u64>,
    /// Only responses before this time.
    pub until: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
}

impl Command for TotalUsage {
    const NAME: &'static str = "totalUsage";
    type Output = UsageReport;
}

impl EngineCommand for TotalUsage {
    async fn run(self, slot: &HandleSlot, io: &Io) -> Result<UsageReport> {
        let (period, limits) = (Period::new(self.since, self.until)?, store::limits(self.limits)?);
        let (prices, mut totals) = (PriceList::new(&io.catalog), Totals::default());
        let (addresses, unlisted) = self.addresses(slot, io, period.since).await?;
        totals.add_damaged(unlisted);
        let mut places = addresses.into_iter().map(|address| Place { address, limits, scratch: false }).peekable();
        while places.peek().is_some() {
            let mut batch: Vec<_> =
                places.by_ref().take(SESSIONS_AT_ONCE).map(|place| (place, Ok(Default::default()))).collect();
            join_all(
                batch
                    .iter_mut()
                    .map(|(place, outcome)| async { *outcome = of_stored(io, place, &prices, period).await }),
            )
            .await;
            for (_, outcome) in batch {
                let (sums, is_damaged) = outcome?;
                totals.add(sums);
                totals.add_damaged(u64::from(is_damaged));
            }
        }
        Ok(totals.report())
    }
}

impl TotalUsage {
    /// The sessions that may have been billed from `since` on, and how many cannot be listed.
    async fn addresses(&self, slot: &HandleSlot, io: &Io, since: u64) -> Result<(BTreeSet<Address>, u64)> {
        let (mut addresses, mut unlisted) = (BTreeSet::new(), None);
        let mut since = since.saturating_sub(CLOCK_SLACK_MS);
        // A session that is written to between two pages moves to the first, so the newest are listed once more.
        for _ in 0..2 {
            let (mut cursor, mut newest, mut pages, mut damaged) = (None, 0, 0, 0);
            while pages == 0 || cursor.is_some() {
                let (scope, limit) = (self.scope.clone(), Some(CARDS_PER_PAGE));
                let page = ListSessions { scope, limit, cursor, limits: self.limits }.run(slot, io).await?;
                let has_ended = page.sessions.last().is_some_and(|card| card.time < since);
                (cursor, pages, damaged) = (page.cursor.filter(|_| !has_ended), pages + 1, damaged + page.damaged);
                for card in page.sessions.into_iter().filter(|card| card.time >= since) {
                    newest = card.time.max(newest);
                    addresses.insert(card.address);
                }
            }
            unlisted.get_or_insert(damaged);
            if pages == 1 {
                break;
            }
            since = newest.min(io.now_ms()).saturating_sub(CLOCK_SLACK_MS).max(since);
        }
        Ok((addresses, unlisted.unwrap_or(0)))
    }
}

/// The priced sums of the session at `place`, and whether it is damaged. One bad log does not hold up a tenant's bill.
async fn of_stored(
    io: &Io,
    place: &Place,
    prices: &PriceList,
    period: Period,
) -> Result<(Vec<(Sum, Option<f64>)>, bool)> {
    let read = async {
        // An unfinished fork holds only what another session was billed.
        let log = Log::open(io, place).await?.filter(|log| log.head() >= log.state().copies);
        let Some(mut log) = log else { return Ok(Default::default()) };
        let (prices, account) = (prices.of(&mut log, io).await?, log.account(io).await?);
        Ok((accounting::priced_sums(io, &account, &prices, period).await?, !log.state().damaged.is_empty()))
    };
    let read: Result<_> = read.await;
    match read {
        Err(error) if error.code == Code::SessionGone => Ok(Default::default()),
        Err(error) if matches!(error.code, Code::LogDamaged | Code::FormatTooNew) => {
            io.warn(format!("The session at {} is not counted. {}", place.address.to_json(), error.message));
            Ok((Vec::new(), true))
        }
        read => read,
    }
}
