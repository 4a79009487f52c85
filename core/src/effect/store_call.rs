//! The optional callbacks of a store.

use serde::{Deserialize, Serialize};

use super::{Effect, IndexPart, LogPosition};
use crate::error::{Error, Result};
use crate::json;
use crate::model::address::Address;

/// A call that a store need not know. Only a driver whose `limits` say `storeCalls: true` is sent one.
///
/// [`Effect`] cannot grow, so the call travels as an [`Effect::Get`] whose name is the call's JSON. A call that is about
/// a whole tenant has an address with an empty thread. The reply is the JSON of the result as a value's text, or no
/// value if the store lacks the callback.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum StoreCall {
    /// Rewrite a log, all or nothing. The result is true once that is durable, and false on a conflict.
    Replace(Replacement),
    /// Leave nothing in the store's files of what has been deleted or replaced. The result is `null`.
    Purge {},
    /// Name every tenant that has a session. The result is a list in any order, with `null` for no tenant.
    Tenants {},
    /// Change what listings show, and leave the log's time as it is. The card is a cache. The result is `null`.
    SetCard(CardChange),
    /// Name every log of a scope, and how far it is indexed. The result is a list of [`IndexedLog`](super::IndexedLog).
    IndexedLogs {},
    /// Index more of a log. The result is false, with nothing changed, on a conflict.
    AddToIndex(IndexPart),
    /// Find rows of the index. The result is a list of `[number, text]`, in any order. A log that no longer has its id,
    /// or is not indexed as far as was asked, gives `[number, null]`.
    FindInIndex {
        /// A row must have one of these. Each is of small letters and digits.
        terms: Vec<String>,
        /// It must be of one of these logs, each with how far it has to be indexed.
        logs: Vec<LogPosition>,
    },
    /// Read records of a tenant's logs. The result has each text in turn, or `null` where that log or record is gone.
    ReadRecords {
        /// Each record's log and `seq`.
        records: Vec<LogPosition>,
    },
    /// Remove all that the index has of a scope. The result is `null`.
    ClearIndex {},
}

/// A log with some of its records changed, under a new id. Its time in listings stays as it is.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Replacement {
    /// Only the log with this id is replaced.
    pub log_id: String,
    /// It is replaced only if this is the `seq` of its last record.
    pub head: u64,
    /// The log's id from then on, so that no append or value that was meant for the old text can land.
    pub new_log_id: String,
    /// Each `seq` whose record changes, with the new one, in order. The last may be `head + 1`, which is appended.
    pub records: Vec<(u64, String)>,
    /// The names of the values that stay. All others go.
    pub keep: Vec<String>,
    /// What listings show from then on.
    pub card: String,
}

/// A newer card for a log that has not changed. If any of the three conditions fails, nothing happens.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CardChange {
    /// The log must have this id.
    pub log_id: String,
    /// This must be the `seq` of its last record.
    pub head: u64,
    /// This must be its card. It is not if a wrapper around the store enciphers cards and knows nothing of this call.
    pub old_card: String,
    /// What listings show from then on.
    pub card: String,
}

impl StoreCall {
    /// The call that an [`Effect::Get`] of this name stands for. `None` for the name of a value.
    pub fn from_name(name: &str) -> Option<Result<Self>> {
        let malformed = |error| Error::invalid_argument(format!("That is no call of a store: {error}."));
        name.starts_with('{').then(|| serde_json::from_str(name).map_err(malformed))
    }

    /// Whether it concerns all tenants, whichever its address names.
    pub fn reveals_other_tenants(&self) -> bool {
        matches!(self, Self::Tenants {})
    }

    pub(crate) fn into_effect(self, address: Address) -> Result<Effect> {
        Ok(Effect::Get { address, name: json::encode(&self)? })
    }
}
