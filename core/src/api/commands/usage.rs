use std::collections::BTreeSet;
use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Scope;
use crate::accounting::{self, PriceList, Totals};
use crate::api::command::{Command, EngineCommand, SessionCommand};
use crate::api::handles::HandleSlot;
use crate::effect::{Io, join_all};
use crate::error::{Code, Result};
use crate::json::ToJson;
use crate::log::store::DeclaredLimits;
use crate::log::sums::Sum;
use crate::log::{Log, Place, listing};
use crate::model::usage::{CacheReport, Period, UsageReport};
use crate::session::Handle;

const SESSIONS_AT_ONCE: usize = 8;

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
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<UsageReport> {
        let (period, scope) =
            (Period::new(self.since, self.until)?, self.scope.unwrap_or_default().place(self.limits)?);
        let (prices, mut totals) = (PriceList::new(&io.catalog), Totals::default());
        let listed = listing::written_since(io, &scope, period.since.saturating_sub(listing::CLOCK_SLACK_MS)).await?;
        totals.add_damaged(listed.damaged);
        // The order must not follow the store's, since sums of prices depend on it in their last digit.
        let addresses: BTreeSet<_> = listed.cards.into_iter().map(|card| card.address).collect();
        let mut places = addresses.into_iter().map(|address| scope.at(address)).peekable();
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
