//! What crosses between the core and a store's full-text index. The store need not know what any of the texts mean.

use serde::{Deserialize, Serialize};

/// A log, and how far it is indexed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct IndexedLog {
    /// The store's own number for it.
    pub id: u64,
    /// Of its address.
    pub workspace: Option<String>,
    /// Of its address.
    pub thread: String,
    /// Its id, as a read gives it.
    pub log_id: String,
    /// The `seq` of its last record.
    pub head: u64,
    /// Its time in listings.
    pub time: u64,
    /// The `head` of the last part that was added under this `log_id`, or 0.
    pub indexed: u64,
    /// The `outline` of that part, or an empty text.
    pub outline: String,
}

/// What an index gains for a stretch of one log. It lands whole or not at all.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct IndexPart {
    /// It lands only on the log with this id.
    pub log_id: String,
    /// It lands only if the log is indexed exactly this far.
    pub after: u64,
    /// How far the log is indexed from then on.
    pub head: u64,
    /// Takes the place of the log's earlier outline.
    pub outline: String,
    /// For each new row, the terms that find it, with spaces between them, and its text.
    pub rows: Vec<(String, String)>,
}

/// A log's number in the store, its id, and a `seq` of it.
pub type LogPosition = (u64, String, u64);
