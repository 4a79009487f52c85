//! Turns a provider's refusal into an entry that keeps it from happening again.

use std::rc::Rc;

use super::compaction::fit;
use super::job::Job;
use super::prepare::fit_with_media;
use super::sent::RequestRef;
use super::{Handle, Session, inputs};
use crate::effect::{Guard, Io, seldom};
use crate::error::{Code, Result};
use crate::log::Log;
use crate::log::entry::{Kind, Remedy};
use crate::model::item::{Item, SetAside};
use crate::model::message::MediaSource;
use crate::model::recovery::Recovery;
use crate::model::refusal::RefusalKind;
use crate::provider::response::{self, Classified, ProviderError};
use crate::request::render::{self, Renderer};
use crate::request::{Inputs, with_set_aside};

/// When the provider gives no figures, each refusal takes this share of the last size, which converges quickly.
const BLIND_SHRINK_PERCENT: u64 = 70;
const MARGIN_PERCENT: u64 = 90;
const LIMITS_TRIED_MAX: usize = 5;
/// After this many remedies for one message each, the next is for all. So one `send` gets through however many
/// messages have the fault.
const MESSAGES_TRIED_MAX: usize = 3;
/// A smaller request is unlikely to have overflowed, if the provider does not say that it did.
const GUESSED_TOKENS_MIN: u64 = 4000;

pub struct Diagnosis {
    pub classified: Classified,
    /// The next request will differ in the way that the provider asked for.
    pub is_remedied: bool,
}

impl Diagnosis {
    pub fn result(&self) -> Recovery {
        let Classified { kind, retryable, retry_after_ms, .. } = self.classified;
        let is_about_history =
            matches!(kind, RefusalKind::TooManyTokens | RefusalKind::TooManyBytes | RefusalKind::RefusedItem);
        Recovery { kind, retry: if is_about_history { self.is_remedied } else { retryable }, retry_after_ms }
    }
}

/// Classifies `error`, and records the remedy if there is one.
pub async fn remedy(
    handle: &Rc<Handle>,
    io: &Io,
    error: &ProviderError,
    refused: Option<&RequestRef>,
) -> Result<Diagnosis> {
    let classified = response::classify(error);
    let remedy = match refused {
        Some(refused) => choose(handle, io, error, &classified, refused).await?,
        None => None,
    };
    let Some(remedy) = remedy else { return Ok(Diagnosis { classified, is_remedied: false }) };
    let mut session = handle.lock(io).await;
    // Two callers may report the same refusal.
    if remedies_since_response(&session.log).next_back() != Some(&remedy) {
        session.commit_one(io, Kind::Remedy(remedy)).await?;
    }
    Ok(Diagnosis { classified, is_remedied: true })
}

async fn choose(
    handle: &Rc<Handle>,
    io: &Io,
    error: &ProviderError,
    classified: &Classified,
    refused: &RequestRef,
) -> Result<Option<Remedy>> {
    Ok(match classified.kind {
        RefusalKind::TooManyBytes if classified.images_max.is_some() => {
            let inputs = inputs::gather(&mut *handle.lock(io).await, io, &Job::default()).await?;
            fewer_images(&inputs, refused, classified.images_max.flatten())
        }
        _ if classified.is_guess && !is_worth_a_guess(&handle.lock(io).await.log, refused) => None,
        RefusalKind::TooManyTokens | RefusalKind::TooManyBytes => lower_limit(handle, io, refused, classified).await?,
        RefusalKind::RefusedItem => {
            let mut session = handle.lock(io).await;
            let named = match classified.message_index {
                Some(index) => seq_of_sent(handle, io, &mut session, refused, index).await?,
                None => None,
            };
            let inputs = inputs::gather(&mut session, io, &Job::default()).await?;
            parts_to_set_aside(&session.log, &inputs, refused, classified, error, named)
        }
        _ => None,
    })
}

fn remedies_since_response(log: &Log) -> impl DoubleEndedIterator<Item = &Remedy> {
    log.state().remedies.iter().filter(|(seq, _)| *seq > log.branch().last_response).map(|(_, remedy)| remedy)
}

/// An error that says nothing may be an overflow, or a gateway's outage. An outage must not shrink the context again
/// and again, so there is one guess for each response.
fn is_worth_a_guess(log: &Log, refused: &RequestRef) -> bool {
    refused.tokens >= GUESSED_TOKENS_MIN && remedies_since_response(log).next().is_none()
}

fn share(amount: u64, numerator: u64, denominator: u64) -> u64 {
    (amount as f64 * numerator as f64 / denominator.max(1) as f64) as u64
}

/// A limit that no request can meet would end the conversation for good, so each is tried in a dry run first.
///
/// If a limit on tokens is too low for what must stay, it is raised towards the size that was refused. That is safe,
/// as it lasts only until the next response. A limit on bytes may last, so it gets one try.
async fn lower_limit(
    handle: &Rc<Handle>,
    io: &Io,
    refused: &RequestRef,
    classified: &Classified,
) -> Result<Option<Remedy>> {
    let is_tokens = classified.kind == RefusalKind::TooManyTokens;
    let (size, tries) = if is_tokens { (refused.tokens, LIMITS_TRIED_MAX) } else { (refused.bytes, 1) };
    let mut limit = match (classified.tokens, classified.window) {
        // The provider's count of this request gives the rate between its measure and ours.
        (Some(counted), Some(window)) if counted > window => share(share(size, window, counted), MARGIN_PERCENT, 100),
        _ => share(size, BLIND_SHRINK_PERCENT, 100),
    };
    for _ in 0..tries {
        let (model, window) = (refused.model.clone(), classified.window.filter(|window| *window > 0));
        let remedy = if is_tokens {
            Remedy::Tokens { model, window, tokens_max: limit }
        } else {
            Remedy::Bytes { model, bytes_max: limit }
        };
        let job = Job { trial: Some(remedy), ..Job::dry_run() };
        match fit(handle, io, &mut handle.lock(io).await, &job).await {
            Ok(_) => return Ok(job.trial),
            Err(error) if error.code == Code::ContextOverflow => limit = limit.midpoint(size),
            Err(error) => return Err(error),
        }
    }
    Ok(None)
}

fn fewer_images(inputs: &Inputs, refused: &RequestRef, stated: Option<u64>) -> Option<Remedy> {
    let sent = render::images_sent(&inputs.target.profile, &inputs.context.messages());
    let images_max = stated.filter(|stated| *stated < sent).unwrap_or(share(sent, BLIND_SHRINK_PERCENT, 100));
    (sent > 0).then(|| Remedy::Images { model: refused.model.clone(), images_max })
}

/// The entry behind the message at `index` of the refused request, if that was this handle's last.
async fn seq_of_sent(
    handle: &Rc<Handle>,
    io: &Io,
    session: &mut Guard<'_, Session>,
    refused: &RequestRef,
    index: usize,
) -> Result<Option<u64>> {
    if session.own.last_request.as_ref().is_none_or(|sent| sent.request.basis != refused.basis) {
        return Ok(None);
    }
    if !session.caches.sent_messages.is_empty() {
        return Ok(session.caches.sent_messages.get(index).map(|(seq, _)| *seq));
    }
    // The caches were dropped since, so the request is made again. Its hash tells whether it is the same.
    let messages = match seldom(fit_with_media(handle, io, session, &Job::dry_run())).await {
        Ok((fitted, _)) => fitted.rendered.messages,
        Err(error) if error.code == Code::ContextOverflow => return Ok(None),
        Err(error) => return Err(error),
    };
    let is_same = messages.iter().any(|message| message.prefix == refused.basis.prefix);
    Ok(messages.get(index).filter(|_| is_same).map(|message| message.seq))
}

/// The least that changes the request. First the refused kind of part is left out of the message that the provider
/// named, then of the new messages, then of all. At last every message is rebuilt from its text, calls and results.
fn parts_to_set_aside(
    log: &Log,
    inputs: &Inputs,
    refused: &RequestRef,
    classified: &Classified,
    error: &ProviderError,
    named: Option<u64>,
) -> Option<Remedy> {
    let (parts, messages) = (classified.refused, inputs.context.messages());
    // Another model may well take the media that this one cannot see or fetch.
    let model = parts.media.then(|| refused.model.clone());
    let is_attempt = |remedy: &&Remedy| matches!(remedy, Remedy::SetAside { model: its, .. } if *its == model);
    let attempts = remedies_since_response(log).filter(is_attempt).count();

    let by_url = || messages.iter().find(|item| parts.media && names_url_of(error, item)).map(|item| item.seq);
    // A hole in a run of signed reasoning voids what follows it, so reasoning goes all at once.
    let is_narrow = !parts.reasoning && attempts < MESSAGES_TRIED_MAX;
    let named = named.or_else(by_url).filter(|_| is_narrow).map(|seq| (seq, seq));
    // What came before the last response has been accepted once.
    let new = (parts.media && attempts == 0).then_some((log.branch().last_response + 1, refused.basis.seq));
    let all = (1, refused.basis.seq);

    let hash_without = |(from, to): (u64, u64), parts| {
        let without = |item: &Rc<Item>| {
            if (from..=to).contains(&item.seq) { Rc::new(with_set_aside(item, parts)) } else { item.clone() }
        };
        let items: Vec<_> = messages.iter().map(without).collect();
        Some(Renderer::default().render(&inputs.target, &items).ok()?.messages.last()?.prefix)
    };
    let unchanged = hash_without(all, SetAside::default());
    let rebuilt = SetAside { reasoning: true, extras: true, ..parts };
    let choices = [named, new, Some(all)].into_iter().flatten().map(|range| (range, parts));
    let ((from, to), parts) =
        choices.chain([(all, rebuilt)]).find(|(range, parts)| hash_without(*range, *parts) != unchanged)?;
    Some(Remedy::SetAside { from, to, parts, model })
}

fn names_url_of(error: &ProviderError, item: &Item) -> bool {
    let names = |text: &str, url: &str| {
        let goes_on = |next: char| next.is_ascii_alphanumeric() || "/-_%".contains(next);
        text.split_once(url).is_some_and(|(_, rest)| !rest.starts_with(goes_on))
    };
    item.may_send_media()
        && item.message.media().any(|media| {
            matches!(&media.source, MediaSource::Url(url) if names(&error.message, url) || names(error.body.raw(), url))
        })
}
