//! The few decisions that depend on the whole history. When one changes, the request is rendered afresh.

use std::rc::Rc;

use super::media::{self, Excess};
use super::pair::is_assistant;
use crate::model::item::Item;
use crate::model::message::{Part, PartKind, Role};
use crate::provider::Target;
use crate::provider::profile::SystemMessages;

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
    /// The `seq` of the last item, if it asks the provider for something once, such as a summary.
    pub asking: Option<u64>,
    pub excess: Excess,
}

impl Outline {
    pub fn of(target: &Target, items: &[Rc<Item>]) -> Self {
        let leading = items.iter().take_while(|item| item.message.role == Role::System).count();
        let provider = target.provider();
        let hoists = target.rules().turns.hoists_system || target.profile.system_messages == SystemMessages::First;
        let hoisted = if hoists { leading } else { 0 };
        let summary =
            items.iter().enumerate().rev().filter(|(_, item)| item.has_rare_parts).find_map(|(index, item)| {
                Some((index, item.message.parts.iter().rfind(|part| is_readable_summary(target, item, part))?))
            });
        let start = summary.filter(|(index, _)| !items[*index].is_injected).map_or(leading, |(index, part)| {
            // A signed summary must come first. Any other follows the user's last words, as the provider returned it.
            let question = items[..index]
                .iter()
                .rev()
                .take_while(|item| item.message.role == Role::User && item.message.results().next().is_none());
            if provider.is_signed_summary(part) || provider.restates_history(&items[index].message) {
                index
            } else {
                index - question.count()
            }
        });
        let excess = media::excess(&target.profile, &items[start..]);
        let asks_once = |part: &Part| part.kind == PartKind::Opaque && provider.is_one_time_request(part);
        let asking = items.last().filter(|item| item.message.parts.iter().any(asks_once)).map(|item| item.seq);
        Self { leading, hoisted, asking, start, summary: summary.map(|(index, _)| items[index].seq), excess }
    }
}

pub fn is_readable_summary(target: &Target, item: &Item, part: &Part) -> bool {
    let PartKind::Summary(text) = &part.kind else { return false };
    is_assistant(item)
        && target.is_native(item)
        && !item.set_aside.summaries
        && target.provider().reads_summary(target, part, text)
}
