//! How a request differs from the log, and from the request before it.

use serde::{Deserialize, Serialize};

use super::damage::Damage;
use super::repair::Repair;
use super::word::words;

/// How a request differs from the log.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RequestReport {
    /// What became of each entry.
    pub coverage: Vec<Coverage>,
    /// What was changed to obey the provider's rules. The log itself is never edited.
    pub repairs: Vec<Repair>,
    /// Whether the request extends the last one, as the provider's cache needs.
    pub prefix: PrefixReport,
    /// What could not be read, and is left out.
    pub damage: Vec<Damage>,
}

/// Whether a request extends the last one. If not: where, why and by which entry.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct PrefixReport {
    /// True if it begins with all of the last request.
    pub stable: bool,
    /// The first place that differs, such as `messages[4]` or `tools[1].description`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<String>,
    /// The kind of change, such as `compaction`, `mask`, `idle`, `settings`, `rewind`, `redaction`, `once` or `trial`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The entry that records the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
}

words! {
    /// What became of an entry in one request.
    pub enum CoverageState {
        /// It is sent whole.
        Shown = "shown",
        /// Its tool output or media is replaced by stubs.
        Masked = "masked",
        /// The middle of a long part is left out, or a compaction has left only its pinned parts.
        Clipped = "clipped",
        /// A summary or a digest stands for it.
        Summarized = "summarized",
        /// It is bookkeeping, a message for the user alone, rewound or damaged, or a repair left it out.
        LeftOut = "left-out",
    }
}

/// What the model sees of the entries `from` to `to`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Coverage {
    /// The first entry of the run.
    pub from: u64,
    /// The last entry of the run.
    pub to: u64,
    /// What became of each of them.
    pub state: CoverageState,
}
