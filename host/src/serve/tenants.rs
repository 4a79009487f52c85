//! How much each tenant may ask.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::connections::Activity;
use super::memory::{Memory, Share};
use super::refusal::Refusal;
use super::store::{TenantStore, Watchdog};

/// A tenant that has been quiet may send a burst of as many requests as its rate allows in this time.
const BURST: Duration = Duration::from_secs(1);

/// What all tenants share.
pub struct Commons {
    pub rate_limit: u32,
    pub concurrency_limit: usize,
    pub connections_max: usize,
    /// There may be several tenants.
    pub is_shared: bool,
    pub under_way: AtomicUsize,
    pub memory: Arc<Memory>,
    pub watchdog: Arc<Watchdog>,
}

/// A tenant stays when its tokens change, and with it what it has under way.
pub struct Tenants {
    commons: Arc<Commons>,
    by_name: HashMap<Option<String>, Arc<Tenant>>,
}

impl Tenants {
    pub fn new(commons: Arc<Commons>) -> Self {
        Self { commons, by_name: HashMap::new() }
    }

    pub fn named(&mut self, name: Option<String>) -> Arc<Tenant> {
        let commons = &self.commons;
        let new = |name: &Option<String>| {
            Arc::new(Tenant {
                name: name.clone(),
                memory: commons.memory.share(),
                store: commons.watchdog.share(),
                commons: commons.clone(),
                caught_up_at: Mutex::new(Instant::now()),
                under_way: AtomicUsize::new(0),
            })
        };
        self.by_name.entry(name).or_insert_with_key(new).clone()
    }
}

pub struct Tenant {
    pub name: Option<String>,
    pub memory: Share,
    pub store: TenantStore,
    commons: Arc<Commons>,
    /// When the requests so far would have ended, had they come evenly at the allowed rate.
    caught_up_at: Mutex<Instant>,
    under_way: AtomicUsize,
}

impl Tenant {
    pub fn admit(self: &Arc<Self>, connection: Arc<Activity>) -> Result<Permit, Refusal> {
        let Commons { rate_limit, concurrency_limit, connections_max, is_shared, under_way, .. } = &*self.commons;
        if let Some(spacing) = Duration::from_secs(1).checked_div(*rate_limit) {
            let now = Instant::now();
            let mut caught_up_at = self.caught_up_at.lock().unwrap_or_else(PoisonError::into_inner);
            let next = now.max(*caught_up_at) + spacing;
            if next > now + BURST {
                let message = format!("The limit is {rate_limit} requests a second. Wait, then try again.");
                return Err(Refusal::rate_limited(message));
            }
            *caught_up_at = next;
        }
        let [own, all] = [&self.under_way, under_way].map(|count| count.fetch_add(1, Ordering::Relaxed));
        connection.begin();
        let permit = Permit { tenant: self.clone(), connection };
        // As with memory, a tenant may hold as many connections as are still free. An only one leaves a few for probes.
        let kept_free = if *is_shared { own } else { own / 8 };
        if own >= *concurrency_limit || all + kept_free >= *connections_max {
            let busy = "Too many requests and followers are under way. Let some end, then try again.";
            return Err(Refusal::rate_limited(busy.into()));
        }
        Ok(permit)
    }
}

/// The request counts as under way until this is dropped.
pub struct Permit {
    tenant: Arc<Tenant>,
    pub connection: Arc<Activity>,
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.tenant.under_way.fetch_sub(1, Ordering::Relaxed);
        self.tenant.commons.under_way.fetch_sub(1, Ordering::Relaxed);
        self.connection.end();
    }
}
