//! Pure functions from a context to a request. Nothing here reads, writes or waits.
//!
//! The session gathers the [`Inputs`] and makes a [`Candidate`] of them. The candidate's [`NextMove`] is either to
//! send it, or first to record a mask or a compaction. The session commits that, and asks again with new inputs.

mod candidate;
pub mod compaction;
mod coverage;
mod describe;
pub mod harness;
mod inputs;
pub mod render;
pub mod size;

pub use candidate::{Cache, Candidate, Fitted};
pub use compaction::NextMove;
pub use describe::describe;
pub use inputs::{Context, Inputs, LogPosition, Transient, after_rewrite, with_set_aside};
