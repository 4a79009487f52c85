//! Turns a provider's refusal into an entry that keeps it from happening again. docs/recovery.md describes how.
//!
//! A refusal whose words say what is wrong gets its remedy at once. For any other, remedies are tried without being
//! recorded, and the one whose request is answered is adopted.

mod arrange;
mod evidence;
mod known;
mod plan;
mod size;
mod suspects;
mod trials;

use std::rc::Rc;

pub use self::trials::{Trials, adopt, current_trial, is_answer};
use super::sent::RequestRef;
use super::{Handle, learnt};
use crate::effect::Io;
use crate::error::Result;
use crate::log::Log;
use crate::log::entry::Remedy;
use crate::model::recovery::Recovery;
use crate::provider::response::{self, Classified, ProviderError, Suspicion};

/// What follows from a refusal.
pub enum Outcome {
    /// A remedy is in the log, so the next request will differ in the way that the provider asked for.
    Recorded,
    /// The next request is to try the current one of these.
    Try(Trials),
    NoRemedy,
    /// An error that has nothing to do with the history has ended the trials.
    Unrelated,
}

/// `trials` are those that `refused` was one of.
pub async fn answer(
    handle: &Rc<Handle>,
    io: &Io,
    error: &ProviderError,
    refused: &RequestRef,
    trials: Option<Trials>,
    may_try: bool,
) -> Result<Outcome> {
    let classified = response::classify(error);
    let known = match classified.is_recognised {
        true => known::choose(handle, io, error, &classified, refused).await?,
        false => None,
    };
    if let Some(trials) = trials {
        let is_unrelated = known.is_none() && classified.suspicion < trials.suspicion.min(Suspicion::IfRepeated);
        if is_unrelated || !may_try {
            return Ok(Outcome::Unrelated);
        }
        let next = trials.next(known);
        if next.are_over() {
            trials::keep(&mut *handle.lock(io).await, io, next).await;
            return Ok(Outcome::NoRemedy);
        }
        return Ok(Outcome::Try(next));
    }
    if let Some(remedy) = known {
        let mut session = handle.lock(io).await;
        if refused.one_off.is_namesake {
            let subject = trials::subject_of(refused);
            return Ok(Outcome::Try(Trials::new(&session, &subject, classified.suspicion, &[vec![remedy]], 0)));
        }
        // Two callers may report the same refusal.
        if remedies_since_response(&session.log).next_back() != Some(&remedy) {
            learnt::record(&mut session, io, &[remedy]).await?;
        }
        return Ok(Outcome::Recorded);
    }
    // It says what is wrong, and that cannot be changed. Only a rule that is on already may have a stricter form.
    let is_hopeless = classified.is_recognised && classified.rule.is_none();
    if !may_try || is_hopeless || classified.suspicion == Suspicion::Never {
        return Ok(Outcome::NoRemedy);
    }
    Ok(plan::plan(handle, io, error, &classified, refused).await?.map_or(Outcome::NoRemedy, Outcome::Try))
}

/// For a caller who sends requests itself. The trials stay with the session until its next `prepare`.
pub async fn recover(
    handle: &Rc<Handle>,
    io: &Io,
    error: &ProviderError,
    refused: Option<&RequestRef>,
) -> Result<Recovery> {
    let classified = response::classify(error);
    let Some(refused) = refused else { return Ok(advice(&classified, false)) };
    let earlier = trials::under_way(&mut *handle.lock(io).await, io, &trials::subject_of(refused)).await;
    let earlier = earlier.filter(|trials| !trials.are_over());
    let outcome = match earlier {
        // Two callers may report the same refusal.
        Some(trials) if trials.current() != refused.trial => Outcome::Try(trials),
        trials => answer(handle, io, error, refused, trials, true).await?,
    };
    Ok(match outcome {
        Outcome::Try(next) => {
            let recovery = next.kind().map(|kind| Recovery { kind, retry: true, retry_after_ms: None });
            trials::keep(&mut *handle.lock(io).await, io, next).await;
            recovery.unwrap_or(advice(&classified, true))
        }
        Outcome::Recorded => advice(&classified, true),
        // After an unrelated error, the same trial is made again.
        Outcome::Unrelated | Outcome::NoRemedy => advice(&classified, false),
    })
}

/// What to tell the caller. With `is_remedied`, the next request will differ from the refused one.
pub fn advice(classified: &Classified, is_remedied: bool) -> Recovery {
    let Classified { kind, retryable, retry_after_ms, .. } = *classified;
    Recovery { kind, retry: is_remedied || retryable, retry_after_ms }
}

fn remedies_since_response(log: &Log) -> impl DoubleEndedIterator<Item = &Remedy> {
    log.state().remedies.iter().filter(|(seq, _)| *seq > log.branch().last_response).map(|(_, remedy)| remedy)
}
