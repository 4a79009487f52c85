//! The library, as a harness uses it. tests/examples/rust-agent.test.mjs covers `Endpoint` and SQLite.

mod cancelling;
mod following;
mod models;
// A part of the binary, whose own test build would take minutes.
#[expect(dead_code, reason = "only its tests are wanted")]
#[path = "../../src/cli/run/program.rs"]
mod program;
mod secrets;
mod sessions;
mod stores;
mod support;
mod tools;
