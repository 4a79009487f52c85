//! One compaction with a summary, from its start to its entry: when it is due, in the background, or on demand.

use std::rc::Rc;

use super::bill::{self, Bill};
use super::entry::{self, Skip};
use super::summarize::{self, Commission};
use super::{candidate, served};
use crate::effect::Io;
use crate::error::{Code, Result};
use crate::model::compaction::{CompactionResult, CompactionTrigger};
use crate::request::compaction::Cut;
use crate::request::{Cache, Candidate, Inputs, NextMove};
use crate::session::Handle;
use crate::session::job::Job;

pub enum Occasion {
    /// A request waits for it.
    Due,
    /// It will soon be due.
    Early,
    /// `compact` was called.
    OnDemand { instructions: Option<String> },
}

impl Occasion {
    /// `None` if the need for a compaction has passed while this one waited for its turn.
    fn cut(&self, candidate: &Candidate, cache: &mut Cache, can_summarize: bool) -> Option<(Cut, CompactionTrigger)> {
        match (self, candidate.next_move(cache, can_summarize)) {
            (Self::OnDemand { .. }, _) => Some((candidate.plan().cut_on_demand(), CompactionTrigger::Manual)),
            (Self::Due, NextMove::Compact(cut)) => Some((cut, candidate.trigger())),
            (Self::Early, NextMove::Compact(_) | NextMove::SummarizeSoon) => {
                Some((candidate.plan().cut(), CompactionTrigger::Background))
            }
            _ => None,
        }
    }

    /// The setting's, then the caller's own.
    fn instructions(self, of_setting: Option<String>) -> Option<String> {
        let Self::OnDemand { instructions: Some(own) } = self else { return of_setting };
        Some(of_setting.map(|text| text + "\n").unwrap_or_default() + &own)
    }
}

/// Compacts by the hook or the summariser, or by a digest if they give nothing. A handle runs one of these at a time.
/// The session is locked to read the span and to append the entry, and is free in between.
pub async fn run(handle: &Handle, io: &Io, job: &Job, occasion: Occasion) -> Result<CompactionResult> {
    let _turn = handle.summarizing.lock(io).await;
    let mut session = handle.synced(io).await?;
    let candidate = candidate(&mut session, io, job).await?;
    let callback = summarize::callback(handle, &candidate.inputs.options, job.can_call_model);
    let Some((cut, trigger)) = occasion.cut(&candidate, &mut session.caches.request, callback.is_some()) else {
        return Ok(Skip::Superseded.into());
    };
    let is_read = callback.is_some() || handle.functions.before_compact;
    let mut span = entry::read_span(&session.log, io, candidate.gather(cut, trigger, is_read)).await?;
    if !candidate.is_worth_summarizing(&mut session.caches.request, &span) {
        return Ok(Skip::NoProgress.into());
    }
    let reader = session.log.reader.clone();
    // A framework adds tools of its own, so what the provider has cached is not our request.
    let Inputs { context, target, .. } = &candidate.inputs;
    let may_extend = !job.is_for_framework && !bill::is_paused(context.compaction.as_ref(), &target.model);
    let served = served::last_served(&session, io.now_ms()).filter(|_| may_extend);
    drop(session);

    entry::emit_start(io, &span);
    let instructions = occasion.instructions(candidate.inputs.options.instructions.clone());
    let mut commission = Commission {
        handle,
        io,
        job,
        candidate: &candidate,
        callback,
        reader,
        served,
        instructions,
        bill: Bill::default(),
    };
    let result = async {
        let author = commission.run(&mut span).await?;
        entry::append(&mut *handle.synced(io).await?, io, job, &span, author, &commission.bill).await
    }
    .await;
    if !matches!(result, Ok(CompactionResult::Applied(_) | CompactionResult::Fallback(_))) {
        commission.bill.record_unused(handle, io).await;
    }
    entry::emit_end(io, &result);
    result
}

pub async fn in_background(handle: Rc<Handle>, io: Io, job: Job) {
    match run(&handle, &io, &job, Occasion::Early).await {
        Err(error) if error.code != Code::Aborted => io.warn(format!("A background compaction failed: {error}")),
        _ => {}
    }
}

/// Compacts now, whether or not that is due.
pub async fn compact(handle: &Handle, io: &Io, instructions: Option<String>) -> Result<CompactionResult> {
    run(handle, io, &Job::default(), Occasion::OnDemand { instructions }).await
}
