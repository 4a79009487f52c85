//! The memory of the requests under way: each takes a lease before it takes memory, and waits if there is no room.
//!
//! A tenant may hold as much as is still free, so one gets half of the limit and the next always finds room. One piece
//! of work at a time, the leader, may pass the limit. That serves a request of any size, and keeps work that has begun
//! from waiting in a circle.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, oneshot};

/// Lets a few requests run side by side however small the budget is.
const LIMIT_BYTES_MIN: usize = 32 << 20;
/// Less than this is no reason to evict a session before the request ends.
const NOTABLE_BYTES: usize = 4 << 20;

/// Who keeps the bytes from being freed.
#[derive(Clone, Copy, PartialEq)]
pub enum Holder {
    /// They are being sent or received, at the client's pace.
    Client,
    /// They wait for their turn.
    Queue,
    Work,
}

/// What must stay free after a lease, so that each class leaves room for those before it.
#[derive(Clone, Copy)]
pub enum Class {
    Small,
    Large,
    /// Uploads, and followers that are far behind. These can wait best, and may stall.
    Bulk,
}

pub struct Memory {
    ledger: Mutex<Ledger>,
    grown: Notify,
}

impl Memory {
    /// `is_shared` says that there may be several tenants.
    pub fn new(budget_bytes: usize, is_shared: bool) -> Arc<Self> {
        let ledger = Ledger { limit: (budget_bytes / 4 * 3).max(LIMIT_BYTES_MIN), is_shared, ..Ledger::default() };
        Arc::new(Self { ledger: Mutex::new(ledger), grown: Notify::new() })
    }

    /// For one more tenant.
    pub fn share(self: &Arc<Self>) -> Share {
        Share { memory: self.clone(), tenant: self.ledger().next_id() }
    }

    pub fn bytes(&self) -> usize {
        self.ledger().all.total()
    }

    pub fn waiting(&self) -> usize {
        self.ledger().waiting.len()
    }

    /// Waits until a large lease has grown.
    pub async fn grown(&self) {
        self.grown.notified().await;
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One tenant's way to the memory.
#[derive(Clone)]
pub struct Share {
    memory: Arc<Memory>,
    tenant: Id,
}

/// The work in one instance. Any of it may be waiting for a lock that the rest holds, so it leads together.
#[derive(Clone, Copy, PartialEq)]
pub struct Group(Id);

impl Share {
    pub fn group(&self) -> Group {
        Group(self.memory.ledger().next_id())
    }

    /// Never waits, so `bytes` is either 0 or memory that is in use already.
    pub fn lease(&self, holder: Holder, bytes: usize, group: Option<Group>) -> Lease {
        let mut ledger = self.memory.ledger();
        let id = ledger.next_id();
        ledger.book(id, Some(Entry { tenant: self.tenant, group, holder, bytes }));
        Lease { memory: self.memory.clone(), id }
    }
}

/// Counts until it is ended or dropped.
pub struct Lease {
    memory: Arc<Memory>,
    id: Id,
}

impl Lease {
    /// Waits for room to hold `bytes` in all, or until the lease has ended.
    pub async fn grow_to(&self, bytes: usize, class: Class) {
        let wish = Wish { lease: self.id, bytes, class };
        let granted = {
            let mut ledger = self.memory.ledger();
            (!ledger.try_grant(wish)).then(|| {
                let (sender, granted) = oneshot::channel();
                ledger.waiting.push((wish, sender));
                granted
            })
        };
        if let Some(granted) = granted {
            let _ = granted.await;
        }
        if bytes >= NOTABLE_BYTES {
            self.memory.grown.notify_one();
        }
    }

    /// Whether it may go on now with what it holds.
    pub fn has_room(&self, class: Class) -> bool {
        self.memory.ledger().try_grant(Wish { lease: self.id, bytes: 0, class })
    }

    /// For memory that has come unasked.
    pub fn add(&self, bytes: usize) {
        self.change(|entry| Some(Entry { bytes: entry.bytes + bytes, ..entry }));
    }

    pub fn shrink_to(&self, bytes: usize) {
        self.change(|entry| Some(Entry { bytes: entry.bytes.min(bytes), ..entry }));
    }

    pub fn pass_to(&self, holder: Holder) {
        self.change(|entry| Some(Entry { holder, ..entry }));
    }

    pub fn end(&self) {
        self.change(|_| None);
    }

    fn change(&self, change: impl FnOnce(Entry) -> Option<Entry>) {
        let mut ledger = self.memory.ledger();
        if let Some(&entry) = ledger.entries.get(&self.id) {
            ledger.book(self.id, change(entry));
            ledger.serve_waiting();
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.end();
    }
}

type Id = u64;

#[derive(Clone, Copy)]
struct Entry {
    tenant: Id,
    group: Option<Group>,
    holder: Holder,
    bytes: usize,
}

#[derive(Clone, Copy)]
struct Wish {
    lease: Id,
    bytes: usize,
    class: Class,
}

#[derive(PartialEq)]
enum Verdict {
    Waits,
    Fits,
    Leads,
}

/// Bytes by their holder.
#[derive(Clone, Copy, Default)]
struct Held([usize; 3]);

impl Held {
    fn by(self, holder: Holder) -> usize {
        self.0[holder as usize]
    }

    fn total(self) -> usize {
        self.0.iter().sum()
    }
}

#[derive(Default)]
struct Ledger {
    limit: usize,
    is_shared: bool,
    last_id: Id,
    entries: HashMap<Id, Entry>,
    all: Held,
    /// Only those that hold something.
    tenants: HashMap<Id, Held>,
    leader: Option<(Id, Entry)>,
    /// When each tenant last led, as an id of that time.
    led_at: HashMap<Id, Id>,
    waiting: Vec<(Wish, oneshot::Sender<()>)>,
}

impl Ledger {
    fn next_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    fn book(&mut self, id: Id, new: Option<Entry>) {
        let old = match new {
            Some(new) => self.entries.insert(id, new),
            None => self.entries.remove(&id),
        };
        let Some(Entry { tenant, .. }) = new.or(old) else { return };
        let own = self.tenants.entry(tenant).or_default();
        for held in [&mut self.all, &mut *own] {
            old.iter().for_each(|old| held.0[old.holder as usize] -= old.bytes);
            new.iter().for_each(|new| held.0[new.holder as usize] += new.bytes);
        }
        if own.total() == 0 {
            self.tenants.remove(&tenant);
        }
        if self.leader.is_some_and(|(leader, _)| leader == id) {
            self.leader = new.filter(|new| new.holder == Holder::Work).map(|new| (id, new));
        }
    }

    /// What a tenant that holds `own` of `all` may still take. `None` if it holds too much already.
    fn room(&self, own: usize, all: usize, class: Class) -> Option<usize> {
        let kept_free = match class {
            Class::Small => 0,
            Class::Large => self.limit / 4,
            Class::Bulk => self.limit / 2,
        };
        if !self.is_shared {
            return self.limit.checked_sub(all + kept_free);
        }
        // Others may have been handed more than their share, since the size of a reply is known only once it is there.
        let least = self.limit / 8 / self.tenants.len().max(1);
        self.limit.saturating_sub(all).max(least).checked_sub(own + kept_free)
    }

    fn judge(&self, entry: Entry, Wish { bytes, class, .. }: Wish) -> Verdict {
        let (more, has_begun) = (bytes.saturating_sub(entry.bytes), entry.bytes > 0);
        let (own, leader) = (self.tenants.get(&entry.tenant).copied().unwrap_or_default(), self.leader);
        let leading = leader.map_or(0, |(_, leader)| leader.bytes);
        let own_leading = if leader.is_some_and(|(_, leader)| leader.tenant == entry.tenant) { leading } else { 0 };
        let room = self.room(own.total() - own_leading, self.all.total() - leading, class);
        if entry.holder != Holder::Work {
            // A body needs only some room, or one that is larger than a share could never be sent.
            return if room.is_some() && !has_begun { Verdict::Fits } else { Verdict::Waits };
        }
        if room >= Some(more) || (has_begun && leader.is_some_and(|(_, leader)| leader.group == entry.group)) {
            return Verdict::Fits;
        }
        // The leader's result may be left with a slow client, so those must not hold too much already.
        let clients_allow = self.room(own.by(Holder::Client), self.all.by(Holder::Client), class).is_some();
        let is_needed = has_begun || more >= self.limit / 8 || own.by(Holder::Work) == 0;
        if leader.is_none() && clients_allow && is_needed { Verdict::Leads } else { Verdict::Waits }
    }

    /// True if there is nothing to wait for any more.
    fn try_grant(&mut self, wish: Wish) -> bool {
        let Some(&entry) = self.entries.get(&wish.lease) else { return true };
        let verdict = self.judge(entry, wish);
        if verdict == Verdict::Leads {
            let now = self.next_id();
            self.led_at.insert(entry.tenant, now);
            self.leader = Some((wish.lease, entry));
        }
        if verdict != Verdict::Waits {
            self.book(wish.lease, Some(Entry { bytes: entry.bytes.max(wish.bytes), ..entry }));
        }
        verdict != Verdict::Waits
    }

    fn serve_waiting(&mut self) {
        let mut waiting = std::mem::take(&mut self.waiting);
        if self.leader.is_none() {
            // Tenants lead in turn. Work that has begun goes first, since its end frees memory.
            waiting.sort_by_cached_key(|(wish, _)| {
                let rank = |entry: &Entry| {
                    (entry.bytes < self.limit / 2, self.led_at.get(&entry.tenant).copied(), Reverse(entry.bytes))
                };
                self.entries.get(&wish.lease).map(rank)
            });
        }
        // Dropping its sender ends a wait.
        waiting.retain(|(wish, _)| !self.try_grant(*wish));
        self.waiting = waiting;
    }
}
