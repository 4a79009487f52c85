//! Turns a provider's refusal into an entry that keeps it from happening again.

use std::rc::Rc;

use crate::effect::Io;
use crate::json::{Json, Object};
use crate::log::entry::{Kind, Remedy};
use crate::model::args;
use crate::model::error::{Code, Result};
use crate::model::item::{Item, SetAside};
use crate::model::message::MediaSource;
use crate::provider::response::{self, Classified, Kind as Refusal, ProviderError};
use crate::request::compaction::fit;
use crate::request::render::{self, Renderer};

use super::context::with_set_aside;
use super::prepare::{Frame, Job, RequestRef, request};
use super::{Handle, Session};

// When the provider gives no figures, each refusal takes this share of the last size, which converges quickly.
const BLIND_SHRINK_PERCENT: u64 = 70;
const MARGIN_PERCENT: u64 = 90;
const LIMITS_TRIED_MAX: usize = 5;
// Then the remedy is for all, so that one `send` still gets through however many messages have the fault.
const MESSAGES_TRIED_MAX: usize = 3;
const GUESSED_TOKENS_MIN: u64 = 4000;

pub struct Recovery {
    pub classified: Classified,
    /// The next request will differ in the way that the provider asked for.
    pub is_remedied: bool,
}

impl Recovery {
    pub fn result(&self) -> Object {
        let Classified { kind, retryable, retry_after_ms, .. } = &self.classified;
        let is_about_history = matches!(kind, Refusal::TooManyTokens | Refusal::TooManyBytes | Refusal::RefusedItem);
        let retry = if is_about_history { self.is_remedied } else { *retryable };
        Object::new().field("kind", kind).field("retry", &retry).optional("retryAfterMs", retry_after_ms)
    }
}

pub async fn recover(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let [error, basis] = args.fields(["error", "basis"]);
    if error.is_null() {
        return Err(args::wrong("error", "what the provider or its SDK threw", &error));
    }
    let asked = super::respond::answered_request(&*handle.synced(io).await?, &basis)?;
    let asked = match asked {
        Some(asked) => Some(asked),
        // After a restart the refused request is the one that would be made now.
        None => request(handle, io, &Job { dry_run: true, ..Job::default() }).await.ok().map(|(_, asked)| asked),
    };
    Ok(remedy(handle, io, &ProviderError::from_json(&error), asked.as_ref()).await?.result())
}

/// Classifies `error`, and records the remedy if there is one.
pub async fn remedy(
    handle: &Rc<Handle>,
    io: &Io,
    error: &ProviderError,
    asked: Option<&RequestRef>,
) -> Result<Recovery> {
    let classified = response::classify(error);
    let remedy = match (classified.kind, asked) {
        (Refusal::TooManyBytes, Some(asked)) if classified.images_max.is_some() => {
            let frame = handle.lock(io).await.frame(io, &Job::default()).await?;
            fewer_images(&frame, asked, classified.images_max.flatten())
        }
        (_, Some(asked)) if classified.is_guess && !handle.lock(io).await.is_worth_a_guess(asked) => None,
        (Refusal::TooManyTokens | Refusal::TooManyBytes, Some(asked)) => {
            smaller(handle, io, asked, &classified).await?
        }
        (Refusal::RefusedItem, Some(asked)) => {
            let mut session = handle.lock(io).await;
            let frame = session.frame(io, &Job::default()).await?;
            session.what_to_set_aside(&frame, asked, &classified, error)
        }
        _ => None,
    };
    let Some(remedy) = remedy else { return Ok(Recovery { classified, is_remedied: false }) };
    let mut session = handle.lock(io).await;
    // Two callers may report the same refusal.
    let latest = session.log.state().remedies.last().filter(|(seq, _)| *seq > session.log.branch().last_response);
    if latest.is_none_or(|(_, latest)| *latest != remedy) {
        session.commit_one(io, Kind::Remedy(remedy)).await?;
    }
    Ok(Recovery { classified, is_remedied: true })
}

fn share(amount: u64, numerator: u64, denominator: u64) -> u64 {
    (amount as f64 * numerator as f64 / denominator.max(1) as f64) as u64
}

/// A limit that no request can meet would turn one refusal into a conversation that is dead for good. So where the
/// system prompt, tools and pins leave no room for a limit on tokens, it is moved towards the size that was refused.
/// That one lasts until the next response. One on bytes may stay, and must not leave so little room.
async fn smaller(handle: &Rc<Handle>, io: &Io, asked: &RequestRef, classified: &Classified) -> Result<Option<Remedy>> {
    let is_tokens = classified.kind == Refusal::TooManyTokens;
    let refused = if is_tokens { asked.tokens } else { asked.bytes };
    let mut limit = match (classified.tokens, classified.window) {
        // The provider's count of this request gives the rate between its measure and ours.
        (Some(counted), Some(window)) if counted > window => {
            share(share(refused, window, counted), MARGIN_PERCENT, 100)
        }
        _ => share(refused, BLIND_SHRINK_PERCENT, 100),
    };
    for _ in 0..if is_tokens { LIMITS_TRIED_MAX } else { 1 } {
        let (model, window) = (asked.model.clone(), classified.window.filter(|window| *window > 0));
        let remedy = match is_tokens {
            true => Remedy::Tokens { model, window, tokens_max: limit },
            false => Remedy::Bytes { model, bytes_max: limit },
        };
        let trial = Job { dry_run: true, trial: Some(remedy), ..Job::default() };
        match fit(handle, io, handle.lock(io).await, &trial).await.map(drop) {
            Err(error) if error.code == Code::ContextOverflow => limit = limit.midpoint(refused),
            result => return result.map(|()| trial.trial),
        }
    }
    Ok(None)
}

fn fewer_images(frame: &Frame, asked: &RequestRef, stated: Option<u64>) -> Option<Remedy> {
    let items = [&frame.context.pinned[..], &frame.context.items].concat();
    let sent = render::images_sent(&frame.target.profile, &items);
    let images_max = stated.filter(|stated| *stated < sent).unwrap_or(share(sent, BLIND_SHRINK_PERCENT, 100));
    (sent > 0).then(|| Remedy::Images { model: asked.model.clone(), images_max })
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

impl Session {
    /// A gateway's outage reads the same, and must not shrink the context again and again.
    fn is_worth_a_guess(&self, asked: &RequestRef) -> bool {
        let last_remedy = self.log.state().remedies.last().map_or(0, |(seq, _)| *seq);
        asked.tokens >= GUESSED_TOKENS_MIN && last_remedy <= self.log.branch().last_response
    }

    /// The least that changes the request: what the provider named, where it said, then more widely.
    fn what_to_set_aside(
        &self,
        frame: &Frame,
        asked: &RequestRef,
        classified: &Classified,
        error: &ProviderError,
    ) -> Option<Remedy> {
        let sent = self.own.last_request.as_ref().filter(|sent| sent.request.basis == asked.basis);
        let (refused, everything) = (classified.refused, (1, asked.basis.seq));
        let last_response = self.log.branch().last_response;
        let is_attempt = |(seq, remedy): &&(u64, Remedy)| {
            *seq > last_response
                && matches!(remedy, Remedy::SetAside { model, .. } if model.as_ref() == refused.media.then_some(&asked.model))
        };
        let attempts = self.log.state().remedies.iter().filter(is_attempt).count();
        let mut items = frame.context.pinned.iter().chain(&*frame.context.items);
        let by_url = items.find(|item| refused.media && names_url_of(error, item));
        let by_index = classified
            .message_index
            .and_then(|index| sent.and(self.caches.sent_messages.get(index)).map(|(seq, _)| *seq));
        // A hole in a run of signed reasoning voids what follows it, so reasoning goes all at once.
        let is_narrow = !refused.reasoning && attempts < MESSAGES_TRIED_MAX;
        let one = by_index.or(by_url.map(|item| item.seq)).filter(|_| is_narrow).map(|seq| (seq, seq));
        // What came before the last response has been accepted once.
        let is_new = refused.media && attempts == 0;
        let new = is_new.then_some((last_response + 1, asked.basis.seq));
        let rebuilt = SetAside { reasoning: true, extras: true, ..refused };
        let as_it_is = hash_without(frame, everything, SetAside::default());
        for (range, parts) in [(one, refused), (new, refused), (Some(everything), refused), (Some(everything), rebuilt)]
        {
            let Some((from, to)) = range else { continue };
            if hash_without(frame, (from, to), parts) != as_it_is {
                // Another model may well take what this one cannot see or fetch.
                return Some(Remedy::SetAside { from, to, parts, model: parts.media.then(|| asked.model.clone()) });
            }
        }
        None
    }
}

fn hash_without(frame: &Frame, (from, to): (u64, u64), parts: SetAside) -> Option<u64> {
    let without = |item: &Rc<Item>| match (from..=to).contains(&item.seq) {
        true => Rc::new(with_set_aside(item, parts)),
        false => item.clone(),
    };
    let items: Vec<_> = frame.context.pinned.iter().chain(&*frame.context.items).map(without).collect();
    Some(Renderer::default().render(&frame.target, &items).ok()?.messages.last()?.prefix)
}
