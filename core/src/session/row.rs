//! What the transcript shows.

use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::log::entry::{Audience, ToolOutcome};
use crate::model::dialect::Dialect;
use crate::model::item::{Stop, Usage};
use crate::model::message::Role;
use crate::model::passage::PinnedPart;
use crate::model::word::words;

/// A page of the transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Transcript {
    /// Oldest first.
    pub rows: Vec<Row>,
    /// How many rows the whole transcript has.
    pub total: u64,
    /// Pass it on for the older page. Null if there is none.
    pub before: Option<u64>,
    /// Pass it on for the newer page. Null if there is none.
    pub after: Option<u64>,
}

words! {
    /// What a row of the transcript shows.
    pub enum RowKind {
        /// A message of the conversation.
        Message = "message",
        /// A side question, or its answer.
        Aside = "aside",
        /// The summary that stands for older messages.
        Compaction = "compaction",
        /// An entry that could not be read.
        Damaged = "damaged",
    }
}

/// One row of the transcript. `role`, `dialect` and `message` are null unless it is a message or an aside.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Row {
    /// Its entry.
    pub seq: u64,
    /// The caller's id, or one that Turnlog made.
    pub id: String,
    /// Milliseconds since 1970.
    pub time: u64,
    /// What it shows.
    pub kind: RowKind,
    /// Who the message is from.
    pub role: Option<Role>,
    /// Its words, with any amendments.
    pub text: String,
    /// The message's dialect.
    pub dialect: Option<Dialect>,
    /// As it was appended.
    pub message: Json,
    /// What `append` was given, or a compaction's figures.
    pub meta: Json,
    /// `amend` has changed it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub amended: bool,
    /// The index of its turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub turn: Option<u64>,
    /// The index of the side question.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub aside: Option<u64>,
    /// "user", if the model is not sent it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audience: Option<Audience>,
    /// The model that wrote the response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// What the response was billed for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Why the response ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop: Option<Stop>,
    /// Its request was rewound, or answered already, so the model is not sent it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub left_out: bool,
    /// The `seq`s of the alternatives that regenerations and edits have left at this place, oldest first, with its own
    /// among them. Absent if there is no other. `switchTo` takes one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<u64>,
    /// What is pinned of it, if it is pinned in part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pinned_parts: Vec<PinnedPart>,
    /// How the call ended that this is the result of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<ToolOutcome>,
    /// What the tool gave for the transcript alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display: Option<Json>,
    /// The calls that the response made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<RowCall>,
}

/// A call in the transcript.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RowCall {
    /// The call's id.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments.
    pub input: Json,
    /// Null while it has none.
    pub result: Option<RowResult>,
}

/// A result, joined to its call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RowResult {
    /// Its own row.
    pub seq: u64,
    /// What the model is told.
    pub text: String,
    /// How the call ended.
    pub outcome: ToolOutcome,
    /// The outcome is not a success.
    pub is_error: bool,
    /// What the tool gave for the transcript alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display: Option<Json>,
}
