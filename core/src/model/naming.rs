//! How a caller names an entry.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::check;
use crate::error::Result;
use crate::json::{Json, ToJson, mismatch};
use crate::limits::ID_BYTES_MAX;

/// The caller's own id for an entry.
// It stays JSON until it is checked, because decoding would turn different lone surrogates into one id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(inline))]
#[serde(transparent)]
pub struct EntryId(#[cfg_attr(feature = "schema", schemars(with = "String", length(min = 1)))] Json);

impl EntryId {
    pub(crate) fn checked(&self) -> Result<String> {
        let id = self.0.as_string().ok_or_else(|| mismatch("id", "a string", &self.0))?;
        if id.is_empty() || self.0.has_lone_surrogate() {
            return Err(mismatch("id", "well-formed, non-empty text", &self.0));
        }
        if id.len() > ID_BYTES_MAX {
            return Err(check::too_large("The id", id.len() as u64, ID_BYTES_MAX, "bytes", "Hash it"));
        }
        Ok(id)
    }
}

impl From<&str> for EntryId {
    fn from(id: &str) -> Self {
        Self(Json::of(id))
    }
}

impl From<String> for EntryId {
    fn from(id: String) -> Self {
        id.as_str().into()
    }
}

/// An entry's `seq`, or its id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(untagged, expecting = "a `seq` or an id")]
#[non_exhaustive]
pub enum EntryName {
    /// Its place in the log.
    Seq(u64),
    /// Its id.
    Id(String),
}

impl From<u64> for EntryName {
    fn from(seq: u64) -> Self {
        Self::Seq(seq)
    }
}

impl From<&str> for EntryName {
    fn from(id: &str) -> Self {
        Self::Id(id.into())
    }
}

impl From<String> for EntryName {
    fn from(id: String) -> Self {
        Self::Id(id)
    }
}

impl fmt::Display for EntryName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Seq(seq) => write!(formatter, "{seq}"),
            Self::Id(id) => formatter.write_str(&id.to_json()),
        }
    }
}
