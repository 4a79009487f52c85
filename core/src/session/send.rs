//! A whole exchange with the provider: the request, its stream, recovery, and the stored response.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::job::Job;
use super::live::feed::Feed;
use super::model_call::ModelReply;
use super::recover::{self, Outcome, Trials};
use super::respond::Step;
use super::sent::RequestRef;
use super::{Handle, Session, model_call, prepare, respond, trace, unanswered};
use crate::effect::{Callback, Io, seldom};
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object};
use crate::log::entry::{Audience, Basis, Draft, Kind, MessageEntry, TurnStatus};
use crate::model::event::{CallEvent, Event, TextEvent};
use crate::model::item::{Origin, Stop};
use crate::model::message::Role;
use crate::model::prepared::PreparedRequest;
use crate::model::refusal::RefusalKind;
use crate::model::trace::RequestPurpose;
use crate::model::usage::Charge;
use crate::provider::dialect;
use crate::provider::response::{self, Classified, Delta, ProviderError, Response};

const RECOVERIES_MAX: usize = 4;
// A provider that runs tools of its own pauses long turns, and expects to be asked again.
const PAUSES_MAX: usize = 8;
const ASIDE_NOTE: &str = "(A side question. Answer it from the conversation so far, and call no tool.)";

/// The answer to a side question.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct AsideAnswer {
    /// What the model said.
    pub text: String,
    /// Its entry.
    pub seq: u64,
    /// Side questions are numbered from 1.
    pub index: u64,
    /// Why it ended.
    pub stop: Stop,
}

async fn ask_model(
    io: &Io,
    sent: &RequestRef,
    request: PreparedRequest,
    purpose: RequestPurpose,
    feed: Option<&Feed>,
) -> (ModelReply, Vec<Charge>) {
    let emit = |delta| {
        let event = match delta {
            Delta::Text(text) => Event::Text(TextEvent { text }),
            Delta::Reasoning(text) => Event::Reasoning(TextEvent { text }),
            Delta::Call { id, name } => Event::Call(CallEvent { id, name }),
        };
        feed.inspect(|feed| feed.hear(&event));
        io.emit(event);
    };
    let span = trace::start_request(io, purpose, sent.dialect, &sent.model);
    let (reply, charges) = model_call::ask(io, Callback::Model, sent.dialect, request.into_request(), None, emit).await;
    trace::end_request(io, span, &reply, &charges);
    (reply, charges)
}

fn not_a_response() -> Error {
    let message =
        "The function returned text. Return the provider's response, its stream of events, or fetch's Response.";
    Error::new(Code::InvalidResponse, message)
}

fn provider_error(error: ProviderError, is_remedied: bool) -> Error {
    let classified = response::classify(&error);
    let lead = blame(&error, &classified);
    let error = Error::from(error);
    let recovery = Json::from_value(&recover::advice(&classified, is_remedied)).unwrap_or_default();
    let details = Object::new().spread(&recovery).spread(&Json::trusted(error.details.clone().unwrap_or_default()));
    Error::new(error.code, lead + &error.message).with_details(details.json())
}

/// The start of the error's message. What was thrown is laid to the provider only if something in it points there.
fn blame(error: &ProviderError, classified: &Classified) -> String {
    let is_providers = error.status.is_some()
        || !error.body.is_null()
        || classified.retryable
        || classified.kind != RefusalKind::Other;
    match &error.thrown {
        Some(class) if !is_providers => format!("Your function that calls the model threw ({class}): "),
        _ => {
            // The SDKs begin their messages with the status.
            let status = error.status.map(|status| format!("{status} "));
            let status = status.filter(|status| !error.message.starts_with(status));
            format!("The provider failed: {}", status.unwrap_or_default())
        }
    }
}

pub async fn send(handle: &Rc<Handle>, io: &Io, job: Job, feed: Option<&Feed>) -> Result<Step> {
    let mut job = Job { can_call_model: true, ..job };
    let (mut recoveries, mut pauses, mut earlier_text) = (0, 0, String::new());
    // With the error that began them.
    let mut trials: Option<(Trials, ProviderError)> = None;
    loop {
        let left_target = handle.left_target.get().inspect(|target| job.stay_with(target));
        job.trial = trials.as_ref().map(|(trials, _)| trials.current()).unwrap_or_default();
        let (request, mut sent) = match prepare::request(handle, io, &job).await {
            Ok(prepared) => prepared,
            Err(error) if error.code == Code::Aborted => {
                return end_unanswered(&mut *handle.lock(io).await, io, earlier_text).await;
            }
            Err(error) => {
                // A request with `context` or `once` is found too large before its words are appended.
                if error.code == Code::ContextOverflow && job.say.is_some() && !job.is_one_off() {
                    handle.lock(io).await.end_turn(io, TurnStatus::Failed).await?;
                }
                return Err(error);
            }
        };
        job.say = None;
        // `configure` came while a summary was being written.
        if left_target.is_none() && handle.left_target.get().is_some() {
            continue;
        }
        if let Some(feed) = feed {
            feed.ask(handle, io, sent.basis).await;
        }
        let (mut reply, charges) = ask_model(io, &sent, request, RequestPurpose::Turn, feed).await;
        let mut session = handle.lock(io).await;
        if reply.response().is_none() {
            seldom(unanswered::bill(&mut session, io, RequestPurpose::Turn, &sent, &charges)).await;
        }
        if let ModelReply::Response(response) | ModelReply::Aborted(Some(response)) = &reply
            && let Some((trials, _)) = trials.take()
        {
            let is_proof = trials.hold_in(&session.log) && recover::is_answer(response);
            sent = seldom(recover::adopt(handle, io, &mut session, sent, is_proof)).await;
        }
        if matches!(reply, ModelReply::Failed(_, Some(_))) && !sent.trial.is_empty() {
            // Any steps that it had finished are kept, and no later request extends a trial that was not adopted.
            sent.basis.prefix = Basis::OF_LOST_TRIAL;
        }
        let mut answered = Some(&sent);
        if let ModelReply::Aborted(partial) | ModelReply::Failed(_, partial) = &mut reply
            && let Some(steps) = response::take_finished_steps(partial)
        {
            earlier_text +=
                &respond::store_response(&mut session, io, sent.dialect, &steps, answered.take(), None).await?.text;
        }
        let error = match reply {
            ModelReply::Response(response) | ModelReply::Aborted(Some(response)) => {
                let step = respond::store_response(&mut session, io, sent.dialect, &response, answered, None).await;
                if step.as_ref().is_err_and(unanswered::is_refused) {
                    seldom(unanswered::bill(&mut session, io, RequestPurpose::Turn, &sent, &charges)).await;
                }
                let step = step?;
                earlier_text += &step.text;
                if step.stop == Stop::Paused && !step.left_out && pauses < PAUSES_MAX {
                    pauses += 1;
                    continue;
                }
                return Ok(Step { text: earlier_text, ..step });
            }
            ModelReply::Aborted(None) => return end_unanswered(&mut session, io, earlier_text).await,
            ModelReply::Failed(error, partial) => {
                // A provider that has begun to answer has accepted the history.
                let may_try = partial.is_none() && answered.is_some();
                keep_for_display(&mut session, io, &sent, partial).await?;
                drop(session);
                let (earlier, first) = trials.take().unzip();
                let outcome = seldom(recover::answer(handle, io, &error, &sent, earlier, may_try)).await?;
                let error = match outcome {
                    Outcome::Recorded if recoveries < RECOVERIES_MAX => {
                        recoveries += 1;
                        continue;
                    }
                    Outcome::Try(next) => {
                        trials = Some((next, first.unwrap_or(error)));
                        continue;
                    }
                    Outcome::Recorded => provider_error(error, true),
                    Outcome::Unrelated => provider_error(error, false),
                    Outcome::NoRemedy => provider_error(first.unwrap_or(error), false),
                };
                session = handle.lock(io).await;
                error
            }
            ModelReply::Text(_) => not_a_response(),
            ModelReply::Invalid(error) => error,
        };
        session.end_turn(io, TurnStatus::Failed).await?;
        return Err(error);
    }
}

/// A question that sees the context and leaves no trace in it.
pub async fn aside(handle: &Rc<Handle>, io: &Io, text: &str, job: Job) -> Result<AsideAnswer> {
    let job = Job { say: Some(format!("{ASIDE_NOTE}\n\n{text}")), dry_run: true, ..job };
    let (request, sent) = prepare::request(handle, io, &job).await?;
    let (reply, charges) = ask_model(io, &sent, request, RequestPurpose::Aside, None).await;
    let mut session = handle.lock(io).await;
    let answer = store_aside(&mut session, io, text, &sent, reply).await;
    // A write that seemed to fail may have stored the count.
    if answer.as_ref().is_err_and(|error| error.code != Code::StoreFailed) {
        seldom(unanswered::bill(&mut session, io, RequestPurpose::Aside, &sent, &charges)).await;
    }
    answer
}

async fn store_aside(
    session: &mut Session,
    io: &Io,
    text: &str,
    sent: &RequestRef,
    reply: ModelReply,
) -> Result<AsideAnswer> {
    let response = match reply {
        ModelReply::Response(response) | ModelReply::Aborted(Some(response)) => response,
        ModelReply::Aborted(None) => {
            return Err(Error::new(Code::Aborted, "The side question was aborted. No answer was stored."));
        }
        ModelReply::Failed(error, _) => return Err(provider_error(error, false)),
        ModelReply::Text(_) => return Err(not_a_response()),
        ModelReply::Invalid(error) => return Err(error),
    };
    let (mut entries, answer) = respond::response_entries(session, io, sent.dialect, &response, Some(sent)).await?;
    entries.insert(0, MessageEntry::new(&dialect::text_message(sent.dialect, Role::User, text), Origin::default()));
    loop {
        let index = session.log.branch().asides + 1;
        let drafts =
            entries.iter().map(|entry| Kind::from(MessageEntry { aside: Some(index), ends: None, ..entry.clone() }));
        if session.commit(io, drafts.map(Draft::from).collect()).await?.is_some() {
            return Ok(AsideAnswer { text: answer, seq: session.log.head(), index, stop: response.stop });
        }
    }
}

async fn end_unanswered(session: &mut Session, io: &Io, text: String) -> Result<Step> {
    let (stop, turn) = (Stop::Aborted, session.end_turn(io, TurnStatus::Cancelled).await?);
    Ok(Step { calls: Vec::new(), text, stop, seq: None, usage: None, turn, left_out: false, admissions: Vec::new() })
}

/// Keeps the part of a broken stream that the user saw, for the transcript alone. If it were sent, the model would take
/// the retry as a request to continue that text.
async fn keep_for_display(session: &mut Session, io: &Io, sent: &RequestRef, partial: Option<Response>) -> Result<()> {
    let Some(partial) = partial else { return Ok(()) };
    for entry in respond::response_entries(session, io, sent.dialect, &partial, Some(sent)).await?.0 {
        session.commit_one(io, MessageEntry { audience: Some(Audience::User), ..entry }.into()).await?;
    }
    Ok(())
}
