//! The `compaction` setting.

use std::collections::BTreeMap;

use derive_setters::Setters;
use serde::{Deserialize, Deserializer, Serialize};

use super::setting::Switch;
use crate::json::Json;
use crate::model::dialect::Dialect;

/// When and how old turns are replaced. Sizes scale with the window unless they are set. See docs/compaction.md.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct CompactionSettings {
    /// The share of the window, less the output reserve, at which to compact.
    #[cfg_attr(feature = "schema", schemars(range(min = 0.01, max = 1)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threshold: Option<f64>,
    /// The share at which a model summary starts in the background, or false for never.
    #[setters(into)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub background: Option<Background>,
    /// The newest messages, kept word for word.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_tokens: Option<u64>,
    /// What code computes from the log: the user's words, files, commands, failures, to-dos.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload_tokens: Option<u64>,
    /// The model's summary.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary_tokens: Option<u64>,
    /// A single message above this size keeps only its head and tail.
    #[cfg_attr(feature = "schema", schemars(range(min = 100)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clip_tokens: Option<u64>,
    /// Whether old tool output becomes stubs before anything is summarised.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mask: Option<bool>,
    /// How long the provider keeps its cache. After so long without a response, the next request is masked or compacted
    /// early, since that loses no cache. Off unless it is set.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_ms: Option<u64>,
    /// How long to wait for a summary before the local digest stands in.
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = 2147483647)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Added to every summary request.
    #[setters(into)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// The model that summary requests are made for. With false, the function given to `send` is never used for them.
    #[setters(into)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summarizer: Option<Switch<Summarizer>>,
    /// For each of your tools, the input fields that name what it reads, changes or runs, or that hold to-dos.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty", deserialize_with = "without_nulls")]
    #[setters(into)]
    pub tools: BTreeMap<String, ToolHint>,
}

/// A `null` counts as absent here too, as it does in the fields of a struct.
fn without_nulls<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, ToolHint>, D::Error> {
    let hints = Option::<BTreeMap<String, Option<ToolHint>>>::deserialize(deserializer)?.unwrap_or_default();
    Ok(hints.into_iter().filter_map(|(name, hint)| Some((name, hint?))).collect())
}

/// When a model summary starts in the background.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(untagged, expecting = "a number from 0.01 to 1, or false")]
#[non_exhaustive]
pub enum Background {
    /// In proportion to `threshold`, or never.
    Enabled(bool),
    /// At this share of the window, less the output reserve.
    Share(#[cfg_attr(feature = "schema", schemars(range(min = 0.01, max = 1)))] f64),
}

impl From<bool> for Background {
    fn from(is_on: bool) -> Self {
        Self::Enabled(is_on)
    }
}

impl From<f64> for Background {
    fn from(share: f64) -> Self {
        Self::Share(share)
    }
}

/// Where summary requests differ from the session's own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Summarizer {
    /// The wire format of its provider.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// The model that writes summaries.
    #[setters(into)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Its context window in tokens. Needed for a model that Turnlog does not know.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u64>,
    /// The tokens reserved for its response.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_output: Option<u64>,
    /// Merged into every summary request.
    #[cfg_attr(feature = "schema", schemars(extend("type" = "object")))]
    #[setters(into)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra: Option<Json>,
    /// `false` if it must always get a transcript, and never the session's last request plus one instruction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extend: Option<bool>,
}

impl From<Summarizer> for Switch<Summarizer> {
    fn from(summarizer: Summarizer) -> Self {
        Self::With(summarizer)
    }
}

impl From<CompactionSettings> for Switch<CompactionSettings> {
    fn from(settings: CompactionSettings) -> Self {
        Self::With(settings)
    }
}

/// What one of your tools does, for digests and stubs. Each text names a field of the tool's input.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct ToolHint {
    /// The field that names what it reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads: Option<String>,
    /// The field that names what it changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<String>,
    /// The field that holds the command that it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<String>,
    /// The field that holds a to-do list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub todos: Option<String>,
    /// With false, its output is never replaced by a stub.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mask: Option<bool>,
}
