//! The conversation engine under an LLM agent harness. You keep your loop, your model client and your tools. Turnlog
//! keeps the conversation in an append-only log and hands back the next request: valid for the provider, within the
//! window, and the same after a crash or in another process.
//!
//! ```
//! use serde_json::{Value, json};
//! use turnlog::store::MemoryStore;
//! use turnlog::{BoxError, Dialect, ModelError, PreparedRequest, Response, Settings, ToolDefinition, Turnlog, tool_fn};
//!
//! /// Stands in for a provider. A real model posts `request.body()` to `request.path`, as `Endpoint` does.
//! async fn model(request: PreparedRequest) -> Result<Response, ModelError> {
//!     let call = json!({ "id": "call_1", "type": "function", "function": { "name": "test", "arguments": "{}" } });
//!     let message = match request.body().contains("12 passed") {
//!         false => json!({ "role": "assistant", "tool_calls": [call] }),
//!         true => json!({ "role": "assistant", "content": "All tests pass." }),
//!     };
//!     Ok(Response::json(json!({ "choices": [{ "message": message, "finish_reason": "stop" }] }).to_string()))
//! }
//!
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), BoxError> {
//!     let log = Turnlog::new(MemoryStore::new());
//!     let test = tool_fn(ToolDefinition::new("test").description("Run the tests"), async |_: Value| Ok("12 passed"));
//!     let session = log.open("thread-1", Settings::new(Dialect::OpenAiChat, "gpt-5")).tool(test).await?;
//!
//!     session.append(json!({ "role": "user", "content": "Do the tests pass?" })).await?;
//!     let answer = loop {
//!         let step = session.send(model).await?;
//!         if step.calls.is_empty() {
//!             break step.text;
//!         }
//!         session.run_tools(step.calls).await?;
//!     };
//!     assert_eq!(answer, "All tests pass.");
//!     Ok(())
//! }
//! ```
//!
//! A [`Turnlog`] opens a [`Session`], whose methods are those of the npm package in snake case. Their options, results
//! and events are the types in [`api`]. A harness brings its own [`Model`] and [`Tool`]s, and may bring a [`Policy`]
//! and a [`Store`](store::Store).
//!
//! # Features
//!
//! A harness sets `default-features = false`, and turns on what it uses.
//!
//! | Feature | Adds |
//! |---|---|
//! | `file`, `sqlite`, `postgres` | Our [stores](store), which share their format with the npm package |
//! | `endpoint` | `Endpoint`, a [`Model`] that posts to a provider |
//! | `sandbox` (default) | `Sandbox`, which runs sessions in wasmtime. It needs the target `wasm32-unknown-unknown`. |
//! | `cli` (default) | The `turnlog` binary with its server, all stores and `endpoint` |

#![deny(missing_docs)]

mod call;
mod driver;
#[cfg(feature = "endpoint")]
mod endpoint;
mod engine;
mod follow;
mod model;
mod opening;
mod session;
mod tool;
mod turnlog;

pub use turnlog_core::api::{
    Catalog, Dialect, Event, FollowEvent, Json, PreparedRequest, Settings, Tool as ToolDefinition,
};
pub use turnlog_core::{Address, Code, Error, api};
pub use turnlog_stores::BoxError;

pub use self::call::{Call, Untyped};
#[cfg(feature = "endpoint")]
pub use self::endpoint::Endpoint;
#[cfg(feature = "sandbox")]
pub use self::engine::{Sandbox, SandboxOptions};
pub use self::model::{Model, ModelError, Response};
pub use self::opening::{CompactionAdvice, Configuring, Opening};
pub use self::session::{Inbox, Session};
pub use self::tool::{Policy, Tool, tool_fn};
pub use self::turnlog::Turnlog;

/// Where sessions are kept: the trait for a store of your own, and ours.
pub mod store {
    pub use turnlog_core::protocol::{
        Card, CardChange, Cards, IndexPart, IndexedLog, LogPosition, Page, Replacement, StoreLimits,
    };
    #[cfg(feature = "file")]
    pub use turnlog_stores::FileStore;
    #[cfg(feature = "postgres")]
    pub use turnlog_stores::PostgresStore;
    #[cfg(feature = "sqlite")]
    pub use turnlog_stores::SqliteStore;
    pub use turnlog_stores::contract::{SearchIndex, Store};
    pub use turnlog_stores::{AnyStore, Batch, Listing, MemoryStore, Range, Value};
}

/// Has the manual's examples run as doctests.
#[cfg(all(doctest, feature = "endpoint", feature = "sqlite"))]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;
