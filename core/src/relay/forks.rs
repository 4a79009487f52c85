//! Finds the thread on which a history goes on, where it has parted from another's.
//!
//! The thread that it parted from has a custom entry that names it. The entry's id is a hash of the history up to where
//! they differ, so the log's index finds it. Of two entries with one id, the later counts.

use std::rc::Rc;

use super::conversation::Conversation;
use crate::effect::Io;
use crate::error::Result;
use crate::json::Object;
use crate::log::entry::{Draft, Kind};
use crate::session::Session;
use crate::session::sync::{Alignment, Exchange, Mark, Words, exchanges};

const ENTRY_NAME: &str = "relay-fork";

/// Where a history parts from a thread's.
#[derive(Clone)]
pub struct Parting {
    /// Of the history up to and with the question of the first exchange that the thread lacks.
    asked: Words,
    /// Of all else that the model was given in that exchange.
    told: Words,
    /// The history's reply in that exchange, and the thread's own.
    reply: Option<Words>,
    own_reply: Words,
    /// Of the first question with its context, and the first reply. By these a run is found that has so far done just
    /// what the thread's did.
    opening: Words,
    first_reply: Option<Words>,
}

/// A fork that is yet to be filed under its reply.
pub struct Pending {
    pub origin: Rc<Conversation>,
    pub parting: Parting,
}

fn reply_of(exchange: &Exchange) -> Option<Words> {
    exchange.has_reply().then(|| exchange.answer.then(exchange.calls).then(exchange.call_ids))
}

/// The same without the ids, which a client may add.
fn gist_of(exchange: &Exchange) -> Words {
    exchange.answer.then(exchange.calls)
}

impl Parting {
    pub fn of(Alignment { held, given, held_at, given_at, .. }: &Alignment) -> Self {
        let shared =
            given[..*given_at].iter().fold(Words::atom(1), |all, own| all.then(own.question).then(gist_of(own)));
        let own = &given[*given_at];
        Self {
            asked: shared.then(own.question),
            told: Words::atom(own.results).then(Words::atom(own.notes)).then(Words::atom(own.context)),
            reply: reply_of(own),
            own_reply: gist_of(&held[*held_at]),
            opening: Words::atom(given[0].context).then(given[0].question),
            first_reply: given[0].has_reply().then(|| gist_of(&given[0])),
        }
    }

    pub fn awaits_reply(&self) -> bool {
        self.reply.is_none()
    }

    /// The ids under which a fork from here may be filed, the most telling first.
    fn ids(&self, with_twin: bool) -> Vec<String> {
        let twin = self.first_reply.filter(|_| with_twin).map(|reply| self.opening.then(reply));
        let given = self.asked.then(self.told);
        // A client that has cut its results since still has the reply.
        let keys = [self.reply.map(|reply| given.then(reply)), self.reply.map(|reply| self.asked.then(reply)), twin];
        let keys = keys.into_iter().chain([Some(given)]);
        keys.flatten().map(|key| format!("fork-{:016x}", key.hash)).collect()
    }

    /// The threads that have parted from `session` in this way. With `is_continued`, the history has not parted from it
    /// but for its context, and so only a twin is looked for.
    pub async fn thread_in(&self, session: &mut Session, io: &Io, is_continued: bool) -> Result<Option<String>> {
        let mut ids = self.ids(true);
        ids.truncate(ids.len() - usize::from(is_continued));
        first_filed(session, io, &ids).await
    }

    /// Only the thread that was given just these inputs. The history must have its reply to them.
    pub async fn own_thread_in(&self, session: &mut Session, io: &Io) -> Result<Option<String>> {
        let ids = self.ids(false);
        first_filed(session, io, &[ids[0].clone(), ids[ids.len() - 1].clone()]).await
    }

    pub async fn file(&self, origin: &Conversation, io: &Io, thread: &str) -> Result<()> {
        file(origin, io, &self.ids(false), thread).await
    }
}

impl Pending {
    /// Runs that part at one place are all filed with the first thread on their way, so that none is reached only
    /// through the others.
    pub fn first_at(earlier: Option<Self>, origin: Rc<Conversation>, parting: Parting) -> Self {
        let is_same_place = |earlier: &Self| earlier.parting.awaits_reply() || earlier.parting.asked == parting.asked;
        earlier.filter(is_same_place).unwrap_or(Self { origin, parting })
    }

    pub async fn file(&self, io: &Io, reply: &[Mark], thread: &str) -> Result<()> {
        let Some(exchange) = exchanges(reply).into_iter().find(Exchange::has_reply) else { return Ok(()) };
        let first_reply = self.parting.first_reply.or(Some(gist_of(&exchange)));
        let parting = Parting { reply: reply_of(&exchange), first_reply, ..self.parting.clone() };
        let mut ids = parting.ids(gist_of(&exchange) == parting.own_reply);
        // It is filed under its question already.
        ids.pop();
        file(&self.origin, io, &ids, thread).await
    }
}

async fn first_filed(session: &mut Session, io: &Io, ids: &[String]) -> Result<Option<String>> {
    for id in ids {
        if let Some(entry) = session.log.find(io, id).await?
            && let Kind::Custom { name, data } = &entry.kind
            && name == ENTRY_NAME
        {
            return Ok(data.get("thread").as_string());
        }
    }
    Ok(None)
}

async fn file(origin: &Conversation, io: &Io, ids: &[String], thread: &str) -> Result<()> {
    let kind = Kind::Custom { name: ENTRY_NAME.into(), data: Object::new().field("thread", thread).json() };
    let drafts: Vec<_> = ids.iter().map(|id| Draft { id: Some(id.clone()), time: None, kind: kind.clone() }).collect();
    let mut session = origin.handle.lock(io).await;
    while session.commit(io, drafts.clone()).await?.is_none() {}
    Ok(())
}
