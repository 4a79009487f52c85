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
use serde::Deserialize;
use tokio::sync::{OwnedSemaphorePermit, watch};
use turnlog::api::{Command, Json, ReadEntries};
use turnlog::{Address, Code, Error};
use turnlog_core::protocol::{Effect, Page, Reply};

use super::Server;
use super::input::Arguments;
use super::refusal::Refusal;
use super::warnings::Warnings;

/// How soon a follower sees what did not come through this server's routes.
const POLL: Duration = Duration::from_millis(500);
const ENTRIES_PER_READ: u32 = 200;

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
    let mut follower = Follower { server, address, after, log_id: given.take("logId")?, writes, _permit: permit };
    // Read before answering, so that a missing session gets its status. The comment flushes the headers.
    follower.has_news().await?;
    let first = [vec![Event::default().comment("following")], follower.read().await?].concat();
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

struct Follower {
    server: Arc<Server>,
    address: Address,
    after: u64,
    log_id: Option<String>,
    writes: watch::Receiver<()>,
    _permit: OwnedSemaphorePermit,
}

impl Follower {
    async fn wait(&mut self) -> Result<Vec<Event>, Error> {
        loop {
            if self.has_news().await? {
                let events = self.read().await?;
                if !events.is_empty() {
                    return Ok(events);
                }
            }
            let _ = tokio::time::timeout(POLL, self.writes.changed()).await;
        }
    }

    /// Asks the store alone, so that a quiet session needs no instance.
    async fn has_news(&mut self) -> Result<bool, Error> {
        let from = self.after.saturating_add(1).min(u32::MAX.into());
        let read = Effect::Read { address: self.address.clone(), from, count: 1, max_bytes: 1 };
        match self.server.log.store().perform(read).await {
            Reply::Page(Some(Page { log_id, head, .. })) if *self.log_id.get_or_insert(log_id.clone()) == log_id => {
                // Waiting until the log is that long would skip every entry before that point.
                if head < self.after {
                    let (after, remedy) = (self.after, "The session may have been made anew: follow it from 0");
                    let message =
                        format!("There is no entry {after} to follow on from, as the last is {head}. {remedy}.");
                    return Err(Error::new(Code::UnknownEntry, message));
                }
                Ok(head > self.after)
            }
            Reply::Failed(failure) => Err(Error::new(Code::StoreFailed, failure.message)),
            _ if self.log_id.is_none() => Ok(false),
            _ => Err(Error::new(Code::SessionGone, "The session was deleted. If it was made anew, follow it from 0.")),
        }
    }

    async fn read(&mut self) -> Result<Vec<Event>, Error> {
        #[derive(Deserialize)]
        struct Entries {
            entries: Vec<Json>,
        }
        let args = Arguments::default().with("after", self.after).with("limit", ENTRIES_PER_READ);
        let done = self.server.sessions.run(&self.address, ReadEntries::NAME, &args, &Warnings::default()).await?;
        let mut events = Vec::new();
        for entry in Json::parse(done)?.decode::<Entries>()?.entries {
            self.after = entry.get("seq").decode()?;
            events.push(Event::default().event("entry").id(self.after.to_string()).data(entry.raw()));
        }
        Ok(events)
    }
}
