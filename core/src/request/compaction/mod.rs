//! Decides how a request is made to fit: by masks, then by a summary, then by a digest.
//!
//! A [`Selection`] says which messages a request holds, and a [`Measurer`] how large they are. From those a [`Plan`]
//! chooses the [`NextMove`]. For a compaction, a [`Span`] is gathered from the entries before the [`Cut`], an
//! [`Author`] may summarise it, and a [`Proposal`] is the entry that takes its place.

mod action;
mod collector;
mod cut;
mod digest;
mod extension;
mod facts;
mod identifiers;
mod mask;
mod next_move;
mod options;
pub mod pinned;
mod plan;
mod prompt;
mod proposal;
mod remarks;
mod selection;
mod shown;
mod span;
pub mod summary;
pub mod text;
mod transcript;

pub use cut::Cut;
pub use extension::{Extension, Order, Served};
pub use next_move::{NextMove, next_move};
pub use options::{Options, checked_summarizer};
pub use plan::{Limits, Plan};
pub use prompt::tidy_summary;
pub use proposal::{Author, Proposal};
pub use selection::Selection;
pub use shown::{Edits, Measurer, Shown, blob_bytes};
pub use span::{Gathering, Span};
pub use transcript::{TranscriptText, media_name};
