//! Reads a whole response: what to replay, and what the provider says about it.
//!
//! A message keeps its bytes, unknown fields included. Only fields that its provider would refuse are taken out.

use super::complaint::{Complaint, is_blank};
use super::ending::{is_bad, is_reason, stop};
use super::{Pieces, ProviderError, Response};
use crate::error::{Code, Error};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::{Stop, Usage};
use crate::model::message::{Part, PartKind};
use crate::model::usage::Charge;
use crate::provider::dialect::Approval;
use crate::provider::{self, dialect};

/// Also takes an assistant's message on its own. An error in place of a response is `provider_error`.
pub fn read(dialect: Dialect, response: &Json) -> Result<Response, Error> {
    judge(dialect, response).map_err(|error| match error.code.as_deref() {
        Some("invalid_response") => Error::new(Code::InvalidResponse, error.message),
        _ => error.into(),
    })
}

/// As [`read`], with all that the provider said of an error.
pub fn judge(dialect: Dialect, body: &Json) -> Result<Response, ProviderError> {
    let (provider, stated) = (provider::of(dialect), ProviderError::within(body));
    let Some(mut pieces) = provider.unpack(body) else {
        return Err(stated.unwrap_or_else(|| not_a_response(dialect, body)));
    };
    let is_empty = !pieces.has_calls && !pieces.messages.iter().any(|message| says_something(dialect, message));
    if is_empty && !is_bad(dialect, &pieces.reason) {
        // An unknown word of the provider behind a gateway is most likely harmless, unless the answer is missing.
        let native = provider.native_reason(body);
        pieces.reason = if is_bad(dialect, &native) { native } else { pieces.reason };
    }
    let (stop, is_named) = (stop_of(dialect, &pieces), is_reason(&pieces.reason));
    let is_finished = is_named && !is_empty && matches!(stop, Stop::Complete | Stop::Calls);
    if let Some(error) = stated.filter(|_| !is_finished) {
        return Err(error);
    }
    let failure = match stop {
        Stop::Error | Stop::Other if is_named => Some(ProviderError::of_ending(&pieces.reason.plain(), stop, body)),
        Stop::Complete | Stop::Calls | Stop::Other if is_empty && Complaint::find(body).is_some() => {
            Some(ProviderError::of_body(body))
        }
        Stop::Other if is_empty => Some(ProviderError::no_answer()),
        _ => None,
    };
    match failure {
        Some(error) if is_empty => Err(error),
        failure => Ok(Response {
            // Copied, since a slice would keep the whole response alive, and some responses echo the request.
            messages: pieces.messages.iter().map(|message| replayed(dialect, stop, message).detached()).collect(),
            model: pieces.model.as_string().filter(|model| !model.is_empty()),
            usage: usage(dialect, &pieces.usage),
            rounds: provider.rounds(body, &pieces.usage),
            stop,
            failure,
            is_empty,
            container: provider.container(body),
            is_edited: edits_context(body),
        }),
    }
}

/// An SDK asks for approval of a call before it knows that the response is refused. Nobody may then give it.
fn replayed(dialect: Dialect, stop: Stop, raw: &Json) -> Json {
    let Some(message) = (stop == Stop::Refused).then(|| dialect::read(dialect, raw)).flatten() else {
        return raw.clone();
    };
    let asks = |part: &Part| matches!(provider::of(dialect).read_approval(part), Some(Approval::Request { .. }));
    let kept: Vec<Part> = message.parts.iter().filter(|part| !asks(part)).cloned().collect();
    if kept.len() == message.parts.len() { raw.clone() } else { dialect::rebuild(&message, &kept) }
}

fn stop_of(dialect: Dialect, pieces: &Pieces) -> Stop {
    let reason = &pieces.reason;
    match if reason.is_null() || reason.is("") { Stop::Complete } else { stop(dialect, &reason.plain()) } {
        Stop::Complete | Stop::Calls | Stop::Other if pieces.is_refusal => Stop::Refused,
        Stop::Complete if pieces.has_calls => Stop::Calls,
        stop => stop,
    }
}

/// A message that cannot be read counts, and is refused when it is stored.
fn says_something(dialect: Dialect, message: &Json) -> bool {
    let is_said = |part: &Part| match &part.kind {
        PartKind::Text(text) => !dialect::is_blank(text),
        _ => !part.is_reasoning(),
    };
    dialect::read(dialect, message).is_none_or(|message| message.parts.iter().any(is_said))
}

fn not_a_response(dialect: Dialect, body: &Json) -> ProviderError {
    let field = |dialect| provider::of(dialect).response_key();
    let has_field = |dialect| body.get_path(field(dialect)).is_array();
    let other = Dialect::ALL.iter().find(|other| **other != dialect && has_field(**other));
    let remedy = match other {
        _ if Complaint::find(body).is_some() => return ProviderError::of_body(body),
        _ if body.has(field(dialect)) && is_blank(&body.get(field(dialect))) => return ProviderError::no_answer(),
        Some(other) => format!("It looks like one of {}: check the session's dialect.", other.as_str()),
        None => format!("Pass the provider's whole response, which has a list under `{}`.", field(dialect)),
    };
    ProviderError::new("invalid_response", format!("This is not a response of {}. {remedy}", dialect.as_str()))
}

/// Whether a response, or the `extra` of a request, says that the provider is to shorten long prompts itself.
pub fn edits_context(value: &Json) -> bool {
    let step = value.get("steps").items().last().unwrap_or_else(|| value.clone());
    let by_provider = step.first_of(&["providerMetadata", "providerOptions"]);
    by_provider.entries().map(|(_, own)| own).chain([step]).any(|own| {
        let [truncation, edits @ ..] =
            own.fields(["truncation", "context_management", "contextManagement", "transforms"]);
        truncation.is("auto") || !edits.iter().all(is_blank)
    })
}

/// Reads a response's usage object. `None` if it does not count the prompt.
pub fn usage(dialect: Dialect, usage: &Json) -> Option<Usage> {
    provider::of(dialect).usage(usage)
}

/// What the provider counted of a body, even of one that is no answer. The last request comes last.
pub fn charges(dialect: Dialect, body: &Json) -> Vec<Charge> {
    let provider = provider::of(dialect);
    let counts = provider.unpack(body).map_or_else(|| body.get("usage"), |pieces| pieces.usage);
    let mut charges = provider.rounds(body, &counts);
    charges.extend(provider.usage(&counts).filter(|usage| usage.input > 0).map(Charge::of));
    charges
}
