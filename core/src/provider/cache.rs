//! What a provider's prompt cache charges, how long it lasts, and what it needs of a request.

use super::Target;
use super::anthropic::markers::LOOK_BACK_BLOCKS;
use super::catalog::Listing;
use super::profile::{CachePoints, Family};
use crate::model::profile::ProfileOverrides;

/// For a model whose prices the catalog does not have.
const READ_PRICE: f64 = 0.1;
const WRITE_PRICE: f64 = 1.25;
/// Few providers cache a shorter prompt.
pub const CACHED_TOKENS_MIN: u64 = 1024;
/// How long an entry lasts after its last use, and one that was asked to last longer.
pub const LIFE_MS: u64 = 5 * 60_000;
pub const LONG_LIFE_MS: u64 = 60 * 60_000;

/// Prices are multiples of that of plain input.
pub struct PromptCache {
    pub read_price: f64,
    pub write_price: f64,
    /// How long an entry can be counted on after its last use.
    pub life_ms: u64,
    /// How many blocks may follow an entry for a request to find it.
    pub reach_blocks: usize,
}

impl PromptCache {
    /// `None` if the target's requests of that size are not cached.
    pub fn of(target: &Target, tokens: u64) -> Option<Self> {
        let (profile, extra) = (&target.profile, target.extra.raw());
        let needs_markers = profile.family == Family::Claude || profile.cache_points != CachePoints::Anywhere;
        // Of the user's markers, only one on the request itself moves along with its end.
        let is_marked_by_user = ["\"cache_control\":{", "\"cacheControl\":{"].iter().any(|key| extra.contains(key));
        if tokens < CACHED_TOKENS_MIN || (needs_markers && !profile.cache_markers && !is_marked_by_user) {
            return None;
        }
        let listing = Listing::of(&target.catalog, target.dialect, &target.model, &ProfileOverrides::default()).ok();
        let prices = listing.and_then(|listing| listing.prices(tokens)).filter(|prices| prices.input > 0.0);
        let (read_price, write_price) = prices.map_or((READ_PRICE, WRITE_PRICE), |prices| {
            let relative = |price: Option<f64>| price.map_or(1.0, |price| price / prices.input);
            (relative(prices.cached), relative(prices.cache_write).max(1.0))
        });
        // Entries that are asked for a day are only likely to last it.
        let is_long = extra.contains("\"ttl\":\"1h\"") || target.extra.get("prompt_cache_retention").is("24h");
        Some(Self {
            read_price,
            write_price,
            life_ms: if is_long { LONG_LIFE_MS } else { LIFE_MS },
            reach_blocks: if needs_markers { LOOK_BACK_BLOCKS } else { usize::MAX },
        })
    }
}
