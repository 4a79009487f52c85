//! Decides which conversation a request is of, and makes its log agree.
//!
//! A client's id, or else its first question, names a first thread. The content decides whether the request goes on
//! there, on a thread that has forked from it, or on a new one.

use std::rc::Rc;

use super::case::Case;
use super::conversation::{Conversation, Relay, stated_settings};
use super::forks::{Parting, Pending};
use super::incoming::Incoming;
use super::recent;
use crate::effect::{Io, Signal, seldom};
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object};
use crate::log::Place;
use crate::log::entry::Basis;
use crate::model::address::Address;
use crate::model::hash::hash;
use crate::model::naming::EntryName;
use crate::session::job::Revision;
use crate::session::sync::{self, Alignment, Ids, Outline, Words, exchanges};
use crate::session::{Session, fork};

/// Each step follows a fork, or looks again after another writer.
const STEPS_MAX: usize = 200;
/// How long a request waits for the reply to the last one, which its client may have before the log does.
const ANSWER_WAIT_MS: u32 = 100;
/// A first question that comes again after this long begins another run, and is no retry.
const RETRY_MS_MAX: u64 = 60_000;
const SUFFIX_CHARS: usize = 6;

/// A request, once it has its conversation.
pub struct Visit {
    pub conversation: Rc<Conversation>,
    pub kind: VisitKind,
    pub pending: Option<Pending>,
    pub revisions: Rc<[Revision]>,
}

pub enum VisitKind {
    /// The log agrees with it.
    Turn {
        /// The client has shortened results that the log has in full.
        is_shortened: bool,
        /// Where the log stood then.
        agreed: Basis,
        /// To be given once its reply is stored.
        answered: Rc<Signal>,
    },
    /// It is only billed. If it begins with the log's history, `shared` says how far.
    Side { shared: Option<Shared> },
}

#[derive(Clone, Copy)]
pub struct Shared {
    /// The log's last entry before the two differ, and the index of the client's next message.
    pub to: u64,
    pub new: usize,
}

/// What a request has to say of its conversation.
#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    /// The client has named the thread, or this request has just made it.
    Thread,
    ClientId,
    Content,
}

/// What one look at a thread leads to.
enum Next {
    Visit(VisitKind, Rc<[Revision]>),
    Again,
    Follow(String, Parting),
    Fork { parting: Parting, copy_to: Option<u64>, brings_replies: bool },
}

/// `None` if it is a side request of no known conversation.
pub async fn place(relay: &Relay, io: &Io, scope: &Place, incoming: &Incoming) -> Result<Option<Visit>> {
    let (root, naming) = first_thread(incoming);
    let mut search = Search { relay, io, scope, incoming, naming, has_waited: false, has_listed: false };
    let Some(mut conversation) = search.open_first(&root).await? else { return Ok(None) };
    let (mut pending, mut before_search): (Option<Pending>, Option<Pending>) = (None, None);
    for _ in 0..STEPS_MAX {
        let next = match search.look_at(&conversation).await {
            Err(error) if error.code == Code::SessionGone => {
                relay.forget(&conversation.address);
                conversation = search.create(&conversation.address.thread, None).await?;
                continue;
            }
            next => next?,
        };
        match next {
            Next::Visit(kind, revisions) => {
                relay.make_room();
                let is_turn = matches!(kind, VisitKind::Turn { .. });
                let pending = pending.filter(|pending| is_turn && pending.parting.awaits_reply());
                return Ok(Some(Visit { conversation, kind, pending, revisions }));
            }
            Next::Again => {}
            Next::Follow(thread, parting) => {
                // A thread that was deleted begins again.
                let found = relay.find(io, &search.at(&thread)?).await?;
                let next = if let Some(found) = found { found } else { search.create(&thread, None).await? };
                let origin = std::mem::replace(&mut conversation, next);
                pending = Some(Pending::first_at(pending, origin, parting));
            }
            Next::Fork { parting, copy_to, brings_replies } => {
                let own = Pending::first_at(pending.take(), conversation.clone(), parting);
                if brings_replies && let Some(continued) = search.recent().await? {
                    (conversation, before_search) = (continued, Some(own));
                    continue;
                }
                let thread = format!("{root}-{}", io.random_id(SUFFIX_CHARS));
                let next = seldom(search.fork(&conversation, &thread, copy_to)).await?;
                // The next request comes the same way, and not through a thread that the search has merely tried.
                let first = before_search.take().unwrap_or(own);
                first.parting.file(&first.origin, io, &thread).await?;
                pending = Some(first);
                (conversation, search.naming) = (next, Naming::Thread);
            }
        }
    }
    Err(Error::new(Code::WriteConflict, "Other requests keep changing the conversation. Send this one again."))
}

fn first_thread(incoming: &Incoming) -> (String, Naming) {
    let Incoming { thread, identity, history, .. } = incoming;
    match (thread, &identity.id) {
        (Some(thread), _) => (thread.clone(), Naming::Thread),
        (None, Some(id)) => (id.clone(), Naming::ClientId),
        (None, None) => {
            let opening = history.marks.iter().position(|mark| !mark.words.is_empty()).unwrap_or(0);
            let first = &exchanges(&history.marks[opening..])[0];
            // A conversation may begin with the assistant's greeting.
            let begun = if first.question.is_empty() { first.answer } else { first.question };
            let key = Words::atom(hash(identity.group.raw())).then(begun).hash;
            (format!("{}{:010x}", recent::thread_prefix(incoming), hash(&key.to_string()) >> 24), Naming::Content)
        }
    }
}

struct Search<'a> {
    relay: &'a Relay,
    io: &'a Io,
    scope: &'a Place,
    incoming: &'a Incoming,
    naming: Naming,
    has_waited: bool,
    has_listed: bool,
}

impl Search<'_> {
    fn at(&self, thread: &str) -> Result<Place> {
        let thread = Address::parse(&Json::of(thread))?.thread;
        Ok(self.scope.at(Address { thread, ..self.scope.address.clone() }))
    }

    async fn open_first(&mut self, thread: &str) -> Result<Option<Rc<Conversation>>> {
        let Self { relay, io, incoming, .. } = *self;
        if let Some(found) = relay.find(io, &self.at(thread)?).await? {
            return Ok(Some(found));
        }
        let has_calls = incoming.history.marks.iter().any(|mark| !mark.calls.is_empty());
        let is_about_another = !incoming.has_tools() && has_calls && incoming.asks_for_data();
        if self.naming == Naming::Content && (incoming.is_side_request() || is_about_another) {
            return Ok(None);
        }
        if let Some(continued) = self.recent().await? {
            return Ok(Some(continued));
        }
        // A fork of the client's begins with its source's compaction, and so with what the provider has cached.
        if let Some(source) = &incoming.identity.forked_from
            && let Some(source) = relay.find(io, &self.at(source)?).await?
            && let Some(to) = self.shared_with(&source).await?
        {
            return seldom(self.fork(&source, thread, Some(to))).await.map(Some);
        }
        self.create(thread, incoming.identity.parent.as_deref()).await.map(Some)
    }

    /// The last resort of a request with no id, before it gets a new thread.
    async fn recent(&mut self) -> Result<Option<Rc<Conversation>>> {
        if self.naming != Naming::Content || std::mem::replace(&mut self.has_listed, true) {
            return Ok(None);
        }
        seldom(recent::continued_by(self.relay, self.io, self.scope, self.incoming)).await
    }

    async fn shared_with(&self, source: &Conversation) -> Result<Option<u64>> {
        let mut session = source.handle.synced(self.io).await?;
        let outline = Outline::of(&mut session, self.io).await?;
        let alignment = Alignment::of(&outline.marks, &self.incoming.history.marks);
        Ok(shared(&session, &outline, &alignment).map(|shared| shared.to))
    }

    /// The settings of a side request are not the conversation's.
    async fn create(&self, thread: &str, parent: Option<&str>) -> Result<Rc<Conversation>> {
        let settings = self.incoming.settings.retain(|name| matches!(name, "dialect" | "model" | "window"));
        let parent = parent.map(|parent| self.at(parent)).transpose()?.map(|place| place.address);
        self.relay.create(self.io, &self.at(thread)?, &settings.with("parent", &parent)).await
    }

    async fn fork(&self, source: &Conversation, thread: &str, copy_to: Option<u64>) -> Result<Rc<Conversation>> {
        if let Some(to) = copy_to {
            fork::fork(&source.handle, self.io, self.at(thread)?.address, Some(&EntryName::Seq(to))).await?;
        }
        // Another conversation under one id is a sub-agent's.
        let is_subagent = self.naming == Naming::ClientId && copy_to.is_none();
        let parent = self.incoming.identity.parent.as_deref().or(is_subagent.then_some(&source.address.thread));
        self.create(thread, parent).await
    }

    /// The thread on which the history has gone on, if it has parted from the session's before.
    async fn fork_in(
        &self,
        session: &mut Session,
        alignment: &Alignment,
        strict: Option<&Alignment>,
        is_answering: bool,
    ) -> Result<Option<(String, Parting)>> {
        if let Some(parting) = strict.map(Parting::of)
            && let Some(thread) = parting.own_thread_in(session, self.io).await?
        {
            return Ok(Some((thread, parting)));
        }
        let is_continued = alignment.cut.is_none();
        let is_plain = is_continued
            && alignment.brought_replies() == 0
            && alignment.shares_reply()
            && alignment.held[0].context == alignment.given[0].context;
        if self.naming == Naming::Thread || is_plain || alignment.trim.is_some() {
            return Ok(None);
        }
        let parting = Parting::of(alignment);
        let thread = parting.thread_in(session, self.io, is_continued && !is_answering).await?;
        Ok(thread.map(|thread| (thread, parting)))
    }

    async fn look_at(&mut self, conversation: &Conversation) -> Result<Next> {
        let Self { io, incoming, .. } = *self;
        let mut session = conversation.handle.synced(io).await?;
        let screened = incoming.history.screened(&mut session, io).await?;
        let history = screened.as_ref().unwrap_or(&incoming.history);
        let (outline, settings) = (Outline::of(&mut session, io).await?, session.settings(io).await?);
        let mut alignment = match self.naming {
            Naming::Content => Alignment::of_unnamed(&outline.marks, &history.marks, Ids::Distinguish),
            Naming::Thread | Naming::ClientId => Alignment::of(&outline.marks, &history.marks),
        };

        let answering = conversation.answering.borrow().upgrade().filter(|answered| !answered.is_given());
        let is_doubtful =
            alignment.brought_replies() > 0 || (self.naming == Naming::Content && !alignment.shares_reply());
        if let Some(answered) = answering.as_ref().filter(|_| is_doubtful && !self.has_waited) {
            drop(session);
            self.has_waited = true;
            answered.wait(io, ANSWER_WAIT_MS).await;
            return Ok(Next::Again);
        }

        let strict = alignment.at_first_difference(&outline.marks, &history.marks);
        let fork = self.fork_in(&mut session, &alignment, strict.as_ref(), answering.is_some()).await?;
        // A copy has the entries of its source, which may name the copy itself.
        if let Some((thread, parting)) = fork.filter(|(thread, _)| *thread != conversation.address.thread) {
            return Ok(Next::Follow(thread, parting));
        }
        // A fork is filed where the next request will look for it.
        let parting = Parting::of(&alignment);
        if self.naming == Naming::Content && settings.get("model") != incoming.settings.get("model") {
            // The client may have rewritten the ids of calls, but then nothing else may differ.
            let rewritten = Alignment::of_unnamed(&outline.marks, &history.marks, Ids::MayChange);
            if rewritten.at_first_difference(&outline.marks, &history.marks).is_none() {
                alignment = rewritten;
            }
        }

        let case = Case { incoming, history, settings: &settings, outline: &outline, alignment: &alignment };
        let shared = shared(&session, &outline, &alignment);
        let revisions = || sync::revisions(&outline.marks, history, &alignment).map(Rc::from);
        if case.is_side_request(self.naming)? {
            // A client that compacts sends its newest results only with its request for a summary.
            if alignment.cut.is_none()
                && shared.is_some()
                && let Some(answered) = history.up_to_results(alignment.new)?
            {
                let alignment = Alignment::of(&outline.marks, &answered.marks);
                sync::commit(&mut session, io, &answered, &outline, &alignment, &Object::new().json()).await?;
                return Ok(Next::Again);
            }
            return Ok(Next::Visit(VisitKind::Side { shared }, revisions()?));
        }
        let is_recent = io.now_ms().saturating_sub(session.log.state().facts.last_message_at()) <= RETRY_MS_MAX;
        // A request that came while a whole reply was on its way is no retry of it.
        let is_beside = answering.is_some() || (self.has_waited && alignment.dropped_replies() > 0);
        let belongs = match self.naming {
            Naming::Thread => true,
            Naming::ClientId => case.belongs_by_id()?,
            Naming::Content => case.belongs_by_content(is_recent && !is_beside)?,
        };
        if !belongs {
            let copy_to = match shared {
                Some(Shared { to, .. }) if self.naming != Naming::Content || case.has_all_up_to(to)? => Some(to),
                _ => None,
            };
            let brings_replies = alignment.brought_replies() > 0;
            return Ok(Next::Fork { parting, copy_to, brings_replies });
        }
        let (is_shortened, changes) = (case.is_shortened(), stated_settings(incoming, &settings));
        if sync::commit(&mut session, io, history, &outline, &alignment, &changes).await?.is_none() {
            return Ok(Next::Again);
        }
        let answered = Rc::default();
        conversation.answering.replace(Rc::downgrade(&answered));
        let agreed = Basis { seq: session.log.head(), last: session.log.branch().last_message, prefix: 0 };
        Ok(Next::Visit(VisitKind::Turn { is_shortened, agreed, answered }, revisions()?))
    }
}

/// `None` unless the history begins with a reply of the log's.
fn shared(session: &Session, outline: &Outline, alignment: &Alignment) -> Option<Shared> {
    let to = alignment.cut.map_or(session.log.head(), |cut| outline.marks[cut].seq.saturating_sub(1));
    let is_start = alignment.shares_reply() && alignment.trim.is_none() && to >= outline.compaction.max(1);
    is_start.then_some(Shared { to, new: alignment.new })
}
