//! The next request: the entries that it needs, its fitting, its media and its report.

use std::rc::Rc;

use super::compaction::fit;
use super::job::Job;
use super::one_off::{self, OneOff};
use super::sent::{RequestRef, Sent};
use super::{Handle, Session, learnt, media, prefix, preliminaries, recover, secrets};
use crate::effect::{Guard, Io, seldom};
use crate::error::Result;
use crate::json::{self, Json};
use crate::log::entry::Basis;
use crate::model::damage::Damage;
use crate::model::prepared::{PreparedRequest, Purpose, RequestInfo};
use crate::request::render::Rendered;
use crate::request::{Fitted, describe};

/// As [`request`], with the remedies that `recover` is trying.
pub async fn next_request(handle: &Rc<Handle>, io: &Io, job: Job) -> Result<(PreparedRequest, RequestRef)> {
    let mut session = handle.synced(io).await?;
    let trial = match session.own.trials.is_some() || session.own.may_have_trials {
        true => seldom(recover::current_trial(handle, io, &mut session, &job)).await?,
        false => Vec::new(),
    };
    request_with(handle, io, session, &Job { trial, ..job }).await
}

pub async fn request(handle: &Rc<Handle>, io: &Io, job: &Job) -> Result<(PreparedRequest, RequestRef)> {
    let mut session = handle.lock(io).await;
    if preliminaries::append_unread(&mut session, io, job).await? {
        return request_with(handle, io, session, &Job { say: None, ..job.clone() }).await;
    }
    session.sync(io).await?;
    request_with(handle, io, session, job).await
}

async fn request_with(
    handle: &Rc<Handle>,
    io: &Io,
    session: Guard<'_, Session>,
    job: &Job,
) -> Result<(PreparedRequest, RequestRef)> {
    let (rendered, info, reference) = rendered(handle, io, session, job).await?;
    let request = rendered.into_request(json::encode(&info)?);
    Ok((PreparedRequest { info, request }, reference))
}

pub async fn rendered(
    handle: &Rc<Handle>,
    io: &Io,
    mut session: Guard<'_, Session>,
    job: &Job,
) -> Result<(Rendered, RequestInfo, RequestRef)> {
    let screened;
    let job = match secrets::may_be_on(&session, io) {
        true => {
            screened = seldom(with_screened_words(&mut session, io, job)).await?;
            &screened
        }
        false => job,
    };
    if !job.dry_run {
        // Settings that no request can fit must fail this call alone, and not be left for every later one.
        if job.is_one_off() {
            seldom(one_off::check_fit(handle, io, &mut session, job)).await?;
        } else if needs_dry_run(&mut session, io, job).await? {
            seldom(fit(handle, io, &mut session, &Job { dry_run: true, ..job.clone() })).await?;
        }
        preliminaries::append(&mut session, io, job).await?;
    }
    loop {
        let head = session.log.head();
        let (fitted, blob_bytes) = match &*job.trial {
            [] if job.is_one_off() => seldom(fit_one_off(handle, io, &mut session, job)).await?,
            [] => fit_with_media(handle, io, &mut session, job).await?,
            trial => {
                let trying = Job { say: job.say.clone().filter(|_| job.dry_run), ..job.trying(trial.to_vec()) };
                seldom(fit_with_media(handle, io, &mut session, &trying)).await?
            }
        };
        if session.log.head() == head || preliminaries::are_appended(&mut session, io, job).await? {
            return finish(&mut session, io, job, fitted, blob_bytes).await;
        }
        preliminaries::append(&mut session, io, &Job { say: None, ..job.clone() }).await?;
    }
}

/// A retry, a dry run and a side question use the words of `job` as they will be stored.
async fn with_screened_words(session: &mut Session, io: &Io, job: &Job) -> Result<Job> {
    let mut job = job.clone();
    if let Some(screen) = secrets::Screen::of(session, io).await? {
        if job.can_call_model {
            screen.require_usable()?;
        }
        screen.apply(io, Some(session), &mut |pass| job.say.iter_mut().for_each(|text| pass.text(text))).await?;
    }
    Ok(job)
}

async fn fit_one_off(
    handle: &Rc<Handle>,
    io: &Io,
    session: &mut Guard<'_, Session>,
    job: &Job,
) -> Result<(Fitted, u64)> {
    let job = one_off::settle(handle, io, session, job).await?;
    fit_with_media(handle, io, session, &job).await
}

/// Whether `job` changes the settings, so that a dry run should try them first. With a backlog that is skipped,
/// since it would read all of that twice.
async fn needs_dry_run(session: &mut Session, io: &Io, job: &Job) -> Result<bool> {
    if job.overrides.is_null() {
        return Ok(false);
    }
    let (settings, change) = session.settings(io).await?.apply(&job.overrides)?;
    Ok(change.is_some() && session.context(io, &settings).await?.evicted == 0)
}

/// Also gives the bytes that media adds to the body. Media that the store has lost is left out, so that the
/// conversation can go on.
pub async fn fit_with_media(
    handle: &Rc<Handle>,
    io: &Io,
    session: &mut Guard<'_, Session>,
    job: &Job,
) -> Result<(Fitted, u64)> {
    // Each request finds out afresh, as a new handle would. A blob comes back when its file is attached again.
    let mut lost = Vec::new();
    loop {
        session.caches.missing_media.clone_from(&lost);
        let fitted = fit(handle, io, session, job).await?;
        let messages = || fitted.items.iter().filter(|item| item.may_send_media()).map(|item| &item.message);
        let mut missing = media::load(io, &session.log.reader, messages()).await?;
        missing.dedup();
        missing.retain(|sha256| !lost.contains(sha256));
        // Another request may have used the cache while one of the caller's functions ran.
        if missing.is_empty() && session.caches.missing_media == lost {
            let bytes = messages().flat_map(|message| media::blobs([message])).map(|blob| blob.bytes).sum();
            return Ok((fitted, bytes));
        }
        lost.extend(missing);
    }
}

/// Writes the request's report, and remembers the request for its response and for the next one's report.
async fn finish(
    session: &mut Session,
    io: &Io,
    job: &Job,
    fitted: Fitted,
    blob_bytes: u64,
) -> Result<(Rendered, RequestInfo, RequestRef)> {
    let one_off =
        if job.is_one_off() { seldom(OneOff::of(session, io, job, &fitted)).await? } else { OneOff::default() };
    let Fitted { inputs, rendered, tokens, coverage, .. } = fitted;
    let (log, target) = (&session.log, &inputs.target);
    let messages: Vec<_> = rendered.messages.iter().map(|message| (message.seq, message.prefix)).collect();
    let reference = RequestRef {
        log_id: log.reader.log_id.to_string(),
        basis: Basis { seq: log.head(), last: log.branch().last_message, prefix: rendered.prefix },
        dialect: target.dialect,
        model: target.model.clone(),
        issuer: target.profile.issuer.clone(),
        tokens,
        bytes: rendered.body_bytes() + blob_bytes,
        trial: job.trial.clone(),
        one_off,
    };
    let mut info = describe(&log.reader.place.address.thread, target, &rendered, tokens, Purpose::Turn);
    let lost = |sha256: &String| Damage::new(media::lost_message(sha256));
    info.basis = Json::of(&reference);
    info.report.repairs.extend(learnt::repairs(&inputs));
    info.report.coverage = coverage;
    info.report.damage = log.damage().into_iter().chain(session.caches.missing_media.iter().map(lost)).collect();
    info.report.prefix = reference.one_off.explain(prefix::report(session, io, &messages, job.dry_run).await?);
    if !job.trial.is_empty() && !info.report.prefix.stable {
        info.report.prefix.reason = Some("trial".into());
    }
    if !job.dry_run {
        let last = session.own.last_request.replace(Sent { request: reference.clone(), is_answered: false });
        if let Some(last) = last.filter(|last| last.request.basis.seq < session.log.branch().last_response) {
            session.own.answered_request = Some(last.request);
        }
        session.caches.sent_messages = messages;
    }
    Ok((rendered, info, reference))
}
