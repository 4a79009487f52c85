//! The remedies that are being tried, and the recording of the one that works.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::size;
use crate::effect::{Guard, Io};
use crate::error::Result;
use crate::json::{Json, Object};
use crate::log::Log;
use crate::log::entry::{Basis, Remedy};
use crate::log::seal::seal;
use crate::model::item::Stop;
use crate::model::refusal::RefusalKind;
use crate::provider::response::{Response, Suspicion};
use crate::session::job::Job;
use crate::session::one_off::once;
use crate::session::prepare::fit_with_media;
use crate::session::sent::RequestRef;
use crate::session::{Handle, Session, learnt};

pub const TRIALS_MAX: usize = 3;
/// After a server's error, a trial that comes later than this may get through only because the fault has passed.
const PROMPT_MS_MAX: u64 = 2000;
/// The value in which `recover` leaves its trials for another handle. Like a snapshot, it can be lost.
const VALUE: &str = "trials";

/// What is still to be tried after one refusal.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Trials {
    log_id: String,
    /// As [`subject`] gives it.
    model: String,
    /// The log's [`progress`] when they began.
    progress: u64,
    /// Of the refusal that began them.
    pub(super) suspicion: Suspicion,
    /// A list of remedies for each, the current one first. An empty list sends the same request again.
    planned: Vec<Json>,
    /// When they were last kept, in milliseconds since 1970.
    kept_at: u64,
    /// How many have failed.
    failed: usize,
    /// How many candidates these and earlier trials have used up. The next refusal goes on from there.
    pub(super) used: usize,
}

impl Trials {
    pub(super) fn new(
        session: &Session,
        model: &str,
        suspicion: Suspicion,
        planned: &[Vec<Remedy>],
        used: usize,
    ) -> Self {
        Self {
            log_id: session.log.reader.log_id.to_string(),
            model: model.into(),
            progress: progress(&session.log),
            suspicion,
            planned: planned.iter().map(Json::of).collect(),
            kept_at: 0,
            failed: 0,
            used,
        }
    }

    /// False once the session has a new response or compaction. A request that then gets through proves nothing.
    pub fn hold_in(&self, log: &Log) -> bool {
        self.progress == progress(log) && *self.log_id == *log.reader.log_id
    }

    pub fn current(&self) -> Vec<Remedy> {
        self.planned.first().map(Remedy::list).unwrap_or_default()
    }

    /// What the current trial takes the fault to be. `None` if it changes nothing.
    pub(super) fn kind(&self) -> Option<RefusalKind> {
        Some(match self.current().last()? {
            Remedy::Tokens { .. } => RefusalKind::TooManyTokens,
            Remedy::Bytes { .. } => RefusalKind::TooManyBytes,
            _ => RefusalKind::RefusedItem,
        })
    }

    /// Those that are left once the current one has failed. If its error was recognised, and has the remedy `known`,
    /// the trial has passed one obstacle and met another, so the next one has both remedies.
    pub(super) fn next(mut self, known: Option<Remedy>) -> Self {
        let failed = self.current();
        self.planned.drain(..self.planned.len().min(1));
        if let Some(known) = known {
            self.planned.insert(0, Json::of(&[failed, vec![known]].concat()));
        }
        self.failed += 1;
        self.planned.truncate(TRIALS_MAX.saturating_sub(self.failed));
        self
    }

    pub(super) fn are_over(&self) -> bool {
        self.planned.is_empty()
    }
}

/// Whose trials they are. Those of a model at another host must not be tried on the session's own of that name.
pub(super) fn subject(model: &str, is_namesake: bool) -> String {
    if is_namesake { format!("{model} elsewhere") } else { model.into() }
}

pub(super) fn subject_of(request: &RequestRef) -> String {
    subject(&request.model, request.one_off.is_namesake)
}

fn progress(log: &Log) -> u64 {
    log.branch().last_response.max(log.branch().compaction)
}

/// The trials that `recover` began for `model`, or the last that failed, if they still hold.
pub(super) async fn under_way(session: &mut Session, io: &Io, model: &str) -> Option<Trials> {
    let reader = &session.log.reader;
    if std::mem::take(&mut session.own.may_have_trials) {
        let stored = reader.place.get_cached(io, VALUE).await;
        session.own.trials = stored.and_then(|stored| stored.get("trials").decode().ok());
    }
    session.own.trials.take_if(|trials| !trials.hold_in(&session.log));
    session.own.trials.clone().filter(|trials| trials.model == model)
}

/// A server may open the session anew for each request, so the trials go to the store too.
pub(super) async fn keep(session: &mut Session, io: &Io, trials: Trials) {
    let trials = Trials { kept_at: io.now_ms(), ..trials };
    let (reader, json) = (&session.log.reader, Json::from_value(&trials).unwrap_or_default());
    reader.put_cached(io, VALUE, &seal(Object::new().field("trials", &json))).await;
    session.own.trials = Some(trials);
}

/// The remedies that `recover` has left for the request of `job` to try.
pub async fn current_trial(
    handle: &Rc<Handle>,
    io: &Io,
    session: &mut Guard<'_, Session>,
    job: &Job,
) -> Result<Vec<Remedy>> {
    let (own, settings) = job.settings(&session.settings(io).await?)?;
    let trials =
        under_way(session, io, &subject(&settings.get("model").text(), once::is_namesake(&own, &settings))).await;
    // A framework's next request waits for its user.
    let is_late = |trials: &Trials| job.is_for_framework || io.now_ms().saturating_sub(trials.kept_at) > PROMPT_MS_MAX;
    let is_moot = |trials: &Trials| trials.suspicion == Suspicion::IfRepeated && is_late(trials);
    if trials.as_ref().is_some_and(is_moot) {
        session.own.trials = None;
        return Ok(Vec::new());
    }
    let trial = trials.filter(|_| settings.allows_trials()).map(|trials| trials.current()).unwrap_or_default();
    // What must stay in a request may have outgrown the trial's limit since.
    let job = Job { say: job.say.clone(), ..job.trying(trial) };
    Ok(if job.trial.is_empty() || size::fitted(handle, io, session, &job).await?.is_some() {
        job.trial
    } else {
        Vec::new()
    })
}

/// Records what `answered` tried, with the masks and the compaction that it assumed, so that the next request extends
/// it. `is_proof` is false if it may have got through for another reason. Gives the request as the log now describes it.
pub async fn adopt(
    handle: &Rc<Handle>,
    io: &Io,
    session: &mut Guard<'_, Session>,
    answered: RequestRef,
    is_proof: bool,
) -> RequestRef {
    if answered.trial.is_empty() {
        return answered;
    }
    let mut basis = Basis { prefix: Basis::OF_LOST_TRIAL, ..answered.basis };
    if is_proof && !answered.one_off.is_namesake && session.log.branch().answered < answered.basis.last.max(1) {
        match record(handle, io, session, &answered).await {
            Ok(recorded) => basis = recorded,
            // The response cannot be had again, and the remedy can.
            Err(error) => io.warn(format!("A remedy that worked could not be recorded: {error}")),
        }
    }
    let settled = RequestRef { basis, trial: Vec::new(), ..answered.clone() };
    if let Some(sent) = session.own.last_request.as_mut().filter(|sent| sent.request == answered) {
        sent.request = settled.clone();
    }
    settled
}

/// Some hosts refuse with an empty response.
pub fn is_answer(response: &Response) -> bool {
    !response.is_empty && response.stop != Stop::Refused
}

async fn record(
    handle: &Rc<Handle>,
    io: &Io,
    session: &mut Guard<'_, Session>,
    answered: &RequestRef,
) -> Result<Basis> {
    let is_undisturbed = session.log.head() == answered.basis.seq;
    // An earlier attempt at storing the response may have come this far.
    let since = session.log.state().remedies.iter().filter(|(seq, _)| *seq > answered.basis.seq);
    if !since.map(|(_, remedy)| remedy).eq(&answered.trial) {
        learnt::record(session, io, &answered.trial).await?;
    }
    let changes: Vec<_> = answered.trial.iter().map(learnt::describe).collect();
    io.warn(format!(
        "{} refused a request, and took it after this change: {} `unlearn` undoes that.",
        answered.model,
        changes.join(" ")
    ));
    if !is_undisturbed || answered.one_off.is_detour() {
        return Ok(answered.basis);
    }
    let job = Job { is_digest_only: true, dry_run: false, ..Job::repeating(answered) };
    let is_same = fit_with_media(handle, io, session, &job).await?.0.rendered.prefix == answered.basis.prefix;
    Ok(Basis { seq: if is_same { session.log.head() } else { answered.basis.seq }, ..answered.basis })
}
