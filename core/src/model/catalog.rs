//! The catalog of models and hosts, as data. `provider::catalog` reads and searches it.

use std::fmt;
use std::sync::Arc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::item::Usage;

/// What is known of models and hosts: the built-in catalog, and the caller's over it if there is one.
///
/// The default is the built-in one alone. docs/models.md describes the format.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Catalog(pub(crate) Option<Arc<OwnCatalog>>);

/// A caller's catalog, once it has been checked.
#[derive(PartialEq, Eq)]
pub(crate) struct OwnCatalog {
    /// As it was given.
    pub text: String,
    /// These two are laid out as in the built-in catalog, one to a line.
    pub rules: String,
    pub models: String,
    /// Names what this release does not know.
    pub warning: Option<String>,
}

impl fmt::Debug for Catalog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Catalog").finish_non_exhaustive()
    }
}

/// A model's list prices, in US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Prices {
    /// Of input that is neither read from the cache nor written to it.
    #[cfg_attr(feature = "schema", schemars(range(min = 0)))]
    #[setters(skip)]
    pub input: f64,
    /// Of input that is read from the cache, if that has a price of its own.
    #[cfg_attr(feature = "schema", schemars(range(min = 0)))]
    pub cached: Option<f64>,
    /// Of input that is written to the cache, if that has a price of its own.
    #[cfg_attr(feature = "schema", schemars(range(min = 0)))]
    pub cache_write: Option<f64>,
    /// Of input that is written to the cache for an hour. By default twice `input`, if there is a `cacheWrite`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 0)))]
    pub cache_write_1h: Option<f64>,
    /// Of output, reasoning included.
    #[cfg_attr(feature = "schema", schemars(range(min = 0)))]
    #[setters(skip)]
    pub output: f64,
}

impl Prices {
    /// With no prices of their own for the cache.
    pub fn new(input: f64, output: f64) -> Self {
        Self { input, cached: None, cache_write: None, cache_write_1h: None, output }
    }

    pub(crate) fn has_negative(&self) -> bool {
        let all = [Some(self.input), self.cached, self.cache_write, self.cache_write_1h, Some(self.output)];
        all.into_iter().flatten().any(|price| price < 0.0)
    }

    /// In US dollars.
    pub(crate) fn cost(&self, usage: &Usage) -> f64 {
        let long_write = self.cache_write_1h.or(self.cache_write.map(|_| 2.0 * self.input));
        let parts = [
            (usage.input.saturating_sub(usage.cached).saturating_sub(usage.cache_write), None),
            (usage.cached, self.cached),
            (usage.cache_write.saturating_sub(usage.cache_write_1h), self.cache_write),
            (usage.cache_write_1h.min(usage.cache_write), long_write),
            (usage.output, Some(self.output)),
        ];
        parts.iter().map(|(tokens, price)| *tokens as f64 * price.unwrap_or(self.input)).sum::<f64>() / 1e6
    }
}
