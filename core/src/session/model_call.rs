//! Calls the caller's model, and reads what comes back: a whole response, a stream of events, or a body.

use crate::effect::{Callback, Effect, EffectId, Failure, FailureKind, Io, Reply};
use crate::error::{Code, Error};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Stop;
use crate::model::request::Request;
use crate::model::usage::Charge;
use crate::provider::dialect;
use crate::provider::response::{Assembler, Delta, ProviderError, Response};

/// The code of a reply that did not end in the time that [`ask`] gave it.
pub const TIMEOUT_CODE: &str = "timeout";

/// How a call to a model ended.
pub enum ModelReply {
    Response(Response),
    /// What a summariser may return instead.
    Text(String),
    /// With what had arrived by then.
    Aborted(Option<Response>),
    Failed(ProviderError, Option<Response>),
    /// It returned something that is no response of the dialect.
    Invalid(Error),
}

impl ModelReply {
    /// All or the start of an answer.
    pub fn response(&self) -> Option<&Response> {
        match self {
            Self::Response(response) | Self::Aborted(Some(response)) | Self::Failed(_, Some(response)) => {
                Some(response)
            }
            _ => None,
        }
    }
}

/// Calls `callback` with `request`, and reads its reply to the end, whatever form that takes. Also gives what was billed
/// for it, as a reply with no answer can be.
pub async fn ask(
    io: &Io,
    callback: Callback,
    dialect: Dialect,
    request: Request,
    timeout_ms: Option<u32>,
    on_delta: impl Fn(Delta),
) -> (ModelReply, Vec<Charge>) {
    let mut assembler = Assembler::new(dialect);
    let reply = read(io, callback, &mut assembler, request, timeout_ms, on_delta).await;
    with_charges(reply, &assembler)
}

/// As [`ask`], for the text of a whole response that the caller got by itself.
pub fn read_whole(dialect: Dialect, json: String) -> (ModelReply, Vec<Charge>) {
    let mut assembler = Assembler::new(dialect);
    with_charges(whole(&mut assembler, Some(json), |_| {}), &assembler)
}

pub fn with_charges(reply: ModelReply, assembler: &Assembler) -> (ModelReply, Vec<Charge>) {
    let charges = reply.response().map_or_else(|| assembler.charges(), Response::charges);
    (reply, charges)
}

async fn read(
    io: &Io,
    callback: Callback,
    assembler: &mut Assembler,
    request: Request,
    timeout_ms: Option<u32>,
    on_delta: impl Fn(Delta),
) -> ModelReply {
    let started_ms = io.now_ms();
    let effect = Effect::Call { callback, args: "{}".into(), request: Some(request), timeout_ms };
    match io.perform_with_id(effect).await {
        Ok((id, Reply::Stream)) => {
            let deadline_ms = timeout_ms.map(|timeout_ms| started_ms + u64::from(timeout_ms));
            read_stream(io, id, assembler, deadline_ms, on_delta).await
        }
        Ok((_, Reply::Text(json))) => whole(assembler, json, on_delta),
        Ok(_) => ended_early(&Failure::unexpected_reply(), assembler),
        Err(failure) => ended_early(&failure, assembler),
    }
}

/// Reads to its end the stream that the effect `id` opened.
pub async fn read_stream(
    io: &Io,
    id: EffectId,
    assembler: &mut Assembler,
    deadline_ms: Option<u64>,
    on_delta: impl Fn(Delta),
) -> ModelReply {
    let stream = serde_json::json!({ "stream": id }).to_string();
    loop {
        let timeout_ms = deadline_ms.map(|deadline_ms| deadline_ms.saturating_sub(io.now_ms()) as u32);
        if timeout_ms == Some(0) {
            let failure =
                Failure { kind: FailureKind::Timeout, message: "The stream timed out.".into(), details: None };
            return ended_early(&failure, assembler);
        }
        let next = Effect::Call { callback: Callback::Stream, args: stream.clone(), request: None, timeout_ms };
        let deltas = match io.perform(next).await {
            Ok(Reply::Text(Some(event))) => match Json::parse(event) {
                Ok(event) => assembler.event(&event),
                Err(error) => return ModelReply::Invalid(Error::new(Code::InvalidResponse, error.message.clone())),
            },
            Ok(Reply::Bytes(Some(bytes))) => assembler.bytes(&bytes),
            Ok(_) => break,
            Err(failure) => return ended_early(&failure, assembler),
        };
        match deltas {
            Ok(deltas) => deltas.into_iter().for_each(&on_delta),
            Err(error) => return ModelReply::Failed(error, assembler.abort(Stop::Error)),
        }
    }
    match assembler.finish() {
        Ok(Response { failure: Some(error), .. }) if assembler.was_streamed() => {
            ModelReply::Failed(error, assembler.abort(Stop::Error))
        }
        Ok(response) if assembler.was_streamed() => ModelReply::Response(response),
        Ok(response) => announced(assembler.dialect, response, on_delta),
        Err(error) => ModelReply::Failed(error, assembler.abort(Stop::Error)),
    }
}

fn whole(assembler: &mut Assembler, json: Option<String>, on_delta: impl Fn(Delta)) -> ModelReply {
    let text = json.unwrap_or_else(|| "null".into());
    let judged = match Json::parse(text.as_str()) {
        Ok(json) if json.is_string() => return ModelReply::Text(json.text().into()),
        Ok(json) => assembler.whole(json),
        // It is a body as it came, which may be a page of errors or nothing at all.
        Err(_) => assembler.bytes(text.as_bytes()).and_then(|_| assembler.finish()),
    };
    match judged.map(|response| announced(assembler.dialect, response, on_delta)) {
        Ok(reply) => reply,
        Err(error) if error.code.as_deref() == Some("invalid_response") => {
            ModelReply::Invalid(Error::new(Code::InvalidResponse, error.message))
        }
        Err(error) => ModelReply::Failed(error, None),
    }
}

/// A listener sees the same events whether or not the provider streams.
fn announced(dialect: Dialect, mut response: Response, on_delta: impl Fn(Delta)) -> ModelReply {
    for message in response.messages.iter().filter_map(|json| dialect::parse(dialect, json).ok()) {
        Some(message.text()).into_iter().filter(|text| !text.is_empty()).map(Delta::Text).for_each(&on_delta);
        message.calls().for_each(|(_, call)| on_delta(Delta::Call { id: call.id.clone(), name: call.name.clone() }));
    }
    match response.failure.take() {
        Some(error) => ModelReply::Failed(error, Some(Response { stop: Stop::Error, ..response })),
        None => ModelReply::Response(response),
    }
}

fn ended_early(failure: &Failure, assembler: &Assembler) -> ModelReply {
    match failure.kind {
        FailureKind::Aborted => ModelReply::Aborted(assembler.abort(Stop::Aborted)),
        FailureKind::Timeout => {
            let error = ProviderError { code: Some(TIMEOUT_CODE.into()), ..error_of(failure) };
            ModelReply::Failed(error, assembler.abort(Stop::Error))
        }
        FailureKind::Error => ModelReply::Failed(error_of(failure), assembler.abort(Stop::Error)),
    }
}

pub fn error_of(failure: &Failure) -> ProviderError {
    ProviderError::from_thrown(&failure.message, failure.details.as_deref())
}
