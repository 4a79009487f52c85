//! How a command reaches the outside world: it asks for an effect, and is suspended until the driver replies.

mod io;
mod lock;
mod protocol;
mod search_index;
mod signal;
mod store_call;

pub use io::{Executor, Io, both, first, join_all, seldom};
pub use lock::{Guard, Lock};
pub use protocol::{
    Callback, Card, Cards, Effect, EffectId, Failure, FailureKind, HandleId, OperationId, Output, Page, Reply,
    StoreLimits,
};
pub use search_index::{IndexPart, IndexedLog, LogPosition};
pub use signal::Signal;
pub use store_call::{CardChange, Replacement, StoreCall};
