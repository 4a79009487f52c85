//! The newest messages for the model, as they were stored, whatever has been compacted.

use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::log::entry::Entry;
use crate::log::{Log, Unread};
use crate::model::dialect::Dialect;
use crate::model::message::{Message, Role};
use crate::provider::dialect;
use crate::session::context::message_of;

const READ_ENTRIES: u64 = 32;

/// A message of the log.
#[derive(Clone)]
pub struct Held {
    pub seq: u64,
    pub message: Message,
    pub meta: Json,
}

impl Held {
    /// A response that is stored as a list gives each of its items, and any other message itself.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        dialect::split(&self.message).into_iter().map(|message| Self {
            seq: self.seq,
            message,
            meta: self.meta.clone(),
        })
    }
}

/// Reads backwards from the end, and no further than it is asked to.
pub struct Tail {
    /// That of the messages which the engine wrote.
    dialect: Dialect,
    unread: Unread,
    /// Newest first.
    read: Vec<Held>,
}

impl Tail {
    pub fn new(log: &Log, dialect: Dialect) -> Self {
        Self { dialect, unread: Unread::new(1, log.branch().last_message), read: Vec::new() }
    }

    /// The newest `count` messages, oldest first.
    pub async fn newest(&mut self, io: &Io, log: &Log, count: usize) -> Result<Vec<Held>> {
        while self.read.len() < count && self.read_more(io, log).await? {}
        Ok(self.read.iter().take(count).rev().cloned().collect())
    }

    /// The last reply and all that follows it. Without a reply, all the messages.
    pub async fn last_step(&mut self, io: &Io, log: &Log) -> Result<Vec<Held>> {
        loop {
            let reply = self.read.iter().position(|held| held.message.role == Role::Assistant);
            if reply.is_some() || !self.read_more(io, log).await? {
                return self.newest(io, log, reply.map_or(self.read.len(), |at| at + 1)).await;
            }
        }
    }

    /// False at the start of the log.
    async fn read_more(&mut self, io: &Io, log: &Log) -> Result<bool> {
        let Some(run) = self.unread.take(log.state(), READ_ENTRIES, false) else { return Ok(false) };
        let (mut scan, count) = (log.scan_conversation(vec![run]), self.read.len());
        while let Some(entry) = scan.next(io).await? {
            self.read.extend(self.held(&entry));
        }
        self.read[count..].reverse();
        Ok(true)
    }

    fn held(&self, entry: &Entry) -> Option<Held> {
        let message = entry.kind.is_context().then(|| message_of(entry, self.dialect))??;
        let meta = entry.message().map(|stored| stored.meta.clone()).unwrap_or_default();
        Some(Held { seq: entry.seq, message, meta })
    }
}

pub fn messages(held: Vec<Held>) -> Vec<Message> {
    held.into_iter().map(|held| held.message).collect()
}
