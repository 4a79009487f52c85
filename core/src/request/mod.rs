//! Pure functions from a context to a request.

pub mod compaction;
pub mod render;
pub mod size;
