//! Which reasoning may be replayed, and what depends on it.

use xxhash_rust::xxh3::xxh3_64;

use super::is_blank;
use super::repair::{self, Fix};
use super::view::{Draft, IdKind, Writer, extend_prefix};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::{Item, Stop};
use crate::model::message::{Part, PartKind, Reasoning};
use crate::provider::profile::{Family, ReasoningContent};

const ITEM_ID_LENGTH_MAX: usize = 64;

/// What the reasoning so far means for that which follows.
#[derive(Debug, Clone, Copy, Default)]
pub struct Chain {
    /// Some reasoning has been replayed.
    has_begun: bool,
    /// And after it some has been left out.
    has_hole: bool,
    /// The last recorded prefix that still held. One response can be several messages.
    verified: Option<u64>,
    /// The message just before is a reasoning item that is being replayed.
    pub leads_on: bool,
    /// The current response's reasoning item is left out, so its other items must not name their ids.
    pub is_unlinked: bool,
}

pub fn is_reasoning(part: &Part) -> bool {
    matches!(part.kind, PartKind::Reasoning(_))
}

/// Whether Gemini has signed the part, through its own API or its compatible one.
pub fn has_thought_signature(part: &Part) -> bool {
    let [camel, snake, extra] = part.raw.fields(["thoughtSignature", "thought_signature", "extra_content"]);
    [camel, snake, extra.get("google").get("thought_signature")].iter().any(|seal| !is_blank(seal))
}

/// The part without the signatures that some dialects keep on text and calls.
pub fn unsealed(part: Part) -> Part {
    const SEALS: [&str; 4] = ["thoughtSignature", "thought_signature", "extra_content", "providerOptions"];
    if part.raw.fields(SEALS).iter().all(Json::is_null) || matches!(part.kind, PartKind::Summary(_)) {
        return part;
    }
    Part { raw: part.raw.retain(|key| !SEALS.contains(&key)), ..part }
}

fn item_id(draft: &Draft) -> Option<String> {
    draft.source.as_ref()?.raw.get("id").as_string()
}

/// Takes the id off an `openai-responses` item.
fn unlink(draft: &mut Draft) {
    let Some(source) = &mut draft.source else { return };
    let without_id = |raw: &Json| raw.retain(|key| key != "id");
    for part in source.parts.iter_mut().chain(&mut draft.parts).filter(|part| !part.raw.get("call_id").is_null()) {
        part.raw = without_id(&part.raw);
    }
    source.raw = without_id(&source.raw);
}

impl Writer<'_> {
    /// Whether the item's reasoning was made under another prefix than it has now. `drafts` are still to be sent.
    pub(super) fn is_stale(&mut self, item: &Item, drafts: &[Draft]) -> bool {
        if !self.target.profile.binds_reasoning {
            return false;
        }
        let Some(recorded) = item.origin.prefix else {
            return item.prefix_rewritten || self.view.state.reasoning.has_hole;
        };
        let unsent =
            drafts.iter().filter(|draft| !draft.parts.is_empty()).flat_map(|draft| draft.write(self.target.dialect));
        let prefix =
            unsent.fold(self.view.state.prefix, |prefix, json| extend_prefix(prefix, xxh3_64(json.raw().as_bytes())));
        let chain = &mut self.view.state.reasoning;
        // What follows the provider's own summary in one response was reasoned from that summary.
        let holds = recorded == prefix || chain.verified == Some(recorded) || self.outline.summary == Some(item.seq);
        chain.verified = holds.then_some(recorded);
        !holds
    }

    /// Whether native reasoning is replayed; if not, the reason is reported.
    pub(super) fn keeps_reasoning(&mut self, item: &Item, part: &Part, reasoning: &Reasoning, is_stale: bool) -> bool {
        let lacks_seal = is_blank(&reasoning.seal);
        let fix = match self.target.dialect {
            _ if item.set_aside.reasoning => Some(repair::SET_ASIDE),
            // DeepSeek speaks this dialect too, signs nothing, and wants its reasoning back.
            Dialect::Anthropic if lacks_seal && self.target.profile.reasoning_content != ReasoningContent::Required => {
                Some(repair::UNSIGNED_REASONING)
            }
            Dialect::OpenAiResponses if lacks_seal && self.needs_encrypted(part) => Some(repair::UNSIGNED_REASONING),
            Dialect::OpenAiChat
                if part.raw.is_null() && self.target.profile.reasoning_content == ReasoningContent::Never =>
            {
                Some(repair::FOREIGN_REASONING)
            }
            // Mistral's thinking chunks.
            Dialect::OpenAiChat if !part.raw.is_null() && self.target.profile.family != Family::Mistral => {
                Some(repair::FOREIGN_REASONING)
            }
            _ => is_stale.then_some(repair::STALE_REASONING),
        };
        let chain = &mut self.view.state.reasoning;
        chain.has_hole |= chain.has_begun && fix.is_some() && !lacks_seal;
        chain.has_begun |= fix.is_none();
        fix.inspect(|fix| self.report(item.seq, fix)).is_none()
    }

    /// OpenAI finds reasoning that is not encrypted by its id, and only in what it has stored.
    fn needs_encrypted(&self, part: &Part) -> bool {
        let is_stored = self.target.extra.get("store").as_bool() != Some(false) && part.raw.get("id").is_string();
        self.target.profile.family == Family::Gpt && !is_stored
    }

    /// Leaves out the reasoning that nothing follows.
    pub(super) fn drop_dangling_reasoning(&mut self, drafts: &mut [Draft]) {
        let dialect = self.target.dialect;
        let must_lead_on = dialect == Dialect::Anthropic
            || (dialect == Dialect::AiSdk && self.target.profile.family == Family::Claude);
        let mut is_followed = false;
        for draft in drafts.iter_mut().rev() {
            let said = draft.parts.iter().rposition(|part| !is_reasoning(part)).map(|last| last + 1);
            let broke_off = matches!(draft.item.origin.stop, Some(Stop::Aborted | Stop::Error | Stop::Length));
            let kept = match said {
                // A chat message is never joined to its neighbour.
                _ if is_followed && !broke_off && dialect != Dialect::OpenAiChat => draft.parts.len(),
                Some(said) if must_lead_on => said,
                Some(_) => draft.parts.len(),
                None => 0,
            };
            if kept < draft.parts.len() {
                draft.parts.truncate(kept);
                self.report(draft.item.seq, repair::DANGLING_REASONING);
            }
            is_followed |= kept > 0;
        }
    }

    /// Keeps or removes an `openai-responses` reasoning item together with the ids of the items that it leads to.
    pub(super) fn link_items(&mut self, drafts: &mut [Draft]) {
        for draft in drafts.iter_mut().filter(|draft| !draft.parts.is_empty()) {
            let Some(id) = item_id(draft) else { continue };
            let is_call = draft.parts.iter().any(|part| part.raw.get("type").is("function_call"));
            let is_well_formed = id.len() <= ITEM_ID_LENGTH_MAX && (!is_call || id.starts_with("fc"));
            let is_ours = draft.parts.iter().all(|part| !matches!(part.kind, PartKind::Opaque | PartKind::Summary(_)));
            if is_ours && !(is_well_formed && self.view.claim_id(IdKind::Item, &id)) {
                self.detach(draft, repair::ITEM_ID);
            }
        }
        for at in (0..drafts.len()).rev() {
            let (draft, next) = (&drafts[at], drafts.get(at + 1).filter(|next| !next.parts.is_empty()));
            let is_of_response = |next: &Draft| {
                next.item.seq == draft.item.seq
                    || draft
                        .item
                        .origin
                        .stop
                        .is_none_or(|stop| !matches!(stop, Stop::Aborted | Stop::Error | Stop::Length))
            };
            let needs_id = item_id(draft).is_some_and(|id| id.starts_with("rs_"));
            let leads_on = next.is_some_and(|next| is_of_response(next) && (!needs_id || item_id(next).is_some()));
            if !leads_on && draft.parts.iter().any(is_reasoning) {
                self.report(draft.item.seq, repair::DANGLING_REASONING);
                drafts[at].parts.clear();
            }
        }
        self.unlink_after_missing_reasoning(drafts);
    }

    fn unlink_after_missing_reasoning(&mut self, drafts: &mut [Draft]) {
        let mut last_seq = None;
        for draft in drafts {
            let chain = &mut self.view.state.reasoning;
            if last_seq.replace(draft.item.seq) != Some(draft.item.seq) && draft.item.origin.prefix.is_some() {
                chain.is_unlinked = false;
            }
            let was_reasoning = draft.source.as_ref().is_some_and(|source| source.parts.iter().any(is_reasoning));
            let is_summary = draft.parts.iter().any(|part| matches!(part.kind, PartKind::Summary(_)));
            if was_reasoning {
                chain.is_unlinked = draft.parts.is_empty();
            } else if chain.is_unlinked && !is_summary && !draft.parts.is_empty() && item_id(draft).is_some() {
                self.detach(draft, repair::UNLINKED_ITEM);
            }
        }
    }

    /// Sends the item without its id, or leaves it out if it is nothing without one.
    fn detach(&mut self, draft: &mut Draft, fix: &Fix) {
        let is_whole_item = |part: &Part| !part.raw.get("id").is_null();
        if draft.parts.iter().any(|part| is_reasoning(part) || (part.kind == PartKind::Opaque && is_whole_item(part))) {
            self.report(draft.item.seq, if draft.parts.iter().any(is_reasoning) { fix } else { repair::SERVER_TOOL });
            draft.parts.clear();
        } else {
            self.report(draft.item.seq, fix);
            unlink(draft);
        }
    }
}
