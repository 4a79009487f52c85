//! Turns a provider's refusal into an entry that keeps it from happening again.

use std::rc::Rc;

use crate::args;
use crate::compaction::fit;
use crate::engine::Io;
use crate::error::{Code, Result};
use crate::item::{Item, SetAside};
use crate::json::{Json, Object};
use crate::log::entry::{Kind, Remedy};
use crate::render::Renderer;
use crate::response::{self, Classified, Kind as Refusal, ProviderError};

use super::context::with_set_aside;
use super::prepare::{Asked, Frame, Job, request};
use super::{Handle, Session};

// When the provider gives no figures, each refusal takes this share of the last size, which converges quickly.
const BLIND_SHRINK_PERCENT: u64 = 70;
const MARGIN_PERCENT: u64 = 90;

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
    let asked = handle.synced(io).await?.asked(&basis)?;
    let asked = match asked {
        Some(asked) => Some(asked),
        // After a restart the refused request is the one that would be made now.
        None => request(handle, io, &Job { dry_run: true, ..Job::default() }).await.ok().map(|(_, asked)| asked),
    };
    Ok(remedy(handle, io, &ProviderError::from_json(&error), asked.as_ref()).await?.result())
}

/// Classifies `error`, and records the remedy if there is one.
pub async fn remedy(handle: &Rc<Handle>, io: &Io, error: &ProviderError, asked: Option<&Asked>) -> Result<Recovery> {
    let classified = response::classify(error);
    let mut remedy = match (classified.kind, asked) {
        (Refusal::TooManyTokens, Some(asked)) => Some(fewer_tokens(asked, &classified)),
        (Refusal::TooManyBytes, Some(asked)) => {
            Some(Remedy::Bytes { model: asked.model.clone(), bytes_max: share(asked.bytes, BLIND_SHRINK_PERCENT, 100) })
        }
        (Refusal::RefusedItem, Some(asked)) => handle.lock(io).await.what_to_set_aside(io, asked, &classified).await?,
        _ => None,
    };
    if let Some(Remedy::Tokens { .. } | Remedy::Bytes { .. }) = remedy {
        // A limit that no request can meet would turn one refusal into a conversation that is dead for good.
        let trial = Job { dry_run: true, trial: remedy.clone(), ..Job::default() };
        match fit(handle, io, handle.lock(io).await, &trial).await.map(drop) {
            Err(error) if error.code == Code::ContextOverflow => remedy = None,
            result => result?,
        }
    }
    let Some(remedy) = remedy else { return Ok(Recovery { classified, is_remedied: false }) };
    let mut session = handle.lock(io).await;
    // Two callers may report the same refusal.
    let latest = session.log.state().remedies.last().filter(|(seq, _)| *seq > session.log.branch().last_response);
    if latest.is_none_or(|(_, latest)| *latest != remedy) {
        session.record(io, Kind::Remedy(remedy)).await?;
    }
    Ok(Recovery { classified, is_remedied: true })
}

fn share(amount: u64, numerator: u64, denominator: u64) -> u64 {
    (amount as f64 * numerator as f64 / denominator.max(1) as f64) as u64
}

fn fewer_tokens(asked: &Asked, classified: &Classified) -> Remedy {
    let tokens_max = match (classified.tokens, classified.window) {
        // The provider's count of this request gives the rate between its measure and ours.
        (Some(counted), Some(window)) if counted > window => {
            share(share(asked.tokens, window, counted), MARGIN_PERCENT, 100)
        }
        _ => share(asked.tokens, BLIND_SHRINK_PERCENT, 100),
    };
    Remedy::Tokens { model: asked.model.clone(), window: classified.window.filter(|window| *window > 0), tokens_max }
}

impl Session {
    /// The least that changes the request: what the provider named, where it said, then more widely.
    async fn what_to_set_aside(&mut self, io: &Io, asked: &Asked, classified: &Classified) -> Result<Option<Remedy>> {
        let frame = self.frame(io, &Job::default()).await?;
        let sent = self.last_request.as_ref().filter(|sent| sent.asked.basis == asked.basis);
        let named = classified.message_index.and_then(|index| Some(sent?.messages.get(index)?.0));
        let (refused, everything) = (classified.refused, (1, asked.basis.seq));
        let rebuilt = SetAside { reasoning: true, extras: true, ..refused };
        // A hole in a run of signed reasoning voids what follows it, so reasoning goes all at once.
        let one = named.filter(|_| !refused.reasoning).map(|seq| (seq, seq));
        let as_it_is = Self::hash_without(&frame, everything, SetAside::default())?;
        for (range, parts) in [(one, refused), (Some(everything), refused), (Some(everything), rebuilt)] {
            let Some((from, to)) = range else { continue };
            if Self::hash_without(&frame, (from, to), parts)? != as_it_is {
                return Ok(Some(Remedy::SetAside { from, to, parts }));
            }
        }
        Ok(None)
    }

    fn hash_without(frame: &Frame, (from, to): (u64, u64), parts: SetAside) -> Result<Option<u64>> {
        let without = |item: &Rc<Item>| match (from..=to).contains(&item.seq) {
            true => Rc::new(with_set_aside(item, parts)),
            false => item.clone(),
        };
        let items: Vec<_> = frame.context.pinned.iter().chain(&*frame.context.items).map(without).collect();
        let rendered = Renderer::default().render(&frame.target, &items).ok();
        Ok(rendered.and_then(|rendered| Some(rendered.messages.last()?.prefix)))
    }
}
