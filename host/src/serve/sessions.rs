//! The live sessions: one instance each, within a budget of memory. They are only a cache of the store.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::OnceCell;
use turnlog::{Address, Code, Error, Session, Turnlog};

use crate::args::Args;

const UNUSED_MAX: Duration = Duration::from_secs(600);
/// Each instance reserves 4 GB of address space and a few of the kernel's 65,530 mappings.
const LIVE_MAX: usize = 8192;

/// Shared by the requests that are using the session. The first of them opens it.
type Shared = Arc<OnceCell<Session>>;

pub struct Sessions {
    log: Turnlog,
    budget_bytes: usize,
    live: Mutex<Live>,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub sessions: usize,
    pub bytes: usize,
    pub evictions: u64,
}

impl Sessions {
    pub fn new(log: Turnlog, budget_bytes: usize) -> Self {
        Self { log, budget_bytes, live: Mutex::default() }
    }

    /// Opens with settings. The new instance takes the place of any that is live, which ends when its work does.
    pub async fn open(&self, address: &Address, args: Args) -> Result<String, Error> {
        let session = self.open_session(address, args).await?;
        let (opened, bytes) = (crate::args::to_json(session.opened()), session.memory_bytes().await);
        self.live().insert(address, Arc::new(session.into()), bytes);
        self.evict();
        Ok(opened)
    }

    async fn open_session(&self, address: &Address, args: Args) -> Result<Session, Error> {
        self.log.confined_to(address.tenant.as_deref()).open_json(args.field("address", address).text()).await
    }

    pub async fn run(&self, address: &Address, command: &'static str, args: &Args) -> Result<String, Error> {
        match self.run_once(address, command, args).await {
            // The instance knew a session that has since been deleted, but a request means whatever is there now.
            Err(error) if error.code == Code::SessionGone => self.run_once(address, command, args).await,
            outcome => outcome,
        }
    }

    async fn run_once(&self, address: &Address, command: &'static str, args: &Args) -> Result<String, Error> {
        let shared = self.live().touch(address);
        let open = || self.open_session(address, Args::new().field("create", false));
        let (outcome, bytes) = match shared.get_or_try_init(open).await {
            Ok(session) => (to_the_end(session.run_json(command, args.text())).await, session.memory_bytes().await),
            Err(error) => (Err(error), 0),
        };
        let is_gone = !shared.initialized() || outcome.as_ref().is_err_and(|error| error.code == Code::SessionGone);
        self.live().update(address, &shared, (!is_gone).then_some(bytes));
        drop(shared);
        self.evict();
        outcome
    }

    pub fn forget(&self, address: &Address) {
        self.live().remove(address);
    }

    pub fn usage(&self) -> Usage {
        let live = self.live();
        Usage { sessions: live.slots.len(), bytes: live.bytes, evictions: live.evictions }
    }

    /// Never ends.
    pub async fn evict_unused(&self) {
        loop {
            tokio::time::sleep(UNUSED_MAX / 10).await;
            self.evict();
        }
    }

    pub async fn close_all(&self) {
        let live = std::mem::take(&mut *self.live());
        futures_util::future::join_all(live.slots.values().filter_map(|slot| slot.shared.get()).map(Session::close))
            .await;
    }

    fn evict(&self) {
        let mut live = self.live();
        while let Some((address, used_at)) = live.longest_idle() {
            if live.bytes <= self.budget_bytes && live.slots.len() <= LIVE_MAX && used_at.elapsed() < UNUSED_MAX {
                break;
            }
            live.remove(&address);
            live.evictions += 1;
        }
    }

    fn live(&self) -> MutexGuard<'_, Live> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A client that goes away cancels nothing: the summary that it waited for serves its next request.
pub async fn to_the_end(call: turnlog::Call<turnlog::Untyped>) -> Result<String, Error> {
    tokio::spawn(call.into_future()).await.map_err(|error| Error::new(Code::EngineFailed, error.to_string()))?
}

#[derive(Default)]
struct Live {
    slots: HashMap<Address, Slot>,
    by_use: BTreeMap<u64, Address>,
    uses: u64,
    bytes: usize,
    evictions: u64,
}

struct Slot {
    shared: Shared,
    bytes: usize,
    last_use: u64,
    used_at: Instant,
}

impl Live {
    fn touch(&mut self, address: &Address) -> Shared {
        let (shared, bytes) = self.remove(address).map(|slot| (slot.shared, slot.bytes)).unwrap_or_default();
        self.insert(address, shared.clone(), bytes);
        shared
    }

    fn insert(&mut self, address: &Address, shared: Shared, bytes: usize) {
        self.remove(address);
        self.uses += 1;
        self.bytes += bytes;
        self.by_use.insert(self.uses, address.clone());
        self.slots.insert(address.clone(), Slot { shared, bytes, last_use: self.uses, used_at: Instant::now() });
    }

    /// Records the session's size, or with none forgets it, unless another has taken its place.
    fn update(&mut self, address: &Address, shared: &Shared, bytes: Option<usize>) {
        let Some(slot) = self.slots.get_mut(address).filter(|slot| Arc::ptr_eq(&slot.shared, shared)) else { return };
        match bytes {
            Some(bytes) => self.bytes = self.bytes - std::mem::replace(&mut slot.bytes, bytes) + bytes,
            None => drop(self.remove(address)),
        }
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
