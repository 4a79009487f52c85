//! A whole exchange with the provider: the request, its stream, recovery, and the stored response.

use std::rc::Rc;

use crate::effect::{Callback, Effect, Failure, FailureKind, Io, Reply};
use crate::json::{Json, Object};
use crate::log::entry::{Audience, Draft, Kind, MessageEntry, TurnStatus};
use crate::model::args;
use crate::model::dialect::Dialect;
use crate::model::error::{Code, Error, Result};
use crate::model::item::{Origin, Stop};
use crate::model::message::Role;
use crate::model::request::Request;
use crate::provider::dialect;
use crate::provider::response::{self, Assembler, Delta, ProviderError, Response};

use super::prepare::{self, Job, RequestRef};
use super::recover::{Recovery, remedy};
use super::respond::Responded;
use super::{Handle, Session};

/// The code of an answer that did not end in the time that [`ask`] gave it.
pub const TIMEOUT_CODE: &str = "timeout";
const RECOVERIES_MAX: usize = 4;
// A provider that runs tools of its own pauses long turns, and expects to be asked again.
const PAUSES_MAX: usize = 8;
const ASIDE_NOTE: &str = "(A side question. Answer it from the conversation so far, and call no tool.)";

/// How a call to a model ended.
pub enum Answer {
    Response(Response),
    /// What a summariser may return instead.
    Text(String),
    /// With what had arrived by then.
    Aborted(Option<Response>),
    Failed(ProviderError, Option<Response>),
    /// It returned something that is no response of the dialect.
    Invalid(Error),
}

/// Calls `callback` with `request`, and reads its answer to the end, whatever form that takes.
pub async fn ask(
    io: &Io,
    callback: Callback,
    dialect: Dialect,
    request: Request,
    timeout_ms: Option<u32>,
    on_delta: impl Fn(Delta),
) -> Answer {
    let mut assembler = Assembler::new(dialect);
    let started_ms = io.now_ms();
    let effect = Effect::Call { callback, args: "{}".into(), request: Some(request), timeout_ms };
    let stream = match io.perform_with_id(effect).await {
        Ok((id, Reply::Stream)) => Object::new().field("stream", &id).text(),
        Ok((_, Reply::Text(json))) => return whole(dialect, json, on_delta),
        Ok(_) => return ended_early(&Failure::unexpected_reply(), assembler),
        Err(failure) => return ended_early(&failure, assembler),
    };
    loop {
        let elapsed_ms = io.now_ms().saturating_sub(started_ms);
        let timeout_ms = timeout_ms.map(|timeout_ms| u64::from(timeout_ms).saturating_sub(elapsed_ms) as u32);
        if timeout_ms == Some(0) {
            let failure =
                Failure { kind: FailureKind::Timeout, message: "The stream timed out.".into(), details: None };
            return ended_early(&failure, assembler);
        }
        let next = Effect::Call { callback: Callback::Stream, args: stream.clone(), request: None, timeout_ms };
        let deltas = match io.perform(next).await {
            Ok(Reply::Text(Some(event))) => match Json::parse(event) {
                Ok(event) => assembler.event(&event),
                Err(error) => return Answer::Invalid(Error::new(Code::InvalidResponse, error.message.clone())),
            },
            Ok(Reply::Bytes(Some(bytes))) => assembler.bytes(&bytes),
            Ok(_) => break,
            Err(failure) => return ended_early(&failure, assembler),
        };
        match deltas {
            Ok(deltas) => deltas.into_iter().for_each(&on_delta),
            Err(error) => return Answer::Failed(error, assembler.abort(Stop::Error)),
        }
    }
    match assembler.finish() {
        Ok(response) if assembler.was_streamed() => Answer::Response(response),
        Ok(response) => announced(dialect, response, on_delta),
        Err(error) => Answer::Failed(error, assembler.abort(Stop::Error)),
    }
}

fn whole(dialect: Dialect, json: Option<String>, on_delta: impl Fn(Delta)) -> Answer {
    let json = json.map_or(Ok(Json::NULL), Json::parse);
    if let Some(text) = json.as_ref().ok().and_then(Json::as_string) {
        return Answer::Text(text);
    }
    if let Some(error) = json.as_ref().ok().and_then(ProviderError::within) {
        return Answer::Failed(error, None);
    }
    match json.and_then(|json| response::read(dialect, &json)) {
        Ok(response) => announced(dialect, response, on_delta),
        Err(error) => Answer::Invalid(error),
    }
}

/// A listener sees the same events whether or not the provider streams.
fn announced(dialect: Dialect, response: Response, on_delta: impl Fn(Delta)) -> Answer {
    for message in response.messages.iter().filter_map(|json| dialect::parse(dialect, json).ok()) {
        Some(message.text()).into_iter().filter(|text| !text.is_empty()).map(Delta::Text).for_each(&on_delta);
        message.calls().for_each(|(_, call)| on_delta(Delta::Call { id: call.id.clone(), name: call.name.clone() }));
    }
    Answer::Response(response)
}

fn ended_early(failure: &Failure, assembler: Assembler) -> Answer {
    match failure.kind {
        FailureKind::Aborted => Answer::Aborted(assembler.abort(Stop::Aborted)),
        FailureKind::Timeout => {
            let error = ProviderError { code: Some(TIMEOUT_CODE.into()), ..error_of(failure) };
            Answer::Failed(error, assembler.abort(Stop::Error))
        }
        FailureKind::Error => Answer::Failed(error_of(failure), assembler.abort(Stop::Error)),
    }
}

async fn ask_model(io: &Io, asked: &RequestRef, request: Request) -> Answer {
    let emit = |delta| {
        io.emit(match delta {
            Delta::Text(text) => Object::new().field("type", "text").field("text", &text),
            Delta::Reasoning(text) => Object::new().field("type", "reasoning").field("text", &text),
            Delta::Call { id, name } => Object::new().field("type", "call").field("id", &id).field("name", &name),
        });
    };
    ask(io, Callback::Model, asked.dialect, request, None, emit).await
}

fn not_a_response() -> Error {
    let message =
        "The function returned text. Return the provider's response, its stream of events, or fetch's Response.";
    Error::new(Code::InvalidResponse, message)
}

fn error_of(failure: &Failure) -> ProviderError {
    ProviderError::from_thrown(&failure.message, failure.details.as_deref())
}

fn provider_error(error: ProviderError, recovery: &Recovery) -> Error {
    // The SDKs begin their messages with the status.
    let status = error.status.map(|status| format!("{status} ")).filter(|status| !error.message.starts_with(status));
    let error = Error::from(error);
    let details = recovery.result().spread(&Json::trusted(error.details.clone().unwrap_or_default()));
    Error::new(error.code, format!("The provider failed: {}{}", status.unwrap_or_default(), error.message))
        .with_details(details)
}

pub async fn send(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let mut job = Job { can_call_model: true, ..Job::from_args(args)? };
    if job.dry_run {
        return Err(Error::invalid_argument("`send` has no dry run. Use `prepare`."));
    }
    let (mut recoveries, mut pauses, mut earlier_text) = (0, 0, String::new());
    loop {
        let (request, asked) = match prepare::request(handle, io, &job).await {
            Ok(prepared) => prepared,
            Err(error) if error.code == Code::Aborted => {
                return handle.lock(io).await.end_unanswered(io, earlier_text).await;
            }
            Err(error) => {
                if error.code == Code::ContextOverflow && job.say.is_some() {
                    handle.lock(io).await.end_turn(io, TurnStatus::Failed).await?;
                }
                return Err(error);
            }
        };
        job.say = None;
        let mut answer = ask_model(io, &asked, request).await;
        let mut session = handle.lock(io).await;
        let mut answered = Some(&asked);
        if let Answer::Aborted(partial) | Answer::Failed(_, partial) = &mut answer
            && let Some(steps) = response::take_finished_steps(partial)
        {
            earlier_text += &session.store_response(io, asked.dialect, &steps, answered.take()).await?.text;
        }
        let error = match answer {
            Answer::Response(response) | Answer::Aborted(Some(response)) => {
                let responded = session.store_response(io, asked.dialect, &response, answered).await?;
                earlier_text += &responded.text;
                if responded.stop == Stop::Paused && !responded.left_out && pauses < PAUSES_MAX {
                    pauses += 1;
                    continue;
                }
                return Ok(Responded { text: earlier_text, ..responded }.result());
            }
            Answer::Aborted(None) => return session.end_unanswered(io, earlier_text).await,
            Answer::Failed(error, partial) => {
                session.keep_for_display(io, &asked, partial).await?;
                drop(session);
                let recovery = remedy(handle, io, &error, Some(&asked)).await?;
                if recovery.is_remedied && recoveries < RECOVERIES_MAX {
                    recoveries += 1;
                    continue;
                }
                session = handle.lock(io).await;
                provider_error(error, &recovery)
            }
            Answer::Text(_) => not_a_response(),
            Answer::Invalid(error) => error,
        };
        session.end_turn(io, TurnStatus::Failed).await?;
        return Err(error);
    }
}

/// A question that sees the context and leaves no trace in it.
pub async fn aside(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let text = args::required_string(args, "text")?;
    if text.trim().is_empty() {
        return Err(args::wrong("text", "a question", &args.get("text")));
    }
    let job = Job { say: Some(format!("{ASIDE_NOTE}\n\n{text}")), dry_run: true, ..Job::from_args(args)? };
    let (request, asked) = prepare::request(handle, io, &job).await?;
    let response = match ask_model(io, &asked, request).await {
        Answer::Response(response) | Answer::Aborted(Some(response)) => response,
        Answer::Aborted(None) => {
            return Err(Error::new(Code::Aborted, "The side question was aborted. Nothing was stored."));
        }
        Answer::Failed(error, _) => {
            let classified = response::classify(&error);
            return Err(provider_error(error, &Recovery { classified, is_remedied: false }));
        }
        Answer::Text(_) => return Err(not_a_response()),
        Answer::Invalid(error) => return Err(error),
    };
    let mut session = handle.lock(io).await;
    let (mut entries, answer) = session.response_entries(io, asked.dialect, &response, Some(&asked)).await?;
    entries.insert(0, MessageEntry::new(&dialect::text_message(asked.dialect, Role::User, &text), Origin::default()));
    loop {
        let index = session.log.branch().asides + 1;
        let drafts =
            entries.iter().map(|entry| Kind::from(MessageEntry { aside: Some(index), ends: None, ..entry.clone() }));
        if session.commit(io, drafts.map(Draft::from).collect::<Vec<_>>()).await?.is_some() {
            let stored = Object::new().field("text", &answer).field("seq", &session.log.head());
            return Ok(stored.field("index", &index).field("stop", &response.stop));
        }
    }
}

impl Session {
    async fn end_unanswered(&mut self, io: &Io, text: String) -> Result<Object> {
        let (stop, turn) = (Stop::Aborted, self.end_turn(io, TurnStatus::Cancelled).await?);
        Ok(Responded { calls: Vec::new(), text, stop, seq: None, usage: None, turn, left_out: false }.result())
    }

    /// The user saw what a broken stream brought, so the transcript has it. Sending it would make a retry a prefill.
    async fn keep_for_display(&mut self, io: &Io, asked: &RequestRef, partial: Option<Response>) -> Result<()> {
        let Some(partial) = partial else { return Ok(()) };
        for entry in self.response_entries(io, asked.dialect, &partial, Some(asked)).await?.0 {
            self.record(io, MessageEntry { audience: Some(Audience::User), ..entry }.into()).await?;
        }
        Ok(())
    }
}
