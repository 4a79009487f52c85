//! Settings for one request.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::{Setting, Tool};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::profile::ProfileOverrides;

/// Settings for one request. None is recorded, so the next request is the session's own again.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct Once {
    /// The provider's wire format. With another than the session's, its `extra`, `profile` and `issuer` do not apply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// The model's name, as the provider spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub model: Option<String>,
    /// The context window in tokens.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub window: Setting<u64>,
    /// The tokens reserved for the response.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub max_output: Setting<u64>,
    /// In place of the session's system prompt.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["string", "array", "object", "null"], "items" = {})))]
    pub system: Setting<Json>,
    /// Declared in place of the session's tools. `runTools` still runs the session's, and only those.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub tools: Setting<Vec<Tool>>,
    /// Merged over the session's `extra`. A field that is `null` is left out of the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(extend("type" = "object")))]
    pub extra: Option<Json>,
    /// In place of the session's, for a model at another host.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    pub profile: Setting<ProfileOverrides>,
    /// In place of the session's, for a backend that cannot read its signed reasoning.
    #[serde(default, skip_serializing_if = "Setting::is_keep")]
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub issuer: Setting<String>,
}

impl Once {
    /// Sends one request to this model.
    pub fn new(dialect: Dialect, model: impl Into<String>) -> Self {
        Self::default().dialect(dialect).model(model)
    }
}
