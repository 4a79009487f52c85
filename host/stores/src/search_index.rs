//! What a store with a full-text index must do.

use turnlog_core::Address;
use turnlog_core::protocol::{IndexPart, IndexedLog, LogPosition, StoreCall};

use crate::BoxError;
use crate::errors::Unsupported;

/// A full-text index, for the search of a tenant. It is a cache that the core fills: the store only finds rows by their
/// terms, and drops all that it has of a log that is deleted or replaced.
///
/// No tenant means none, never all; no workspace means all of the tenant's.
pub trait SearchIndex: Sync {
    /// Every log of the scope, in any order, and how far it is indexed.
    fn indexed_logs(
        &self,
        tenant: Option<String>,
        workspace: Option<String>,
    ) -> impl Future<Output = Result<Vec<IndexedLog>, BoxError>> + Send;

    /// Indexes more of a log, all or nothing. False, with nothing changed, on a conflict.
    fn add_to_index(&self, address: Address, part: IndexPart) -> impl Future<Output = Result<bool, BoxError>> + Send;

    /// The text of each row of these logs that has one of the terms, with its log's number, in any order. A log that no
    /// longer has its id, or is not indexed up to that `seq`, gives `None` in place of a text.
    fn find_in_index(
        &self,
        tenant: Option<String>,
        terms: Vec<String>,
        logs: Vec<LogPosition>,
    ) -> impl Future<Output = Result<Vec<(u64, Option<String>)>, BoxError>> + Send;

    /// Each of these records of the tenant in turn, or `None` where that log or record is gone.
    fn read_records(
        &self,
        tenant: Option<String>,
        records: Vec<LogPosition>,
    ) -> impl Future<Output = Result<Vec<Option<String>>, BoxError>> + Send;

    /// Removes all that the index has of the scope.
    fn clear_index(
        &self,
        tenant: Option<String>,
        workspace: Option<String>,
    ) -> impl Future<Output = Result<(), BoxError>> + Send;
}

/// The type of the index that a store does not have.
pub enum NoIndex {}

impl SearchIndex for NoIndex {
    async fn indexed_logs(&self, _: Option<String>, _: Option<String>) -> Result<Vec<IndexedLog>, BoxError> {
        match *self {}
    }

    async fn add_to_index(&self, _: Address, _: IndexPart) -> Result<bool, BoxError> {
        match *self {}
    }

    async fn find_in_index(
        &self,
        _: Option<String>,
        _: Vec<String>,
        _: Vec<LogPosition>,
    ) -> Result<Vec<(u64, Option<String>)>, BoxError> {
        match *self {}
    }

    async fn read_records(&self, _: Option<String>, _: Vec<LogPosition>) -> Result<Vec<Option<String>>, BoxError> {
        match *self {}
    }

    async fn clear_index(&self, _: Option<String>, _: Option<String>) -> Result<(), BoxError> {
        match *self {}
    }
}

/// The JSON of the result of one of the index's calls.
pub async fn call(index: &impl SearchIndex, address: Address, call: StoreCall) -> Result<String, BoxError> {
    let Address { tenant, workspace, .. } = address.clone();
    Ok(match call {
        StoreCall::IndexedLogs {} => serde_json::to_string(&index.indexed_logs(tenant, workspace).await?)?,
        StoreCall::AddToIndex(part) => serde_json::to_string(&index.add_to_index(address, part).await?)?,
        StoreCall::FindInIndex { terms, logs } => {
            serde_json::to_string(&index.find_in_index(tenant, checked_terms(terms)?, logs).await?)?
        }
        StoreCall::ReadRecords { records } => serde_json::to_string(&index.read_records(tenant, records).await?)?,
        StoreCall::ClearIndex {} => serde_json::to_string(&index.clear_index(tenant, workspace).await?)?,
        _ => return Err(Unsupported.into()),
    })
}

/// Terms become a part of the database's query language.
fn checked_terms(terms: Vec<String>) -> Result<Vec<String>, &'static str> {
    let is_plain =
        |term: &String| !term.is_empty() && term.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    terms.iter().all(is_plain).then_some(terms).ok_or("A term of the index must match [a-z0-9]+.")
}
