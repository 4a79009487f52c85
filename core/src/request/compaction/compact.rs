//! One compaction from its start to its entry: when it is due, in the background, or on demand.

use std::rc::Rc;

use super::plan::Step;
use super::record::{Reason, Trigger};
use super::span::{Author, Span, Written};
use super::summarize::{Interview, callback};
use super::survey::Survey;
use crate::effect::Io;
use crate::json::{Json, Object};
use crate::log::entry::{Compaction, Kind};
use crate::model::args;
use crate::model::error::{Code, Result};
use crate::session::prepare::Job;
use crate::session::{Handle, Session, warn};

/// What `compact` resolves to, and `compaction-end` tells.
pub enum Ending {
    Recorded { seq: u64, body: Json, is_fallback: bool },
    Skipped(&'static str),
}

impl Ending {
    fn json(&self) -> Object {
        match self {
            Self::Recorded { seq, body, is_fallback } => Object::new()
                .field("status", if *is_fallback { "fallback" } else { "applied" })
                .field("seq", seq)
                .spread(&body.retain(|name| name != "calibration")),
            Self::Skipped(reason) => Object::new().field("status", "skipped").field("reason", reason),
        }
    }
}

pub fn announce(io: &Io, span: &Span) {
    let event = Object::new().field("type", "compaction-start").field("trigger", &span.trigger);
    io.emit(event.field("from", &span.from).field("to", &span.to()).field("tokens", &span.tokens_before));
}

/// Every `compaction-start` is followed by a `compaction-end`, whatever happens.
pub fn conclude(io: &Io, ending: Result<Ending>) -> Result<Ending> {
    let fields = match &ending {
        Ok(ending) => ending.json(),
        Err(error) => Object::new().field("status", "failed").field("reason", &error.message),
    };
    io.emit(Object::new().field("type", "compaction-end").spread(&fields.json()));
    ending
}

/// Appends the compaction, unless what it covers has changed since it was gathered.
pub async fn record(session: &mut Session, io: &Io, job: &Job, span: &Span, mut author: Author) -> Result<Ending> {
    loop {
        let state = session.log.state();
        if state.rewound.last().is_some_and(|(from, to)| *to > span.head && *from <= span.head) {
            return Ok(Ending::Skipped("rewound"));
        }
        if state.branch.compaction != span.follows {
            return Ok(Ending::Skipped("superseded"));
        }
        let survey = Survey::of(session, io, job).await?;
        let mut written = survey.write(session, span, &author);
        if written.is_none() && !matches!(author, Author::Nobody { .. }) {
            author = Author::Nobody { reason: Reason::TooLong, error: None };
            written = survey.write(session, span, &author);
        }
        let Some(Written { record, .. }) = written else { return Ok(Ending::Skipped("no_progress")) };
        let compaction = Compaction { first_kept: record.first_kept, payload: record.body.clone() };
        if session.commit(io, vec![Kind::Compaction(compaction).into()]).await?.is_some() {
            let is_fallback = matches!(author, Author::Nobody { reason, .. } if reason != Reason::NoSummarizer);
            return Ok(Ending::Recorded { seq: session.log.head(), body: record.body, is_fallback });
        }
    }
}

pub enum Occasion {
    Due,
    Early,
    Asked { instructions: Option<String> },
}

impl Occasion {
    /// `None` if there is no need for a compaction any more.
    fn cut(&self, session: &mut Session, survey: &Survey, can_summarize: bool) -> Option<(usize, Trigger)> {
        let (step, plan) = (survey.step(session, can_summarize), survey.plan(session));
        match (self, step) {
            (Self::Asked { .. }, _) => Some((plan.cut_on_demand(&survey.options), Trigger::Manual)),
            (Self::Due, Step::Compact(cut)) => Some((cut, survey.trigger())),
            (Self::Early, Step::Compact(_) | Step::SummarizeSoon) => {
                Some((plan.cut(plan.budget.keep), Trigger::Background))
            }
            _ => None,
        }
    }

    /// The setting's, then the caller's own.
    fn instructions(self, standing: Option<String>) -> Option<String> {
        let Self::Asked { instructions: Some(own) } = self else { return standing };
        Some(standing.map(|standing| standing + "\n").unwrap_or_default() + &own)
    }
}

/// One compaction by the hook or the summariser, with the digest behind them. A handle runs one at a time.
pub async fn with_author(handle: &Handle, io: &Io, job: &Job, occasion: Occasion) -> Result<Ending> {
    let _turn = handle.summarizing.lock(io).await;
    let mut session = handle.synced(io).await?;
    let survey = Survey::of(&mut session, io, job).await?;
    let callback = callback(handle, &survey.options, job.can_call_model);
    let Some(cut) = occasion.cut(&mut session, &survey, callback.is_some()) else {
        return Ok(Ending::Skipped("superseded"));
    };
    let is_read = callback.is_some() || handle.functions.before_compact;
    let mut span = survey.span(&mut session, io, cut, is_read).await?;
    // No model is paid for a span that not even a digest could make smaller.

    if span.reread_tokens == 0
        && (span.is_empty(&survey.view) || survey.write(&mut session, &span, &Author::DIGEST).is_none())
    {
        return Ok(Ending::Skipped("no_progress"));
    }
    let thread = session.log.reader.place.address.thread.clone();
    drop(session);
    announce(io, &span);
    let instructions = occasion.instructions(survey.options.instructions.clone());
    let (frame, options, ratio) = (&survey.frame, &*survey.options, survey.shown.measure.ratio);
    let interview = Interview { handle, io, frame, options, callback, thread, instructions, ratio };
    let ending = async {
        let author = interview.run(&mut span).await?;
        record(&mut *handle.synced(io).await?, io, job, &span, author).await
    };
    conclude(io, ending.await)
}

pub async fn in_background(handle: Rc<Handle>, io: Io, can_call_model: bool) {
    match with_author(&handle, &io, &Job { can_call_model, ..Job::default() }, Occasion::Early).await {
        Err(error) if error.code != Code::Aborted => warn(&io, &format!("A background compaction failed: {error}")),
        _ => {}
    }
}

pub async fn compact(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let occasion = Occasion::Asked { instructions: args::string(args, "instructions")? };
    Ok(with_author(handle, io, &Job::default(), occasion).await?.json())
}
