//! The events from which a listener makes spans. None holds a message's text, a call's input or a result.

use serde::{Deserialize, Serialize};

use super::dialect::Dialect;
use super::item::{Stop, Usage};
use super::word::words;

words! {
    /// Why a model was called.
    pub enum RequestPurpose {
        /// The conversation.
        Turn = "turn",
        /// A side question.
        Aside = "aside",
        /// A summary for a compaction.
        Summary = "summary",
    }
}

/// A request that is about to go to a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RequestStartEvent {
    /// Its end has the same, and no other event of any session does.
    pub id: String,
    /// Why it is made.
    pub purpose: RequestPurpose,
    /// Its wire format.
    pub dialect: Dialect,
    /// The model that it asks for.
    pub model: String,
}

/// How a request to a model ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RequestEndEvent {
    /// That of its start.
    pub id: String,
    /// Why it was made.
    pub purpose: RequestPurpose,
    /// Its wire format.
    pub dialect: Dialect,
    /// The model that it asked for.
    pub model: String,
    /// Why it ended.
    pub stop: Stop,
    /// The model that answered, if the provider named it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response_model: Option<String>,
    /// What the provider counted, even of an answer that did not end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// If it failed, one word: the provider's code, or else the status, the class of what was thrown, or `other`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The HTTP status of a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u64>,
}

/// A tool that is about to run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolStartEvent {
    /// Its end has the same, and no other event of any session does.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The call's id, which some providers repeat.
    pub call_id: String,
}

/// How a tool's run ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolEndEvent {
    /// That of its start.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The call's id.
    pub call_id: String,
    /// How it ended.
    pub outcome: super::call::ToolOutcome,
}
