//! The library, as a harness uses it. tests/examples/rust-agent.test.mjs covers `Endpoint` and SQLite.

mod cancelling;
mod models;
mod sessions;
mod stores;
mod support;
mod tools;
