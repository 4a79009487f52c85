//! Judges what a command needs of the memory, by what goes into its instance: its options, and what the store gives.
//!
//! The factors are the highest that were measured in the sandbox, with the host's own copies.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Bytes;
use turnlog::{Code, Error, Turnlog};
use turnlog_core::limits::MESSAGE_BYTES_MAX;
use turnlog_core::protocol::{Effect, Reply};

use super::memory::{Class, Group, Holder, Lease};
use super::refusal::Refusal;
use super::tenants::Tenant;

/// How long a request waits for memory before it is refused.
const WAIT_MAX: Duration = Duration::from_secs(15);
/// What is no larger than this is served ahead of the rest, and handled in one piece.
pub const SMALL_BYTES: usize = 64 << 10;

const INSTANCE_BYTES_MIN: usize = 2 << 20;
const COPIES_OF_OPTIONS: usize = 7;
/// Many tiny messages weigh far more than their text.
const BYTES_PER_KEY: usize = 800;
const BYTES_PER_RECORD: usize = 256;
const COPIES_OF_READ: usize = 4;
/// A result has at most a page, which is as large as a message.
const PAGE_KEPT_BYTES: usize = MESSAGE_BYTES_MAX;
const SCAN_KEPT_BYTES: usize = 4 << 20;
/// More than this is written in pieces, between which other tenants' writes get their turn.
pub const BATCH_BYTES: u64 = 2 << 20;

/// What is known of a command before it runs.
#[derive(Clone)]
pub struct Demand {
    pub tenant: Arc<Tenant>,
    pub bytes: usize,
    pub class: Class,
    /// It lets go of each page before it reads the next.
    pub scans: bool,
}

impl Demand {
    pub fn new(tenant: Arc<Tenant>, body: &[u8], scans: bool) -> Self {
        let keys = memchr::memmem::find_iter(body, "\":").filter(|at| !body[..*at].ends_with(b"\\")).count();
        let class = if body.len() > SMALL_BYTES { Class::Large } else { Class::Small };
        Self { tenant, bytes: body.len() * COPIES_OF_OPTIONS + keys * BYTES_PER_KEY, class, scans }
    }
}

/// Grows `lease`, unless that takes too long.
pub async fn wait_for_room(lease: &Lease, bytes: usize, class: Class) -> Result<(), Refusal> {
    let message = "The requests under way hold all the memory that this tenant may use. Let some end, then try again.";
    tokio::time::timeout(WAIT_MAX, lease.grow_to(bytes, class)).await.map_err(|_| Refusal::rate_limited(message.into()))
}

/// The commands in one instance.
pub struct Meter {
    pub tenant: Arc<Tenant>,
    group: Group,
    /// Oldest first.
    running: Mutex<Vec<Running>>,
}

struct Running {
    lease: Arc<Lease>,
    began_with: usize,
    scans: bool,
    read: usize,
    /// The latest page with the blobs that followed it, which may all be one entry.
    run: usize,
    longest_run: usize,
}

impl Meter {
    pub fn new(tenant: Arc<Tenant>) -> Arc<Self> {
        Arc::new(Self { group: tenant.memory.group(), tenant, running: Mutex::default() })
    }

    /// `log` for the instance, which pauses at a read while there is no room for more.
    pub fn log(self: &Arc<Self>, log: &Turnlog) -> Turnlog {
        let meter = self.clone();
        log.clone().with_store(log.store().intercepted(move |effect| meter.clone().perform(effect)), BATCH_BYTES)
    }

    pub async fn begin(self: &Arc<Self>, demand: &Demand, instance_bytes: usize) -> Result<Work, Refusal> {
        let began_with = instance_bytes.max(INSTANCE_BYTES_MIN) + demand.bytes;
        let lease = Arc::new(self.tenant.memory.lease(Holder::Work, 0, Some(self.group)));
        wait_for_room(&lease, began_with, demand.class).await?;
        let scans = demand.scans;
        self.running().push(Running { lease: lease.clone(), began_with, scans, read: 0, run: 0, longest_run: 0 });
        Ok(Work { meter: self.clone(), lease })
    }

    async fn perform(self: Arc<Self>, effect: Effect) -> Reply {
        let store = &self.tenant.store;
        if !matches!(effect, Effect::Read { .. } | Effect::Get { .. } | Effect::List { .. }) {
            return store.perform(effect).await;
        }
        // Room is checked at the last moment, so that only as many replies as there are turns can come unasked.
        let turn = loop {
            let turn = store.turn(&effect).await;
            let Some((lease, _, class)) = self.count(0, false).filter(|(lease, _, class)| !lease.has_room(*class))
            else {
                break turn;
            };
            drop(turn);
            lease.grow_to(0, class).await;
        };
        let reply = store.perform_in(&turn, effect).await;
        let bytes = size_of_reply(&reply);
        if let Some((lease, needed, class)) = self.count(bytes, !matches!(reply, Reply::Text(_))).filter(|_| bytes > 0)
        {
            if bytes > SMALL_BYTES {
                lease.add(bytes);
            }
            drop(turn);
            lease.grow_to(needed, class).await;
        }
        reply
    }

    /// Counts a reply for the oldest command, since commands take the session's lock in order. Gives what that needs.
    fn count(&self, bytes: usize, is_page: bool) -> Option<(Arc<Lease>, usize, Class)> {
        let mut running = self.running();
        let all_scan = running.iter().all(|command| command.scans);
        let oldest = running.first_mut()?;
        oldest.read = oldest.read.saturating_add(bytes);
        oldest.run = if is_page { bytes } else { oldest.run.saturating_add(bytes) };
        oldest.longest_run = oldest.longest_run.max(oldest.run.min(MESSAGE_BYTES_MAX));
        let kept = oldest.read.min(if all_scan { SCAN_KEPT_BYTES.max(oldest.longest_run) } else { PAGE_KEPT_BYTES });
        let class = if oldest.read > SMALL_BYTES { Class::Large } else { Class::Small };
        Some((oldest.lease.clone(), oldest.began_with + (kept + oldest.longest_run) * COPIES_OF_READ, class))
    }

    fn running(&self) -> MutexGuard<'_, Vec<Running>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn size_of_reply(reply: &Reply) -> usize {
    match reply {
        Reply::Page(Some(page)) => page.records.iter().map(|record| record.len() + BYTES_PER_RECORD).sum(),
        Reply::Text(Some(text)) => text.len(),
        Reply::Cards(page) => page.cards.iter().map(|card| card.card.len() + BYTES_PER_RECORD).sum(),
        _ => 0,
    }
}

/// A command that has been let in.
pub struct Work {
    meter: Arc<Meter>,
    pub lease: Arc<Lease>,
}

impl Work {
    pub fn finish(self, text: String) -> Answer {
        Answer { lease: self.meter.tenant.memory.lease(Holder::Client, text.len(), None), text }
    }
}

impl Drop for Work {
    fn drop(&mut self) {
        self.meter.running().retain(|command| !Arc::ptr_eq(&command.lease, &self.lease));
        self.lease.end();
    }
}

/// A command's result, which counts until the client has it.
pub struct Answer {
    pub text: String,
    pub lease: Lease,
}

impl AsRef<[u8]> for Answer {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

impl From<Answer> for Bytes {
    fn from(answer: Answer) -> Self {
        Self::from_owner(answer)
    }
}

/// Runs `task`, which goes through `bytes` without a pause, where it keeps no other request waiting.
pub fn aside<T>(bytes: usize, task: impl FnOnce() -> T) -> T {
    if bytes > SMALL_BYTES { tokio::task::block_in_place(task) } else { task() }
}

/// Has glibc give large blocks back to the system. By itself it learns to keep those of up to 32 MB, for each thread.
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), expect(unused_variables))]
pub fn return_freed_memory(block_bytes_min: i32) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: both calls only set a number that the allocator consults.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, block_bytes_min);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}

/// Runs `work` even if its client goes away: its memory counts until it is free, and an answer or a summary that it
/// waited for serves the next request.
pub async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T, Refusal>> + Send + 'static,
) -> Result<T, Refusal> {
    tokio::spawn(work).await.map_err(|error| Error::new(Code::EngineFailed, error.to_string()))?
}
