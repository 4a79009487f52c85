//! Prices the sums of logs, and adds them up by model and purpose.

use super::{PriceList, rounded};
use crate::effect::Io;
use crate::error::Result;
use crate::log::Account;
use crate::log::sums::{SIZE_STEPS, Sum};
use crate::model::usage::{Period, UsageFigure, UsageGroup, UsageReport};

const NOTHING: UsageFigure =
    UsageFigure { requests: 0, input: 0, cached: 0, cache_write: 0, output: 0, reasoning: 0, cost: Some(0.0) };

/// Each of the log's sums in `period`, with its cost.
pub async fn priced_sums(
    io: &Io,
    account: &Account,
    prices: &PriceList,
    period: Period,
) -> Result<Vec<(Sum, Option<f64>)>> {
    let mut sums = account.sums(io, period).await?;
    let own_steps = sums.0.iter().flat_map(|sum| prices.steps(&sum.model, sum.dialect));
    let steps: Vec<_> = SIZE_STEPS.into_iter().chain(own_steps.filter(|step| !SIZE_STEPS.contains(step))).collect();
    // A caller's catalog may change a price at a size where the running totals are not split.
    if steps.len() > SIZE_STEPS.len() {
        sums = account.recount(io, period, &steps).await?;
    }
    let priced = |sum: Sum| {
        let cost = prices.prices(&sum.model, sum.dialect, sum.above + 1).map(|prices| prices.cost(&sum.usage));
        (sum, cost)
    };
    Ok(sums.0.into_iter().map(priced).collect())
}

#[derive(Default)]
pub struct Totals(UsageReport);

impl Totals {
    pub fn add(&mut self, sums: Vec<(Sum, Option<f64>)>) {
        for (Sum { model, purpose, requests, uncounted, usage, .. }, cost) in sums {
            self.0.uncounted += uncounted;
            if usage == Default::default() {
                continue;
            }
            let (groups, model) = (&mut self.0.groups, Some(model).filter(|model| !model.is_empty()));
            let found = groups.binary_search_by(|own| (&own.model, own.purpose as u8).cmp(&(&model, purpose as u8)));
            let at = found.unwrap_or_else(|at| {
                groups.insert(at, UsageGroup { model, purpose, figure: NOTHING });
                at
            });
            let (input, cached, cache_write, output) = (usage.input, usage.cached, usage.cache_write, usage.output);
            let figure = UsageFigure { requests, input, cached, cache_write, output, reasoning: usage.reasoning, cost };
            groups[at].figure = plus(groups[at].figure, &figure);
        }
    }

    pub fn add_damaged(&mut self, sessions: u64) {
        self.0.damaged += sessions;
    }

    pub fn report(self) -> UsageReport {
        UsageReport { total: self.0.groups.iter().map(|group| &group.figure).fold(NOTHING, plus), ..self.0 }
    }
}

fn plus(one: UsageFigure, other: &UsageFigure) -> UsageFigure {
    UsageFigure {
        requests: one.requests.saturating_add(other.requests),
        input: one.input.saturating_add(other.input),
        cached: one.cached.saturating_add(other.cached),
        cache_write: one.cache_write.saturating_add(other.cache_write),
        output: one.output.saturating_add(other.output),
        reasoning: one.reasoning.saturating_add(other.reasoning),
        cost: one.cost.zip(other.cost).map(|(one, other)| rounded(one + other)),
    }
}
