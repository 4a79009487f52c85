//! Makes the log agree with a list of messages that a framework or its client keeps.
//!
//! There are three kinds of list: one that is [`resent`] with no ids, a [`chat`] whose messages have ids, and one that
//! the framework changes by an [`edit`]. All are compared with the [`Tail`] of the log by [`likeness`], take answers
//! only as the last [`Step`] allows, and end in one [`write`].

mod bubbles;
pub mod chat;
mod chat_plan;
pub mod edit;
pub mod likeness;
mod redacted;
pub mod resent;
mod shared_reply;
pub mod step;
mod tail;
mod under_way;
mod unheld;
pub mod write;

pub use chat_plan::ChatPlan;
pub use step::Step;
pub use tail::{Held, Tail};
