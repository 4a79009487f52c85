//! The remedy for a refusal whose words say what is wrong.

use std::rc::Rc;

use super::remedies_since_response;
use super::size::{self, MARGIN_PERCENT, share};
use crate::effect::{Guard, Io, seldom};
use crate::error::{Code, Result};
use crate::json::Json;
use crate::log::Log;
use crate::log::entry::Remedy;
use crate::model::item::{Item, SetAside};
use crate::model::message::MediaSource;
use crate::model::refusal::RefusalKind;
use crate::provider::response::{Classified, ProviderError};
use crate::request::render::{self, Renderer};
use crate::request::{Inputs, with_set_aside};
use crate::session::job::Job;
use crate::session::one_off::CONTEXT_SEQ;
use crate::session::prepare::fit_with_media;
use crate::session::sent::RequestRef;
use crate::session::{Handle, Session, inputs};

/// When the provider gives no figures, each refusal takes this share of the last size, which converges quickly.
const BLIND_SHRINK_PERCENT: u64 = 70;
/// After this many remedies for one message each, the next is for all. So one `send` gets through however many
/// messages have the fault.
const MESSAGES_TRIED_MAX: usize = 3;

/// `None` if nothing that the error names can be changed.
pub async fn choose(
    handle: &Rc<Handle>,
    io: &Io,
    error: &ProviderError,
    classified: &Classified,
    refused: &RequestRef,
) -> Result<Option<Remedy>> {
    Ok(match classified.kind {
        RefusalKind::TooManyBytes if classified.images_max.is_some() => {
            let inputs =
                inputs::gather(&mut *handle.lock(io).await, io, &Job::repeating(refused).trying(refused.trial.clone()))
                    .await?;
            fewer_images(&inputs, refused, classified.images_max.flatten())
        }
        RefusalKind::TooManyTokens | RefusalKind::TooManyBytes => lower_limit(handle, io, refused, classified).await?,
        RefusalKind::RefusedItem => {
            let mut session = handle.lock(io).await;
            let named = match classified.message_index {
                Some(index) => seq_of_sent(handle, io, &mut session, refused, index).await?,
                None => None,
            };
            let inputs =
                inputs::gather(&mut session, io, &Job::repeating(refused).trying(refused.trial.clone())).await?;
            let rule = classified.rule.and_then(|rule| switched_on(&inputs, rule));
            // What is refused in the request's own `context` is no reason to leave anything out of the history.
            let may_be_context = match named {
                Some(seq) => seq == CONTEXT_SEQ && refused.one_off.transient > 0,
                None => refused.one_off.has_transient_media && classified.refused.media,
            };
            let has_parts = classified.refused != SetAside::default() && !may_be_context;
            rule.or_else(|| {
                has_parts.then(|| parts_to_set_aside(&session.log, &inputs, refused, classified, error, named))?
            })
        }
        _ => None,
    })
}

/// The rule as a remedy, unless the request obeyed it already.
fn switched_on(inputs: &Inputs, rule: &str) -> Option<Remedy> {
    let (rules, mut target) = (Json::trusted(rule.into()), (*inputs.target).clone());
    target.profile.lay_over(&rules).ok()?;
    let messages = [&inputs.context.preamble[..], &inputs.context.messages()].concat();
    // The hash leaves out cache markers, which the length shows.
    let hash = |target| {
        let rendered = Renderer::default().render(target, &messages).ok()?;
        Some((rendered.messages.last()?.prefix, rendered.body_bytes()))
    };
    (hash(&target) != hash(&inputs.target)).then(|| Remedy::Rules { model: target.model.clone(), rules })
}

async fn lower_limit(
    handle: &Rc<Handle>,
    io: &Io,
    refused: &RequestRef,
    classified: &Classified,
) -> Result<Option<Remedy>> {
    let lowered = |size| match (classified.tokens, classified.window) {
        // The provider's count of this request gives the rate between its measure and ours.
        (Some(counted), Some(window)) if counted > window => share(share(size, window, counted), MARGIN_PERCENT, 100),
        _ => share(size, BLIND_SHRINK_PERCENT, 100),
    };
    let (model, window) = (refused.model.clone(), classified.window.filter(|window| *window > 0));
    let remedy = if classified.kind == RefusalKind::TooManyTokens {
        Remedy::Tokens { model, window, tokens_max: lowered(refused.tokens) }
    } else {
        Remedy::Bytes { model, bytes_max: lowered(refused.bytes) }
    };
    let trial = [&refused.trial[..], &[remedy]].concat();
    Ok(size::feasible(handle, io, refused, trial, false).await?.and_then(|(mut trial, _)| trial.pop()))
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
    let messages = match seldom(fit_with_media(handle, io, session, &Job::repeating(refused))).await {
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
    // Another model may well take the media that this one cannot see or fetch, and a fallback's refusal says
    // nothing of the session's own model.
    let model = (parts.media || refused.one_off.is_elsewhere).then(|| refused.model.clone());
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
