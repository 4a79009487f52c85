//! Tool calls, as a caller sees and names them.

use serde::{Deserialize, Deserializer, Serialize};

use crate::json::Json;
use crate::model::message::{Call, Route};
use crate::model::settings::Decision;
use crate::model::word::words;

/// The result of a call whose run began, and was not seen to end.
pub const INTERRUPTED: &str = "The call was interrupted before its result was recorded, so its outcome is unknown. \
                               It may have taken effect: check before you repeat it.";

/// The result, for now, of a call whose run goes on.
pub const STILL_RUNNING: &str =
    "The call is still running. Its result will come in a later message, so do not repeat it.";

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ToolCall {
    /// The provider's id, or one that Turnlog made where the dialect gives none.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments. Free text, and arguments that do not parse, are a string.
    pub input: Json,
    /// The OpenAI namespace that the tool is a member of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The Anthropic toolset that the tool is a member of, such as `browser`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolset: Option<String>,
    /// The program that made the call, as the provider names it. Absent if the model made it directly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Json>,
    /// The model goes on without the result, so the call stays open until it is answered.
    #[serde(rename = "async", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_async: bool,
}

impl ToolCall {
    pub(crate) fn new(id: String, call: &Call) -> Self {
        let Route { namespace, toolset, caller, is_async } = call.route.as_deref().cloned().unwrap_or_default();
        Self { id, name: call.name.clone(), input: call.input.clone(), namespace, toolset, caller, is_async }
    }
}

words! {
    /// Where a call that has no result stands.
    pub enum CallState {
        /// Nothing has been decided about it.
        New = "new",
        /// It waits for `approve` or `deny`.
        NeedsApproval = "needs-approval",
        /// It has been approved, and has not run.
        Approved = "approved",
        /// Its run began, and no result is recorded. It may have taken effect.
        Interrupted = "interrupted",
        /// It was admitted here within the `leaseMs` of `pending`. The npm package never gives this state.
        Running = "running",
    }
}

words! {
    /// How a call ended.
    pub enum ToolOutcome {
        /// The tool gave a result.
        Success = "success",
        /// The tool failed, or said that its result is an error.
        Error = "error",
        /// The policy or a person refused it.
        Denied = "denied",
        /// It ran too long, and may have taken effect.
        Timeout = "timeout",
        /// There is no such tool.
        UnknownTool = "unknown-tool",
        /// Its input was not usable, so it was not run.
        InvalidInput = "invalid-input",
        /// The conversation moved on before it ran.
        NotRun = "not-run",
        /// It may or may not have taken effect.
        Interrupted = "interrupted",
    }
}

/// A call that has no result yet. An `interrupted` one may have taken effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PendingCall {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, as the tool's validator gave them if it has one.
    pub input: Json,
    /// The OpenAI namespace that the tool is a member of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The Anthropic toolset that the tool is a member of, such as `browser`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toolset: Option<String>,
    /// The program that made the call, as the provider names it. Absent if the model made it directly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Json>,
    /// The model goes on without the result, so the call stays open until it is answered.
    #[serde(rename = "async", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_async: bool,
    /// Where it stands.
    pub state: CallState,
}

/// A call, or its id. Some providers repeat ids, and then only the call itself names exactly one.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(with = "CallOrId"))]
#[non_exhaustive]
pub struct CallName {
    /// The call's id.
    pub id: String,
    /// The tool's name, if it is known.
    pub name: Option<String>,
    /// The call's arguments, or `null` if they are not known.
    pub input: Json,
}

#[cfg(feature = "schema")]
#[derive(schemars::JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only its schema is used")]
enum CallOrId {
    Call { id: String, name: Option<String>, input: Option<Json> },
    Id(String),
}

// A call may come back with any fields that it was given with, such as `state`, so unknown ones are not reported.
impl<'de> Deserialize<'de> for CallName {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let json = Json::deserialize(deserializer)?;
        let [id, name, input] = json.fields(["id", "name", "input"]);
        let id = id.or(json).as_string().ok_or_else(|| serde::de::Error::custom("a call or its id"))?;
        Ok(Self { id, name: name.as_string(), input })
    }
}

impl From<String> for CallName {
    fn from(id: String) -> Self {
        Self { id, name: None, input: Json::NULL }
    }
}

impl From<&str> for CallName {
    fn from(id: &str) -> Self {
        id.to_owned().into()
    }
}

impl From<ToolCall> for CallName {
    fn from(call: ToolCall) -> Self {
        Self { id: call.id, name: Some(call.name), input: call.input }
    }
}

impl From<&ToolCall> for CallName {
    fn from(call: &ToolCall) -> Self {
        call.clone().into()
    }
}

impl From<PendingCall> for CallName {
    fn from(call: PendingCall) -> Self {
        Self { id: call.id, name: Some(call.name), input: call.input }
    }
}

impl From<&PendingCall> for CallName {
    fn from(call: &PendingCall) -> Self {
        call.clone().into()
    }
}

/// What is decided about a call, and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Admission {
    /// Whether it runs, waits for approval, or is refused.
    pub decision: Decision,
    /// The model is told the reason for a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// From `admit`, if the tool's validator gave one: the input to run the call with. A policy cannot set it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Json>,
}

impl Admission {
    /// A decision with its reason, as a policy gives it.
    pub fn new(decision: Decision, reason: impl Into<String>) -> Self {
        Self { decision, reason: Some(reason.into()), input: None }
    }
}

impl From<Decision> for Admission {
    fn from(decision: Decision) -> Self {
        Self { decision, reason: None, input: None }
    }
}
