//! The store as requests reach it: each tenant has a few calls under way at most, and none waits for ever.
//!
//! Some calls rightly take long, such as a purge, and keep others waiting too. So a slow call has the store asked
//! whether it answers at all, and only an ordinary call that nothing was in the way of has a deadline.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::{sleep, timeout};
use turnlog::store::AnyStore;
use turnlog::{Address, Code, Error};
use turnlog_core::protocol::{Effect, Failure, FailureKind, Reply, StoreCall};

use super::observe;
use super::work::SMALL_BYTES;

/// Half of the connections to Postgres.
const TENANT_READS_MAX: usize = 8;
/// Writes that wait together share a commit.
const TENANT_WRITES_MAX: usize = 64;
const TENANT_LONG_CALLS_MAX: usize = 2;
/// One less than SQLite's readers.
const LONG_CALLS_MAX: usize = 3;
/// A write gets a second more for each so many bytes.
const WRITTEN_BYTES_PER_SECOND: usize = 1 << 20;
/// A probe's write that takes longer is taken to stand in line, as behind a purge.
const PROBE_WRITE_WAIT: Duration = Duration::from_millis(250);

pub struct Watchdog {
    store: AnyStore,
    timeout: Duration,
    long_calls: Semaphore,
    /// No call has been answered for the whole of a probe.
    is_silent: watch::Sender<bool>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    answered_at: Option<Instant>,
    /// When a long call was last seen to be under way.
    occupied_at: Option<Instant>,
    probe: Option<Shared<BoxFuture<'static, bool>>>,
    is_unwell: bool,
}

impl Watchdog {
    pub fn new(store: AnyStore, timeout: Duration) -> Arc<Self> {
        let (is_silent, state) = Default::default();
        Arc::new(Self { store, timeout, long_calls: Semaphore::new(LONG_CALLS_MAX), is_silent, state })
    }

    /// For one more tenant.
    pub fn share(self: &Arc<Self>) -> TenantStore {
        let [reads, writes, long_calls] =
            [TENANT_READS_MAX, TENANT_WRITES_MAX, TENANT_LONG_CALLS_MAX].map(Semaphore::new);
        TenantStore { watchdog: self.clone(), reads, writes, long_calls }
    }

    /// Asks the store. Anybody may cause this, so the reason for a failure goes to the log alone.
    pub async fn check(self: &Arc<Self>) -> Result<(), Error> {
        let unwell = || {
            Error::new(
                Code::StoreFailed,
                "The store does not answer, or takes no writes. Try again; the server's log says more.",
            )
        };
        self.probe().await.then_some(()).ok_or_else(unwell)
    }

    /// While the store is silent every call fails at once, so a request first finds out whether it is back.
    pub async fn check_if_silent(self: &Arc<Self>) -> Result<(), Error> {
        let is_silent = *self.is_silent.borrow();
        if is_silent { self.check().await } else { Ok(()) }
    }

    /// All who ask at one time share one probe.
    fn probe(self: &Arc<Self>) -> Shared<BoxFuture<'static, bool>> {
        let start = || tokio::spawn(self.clone().run_probe()).map(|is_well| is_well.unwrap_or(false)).boxed().shared();
        self.state().probe.get_or_insert_with(start).clone()
    }

    async fn run_probe(self: Arc<Self>) -> bool {
        let (began, address) = (Instant::now(), Address { tenant: None, workspace: None, thread: "readyz".into() });
        let mut reply = timeout(self.timeout, self.store.perform(read_head(address.clone()))).await.ok();
        if matches!(reply, Some(Reply::Page(_))) {
            reply = timeout(PROBE_WRITE_WAIT, self.store.perform(write_nothing(address))).await.ok().or(reply);
        }
        let mut state = self.state();
        // A probe may also be late because it stood in line.
        let is_silent = reply.is_none() && state.answered_at < Some(began);
        let reason = match reply {
            Some(Reply::Failed(failure)) => Some(failure.message),
            _ => is_silent.then(|| no_answer(self.timeout)),
        };
        state.probe = None;
        self.is_silent.send_if_modified(|was_silent| std::mem::replace(was_silent, is_silent) != is_silent);
        let has_changed = std::mem::replace(&mut state.is_unwell, reason.is_some()) != reason.is_some();
        drop(state);
        if has_changed {
            observe::log_event(if reason.is_some() { "store_unwell" } else { "store_well" }, reason.as_deref());
        }
        reason.is_none()
    }

    /// The store, for a call that is no tenant's.
    pub fn store(self: &Arc<Self>) -> AnyStore {
        let watchdog = self.clone();
        self.store.intercepted(move |effect| {
            let watchdog = watchdog.clone();
            async move { watchdog.perform(effect).await }
        })
    }

    async fn perform(self: &Arc<Self>, effect: Effect) -> Reply {
        let (is_long, allowed) = (may_take_long(&effect), self.timeout + writing_time(&effect));
        let mut is_silent = self.is_silent.subscribe();
        let waited = tokio::select! {
            biased;
            _ = is_silent.wait_for(|is_silent| *is_silent) => self.timeout,
            reply = self.store.perform(effect) => {
                if !matches!(reply, Reply::Failed(_)) {
                    self.state().answered_at = Some(Instant::now());
                }
                return reply;
            }
            () = self.keep_probing(is_long) => self.timeout,
            () = self.overdue(allowed), if !is_long => allowed,
        };
        Reply::Failed(Failure { kind: FailureKind::Timeout, message: no_answer(waited), details: None })
    }

    /// Never ends.
    async fn keep_probing(self: &Arc<Self>, is_long: bool) {
        loop {
            sleep(self.timeout / 5).await;
            if is_long {
                self.state().occupied_at = Some(Instant::now());
            }
            drop(self.probe());
        }
    }

    async fn overdue(&self, allowed: Duration) {
        loop {
            let began = Instant::now();
            sleep(allowed).await;
            if self.state().occupied_at < Some(began) {
                return;
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct TenantStore {
    watchdog: Arc<Watchdog>,
    reads: Semaphore,
    writes: Semaphore,
    long_calls: Semaphore,
}

/// The right to have one call under way.
pub struct Turn<'a> {
    _own: SemaphorePermit<'a>,
    _of_all: Option<SemaphorePermit<'a>>,
}

impl TenantStore {
    pub async fn perform(&self, effect: Effect) -> Reply {
        self.perform_in(&self.turn(&effect).await, effect).await
    }

    pub async fn turn(&self, effect: &Effect) -> Turn<'_> {
        let (own, of_all) = match effect {
            // Purges that wait together share a run, and take no connection.
            _ if is_purge(effect) => (&self.writes, None),
            _ if is_optional(effect) => (&self.long_calls, Some(&self.watchdog.long_calls)),
            Effect::Append { .. } | Effect::Put { .. } | Effect::Delete { .. } => (&self.writes, None),
            _ => (&self.reads, None),
        };
        let _own = own.acquire().await.expect("it is never closed");
        let _of_all = match of_all {
            Some(of_all) => of_all.acquire().await.ok(),
            None => None,
        };
        Turn { _own, _of_all }
    }

    pub async fn perform_in(&self, _turn: &Turn<'_>, effect: Effect) -> Reply {
        self.watchdog.perform(effect).await
    }
}

/// The cheapest read: it gives the log's id and head, and no record.
pub fn read_head(address: Address) -> Effect {
    Effect::Read { address, from: u32::MAX.into(), count: 1, max_bytes: 1 }
}

/// Changes nothing, since no log has this id. A database that is read-only still refuses it.
fn write_nothing(address: Address) -> Effect {
    Effect::Put { address, log_id: "readyz".into(), name: "readyz".into(), value: String::new(), durable: false }
}

/// A `StoreCall` travels as a name that is JSON, and may be too large to parse for this.
fn is_optional(effect: &Effect) -> bool {
    matches!(effect, Effect::Get { name, .. } if name.starts_with('{'))
}

fn is_purge(effect: &Effect) -> bool {
    let Effect::Get { name, .. } = effect else { return false };
    name.len() <= SMALL_BYTES && matches!(StoreCall::from_name(name), Some(Ok(StoreCall::Purge {})))
}

/// These take as long as the session or the store is large.
fn may_take_long(effect: &Effect) -> bool {
    is_optional(effect) || matches!(effect, Effect::List { .. } | Effect::Delete { .. })
}

fn writing_time(effect: &Effect) -> Duration {
    let bytes = match effect {
        Effect::Append { records, .. } => records.iter().map(String::len).sum(),
        Effect::Put { value, .. } => value.len(),
        _ => 0,
    };
    Duration::from_secs((bytes / WRITTEN_BYTES_PER_SECOND) as u64)
}

fn no_answer(waited: Duration) -> String {
    format!("it gave no answer in {} ms (--store-timeout-ms)", waited.as_millis())
}
