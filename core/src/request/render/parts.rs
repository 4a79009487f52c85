//! The rules about text, media, summaries and opaque parts, in a message of any role.

use super::outline::is_readable_summary;
use super::pass::Pass;
use super::{media, results};
use crate::model::item::Item;
use crate::model::message::{Message, Part, PartKind, Role};
use crate::provider::dialect::is_blank;
use crate::provider::history::Fix;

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

/// What is sent for a part that has no call to answer, no result to wait for and no reasoning to continue.
pub fn mend_part(pass: &mut Pass, item: &Item, message: &Message, position: usize, part: Part) -> Option<Part> {
    let is_native = pass.target.is_native(item);
    let follows_reasoning = pass.output.progress.reasoning.leads_on;
    let (fix, instead) = match &part.kind {
        PartKind::Text(text) if !is_blank(text) || is_spacer(message, position) => return Some(part),
        PartKind::Text(_) if is_native && pass.provider.keeps_blank(pass.target, message, &part, follows_reasoning) => {
            return Some(part);
        }
        PartKind::Text(_) => (Fix::BlankText, None),
        PartKind::Media(media) => return Some(media::mend_media(pass, item, message.role, &part, media)),
        PartKind::Opaque if is_native && is_spent(pass, item, &part) => (Fix::SpentItem, None),
        PartKind::Opaque if is_native => return Some(part),
        PartKind::Opaque if item.set_aside.extras => (Fix::SetAside, None),
        PartKind::Opaque if message.role == Role::System => (Fix::SystemSetting, None),
        PartKind::Opaque => (Fix::ForeignPart, None),
        PartKind::Reasoning(_) => (Fix::ForeignReasoning, None),
        PartKind::Summary(_) if is_readable_summary(pass.target, item, &part) => return Some(part),
        // With no earlier message to stand for it, the summary is all that is left of what it covers.
        PartKind::Summary(text) if !is_blank(text) && !pass.output.progress.has_history => {
            (Fix::SummaryAsText, Some(Part::text(&format!("Summary of the conversation so far:\n{}\n", text.text()))))
        }
        PartKind::Summary(_) => (Fix::UnreadableSummary, None),
        PartKind::Call(call) => {
            (Fix::MisplacedCall, Some(Part::text(&format!("[A call of {}: {}]", call.name, call.input.raw()))))
        }
        PartKind::Result(result) => (Fix::OrphanResult, Some(results::as_note(result))),
    };
    pass.report(item.seq, fix);
    instead
}

/// Whether an opaque part was good for an earlier request only, or points to what the provider does not have.
fn is_spent(pass: &mut Pass, item: &Item, part: &Part) -> bool {
    (pass.provider.is_one_time_request(part) && pass.outline.asking != Some(item.seq))
        || pass.provider.is_dead_reference(pass.target, part, &mut pass.output.ids)
}
