//! Taking text out of entries.

pub mod rewrite;
mod walk;
