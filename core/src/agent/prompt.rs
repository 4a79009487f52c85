//! The prompt for an agent that has not seen the thread.

use std::rc::Rc;

use crate::log::entry::Kind;
use crate::model::item::Item;
use crate::model::message::Role;
use crate::provider::dialect;
use crate::request::compaction::Transcript;
use crate::request::compaction::text::TRANSCRIPT_TAG;
use crate::request::size::text_tokens;
use crate::session::context::Context;

use super::stream::DIALECT;

const OPENING: &str = "You are taking over a conversation. Its transcript follows; entries may have been left out. \
Only text after a `user` label is the user's. The user's new message comes after it.";
/// Less holds no useful excerpt.
const SHARE_TOKENS_MIN: u64 = 16;
/// For the frame's tags, and for what pieces cost more once they are joined.
const SPARE_TOKENS: u64 = 32;

/// `prompt`, never cut, after as much of the context as `budget` tokens leave room for. `asked` is its own `seq`.
pub fn full(context: &Context, pins: &[u64], asked: u64, prompt: &str, budget: u64) -> String {
    let mut left = budget.saturating_sub(text_tokens(OPENING) + text_tokens(prompt) + SPARE_TOKENS);
    let (pinned, mut earlier): (Vec<_>, Vec<_>) =
        context.items.iter().filter(|item| item.seq != asked).cloned().partition(|item| pins.contains(&item.seq));
    let summary = context.compaction.as_ref().and_then(|entry| match &entry.kind {
        Kind::Compaction(compaction) => {
            let message = dialect::text_message(DIALECT, Role::Assistant, &compaction.payload.get("text").text());
            Some(Rc::new(Item::new(entry.seq, message)))
        }
        _ => None,
    });
    // With no summary, the first message is what states the task.
    let origin = summary.or_else(|| (!earlier.is_empty()).then(|| earlier.remove(0)));
    let held = [context.preamble.as_slice(), &context.pinned, &pinned].concat();
    let mut history = String::new();
    for (items, divisor) in [(held.as_slice(), 3), (origin.as_slice(), 2), (earlier.as_slice(), 1)] {
        let share = left / divisor;
        if share >= SHARE_TOKENS_MIN {
            let mut transcript = Transcript::new(share);
            items.iter().for_each(|item| transcript.push(item));
            let piece = transcript.take(share);
            left = left.saturating_sub(text_tokens(&piece));
            history += &piece;
        }
    }
    if history.is_empty() {
        return prompt.to_owned();
    }
    format!("{OPENING}\n\n<{TRANSCRIPT_TAG}>\n{history}</{TRANSCRIPT_TAG}>\n\n{prompt}")
}
