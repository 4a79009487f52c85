//! What a file holds, in numbers: all of its branches, sub-agents and compacted history.

use super::contents::Details;
use crate::json::{Object, ToJson};
use crate::model::hash::hash;
use crate::model::item::Stop;
use crate::model::message::{Message, PartKind, Role};
use crate::provider;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Counts {
    pub messages: u64,
    pub user_messages: u64,
    pub assistant_messages: u64,
    pub tool_calls: u64,
    pub tool_results: u64,
    pub unanswered_calls: u64,
    pub orphan_results: u64,
    pub thinking_blocks: u64,
    pub images: u64,
    pub compactions: u64,
    pub failed_responses: u64,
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

impl Counts {
    pub fn add(&mut self, message: &Message, details: &Details, open: &mut OpenCalls) {
        self.messages += 1;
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

impl ToJson for Counts {
    fn write_json(&self, out: &mut String) {
        let counts = [
            ("userMessages", self.user_messages),
            ("assistantMessages", self.assistant_messages),
            ("toolCalls", self.tool_calls),
            ("toolResults", self.tool_results),
            ("unansweredCalls", self.unanswered_calls),
            ("orphanResults", self.orphan_results),
            ("thinkingBlocks", self.thinking_blocks),
            ("images", self.images),
            ("compactions", self.compactions),
            ("failedResponses", self.failed_responses),
            ("branches", self.branches),
        ];
        counts.iter().fold(Object::new(), |object, (name, count)| object.field(name, count)).write_json(out);
    }
}
