//! One request of a client that knows nothing of Turnlog, on its way to the provider. docs/proxy.md describes it.
//!
//! A driver gives the body as the command's input, and its model function posts each request to where the client's
//! was going, with the client's headers. A request with no `path` stands for the client's own bytes. The driver keeps
//! the response to each request whose purpose is a turn, and gives the core a copy of its body. The result says which
//! of those the client gets. If it names none, or the command fails first, the driver sends the request as it came.
//!
//! The result comes as soon as the client may have the response, which is then stored in the background.

mod case;
mod conversation;
mod exchange;
mod forks;
mod incoming;
mod outgoing;
mod placement;
mod recent;
mod record;

use std::rc::Rc;

use serde::{Deserialize, Serialize};

pub use self::conversation::Relay;
use self::incoming::Incoming;
use crate::effect::Io;
use crate::error::Result;
use crate::log::Place;
use crate::model::word::words;
use crate::provider::clients::Headers;

/// All of a request but its body, and what the operator has chosen.
pub struct Arrival {
    pub path: String,
    pub headers: Headers,
    pub window: Option<u64>,
    pub observes: bool,
}

words! {
    /// What went to the provider.
    pub enum Handling {
        /// The request as it came. It is no part of a conversation that Turnlog can keep.
        Passed = "passed",
        /// The request as it came.
        Unchanged = "unchanged",
        /// The client's messages, with those repaired that the provider would refuse.
        Repaired = "repaired",
        /// The log's messages, with its masks, its compaction and what refusals have taught it.
        Fitted = "fitted",
        /// The request as it came, because Turnlog could not make one.
        Failed = "failed",
    }
}

/// What became of a relayed request.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Relayed {
    handling: Handling,
    /// The conversation's thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    thread: Option<String>,
    /// The index of the response that the client gets.
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<usize>,
}

/// `scope` is the tenant and the workspace of the conversations.
pub async fn relay(relay: &Relay, io: &Io, scope: &Place, arrival: Arrival) -> Result<Relayed> {
    const PASSED: Relayed = Relayed { handling: Handling::Passed, thread: None, response: None };
    let Some(incoming) = Incoming::read(relay, io, arrival).await? else { return Ok(PASSED) };
    let Some(visit) = placement::place(relay, io, scope, &incoming).await? else { return Ok(PASSED) };
    let thread = Some(visit.conversation.address.thread.clone());
    let (handling, response) = exchange::run(io, Rc::new(incoming), Rc::new(visit)).await?;
    Ok(Relayed { handling, thread, response: Some(response) })
}
