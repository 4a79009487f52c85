//! Runs operations, written as straight-line async code, with no runtime: an effect suspends its task until the
//! driver replies.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::{Future, pending, poll_fn};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::{Callback, Effect, EffectId, Failure, FailureKind, OperationId, Output, Reply};
use crate::error::Error;
use crate::json;
use crate::model::call_key::CallKey;
use crate::model::catalog::Catalog;
use crate::model::event::{Event, WarningEvent};
use crate::model::request::Request;
use crate::secrets::Answers;

type TaskId = u64;

struct Task {
    operation: OperationId,
    future: Pin<Box<dyn Future<Output = ()>>>,
}

/// What tasks and the executor both reach.
#[derive(Default)]
struct Shared {
    now_ms: Cell<u64>,
    seed: [u8; 16],
    counter: Cell<u64>,
    spans: Cell<u64>,
    current: Cell<TaskId>,
    spawned: RefCell<Vec<Task>>,
    ready: RefCell<VecDeque<TaskId>>,
    waiting: RefCell<FxHashMap<EffectId, TaskId>>,
    replies: RefCell<FxHashMap<EffectId, Reply>>,
    outputs: RefCell<Vec<Output>>,
    last_effect: Cell<EffectId>,
}

pub struct Executor {
    shared: Rc<Shared>,
    tasks: FxHashMap<TaskId, Task>,
    tasks_by_operation: FxHashMap<OperationId, usize>,
    last_task: TaskId,
}

impl Executor {
    pub fn new(seed: [u8; 16]) -> Self {
        let shared = Rc::new(Shared { seed, ..Shared::default() });
        Self { shared, tasks: FxHashMap::default(), tasks_by_operation: FxHashMap::default(), last_task: 0 }
    }

    pub fn io(&self, operation: OperationId) -> Io {
        let (shared, catalog) = (self.shared.clone(), Catalog::default());
        Io {
            shared,
            operation,
            scratch: false,
            catalog,
            is_traced: false,
            takes_log_as_known: false,
            key: None,
            horizon: None,
            secrets: None,
        }
    }

    pub fn deliver(&mut self, effect: EffectId, reply: Reply) {
        if let Some(task) = self.shared.waiting.borrow_mut().remove(&effect) {
            self.shared.replies.borrow_mut().insert(effect, reply);
            self.shared.ready.borrow_mut().push_back(task);
        }
    }

    /// Polls until every task waits for the driver.
    pub fn run(&mut self, now_ms: u64) -> Vec<Output> {
        self.shared.now_ms.set(now_ms);
        self.adopt_spawned();
        while let Some(id) = self.next_ready() {
            let Some(task) = self.tasks.get_mut(&id) else { continue };
            self.shared.current.set(id);
            let finished = task.future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready();
            self.adopt_spawned();
            if finished {
                self.retire(id);
            }
        }
        self.shared.outputs.take()
    }

    fn next_ready(&self) -> Option<TaskId> {
        self.shared.ready.borrow_mut().pop_front()
    }

    fn adopt_spawned(&mut self) {
        for task in self.shared.spawned.take() {
            self.last_task += 1;
            *self.tasks_by_operation.entry(task.operation).or_default() += 1;
            self.tasks.insert(self.last_task, task);
            self.shared.ready.borrow_mut().push_back(self.last_task);
        }
    }

    fn retire(&mut self, id: TaskId) {
        let Some(Task { operation, .. }) = self.tasks.remove(&id) else { return };
        let remaining = self.tasks_by_operation.entry(operation).or_insert(1);
        *remaining -= 1;
        if *remaining == 0 {
            self.tasks_by_operation.remove(&operation);
            self.shared.outputs.borrow_mut().push(Output::Settled { operation });
        }
    }
}

/// An operation's only way to the outside world.
#[derive(Clone)]
pub struct Io {
    shared: Rc<Shared>,
    operation: OperationId,
    scratch: bool,
    /// What the caller knows of models and hosts. Like the time, it comes with the command and is never stored.
    pub catalog: Catalog,
    /// The driver takes the events for tracing.
    pub is_traced: bool,
    /// The command is a later part of an adapter's call, which has looked for other writers or will have the store do so.
    pub takes_log_as_known: bool,
    /// The command's idempotency key.
    pub key: Option<Rc<CallKey>>,
    /// Reads show no entry after this one.
    pub horizon: Option<u64>,
    /// Present if the driver holds a `secrets` function for this command.
    pub secrets: Option<Rc<Answers>>,
}

/// Puts a suspended task back in line.
pub struct Wake {
    shared: Rc<Shared>,
    task: TaskId,
}

impl Wake {
    pub fn wake(&self) {
        self.shared.ready.borrow_mut().push_back(self.task);
    }
}

/// Forgets an effect that its task has given up, with no search through those of all other sessions.
struct Awaited<'a> {
    shared: &'a Shared,
    id: EffectId,
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        if self.shared.waiting.borrow_mut().remove(&self.id).is_none() {
            self.shared.replies.borrow_mut().remove(&self.id);
        }
    }
}

impl Io {
    /// The same operation, with its storage effects sent to the handle's private store or to the real one.
    pub fn with_scratch(&self, scratch: bool) -> Self {
        Self { scratch, ..self.clone() }
    }

    pub fn operation(&self) -> OperationId {
        self.operation
    }

    pub fn with_key(&self, key: Rc<CallKey>) -> Self {
        Self { key: Some(key), ..self.clone() }
    }

    /// For writes that are not the effect which the command's key stands for.
    pub fn without_key(&self) -> Self {
        Self { key: None, ..self.clone() }
    }

    /// The key, if its receipt has yet to be written.
    pub fn due_key(&self) -> Option<&CallKey> {
        self.key.as_deref().filter(|key| key.is_due.get())
    }

    /// The same operation on a log as it was when `seq` was its last entry. It is for reading.
    pub fn as_of(&self, seq: u64) -> Self {
        Self { horizon: Some(seq), ..self.without_key() }
    }

    /// The same operation, whose driver holds a `secrets` function or does not.
    pub fn with_secrets(&self, has_function: bool) -> Self {
        Self { secrets: has_function.then(Rc::default), ..self.clone() }
    }

    pub fn now_ms(&self) -> u64 {
        self.shared.now_ms.get()
    }

    /// Up to 32 random characters of lower-case base32, five bits each.
    pub fn random_id(&self, length: usize) -> String {
        self.id_at(self.shared.counter.replace(self.shared.counter.get() + 1), length)
    }

    /// An id for a pair of tracing events, if the driver takes them. These count down, so that they change no other id.
    pub fn span_id(&self) -> Option<String> {
        self.is_traced.then(|| self.id_at(!self.shared.spans.replace(self.shared.spans.get() + 1), 16))
    }

    fn id_at(&self, count: u64, length: usize) -> String {
        const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
        // The time tells apart engines that were cloned with their seed, as snapshotted workers are.
        let hash = Sha256::new().chain_update(self.shared.seed).chain_update(count.to_le_bytes());
        let bytes = hash.chain_update(self.now_ms().to_le_bytes()).finalize();
        bytes.iter().take(length).map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
    }

    /// Runs `future` beside the caller. The operation settles only when it has ended.
    pub fn spawn(&self, future: impl Future<Output = ()> + 'static) {
        self.shared.spawned.borrow_mut().push(Task { operation: self.operation, future: Box::pin(future) });
    }

    pub fn emit(&self, event: Event) {
        match json::encode(&event) {
            Ok(json) => self.output(Output::Event { operation: self.operation, json }),
            Err(error) => self.warn(format!("An event was lost. {error}")),
        }
    }

    /// Tells of a fault that does not fail the command.
    pub fn warn(&self, message: impl Into<String>) {
        self.emit(Event::Warning(WarningEvent { message: message.into() }));
    }

    pub async fn perform(&self, effect: Effect) -> Result<Reply, Failure> {
        self.perform_with_id(effect).await.map(|(_, reply)| reply)
    }

    /// Also gives the effect's id, under which the driver keeps a stream.
    pub async fn perform_with_id(&self, effect: Effect) -> Result<(EffectId, Reply), Failure> {
        let id = self.shared.last_effect.get().wrapping_add(1);
        self.shared.last_effect.set(id);
        self.shared.waiting.borrow_mut().insert(id, self.shared.current.get());
        let _awaited = Awaited { shared: &self.shared, id };
        self.output(Output::Effect { operation: self.operation, id, scratch: self.scratch, effect });
        match poll_fn(|_| self.shared.replies.borrow_mut().remove(&id).map_or(Poll::Pending, Poll::Ready)).await {
            Reply::Failed(failure) => Err(failure),
            reply => Ok((id, reply)),
        }
    }

    /// Calls one of the caller's functions, and gives the JSON text of what it returned.
    pub async fn call(
        &self,
        callback: Callback,
        args: impl serde::Serialize,
        request: Option<Request>,
        timeout_ms: Option<u32>,
    ) -> Result<Option<String>, Failure> {
        let args = json::encode(&args).map_err(|error| Failure::new(&error.message))?;
        match self.perform(Effect::Call { callback, args, request, timeout_ms }).await? {
            Reply::Text(json) => Ok(json),
            _ => Err(Failure::unexpected_reply()),
        }
    }

    /// Waits by the driver's timer. False if that was cut short: the caller has aborted, or the driver has no timer.
    pub async fn sleep(&self, delay_ms: u32) -> bool {
        let timer =
            Effect::Call { callback: Callback::Stream, args: "{}".into(), request: None, timeout_ms: Some(delay_ms) };
        self.perform(timer).await.is_err_and(|failure| failure.kind == FailureKind::Timeout)
    }

    /// Ends when the time has passed, and so never if there is no timer. It is for [`first`].
    pub async fn pause(&self, delay_ms: u32) {
        if !self.sleep(delay_ms).await {
            pending().await
        }
    }

    pub fn output(&self, output: Output) {
        self.shared.outputs.borrow_mut().push(output);
    }

    pub(super) fn wake_current(&self) -> Wake {
        Wake { shared: self.shared.clone(), task: self.shared.current.get() }
    }
}

impl Failure {
    pub(crate) fn unexpected_reply() -> Self {
        Self::new("the reply does not fit the effect")
    }

    pub(crate) fn new(message: &str) -> Self {
        Self { kind: FailureKind::Error, message: message.into(), details: None }
    }
}

/// Sets apart work that most commands never reach. It adds nothing to the size of its caller's future, and stays a
/// function of its own, which a JavaScript engine then need not compile at a cold start.
pub fn seldom<'a, T>(work: impl Future<Output = T> + 'a) -> Pin<Box<dyn Future<Output = T> + 'a>> {
    Box::pin(work)
}

/// Runs two futures together, so that the core works on one while a store answers the other. If the first fails, the
/// second is given up, as it may be waiting for input that never comes.
pub async fn both<A, B>(
    first: impl Future<Output = Result<A, Error>>,
    second: impl Future<Output = B>,
) -> Result<(A, B), Error> {
    let (mut first, mut second) = (Box::pin(first), Box::pin(second));
    let mut outcomes = (None, None);
    poll_fn(|context| {
        if outcomes.0.is_none()
            && let Poll::Ready(outcome) = first.as_mut().poll(context)
        {
            outcomes.0 = Some(outcome?);
        }
        if outcomes.1.is_none()
            && let Poll::Ready(outcome) = second.as_mut().poll(context)
        {
            outcomes.1 = Some(outcome);
        }
        match std::mem::take(&mut outcomes) {
            (Some(first), Some(second)) => Poll::Ready(Ok((first, second))),
            partial => {
                outcomes = partial;
                Poll::Pending
            }
        }
    })
    .await
}

/// Runs two futures until one ends, and gives up the other. Neither may be waiting for a lock.
pub async fn first(one: impl Future<Output = ()>, other: impl Future<Output = ()>) {
    let (mut one, mut other) = (pin!(one), pin!(other));
    poll_fn(
        |context| if one.as_mut().poll(context).is_ready() { Poll::Ready(()) } else { other.as_mut().poll(context) },
    )
    .await;
}

/// Runs the futures together, within the calling task.
pub async fn join_all<F: Future<Output = ()>>(futures: impl IntoIterator<Item = F>) {
    let mut running: Vec<_> = futures.into_iter().map(Box::pin).collect();
    poll_fn(|context| {
        running.retain_mut(|future| future.as_mut().poll(context).is_pending());
        if running.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}
