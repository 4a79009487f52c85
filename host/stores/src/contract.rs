//! What every store must do.

use turnlog_core::protocol::{CardChange, Cards, Page, Replacement, StoreLimits};
use turnlog_core::{Address, Error};

use crate::errors::Unsupported;
use crate::search_index::NoIndex;
pub use crate::search_index::SearchIndex;
use crate::{Batch, BoxError, Listing, Range, Value};

/// Six methods that move text and know nothing of what it means. Each may be written as an `async fn`.
///
/// An error reaches the caller as `store_failed`. The methods with defaults are optional: a feature that needs one
/// takes a slower way without it, or fails with `missing_store` before it changes anything.
pub trait Store: Send + Sync + 'static {
    /// A run of records, or `None` if there is no log at the address.
    fn read(&self, range: Range) -> impl Future<Output = Result<Option<Page>, BoxError>> + Send;

    /// Compare-and-append. True once the whole batch is durable; false, with nothing changed, on a conflict.
    fn append(&self, batch: Batch) -> impl Future<Output = Result<bool, BoxError>> + Send;

    /// A named value of the log, if it has one.
    fn get(&self, address: Address, name: String) -> impl Future<Output = Result<Option<String>, BoxError>> + Send;

    /// Sets a named value. Does nothing unless the log at the address has the id `log_id`.
    fn put(&self, value: Value) -> impl Future<Output = Result<(), BoxError>> + Send;

    /// One tenant's sessions, newest first.
    fn list(&self, listing: Listing) -> impl Future<Output = Result<Cards, BoxError>> + Send;

    /// Removes the log and its values. True if there was one.
    fn delete(&self, address: Address) -> impl Future<Output = Result<bool, BoxError>> + Send;

    /// Rewrites a log, all or nothing. True once that is durable; false, with nothing changed, on a conflict.
    fn replace(
        &self,
        _address: Address,
        _replacement: Replacement,
    ) -> impl Future<Output = Result<bool, BoxError>> + Send {
        async { Err(Unsupported.into()) }
    }

    /// Leaves nothing in the store's files of what has been deleted or replaced.
    fn purge(&self) -> impl Future<Output = Result<(), BoxError>> + Send {
        async { Ok(()) }
    }

    /// Every tenant that has a session, in any order. `None` stands for the sessions that have no tenant.
    fn tenants(&self) -> impl Future<Output = Result<Vec<Option<String>>, BoxError>> + Send {
        async { Err(Unsupported.into()) }
    }

    /// Changes what listings show, if the log is as `change` expects. Its time stays as it is.
    ///
    /// The card is a cache, and need not be synced. Without this, a listing reads each session whose card is out of date.
    fn set_card(&self, _address: Address, _change: CardChange) -> impl Future<Output = Result<(), BoxError>> + Send {
        async { Ok(()) }
    }

    /// Its full-text index. Without one, the search of a tenant reads every session.
    fn search_index(&self) -> Option<&impl SearchIndex> {
        None::<&NoIndex>
    }

    /// What is larger than these sizes is split before it reaches the store.
    fn limits(&self) -> StoreLimits {
        StoreLimits::default()
    }

    /// Refuses a cursor that this store cannot have given. In a listing, that would pass for the store's own failure.
    fn check_cursor(&self, _cursor: &str) -> Result<(), Error> {
        Ok(())
    }
}
