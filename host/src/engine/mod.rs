//! The two ways to run the core, behind one interface.

mod cache;
mod native;
mod wasm;

use std::time::Duration;

use turnlog_core::protocol::{EffectId, HandleId, OperationId, Output, Reply};
use turnlog_core::{Code, Error};

/// Every instance holds at most one session.
const HANDLE: HandleId = 1;

/// What one sandboxed instance may use.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub memory_bytes: usize,
    /// For each step. Waiting for a store or a model does not count.
    pub deadline: Duration,
}

/// How long the process will run.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stay {
    /// It runs the compiled guest straight from its file.
    Brief,
    /// It keeps its own copy, whatever becomes of the cache.
    #[default]
    Long,
}

pub enum Input {
    Start { operation: OperationId, command: &'static str, args: String },
    Resume { effect: EffectId, reply: Reply },
}

/// Makes instances.
#[derive(Clone)]
pub enum Engine {
    Wasm(wasm::Guest),
    Native,
}

impl Engine {
    /// `on_compile` hears of the seconds that the first run takes.
    pub fn wasm(limits: Limits, stay: Stay, on_compile: impl FnOnce()) -> Result<Self, Error> {
        wasm::Guest::load(limits, stay, on_compile).map(Self::Wasm)
    }

    pub fn instantiate(&self) -> Result<Instance, Error> {
        let mut seed = [0; 16];
        getrandom::fill(&mut seed).map_err(|error| failed(format!("The system gave no randomness: {error}.")))?;
        match self {
            Self::Wasm(guest) => guest.instantiate(seed).map(Box::new).map(Instance::Wasm),
            Self::Native => native::Instance::new(seed).map(Instance::Native),
        }
    }
}

/// One running core. After an error it is of no further use.
pub enum Instance {
    Wasm(Box<wasm::Instance>),
    Native(native::Instance),
}

impl Instance {
    pub async fn step(&mut self, input: Input) -> Result<Vec<Output>, Error> {
        let now_ms = crate::calendar::now_ms();
        match self {
            Self::Wasm(instance) => instance.step(input, now_ms),
            Self::Native(instance) => instance.step(input, now_ms).await,
        }
    }

    pub fn memory_bytes(&self) -> usize {
        match self {
            Self::Wasm(instance) => instance.memory_bytes(),
            Self::Native(_) => native::ASSUMED_BYTES,
        }
    }
}

fn failed(message: impl Into<String>) -> Error {
    Error::new(Code::EngineFailed, message)
}
