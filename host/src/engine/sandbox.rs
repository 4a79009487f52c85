//! The core inside wasmtime. wasm/guest describes the ABI.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use serde::Serialize;
use tokio::runtime::{Handle, RuntimeFlavor};
use turnlog_core::Error;
use turnlog_core::protocol::{Output, Reply};
use wasmtime::{Config, Memory, Module, Store, StoreLimits, StoreLimitsBuilder, Trap, TypedFunc, UpdateDeadline};

use super::{HANDLE, Input, cache, failed};

static GUEST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/guest.wasm"));

/// How often a running guest is checked against its deadline.
const TICK: Duration = Duration::from_millis(20);
/// A step with more input than this, or in an instance with more memory, is expected to be long.
const SHORT_INPUT_BYTES: usize = 128 << 10;
const SHORT_INSTANCE_BYTES: usize = 16 << 20;

/// What each instance of a [`Sandbox`] may use, and where the compiled core is kept.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SandboxOptions {
    /// The cap on an instance's memory. 512 MB by default.
    pub memory_bytes: usize,
    /// How long an instance may compute without a pause. Waiting for a store or a model does not count. 30 seconds by
    /// default.
    pub deadline: Duration,
    /// Keeps the compiled core between runs, which saves some seconds at each start.
    pub cache_folder: Option<PathBuf>,
    /// Runs the compiled core straight from its file instead of a copy. That starts sooner, but crashes if the file is
    /// overwritten meanwhile, so it suits a process that ends soon.
    pub map_cache: bool,
    /// Called before the core is compiled.
    pub on_compile: fn(),
}

impl Default for SandboxOptions {
    fn default() -> Self {
        let deadline = Duration::from_secs(30);
        Self { memory_bytes: 512 << 20, deadline, cache_folder: None, map_cache: false, on_compile: || {} }
    }
}

/// The core as WebAssembly that imports nothing, for sessions whose content nobody vouches for.
///
/// Each session gets an instance with a memory cap and a deadline. One that passes either fails its calls with
/// `engine_failed`, and reopens from the store at the next.
#[derive(Clone)]
pub struct Sandbox {
    module: Module,
    limits: Limits,
}

#[derive(Clone, Copy)]
struct Limits {
    memory_bytes: usize,
    deadline: Duration,
}

impl Sandbox {
    /// Loads the core from the cache, or blocks for some seconds to compile it.
    pub fn new(options: &SandboxOptions) -> Result<Self, Error> {
        let mut config = Config::new();
        // Without what only a backtrace needs, the compiled guest is smaller and loads sooner.
        config.epoch_interruption(true).wasm_backtrace_max_frames(None).generate_address_map(false);
        let engine = wasmtime::Engine::new(&config);
        let module = engine.and_then(|engine| cache::module(&engine, GUEST, options)).map_err(cannot_start)?;
        let ticking = module.engine().weak();
        thread::spawn(move || {
            while ticking.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                thread::sleep(TICK);
            }
        });
        Ok(Self { module, limits: Limits { memory_bytes: options.memory_bytes, deadline: options.deadline } })
    }

    pub(super) fn instantiate(&self, seed: [u8; 16]) -> Result<Instance, Error> {
        Instance::new(self, seed).map_err(cannot_start)
    }
}

fn cannot_start(error: wasmtime::Error) -> Error {
    failed(format!("The sandbox did not start: {error:#}. Allow it more memory, or use --engine native."))
}

struct Allowance {
    memory: StoreLimits,
    step_began: Instant,
}

pub struct Instance {
    store: Store<Allowance>,
    limits: Limits,
    memory: Memory,
    reserve: TypedFunc<u32, u32>,
    start: TypedFunc<u64, u64>,
    resume: TypedFunc<u64, u64>,
}

impl Instance {
    fn new(sandbox: &Sandbox, seed: [u8; 16]) -> wasmtime::Result<Self> {
        let limits = sandbox.limits;
        let memory = StoreLimitsBuilder::new().memory_size(limits.memory_bytes).trap_on_grow_failure(true).build();
        let mut store = Store::new(sandbox.module.engine(), Allowance { memory, step_began: Instant::now() });
        store.limiter(|allowance| &mut allowance.memory);
        store.epoch_deadline_callback(move |store| Ok(on_tick(store.data().step_began.elapsed(), limits.deadline)));
        store.set_epoch_deadline(1);
        let exports = wasmtime::Instance::new(&mut store, &sandbox.module, &[])?;
        let init = exports.get_typed_func::<(), ()>(&mut store, "init")?;
        let mut instance = Self {
            limits,
            memory: exports.get_memory(&mut store, "memory").ok_or_else(|| wasmtime::Error::msg("no memory"))?,
            reserve: exports.get_typed_func(&mut store, "reserve")?,
            start: exports.get_typed_func(&mut store, "start")?,
            resume: exports.get_typed_func(&mut store, "resume")?,
            store,
        };
        instance.write(&seed)?;
        init.call(&mut instance.store, ())?;
        Ok(instance)
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory.data_size(&self.store)
    }

    pub async fn step(&mut self, input: Input, now_ms: u64) -> Result<Vec<Output>, Error> {
        self.store.data_mut().step_began = Instant::now();
        self.store.set_epoch_deadline(1);
        let is_long = input_bytes(&input) > SHORT_INPUT_BYTES || self.memory_bytes() > SHORT_INSTANCE_BYTES;
        let call = || self.call(input, now_ms);
        let outcome = if is_long && has_other_workers() { tokio::task::block_in_place(call) } else { call() };
        if is_long || self.store.data().step_began.elapsed() >= TICK {
            // The runtime does not wait for a thread that has given up its worker. If it has shut down meanwhile, the
            // task must end here, since its next timer would panic.
            tokio::task::yield_now().await;
        }
        outcome.map_err(|error| self.explain(&error))
    }

    fn call(&mut self, input: Input, now_ms: u64) -> wasmtime::Result<Vec<Output>> {
        let place = match input {
            Input::Start { operation, command, args } => {
                self.write(&(operation, HANDLE, command, args))?;
                self.start.call(&mut self.store, now_ms)?
            }
            Input::Resume { effect, reply } => {
                self.write(&(effect, reply))?;
                self.resume.call(&mut self.store, now_ms)?
            }
        };
        let (address, length) = ((place >> 32) as usize, place as u32 as usize);
        let bytes = self.memory.data(&self.store).get(address..).and_then(|rest| rest.get(..length));
        Ok(postcard::from_bytes(bytes.unwrap_or_default())?)
    }

    /// Serialises straight into the guest's memory, as a page of records is too large to copy twice.
    fn write(&mut self, envelope: &impl Serialize) -> wasmtime::Result<()> {
        let length: usize = postcard::serialize_with_flavor(envelope, postcard::ser_flavors::Size::default())?;
        let address = self.reserve.call(&mut self.store, length.try_into()?)? as usize;
        let room = self.memory.data_mut(&mut self.store).get_mut(address..).and_then(|rest| rest.get_mut(..length));
        postcard::to_slice(envelope, room.unwrap_or_default())?;
        Ok(())
    }

    fn explain(&self, error: &wasmtime::Error) -> Error {
        let Limits { memory_bytes, deadline } = self.limits;
        let cause = match error.downcast_ref::<Trap>() {
            Some(Trap::Interrupt) => format!("ran past its deadline of {} ms (--deadline-ms)", deadline.as_millis()),
            // The limiter's refusal has no type of its own.
            None if format!("{error:#}").contains("growing memory") => {
                format!("needed more than its {} MB of memory (--session-memory-mb)", memory_bytes >> 20)
            }
            _ => format!("stopped, which is a bug ({error:#})"),
        };
        failed(format!("The engine {cause}. What was stored is safe, and the session reopens from it."))
    }
}

fn input_bytes(input: &Input) -> usize {
    match input {
        Input::Start { args: text, .. } | Input::Resume { reply: Reply::Text(Some(text)), .. } => text.len(),
        Input::Resume { reply: Reply::Page(Some(page)), .. } => page.records.iter().map(String::len).sum(),
        Input::Resume { reply: Reply::Bytes(Some(bytes)), .. } => bytes.len(),
        Input::Resume { .. } => 0,
    }
}

fn has_other_workers() -> bool {
    Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread
}

fn on_tick(elapsed: Duration, deadline: Duration) -> UpdateDeadline {
    if elapsed >= deadline {
        return UpdateDeadline::Interrupt;
    }
    if elapsed >= TICK && has_other_workers() {
        // Most steps take microseconds, so they run in place. A long one lets another thread take over the rest of
        // this worker's tasks, and other sessions do not wait for it.
        tokio::task::block_in_place(|| thread::sleep(Duration::from_micros(200)));
    }
    UpdateDeadline::Continue(1)
}
