//! Where a request's own `context` goes among its messages.

use std::rc::Rc;

use super::outline::Outline;
use super::pair::{self, is_assistant};
use crate::model::item::{Item, Stop};
use crate::provider::Target;

/// How many of `items` come before it. That is all of them, but for last steps that no words of the user's may follow.
pub fn place(target: &Target, outline: &Outline, items: &[Rc<Item>]) -> usize {
    let is_continued = |last: &Rc<Item>| match last.origin.stop {
        _ if !is_assistant(last) => outline.asking == Some(last.seq),
        None => target.profile.prefill && last.message.calls().next().is_none(),
        stop => stop == Some(Stop::Paused),
    };
    let waits = |item: &Rc<Item>| target.is_native(item) && target.provider().holds_turn_open(&item.message);
    let must_end_request = |step: &&[Rc<Item>]| {
        let (said, rest) = step.split_at(step.iter().take_while(|item| is_assistant(item)).count());
        let is_open = rest.iter().all(|item| item.message.results().next().is_some()) && said.iter().any(waits);
        // Nothing may come before a summary of the provider's.
        (is_open || step.last().is_some_and(is_continued)) && said.iter().all(|item| Some(item.seq) != outline.summary)
    };
    let last_steps = pair::steps(&items[outline.start..]).rev().take_while(must_end_request);
    items.len() - last_steps.map(<[_]>::len).sum::<usize>()
}
