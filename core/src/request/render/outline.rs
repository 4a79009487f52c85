//! The few decisions that depend on the whole history. When one changes, the request is rendered afresh.

use std::rc::Rc;

use super::Target;
use super::media::{self, Excess};
use super::pair::is_assistant;
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::{Part, PartKind, Role};
use crate::provider::profile::{Family, SystemMessages};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Outline {
    /// The number of system messages that the history starts with.
    pub leading: usize,
    /// How many of those go into the system prompt: all or none.
    pub hoisted: usize,
    /// The items from `leading` up to here are covered by `summary`.
    pub start: usize,
    /// The `seq` of the last summary that the provider wrote and the target can read.
    pub summary: Option<u64>,
    /// The `seq` of the last item, if it asks OpenAI for a summary.
    pub trigger: Option<u64>,
    pub excess: Excess,
}

impl Outline {
    pub fn of(target: &Target, items: &[Rc<Item>]) -> Self {
        let leading = items.iter().take_while(|item| item.message.role == Role::System).count();
        let hoists = match target.dialect {
            Dialect::OpenAiChat | Dialect::OpenAiResponses => target.profile.system_messages == SystemMessages::First,
            Dialect::Anthropic | Dialect::Gemini | Dialect::AiSdk => true,
        };
        let hoisted = if hoists { leading } else { 0 };
        let summary =
            items.iter().enumerate().rev().filter(|(_, item)| item.has_rare_parts).find_map(|(index, item)| {
                Some((index, item.message.parts.iter().rfind(|part| is_readable_summary(target, item, part))?))
            });
        let start = summary.map_or(leading, |(index, part)| {
            // A signed summary must come first. Any other follows the user's last words, as the provider returned it.
            let asked = items[..index]
                .iter()
                .rev()
                .take_while(|item| item.message.role == Role::User && item.message.results().next().is_none());
            if part.raw.get("signature").is_null() { index - asked.count() } else { index }
        });
        let excess = media::excess(&target.profile, &items[start..]);
        let is_trigger = |part: &Part| part.kind == PartKind::Opaque && part.raw.get("type").is("compaction_trigger");
        let trigger = items.last().filter(|item| item.message.parts.iter().any(is_trigger)).map(|item| item.seq);
        Self { leading, hoisted, trigger, start, summary: summary.map(|(index, _)| items[index].seq), excess }
    }
}

pub fn is_readable_summary(target: &Target, item: &Item, part: &Part) -> bool {
    let PartKind::Summary(text) = &part.kind else { return false };
    let is_meant_for_target = || match target.dialect {
        Dialect::AiSdk if text.is_null() => target.profile.family == Family::Gpt,
        Dialect::AiSdk => target.profile.family == Family::Claude && !super::is_blank(text),
        // Anthropic writes a block with no content when its summary has failed.
        _ => !super::is_blank(text) || (text.is_null() && part.raw.get("encrypted_content").is_string()),
    };
    is_assistant(item) && target.is_native(item) && !item.set_aside.summaries && is_meant_for_target()
}
