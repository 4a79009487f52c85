//! Where Turnlog keeps sessions: the trait [`contract::Store`], and stores in memory, in files, in SQLite and in Postgres.
//!
//! The crate `turnlog` offers these as `turnlog::store`. They share their file layout and SQL schema with the npm
//! package, and need a Tokio runtime.

#![deny(missing_docs)]

mod any;
pub mod contract;
mod errors;
#[cfg(feature = "file")]
mod file;
mod listing;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
pub mod private;
mod request;
mod search_index;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod sql;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use self::any::AnyStore;
pub use self::errors::{BoxError, describe};
#[cfg(feature = "file")]
pub use self::file::FileStore;
pub use self::listing::Listing;
pub use self::memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use self::postgres::PostgresStore;
pub use self::request::{Batch, Range, Value};
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;

/// Another name for [`AnyStore`], which programs of the first release use. The trait is [`contract::Store`].
pub type Store = AnyStore;
