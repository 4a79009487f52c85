//! The first half of a step: what the assistant said and asked for.

use std::rc::Rc;

use super::outline::is_readable_summary;
use super::pair::{Link, Place, is_cut_off, precedes_fallback};
use super::parts::carried;
use super::reasoning::{has_thought_signature, is_reasoning, unsealed};
use super::repair;
use super::view::{Draft, IdKind, Writer};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::{Call, Message, Part, PartKind, Role};
use crate::provider::dialect;

const CHAT_CALLS_MAX: usize = 128;

/// A call as it is sent.
pub struct Asked<'a> {
    pub item: &'a Item,
    pub call: Call,
    /// Its bytes, if they were stored in the target's own kind.
    pub raw: Json,
    /// The index of the draft that holds it.
    pub draft: usize,
    pub answered: Option<Place>,
}

#[derive(Default)]
pub struct Said<'a> {
    /// Those with no parts are not sent.
    pub drafts: Vec<Draft<'a>>,
    pub calls: Vec<Asked<'a>>,
}

/// What is known of one stored message while its parts are mended.
struct Reading<'a, 'b> {
    item: &'a Item,
    is_native: bool,
    is_stale: bool,
    /// The links of its calls, from the next one on.
    links: std::slice::Iter<'b, Link<'a>>,
    /// The position of the next part.
    position: usize,
}

impl Writer<'_> {
    pub(super) fn draft_assistant<'a>(&mut self, items: &'a [Rc<Item>], links: &[Link<'a>]) -> Said<'a> {
        let mut said = Said::default();
        let mut links = links.iter();
        for item in items {
            let is_native = self.target.is_native(item);
            let is_stale =
                is_native && item.message.parts.iter().any(is_reasoning) && self.is_stale(item, &said.drafts);
            let mut reading = Reading { item, is_native, is_stale, links, position: 0 };
            let messages = if is_native { dialect::split(&item.message) } else { vec![item.message.clone()] };
            for message in messages {
                let parts: Vec<_> = (0..message.parts.len())
                    .filter_map(|at| self.mend_said(&mut reading, &message, at, &mut said))
                    .collect();
                self.view.state.reasoning.leads_on = parts.last().is_some_and(is_reasoning);
                said.drafts.push(Draft { item, role: Role::Assistant, source: is_native.then_some(message), parts });
            }
            links = reading.links;
            if item.message.parts.is_empty() {
                self.report(item.seq, repair::EMPTY_MESSAGE);
            }
            self.view.state.has_history |=
                item.message.parts.iter().any(|part| !matches!(part.kind, PartKind::Summary(_)));
        }
        self.view.state.reasoning.leads_on = false;
        said
    }

    fn mend_said<'a>(
        &mut self,
        reading: &mut Reading<'a, '_>,
        message: &Message,
        at: usize,
        said: &mut Said<'a>,
    ) -> Option<Part> {
        let (item, is_native, position) = (reading.item, reading.is_native, reading.position);
        reading.position += 1;
        let stored = message.parts.get(at)?;
        if !is_native && has_thought_signature(stored) {
            self.report(item.seq, repair::FOREIGN_REASONING);
        }
        let mut part = carried(stored, is_native);
        if item.set_aside.reasoning && !is_reasoning(&part) {
            part = self.set_seals_aside(item, part);
        }
        match &part.kind {
            PartKind::Call(call) => {
                let answered = reading.links.next()?.answered;
                if answered.is_none() && is_cut_off(item, position) {
                    self.report(item.seq, repair::CUT_OFF_CALL);
                    return None;
                }
                let (mended, call) = self.mend_call(item.seq, &part, call, is_native);
                said.calls.push(Asked { item, call, raw: part.raw, draft: said.drafts.len(), answered });
                Some(mended)
            }
            _ if is_native && self.is_superseded(item, position, &part) => None,
            PartKind::Reasoning(reasoning) if is_native => {
                self.keeps_reasoning(item, &part, reasoning, reading.is_stale).then_some(part)
            }

            _ => self.mend_part(item, message, at, part),
        }
    }

    fn set_seals_aside(&mut self, item: &Item, part: Part) -> Part {
        let bare = unsealed(part.clone());
        if bare != part {
            self.report(item.seq, repair::SET_ASIDE);
        }
        bare
    }

    /// Whether a later block of the same Anthropic message voids this one: a fallback, or a signed summary.
    fn is_superseded(&mut self, item: &Item, position: usize, part: &Part) -> bool {
        let is_signed_summary =
            |later: &Part| is_readable_summary(self.target, item, later) && !later.raw.get("signature").is_null();
        let is_provisional =
            is_reasoning(part) || (part.kind == PartKind::Opaque && part.raw.get("type").is("connector_text"));
        let fix = if is_provisional && precedes_fallback(item, position) {
            repair::FALLBACK
        } else if self.outline.summary == Some(item.seq)
            && item.message.parts.iter().skip(position + 1).any(is_signed_summary)
        {
            repair::COVERED
        } else {
            return false;
        };
        self.report(item.seq, fix);
        true
    }

    /// Spreads the calls of a chat message over as many messages as OpenAI needs for them.
    pub(super) fn spread_calls(&mut self, said: &mut Said) {
        let mut calls = said.calls.iter_mut();
        for mut draft in std::mem::take(&mut said.drafts) {
            let mut count = 0;
            for part in std::mem::take(&mut draft.parts) {
                if matches!(part.kind, PartKind::Call(_))
                    && let Some(asked) = calls.next()
                {
                    if count > 0 && count % CHAT_CALLS_MAX == 0 {
                        self.report(draft.item.seq, repair::MANY_CALLS);
                        let next = Draft { item: draft.item, role: draft.role, source: None, parts: Vec::new() };
                        said.drafts.push(std::mem::replace(&mut draft, next));
                    }
                    (asked.draft, count) = (said.drafts.len(), count + 1);
                }
                draft.parts.push(part);
            }
            said.drafts.push(draft);
        }
    }

    /// Leaves out a server tool's result that has no call, and its call if that can no longer be answered.
    pub(super) fn pair_server_tools(&mut self, drafts: &mut [Draft], may_stay_open: bool) {
        let opaque = drafts.iter().flat_map(|draft| &draft.parts).filter(|part| part.kind == PartKind::Opaque);
        let answered: Vec<_> = opaque.filter_map(|part| part.raw.get("tool_use_id").as_string()).collect();
        for draft in drafts {
            let count = draft.parts.len();
            draft.parts.retain(|part| {
                if part.kind != PartKind::Opaque {
                    return true;
                }
                let [kind, id, call_id] = part.raw.fields(["type", "id", "tool_use_id"]);
                match call_id.as_str() {
                    Some(call_id) => self.view.has_id(IdKind::ServerCall, &call_id),
                    None if kind.text().ends_with("_tool_use") => {
                        let id = id.text().into_owned();
                        (may_stay_open || answered.contains(&id)) && self.view.claim_id(IdKind::ServerCall, &id)
                    }
                    None => true,
                }
            });
            if draft.parts.len() < count {
                self.report(draft.item.seq, repair::SERVER_TOOL);
            }
        }
    }

    /// Anthropic continues the last message, and refuses to after white space.
    pub(super) fn trim_prefill(&mut self, drafts: &mut [Draft]) {
        let Some(draft) = drafts.iter_mut().rfind(|draft| !draft.parts.is_empty()) else { return };
        let Some(part) = draft.parts.last_mut() else { return };
        let PartKind::Text(text) = &part.kind else { return };
        let text = text.text();
        if text.trim_end().len() < text.len() {
            let trimmed = PartKind::Text(Json::of(text.trim_end()));
            *part = dialect::edit(Dialect::Anthropic, Role::Assistant, part, trimmed);
            self.report(draft.item.seq, repair::PREFILL_SPACE);
        }
    }
}
