//! Following a session by server-sent events.
//!
//! Entries always come from the store, in order, so a follower misses none, whichever server or process wrote them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, watch};
use turnlog::api::{Command, Follow, Followed, Json};
use turnlog::{Address, Code, Error};
use turnlog_core::protocol::{Effect, LIVE_VALUE, Page, Reply};

use super::Server;
use super::input::Arguments;
use super::refusal::Refusal;
use super::warnings::Warnings;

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
    headers: &HeaderMap,
    permit: OwnedSemaphorePermit,
) -> Result<Response, Refusal> {
    let resumed = headers.get("last-event-id").filter(|id| !id.is_empty()).map(|id| {
        let seq = id.to_str().ok().and_then(|id| id.parse().ok());
        seq.ok_or_else(|| Refusal::invalid("Last-Event-ID must be the seq of an entry."))
    });
    let after = resumed.transpose()?.or(given.take("after")?).unwrap_or(0);
    let (writes, stopping) = (server.followers.subscribe(&address), server.stopping.clone());
    let (log_id, place) = (given.take("logId")?, Arguments::default().with("after", after));
    let mut follower =
        Follower { server, address, log_id, place, quiet: None, wait: Duration::ZERO, writes, _permit: permit };
    // Look before answering, so that a missing session gets its status. The comment flushes the headers.
    let first = [vec![Event::default().comment("following")], follower.look().await?].concat();
    let later = stream::unfold(Some(follower), async |follower| {
        let mut follower = follower?;
        Some(match follower.wait().await {
            Ok(events) => (events, Some(follower)),
            Err(error) => (vec![Event::default().event("error").data(Refusal::from(error).json())], None),
        })
    });
    let events = stream::iter([first]).chain(later).flat_map(stream::iter).take_until(stopping.cancelled_owned());
    Ok(Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default()).into_response())
}

/// The log's head and its live value, which are all that a look depends on while no answer is under way.
type Glance = (u64, Option<String>);

struct Follower {
    server: Arc<Server>,
    address: Address,
    log_id: Option<String>,
    /// Where the next look starts.
    place: Arguments,
    /// How the store was before the last look, if that left nothing to wait for.
    quiet: Option<Glance>,
    wait: Duration,
    writes: watch::Receiver<()>,
    _permit: OwnedSemaphorePermit,
}

impl Follower {
    async fn wait(&mut self) -> Result<Vec<Event>, Error> {
        loop {
            if !self.wait.is_zero() {
                let _ = tokio::time::timeout(self.wait, self.writes.changed()).await;
            }
            let events = self.look().await?;
            if !events.is_empty() {
                return Ok(events);
            }
        }
    }

    async fn look(&mut self) -> Result<Vec<Event>, Error> {
        let glance = self.glance().await?;
        if glance.is_some() && glance == self.quiet {
            return Ok(Vec::new());
        }
        let args = std::mem::take(&mut self.place).with("records", true);
        let done = match self.server.sessions.run(&self.address, Follow::NAME, &args, &Warnings::default()).await {
            Err(error) if error.code == Code::SessionNotFound && self.log_id.is_some() => return Err(gone()),
            done => done?,
        };
        let found: Followed = Json::parse(done)?.decode()?;
        self.place = Arguments::default().with("cursor", &found.cursor);
        self.quiet = glance.filter(|_| !found.answering && found.wait_ms > 0);
        self.wait = Duration::from_millis(found.wait_ms.into());
        Ok(found.events.iter().map(server_sent).collect())
    }

    /// Asks the store alone, so that a quiet session needs no instance. `None` if there has never been a session.
    async fn glance(&mut self) -> Result<Option<Glance>, Error> {
        let (store, address) = (self.server.log.store(), || self.address.clone());
        let read = Effect::Read { address: address(), from: u32::MAX.into(), count: 1, max_bytes: 1 };
        let get = Effect::Get { address: address(), name: LIVE_VALUE.into() };
        let (page, live) = tokio::join!(store.perform(read), store.perform(get));
        match page {
            Reply::Page(Some(Page { log_id, head, .. })) if *self.log_id.get_or_insert(log_id.clone()) == log_id => {
                Ok(Some((head, if let Reply::Text(value) = live { value } else { None })))
            }
            Reply::Failed(failure) => Err(Error::new(Code::StoreFailed, failure.message)),
            _ if self.log_id.is_none() => Ok(None),
            _ => Err(gone()),
        }
    }
}

fn gone() -> Error {
    Error::new(Code::SessionGone, "The session was deleted. If it was made anew, follow it from 0.")
}

/// Only an entry has an id, so a client that resumes gets the answer under way from its start again.
fn server_sent(event: &Json) -> Event {
    let (named, record) = (Event::default().event(event.get("type").as_str().unwrap_or_default()), event.get("record"));
    if record.is_null() { named.data(event.raw()) } else { named.id(record.get("seq").raw()).data(record.raw()) }
}
