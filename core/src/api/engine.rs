//! Commands in, effects out.

use std::cell::RefCell;
use std::rc::Rc;

use super::dispatch;
use super::handles::{HandleSlot, Handles, Relays};
use crate::effect::{EffectId, Executor, HandleId, OperationId, Output, Reply};
use crate::model::catalog::Catalog;

/// Holds open sessions and runs commands on them.
///
/// A driver calls [`start`](Self::start), performs each effect among the outputs, and hands each reply to
/// [`resume`](Self::resume), until the operation has settled. Any number of operations may be under way.
pub struct Engine {
    executor: Executor,
    handles: Handles,
    relays: Relays,
    last_catalog: Rc<RefCell<Catalog>>,
}

impl Engine {
    /// `seed` must be fresh randomness: every id that the engine makes comes from it.
    pub fn new(seed: [u8; 16]) -> Self {
        Self {
            executor: Executor::new(seed),
            handles: Handles::default(),
            relays: Relays::default(),
            last_catalog: Rc::default(),
        }
    }

    /// Begins `command` on `handle` with the JSON object `args`. Each [`Command`](super::Command) gives both.
    pub fn start(
        &mut self,
        operation: OperationId,
        handle: HandleId,
        command: &str,
        args: String,
        now_ms: u64,
    ) -> Vec<Output> {
        let (io, command) = (self.executor.io(operation), command.to_owned());
        let (handles, relays) = (self.handles.clone(), self.relays.clone());
        let slot = HandleSlot { handles, relays, id: handle, last_catalog: self.last_catalog.clone() };
        io.clone().spawn(async move {
            io.output(match dispatch::run(&slot, &io, &command, args).await {
                Ok((json, request)) => Output::Done { operation, json, request },
                Err(error) => Output::Failed { operation, error },
            });
        });
        self.executor.run(now_ms)
    }

    /// Hands back the outcome of an effect. A reply that nothing waits for is ignored.
    pub fn resume(&mut self, effect: EffectId, reply: Reply, now_ms: u64) -> Vec<Output> {
        self.executor.deliver(effect, reply);
        self.executor.run(now_ms)
    }
}
