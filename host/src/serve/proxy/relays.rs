//! One instance of the engine for each tenant that is at work. It holds only what the store has too.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::json;
use turnlog::{Error, Session, Turnlog};

use crate::serve::tenants::Tenant;
use crate::serve::work::BATCH_BYTES;

/// An instance's memory never shrinks, so one that a large request has grown beyond this is replaced.
const INSTANCE_BYTES_MAX: usize = 192 << 20;

pub struct Relays {
    workspace: Option<String>,
    budget_bytes: usize,
    /// The one that was used last comes last.
    live: Mutex<Vec<Relay>>,
}

struct Relay {
    tenant: Arc<Tenant>,
    session: Session,
    bytes: usize,
}

impl Relays {
    pub fn new(workspace: Option<String>, budget_bytes: usize) -> Self {
        Self { workspace, budget_bytes, live: Mutex::default() }
    }

    /// The session on which the tenant's requests are relayed.
    pub async fn of(&self, log: &Turnlog, tenant: &Arc<Tenant>) -> Result<Session, Error> {
        if let Some(session) = touch(&mut self.live(), tenant).map(|relay| relay.session.clone()) {
            return Ok(session);
        }
        let own = tenant.clone();
        let store = log.store().intercepted(move |effect| {
            let tenant = own.clone();
            async move { tenant.store.perform(effect).await }
        });
        let log = log.confined_to(tenant.name.as_deref()).with_store(store, BATCH_BYTES);
        let address = json!({ "tenant": tenant.name, "workspace": self.workspace });
        let session = log.open_json(json!({ "address": address, "ephemeral": true }).to_string()).await?;
        let mut live = self.live();
        // Another request may have been faster.
        if let Some(relay) = touch(&mut live, tenant) {
            return Ok(relay.session.clone());
        }
        live.push(Relay { tenant: tenant.clone(), session: session.clone(), bytes: 0 });
        Ok(session)
    }

    /// Notes the size of the tenant's instance, and keeps all within the budget. One that is dropped here ends when its
    /// requests have.
    pub fn weigh(&self, tenant: &Arc<Tenant>, bytes: usize) {
        let mut live = self.live();
        if let Some(relay) = touch(&mut live, tenant) {
            relay.bytes = bytes;
        }
        live.retain(|relay| relay.bytes <= INSTANCE_BYTES_MAX);
        while live.len() > 1 && live.iter().map(|relay| relay.bytes).sum::<usize>() > self.budget_bytes {
            live.remove(0);
        }
    }

    pub async fn close_all(&self) {
        let live = std::mem::take(&mut *self.live());
        futures_util::future::join_all(live.iter().map(|relay| relay.session.close())).await;
    }

    fn live(&self) -> MutexGuard<'_, Vec<Relay>> {
        self.live.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn touch<'a>(live: &'a mut [Relay], tenant: &Arc<Tenant>) -> Option<&'a mut Relay> {
    let at = live.iter().rposition(|relay| Arc::ptr_eq(&relay.tenant, tenant))?;
    live[at..].rotate_left(1);
    live.last_mut()
}
