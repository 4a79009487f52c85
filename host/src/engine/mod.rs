//! The two ways to run the core, behind one interface.

#[cfg(feature = "sandbox")]
mod cache;
mod native;
#[cfg(feature = "sandbox")]
mod sandbox;

use std::time::SystemTime;

use turnlog_core::protocol::{EffectId, HandleId, OperationId, Output, Reply};
use turnlog_core::{Code, Error};

#[cfg(feature = "sandbox")]
pub use self::sandbox::{Sandbox, SandboxOptions};

/// Every instance holds at most one session.
const HANDLE: HandleId = 1;

pub enum Input {
    Start { operation: OperationId, command: String, args: String },
    Resume { effect: EffectId, reply: Reply },
}

/// Makes instances.
#[derive(Clone)]
pub enum Engine {
    Native,
    #[cfg(feature = "sandbox")]
    Sandbox(Sandbox),
}

impl Engine {
    pub fn instantiate(&self) -> Result<Instance, Error> {
        let mut seed = [0; 16];
        getrandom::fill(&mut seed).map_err(|error| failed(format!("The system gave no randomness: {error}.")))?;
        match self {
            Self::Native => native::Instance::new(seed).map(Instance::Native),
            #[cfg(feature = "sandbox")]
            Self::Sandbox(sandbox) => sandbox.instantiate(seed).map(Box::new).map(Instance::Sandbox),
        }
    }
}

/// One running core. After an error it is of no further use.
pub enum Instance {
    Native(native::Instance),
    #[cfg(feature = "sandbox")]
    Sandbox(Box<sandbox::Instance>),
}

impl Instance {
    pub async fn step(&mut self, input: Input) -> Result<Vec<Output>, Error> {
        let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        match self {
            Self::Native(instance) => instance.step(input, now_ms).await,
            #[cfg(feature = "sandbox")]
            Self::Sandbox(instance) => instance.step(input, now_ms).await,
        }
    }

    pub fn memory_bytes(&self) -> usize {
        match self {
            Self::Native(_) => native::ASSUMED_BYTES,
            #[cfg(feature = "sandbox")]
            Self::Sandbox(instance) => instance.memory_bytes(),
        }
    }
}

fn failed(message: impl Into<String>) -> Error {
    Error::new(Code::EngineFailed, message)
}
