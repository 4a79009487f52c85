//! Running a batch of calls: admitted in order, run side by side, each result stored as soon as it is there.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::admission::{Admitted, Ruling};
use super::calls::{Calls, LocatedCall, NOT_RUN};
use super::settings::StoredSettings;
use super::{Handle, STORE_ATTEMPTS_MAX, Session, admission, recall, tool_result, trace};
use crate::effect::{Callback, FailureKind, Io, join_all, seldom};
use crate::error::{Code, Error, Result};
use crate::json::{Json, ToJson};
use crate::log::entry::{ToolOutcome, TurnStatus};
use crate::model::call::{CallName, CallState, PendingCall};
use crate::provider::dialect;

/// The outcome of `runTools`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ToolRun {
    /// The calls that need `approve` or `deny`.
    pub waiting: Vec<PendingCall>,
    /// In call order.
    pub results: Vec<CallOutcome>,
}

/// How one call of a batch ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CallOutcome {
    /// The call's id.
    pub id: String,
    /// How it ended.
    pub outcome: ToolOutcome,
    /// The entry that holds its result.
    pub seq: u64,
}

struct Batch<'a> {
    handle: &'a Rc<Handle>,
    io: &'a Io,
    settings: StoredSettings,
    timeout_ms: Option<u32>,
    is_aborted: Cell<bool>,
    results: RefCell<Vec<(usize, CallOutcome)>>,
    failure: RefCell<Option<Error>>,
    /// The calls as they were last read, and the head at which those that the batch has not ruled on still stand so.
    /// Its own entries each concern one call, and reading all calls again after each would take quadratic time.
    known: Cell<Option<(u64, Calls)>>,
}

/// What a tool gave back.
struct Returned {
    content: Json,
    outcome: ToolOutcome,
    display: Json,
}

impl Returned {
    fn failure(outcome: ToolOutcome, text: &str) -> Self {
        Self { content: Json::of(text), outcome, display: Json::NULL }
    }

    fn read(json: Option<String>) -> Result<Self> {
        let json = json.map_or(Ok(Json::of("")), Json::parse)?;
        // The last two fields are those of an MCP tool's result.
        let is_envelope = json.entries().any(|(name, _)| name == "content")
            && json
                .entries()
                .all(|(name, _)| matches!(&*name, "content" | "isError" | "display" | "structuredContent" | "_meta"));
        if !is_envelope {
            return Ok(Self { content: json, outcome: ToolOutcome::Success, display: Json::NULL });
        }
        let [content, is_error, display, data] = json.fields(["content", "isError", "display", "structuredContent"]);
        let content = if content.raw() == "[]" { data.or(content) } else { content };
        Ok(Self {
            content,
            outcome: if is_error.is_true() { ToolOutcome::Error } else { ToolOutcome::Success },
            display: dialect::untagged(&display),
        })
    }

    fn unusable(error: &Error) -> Self {
        Self::failure(
            ToolOutcome::Error,
            &format!("The tool ran, but its result could not be stored. {}", error.message),
        )
    }
}

pub async fn run_tools(
    handle: &Rc<Handle>,
    io: &Io,
    calls: &[CallName],
    concurrency: u64,
    timeout_ms: Option<u32>,
) -> Result<ToolRun> {
    let (settings, calls) = select(handle, io, calls).await?;
    let (is_aborted, results, failure, known) = Default::default();
    let batch = Batch { handle, io, settings, timeout_ms, is_aborted, results, failure, known };
    let (mut waiting, mut queue) = (Vec::new(), VecDeque::new());
    for (at, (mut call, is_admitted)) in calls.into_iter().enumerate() {
        let ruling = match is_admitted {
            // The driver has kept no value from the command that admitted it.
            true => admission::check_input(handle, io, &batch.settings, &mut call).await,
            false => admission::rule(handle, io, &batch.settings, &mut call).await,
        };
        let ruling = match ruling {
            Ruling::Run if !call.declared_name(&batch.settings).is_some_and(|name| batch.can_run(&name)) => {
                // A handle that was opened without its tools must not use up calls that another could run.
                if call.state == CallState::Approved || handle.functions.run.is_empty() {
                    let name = &call.call.name;
                    let remedy = "Pass `tools` to `open`, or answer the call with `appendToolResult`";
                    return Err(Error::invalid_argument(format!(
                        "This handle cannot run the tool {name}. {remedy}.",
                        name = name.to_json()
                    )));
                }
                admission::unknown_tool(&call.call)
            }
            // Its start is recorded when its turn comes, so that a crash leaves a queued call unstarted.
            Ruling::Run => {
                queue.push_back((at, call));
                continue;
            }
            ruling => ruling,
        };
        if let Admitted::Waiting(call) = batch.commit_ruling(at, &call, &ruling).await? {
            waiting.push(call.pending_call());
        }
    }
    let workers = concurrency.min(queue.len() as u64);
    let queue = RefCell::new(queue);
    join_all((0..workers).map(|_| batch.work(&queue))).await;
    if let Some(error) = batch.failure.take() {
        return Err(error);
    }
    if batch.is_aborted.get() {
        handle.lock(io).await.end_turn(io, TurnStatus::Cancelled).await?;
    }
    let mut results = batch.results.take();
    results.sort_unstable_by_key(|(at, _)| *at);
    Ok(ToolRun { waiting, results: results.into_iter().map(|(_, result)| result).collect() })
}

/// The open calls among those `given`, in call order, each with whether this handle has admitted it already.
async fn select(handle: &Handle, io: &Io, given: &[CallName]) -> Result<(StoredSettings, Vec<(LocatedCall, bool)>)> {
    let mut session = handle.synced(io).await?;
    let (settings, calls) = (session.settings(io).await?, session.calls(io).await?);
    let wanted: FxHashSet<_> = calls.find_each(given)?.iter().map(|call| call.place).collect();
    let mut selected = Vec::new();
    for call in calls.open.into_iter().filter(|call| wanted.contains(&call.place)) {
        let is_admitted = session.own.admitted.remove(&call.place);
        if is_admitted || !admission::is_under_way(&session, &call) {
            selected.push((call, is_admitted));
        }
    }
    Ok((settings, selected))
}

impl Batch<'_> {
    fn can_run(&self, name: &str) -> bool {
        self.handle.functions.run.iter().any(|own| own == name) || self.settings.is_recall_tool(name)
    }

    fn note(&self, at: usize, call: &LocatedCall, outcome: ToolOutcome, seq: u64) {
        self.results.borrow_mut().push((at, CallOutcome { id: call.id.clone(), outcome, seq }));
    }

    fn take_known(&self, session: &Session) -> Option<Calls> {
        self.known.take().filter(|(head, _)| *head == session.log.head()).map(|(_, calls)| calls)
    }

    async fn commit_ruling(&self, at: usize, call: &LocatedCall, ruling: &Ruling) -> Result<Admitted> {
        let mut session = self.handle.lock(self.io).await;
        let admitted = loop {
            let calls = match self.take_known(&session) {
                Some(calls) => calls,
                None => session.calls(self.io).await?,
            };
            if let Some(admitted) = admission::try_ruling(&mut session, self.io, &calls, call, ruling).await? {
                self.known.set(Some((session.log.head(), calls)));
                break admitted;
            }
        };
        match admitted {
            Admitted::Started { .. } => _ = session.own.running.insert(call.place),
            Admitted::Closed { outcome, seq, .. } => self.note(at, call, outcome, seq),
            Admitted::Waiting(_) | Admitted::Taken => {}
        }
        Ok(admitted)
    }

    async fn work(&self, queue: &RefCell<VecDeque<(usize, LocatedCall)>>) {
        let next = || queue.borrow_mut().pop_front().filter(|_| self.failure.borrow().is_none());
        while let Some((at, call)) = next() {
            if let Err(error) = self.run(at, &call).await {
                self.failure.borrow_mut().get_or_insert(error);
            }
        }
    }

    async fn run(&self, at: usize, call: &LocatedCall) -> Result<()> {
        let ruling =
            if self.is_aborted.get() { Ruling::Refuse(ToolOutcome::NotRun, NOT_RUN.into()) } else { Ruling::Run };
        let Admitted::Started { seq: started_at } = self.commit_ruling(at, call, &ruling).await? else { return Ok(()) };
        let span = trace::start_tool(self.io, call);
        let mut returned = self.invoke(call).await;
        trace::end_tool(self.io, span, returned.outcome);
        let mut session = self.handle.lock(self.io).await;
        session.own.running.remove(&call.place);
        let mut failures = 0;
        loop {
            // After a fall-back to the old store, the call has another place.
            let moved = match session.legacy {
                Some(_) => session.calls(self.io).await?.find(&call.tool_call().into()).ok(),
                None => None,
            };
            let (known, Returned { content, outcome, display }) = (self.take_known(&session), &returned);
            match tool_result::try_store(
                &mut session,
                self.io,
                moved.as_ref().unwrap_or(call),
                if moved.is_some() { 0 } else { started_at },
                content,
                *outcome,
                display,
            )
            .await
            {
                Ok(Some(seq)) => {
                    self.known.set(known.map(|calls| (session.log.head(), calls)));
                    self.note(at, call, *outcome, seq);
                    return Ok(());
                }
                Ok(None) => {}
                Err(error) if failures + 1 == STORE_ATTEMPTS_MAX => return Err(error),
                Err(error) if matches!(error.code, Code::SessionGone | Code::CallbackFailed) => return Err(error),
                Err(error) => {
                    failures += 1;
                    if !matches!(error.code, Code::StoreFailed | Code::WriteConflict) {
                        returned = Returned::unusable(&error);
                    }
                }
            }
        }
    }

    async fn invoke(&self, call: &LocatedCall) -> Returned {
        let name = call.declared_name(&self.settings).unwrap_or_default();
        if self.settings.is_recall_tool(&name) {
            return match seldom(recall::tools::run(self.handle, self.io, &self.settings, &call.call)).await {
                Ok(text) => Returned { content: Json::of(&text), outcome: ToolOutcome::Success, display: Json::NULL },
                Err(error) => Returned::failure(ToolOutcome::Error, &error.message),
            };
        }
        let timeout_ms = self.settings.tool(&name).and_then(|tool| tool.timeout_ms).or(self.timeout_ms);
        let failure = match self.io.call(Callback::Tool, call.for_driver(&name), None, timeout_ms).await {
            Ok(json) => return Returned::read(json).unwrap_or_else(|error| Returned::unusable(&error)),
            Err(failure) => failure,
        };
        match failure.kind {
            FailureKind::Error => {
                Returned::failure(ToolOutcome::Error, &format!("The tool failed: {}", failure.message))
            }
            FailureKind::Timeout => {
                let text = format!(
                    "The tool timed out after {} ms. It may have taken effect.",
                    timeout_ms.unwrap_or_default()
                );
                Returned::failure(ToolOutcome::Timeout, &text)
            }
            FailureKind::Aborted => {
                self.is_aborted.set(true);
                Returned::failure(
                    ToolOutcome::Interrupted,
                    "The call was cancelled while it ran. It may have taken effect.",
                )
            }
        }
    }
}
