//! A tool, as the `tools` setting declares it.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::model::word::words;

words! {
    /// Whether a call runs, waits for approval, or is refused.
    pub enum Decision {
        /// It runs.
        Allow = "allow",
        /// It waits for `approve` or `deny`.
        Ask = "ask",
        /// It is refused, and the model is told so.
        Deny = "deny",
    }
}

/// A tool that the model may call. It has a `name`, or else is `native`. Further fields are allowed, and stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Tool {
    /// What the model calls it by.
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    #[setters(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Tells the model what it does.
    #[setters(into)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// A JSON Schema of the input.
    #[setters(into)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parameters: Option<Json>,
    /// Has the provider hold the model to `parameters`. Gemini has no such switch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strict: Option<bool>,
    /// One of the provider's own tools, such as web search. It is sent as it is.
    #[setters(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<Json>,
    /// Whether a call waits for `approve`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_approval: Option<bool>,
    /// What becomes of every call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Decision>,
    /// A call that a crash interrupted may run again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeatable: Option<bool>,
    /// How long a call may run.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
}

impl Tool {
    /// A tool of your own.
    pub fn new(name: impl Into<String>) -> Self {
        Self::with(Some(name.into()), None)
    }

    /// One of the provider's own tools, as its API defines it.
    pub fn native(definition: impl Into<Json>) -> Self {
        Self::with(None, Some(definition.into()))
    }

    /// The name that calls to it have.
    pub fn call_name(&self) -> String {
        call_name(&Json::of(&self.name), self.native.as_ref().unwrap_or(&Json::NULL)).text().into_owned()
    }

    fn with(name: Option<String>, native: Option<Json>) -> Self {
        Self {
            name,
            description: None,
            parameters: None,
            strict: None,
            native,
            needs_approval: None,
            policy: None,
            repeatable: None,
            timeout_ms: None,
        }
    }
}

/// A provider's own tool that has no name, such as `{ type: "shell" }`, is called by its type.
pub fn call_name(name: &Json, native: &Json) -> Json {
    name.clone().or(native_name(native)).or(native.get("type"))
}

/// The name in a provider's own definition of a tool, or `null`.
pub fn native_name(native: &Json) -> Json {
    native.first_of(&["function", "custom", "toolSpec", "systemTool"]).or(native.clone()).get("name")
}
