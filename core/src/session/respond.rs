//! Storing a provider's response.

use std::borrow::Cow;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::calls::{Calls, LocatedCall, call_id};
use super::context::item_of;
use super::sent::RequestRef;
use super::twins::Identity;
use super::{STORE_ATTEMPTS_MAX, Session, append, secrets, truncation, twins};
use crate::effect::{Io, seldom};
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::log::Log;
use crate::log::entry::{Audience, Basis, Draft, Entry, Kind, MessageEntry, TurnStatus};
use crate::model::call::{Admission, ToolCall};
use crate::model::check;
use crate::model::dialect::Dialect;
use crate::model::item::{CallRef, Origin, Stop, Usage};
use crate::model::message::{Part, Role};
use crate::provider::response::{self, Response};
use crate::provider::{self, dialect};
use crate::request::render;

/// A response, once it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Step {
    /// Without any that the output limit or an abort cut off.
    pub calls: Vec<ToolCall>,
    /// What the model said, without its reasoning.
    pub text: String,
    /// Why it ended.
    pub stop: Stop,
    /// Its last entry. Null if it was aborted before it said anything.
    pub seq: Option<u64>,
    /// Null if the provider gave no count.
    pub usage: Option<Usage>,
    /// The index of its turn.
    pub turn: u64,
    /// Its request was rewound, or answered already, so the model will not be sent it.
    pub left_out: bool,
    /// With the option `admit`: what was decided about each of `calls`, in their order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub admissions: Vec<Admission>,
}

/// The request that the caller names, or else this handle's last, if nothing has answered that.
pub fn answered_request(session: &Session, basis: &Json) -> Result<Option<RequestRef>> {
    if basis.is_null() {
        return Ok(session.own.last_request.as_ref().filter(|sent| !sent.is_answered).map(|sent| sent.request.clone()));
    }
    let is_ours =
        |request: &RequestRef| *request.log_id == *session.log.reader.log_id && request.basis.seq <= session.log.head();
    match RequestRef::from_json(basis) {
        Some(request) if is_ours(&request) || session.legacy.is_some() => Ok(Some(request)),
        _ => Err(Error::invalid_argument("`request` is not one that this session prepared. Pass that, or none.")),
    }
}

/// The entries of `response`, with its usage and stop reason on the assistant's last message, and its text.
pub async fn response_entries(
    session: &mut Session,
    io: &Io,
    dialect: Dialect,
    response: &Response,
    request: Option<&RequestRef>,
) -> Result<(Vec<MessageEntry>, String)> {
    let invalid = |error: Error| Error::new(Code::InvalidResponse, error.message.clone());
    let messages = response.messages.iter().map(|json| dialect::parse(dialect, json).map_err(invalid));
    let messages = messages.collect::<Result<Vec<_>>>()?;
    let settings = session.settings(io).await?;
    let target = session.target(&settings).ok();
    // The name that was asked for: providers answer an alias with a dated name, which would look like a switch.
    let model =
        request.map(|request| request.model.clone()).or(settings.get("model").as_string()).or(response.model.clone());
    let issuer = request.map(|request| request.issuer.clone()).or(target.map(|target| target.profile.issuer.clone()));
    let last = messages.iter().rposition(|message| message.role == Role::Assistant);
    let (mut entries, mut text) = (Vec::new(), String::new());
    for (at, message) in messages.iter().enumerate() {
        check::within_message_limit("The response", &message.raw)?;
        let mut origin = Origin::default();
        if message.role == Role::Assistant {
            let is_detour = request.is_some_and(|request| request.one_off.is_detour());
            origin = Origin { model: model.clone(), issuer: issuer.clone(), is_detour, ..origin };
            if Some(at) == last || message.parts.iter().any(Part::is_reasoning) {
                origin.transient = request.map_or(0, |request| request.one_off.transient);
            }
            text += &provider::of(dialect).answer(message);
        }
        if Some(at) == last {
            (origin.usage, origin.stop) = (response.usage, Some(response.stop));
            origin.is_undercounted = request.is_some_and(|request| !request.one_off.is_measurable());
            origin.rounds = response.rounds.clone();
            origin.container = response.container.clone();
        }
        entries.push(append::message_entry(session, io, message, origin).await?);
    }
    Ok((entries, text))
}

/// The entries of this very response, if an attempt that seemed to fail has stored them.
fn landed_since(session: &Session, seq: u64, entries: &[MessageEntry]) -> Option<Vec<Rc<Entry>>> {
    let newer = session.log.loaded_window()?.entries.iter().filter(|entry| entry.seq > seq);
    let is_ours = |stored: &MessageEntry| entries.iter().any(|entry| entry.message == stored.message);
    let landed: Vec<_> = newer.filter(|entry| entry.message().is_some_and(is_ours)).cloned().collect();
    (!landed.is_empty()).then_some(landed)
}

/// Whether a request was rewound or answered, or a switch has put messages into it that it did not have.
fn is_obsolete(log: &Log, basis: Basis) -> bool {
    let mut live = log.loaded_window().into_iter().flat_map(|window| window.entries.iter().rev());
    let is_restored = |entry: &Rc<Entry>| basis.last < entry.seq && entry.seq <= basis.seq;
    log.state().is_rewound(basis.last)
        || log.branch().answered >= basis.last.max(1)
        || (log.state().has_switch && live.any(is_restored))
}

pub async fn store_response(
    session: &mut Session,
    io: &Io,
    dialect: Dialect,
    response: &Response,
    request: Option<&RequestRef>,
    identity: Option<&Identity>,
) -> Result<Step> {
    let (mut entries, text) = response_entries(session, io, dialect, response, request).await?;
    if let (Some(first), Some(identity)) = (entries.first_mut(), identity) {
        first.response_id.clone_from(&identity.0);
    }
    // Read before the write, so that nothing can fail once the response is stored.
    let settings = session.settings(io).await?;
    let cut = truncation::judge_count(session, io, response, request, &mut entries).await?;
    let (began_at, mut failures) = (session.log.head(), 0);
    let (stored, left_out) = loop {
        // As an earlier attempt would have stored them.
        let mut tried = Cow::Borrowed(&entries);
        if failures > 0 || identity.is_some() {
            secrets::screen(session, io, &mut |pass| tried.to_mut().iter_mut().for_each(|own| pass.entry(own))).await?;
        }
        session.context(io, &settings).await?;
        if let Some(landed) = landed_since(session, began_at, &tried).filter(|_| failures > 0) {
            break (landed, false);
        }
        let basis =
            request.filter(|request| *request.log_id == *session.log.reader.log_id).map(|request| request.basis);
        let left_out = basis.is_some_and(|basis| is_obsolete(&session.log, basis));
        if let Some(basis) = basis.filter(|_| left_out && identity.is_some())
            && let Some(last) = seldom(twins::stored_before(&session.log, io, basis, &tried)).await?
        {
            return seldom(stored_step(&session.log, io, response, Some(last), 0)).await;
        }
        // Each later message of a response follows the one before it, wherever that was placed.
        let drafts = entries.iter().enumerate().map(|(at, entry)| {
            let basis = basis.filter(|_| at == 0);
            Draft::from(Kind::from(MessageEntry { basis, left_out, ..entry.clone() }))
        });
        match session.commit(io, drafts.collect()).await {
            Ok(Some(stored)) => break (stored, left_out),
            Ok(None) => {}
            // The failed write may land after all. A retry is safe only if `left_out` is false and there is a basis,
            // since only then can the stored copy be recognised.
            Err(error)
                if error.code == Code::StoreFailed
                    && basis.is_some()
                    && !left_out
                    && failures + 1 < STORE_ATTEMPTS_MAX =>
            {
                failures += 1
            }
            Err(error) => return Err(error),
        }
    };
    if let Some(sent) = session
        .own
        .last_request
        .as_mut()
        .filter(|sent| request.is_some_and(|request| request.basis == sent.request.basis))
    {
        sent.is_answered = true;
    }
    if response.is_empty && matches!(response.stop, Stop::Complete | Stop::Calls) {
        io.warn("The model ended its answer as usual, but with no words and no calls.");
    }
    if let Some(cut) = cut {
        cut.report(session, io).await;
    }
    let context = session.context(io, &settings).await?;
    let open = Calls::of(session, &settings, &context).open;
    let own = open.iter().filter(|call| stored.iter().any(|entry| entry.seq == call.place.seq));
    Ok(Step {
        calls: own.map(LocatedCall::tool_call).collect(),
        text,
        stop: response.stop,
        seq: stored.last().map(|entry| entry.seq),
        usage: response.usage,
        turn: session.log.branch().turn.index,
        left_out,
        admissions: Vec::new(),
    })
}

/// The step that storing `response` gave, when that ended with the message at `last`. With none, it was in `turn`.
pub async fn stored_step(log: &Log, io: &Io, response: &Response, last: Option<u64>, turn: u64) -> Result<Step> {
    let count = response.messages.len();
    // A receipt may lie between the two parts of a response that failed.
    let mut entries = log.entries(io, last.map_or((1, 0), |last| (last.saturating_sub(count as u64), last))).await?;
    entries.retain(|entry| entry.message().is_some());
    entries.drain(..entries.len().saturating_sub(count));
    let items: Vec<_> = entries.iter().filter_map(|entry| item_of(entry)).map(Rc::new).collect();
    let answers = items.iter().map(|item| &item.message).filter(|message| message.role == Role::Assistant);
    let text = answers.map(|message| provider::of(message.dialect).answer(message)).collect();
    let newest = entries.last().and_then(|entry| entry.message());
    let open = if newest.is_some_and(MessageEntry::is_context) { render::open_calls(&items) } else { Vec::new() };
    let mut calls = Vec::new();
    for item in &items {
        let placed = item.message.calls().map(|(position, call)| (CallRef { seq: item.seq, position }, call));
        let own = placed.filter(|(place, _)| open.contains(place));
        calls.extend(own.map(|(place, call)| ToolCall::new(call_id(call, place), call)));
    }
    Ok(Step {
        calls,
        text,
        stop: if response.failure.is_some() { Stop::Error } else { response.stop },
        seq: last,
        usage: response.usage,
        turn: newest.map_or(turn, |message| message.turn),
        left_out: newest.is_some_and(|message| message.left_out),
        admissions: Vec::new(),
    })
}

/// Stores a response that the caller got by itself. If it ended in a way that is not known, it is kept as `send` keeps
/// a broken stream: for the transcript alone.
pub async fn append_response(
    session: &mut Session,
    io: &Io,
    dialect: Dialect,
    response: Response,
    request: Option<&RequestRef>,
    identity: Option<&Identity>,
) -> Result<Step> {
    let Some(failure) = &response.failure else {
        return store_response(session, io, dialect, &response, request, identity).await;
    };
    io.warn(failure.message.clone());
    if response.stop == Stop::Error {
        return store_response(session, io, dialect, &response, request, identity).await;
    }
    let (stop, usage, mut text) = (Stop::Error, response.usage, String::new());
    let mut rest = Some(Response { stop, ..response });
    let mut seq = None;
    if let Some(steps) = response::take_finished_steps(&mut rest) {
        Step { text, seq, .. } = store_response(session, &io.without_key(), dialect, &steps, request, identity).await?;
    }
    let mut shown = Vec::new();
    if let Some(rest) = rest {
        let (entries, said) = response_entries(session, io, dialect, &rest, request).await?;
        shown.extend(
            entries.into_iter().map(|entry| Kind::from(MessageEntry { audience: Some(Audience::User), ..entry })),
        );
        text += &said;
    }
    // One write, so that a retry finds all of it or none.
    let stored = loop {
        let end = session.log.branch().turn.open.then_some(Kind::TurnEnd(TurnStatus::Failed));
        if let Some(stored) = session.commit(io, shown.iter().cloned().chain(end).map(Draft::from).collect()).await? {
            break stored;
        }
    };
    let seq = stored.iter().rfind(|entry| entry.message().is_some()).map(|entry| entry.seq).or(seq);
    let turn = session.log.branch().turn.index;
    Ok(Step { calls: Vec::new(), text, stop, seq, usage, turn, left_out: false, admissions: Vec::new() })
}
