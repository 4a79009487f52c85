//! Makes a request fit: by masks, then by a summary, then by a digest. It adds entries and deletes nothing.
//!
//! [`plan`] decides from a [`view::View`], which is a pure function of the log. [`mod@fit`] and [`mod@compact`]
//! carry the decisions out.

mod action;
mod compact;
mod coverage;
mod digest;
mod fit;
mod identifiers;
mod ledger;
mod mask;
mod options;
mod payload;
mod plan;
mod prompt;
mod record;
mod span;
mod summarize;
mod survey;
pub mod text;
mod transcript;
mod view;

pub use compact::compact;
pub use fit::{Fitted, fit};
pub use options::Options;
pub use survey::tokens;
pub use transcript::{Transcript, media_name};
pub use view::Cache;
