//! Billed requests, added up as far as their prices allow.

use super::bill::Bill;
use crate::json::{Json, ToJson, floor_boundary};
use crate::model::dialect::Dialect;
use crate::model::item::Usage;
use crate::model::trace::RequestPurpose;
use crate::model::usage::Charge;

/// The sizes of a prompt above which some model in the catalog costs more. Sums do not mix requests across them.
pub const SIZE_STEPS: [u64; 7] = [32_000, 100_000, 128_000, 200_000, 256_000, 272_000, 512_000];
const MODEL_BYTES_MAX: usize = 512;

/// The requests to one model, for one purpose, between two steps in size.
#[derive(Debug, Clone, PartialEq)]
pub struct Sum {
    /// Empty if it is not known.
    pub model: String,
    pub purpose: RequestPurpose,
    pub dialect: Option<Dialect>,
    /// The highest step that their prompts are larger than, or 0.
    pub above: u64,
    pub requests: u64,
    /// Further requests, of which the provider gave no count.
    pub uncounted: u64,
    pub usage: Usage,
}

/// In the order of their keys.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sums(pub Vec<Sum>);

impl Sum {
    fn of(bill: &Bill, charge: &Charge, steps: &[u64]) -> Self {
        let usage = charge.usage.unwrap_or_default();
        Self {
            model: floor_boundary(charge.model.as_deref().unwrap_or_default(), MODEL_BYTES_MAX).into(),
            purpose: bill.purpose,
            dialect: bill.dialect,
            above: steps.iter().copied().filter(|step| *step < usage.input).max().unwrap_or(0),
            // A count of output alone adds to a request that has been counted.
            requests: u64::from(usage.input > 0),
            uncounted: u64::from(charge.usage.is_none()),
            usage,
        }
    }

    fn key(&self) -> (&str, usize, Option<usize>, u64) {
        (&self.model, self.purpose as usize, self.dialect.map(|dialect| dialect as usize), self.above)
    }

    fn counts(&self) -> [u64; 8] {
        let Usage { input, output, cached, reasoning, cache_write, cache_write_1h } = self.usage;
        [self.requests, input, output, cached, cache_write, cache_write_1h, reasoning, self.uncounted]
    }

    fn set_counts(&mut self, count: &dyn Fn(usize) -> u64) {
        let [requests, input, output, cached, cache_write, cache_write_1h, reasoning, uncounted] =
            std::array::from_fn(count);
        (self.requests, self.uncounted) = (requests, uncounted);
        self.usage = Usage { input, output, cached, reasoning, cache_write, cache_write_1h };
    }

    fn from_json(json: &Json) -> Option<Self> {
        let [model, purpose, dialect, above, counts] = json.items().collect::<Vec<_>>().try_into().ok()?;
        let bill = Bill::new(RequestPurpose::from_json(&purpose)?, Dialect::from_json(&dialect), Vec::new());
        let (mut sum, counts) = (Self::of(&bill, &Charge::default(), &[]), counts.numbers());
        sum.set_counts(&|at| counts.get(at).copied().unwrap_or(0));
        Some(Self { model: model.as_string()?, above: above.as_u64()?, ..sum })
    }
}

impl Sums {
    pub fn add(&mut self, bill: &Bill, steps: &[u64]) {
        for charge in &bill.requests {
            self.combine(Sum::of(bill, charge, steps), u64::saturating_add);
        }
        for charge in &bill.withdrawn {
            self.combine(Sum::of(bill, charge, steps), u64::saturating_sub);
        }
    }

    pub fn without(mut self, other: Self) -> Self {
        other.0.into_iter().for_each(|sum| self.combine(sum, u64::saturating_sub));
        self
    }

    fn combine(&mut self, mut sum: Sum, operation: fn(u64, u64) -> u64) {
        let found = self.0.binary_search_by(|own| own.key().cmp(&sum.key()));
        let (own, other) = (found.map_or([0; 8], |at| self.0.remove(at).counts()), sum.counts());
        sum.set_counts(&|at| operation(own[at], other[at]));
        if sum.counts() != [0; 8] {
            self.0.insert(found.unwrap_or_else(|at| at), sum);
        }
    }

    pub(super) fn from_json(json: &Json) -> Option<Self> {
        json.items().map(|sum| Sum::from_json(&sum)).collect::<Option<_>>().map(Self)
    }
}

impl ToJson for Sum {
    fn write_json(&self, out: &mut String) {
        let counts = self.counts();
        let counts = &counts[..counts.iter().rposition(|count| *count > 0).map_or(0, |last| last + 1)];
        [&self.model as &dyn ToJson, &self.purpose, &self.dialect, &self.above, &counts].write_json(out);
    }
}
