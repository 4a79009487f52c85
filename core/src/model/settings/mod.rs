//! A session's settings, as a caller gives them.

mod compaction;
mod once;
mod secrets;
mod setting;
mod tool;

use std::collections::BTreeMap;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

pub use compaction::{Background, CompactionSettings, Summarizer, ToolHint};
pub use once::Once;
pub use secrets::Secrets;
pub use setting::{Setting, Switch};
pub use tool::{Decision, Tool};
pub(crate) use tool::{call_name, native_name};

use super::address::AddressInput;
use super::catalog::Prices;
use super::dialect::Dialect;
use super::profile::ProfileOverrides;
use crate::json::Json;

/// The name of every setting that is recorded.
pub const NAMES: &[&str] = &[
    "dialect",
    "model",
    "window",
    "maxOutput",
    "system",
    "tools",
    "extra",
    "compaction",
    "recall",
    "trials",
    "profile",
    "issuer",
    "parent",
    "prices",
    "secrets",
];

/// How a session talks to its model.
///
/// A setting is recorded when it changes, so a session can be opened again without it. One that is left out keeps its
/// value, and `null` unsets it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct Settings {
    /// The provider's wire format.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// The model's name, as the provider spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub model: Option<String>,
    /// The context window in tokens. Needed for a model that Turnlog does not know.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub window: Setting<u64>,
    /// The tokens reserved for each response.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub max_output: Setting<u64>,
    /// The system prompt: text, or the dialect's own blocks.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["string", "array", "object", "null"], "items" = {})))]
    pub system: Setting<Json>,
    /// The tools that the model may call.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub tools: Setting<Vec<Tool>>,
    /// Merged into every request of a turn: temperature, thinking and the like.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["object", "null"])))]
    pub extra: Setting<Json>,
    /// When and how old turns are replaced. With false, a request that does not fit fails with `context_overflow`.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub compaction: Setting<Switch<CompactionSettings>>,
    /// Gives the model two tools, which `runTools` runs itself, to search the whole log and read it back.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub recall: Setting<bool>,
    /// With false, no remedies are tried for a refusal that Turnlog does not recognise. See docs/recovery.md.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub trials: Setting<bool>,
    /// Overrides of the rules that the model's name selects. See docs/providers.md.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub profile: Setting<ProfileOverrides>,
    /// Names the backend, where two that share a dialect cannot read each other's signed reasoning.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub issuer: Setting<String>,
    /// The session that started this one as a sub-agent.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub parent: Setting<AddressInput>,
    /// What models cost, by the names that they are asked for under. It overrides the catalog in `usage` and
    /// `cacheReport`, for earlier requests too.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub prices: Setting<BTreeMap<String, Prices>>,
    /// With true, well-known keys and card numbers are replaced before they are stored. It reads "function" where the
    /// npm package or the Rust library has given one of its own. See docs/secrets.md.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub secrets: Setting<Secrets>,
}

impl Settings {
    /// The two settings that a new session needs before it can make a request.
    pub fn new(dialect: Dialect, model: impl Into<String>) -> Self {
        Self::default().dialect(dialect).model(model)
    }
}

/// Lets a setter take these types too.
macro_rules! settable_from {
    ($($given:ty => $setting:ty),* $(,)?) => {$(
        impl From<$given> for Setting<$setting> {
            fn from(given: $given) -> Self {
                Self::Set(given.into())
            }
        }
    )*};
}

settable_from! {
    &str => String,
    &str => Json,
    String => Json,
    serde_json::Value => Json,
    bool => Switch<CompactionSettings>,
    CompactionSettings => Switch<CompactionSettings>,
    bool => Secrets,
    &str => AddressInput,
    super::address::Address => AddressInput,
}

impl<const N: usize> From<[Tool; N]> for Setting<Vec<Tool>> {
    fn from(tools: [Tool; N]) -> Self {
        Self::Set(tools.into())
    }
}

impl<const N: usize> From<[(&str, Prices); N]> for Setting<BTreeMap<String, Prices>> {
    fn from(prices: [(&str, Prices); N]) -> Self {
        Self::Set(prices.into_iter().map(|(model, prices)| (model.to_owned(), prices)).collect())
    }
}

#[cfg(test)]
mod tests;
