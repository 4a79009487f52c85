//! What could not be read.

use serde::{Deserialize, Serialize};

/// A part of a log or transcript that could not be read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Damage {
    /// The entry, if the damage lies in one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    /// The line, in the input of an import.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// What is wrong, and what became of that part.
    pub message: String,
}

impl Damage {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { seq: None, line: None, message: message.into() }
    }
}
