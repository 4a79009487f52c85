//! What a provider sends back: a whole response, a stream, or an error.

mod assembler;
mod classify;
mod content;
mod error;
mod framing;
mod partial;
mod stop;
mod stream;
#[cfg(test)]
pub mod tests;
mod usage;
mod whole;

pub use assembler::Assembler;
pub use classify::{Classified, Kind, classify};
pub use error::ProviderError;
pub use stop::stop;
pub use usage::usage;
pub use whole::read;

use crate::json::Json;
use crate::model::item::{Stop, Usage};

#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// What to replay, never an empty list: one message; for `openai-responses` one list of items; for `ai-sdk` each
    /// new message. A response with no content gives a message with none.
    pub messages: Vec<Json>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    pub stop: Stop,
}

/// What a stream has added that a user may want to see at once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Delta {
    Text(String),
    Reasoning(String),
    /// A call has begun. Its input comes with the response.
    Call {
        id: String,
        name: String,
    },
}

/// Splits off the steps whose tools the AI SDK had run before its stream broke. Without them they would run again.
pub fn take_finished_steps(partial: &mut Option<Response>) -> Option<Response> {
    let last = partial.as_ref()?.messages.iter().rposition(|message| message.get("role").is("tool"))?;
    let mut steps = partial.take()?;
    let messages = steps.messages.split_off(last + 1);
    *partial = (!messages.is_empty()).then_some(Response { messages, model: None, usage: None, stop: steps.stop });
    Some(Response { stop: Stop::Calls, ..steps })
}
