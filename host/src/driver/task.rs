//! The loop: commands and replies go into one instance, and its effects run side by side.

use std::collections::{HashMap, VecDeque};
use std::future::ready;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;
use turnlog_core::protocol::{OperationId, Output};
use turnlog_core::{Code, Error};
use turnlog_stores::AnyStore;

use super::operation::{Operation, Surroundings};
use super::{Arguments, Completion, CurrentFunctions, Functions, Hooks};
use crate::Turnlog;
use crate::engine::{Input, Instance};

type CompletionSender = oneshot::Sender<Result<Completion, Error>>;

struct Command {
    name: String,
    args: String,
    hooks: Hooks,
    outcome: CompletionSender,
}

#[derive(Clone, Copy)]
struct Status {
    memory_bytes: usize,
    is_settled: bool,
}

/// The way to one instance. It ends when every clone is dropped and every operation has settled.
#[derive(Clone)]
pub struct Driver {
    commands: mpsc::UnboundedSender<Command>,
    status: watch::Receiver<Status>,
    closing: CancellationToken,
}

impl Driver {
    pub fn spawn(log: &Turnlog, functions: CurrentFunctions, scratch: AnyStore) -> Result<Self, Error> {
        let instance = log.engine.instantiate()?;
        let (commands, received) = mpsc::unbounded_channel();
        let (report, status) = watch::channel(Status { memory_bytes: instance.memory_bytes(), is_settled: true });
        let closing = CancellationToken::new();
        let surroundings = Arc::new(Surroundings { log: log.clone(), functions, scratch, closing: closing.clone() });
        let (queued, operations, effects) = Default::default();
        let task = Task { surroundings, queued, operations, last_operation: 0, effects, configuring: None };
        tokio::spawn(task.run(instance, received, report));
        Ok(Self { commands, status, closing })
    }

    pub async fn run(&self, name: String, args: String, hooks: Hooks) -> Result<Completion, Error> {
        let (outcome, received) = oneshot::channel();
        // If the loop has ended, the command is dropped, and the wait below says so.
        let _ = self.commands.send(Command { name, args, hooks, outcome });
        let stopped = "The engine stopped before this command ran. Try again: the session reopens from the store.";
        received.await.unwrap_or_else(|_| Err(Error::new(Code::EngineFailed, stopped)))
    }

    /// Waits for the work that commands have left in the background.
    pub async fn settled(&self) {
        let _ = self.status.clone().wait_for(|status| status.is_settled).await;
    }

    pub fn is_settled(&self) -> bool {
        self.has_failed() || self.status.borrow().is_settled
    }

    pub fn abort_callbacks(&self) {
        self.closing.cancel();
    }

    pub fn has_failed(&self) -> bool {
        self.commands.is_closed()
    }

    pub fn memory_bytes(&self) -> usize {
        if self.has_failed() { 0 } else { self.status.borrow().memory_bytes }
    }
}

struct Running {
    operation: Arc<Operation>,
    outcome: Option<CompletionSender>,
}

struct Task {
    surroundings: Arc<Surroundings>,
    /// The commands that have come and not begun.
    queued: VecDeque<Command>,
    operations: HashMap<OperationId, Running>,
    last_operation: OperationId,
    effects: FuturesUnordered<BoxFuture<'static, Input>>,
    /// The `configure` under way, with the functions that it brings. Later commands wait for it, so that none sees the
    /// new settings with the old functions.
    configuring: Option<(OperationId, Functions)>,
}

impl Task {
    async fn run(
        mut self,
        mut instance: Instance,
        mut commands: mpsc::UnboundedReceiver<Command>,
        status: watch::Sender<Status>,
    ) {
        let error = loop {
            let Some(input) = self.next_input(&mut commands).await else { return };
            let outputs = match instance.step(input).await {
                Ok(outputs) => outputs,
                Err(error) => break error,
            };
            // The status goes out before the results, so that a caller with a result never reads an older status.
            let settling = outputs.iter().filter(|output| matches!(output, Output::Settled { .. })).count();
            let is_settled = settling == self.operations.len();
            status.send_replace(Status { memory_bytes: instance.memory_bytes(), is_settled });
            outputs.into_iter().for_each(|output| self.dispatch(output));
        };
        drop((instance, commands));
        // Writes that have begun end before anybody hears of the failure and reopens the session.
        self.surroundings.closing.cancel();
        while self.effects.next().await.is_some() {}
        for running in self.operations.values_mut() {
            running.finish(Err(error.clone()));
        }
    }

    /// `None` once there is no more work, and nobody who could bring any.
    async fn next_input(&mut self, commands: &mut mpsc::UnboundedReceiver<Command>) -> Option<Input> {
        loop {
            // A dropped call still records what it had said or begun. That must come before the caller's next call.
            if !self.queued.is_empty()
                && self.configuring.is_none()
                && !self.operations.values().any(Running::is_abandoned)
                && let Some(command) = self.queued.pop_front()
            {
                return Some(self.begin(command));
            }
            tokio::select! {
                Some(reply) = self.effects.next() => return Some(reply),
                Some(command) = commands.recv() => self.queued.push_back(command),
                else => return None,
            }
        }
    }

    fn begin(&mut self, Command { name, mut args, mut hooks, outcome }: Command) -> Input {
        self.last_operation = self.last_operation.wrapping_add(1);
        if let Some(change) = hooks.change.take()
            && let Ok(given) = Arguments::parse(&args)
        {
            let functions = change.applied_to(&self.surroundings.functions.get());
            args = given.with("functions", functions.declaration(&self.surroundings.log)).text();
            self.configuring = Some((self.last_operation, functions));
        }
        let operation = Arc::new(Operation::new(self.surroundings.clone(), hooks));
        self.operations.insert(self.last_operation, Running { operation, outcome: Some(outcome) });
        Input::Start { operation: self.last_operation, command: name, args }
    }

    fn dispatch(&mut self, output: Output) {
        let (Output::Effect { operation: id, .. }
        | Output::Event { operation: id, .. }
        | Output::Done { operation: id, .. }
        | Output::Failed { operation: id, .. }
        | Output::Settled { operation: id }) = output;
        let Some(running) = self.operations.get_mut(&id) else { return };
        let has_ended = matches!(output, Output::Done { .. } | Output::Failed { .. });
        if let Some((_, functions)) = self.configuring.take_if(|(own, _)| *own == id && has_ended)
            && matches!(output, Output::Done { .. })
        {
            self.surroundings.functions.set(functions);
        }
        match output {
            Output::Effect { id, scratch, effect, .. } => {
                let operation = running.operation.clone();
                let perform =
                    async move { Input::Resume { effect: id, reply: operation.perform(id, scratch, effect).await } };
                let mut perform = Box::pin(perform);
                // Begun at once, so that a store works on it while the instance takes the replies that are waiting.
                match perform.as_mut().now_or_never() {
                    Some(reply) => self.effects.push(Box::pin(ready(reply))),
                    None => self.effects.push(perform),
                }
            }
            Output::Event { json, .. } => running.operation.emit(json),
            Output::Done { json, request, .. } => running.finish(Ok(running.operation.completion(json, request))),
            Output::Failed { error, .. } => running.finish(Err(error)),
            Output::Settled { .. } => {
                running.operation.settled.cancel();
                self.operations.remove(&id);
            }
        }
    }
}

impl Running {
    /// Whether the caller has dropped it, and it has no result yet.
    fn is_abandoned(&self) -> bool {
        self.outcome.as_ref().is_some_and(CompletionSender::is_closed)
    }

    fn finish(&mut self, result: Result<Completion, Error>) {
        if let Some(outcome) = self.outcome.take() {
            // A caller that has gone away needs no answer.
            let _ = outcome.send(result);
        }
    }
}
