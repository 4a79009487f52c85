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
