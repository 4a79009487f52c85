//! The core as native code, with no memory cap and no deadline.
//!
//! A core cannot move between threads, so each has its own. That also keeps a panic to one session.

use std::sync::mpsc;
use std::thread;

use tokio::sync::oneshot;
use turnlog_core::Error;
use turnlog_core::protocol::Output;

use super::{HANDLE, Input, failed};

/// Native memory is not measured by session, so a budget counts each at this size.
pub const ASSUMED_BYTES: usize = 2 << 20;

struct Step {
    input: Input,
    now_ms: u64,
    outputs: oneshot::Sender<Vec<Output>>,
}

pub struct Instance {
    steps: mpsc::Sender<Step>,
}

impl Instance {
    pub fn new(seed: [u8; 16]) -> Result<Self, Error> {
        let (steps, received) = mpsc::channel();
        thread::Builder::new()
            .name("turnlog-core".into())
            .spawn(move || run(seed, received))
            .map_err(|error| failed(format!("The engine's thread did not start: {error}.")))?;
        Ok(Self { steps })
    }

    pub async fn step(&mut self, input: Input, now_ms: u64) -> Result<Vec<Output>, Error> {
        let (outputs, received) = oneshot::channel();
        // If the thread has ended, the step is dropped, and the wait below says so.
        let _ = self.steps.send(Step { input, now_ms, outputs });
        received.await.map_err(|_| failed("The engine panicked, which is a bug. What was stored is safe."))
    }
}

fn run(seed: [u8; 16], steps: mpsc::Receiver<Step>) {
    let mut core = turnlog_core::Engine::new(seed);
    for Step { input, now_ms, outputs } in steps {
        let _ = outputs.send(match input {
            Input::Start { operation, command, args } => core.start(operation, HANDLE, &command, args, now_ms),
            Input::Resume { effect, reply } => core.resume(effect, reply, now_ms),
        });
    }
}
