//! What was billed: single requests, their sums, and the requests that missed the cache.

use serde::{Deserialize, Serialize};

use super::item::Usage;
use super::trace::RequestPurpose;
use super::word::words;
use crate::error::{Error, Result};

/// One request that a provider has billed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Charge {
    pub model: Option<String>,
    /// `None` if the provider gave no count.
    pub usage: Option<Usage>,
}

impl Charge {
    /// A request to the model that was asked, whichever that is.
    pub fn of(usage: Usage) -> Self {
        Self { model: None, usage: Some(usage) }
    }

    /// With `model`, unless it names its own.
    pub fn or_model(&self, model: Option<&str>) -> Self {
        Self { model: self.model.as_deref().or(model).map(String::from), usage: self.usage }
    }
}

/// From `since` up to, and not including, `until`.
#[derive(Debug, Clone, Copy)]
pub struct Period {
    pub since: u64,
    pub until: u64,
}

impl Period {
    pub fn new(since: Option<u64>, until: Option<u64>) -> Result<Self> {
        let (since, until) = (since.unwrap_or(0), until.unwrap_or(u64::MAX));
        if since > until {
            let message = format!("`since` is {since}, which is later than `until`, {until}. Swap them.");
            return Err(Error::invalid_argument(message));
        }
        Ok(Self { since, until })
    }

    pub fn contains(self, time: u64) -> bool {
        (self.since..self.until).contains(&time)
    }
}

/// What the provider counted of some requests.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UsageFigure {
    /// How many they are.
    pub requests: u64,
    /// All tokens of their prompts, `cached` and `cacheWrite` included.
    pub input: u64,
    /// The part of `input` that was read from the cache.
    pub cached: u64,
    /// The part of `input` that was written to the cache.
    pub cache_write: u64,
    /// Reasoning included.
    pub output: u64,
    /// The part of `output` that was reasoning, where the provider says.
    pub reasoning: u64,
    /// An estimate in US dollars. Absent if any of the requests has no known price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

/// The requests to one model for one purpose.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UsageGroup {
    /// As it was asked for. Null if an import does not name it.
    pub model: Option<String>,
    /// What they were for.
    pub purpose: RequestPurpose,
    /// What was counted of them.
    #[serde(flatten)]
    pub figure: UsageFigure,
}

/// All that was billed. docs/cost.md says what counts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct UsageReport {
    /// The sum of the groups. It has a `cost` only if each of them has.
    pub total: UsageFigure,
    /// By model, and then by purpose.
    pub groups: Vec<UsageGroup>,
    /// How many more requests were answered, or begun, with no count from the provider. They are in no figure.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub uncounted: u64,
    /// How many sessions cannot be read in full, so that the figures may be too low.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub damaged: u64,
}

words! {
    /// Why a request read less from the cache than it could have.
    pub enum MissCause {
        /// The system prompt changed.
        System = "system",
        /// The tools changed.
        Tools = "tools",
        /// It went to another model.
        Model = "model",
        /// A summary or a digest replaced older messages.
        Compaction = "compaction",
        /// Stubs replaced older output.
        Mask = "mask",
        /// It came after the cache had expired.
        Idle = "idle",
        /// The log holds nothing that explains it.
        Unknown = "unknown",
    }
}

/// A request that read less from the cache than it could have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CacheMiss {
    /// Its response.
    pub seq: u64,
    /// When that came, in milliseconds since 1970.
    pub time: u64,
    /// How many more tokens the cache could have served.
    pub tokens: u64,
    /// Why it did not.
    pub cause: MissCause,
    /// The evidence, in a few words for a person.
    pub detail: String,
    /// What those tokens cost beyond a read from the cache, in US dollars. Absent if the model has no known price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

/// The requests that missed the cache. docs/cost.md says what counts as a miss.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CacheReport {
    /// Oldest first: the latest 10,000 at most.
    pub misses: Vec<CacheMiss>,
    /// How many earlier ones are left out. `until` reaches them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub omitted: u64,
}

pub(crate) fn is_zero(count: &u64) -> bool {
    *count == 0
}
