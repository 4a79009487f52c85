//! Commands, their options and their results.

mod engine;
pub(crate) mod list;

pub use engine::Engine;
