//! The second half of a step: results, and what the user and the system said.

use std::rc::Rc;

use super::parts::{self, carried};
use super::pass::Pass;
use super::{media, results};
use crate::model::item::Item;
use crate::model::message::{Part, PartKind, Role, ToolResult};
use crate::provider::history::{AssistantSide, Fix, IdKind, Outgoing};

const EMPTY_MESSAGE: &str = "(empty message)";

/// A result as it is sent.
pub struct SentResult<'a> {
    pub item: &'a Item,
    pub part: Part,
    /// The index of its call among those that are sent; past them, if its call is not in this step.
    pub call: usize,
}

/// The messages that follow the assistant's in a step.
#[derive(Default)]
pub struct UserSide<'a> {
    /// In the log's order, with the results still among their parts.
    pub messages: Vec<Outgoing<'a>>,
    /// In the log's order.
    pub results: Vec<SentResult<'a>>,
    /// Media that the results could not hold.
    pub spilled: Vec<Part>,
}

/// Mends the messages of `step` from `first` on.
pub fn mend<'a>(pass: &mut Pass, step: &'a [Rc<Item>], first: usize, said: &AssistantSide) -> UserSide<'a> {
    let mut replies = UserSide::default();
    let mut answered: Vec<_> =
        said.calls.iter().enumerate().filter_map(|(at, sent)| Some((sent.answered?, at))).collect();
    answered.sort_unstable();
    let mut answered = answered.into_iter().peekable();
    for (index, item) in step.iter().enumerate().skip(first) {
        let (message, is_native) = (&item.message, pass.target.is_native(item));
        let (mut parts, mut notes) = (Vec::new(), Vec::new());
        for (position, part) in message.parts.iter().enumerate() {
            let PartKind::Result(result) = &part.kind else {
                // A message of the tool's role can hold no words.
                let is_stray = message.role == Role::Tool && part.kind != PartKind::Opaque;
                let mended = parts::mend_part(pass, item, message, position, carried(part, is_native));
                if is_stray { &mut notes } else { &mut parts }.extend(mended);
                continue;
            };
            let call = answered.next_if(|(place, _)| *place == (index, position)).map(|(_, call)| call);
            if call.is_some() || answers_elsewhere(pass, item, part, result, said, &replies) {
                let sent = call.map(|call| &said.calls[call]);
                let part = results::mend_result(pass, item, part, result, sent, &mut replies.spilled);
                if pass.provider.leaves_call_open(&part.raw) {
                    pass.output.ids.claim(IdKind::Awaited, &result.call_id);
                } else if call.is_none() {
                    pass.output.ids.claim(IdKind::Delivered, &result.call_id);
                }
                replies.results.push(SentResult { item, part: part.clone(), call: call.unwrap_or(said.calls.len()) });
                parts.push(part);
            } else if repeats_a_result(step, said, (index, position), result) {
                pass.report(item.seq, Fix::RepeatedResult);
            } else {
                note_result(pass, item, result, &mut notes);
            }
        }
        let is_only_blank = message.parts.iter().all(|part| matches!(part.kind, PartKind::Text(_)));
        if parts.is_empty() && is_only_blank && message.role == Role::User {
            pass.report(item.seq, Fix::EmptyUser);
            parts.push(Part::text(EMPTY_MESSAGE));
        } else if message.parts.is_empty() {
            pass.report(item.seq, Fix::EmptyMessage);
        }
        let has_results = parts.iter().any(Part::is_result);
        let own = Outgoing { item, role: message.role, source: is_native.then(|| message.clone()), parts };
        let notes = Outgoing { item, role: Role::User, source: None, parts: notes };
        let messages = if has_results { [own, notes] } else { [notes, own] };
        replies.messages.extend(messages.into_iter().filter(|message| !message.parts.is_empty()));
    }
    for sent in said.calls.iter().filter(|sent| sent.answered.is_none() && sent.may_stay_open()) {
        pass.output.ids.claim(IdKind::Awaited, &sent.call.id);
    }
    replies
}

/// Whether the provider knows the result's call although this step does not hold it.
fn answers_elsewhere(
    pass: &Pass,
    item: &Item,
    part: &Part,
    result: &ToolResult,
    said: &AssistantSide,
    replies: &UserSide,
) -> bool {
    let has_its_id =
        |sent: &SentResult| matches!(&sent.part.kind, PartKind::Result(own) if own.call_id == result.call_id);
    let is_known = pass.provider.knows_call(pass.target, part, result, said, &pass.output.ids);
    is_known && pass.target.is_native(item) && !replies.results.iter().any(has_its_id)
}

fn note_result(pass: &mut Pass, item: &Item, result: &ToolResult, notes: &mut Vec<Part>) {
    pass.report(item.seq, Fix::OrphanResult);
    notes.push(results::as_note(&ToolResult { is_error: result.is_error || item.is_error, ..result.clone() }));
    let keeps_bytes = pass.target.is_native(item) && pass.rules.media.orphans_verbatim;
    for part in &result.content {
        notes.extend(
            part.media().map(|media| media::mend_media(pass, item, Role::User, &carried(part, keeps_bytes), media)),
        );
    }
}

/// Whether an earlier result of this step says just the same to the same call.
fn repeats_a_result(step: &[Rc<Item>], said: &AssistantSide, place: (usize, usize), result: &ToolResult) -> bool {
    let earlier = said.calls.iter().filter_map(|sent| sent.answered).filter(|answered| *answered < place);
    let mut parts = earlier.filter_map(|(index, position)| step.get(index)?.message.parts.get(position));
    parts.any(|part| matches!(&part.kind, PartKind::Result(own) if own == result))
}
