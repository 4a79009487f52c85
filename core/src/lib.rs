//! The conversation engine under an LLM agent harness. It keeps a conversation as an append-only log, and hands back
//! the next request: valid for its provider, and compacted if it would not fit.
//!
//! This crate makes every decision and performs none: it knows no file, socket, clock, thread or JavaScript. A
//! *driver* gives the [`Engine`] a command, performs each [`Effect`](protocol::Effect) that comes out, and hands back
//! the [`Reply`](protocol::Reply). The npm package `turnlog` and the `turnlog` binary are such drivers. A command has
//! the name of its method in the npm package, and takes its options as one JSON object.
//!
//! # A whole driver
//!
//! This one stores a single session in memory, and calls no model.
//!
//! ```
//! use std::collections::VecDeque;
//!
//! use turnlog_core::protocol::{Effect, Failure, FailureKind, Output, Page, Reply, Request};
//! use turnlog_core::{Engine, Error};
//!
//! #[derive(Default)]
//! struct Store {
//!     log_id: String,
//!     records: Vec<String>,
//! }
//!
//! impl Store {
//!     fn perform(&mut self, effect: Effect) -> Reply {
//!         let head = self.records.len() as u64;
//!         match effect {
//!             Effect::Read { from, count, .. } => Reply::Page((head > 0).then(|| Page {
//!                 log_id: self.log_id.clone(),
//!                 head,
//!                 records: self.records.iter().skip(from as usize - 1).take(count as usize).cloned().collect(),
//!                 damage: Vec::new(),
//!             })),
//!             // Compare-and-append is all the concurrency control there is.
//!             Effect::Append { log_id, seq, records, .. } => {
//!                 let is_next = seq == head + 1 && (head == 0 || log_id == self.log_id);
//!                 if is_next {
//!                     self.log_id = log_id;
//!                     self.records.extend(records);
//!                 }
//!                 Reply::Flag(is_next)
//!             }
//!             // Values that are not durable are caches, which a store may lose.
//!             Effect::Get { .. } => Reply::Text(None),
//!             Effect::Put { durable: false, .. } => Reply::Done,
//!             _ => Reply::Failed(Failure { kind: FailureKind::Error, message: "not supported".into(), details: None }),
//!         }
//!     }
//! }
//!
//! /// Runs one command until it has settled, and gives the request that it made, if any.
//! fn run(engine: &mut Engine, store: &mut Store, command: &str, args: &str) -> Result<Option<Request>, Error> {
//!     let (operation, handle, now_ms) = (1, 1, 1_800_000_000_000);
//!     let mut outputs = VecDeque::from(engine.start(operation, handle, command, args.into(), now_ms));
//!     let mut result = Ok(None);
//!     while let Some(output) = outputs.pop_front() {
//!         match output {
//!             Output::Effect { id, effect, .. } => outputs.extend(engine.resume(id, store.perform(effect), now_ms)),
//!             Output::Done { request, .. } => result = Ok(request),
//!             Output::Failed { error, .. } => result = Err(error),
//!             Output::Event { .. } | Output::Settled { .. } => {}
//!         }
//!     }
//!     result
//! }
//!
//! let store = &mut Store::default();
//! // A real driver takes each seed from the system's randomness.
//! let engine = &mut Engine::new([1; 16]);
//! let settings = r#"{"address":"thread-1","limits":{},"settings":{"dialect":"openai-chat","model":"gpt-5"}}"#;
//! run(engine, store, "open", settings)?;
//! run(engine, store, "append", r#"{"messages":{"role":"user","content":"Fix the failing test."}}"#)?;
//!
//! // Another process resumes from the store, and asks another provider.
//! let engine = &mut Engine::new([2; 16]);
//! run(engine, store, "open", r#"{"address":"thread-1","limits":{}}"#)?;
//! let request = run(engine, store, "prepare", r#"{"dialect":"gemini","model":"gemini-2.5-pro"}"#)?.unwrap();
//! assert!(request.body().contains(r#""contents":[{"role":"user","parts":[{"text":"Fix the failing test."}]}]"#));
//! # Ok::<(), Error>(())
//! ```

#![warn(missing_docs)]
// A result must not depend on the order of a hash map.
#![warn(clippy::iter_over_hash_type)]

mod accounting;
mod agent;
pub mod api;
mod effect;
mod error;
mod json;
pub mod limits;
mod log;
mod media;
mod model;
pub mod protocol;
mod provider;
mod relay;
mod request;
mod search;
mod secrets;
mod session;
mod transfer;

pub use api::engine::Engine;
pub use error::{Code, Error, ErrorFields};
pub use model::address::Address;
