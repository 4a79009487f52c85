//! The first half of a step: what the assistant said and asked for.

use std::rc::Rc;

use super::outline::is_readable_summary;
use super::pair::{Link, is_cut_off};
use super::parts::{self, carried};
use super::pass::Pass;
use super::{calls, reasoning};
use crate::json::Json;
use crate::model::item::Item;
use crate::model::message::{Message, Part, PartKind, Role};
use crate::provider::dialect::{self, seals};
use crate::provider::history::{AssistantSide, Fix, Links, Outgoing, SentCall};
use crate::provider::rules::ReasoningScope;

/// The place in one stored message while its parts are mended.
struct Cursor<'a, 'b> {
    item: &'a Item,
    is_native: bool,
    is_stale: bool,
    /// The links of its calls, from the next one on.
    links: std::slice::Iter<'b, Link<'a>>,
    /// The position of the next part.
    position: usize,
}

pub fn mend<'a>(pass: &mut Pass, items: &'a [Rc<Item>], links: &[Link<'a>]) -> AssistantSide<'a> {
    let mut said = AssistantSide::default();
    let mut links = links.iter();
    for item in items {
        let is_native = pass.target.is_native(item);
        let is_stale = is_native
            && item.message.parts.iter().any(Part::is_reasoning)
            && reasoning::is_stale(pass, item, &said.messages);
        let mut cursor = Cursor { item, is_native, is_stale, links, position: 0 };
        let messages = if is_native { dialect::split(&item.message) } else { vec![item.message.clone()] };
        for message in messages {
            let parts: Vec<_> = (0..message.parts.len())
                .filter_map(|at| mend_said(pass, &mut cursor, &message, at, &mut said))
                .collect();
            pass.output.progress.reasoning.leads_on = parts.last().is_some_and(Part::is_reasoning);
            said.messages.push(Outgoing { item, role: Role::Assistant, source: is_native.then_some(message), parts });
        }
        links = cursor.links;
        if item.message.parts.is_empty() {
            pass.report(item.seq, Fix::EmptyMessage);
        }
        pass.output.progress.has_history |=
            item.message.parts.iter().any(|part| !matches!(part.kind, PartKind::Summary(_)));
    }
    pass.output.progress.reasoning.leads_on = false;
    said
}

fn mend_said<'a>(
    pass: &mut Pass,
    cursor: &mut Cursor<'a, '_>,
    message: &Message,
    at: usize,
    said: &mut AssistantSide<'a>,
) -> Option<Part> {
    let (item, is_native, position) = (cursor.item, cursor.is_native, cursor.position);
    cursor.position += 1;
    let stored = message.parts.get(at)?;
    if !is_native && seals::is_signed(stored) {
        pass.report(item.seq, Fix::ForeignReasoning);
    }
    let mut part = carried(stored, is_native);
    if item.set_aside.reasoning && !part.is_reasoning() {
        part = set_seals_aside(pass, item, part);
    }
    match &part.kind {
        PartKind::Call(call) => {
            let answered = cursor.links.next()?.answered;
            if answered.is_none() && is_cut_off(item, position) {
                pass.report(item.seq, Fix::CutOffCall);
                return None;
            }
            let (mended, call) = calls::mend_call(pass, item, &part, call, is_native);
            said.calls.push(SentCall { item, call, raw: part.raw, message: said.messages.len(), answered });
            Some(mended)
        }
        PartKind::Text(_) if item.origin.transient > 0 && pass.provider.cites_by_place(&part) => {
            pass.report(item.seq, Fix::TransientCitation);
            parts::mend_part(pass, item, message, at, Part::new(part.kind))
        }
        _ if is_native && is_superseded(pass, item, position, &part) => None,
        PartKind::Reasoning(reasoning) if is_native => {
            reasoning::keeps_reasoning(pass, item, &part, reasoning, cursor.is_stale).then_some(part)
        }
        _ => parts::mend_part(pass, item, message, at, part),
    }
}

fn set_seals_aside(pass: &mut Pass, item: &Item, part: Part) -> Part {
    let bare = seals::unsealed(part.clone());
    if bare != part {
        pass.report(item.seq, Fix::SetAside);
    }
    bare
}

/// Whether a later block of the same message voids this one: another model's takeover, or a signed summary.
fn is_superseded(pass: &mut Pass, item: &Item, position: usize, part: &Part) -> bool {
    let is_signed_summary =
        |later: &Part| is_readable_summary(pass.target, item, later) && pass.provider.is_signed_summary(later);
    let fix = if pass.provider.is_provisional(part) && pass.provider.precedes_takeover(&item.message, position) {
        Fix::Fallback
    } else if pass.outline.summary == Some(item.seq)
        && item.message.parts.iter().skip(position + 1).any(is_signed_summary)
    {
        Fix::Covered
    } else {
        return false;
    };
    pass.report(item.seq, fix);
    true
}

/// Applies the rules that concern the assistant's messages together. `rest` is what follows them in the step.
pub fn arrange(pass: &mut Pass, said: &mut AssistantSide, rest: &[Rc<Item>]) {
    let only_results = !said.calls.is_empty() && rest.iter().all(|item| item.message.role == Role::Tool);
    let mut links = Links {
        dialect: pass.target.dialect,
        ids: &mut pass.output.ids,
        checks_item_ids: pass.target.profile.checks_item_ids,
        repairs: &mut pass.output.repairs,
        lacks_reasoning: &mut pass.output.progress.reasoning.is_left_out,
        may_continue: rest.is_empty() || only_results,
    };
    pass.provider.link_parts(&mut said.messages, &mut links);
    if pass.rules.turns.reasoning_scope != ReasoningScope::Linked {
        reasoning::drop_dangling_reasoning(pass, &mut said.messages);
    }
    let is_prefill = pass.target.profile.prefill && rest.is_empty() && said.calls.is_empty();
    if is_prefill && pass.rules.turns.trims_prefill {
        trim_prefill(pass, &mut said.messages);
    }
    if let Some(calls_max) = pass.target.profile.calls_per_message_max {
        spread_calls(pass, said, calls_max);
    }
}

/// Spreads the calls of each message over as many messages as `calls_max` makes necessary.
fn spread_calls(pass: &mut Pass, said: &mut AssistantSide, calls_max: usize) {
    let mut calls = said.calls.iter_mut();
    for mut message in std::mem::take(&mut said.messages) {
        let mut count = 0;
        for part in std::mem::take(&mut message.parts) {
            if part.is_call()
                && let Some(sent) = calls.next()
            {
                if count > 0 && count % calls_max == 0 {
                    pass.report(message.item.seq, Fix::ManyCalls);
                    let next = Outgoing { item: message.item, role: message.role, source: None, parts: Vec::new() };
                    said.messages.push(std::mem::replace(&mut message, next));
                }
                (sent.message, count) = (said.messages.len(), count + 1);
            }
            message.parts.push(part);
        }
        said.messages.push(message);
    }
}

/// Takes the white space off the end of the text that the model is to continue.
fn trim_prefill(pass: &mut Pass, messages: &mut [Outgoing]) {
    let Some(message) = messages.iter_mut().rfind(|message| !message.parts.is_empty()) else { return };
    let Some(part) = message.parts.last_mut() else { return };
    let PartKind::Text(text) = &part.kind else { return };
    let text = text.text();
    if text.trim_end().len() < text.len() {
        let trimmed = PartKind::Text(Json::of(text.trim_end()));
        *part = dialect::edit(pass.target.dialect, Role::Assistant, part, trimmed);
        pass.report(message.item.seq, Fix::PrefillSpace);
    }
}
