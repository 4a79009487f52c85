//! Following a session by server-sent events.
//!
//! Entries always come from the store, in order, so a follower misses none, whichever server or process wrote them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use turnlog::api::{Command, Follow, Followed, Json};
use turnlog::{Address, Code, Error};
use turnlog_core::protocol::{Effect, LIVE_VALUE, Page, Reply};

use super::Server;
use super::callers::Caller;
use super::handle::extension;
use super::input::Arguments;
use super::memory::{Class, Lease};
use super::observe::Served;
use super::refusal::Refusal;
use super::store::read_head;
use super::tenants::{Permit, Tenant};
use super::warnings::Warnings;
use super::work::{Answer, Demand, aside};

/// Lets a write wake the followers of its session at once.
#[derive(Default)]
pub struct Followers(Mutex<HashMap<Address, watch::Sender<()>>>);

impl Followers {
    pub fn wake(&self, address: &Address) {
        if let Some(sender) = self.senders().get(address) {
            sender.send_replace(());
        }
    }

    pub fn count(&self) -> usize {
        self.senders().values().map(watch::Sender::receiver_count).sum()
    }

    fn subscribe(&self, address: &Address) -> watch::Receiver<()> {
        let mut senders = self.senders();
        senders.retain(|_, sender| !sender.is_closed());
        senders.entry(address.clone()).or_default().subscribe()
    }

    fn senders(&self) -> MutexGuard<'_, HashMap<Address, watch::Sender<()>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn follow(
    server: Arc<Server>,
    address: Address,
    mut given: Arguments,
    head: &Parts,
    Caller { tenant, revoked }: Caller,
    permit: Permit,
) -> Result<Response, Refusal> {
    let resumed = head.headers.get("last-event-id").filter(|id| !id.is_empty()).map(|id| {
        let seq = id.to_str().ok().and_then(|id| id.parse().ok());
        seq.ok_or_else(|| Refusal::invalid("Last-Event-ID must be the seq of an entry."))
    });
    let after = resumed.transpose()?.or(given.take("after")?).unwrap_or(0);
    let (writes, stopping) = (server.followers.subscribe(&address), server.stopping.clone());
    let (log_id, place) = (given.take("logId")?, place_at("after", after));
    permit.connection.begin_event_stream();
    let (quiet, wait, lease) = (None, Duration::ZERO, None);
    let mut follower = Follower { server, tenant, address, log_id, place, quiet, wait, writes, lease, _permit: permit };
    // A missing session or a wrong cursor gets its status from a look. Any other follower need not wait for memory yet.
    let is_sound = follower.glance().await?.is_some_and(|(head, _)| after <= head);
    let mut first = if is_sound { Vec::new() } else { follower.look().await? };
    // The comment flushes the headers.
    first.insert(0, Event::default().comment("following"));
    let served = Arc::clone(extension::<Served>(head));
    let later = stream::unfold(Some((follower, served)), async |state| {
        let (mut follower, served) = state?;
        Some(match follower.wait().await {
            Ok(events) => (events, Some((follower, served))),
            Err(refusal) => (vec![Event::default().event("error").data(refusal.json(&served.id))], None),
        })
    });
    let events = stream::iter([first]).chain(later).flat_map(stream::iter);
    let events = events.take_until(stopping.cancelled_owned()).take_until(revoked.cancelled_owned());
    Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response())
}

/// The log's head and its live value, which are all that a look depends on while no answer is under way.
type Glance = (u64, Option<String>);

struct Follower {
    server: Arc<Server>,
    tenant: Arc<Tenant>,
    address: Address,
    log_id: Option<String>,
    /// Where the next look starts.
    place: Arguments,
    /// How the store was before the last look, if that left nothing to wait for.
    quiet: Option<Glance>,
    wait: Duration,
    writes: watch::Receiver<()>,
    /// For the events of the last look. The next begins only when the connection has taken them.
    lease: Option<Lease>,
    _permit: Permit,
}

impl Follower {
    async fn wait(&mut self) -> Result<Vec<Event>, Refusal> {
        loop {
            self.lease = None;
            if !self.wait.is_zero() {
                let _ = tokio::time::timeout(self.wait, self.writes.changed()).await;
            }
            match self.look().await {
                Ok(events) if events.is_empty() => {}
                // It has waited for memory, and can go on waiting.
                Err(refusal) if refusal.is_rate_limited() => {}
                outcome => return outcome,
            }
        }
    }

    async fn look(&mut self) -> Result<Vec<Event>, Refusal> {
        let glance = self.glance().await?;
        if glance.is_some() && glance == self.quiet {
            return Ok(Vec::new());
        }
        let class = if self.wait.is_zero() { Class::Bulk } else { Class::Small };
        let demand = Demand { tenant: self.tenant.clone(), bytes: 0, class, scans: true };
        let warnings = Warnings::default();
        let looking = self.server.sessions.run(&self.address, Follow::NAME, &self.place, &demand, &warnings);
        let Answer { text, lease } = match looking.await {
            Err(refusal) if refusal.is(Code::SessionNotFound) && self.log_id.is_some() => return Err(gone().into()),
            done => done?,
        };
        self.lease = Some(lease);
        aside(text.len(), || {
            let found: Followed = Json::parse(text)?.decode()?;
            self.place = place_at("cursor", &found.cursor);
            self.quiet = glance.filter(|_| !found.answering && found.wait_ms > 0);
            self.wait = Duration::from_millis(found.wait_ms.into());
            Ok(found.events.iter().map(server_sent).collect())
        })
    }

    /// Asks the store alone, so that a quiet session needs no instance. `None` if there has never been a session.
    async fn glance(&mut self) -> Result<Option<Glance>, Error> {
        let (store, address) = (&self.tenant.store, || self.address.clone());
        let get = Effect::Get { address: address(), name: LIVE_VALUE.into() };
        let (page, live) = tokio::join!(store.perform(read_head(address())), store.perform(get));
        match page {
            Reply::Page(Some(Page { log_id, head, .. })) if self.is_own(Page::lasting_id(&log_id)) => {
                Ok(Some((head, if let Reply::Text(value) = live { value } else { None })))
            }
            Reply::Failed(failure) => Err(Error::new(
                Code::StoreFailed,
                format!("The store failed to read: {}. Try again.", failure.message.trim_end_matches('.')),
            )),
            _ if self.log_id.is_none() => Ok(None),
            _ => Err(gone()),
        }
    }

    fn is_own(&mut self, log_id: &str) -> bool {
        self.log_id.get_or_insert_with(|| log_id.into()) == log_id
    }
}

fn place_at(field: &'static str, value: impl serde::Serialize) -> Arguments {
    Arguments::default().with(field, value).with("records", true)
}

fn gone() -> Error {
    Error::new(Code::SessionGone, "The session was deleted. If it was made anew, follow it from 0.")
}

/// Only an entry has an id, so a client that resumes gets the answer under way from its start again.
fn server_sent(event: &Json) -> Event {
    let (named, record) = (Event::default().event(event.get("type").as_str().unwrap_or_default()), event.get("record"));
    if record.is_null() { named.data(event.raw()) } else { named.id(record.get("seq").raw()).data(record.raw()) }
}
