//! The conversation engine under an LLM agent harness.

#![deny(missing_docs)]

mod call;
mod driver;
#[cfg(feature = "endpoint")]
mod endpoint;
mod engine;
mod model;
mod opening;
mod session;
mod tool;
mod turnlog;

pub use turnlog_core::api::{Dialect, Event, Json, PreparedRequest, Settings, Tool as ToolDefinition};
pub use turnlog_core::{Address, Code, Error, api};
pub use turnlog_stores::BoxError;

pub use self::call::{Call, Untyped};
#[cfg(feature = "endpoint")]
pub use self::endpoint::Endpoint;
#[cfg(feature = "sandbox")]
pub use self::engine::{Sandbox, SandboxOptions};
pub use self::model::{Model, ModelError, Response};
pub use self::opening::{CompactionAdvice, Opening};
pub use self::session::{Inbox, Session};
pub use self::tool::{Policy, Tool, tool_fn};
pub use self::turnlog::Turnlog;

/// Where sessions are kept: the trait for a store of your own, and ours.
pub mod store {
    pub use turnlog_core::protocol::{Card, Cards, Page, StoreLimits};
    #[cfg(feature = "file")]
    pub use turnlog_stores::FileStore;
    #[cfg(feature = "postgres")]
    pub use turnlog_stores::PostgresStore;
    #[cfg(feature = "sqlite")]
    pub use turnlog_stores::SqliteStore;
    pub use turnlog_stores::{AnyStore, Batch, Listing, MemoryStore, Range, Store, Value};
}
