//! Reads a whole response: what to replay, and what the provider says about it.
//!
//! A message keeps its bytes, unknown fields included. Only fields that its provider would refuse are taken out.

use super::{ProviderError, Response};
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::{Stop, Usage};
use crate::provider;

/// Also takes an assistant's message on its own. An error in place of a response is `provider_error`.
pub fn read(dialect: Dialect, response: &Json) -> Result<Response> {
    if let Some(error) = ProviderError::within(response) {
        return Err(error.into());
    }
    let pieces = provider::of(dialect).unpack(response).ok_or_else(|| not_a_response(dialect, response))?;
    let stop = match pieces.reason.as_str().map_or(Stop::Complete, |reason| stop(dialect, &reason)) {
        Stop::Complete if pieces.has_calls => Stop::Calls,
        Stop::Complete if pieces.is_refusal => Stop::Refused,
        stop => stop,
    };
    Ok(Response {
        // Copied, since a slice would keep the whole response alive, and some responses echo the request.
        messages: pieces.messages.iter().map(Json::detached).collect(),
        model: pieces.model.as_string().filter(|model| !model.is_empty()),
        usage: usage(dialect, &pieces.usage),
        stop,
    })
}

fn not_a_response(dialect: Dialect, response: &Json) -> Error {
    let field = |dialect| provider::of(dialect).response_key();
    let has_field = |dialect| field(dialect).split('.').fold(response.clone(), |outer, key| outer.get(key)).is_array();
    let other = Dialect::ALL.iter().find(|other| **other != dialect && has_field(**other));
    let remedy = match other {
        Some(other) => format!("It looks like one of {}: check the session's dialect.", other.as_str()),
        None => format!("Pass the provider's whole response, which has a list under `{}`.", field(dialect)),
    };
    Error::new(Code::InvalidResponse, format!("This is not a response of {}. {remedy}", dialect.as_str()))
}

/// Reads a response's usage object. `None` if it does not count the prompt.
pub fn usage(dialect: Dialect, usage: &Json) -> Option<Usage> {
    provider::of(dialect).usage(usage)
}

/// What a provider's stop reason means.
pub fn stop(dialect: Dialect, reason: &str) -> Stop {
    let reasons = provider::of(dialect).stop_reasons();
    reasons.iter().find(|(_, words)| words.contains(&reason)).map_or(Stop::Other, |(stop, _)| *stop)
}
