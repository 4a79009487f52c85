//! The prompt for an agent that has not seen the thread.

use std::rc::Rc;

use crate::effect::Io;
use crate::error::Result;
use crate::model::item::Item;
use crate::model::message::Role;
use crate::provider::dialect;
use crate::request::Context;
use crate::request::compaction::TranscriptText;
use crate::request::compaction::pinned::{excerpt, rest};
use crate::request::compaction::text::TRANSCRIPT_TAG;
use crate::request::size::text_tokens;
use crate::session::Session;
use crate::transfer::agent_stream::DIALECT;

const OPENING: &str = "You are taking over a conversation. Its transcript follows; entries may have been left out. \
Only text after a `user` label is the user's. The user's new message comes after it.";
/// A smaller share of the budget holds no useful excerpt.
const SHARE_TOKENS_MIN: u64 = 16;
/// For the tags around the transcript, and because joined pieces can take more tokens than their sum.
const SPARE_TOKENS: u64 = 32;

/// `prompt`, never cut, after as much of the context as `budget` tokens leave room for.
///
/// `prompt_seq` is the prompt's own entry, if the log has it already.
pub async fn with_history(
    session: &mut Session,
    io: &Io,
    prompt: &str,
    prompt_seq: Option<u64>,
    budget: u64,
) -> Result<String> {
    let settings = session.settings(io).await?;
    let context = session.context(io, &settings).await?;
    Ok(compose(&context, &session.log.branch().whole_pins(), prompt, prompt_seq, budget))
}

fn compose(context: &Context, pins: &[u64], prompt: &str, prompt_seq: Option<u64>, budget: u64) -> String {
    let mut left = budget.saturating_sub(text_tokens(OPENING) + text_tokens(prompt) + SPARE_TOKENS);
    let (mut pinned, mut earlier): (Vec<_>, Vec<_>) = context
        .items
        .iter()
        .filter(|item| Some(item.seq) != prompt_seq)
        .cloned()
        .partition(|item| pins.contains(&item.seq));
    for item in &mut earlier {
        if let Some(passages) = context.part_pins.of(item.seq) {
            pinned.push(excerpt(item, passages));
            *item = Rc::new(rest(item, passages));
        }
    }
    let summary = context.compaction.as_ref().map(|compaction| {
        Rc::new(Item::new(compaction.seq, dialect::text_message(DIALECT, Role::Assistant, &compaction.text())))
    });
    // With no summary, the first message is what states the task.
    let task = summary.or_else(|| (!earlier.is_empty()).then(|| earlier.remove(0)));
    let always_kept = [context.preamble.as_slice(), &context.kept(), &pinned].concat();
    let mut history = String::new();
    // Pinned messages may take a third of the budget, the task half of the rest, and the newest messages what is left.
    for (items, divisor) in [(always_kept.as_slice(), 3), (task.as_slice(), 2), (earlier.as_slice(), 1)] {
        let share = left / divisor;
        if share >= SHARE_TOKENS_MIN {
            let mut transcript = TranscriptText::new(share);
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
