//! The core as a module that imports nothing, so that it can reach nothing but its own memory.
//!
//! The host calls `reserve`, writes a postcard envelope there, and calls `init`, `start` or `resume`. The last two
//! return where the postcard list of outputs lies: its address in the high 32 bits and its length in the low.
//! An envelope that does not decode is the host's bug, and traps.

use std::cell::RefCell;

use turnlog_core::Engine;
use turnlog_core::protocol::{EffectId, HandleId, OperationId, Output, Reply};

/// Quicker than the standard allocator.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

thread_local! {
    static ENGINE: RefCell<Option<Engine>> = const { RefCell::new(None) };
    static MAILBOX: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Makes room for the next envelope, and frees the last outputs.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(length: usize) -> *mut u8 {
    drop(MAILBOX.take());
    MAILBOX.set(vec![0; length]);
    MAILBOX.with_borrow_mut(Vec::as_mut_ptr)
}

/// The envelope is the engine's seed.
#[unsafe(no_mangle)]
pub extern "C" fn init() {
    let seed = MAILBOX.take().try_into().expect("a seed of 16 bytes");
    ENGINE.set(Some(Engine::new(seed)));
}

/// The envelope is `(operation, handle, command, args)`.
#[unsafe(no_mangle)]
pub extern "C" fn start(now_ms: u64) -> u64 {
    let (operation, handle, command, args): (OperationId, HandleId, String, String) =
        postcard::from_bytes(&MAILBOX.take()).expect("a command");
    step(|engine| engine.start(operation, handle, &command, args, now_ms))
}

/// The envelope is `(effect, reply)`.
#[unsafe(no_mangle)]
pub extern "C" fn resume(now_ms: u64) -> u64 {
    let (effect, reply): (EffectId, Reply) = postcard::from_bytes(&MAILBOX.take()).expect("a reply");
    step(|engine| engine.resume(effect, reply, now_ms))
}

fn step(call: impl FnOnce(&mut Engine) -> Vec<Output>) -> u64 {
    let outputs = ENGINE.with_borrow_mut(|engine| call(engine.as_mut().expect("a call of init")));
    // Memory never shrinks, so a buffer that doubles its way up would cost the instance for good.
    let length = postcard::serialize_with_flavor(&outputs, postcard::ser_flavors::Size::default()).expect("plain data");
    let mut bytes = vec![0; length];
    postcard::to_slice(&outputs, &mut bytes).expect("plain data");
    MAILBOX.set(bytes);
    MAILBOX.with_borrow(|bytes| (bytes.as_ptr() as u64) << 32 | bytes.len() as u64)
}
