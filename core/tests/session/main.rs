//! The session's commands, through the engine's public protocol.

#[path = "../support/mod.rs"]
mod support;

mod agents;
mod allocations;
mod check;
mod edits;
mod elsewhere;
mod eviction;
mod framework;
mod growth;
mod inbox;
mod live;
mod log;
mod options;
mod reconcile;
mod requests;
mod send;
mod snapshots;
mod tools;
mod typed;
mod versions;
