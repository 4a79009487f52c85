//! What a write gives back.

use serde::{Deserialize, Serialize};

/// A durable entry's place in the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Written {
    /// Entries are numbered from 1, with no gaps.
    pub seq: u64,
}

/// The outcome of a write that an id makes safe to repeat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct WrittenOnce {
    /// The last entry that it wrote or repeated.
    pub seq: u64,
    /// That entry's id. Null only for an empty list.
    pub id: Option<String>,
    /// The id was there already, so nothing was written.
    pub repeated: bool,
}

/// The outcome of `append`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Appended {
    /// The last entry that it wrote or repeated.
    pub seq: u64,
    /// That entry's id. Null only for an empty list.
    pub id: Option<String>,
    /// The id was there already, so nothing was written.
    pub repeated: bool,
    /// The message replaced a trailing duplicate.
    pub dropped: bool,
}

impl Appended {
    pub(crate) fn new(written: WrittenOnce, dropped: bool) -> Self {
        Self { seq: written.seq, id: written.id, repeated: written.repeated, dropped }
    }
}
