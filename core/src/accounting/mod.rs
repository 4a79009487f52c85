//! What sessions were billed, and what their misses of the cache cost. docs/cost.md states the rules.

mod misses;
mod price_list;
mod totals;

pub use misses::cache_report;
pub use price_list::PriceList;
pub use totals::{Totals, priced_sums};

/// To a billionth of a dollar, which hides the noise of adding fractions.
fn rounded(dollars: f64) -> f64 {
    (dollars * 1e9).round() / 1e9
}
