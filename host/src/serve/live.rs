//! Which sessions have an instance, which to evict, and what the evicted ones left behind.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;
use turnlog::{Address, Session};

pub const UNUSED_MAX: Duration = Duration::from_secs(600);
/// Each instance reserves 4 GB of address space and a few of the kernel's 65,530 mappings.
const LIVE_MAX: usize = 8192;
/// The state of at least this many evicted sessions is kept. Any other opens as it would after a restart.
const EVICTED_KEPT: usize = 16_384;
const SUSPEND_RETRY: Duration = Duration::from_millis(50);

/// Shared by the requests that are using the session. The first of them opens it.
pub type SharedSession = Arc<OnceCell<Session>>;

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
    /// Sessions with no instance, which resume when they are used. When the first map is full, it replaces the second.
    evicted: [HashMap<Address, SharedSession>; 2],
}

struct Slot {
    shared: SharedSession,
    bytes: usize,
    last_use: u64,
    used_at: Instant,
}

impl Live {
    pub fn touch(&mut self, address: &Address) -> SharedSession {
        let (shared, bytes) = match self.remove(address) {
            Some(slot) => (slot.shared, slot.bytes),
            None => (self.take_evicted(address).unwrap_or_default(), 0),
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

    /// Suspends idle sessions until the rest are within every limit.
    pub fn evict(&mut self, budget_bytes: usize) {
        while let Some((address, used_at)) = self.longest_idle() {
            if self.bytes <= budget_bytes && self.slots.len() <= LIVE_MAX && used_at.elapsed() < UNUSED_MAX {
                break;
            }
            self.evictions += 1;
            let Some(Slot { shared, .. }) = self.remove(&address) else { continue };
            let Some(session) = shared.get() else { continue };
            tokio::spawn(suspend(session.clone()));
            let [newer, older] = &mut self.evicted;
            if newer.len() >= EVICTED_KEPT {
                *older = std::mem::take(newer);
            }
            newer.insert(address, shared);
        }
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.slots.values().filter_map(|slot| slot.shared.get())
    }

    pub fn usage(&self) -> Usage {
        Usage { sessions: self.slots.len(), bytes: self.bytes, evictions: self.evictions }
    }

    fn take_evicted(&mut self, address: &Address) -> Option<SharedSession> {
        self.evicted.iter_mut().find_map(|generation| generation.remove(address))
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
            (Arc::strong_count(&slot.shared) == 1).then(|| (address.clone(), slot.used_at))
        })
    }
}

/// Frees the session's instance, as soon as its background work has ended.
async fn suspend(session: Session) {
    while !session.suspend().await {
        tokio::time::sleep(SUSPEND_RETRY).await;
    }
}
