//! Running a batch of calls: admitted in order, run side by side, each result stored as soon as it is there.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use crate::effect::{Callback, FailureKind, Io, join_all};
use crate::json::{Json, Object, ToJson};
use crate::log::entry::{Outcome, TurnStatus};
use crate::model::args;
use crate::model::error::{Code, Error, Result};
use crate::session::recall;
use crate::session::settings::StoredSettings;

use super::admission::{Admitted, Ruling, rule, unknown_tool};
use super::calls::{CallState, Located, NOT_RUN};
use super::{Handle, STORE_ATTEMPTS_MAX};

const CONCURRENCY_DEFAULT: u64 = 8;

struct Batch<'a> {
    handle: &'a Rc<Handle>,
    io: &'a Io,
    settings: StoredSettings,
    timeout_ms: Option<u32>,
    is_aborted: Cell<bool>,
    results: RefCell<Vec<(usize, Object)>>,
    failure: RefCell<Option<Error>>,
}

/// What a tool gave back.
struct Returned {
    content: Json,
    outcome: Outcome,
    display: Json,
}

impl Returned {
    fn failure(outcome: Outcome, text: &str) -> Self {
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
            return Ok(Self { content: json, outcome: Outcome::Success, display: Json::NULL });
        }
        let [content, is_error, display, data] = json.fields(["content", "isError", "display", "structuredContent"]);
        let content = if content.raw() == "[]" { data.or(content) } else { content };
        Ok(Self { content, outcome: if is_error.is_true() { Outcome::Error } else { Outcome::Success }, display })
    }

    fn unusable(error: &Error) -> Self {
        Self::failure(Outcome::Error, &format!("The tool ran, but its result could not be stored. {}", error.message))
    }
}

pub async fn run_tools(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let concurrency = args::positive(args, "concurrency")?.unwrap_or(CONCURRENCY_DEFAULT);
    let timeout_ms = args::milliseconds(args, "timeoutMs")?;
    let (settings, calls) = select(handle, io, &args.get("calls")).await?;
    let (is_aborted, results, failure) = Default::default();
    let batch = Batch { handle, io, settings, timeout_ms, is_aborted, results, failure };
    let (mut waiting, mut queue) = (Vec::new(), VecDeque::new());
    for (at, (call, is_admitted)) in calls.into_iter().enumerate() {
        let ruling = if is_admitted { Ruling::Run } else { rule(handle, io, &batch.settings, &call).await };
        let ruling = match ruling {
            Ruling::Run if !batch.can_run(&call.call.name) => {
                // A handle that was opened without its tools must not use up calls that another could run.
                if call.state == CallState::Approved || handle.functions.get("run").items().next().is_none() {
                    let name = &call.call.name;
                    let remedy = "Pass `tools` to `open`, or answer the call with `appendToolResult`";
                    return Err(Error::invalid_argument(format!(
                        "This handle cannot run the tool {name}. {remedy}.",
                        name = name.to_json()
                    )));
                }
                unknown_tool(&call.call.name)
            }
            // Its start is recorded when its turn comes, so that a crash leaves a queued call unstarted.
            Ruling::Run => {
                queue.push_back((at, call));
                continue;
            }
            ruling => ruling,
        };
        if let Admitted::Waiting(call) = batch.record(at, &call, &ruling).await? {
            waiting.push(call.describe_with_state());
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
    results.sort_by_key(|(at, _)| *at);
    let results: Vec<_> = results.into_iter().map(|(_, result)| result).collect();
    Ok(Object::new().field("waiting", &waiting).field("results", &results))
}

/// The open calls among those `given`, in call order, each with whether this handle has admitted it already.
async fn select(handle: &Handle, io: &Io, given: &Json) -> Result<(StoredSettings, Vec<(Located, bool)>)> {
    if !given.is_array() {
        return Err(args::wrong("calls", "a list of calls, as `send` and `pending` give them", given));
    }
    let mut session = handle.synced(io).await?;
    let (settings, calls) = (session.settings(io).await?, session.calls(io).await?);
    let mut wanted = Vec::new();
    for call in given.items() {
        let id = call.as_string().or(call.get("id").as_string());
        let id = id.ok_or_else(|| args::wrong("calls[]", "a call or its id", &call))?;
        wanted.push(calls.find(&id, &call, &wanted)?.place);
    }
    let mut selected = Vec::new();
    for call in calls.open.into_iter().filter(|call| wanted.contains(&call.place)) {
        let is_admitted = session.admitted.remove(&call.place);
        if is_admitted || !session.is_under_way(&call) {
            selected.push((call, is_admitted));
        }
    }
    Ok((settings, selected))
}

impl Batch<'_> {
    fn can_run(&self, name: &str) -> bool {
        self.handle.has_tool_function("run", name) || self.settings.is_recall_tool(name)
    }

    fn note(&self, at: usize, call: &Located, outcome: Outcome, seq: u64) {
        let result = Object::new().field("id", &call.id).field("outcome", &outcome).field("seq", &seq);
        self.results.borrow_mut().push((at, result));
    }

    async fn record(&self, at: usize, call: &Located, ruling: &Ruling) -> Result<Admitted> {
        let mut session = self.handle.lock(self.io).await;
        let admitted = session.record_ruling(self.io, call, ruling).await?;
        match admitted {
            Admitted::Started => _ = session.running.insert(call.place),
            Admitted::Closed { outcome, seq, .. } => self.note(at, call, outcome, seq),
            Admitted::Waiting(_) | Admitted::Taken => {}
        }
        Ok(admitted)
    }

    async fn work(&self, queue: &RefCell<VecDeque<(usize, Located)>>) {
        let next = || queue.borrow_mut().pop_front().filter(|_| self.failure.borrow().is_none());
        while let Some((at, call)) = next() {
            if let Err(error) = self.run(at, &call).await {
                self.failure.borrow_mut().get_or_insert(error);
            }
        }
    }

    async fn run(&self, at: usize, call: &Located) -> Result<()> {
        let ruling = if self.is_aborted.get() { Ruling::Refuse(Outcome::NotRun, NOT_RUN.into()) } else { Ruling::Run };
        if !matches!(self.record(at, call, &ruling).await?, Admitted::Started) {
            return Ok(());
        }
        let mut returned = self.invoke(call).await;
        let mut session = self.handle.lock(self.io).await;
        session.running.remove(&call.place);
        let mut failures = 0;
        loop {
            // After a fall-back to the old store, the call has another place.
            let moved = match session.legacy {
                Some(_) => session.calls(self.io).await?.find(&call.id, &call.describe().json(), &[]).ok(),
                None => None,
            };
            let Returned { content, outcome, display } = &returned;
            match session.try_result(self.io, moved.as_ref().unwrap_or(call), content, *outcome, display).await {
                Ok(Some(seq)) => {
                    self.note(at, call, *outcome, seq);
                    return Ok(());
                }
                Ok(None) => {}
                Err(error) if failures + 1 == STORE_ATTEMPTS_MAX || error.code == Code::SessionGone => {
                    return Err(error);
                }
                Err(error) => {
                    failures += 1;
                    if !matches!(error.code, Code::StoreFailed | Code::WriteConflict) {
                        returned = Returned::unusable(&error);
                    }
                }
            }
        }
    }

    async fn invoke(&self, call: &Located) -> Returned {
        if self.settings.is_recall_tool(&call.call.name) {
            return match Box::pin(recall::tools::run(self.handle, self.io, &self.settings, &call.call)).await {
                Ok(text) => Returned { content: Json::of(&text), outcome: Outcome::Success, display: Json::NULL },
                Err(error) => Returned::failure(Outcome::Error, &error.message),
            };
        }
        let timeout_ms = self.settings.tool(&call.call.name).and_then(|tool| tool.timeout_ms).or(self.timeout_ms);
        let failure = match self.io.call(Callback::Tool, call.describe(), None, timeout_ms).await {
            Ok(json) => return Returned::read(json).unwrap_or_else(|error| Returned::unusable(&error)),
            Err(failure) => failure,
        };
        match failure.kind {
            FailureKind::Error => Returned::failure(Outcome::Error, &format!("The tool failed: {}", failure.message)),
            FailureKind::Timeout => {
                let text = format!(
                    "The tool timed out after {} ms. It may have taken effect.",
                    timeout_ms.unwrap_or_default()
                );
                Returned::failure(Outcome::Timeout, &text)
            }
            FailureKind::Aborted => {
                self.is_aborted.set(true);
                Returned::failure(
                    Outcome::Interrupted,
                    "The call was cancelled while it ran. It may have taken effect.",
                )
            }
        }
    }
}
