//! What compactions and masks record and report.

mod masks;
mod payload;
mod remarks;
mod requests;
mod stored;

use serde::{Deserialize, Serialize};

pub use masks::{MaskChange, Masks};
pub use payload::{CompactionPayload, OmittedLines, PayloadLine, Topic};
pub use remarks::{Rank, Remark, Remarks};
pub use requests::{SummaryForm, SummaryRequest};
pub use stored::{Calibration, StoredCompaction, StoredMask, is_restated};

use super::word::words;

words! {
    /// What started a compaction.
    pub enum CompactionTrigger {
        /// The context passed `threshold`, or the lower one that holds after `idleMs`.
        Threshold = "threshold",
        /// The context passed `background`.
        Background = "background",
        /// `compact` was called.
        Manual = "manual",
        /// The provider refused the last request as too long.
        Overflow = "overflow",
        /// The body came near the provider's limit in bytes.
        Bytes = "bytes",
    }
}

words! {
    /// Who wrote the text of a compaction.
    pub enum CompactionSource {
        /// The summariser, or the `beforeCompact` hook.
        Model = "model",
        /// No model: it is a digest.
        Local = "local",
        /// The provider, or the harness that the session was imported from.
        Provider = "provider",
    }
}

words! {
    /// Why no model wrote a summary.
    pub enum DigestReason {
        /// There is no summariser.
        NoSummarizer = "no_summarizer",
        /// It threw, refused, called a tool or returned no response.
        Error = "error",
        /// `timeoutMs` passed.
        Timeout = "timeout",
        /// It returned no text, or only reasoning.
        Blank = "blank",
        /// Its response did not end by itself.
        CutOff = "cut_off",
        /// Its summary is no smaller than what it replaces, or does not fit.
        TooLong = "too_long",
        /// Its window cannot hold a request.
        NoRoom = "no_room",
    }
}

/// A recorded compaction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Compaction {
    /// The entry that records it.
    pub seq: u64,
    /// What started it.
    pub trigger: CompactionTrigger,
    /// True if it was made early, because the model had not answered for `idleMs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle: Option<bool>,
    /// The first entry that it covers and no earlier compaction did. One that only rewrites the last has that one's.
    pub from: u64,
    /// The last entry that it covers.
    pub to: u64,
    /// Who wrote it.
    pub source: CompactionSource,
    /// The model that wrote the summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// True if `beforeCompact` supplied the summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hook: Option<bool>,
    /// Why no model wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<DigestReason>,
    /// The summariser's error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Each request that was made for its summary.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<SummaryRequest>,
    /// The size of the request before it.
    pub tokens_before: u64,
    /// The size of the request after it.
    pub tokens_after: u64,
    /// What the model wrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// The last entry that `summary` covers. It is before `to` where a digest carries an earlier summary forward.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary_to: Option<u64>,
    /// The whole message that stands for the covered entries.
    pub text: String,
    /// What code computed from the covered entries.
    pub payload: CompactionPayload,
}

/// How a compaction ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "status", rename_all = "lowercase")]
#[non_exhaustive]
pub enum CompactionResult {
    /// It was recorded.
    Applied(Box<Compaction>),
    /// The summariser failed, and the local digest was recorded in place of its summary.
    Fallback(Box<Compaction>),
    /// Nothing was recorded.
    Skipped {
        /// `no_progress`, `superseded` or `rewound`.
        reason: String,
    },
    /// Only in an event: the call that compacted has failed.
    Failed {
        /// The error's message.
        reason: String,
    },
}

impl CompactionResult {
    pub(crate) fn recorded(compaction: Compaction) -> Self {
        match compaction.reason {
            None | Some(DigestReason::NoSummarizer) => Self::Applied(Box::new(compaction)),
            Some(_) => Self::Fallback(Box::new(compaction)),
        }
    }
}

/// The start of a compaction.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CompactionStartEvent {
    /// What started it.
    pub trigger: CompactionTrigger,
    /// The first entry to be covered.
    pub from: u64,
    /// The last entry to be covered.
    pub to: u64,
    /// The size of the request before it.
    pub tokens: u64,
}

/// A compaction that is about to happen, as `beforeCompact` sees it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CompactionPlan {
    /// What started it.
    pub trigger: CompactionTrigger,
    /// The first entry to be covered.
    pub from: u64,
    /// The last entry to be covered.
    pub to: u64,
    /// The size of the request before it.
    pub tokens: u64,
    /// Those of the setting, then those given to `compact`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// The latest summary by a model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_summary: Option<String>,
    /// The covered messages as plain text.
    pub transcript: String,
}
