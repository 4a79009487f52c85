//! The answer under way, where any process can see it: a cache beside the log, with a lease.
//!
//! One writer at a time keeps a [notice](notice) in the store. Followers poll it together with the log, which has the
//! last word.

pub mod claim;
pub mod feed;
pub mod follower;
pub mod notice;
pub mod writer;

/// Text is written, and read by followers, at most this often.
pub const TICK_MS: u32 = 200;
/// A writer with nothing to say renews its notice this often.
const HEARTBEAT_MS: u64 = 2_500;
/// A writer that has given no sign of life for this long is taken for dead.
pub const LEASE_MS: u64 = 10_000;

/// How long a sign of life that another clock has dated `time` is still good for. A date that is out by a whole lease,
/// either way, says nothing.
fn lease_left(now_ms: u64, time: u64) -> u64 {
    LEASE_MS.saturating_sub(now_ms.abs_diff(time))
}
