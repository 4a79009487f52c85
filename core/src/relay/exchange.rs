//! Sends a request until the provider takes it, or refuses it for a reason that no other messages would change.

use std::cell::Cell;
use std::rc::Rc;

use super::incoming::Incoming;
use super::outgoing::{Outgoing, Risk};
use super::placement::{Visit, VisitKind};
use super::{Handling, record};
use crate::effect::{Callback, Effect, EffectId, FailureKind, Io, Reply, Signal, seldom};
use crate::error::{Code, Error, Result};
use crate::model::refusal::RefusalKind;
use crate::model::request::Request;
use crate::provider::response::{self, Assembler, ProviderError};
use crate::session::model_call::{self, ModelReply};
use crate::session::recover::{self, Outcome, Trials};
use crate::session::sent::RequestRef;

const RECOVERIES_MAX: usize = 4;
/// How long a stream that may still refuse its request is kept from the client, unless the answer begins.
const HOLD_MS: u32 = 2000;
/// No window is smaller.
const REFUSABLE_TOKENS_MIN: u64 = 1024;

/// A response that the client may get.
type Choice = (Handling, usize);

pub async fn run(io: &Io, incoming: Rc<Incoming>, visit: Rc<Visit>) -> Result<Choice> {
    let (mut responses, mut recoveries) = (0, 0);
    let mut trials: Option<Trials> = None;
    // The latest refusal, with the key of its request, and the one that the client gets if no trial succeeds.
    let mut refused: Option<(u64, ProviderError, Choice)> = None;
    let mut before_trials = None;
    let (mut is_wary, mut has_asked_again) = (visit.conversation.needs_precautions.get(), false);
    loop {
        let trial = trials.as_ref().map(Trials::current).unwrap_or_default();
        let outgoing = match (Outgoing::of(io, &incoming, &visit, trial, is_wary).await, &refused) {
            (Ok(outgoing), _) => outgoing,
            (Err(error), _) if error.code == Code::Aborted => return Err(error),
            (Err(_), Some((.., choice))) => return Ok(before_trials.unwrap_or(*choice)),
            (Err(error), None) => {
                io.warn(format!("The request goes as it came. {error}"));
                Outgoing::as_it_came(&incoming, Handling::Failed)?
            }
        };
        let (key, Outgoing { request, handling, sent, risk }) = (outgoing.key(), outgoing);
        let (error, choice) = match refused.take().filter(|(refused, ..)| *refused == key) {
            // A remedy for the tools or the parameters changes no message, and so is not worth a request.
            Some((_, _, choice)) if trials.is_none() && recoveries > 0 => return Ok(choice),
            Some((_, error, choice)) => (error, choice),
            None => {
                let (choice, trials) = ((handling, responses), trials.clone());
                responses += 1;
                let attempt = Attempt { visit: visit.clone(), sent: sent.clone(), trials, handling };
                match attempt.send(io, &incoming, request).await? {
                    Some(error) => (error, choice),
                    None => {
                        visit.conversation.needs_precautions.set(is_wary);
                        return Ok(choice);
                    }
                }
            }
        };
        let is_too_large =
            matches!(response::classify(&error).kind, RefusalKind::TooManyTokens | RefusalKind::TooManyBytes);
        if risk.is_some_and(|risk| risk == Risk::Size || !is_too_large) && may_concern_history(&error) {
            (is_wary, refused) = (true, Some((key, error, choice)));
            continue;
        }
        let Some(sent) = sent.filter(|_| may_concern_history(&error)) else { return Ok(choice) };
        let outcome = seldom(recover::answer(&visit.conversation.handle, io, &error, &sent, trials.take(), true)).await;
        match outcome {
            Ok(Outcome::Recorded) if recoveries < RECOVERIES_MAX => recoveries += 1,
            // A gateway may give this status for a passing fault, which would seem to be cured by any trial.
            Ok(Outcome::Try(_)) if !std::mem::replace(&mut has_asked_again, true) => continue,
            Ok(Outcome::Try(next)) => {
                before_trials.get_or_insert(choice);
                trials = Some(next);
            }
            Ok(Outcome::Recorded | Outcome::Unrelated) => return Ok(choice),
            Ok(Outcome::NoRemedy) => return Ok(before_trials.unwrap_or(choice)),
            Err(error) => {
                io.warn(format!("A refusal goes to the client as it came. {error}"));
                return Ok(before_trials.unwrap_or(choice));
            }
        }
        refused = Some((key, error, choice));
    }
}

/// An outage or a rate limit is the client's to retry.
pub fn may_concern_history(error: &ProviderError) -> bool {
    let classified = response::classify(error);
    let is_named = classified.is_recognised && !matches!(classified.kind, RefusalKind::Throttled | RefusalKind::Other);
    is_named || matches!(error.status, Some(400 | 413 | 422))
}

/// One request to the provider.
pub struct Attempt {
    pub visit: Rc<Visit>,
    pub sent: Option<RequestRef>,
    /// Those that it is one of.
    pub trials: Option<Trials>,
    pub handling: Handling,
}

/// Between a stream's reader and the task that keeps it from the client.
#[derive(Default)]
struct Hold {
    ended: Signal,
    refusal: Cell<Option<ProviderError>>,
}

impl Attempt {
    /// Gives the provider's refusal. If there is none, the response is read and stored in the background.
    async fn send(self, io: &Io, incoming: &Incoming, request: Request) -> Result<Option<ProviderError>> {
        let call =
            Effect::Call { callback: Callback::Model, args: "{}".into(), request: Some(request), timeout_ms: None };
        let stream = match io.perform_with_id(call).await {
            Ok((id, Reply::Stream)) => id,
            Ok(_) => return Ok(None),
            Err(failure) if failure.kind == FailureKind::Aborted => {
                return Err(Error::new(Code::Aborted, failure.message));
            }
            Err(failure) => return Ok(Some(model_call::error_of(&failure))),
        };
        let may_refuse = incoming.api.refuses_in_stream(&incoming.fields)
            && self.sent.as_ref().is_some_and(|sent| sent.tokens >= REFUSABLE_TOKENS_MIN);
        let (hold, asked) = (Rc::new(Hold::default()), record::Asked::of(incoming));
        io.spawn(self.read(io.clone(), stream, asked, hold.clone()));
        if may_refuse {
            hold.ended.wait(io, HOLD_MS).await;
        }
        hold.ended.give();
        Ok(hold.refusal.take())
    }

    async fn read(self, io: Io, stream: EffectId, asked: record::Asked, hold: Rc<Hold>) {
        let mut assembler = Assembler::new(asked.dialect);
        let reply = match model_call::read_stream(&io, stream, &mut assembler, None, |_| hold.ended.give()).await {
            ModelReply::Failed(error, None) if !hold.ended.is_given() => {
                hold.refusal.set(Some(error));
                return hold.ended.give();
            }
            // A client may hang up as soon as it has the last event.
            ModelReply::Aborted(partial) => {
                assembler.finish().map_or(ModelReply::Aborted(partial), ModelReply::Response)
            }
            reply => reply,
        };
        hold.ended.give();
        let (reply, charges) = model_call::with_charges(reply, &assembler);
        if let Err(error) = record::store(&io, &self, &asked, reply, charges).await {
            io.warn(format!("The response reached the client, and was not stored. {error}"));
        }
        if let VisitKind::Turn { answered, .. } = &self.visit.kind {
            answered.give();
        }
    }
}
