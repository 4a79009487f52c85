//! Stores what is new in a list without ids, which may also repeat any part of the history.

use std::rc::Rc;

use super::likeness::{gist, is_same_part, remove_known};
use super::shared_reply::{self, replies};
use super::step::StepCall;
use super::tail::{self, Tail};
use super::{Step, redacted, unheld};
use crate::effect::{Guard, Io, seldom};
use crate::error::{Code, Result};
use crate::json::Object;
use crate::log::Log;
use crate::log::entry::{Draft, Kind};
use crate::model::call::ToolCall;
use crate::model::check;
use crate::model::dialect::Dialect;
use crate::model::item::Origin;
use crate::model::message::{Message, Part, PartKind, Role};
use crate::provider::dialect;
use crate::session::compaction::fit;
use crate::session::job::Job;
use crate::session::{Handle, Session, append, calls, secrets};

/// How far back a caller's copy of the history is looked for.
const RECENT_MESSAGES: usize = 256;

pub struct Resent {
    pub dialect: Dialect,
    pub messages: Vec<Message>,
    /// The indexes of the messages that were read from this log. They are never new, even if a rewind has taken them
    /// out of it since.
    pub issued: Vec<usize>,
    /// Up to the question of its last reply, the list is only an outline, which must not be stored.
    pub is_end: bool,
}

/// Where the list and the log meet.
struct Meeting {
    /// The index of the first message of the list that may be new.
    rest: usize,
    /// The log from the shared reply on, or else its last step.
    known: Vec<Message>,
    /// The indexes of the messages before `rest` that are new all the same.
    early: Vec<usize>,
    /// The indexes of the messages that are not stored, though the log does not have them.
    left_out: Vec<usize>,
}

impl Meeting {
    fn new(rest: usize, known: Vec<Message>) -> Self {
        Self { rest, known, early: Vec::new(), left_out: Vec::new() }
    }
}

/// Stores what the list adds, as one write. False if its end is not enough to tell: nothing is written then.
///
/// Fails, after the write, if a call still waits for its approval.
pub async fn store(handle: &Rc<Handle>, io: &Io, mut list: Resent) -> Result<bool> {
    let mut session = handle.synced(io).await?;
    secrets::screen(&mut session, io, &mut |pass| list.messages.iter_mut().for_each(|own| pass.message(own))).await?;
    loop {
        let head = session.log.head();
        let mut tail = Tail::new(&session.log, list.dialect);
        let redacted = match session.log.state().redaction {
            0 => None,
            _ => seldom(list.as_redacted(io, &session.log, &mut tail)).await?,
        };
        let list = redacted.as_ref().unwrap_or(&list);
        let last_step = tail::messages(tail.last_step(io, &session.log).await?);
        let Some(mut meeting) = list.meet(io, &session.log, &mut tail, &last_step).await? else { return Ok(false) };
        meeting.left_out = list.unheld(handle, io, &mut session, &mut tail, meeting.rest).await?;
        if let Some(question) = list.new_question(&meeting) {
            if list.is_end {
                return Ok(false);
            }
            let recent = tail::messages(tail.newest(io, &session.log, RECENT_MESSAGES).await?);
            list.take_exchange(&mut meeting, question, &recent);
        }
        let mut step = Step::of(&last_step);
        let messages = list.additions(handle, io, &mut session, &mut meeting, &last_step, &mut step).await?;
        let mut drafts = Vec::new();
        for message in &messages {
            check::within_message_limit("The message", &message.raw)?;
            drafts.push(Draft::from(Kind::from(
                append::message_entry(&mut session, io, message, Origin::default()).await?,
            )));
        }
        if session.log.head() == head && session.commit(io, drafts).await?.is_some() {
            if let Some(&first) = meeting.left_out.first() {
                io.warn(left_out_warning(meeting.left_out.len(), list.messages.len() - first, &list.messages[first]));
            }
            let waiting = step.calls.into_iter().filter(StepCall::waits).filter_map(|own| own.call);
            let waiting = waiting.map(|call| ToolCall::new(call.id.clone(), &call));
            return calls::refuse_if_waiting(waiting.collect()).map(|()| true);
        }
    }
}

impl Resent {
    /// The list as it would be if its client had seen the redactions. `None` if it repeats no history.
    async fn as_redacted(&self, io: &Io, log: &Log, tail: &mut Tail) -> Result<Option<Self>> {
        if !self.messages.iter().any(is_reply) {
            return Ok(None);
        }
        let recent = tail.newest(io, log, RECENT_MESSAGES.min(8 * self.messages.len())).await?;
        let messages = redacted::as_held(io, log, &self.messages, &recent).await?;
        Ok(Some(Self { messages, issued: self.issued.clone(), ..*self }))
    }

    async fn meet(&self, io: &Io, log: &Log, tail: &mut Tail, last_step: &[Message]) -> Result<Option<Meeting>> {
        let given = replies(&self.messages);
        let after = |rest| Meeting::new(rest, last_step.to_vec());
        let (Some(own), Some(latest)) = (given.last(), replies(last_step).pop()) else {
            return Ok((!self.is_end).then(|| after(0)));
        };
        // The usual case needs no more of the log than its last step.
        if (own.has_calls || (given.len() == 1 && !self.is_end)) && own.is(&latest, true) {
            return Ok(Some(after(own.at + 1)));
        }
        let mut recent = tail::messages(tail.newest(io, log, RECENT_MESSAGES).await?);
        let held = replies(&recent);
        let shared = match shared_reply::latest(&given, &held) {
            shared if self.is_end && shared.is_none_or(|(at, _)| at != own.at) => return Ok(None),
            shared => shared.or_else(|| shared_reply::any(&given, &held)),
        };
        Ok(Some(shared.map_or_else(|| after(0), |(own, at)| Meeting::new(own + 1, recent.split_off(at)))))
    }

    /// The indexes before `end` of the messages that the log does not have. Results go with their calls.
    async fn unheld(
        &self,
        handle: &Rc<Handle>,
        io: &Io,
        session: &mut Guard<'_, Session>,
        tail: &mut Tail,
        end: usize,
    ) -> Result<Vec<usize>> {
        let is_own = |at: &usize| self.messages[*at].role != Role::Tool && !self.issued.contains(at);
        let mut indexes: Vec<_> = (0..end).filter(is_own).collect();
        // A faithful copy needs about as much of the log as it has itself. One without the calls needs more.
        for count in [self.messages.len(), RECENT_MESSAGES.max(8 * end)] {
            if !indexes.is_empty() {
                let held = tail::messages(tail.newest(io, &session.log, count).await?);
                unheld::retain(&mut indexes, &self.messages, &held);
            }
        }
        if !indexes.is_empty() {
            let prepared = seldom(prepared(handle, io, session, self.dialect)).await?;
            unheld::retain(&mut indexes, &self.messages, &prepared);
        }
        Ok(indexes)
    }

    /// The index of the shared reply's question, if it is new and the reply may be the same only by chance.
    fn new_question(&self, meeting: &Meeting) -> Option<usize> {
        let (reply, before) = self.messages[..meeting.rest].split_last()?;
        let at = before.iter().rposition(|message| message.role == Role::User)?;
        let is_same = meeting.known.first().is_some_and(|held| gist(held) == gist(reply));
        (is_same && meeting.left_out.contains(&at) && shared_reply::is_slight(reply, &before[at])).then_some(at)
    }

    /// Takes as new what leads up to the shared reply, from the last reply before `question` that is surely shared.
    fn take_exchange(&self, meeting: &mut Meeting, question: usize, recent: &[Message]) {
        let certain = shared_reply::last_certain(&replies(&self.messages[..question]), &replies(recent));
        let start = certain.map_or(0, |at| at + 1);
        let new = meeting.left_out.split_off(meeting.left_out.partition_point(|at| *at < start));
        if self.messages[start..question].iter().any(is_reply) {
            meeting.rest = start;
        } else {
            // The question may be the caller's summary of the history, so the reply is not stored a second time.
            meeting.early = new;
        }
    }

    /// The messages to append. `step` takes in the answers among them.
    async fn additions(
        &self,
        handle: &Rc<Handle>,
        io: &Io,
        session: &mut Guard<'_, Session>,
        Meeting { rest, known, early, left_out }: &mut Meeting,
        last_step: &[Message],
        step: &mut Step,
    ) -> Result<Vec<Message>> {
        let rest = early.iter().copied().chain(*rest..self.messages.len());
        let mut rest: Vec<_> = rest.filter(|at| !self.issued.contains(at)).collect();
        let copies = |indexes: &[usize]| indexes.iter().map(|at| self.messages[*at].clone()).collect::<Vec<_>>();
        let Some(newest) = last_step.last() else { return Ok(copies(&rest)) };
        let first_reply = rest.iter().position(|at| is_reply(&self.messages[*at]));
        let later = copies(&rest.split_off(first_reply.unwrap_or(rest.len())));
        let (answering, said): (Vec<_>, Vec<_>) = rest.iter().partition(|at| self.messages[**at].role == Role::Tool);
        let mut said = copies(&said);

        let mut answers = Vec::new();
        for part in answering.iter().flat_map(|at| &self.messages[*at].parts) {
            if step.waiting_for(self.dialect, part).is_some() {
                step.add(self.dialect, part);
                answers.push(part.clone());
            }
        }
        // Another request may have closed a call while it ran. Its result is then sent as a late one.
        for result in self.results_of_approved().into_iter().filter(|_| later.is_empty()) {
            if !known.iter().flat_map(|held| &held.parts).chain(&answers).any(|part| is_same_part(part, result)) {
                answers.push(result.clone());
            }
        }
        let taken: Vec<_> = known.iter().flat_map(|held| &held.parts).chain(&answers).filter_map(answered).collect();
        let is_stray = |part: &Part| answered(part).is_some_and(|id| !taken.contains(&id));
        left_out.extend(answering.iter().filter(|at| self.messages[**at].parts.iter().any(is_stray)));

        remove_known(&mut said, if is_unfinished(known) { known } else { last_step });
        let may_be_prepared =
            newest.role == Role::User || (self.messages.len() > 1 && !self.messages.iter().any(is_reply));
        if may_be_prepared && !said.is_empty() {
            let mut prepared = seldom(prepared(handle, io, session, self.dialect)).await?;
            prepared.drain(..prepared.iter().rposition(is_reply).map_or(0, |at| at + 1));
            remove_known(&mut prepared, last_step);
            remove_known(&mut said, &prepared);
        }

        let moves_on = !said.is_empty() || !later.is_empty() || last_step.iter().any(|held| held.role == Role::User);
        answers.extend(step.close_unapproved(self.dialect, moves_on));
        Ok(dialect::tool_messages(self.dialect, &answers).into_iter().chain(said).chain(later).collect())
    }

    /// The results of the calls that the framework has just run, because the message before them approved them.
    fn results_of_approved(&self) -> Vec<&Part> {
        let [.., approvals, results] = &self.messages[..] else { return Vec::new() };
        let step = Step::last(&self.messages);
        let is_approved = |part: &&Part| match &part.kind {
            PartKind::Result(result) => step.calls.iter().any(|own| own.id == result.call_id && own.is_approved()),
            _ => false,
        };
        results.parts.iter().filter(|_| approvals.role == Role::Tool).filter(is_approved).collect()
    }
}

fn is_reply(message: &Message) -> bool {
    message.role == Role::Assistant
}

/// The id of the call, if the part is a result.
fn answered(part: &Part) -> Option<&str> {
    match &part.kind {
        PartKind::Result(result) => Some(&result.call_id),
        _ => None,
    }
}

/// It quotes nothing, because warnings end up in an application's own logs.
fn left_out_warning(count: usize, from_end: usize, first: &Message) -> String {
    format!(
        "The list repeats the history, but the log lacks {count} of the messages in that part, so they are neither \
         stored nor sent. The first is the {} message that is number {from_end} from the end. To add a message, put it \
         after the history, or append it.",
        first.role
    )
}

/// Whether no reply in words follows the first of `known`. A list that repeats its user messages is then a retry.
fn is_unfinished(known: &[Message]) -> bool {
    known.iter().skip(1).all(|held| !is_reply(held) || held.parts.is_empty() || held.calls().next().is_some())
}

/// The messages of the next request. A summary or a clipped message makes them differ from the log.
async fn prepared(
    handle: &Rc<Handle>,
    io: &Io,
    session: &mut Guard<'_, Session>,
    dialect: Dialect,
) -> Result<Vec<Message>> {
    let job = Job { overrides: Object::new().field("dialect", &dialect).json(), ..Job::dry_run() };
    let rendered = match fit(handle, io, session, &job).await {
        Ok(fitted) => fitted.rendered.messages,
        // If no request can be made, the caller cannot have copied messages from one.
        Err(error) if matches!(error.code, Code::MissingSettings | Code::ContextOverflow) => Vec::new(),
        Err(error) => return Err(error),
    };
    Ok(rendered.iter().filter_map(|message| dialect::read(dialect, &message.json)).collect())
}
