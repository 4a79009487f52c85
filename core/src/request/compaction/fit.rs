//! Carries out the plan before a request, until the request fits.

use std::rc::Rc;

use super::compact::{Ending, Occasion, announce, conclude, in_background, record, with_author};
use super::coverage::Coverage;
use super::plan::{Limits, Step};
use super::record::Masks;
use super::span::{Author, calibration};
use super::summarize::callback;
use super::survey::{Survey, overflow};
use super::view::{View, blob_bytes};
use crate::effect::{Callback, Guard, Io};
use crate::json::{Json, Object};
use crate::log::entry::Kind;
use crate::model::error::Result;
use crate::model::item::Item;
use crate::request::render::Rendered;
use crate::session::prepare::{Frame, Job, request_info};
use crate::session::{Handle, Session, media, warn};

/// Each rewrite makes measured progress, and a request needs a few at most. This is a backstop.
const REWRITES_MAX: usize = 12;
const COUNTS_MAX: usize = 8;

pub struct Fitted {
    /// What the request was made from.
    pub frame: Frame,
    /// What was rendered.
    pub items: Vec<Rc<Item>>,
    pub rendered: Rendered,
    pub tokens: u64,
    /// Further fields of the request's `report`.
    pub report: Object,
}

/// Takes the session's lock and gives it back, so that it can let go while a summariser runs.
pub async fn fit<'a>(
    handle: &'a Rc<Handle>,
    io: &Io,
    mut session: Guard<'a, Session>,
    job: &Job,
) -> Result<(Guard<'a, Session>, Fitted)> {
    let mut survey = Survey::of(&mut session, io, job).await?;
    let can_summarize = callback(handle, &survey.options, job.can_call_model).is_some();
    let mut may_ask = !job.dry_run && (can_summarize || handle.functions.before_compact);
    let (mut rewrites, mut bytes_max) = (0, u64::MAX);
    let mut counts_left = if handle.functions.count_tokens { COUNTS_MAX } else { 0 };
    loop {
        while counts_left > 0 && survey.counted.is_none() && survey.view.evicted == 0 {
            session = Box::pin(count(handle, io, session, job, &mut survey)).await?;
            counts_left -= 1;
        }
        survey.limits.bytes = survey.limits.bytes.min(bytes_max);
        let is_stuck = match survey.step(&mut session, can_summarize) {
            _ if rewrites >= REWRITES_MAX => true,
            Step::Send => true,
            Step::SummarizeSoon => {
                if may_ask && !handle.summarizing.is_locked() {
                    io.spawn(in_background(handle.clone(), io.clone(), job.can_call_model));
                }
                true
            }
            // A summary is on its way, and there is room to go on without it.
            Step::Compact(_) if may_ask && handle.summarizing.is_locked() && survey.has_slack() => true,
            Step::Compact(_) if may_ask => {
                drop(session);
                Box::pin(with_author(handle, io, job, Occasion::Due)).await?;
                (session, may_ask) = (handle.synced(io).await?, false);
                survey = Survey::of(&mut session, io, job).await?;
                false
            }
            Step::Compact(cut) => !Box::pin(digest(&mut session, io, job, &mut survey, cut, &mut rewrites)).await?,
            Step::Mask(masks) => {
                rewrites += usize::from(Box::pin(mask(&mut session, io, job, &mut survey, masks)).await?);
                false
            }
        };
        if !is_stuck {
            continue;
        }
        let (rendered, bytes) = render(&mut session, &survey)?;
        if bytes <= survey.frame.bytes_max {
            let fitted = finish(&session, survey, rendered);
            return Ok((session, fitted));
        }
        if bytes_max < u64::MAX {
            return Err(overflow(&survey, bytes));
        }
        // Translation has made the body larger than the stored messages, so the plan's limit shrinks in proportion.
        bytes_max = (survey.shown.bytes as f64 * survey.frame.bytes_max as f64 / bytes as f64) as u64;
    }
}

/// Also gives the size of the body, media included.
fn render(session: &mut Session, survey: &Survey) -> Result<(Rendered, u64)> {
    if survey.shown.measure.tokens > survey.limits.tokens || survey.view.evicted > 0 {
        return Err(overflow(survey, survey.shown.bytes));
    }
    let mut rendered = session.caches.renderer.render(&survey.frame.target, survey.shown.to_render())?;
    if survey.shown.repinned.is_some() {
        rendered.left_out.retain(|seq| !survey.view.pins.contains(seq));
        rendered.repairs.retain(|repair| repair.kind != "covered" || !survey.view.pins.contains(&repair.seq));
    }
    let sent = survey.shown.items.iter().filter(|item| !rendered.left_out.contains(&item.seq));
    let bytes = rendered.body_bytes() + sent.map(|item| blob_bytes(item)).sum::<u64>();
    Ok((rendered, bytes))
}

/// Asks the caller's `countTokens`, and converts the limit into estimated tokens at the rate that it implies.
async fn count<'a>(
    handle: &'a Handle,
    io: &Io,
    mut session: Guard<'a, Session>,
    job: &Job,
    survey: &mut Survey,
) -> Result<Guard<'a, Session>> {
    let (target, estimate, head) = (&survey.frame.target, survey.shown.measure.tokens, session.log.head());
    let rendered = session.caches.renderer.render(target, survey.shown.to_render())?;
    media::load(io, &session.log.reader, survey.shown.items.iter().map(|item| &item.message)).await?;
    let info = request_info(&session.log.reader.place.address.thread, target, &rendered, estimate, "turn");
    drop(session);
    let answer = io
        .call(
            Callback::CountTokens,
            Object::new(),
            Some(rendered.into_request(info.text())),
            Some(survey.options.timeout_ms),
        )
        .await;
    let mut session = handle.lock(io).await;
    if session.log.head() != head {
        *survey = Survey::of(&mut session, io, job).await?;
        return Ok(session);
    }
    let number = answer.ok().flatten().and_then(|json| Json::trusted(json).as_f64()).filter(|number| *number >= 1.0);
    if number.is_none() {
        warn(io, "`countTokens` failed or gave no number above 0, so the estimate is used.");
    }
    let counted = number.map_or(estimate, |number| number.ceil() as u64);
    session.own.estimate_per_count = Some(estimate as f64 / counted.max(1) as f64);
    (survey.limits, survey.counted) = (Limits::of(&survey.frame, session.own.estimate_per_count), Some(counted));
    Ok(session)
}

fn finish(session: &Session, Survey { frame, view, shown, counted, .. }: Survey, rendered: Rendered) -> Fitted {
    let coverage = Coverage::of(&view, &shown, session.log.state(), &rendered.left_out);
    let report = Object::new().field("coverage", &coverage);
    let items = shown.repinned.unwrap_or(shown.items);
    Fitted { frame, items, rendered, tokens: counted.unwrap_or(shown.measure.tokens), report }
}

/// False if another writer came first. Either way `survey` is brought up to date.
async fn mask(session: &mut Session, io: &Io, job: &Job, survey: &mut Survey, masks: Masks) -> Result<bool> {
    let view = View { masks, ..survey.view.rewritten(survey.shown.measure.ratio) };
    if job.dry_run {
        survey.assume(session, view);
        return Ok(true);
    }
    let (body, change) = describe_mask(session, survey, &view);
    let has_landed = session.commit(io, vec![Kind::Mask(body).into()]).await?.is_some();
    if has_landed {
        let event = Object::new().field("type", "mask").field("seq", &session.log.head());
        io.emit(event.spread(&change));
    }
    *survey = Survey::of(session, io, job).await?;
    Ok(has_landed)
}

/// The body of the entry that gives `view`, and what its event tells.
fn describe_mask(session: &mut Session, survey: &Survey, view: &View) -> (Json, Json) {
    let mut scale = survey.scale(session);
    let (after, count) = (scale.weigh(view), view.messages.len());
    let (mut clipped, mut masked) = (Vec::new(), Vec::new());
    for ((old, _), (new, _)) in survey.shown.last(count).zip(after.last(count)) {
        if old.key != new.key {
            if view.is_clipped(old.seq) { &mut clipped } else { &mut masked }.push(old.seq);
        }
    }
    let sizes = Object::new().field("tokensBefore", &survey.shown.measure.tokens);
    let sizes = sizes.field("tokensAfter", &after.measure.tokens).json();
    let body = calibration(&scale, &survey.shown).spread(&view.masks.json()).spread(&sizes);
    (body.json(), Object::new().field("masked", &masked).field("clipped", &clipped).spread(&sizes).json())
}

/// Compacts with no model, and so without letting go of the lock. False if that would not help.
async fn digest(
    session: &mut Session,
    io: &Io,
    job: &Job,
    survey: &mut Survey,
    cut: usize,
    rewrites: &mut usize,
) -> Result<bool> {
    let span = survey.span(session, io, (cut, survey.trigger()), false).await?;

    let Some(written) = survey.write(session, &span, &Author::DIGEST) else { return Ok(false) };
    if job.dry_run {
        survey.assume(session, written.view);
        *rewrites += 1;
        return Ok(true);
    }
    announce(io, &span);
    let ending = conclude(io, record(session, io, job, &span, Author::DIGEST).await)?;
    *rewrites += usize::from(matches!(ending, Ending::Recorded { .. }));
    *survey = Survey::of(session, io, job).await?;
    Ok(true)
}
