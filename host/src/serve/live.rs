//! Which sessions have an instance, which to evict, and what the evicted ones left behind.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{OnceCell, OwnedMutexGuard};
use turnlog::{Address, Error, Session};

use super::memory::Holder;
use super::tenants::Tenant;
use super::work::Meter;

pub const UNUSED_MAX: Duration = Duration::from_secs(600);
/// Each instance reserves 4 GB of address space and a few of the kernel's 65,530 mappings.
const LIVE_MAX: usize = 8192;
/// The state of at least this many evicted sessions is kept. Any other opens as it would after a restart.
const EVICTED_KEPT: usize = 16_384;
/// Or of as many as have this much in settings, which a handle keeps.
const EVICTED_KEPT_BYTES: usize = 16 << 20;
/// An instance never shrinks. One that has passed both this and an eighth of the budget is not kept when idle.
const BLOATED_BYTES_MIN: usize = 64 << 20;
const SUSPEND_RETRY_MIN: Duration = Duration::from_millis(1);
const SUSPEND_RETRY_MAX: Duration = Duration::from_millis(50);

type SharedSession = Arc<Resident>;

/// The store's failure in the latest request of a line, and its time.
type LastFailure = Option<(Instant, Error)>;

/// Shared by the requests that are using the session. The first of them opens it.
pub struct Resident {
    pub session: OnceCell<Session>,
    pub meter: Arc<Meter>,
    lines: Mutex<HashMap<&'static str, Arc<tokio::sync::Mutex<LastFailure>>>>,
}

impl Resident {
    pub fn new(tenant: &Arc<Tenant>) -> Arc<Self> {
        Arc::new(Self { session: OnceCell::new(), meter: Meter::new(tenant.clone()), lines: Mutex::default() })
    }

    /// One request of each command is in the instance at a time, so that its memory holds one page and not a hundred.
    /// Different commands overlap, since one may be waiting for a summary.
    pub async fn turn(&self, command: &'static str) -> OwnedMutexGuard<LastFailure> {
        let line = self.lines.lock().unwrap_or_else(PoisonError::into_inner).entry(command).or_default().clone();
        line.lock_owned().await
    }

    fn kept_bytes(&self) -> usize {
        self.session.get().map_or(0, |session| session.opened().settings.raw().len())
    }
}

#[derive(Clone, Copy)]
pub struct Usage {
    pub sessions: usize,
    pub bytes: usize,
    pub evictions: u64,
}

#[derive(Default)]
pub struct Live {
    slots: HashMap<Address, Slot>,
    by_use: BTreeMap<u64, Address>,
    uses: u64,
    bytes: usize,
    evictions: u64,
    bloated_bytes: usize,
    /// Sessions with no instance, which resume when they are used. When the first map is full, it replaces the second.
    evicted: [HashMap<Address, SharedSession>; 2],
    newer_evicted_bytes: usize,
}

struct Slot {
    shared: SharedSession,
    bytes: usize,
    last_use: u64,
    used_at: Instant,
}

impl Slot {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.shared) == 1
    }
}

impl Live {
    pub fn new(budget_bytes: usize) -> Self {
        Self { bloated_bytes: (budget_bytes / 8).max(BLOATED_BYTES_MIN), ..Self::default() }
    }

    pub fn bytes_of(&self, address: &Address) -> usize {
        self.slots.get(address).map_or(0, |slot| slot.bytes)
    }

    pub fn touch(&mut self, address: &Address, tenant: &Arc<Tenant>) -> SharedSession {
        let (shared, bytes) = match self.remove(address) {
            Some(slot) => (slot.shared, slot.bytes),
            None => (self.take_evicted(address).unwrap_or_else(|| Resident::new(tenant)), 0),
        };
        self.insert(address, shared.clone(), bytes);
        shared
    }

    pub fn insert(&mut self, address: &Address, shared: SharedSession, bytes: usize) {
        self.remove(address);
        self.uses += 1;
        self.bytes += bytes;
        self.by_use.insert(self.uses, address.clone());
        self.slots.insert(address.clone(), Slot { shared, bytes, last_use: self.uses, used_at: Instant::now() });
    }

    /// Records the session's size, or forgets the session if there is no size. Does nothing if it has been replaced.
    pub fn update(&mut self, address: &Address, shared: &SharedSession, bytes: Option<usize>) {
        let Some(slot) = self.slots.get_mut(address).filter(|slot| Arc::ptr_eq(&slot.shared, shared)) else { return };
        match bytes {
            Some(bytes) => self.bytes = self.bytes - std::mem::replace(&mut slot.bytes, bytes) + bytes,
            None => drop(self.remove(address)),
        }
    }

    /// Drops the session's instance, and whatever an earlier one left behind.
    pub fn forget(&mut self, address: &Address) {
        self.remove(address);
        self.take_evicted(address);
    }

    /// Suspends the session if it is idle, and a large request has left its instance large.
    pub fn evict_if_bloated(&mut self, address: &Address) {
        if self.slots.get(address).is_some_and(|slot| slot.bytes > self.bloated_bytes && slot.is_idle()) {
            self.evict_one(address.clone());
        }
    }

    /// Suspends idle sessions until the rest are within every limit.
    pub fn evict(&mut self, budget_bytes: usize) {
        while let Some((address, used_at)) = self.longest_idle() {
            if self.bytes <= budget_bytes && self.slots.len() <= LIVE_MAX && used_at.elapsed() < UNUSED_MAX {
                break;
            }
            self.evict_one(address);
        }
    }

    fn evict_one(&mut self, address: Address) {
        self.evictions += 1;
        let Some(Slot { shared, bytes, .. }) = self.remove(&address) else { return };
        let Some(session) = shared.session.get() else { return };
        tokio::spawn(suspend(session.clone(), shared.meter.tenant.clone(), bytes));
        let [newer, older] = &mut self.evicted;
        if newer.len() >= EVICTED_KEPT || self.newer_evicted_bytes >= EVICTED_KEPT_BYTES {
            (*older, self.newer_evicted_bytes) = (std::mem::take(newer), 0);
        }
        self.newer_evicted_bytes += shared.kept_bytes();
        newer.insert(address, shared);
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.slots.values().filter_map(|slot| slot.shared.session.get())
    }

    pub fn usage(&self) -> Usage {
        Usage { sessions: self.slots.len(), bytes: self.bytes, evictions: self.evictions }
    }

    fn take_evicted(&mut self, address: &Address) -> Option<SharedSession> {
        let [newer, older] = &mut self.evicted;
        let taken = newer.remove(address).inspect(|shared| self.newer_evicted_bytes -= shared.kept_bytes());
        taken.or_else(|| older.remove(address))
    }

    fn remove(&mut self, address: &Address) -> Option<Slot> {
        let slot = self.slots.remove(address)?;
        self.by_use.remove(&slot.last_use);
        self.bytes -= slot.bytes;
        Some(slot)
    }

    fn longest_idle(&self) -> Option<(Address, Instant)> {
        self.by_use.values().find_map(|address| {
            let slot = self.slots.get(address)?;
            slot.is_idle().then(|| (address.clone(), slot.used_at))
        })
    }
}

/// Frees the session's instance, as soon as its background work has ended. Work that lasts counts against its tenant.
///
/// A session that has just answered is often busy for a moment more. Counting that would leave less room, and so evict
/// the next session that has just answered, until none was left.
async fn suspend(session: Session, tenant: Arc<Tenant>, bytes: usize) {
    let (mut lease, mut pause) = (None, SUSPEND_RETRY_MIN);
    while !session.suspend().await {
        if pause == SUSPEND_RETRY_MAX {
            lease.get_or_insert_with(|| tenant.memory.lease(Holder::Queue, bytes, None));
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(SUSPEND_RETRY_MAX);
    }
}
