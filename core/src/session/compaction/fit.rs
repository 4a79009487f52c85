//! Commits the masks and compactions that a request needs, until it fits.

use std::rc::Rc;

use super::bill::Bill;
use super::run::{self, Occasion};
use super::{candidate, entry, summarize};
use crate::effect::{Callback, Guard, Io, seldom};
use crate::error::Result;
use crate::json::{Json, Object};
use crate::log::entry::Kind;
use crate::model::compaction::{CompactionResult, Masks};
use crate::model::event::Event;
use crate::model::prepared::Purpose;
use crate::request::compaction::{Author, Cut};
use crate::request::{Candidate, Fitted, NextMove, describe};
use crate::session::job::Job;
use crate::session::one_off::once;
use crate::session::{Handle, Session, media};

/// Each rewrite makes measured progress, and a request needs a few at most. This is a backstop.
const REWRITES_MAX: usize = 12;
const COUNTS_MAX: usize = 8;

/// The request for `job`. Other commands may take the session's lock while one of the caller's functions runs.
pub async fn fit(handle: &Rc<Handle>, io: &Io, session: &mut Guard<'_, Session>, job: &Job) -> Result<Fitted> {
    let candidate = candidate(session, io, job).await?;
    let can_summarize = summarize::callback(handle, &candidate.inputs.options, job.can_call_model).is_some();
    // `countTokens` is written for the session's own model.
    let may_count = handle.functions.count_tokens && (job.once.is_null() || !is_elsewhere(session, io, job).await?);
    let mut fitting = Fitting {
        handle,
        io,
        session,
        job,
        candidate,
        can_summarize,
        may_ask: !job.dry_run && !job.is_digest_only && (can_summarize || handle.functions.before_compact),
        counts_left: if may_count { COUNTS_MAX } else { 0 },
        rewrites: 0,
        bytes_max: None,
        is_lifted: false,
    };
    loop {
        while !fitting.make_move().await? {}
        let Fitting { session, candidate, bytes_max, is_lifted, .. } = &mut fitting;
        // A refusal's limit is a guess, and only a response ends it. If it has become too low for what must stay, the
        // provider is asked again, or no request could ever go.
        if candidate.exceeds_window() && candidate.inputs.tokens_max.is_some() && job.trial.is_empty() {
            *is_lifted = true;
            continue;
        }
        let (rendered, bytes) = candidate.render_within_window(&mut session.caches.request)?;
        if bytes <= candidate.inputs.bytes_max {
            let state = fitting.session.log.state();
            return Ok(fitting.candidate.finish(rendered, &|from, to| state.standing_lately(from, to)));
        }
        if bytes_max.is_some() {
            return Err(candidate.overflow(bytes));
        }
        // A plan measures the stored messages, and translation has made them larger. It gets one more try.
        *bytes_max = Some(candidate.bytes_that_fit(bytes));
    }
}

async fn is_elsewhere(session: &mut Session, io: &Io, job: &Job) -> Result<bool> {
    let (own, of_request) = job.settings(&session.settings(io).await?)?;
    Ok(once::is_elsewhere(&own, &of_request))
}

struct Fitting<'a, 'lock> {
    handle: &'a Rc<Handle>,
    io: &'a Io,
    session: &'a mut Guard<'lock, Session>,
    job: &'a Job,
    candidate: Candidate,
    can_summarize: bool,
    /// Whether the hook or the summariser may be asked. A request waits for them once at most.
    may_ask: bool,
    counts_left: usize,
    rewrites: usize,
    /// A lower limit for the plan, once a rendered body has proved too large.
    bytes_max: Option<u64>,
    /// The limit on tokens that a refusal has set is passed over.
    is_lifted: bool,
}

impl Fitting<'_, '_> {
    /// Makes the planner's next move. True if there is no more to do before the request is rendered.
    async fn make_move(&mut self) -> Result<bool> {
        while self.counts_left > 0 && self.candidate.needs_count() {
            seldom(self.count()).await?;
            self.counts_left -= 1;
        }
        if self.is_lifted {
            self.candidate.lift_token_limit();
        }
        if let Some(bytes) = self.bytes_max {
            self.candidate.limit_bytes(bytes);
        }
        if self.rewrites >= REWRITES_MAX || (self.job.rewrites_last && self.candidate.fits()) {
            return Ok(true);
        }
        let is_summarizing = self.handle.summarizing.is_locked();
        match self.candidate.next_move(&mut self.session.caches.request, self.can_summarize) {
            NextMove::Send => Ok(true),
            NextMove::SummarizeSoon => {
                if self.may_ask && !is_summarizing {
                    let job = Job { overrides: Json::NULL, say: None, ..self.job.clone() };
                    self.io.spawn(run::in_background(self.handle.clone(), self.io.clone(), job));
                }
                Ok(true)
            }
            // A summary is on its way, and there is room to go on without it.
            NextMove::Compact(_) if self.may_ask && is_summarizing && self.candidate.has_slack() => Ok(true),
            NextMove::Compact(_) if self.may_ask => seldom(self.summarize()).await.map(|()| false),
            NextMove::Compact(cut) => seldom(self.digest(cut)).await.map(|has_helped| !has_helped),
            NextMove::Mask(masks) => seldom(self.mask(masks)).await.map(|()| false),
        }
    }

    /// Starts again from the log, after this or another writer has changed it.
    async fn refresh(&mut self) -> Result<()> {
        self.candidate = candidate(self.session, self.io, self.job).await?;
        Ok(())
    }

    /// Asks the caller's `countTokens` about the candidate.
    async fn count(&mut self) -> Result<()> {
        let Self { io, session, candidate, .. } = self;
        let (inputs, estimate) = (&candidate.inputs, candidate.tokens());
        let rendered = candidate.render(&mut session.caches.request)?;
        let reader = &session.log.reader;
        media::load(io, reader, candidate.items().iter().map(|item| &item.message)).await?;
        let info = describe(&reader.place.address.thread, &inputs.target, &rendered, estimate, Purpose::Turn);
        // The request has not been fitted yet, so there is nothing to report.
        let info = Json::from_value(&info)?.retain(|name| !matches!(name, "window" | "report"));
        let request = rendered.into_request(info.raw().to_owned());
        let counting =
            io.call(Callback::CountTokens, Object::new().json(), Some(request), Some(inputs.options.timeout_ms));
        let returned = session.unlocked(io, counting).await;
        if session.log.head() != inputs.position.head {
            return self.refresh().await;
        }
        let count = returned.ok().flatten().and_then(|json| Json::trusted(json).as_f64()).filter(|count| *count >= 1.0);
        if count.is_none() {
            io.warn("`countTokens` failed or gave no number above 0, so the estimate is used.");
        }
        candidate.take_count(count.map_or(estimate, |count| count.ceil() as u64));
        session.own.estimate_per_count = candidate.inputs.estimate_per_count;
        Ok(())
    }

    async fn mask(&mut self, masks: Masks) -> Result<()> {
        let cache = &mut self.session.caches.request;
        if self.job.dry_run {
            self.candidate.assume_masks(cache, masks);
            self.rewrites += 1;
            return Ok(());
        }
        let (stored, change) = self.candidate.mask_entry(cache, masks);
        if self.session.commit(self.io, vec![Kind::Mask(stored.body).into()]).await?.is_some() {
            self.io.emit(Event::Mask(change));
            self.rewrites += 1;
        }
        self.refresh().await
    }

    /// Waits for a compaction by the hook or the summariser.
    async fn summarize(&mut self) -> Result<()> {
        self.may_ask = false;
        self.session.unlocked(self.io, run::run(self.handle, self.io, self.job, Occasion::Due)).await?;
        self.session.sync(self.io).await?;
        self.refresh().await
    }

    /// Compacts with no model, and so without letting go of the lock. False if that would not help.
    async fn digest(&mut self, cut: Cut) -> Result<bool> {
        let Self { io, session, job, candidate, .. } = self;
        let span = entry::read_span(&session.log, io, candidate.gather(cut, candidate.trigger(), false)).await?;
        let cache = &mut session.caches.request;
        let Some(proposal) = candidate.propose(cache, &span, &Author::DIGEST) else { return Ok(false) };
        if job.dry_run {
            candidate.assume_compaction(cache, proposal);
            self.rewrites += 1;
            return Ok(true);
        }
        entry::emit_start(io, &span);
        let result = entry::append(session, io, job, &span, Author::DIGEST, &Bill::default()).await;
        entry::emit_end(io, &result);
        self.rewrites += usize::from(matches!(result?, CompactionResult::Applied(_)));
        self.refresh().await.map(|()| true)
    }
}
