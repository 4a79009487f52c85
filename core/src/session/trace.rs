//! Tells listeners when a request to a model or a tool's run starts, and how it ends.

use super::calls::LocatedCall;
use super::model_call::ModelReply;
use crate::effect::Io;
use crate::model::call::ToolOutcome;
use crate::model::dialect::Dialect;
use crate::model::event::Event;
use crate::model::item::Stop;
use crate::model::trace::{RequestEndEvent, RequestPurpose, RequestStartEvent, ToolEndEvent, ToolStartEvent};
use crate::model::usage::Charge;
use crate::provider::response::ProviderError;

const ERROR_WORD_BYTES_MAX: usize = 64;

/// Gives what [`end_request`] needs, which is nothing if the driver takes no such events.
pub fn start_request(io: &Io, purpose: RequestPurpose, dialect: Dialect, model: &str) -> Option<RequestStartEvent> {
    let start = RequestStartEvent { id: io.span_id()?, purpose, dialect, model: model.into() };
    io.emit(Event::RequestStart(start.clone()));
    Some(start)
}

pub fn end_request(io: &Io, start: Option<RequestStartEvent>, reply: &ModelReply, charges: &[Charge]) {
    let Some(RequestStartEvent { id, purpose, dialect, model }) = start else { return };
    let (stop, response, error, status) = match reply {
        ModelReply::Response(response) => (response.stop, Some(response), None, None),
        ModelReply::Text(_) if purpose == RequestPurpose::Summary => (Stop::Complete, None, None, None),
        ModelReply::Text(_) | ModelReply::Invalid(_) => (Stop::Error, None, Some("invalid_response".into()), None),
        ModelReply::Aborted(partial) => (Stop::Aborted, partial.as_ref(), None, None),
        ModelReply::Failed(error, partial) => {
            (Stop::Error, partial.as_ref(), Some(word_for(error)), error.status.map(u64::from))
        }
    };
    let response_model = response.and_then(|response| response.model.clone());
    let usage = charges.last().and_then(|charge| charge.usage);
    let end = RequestEndEvent { id, purpose, dialect, model, stop, response_model, usage, error, status };
    io.emit(Event::RequestEnd(end));
}

/// Never the error's message, which may quote the conversation. Some hosts put a sentence in the code too.
fn word_for(error: &ProviderError) -> String {
    let is_word = |text: &String| (1..=ERROR_WORD_BYTES_MAX).contains(&text.len()) && !text.contains(' ');
    let words = [error.code.clone(), error.status.map(|status| status.to_string()), error.thrown.clone()];
    words.into_iter().flatten().find(is_word).unwrap_or_else(|| "other".into())
}

pub fn start_tool(io: &Io, call: &LocatedCall) -> Option<ToolStartEvent> {
    let start = ToolStartEvent { id: io.span_id()?, name: call.call.name.clone(), call_id: call.id.clone() };
    io.emit(Event::ToolStart(start.clone()));
    Some(start)
}

pub fn end_tool(io: &Io, start: Option<ToolStartEvent>, outcome: ToolOutcome) {
    if let Some(ToolStartEvent { id, name, call_id }) = start {
        io.emit(Event::ToolEnd(ToolEndEvent { id, name, call_id, outcome }));
    }
}
