//! The rules about text, media, summaries and opaque parts, in a message of any role.

use super::outline::is_readable_summary;
use super::view::Writer;
use super::{is_blank, repair};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::{Message, Part, PartKind, Role};
use crate::provider::profile::Family;

/// The part, with its bytes only if they are of the target's own kind.
pub fn carried(part: &Part, is_native: bool) -> Part {
    if is_native { part.clone() } else { Part::new(part.kind.clone()) }
}

/// A model writes a lone space between two cited passages, and its words would run together without it.
fn is_spacer(message: &Message, position: usize) -> bool {
    let text_at = |at: Option<usize>| match &message.parts.get(at?)?.kind {
        PartKind::Text(text) => Some(text),
        _ => None,
    };
    let has_words = |at| text_at(at).is_some_and(|text| !is_blank(text));
    let is_space = text_at(Some(position)).is_some_and(|text| text.raw() != "\"\"");
    message.role == Role::Assistant && is_space && has_words(position.checked_sub(1)) && has_words(Some(position + 1))
}

impl Writer<'_> {
    /// What is sent for a part that has no call to answer, no result to wait for and no reasoning to continue.
    pub(super) fn mend_part(&mut self, item: &Item, message: &Message, position: usize, part: Part) -> Option<Part> {
        let is_native = self.target.is_native(item);
        let (fix, instead) = match &part.kind {
            PartKind::Text(text) if !is_blank(text) || is_spacer(message, position) => return Some(part),
            PartKind::Text(_) if is_native && self.keeps_blank(message, &part) => return Some(part),
            PartKind::Text(_) => (repair::BLANK_TEXT, None),
            PartKind::Media(media) => return Some(self.mend_media(item, message.role, &part, media)),
            PartKind::Opaque if is_native && self.is_spent(item, &part) => (repair::SPENT_ITEM, None),
            PartKind::Opaque if is_native => return Some(part),
            PartKind::Opaque if item.set_aside.extras => (repair::SET_ASIDE, None),
            PartKind::Opaque => (repair::FOREIGN_PART, None),
            PartKind::Reasoning(_) => (repair::FOREIGN_REASONING, None),
            PartKind::Summary(_) if is_readable_summary(self.target, item, &part) => return Some(part),
            // With no earlier message to stand for it, the summary is all that is left of what it covers.
            PartKind::Summary(text) if !is_blank(text) && !self.view.state.has_history => (
                repair::SUMMARY_AS_TEXT,
                Some(Part::text(&format!("Summary of the conversation so far:\n{}\n", text.text()))),
            ),
            PartKind::Summary(_) => (repair::UNREADABLE_SUMMARY, None),
            PartKind::Call(call) => {
                (repair::MISPLACED_CALL, Some(Part::text(&format!("[A call of {}: {}]", call.name, call.input.raw()))))
            }
            PartKind::Result(result) => (repair::ORPHAN_RESULT, Some(super::results::as_note(result))),
        };
        self.report(item.seq, fix);
        instead
    }

    /// Whether an `openai-responses` item was good for an earlier request only, or points to what was not stored.
    fn is_spent(&self, item: &Item, part: &Part) -> bool {
        self.target.dialect == Dialect::OpenAiResponses
            && match &*part.raw.get("type").text() {
                "compaction_trigger" => self.outline.trigger != Some(item.seq),
                "item_reference" => self.target.extra.get("store").as_bool() == Some(false),
                _ => false,
            }
    }

    /// Whether blank text carries a signature, or has a form that the provider is known to accept.
    fn keeps_blank(&self, message: &Message, part: &Part) -> bool {
        let has = |object: &Json, key| !object.get(key).is_null();
        match self.target.dialect {
            Dialect::Anthropic => false,
            Dialect::OpenAiChat => part.raw.is_null() && message.calls().next().is_some(),
            Dialect::OpenAiResponses => {
                part.raw.is_null() || (message.parts.len() == 1 && self.view.state.reasoning.leads_on)
            }
            Dialect::Gemini => {
                let is_whole_turn = message.role != Role::System && message.parts.len() == 1 && has(&part.raw, "text");
                is_whole_turn || has(&part.raw, "thoughtSignature") || has(&part.raw, "thought_signature")
            }
            Dialect::AiSdk => {
                message.role == Role::Assistant
                    && self.target.profile.family != Family::Claude
                    && has(&part.raw, "providerOptions")
            }
        }
    }
}
