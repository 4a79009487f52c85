//! The second half of a step: results, and what the user and the system said.

use std::rc::Rc;

use super::assistant::{Asked, Said};
use super::parts::carried;
use super::view::{Draft, IdKind, Writer};
use super::{repair, results};

use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::{Part, PartKind, Role, ToolResult};

const EMPTY_MESSAGE: &str = "(empty message)";

pub struct Answer<'a> {
    pub item: &'a Item,
    pub part: Part,
    /// The index of its call among those that are sent; past them, if its call is not in this step.
    pub call: usize,
}

#[derive(Default)]
pub struct Replies<'a> {
    /// In the log's order, with the answers still among their parts.
    pub drafts: Vec<Draft<'a>>,
    /// In the log's order.
    pub answers: Vec<Answer<'a>>,
    /// Media that the answers could not hold.
    pub spilled: Vec<Part>,
}

pub fn is_result(part: &Part) -> bool {
    matches!(part.kind, PartKind::Result(_))
}

impl Writer<'_> {
    /// Drafts the messages of `step` from `first` on.
    pub(super) fn draft_replies<'a>(&mut self, step: &'a [Rc<Item>], first: usize, said: &Said) -> Replies<'a> {
        let mut replies = Replies::default();
        let mut answered: Vec<_> =
            said.calls.iter().enumerate().filter_map(|(at, asked)| Some((asked.answered?, at))).collect();
        answered.sort();
        let mut answered = answered.into_iter().peekable();
        for (index, item) in step.iter().enumerate().skip(first) {
            let (message, is_native) = (&item.message, self.target.is_native(item));
            let (mut parts, mut notes) = (Vec::new(), Vec::new());
            for (position, part) in message.parts.iter().enumerate() {
                let PartKind::Result(result) = &part.kind else {
                    // A message of the tool's role can hold no words.
                    let is_stray = message.role == Role::Tool && part.kind != PartKind::Opaque;
                    if is_stray { &mut notes } else { &mut parts }.extend(self.mend_part(
                        item,
                        message,
                        position,
                        carried(part, is_native),
                    ));
                    continue;
                };
                let call = answered.next_if(|(place, _)| *place == (index, position)).map(|(_, call)| call);
                if call.is_some() || self.answers_elsewhere(item, part, result, said, &replies) {
                    let asked: Option<&Asked> = call.map(|call| &said.calls[call]);
                    let part = self.mend_result(item, part, result, asked, &mut replies.spilled);
                    replies.answers.push(Answer { item, part: part.clone(), call: call.unwrap_or(said.calls.len()) });
                    parts.push(part);
                } else if repeats_an_answer(step, said, (index, position), result) {
                    self.report(item.seq, repair::REPEATED_RESULT);
                } else {
                    self.note_result(item, result, &mut notes);
                }
            }
            let is_only_blank = message.parts.iter().all(|part| matches!(part.kind, PartKind::Text(_)));
            if parts.is_empty() && is_only_blank && message.role == Role::User {
                self.report(item.seq, repair::EMPTY_USER);
                parts.push(Part::text(EMPTY_MESSAGE));
            } else if message.parts.is_empty() {
                self.report(item.seq, repair::EMPTY_MESSAGE);
            }
            let has_answers = parts.iter().any(is_result);
            let own = Draft { item, role: message.role, source: is_native.then(|| message.clone()), parts };
            let notes = Draft { item, role: Role::User, source: None, parts: notes };
            let drafts = if has_answers { [own, notes] } else { [notes, own] };
            replies.drafts.extend(drafts.into_iter().filter(|draft| !draft.parts.is_empty()));
        }
        replies
    }

    /// Whether the provider knows the result's call although this step does not hold it.
    fn answers_elsewhere(&self, item: &Item, part: &Part, result: &ToolResult, said: &Said, replies: &Replies) -> bool {
        let has_its_id =
            |answer: &Answer| matches!(&answer.part.kind, PartKind::Result(own) if own.call_id == result.call_id);
        let is_known = match self.target.dialect {
            // An asynchronous tool reports again in later turns.
            Dialect::Anthropic => {
                part.raw.get("status").is_string()
                    && self.view.has_id(IdKind::Call, &result.call_id)
                    && said.drafts.iter().any(|draft| !draft.parts.is_empty())
                    && said.calls.iter().all(|asked| asked.call.id != result.call_id)
            }
            Dialect::OpenAiResponses => {
                let is_chained =
                    self.target.extra.fields(["previous_response_id", "conversation"]).iter().any(|id| !id.is_null());
                is_chained && said.drafts.is_empty()
            }
            _ => false,
        };
        is_known && self.target.is_native(item) && !replies.answers.iter().any(has_its_id)
    }

    fn note_result(&mut self, item: &Item, result: &ToolResult, notes: &mut Vec<Part>) {
        self.report(item.seq, repair::ORPHAN_RESULT);
        notes.push(results::as_note(&ToolResult { is_error: result.is_error || item.is_error, ..result.clone() }));
        let keeps_bytes = self.target.is_native(item) && self.target.dialect == Dialect::Anthropic;
        for part in &result.content {
            notes.extend(
                part.media().map(|media| self.mend_media(item, Role::User, &carried(part, keeps_bytes), media)),
            );
        }
    }
}

/// Whether an earlier result of this step says just the same to the same call.
fn repeats_an_answer(step: &[Rc<Item>], said: &Said, place: (usize, usize), result: &ToolResult) -> bool {
    let earlier = said.calls.iter().filter_map(|asked| asked.answered).filter(|answered| *answered < place);
    let mut parts = earlier.filter_map(|(index, position)| step.get(index)?.message.parts.get(position));
    parts.any(|part| matches!(&part.kind, PartKind::Result(own) if own == result))
}
