//! What a file holds, in numbers: all of its branches, sub-agents and compacted history.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::contents::Details;
use crate::model::hash::hash;
use crate::model::item::Stop;
use crate::model::message::{Message, PartKind, Role};
use crate::provider;

/// What an input holds, with all of its branches, sub-agents and compacted history.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ImportCounts {
    /// The user's messages. Tool results are not among them.
    pub user_messages: u64,
    /// The assistant's messages.
    pub assistant_messages: u64,
    /// Calls of tools.
    pub tool_calls: u64,
    /// Results of tools.
    pub tool_results: u64,
    /// Calls that have no result.
    pub unanswered_calls: u64,
    /// Results that have no call.
    pub orphan_results: u64,
    /// Blocks of reasoning.
    pub thinking_blocks: u64,
    /// Images, in messages and in results.
    pub images: u64,
    /// Summaries that stand for older messages.
    pub compactions: u64,
    /// Responses that were aborted, or ended in an error.
    pub failed_responses: u64,
    /// Places where the conversation went back to an earlier point.
    pub branches: u64,
}

/// How many calls are open under each id, since ids repeat. Some dialects pair them by name.
#[derive(Default)]
pub struct OpenCalls(FxHashMap<u64, u64>);

impl OpenCalls {
    pub fn count(self) -> u64 {
        self.0.values().sum()
    }

    fn open(&mut self, id: &str) {
        *self.0.entry(hash(id)).or_default() += 1;
    }

    fn close(&mut self, id: &str) -> bool {
        let key = hash(id);
        match self.0.get_mut(&key) {
            None => return false,
            Some(1) => _ = self.0.remove(&key),
            Some(count) => *count -= 1,
        }
        true
    }
}

impl ImportCounts {
    pub(crate) fn add(&mut self, message: &Message, details: &Details, open: &mut OpenCalls) {
        if details.is_derived {
            return;
        }
        match message.role {
            Role::User => self.user_messages += 1,
            Role::Assistant => self.assistant_messages += assistant_messages(message),
            Role::System | Role::Tool => {}
        }
        self.failed_responses += u64::from(matches!(details.origin.stop, Some(Stop::Aborted | Stop::Error)));
        let images = message.media().filter(|media| media.is_image());
        self.images += images.count() as u64;
        let by_name = provider::rules(message.dialect).pairs_by_name;
        for part in &message.parts {
            match &part.kind {
                // Some hosts require the field on every response, so it is often empty.
                PartKind::Reasoning(reasoning) if part.raw.is_null() && reasoning.text.is("") => {}
                PartKind::Reasoning(_) => self.thinking_blocks += 1,
                PartKind::Summary(_) => self.compactions += 1,
                PartKind::Call(call) => {
                    self.tool_calls += 1;
                    open.open(if by_name { &call.name } else { &call.id });
                }
                PartKind::Result(result) => {
                    self.tool_results += 1;
                    let key = result.name.as_ref().filter(|_| by_name).unwrap_or(&result.call_id);
                    self.orphan_results += u64::from(!open.close(key));
                }
                PartKind::Text(_) | PartKind::Media(_) | PartKind::Opaque => {}
            }
        }
    }
}

/// Where calls and reasoning are items beside the messages, only an item with text counts as a message.
fn assistant_messages(message: &Message) -> u64 {
    let has_text = || message.parts.iter().any(|part| matches!(part.kind, PartKind::Text(_)));
    u64::from(!provider::rules(message.dialect).has_items || has_text())
}
