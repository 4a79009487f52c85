//! What a chat's client asks for with the list that it resends. The log has the last word: a client adds its user's
//! messages and answers open calls, but cannot change what the model said.

use super::Step;
use super::bubbles::{Bubble, Bubbles, words};
use super::chat_plan::{AddedMessage, ChatChange, ChatPlan, SharedMessage};
use super::likeness::are_same;
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::message::{Message, Part, Role};
use crate::provider;
use crate::session::Handle;

/// A bubble of the client's list.
pub struct Given {
    pub id: String,
    pub role: Role,
    /// For a reply: its steps, and then the results and decisions that the client has for the last of them.
    pub messages: Vec<Message>,
}

pub struct Chat {
    pub dialect: Dialect,
    pub list: Vec<Given>,
    pub regenerates: bool,
    /// The id of the bubble that is edited, regenerated or continued.
    pub named: Option<String>,
}

/// The log and the list, from a start that they have in common.
struct Aligned {
    /// Oldest first. Empty if they have nothing in common.
    held: Vec<Bubble>,
    /// The index in the list of that start.
    start: usize,
    /// How many bubbles agree from there on.
    agreed: usize,
}

impl Chat {
    /// It holds for the log as it was before the call, and so must be written only if that has not changed since.
    pub async fn plan(&self, handle: &Handle, io: &Io) -> Result<ChatPlan> {
        let mut bubbles = Bubbles::default();
        let Some(last) = bubbles.next(handle, io).await? else {
            // Only a log that has never had a message takes the client's word for its replies.
            let is_new = handle.lock(io).await.log.state().rewound.is_empty();
            return Ok(self.addition(&Aligned { held: Vec::new(), start: 0, agreed: 0 }, None, is_new));
        };
        if self.regenerates && self.list.is_empty() {
            return self.regeneration_by_name(handle, io, bubbles, last).await;
        }
        let (mut held, mut start) = (vec![last], self.list.len());
        if let Some((index, seq)) = self.newest_known(handle, io).await? {
            while held[0].seq > seq
                && let Some(older) = bubbles.next(handle, io).await?.filter(|older| older.seq >= seq)
            {
                held.insert(0, older);
            }
            start = index;
        } else if let Some(index) = self.list.iter().rposition(|given| self.agrees(&held[0], given)) {
            start = index;
        }
        if start == self.list.len() {
            return Ok(self.addition(&Aligned { held: Vec::new(), start: 0, agreed: 0 }, held.last(), false));
        }
        let agreed = held.iter().zip(&self.list[start..]).take_while(|(held, given)| self.agrees(held, given)).count();
        let aligned = Aligned { held, start, agreed };
        Ok(self.rewind(&aligned).unwrap_or_else(|| self.addition(&aligned, aligned.held.last(), false)))
    }

    /// The index and the `seq` of the list's newest message that the log has under its id. Replies have none there.
    async fn newest_known(&self, handle: &Handle, io: &Io) -> Result<Option<(usize, u64)>> {
        let mut session = handle.lock(io).await;
        for (index, given) in self.list.iter().enumerate().rev().filter(|(_, given)| given.role != Role::Assistant) {
            if let Some(entry) = session.log.find(io, &given.id).await? {
                return Ok(Some((index, entry.seq)));
            }
        }
        Ok(None)
    }

    fn names(&self, id: &str) -> bool {
        self.named.as_deref() == Some(id)
    }

    fn agrees(&self, held: &Bubble, given: &Given) -> bool {
        if held.role != given.role {
            return false;
        }
        let (has_id, theirs) = (held.id == given.id, words(&given.messages));
        let ours = [&held.shown_words, &words(&held.messages)];
        if given.role == Role::Assistant {
            // A stream that broke off leaves only the start of a reply on one side.
            let is_like = |ours: &&String| ours.starts_with(&theirs) || theirs.starts_with(*ours);
            return has_id || (held.may_go_by(&given.id) && ours.iter().any(is_like));
        }
        // Only a message that may have been edited comes with its files.
        has_id && ours.contains(&&theirs) && (!self.names(&given.id) || has_same_media(held, given))
    }

    /// An edit or a regeneration. A stale list asks for neither, unless it names the message.
    fn rewind(&self, Aligned { held, start, agreed }: &Aligned) -> Option<ChatPlan> {
        let given = &self.list[*start..];
        let is_latest = held.iter().skip(*agreed.max(&1)).all(|later| later.role == Role::Assistant);
        if !self.regenerates {
            let is_asked = matches!(given, [own] if own.role == Role::User && self.names(&own.id));
            let added = vec![AddedMessage { index: *start, sent: true }];
            let edit = ChatPlan::new(ChatChange::Edited, Some(held.first()?.seq - 1), added);
            return (is_asked && (*agreed == 0 || is_latest)).then_some(ChatPlan { is_same_edit: *agreed > 0, ..edit });
        }
        let reply = held.get(*agreed).filter(|next| *agreed == given.len() && next.role == Role::Assistant)?;
        let is_named = self.names(&reply.id) || self.names(&given.last()?.id);
        // A client makes up its own id for a reply that was sent without one.
        let may_be_meant = is_latest && self.named.as_ref().is_none_or(|id| reply.may_go_by(id));
        (is_named || may_be_meant).then(|| ChatPlan::new(ChatChange::Regenerated, Some(reply.seq - 1), Vec::new()))
    }

    /// For a transport that sends no messages at all: the named reply, the reply to the named message, or the last.
    async fn regeneration_by_name(
        &self,
        handle: &Handle,
        io: &Io,
        mut bubbles: Bubbles,
        last: Bubble,
    ) -> Result<ChatPlan> {
        let (mut current, mut next) = (Some(last), None);
        while let Some(other) = current.take_if(|bubble| self.named.is_some() && !self.names(&bubble.id)) {
            (current, next) = (bubbles.next(handle, io).await?, Some(other.seq));
        }
        Ok(match current.and_then(|bubble| if bubble.role == Role::Assistant { Some(bubble.seq) } else { next }) {
            Some(seq) => ChatPlan::new(ChatChange::Regenerated, Some(seq - 1), Vec::new()),
            None => ChatPlan { stale: true, ..ChatPlan::new(ChatChange::None, None, Vec::new()) },
        })
    }

    /// New messages and answers, after the log's `last` bubble.
    fn addition(&self, Aligned { held, start, agreed }: &Aligned, last: Option<&Bubble>, is_new: bool) -> ChatPlan {
        let (has_diverged, unshared) = (*agreed < held.len(), start + agreed);
        let reply = self.list.iter().rposition(|given| given.role == Role::Assistant).filter(|at| at >= start);
        // If the list has diverged, only what follows its last reply is new. The rest was rewound, or never stored.
        let extends_log = is_new || (!has_diverged && !held.is_empty());
        let first = if extends_log { unshared } else { unshared.max(reply.map_or(0, |at| at + 1)) };
        let fresh = self.list.iter().enumerate().skip(first);
        let fresh: Vec<_> = fresh.filter(|(_, given)| held.iter().all(|held| held.id != given.id)).collect();
        let moves_on = fresh.iter().any(|(_, given)| given.role == Role::User);

        let is_open = |last: &&Bubble| last.role == Role::Assistant && last.is_sent;
        let mut step = last.filter(is_open).map(|last| Step::last(&last.messages)).unwrap_or_default();
        let answers = reply.map(|at| self.take_answers(&mut step, &self.list[at], moves_on)).unwrap_or_default();
        let closings = if moves_on { step.close_unapproved(self.dialect, true) } else { Vec::new() };
        let change = match (fresh.is_empty(), answers.is_empty()) {
            (_, false) if !moves_on => ChatChange::Answered,
            (false, _) => ChatChange::Appended,
            (true, _) => ChatChange::None,
        };
        let is_overtaken = || last.is_some_and(|last| self.is_overtaken(last, &step));
        let shared = (*start..).zip(held).map(|(index, held)| SharedMessage { index, seq: held.seq });
        // Instructions are the server's to give.
        let is_sent = |role| role == Role::User || (is_new && role == Role::Assistant);
        ChatPlan {
            stale: has_diverged || first > unshared || (change == ChatChange::None && is_overtaken()),
            shared: shared.filter(|_| !has_diverged).collect(),
            answers,
            closings: closings.into_iter().map(|part| part.raw).collect(),
            added: fresh
                .iter()
                .map(|(index, given)| AddedMessage { index: *index, sent: is_sent(given.role) })
                .collect(),
            ..ChatPlan::new(change, None, Vec::new())
        }
    }

    /// The client's decisions and results that `step` waits for. It takes them in.
    fn take_answers(&self, step: &mut Step, reply: &Given, moves_on: bool) -> Vec<Json> {
        let theirs = Step::last(&reply.messages);
        let mut answers = Vec::new();
        for part in reply.messages.iter().filter(|message| message.role == Role::Tool).flat_map(|own| &own.parts) {
            let Some(own) = step.waiting_for(self.dialect, part).map(|at| &step.calls[at]) else { continue };
            let answer = if part.is_result() {
                (own.call.is_some() && own.may_run()).then(|| part.raw.clone())
            } else {
                // A framework acts only on the approvals that end its input, so one that a message follows is void.
                let has_run = theirs.calls.iter().any(|its| its.id == own.id && !its.is_open());
                let for_provider = || provider::of(self.dialect).address_to_provider(&part.raw);
                (has_run || !moves_on).then(|| if own.call.is_some() { part.raw.clone() } else { for_provider() })
            };
            if let Some(answer) = answer {
                step.add(self.dialect, part);
                answers.push(answer);
            }
        }
        answers
    }

    /// A list with nothing new asks to continue its last reply. True if another request has already done so.
    fn is_overtaken(&self, last: &Bubble, step: &Step) -> bool {
        let Some(given) = self.list.last() else { return true };
        let steps = |messages: &[Message]| messages.iter().filter(|own| own.role == Role::Assistant).count();
        let theirs = Step::last(&given.messages);
        let is_ahead = step.calls.iter().filter(|own| own.call.is_some()).any(|own| {
            let its = theirs.calls.iter().find(|its| its.id == own.id);
            let is_running = own.is_open() && own.is_approved();
            is_running
                || its.is_some_and(|its| match own.failed {
                    Some(_) => its.failed != own.failed,
                    None => own.decision.is_some() && its.decision.is_none() && its.is_open(),
                })
        });
        let names_another = self.named.is_some() && !self.names(&given.id);
        given.role == Role::Assistant && (is_ahead || steps(&last.messages) > steps(&given.messages) || names_another)
    }
}

fn has_same_media(held: &Bubble, given: &Given) -> bool {
    let media = |messages: &[Message]| -> Vec<Part> {
        messages.iter().flat_map(|message| &message.parts).filter(|part| part.media().is_some()).cloned().collect()
    };
    are_same(&media(&held.messages), &media(&given.messages))
}
