//! What a provider sends back: a whole response, a stream, or an error.

pub(super) mod arguments;
mod assembler;
mod classify;
pub(super) mod complaint;
pub(super) mod ending;
mod error;
mod framing;
pub(super) mod partial;
pub(super) mod python;
mod repeats;
pub(super) mod shared;
pub(super) mod stream;
#[cfg(test)]
pub mod tests;
mod whole;

pub use assembler::Assembler;
pub use classify::{Cause, Classified, Clues, Refusals, Suspicion, classify};
pub use ending::stop;
pub use error::ProviderError;
pub use stream::{Frames, Stream};
pub use whole::{charges, edits_context, judge, read, usage};

use crate::json::Json;
use crate::model::item::{Stop, Usage};
use crate::model::message::Message;
use crate::model::usage::Charge;

/// What a dialect must know about the responses and errors of its provider.
pub trait ReadResponse {
    /// The path to the field of a whole response that holds a list, by which it is told from other dialects' responses.
    fn response_key(&self) -> &'static str;
    /// `None` if the value is neither a response nor an assistant's message of this dialect.
    fn unpack(&self, response: &Json) -> Option<Pieces>;
    /// `None` if the usage object does not count the prompt.
    fn usage(&self, usage: &Json) -> Option<Usage>;
    fn stop_reasons(&self) -> StopReasons;
    fn refusals(&self) -> Refusals;
    /// The start of a streamed response.
    fn stream(&self) -> Box<dyn Stream>;

    /// What a whole response with this `usage` was billed for beside its last request, which [`Self::usage`] counts.
    fn rounds(&self, _response: &Json, _usage: &Json) -> Vec<Charge> {
        Vec::new()
    }

    /// The reader of a body that starts with this byte, if it is framed in a way of the dialect's own.
    fn frames(&self, _first_byte: u8) -> Option<Box<dyn Frames>> {
        None
    }

    /// The stop reason of the provider behind a gateway, where the response gives it beside the gateway's own.
    fn native_reason(&self, _response: &Json) -> Json {
        Json::NULL
    }

    /// What a message of a response answers, without what the model said on the way to it.
    fn answer(&self, message: &Message) -> String {
        message.text()
    }

    /// The sandbox in which the response ran code: `{ id, expiresAt? }`, or `null`.
    fn container(&self, _response: &Json) -> Json {
        Json::NULL
    }

    /// Where in `extra` a request names the container that it continues in.
    fn container_path(&self) -> &'static [&'static str] {
        &[]
    }
}

/// The provider's words for each way in which a response can end.
pub type StopReasons = &'static [(Stop, &'static [&'static str])];

/// The pieces of a whole response, from wherever its dialect keeps them.
pub struct Pieces {
    pub messages: Vec<Json>,
    pub model: Json,
    pub usage: Json,
    /// The provider's stop reason.
    pub reason: Json,
    pub has_calls: bool,
    /// The model declined to answer.
    pub is_refusal: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// What to replay, never an empty list: one message, one list of items, or the messages of several steps.
    /// A response with no content gives a message with none.
    pub messages: Vec<Json>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    /// As [`ReadResponse::rounds`] gives them.
    pub rounds: Vec<Charge>,
    pub stop: Stop,
    /// Why this is only the start of an answer, if its stop reason is an error or is not known.
    pub failure: Option<ProviderError>,
    /// It has no words and no calls.
    pub is_empty: bool,
    /// As [`ReadResponse::container`] gives it.
    pub container: Json,
    /// The provider says that it may have shortened the prompt, as the caller asked it to.
    pub is_edited: bool,
}

impl Response {
    fn new(messages: Vec<Json>, stop: Stop) -> Self {
        let (rounds, container) = (Vec::new(), Json::NULL);
        Self {
            messages,
            model: None,
            usage: None,
            rounds,
            stop,
            failure: None,
            is_empty: false,
            container,
            is_edited: false,
        }
    }

    /// Every request that it was billed for, the last one last.
    pub fn charges(&self) -> Vec<Charge> {
        [&self.rounds[..], &[Charge { model: None, usage: self.usage }]].concat()
    }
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

/// Splits off the steps whose tools an SDK had begun before its stream broke. Without them they would run again.
pub fn take_finished_steps(partial: &mut Option<Response>) -> Option<Response> {
    let last = partial.as_ref()?.messages.iter().rposition(|message| message.get("role").is("tool"))?;
    let mut steps = partial.take()?;
    let messages = steps.messages.split_off(last + 1);
    *partial = (!messages.is_empty()).then_some(Response::new(messages, steps.stop));
    Some(Response { stop: Stop::Calls, failure: None, ..steps })
}
