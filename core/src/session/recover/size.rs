//! Remedies that make a request smaller.

use std::rc::Rc;

use super::evidence::{Case, Evidence};
use super::suspects::{Loss, Suspect};
use crate::effect::{Guard, Io};
use crate::error::{Code, Result};
use crate::log::State;
use crate::log::entry::Remedy;
use crate::provider::response::{Classified, Suspicion};
use crate::request::Fitted;
use crate::session::compaction::fit;
use crate::session::job::Job;
use crate::session::sent::RequestRef;
use crate::session::{Handle, Session};

pub const MARGIN_PERCENT: u64 = 90;
const LIMITS_TRIED_MAX: usize = 5;
/// No model has a smaller window, so a smaller request has not overflowed.
const WINDOW_MIN: u64 = 2000;
/// With no figures to go by, these shares of the refused size are tried. A compaction lands well below its limit.
const BLIND_PERCENTS: [u64; 3] = [50, 15, 5];

pub fn share(amount: u64, numerator: u64, denominator: u64) -> u64 {
    (amount as f64 * numerator as f64 / denominator.max(1) as f64) as u64
}

/// `None` if no request can meet the limits of the job's trial.
pub async fn fitted(
    handle: &Rc<Handle>,
    io: &Io,
    session: &mut Guard<'_, Session>,
    job: &Job,
) -> Result<Option<Fitted>> {
    match fit(handle, io, session, job).await {
        Ok(fitted) => Ok(Some(fitted)),
        Err(error) if error.code == Code::ContextOverflow => Ok(None),
        Err(error) => Err(error),
    }
}

/// `trial` and its request. A limit that no request can meet would end the conversation for good, so each is tried in
/// a dry run first.
///
/// If a limit on tokens is too low for what must stay, it is raised towards the size that was refused. A limit on
/// bytes gets one try.
pub async fn feasible(
    handle: &Rc<Handle>,
    io: &Io,
    refused: &RequestRef,
    trial: Vec<Remedy>,
    is_guess: bool,
) -> Result<Option<(Vec<Remedy>, Fitted)>> {
    let mut job = Job::repeating(refused).trying(trial);
    for _ in 0..LIMITS_TRIED_MAX {
        if let Some(fitted) = fitted(handle, io, &mut handle.lock(io).await, &job).await? {
            return Ok(Some((job.trial, fitted)));
        }
        let Some(Remedy::Tokens { window, tokens_max, .. }) = job.trial.last_mut() else { break };
        let raised = tokens_max.midpoint(refused.tokens);
        // A window that is only a guess goes up with the limit.
        if let Some(window) = window.as_mut().filter(|_| is_guess) {
            *window = window.saturating_add(raised.saturating_sub(*tokens_max));
        }
        *tokens_max = raised;
    }
    Ok(None)
}

/// The limit and the size among `numbers`, if one of them is `size` as the provider might have counted it.
fn stated_share(numbers: &[u64], size: u64, slack: u64) -> Option<(u64, u64)> {
    let counted = numbers.iter().copied().filter(|number| (size / 2..=2 * size + slack).contains(number)).max()?;
    let lower = || numbers.iter().copied().filter(|number| (WINDOW_MIN.max(counted / 50)..counted).contains(number));
    Some((lower().filter(|limit| is_round(*limit)).max().or(lower().min())?, counted))
}

/// An ordinary rate limit has numbers too. They count only if they are a limit and the size of this very request.
fn exceeds_rate_alone(numbers: &[u64], tokens: u64, reserve: u64) -> bool {
    let large = || numbers.iter().copied().filter(|number| *number >= WINDOW_MIN);
    let (Some(limit), Some(counted)) = (large().min(), large().max()) else { return false };
    let is_own_size = (tokens - tokens / 8..=tokens + tokens / 8 + reserve).contains(&counted);
    is_own_size && is_round(limit) && !is_round(counted) && large().all(|number| [limit, counted].contains(&number))
}

fn is_round(number: u64) -> bool {
    number.is_multiple_of(1000) || number.is_multiple_of(512)
}

/// Smaller and smaller limits, the one that the error states first. With `is_told`, its status speaks of size.
pub fn suspects(case: &Case, classified: &Classified, is_told: bool) -> Vec<Suspect> {
    let (tokens, bytes, target) = (case.refused.tokens, case.refused.bytes, &case.candidate.inputs.target);
    let reserve = target.output_reserve();
    let numbers: Vec<_> = case.clues.numbers.iter().copied().filter(|number| *number != reserve).collect();
    let is_heavy = bytes > 20 * tokens;
    let may_pass = classified.suspicion == Suspicion::IfQuoted
        && (classified.retry_after_ms.is_some() || !exceeds_rate_alone(&numbers, tokens, reserve));
    if may_pass || (tokens < WINDOW_MIN && !is_heavy) {
        return Vec::new();
    }
    let model = || case.refused.model.clone();
    let within = |part: u64, whole: u64| match is_heavy {
        true => Remedy::Bytes { model: model(), bytes_max: share(bytes, part, whole) },
        false => {
            let tokens_max = share(tokens, part, whole);
            Remedy::Tokens { model: model(), window: Some(window_for(case, tokens_max)), tokens_max }
        }
    };
    let suspect = |remedy, evidence| Suspect { remedies: vec![remedy], loss: Loss::History, evidence };
    let hinted = if is_told || case.clues.speaks_of_size { Evidence::Hinted } else { Evidence::New };

    let mut found = Vec::new();
    let of_window = |window| Remedy::Tokens {
        model: model(),
        window: Some(window),
        tokens_max: share(window, MARGIN_PERCENT, 100),
    };
    if let Some((limit, counted)) = stated_share(&numbers, tokens, reserve).filter(|_| !is_heavy) {
        found.push(suspect(of_window(share(tokens, limit, counted).min(limit)), Evidence::Quoted));
    } else if let Some((limit, counted)) = stated_share(&numbers, bytes, 0) {
        found.push(suspect(within(share(limit, MARGIN_PERCENT, 100), counted), Evidence::Quoted));
    } else if let Some(limit) =
        numbers.iter().filter(|limit| is_round(**limit) && (WINDOW_MIN..tokens + reserve).contains(limit)).max()
    {
        found.push(suspect(of_window(*limit), Evidence::Hinted));
    }
    let accepted = if case.accepted > 0 && !is_heavy {
        tokens.saturating_sub(case.candidate.tokens_after(case.accepted))
    } else {
        0
    };
    for percent in BLIND_PERCENTS {
        // What was accepted is a limit that is known to be safe.
        let limit = share(tokens, percent, 100).max(accepted);
        if is_heavy || limit >= WINDOW_MIN / 2 {
            found.push(suspect(if is_heavy { within(percent, 100) } else { within(limit, tokens) }, hinted));
        }
    }
    found
}

/// For when a smaller request may get through by chance: after a server's error, or within the window that the catalog
/// gives. The new window then lasts only if the session has met a limit of about this size before.
pub fn doubt(remedy: &mut Remedy, state: &State) {
    let Remedy::Tokens { model, window, tokens_max } = remedy else { return };
    let is_alike = |(_, earlier): &(u64, Remedy)| {
        matches!(earlier, Remedy::Tokens { model: own, tokens_max: limit, .. }
            if own == model && limit.abs_diff(*tokens_max) <= *tokens_max / 4)
    };
    window.take_if(|_| !state.remedies.iter().any(is_alike));
}

/// The window that leaves `tokens` for the prompt. The default room for output grows with the window.
fn window_for(case: &Case, tokens: u64) -> u64 {
    let mut target = (*case.candidate.inputs.target).clone();
    (0..4).fold(tokens, |window, _| {
        target.profile.window = Some(window);
        tokens + target.output_reserve()
    })
}
