//! Tells a count that fell short because the host cut the prompt from one that did so for an honest reason.
//!
//! Counts are compared with each other, and an estimate only says how much was added between them. So a tokenizer
//! that the estimates fit badly does not look like a cut.

use std::rc::Rc;

use super::estimate::Estimate;
use super::{Meter, Sizing};
use crate::model::item::{Item, Stop, Usage};
use crate::model::message::Role;
use crate::provider::{Target, tokens};

/// What a count may fall short by for no reason, beside a fiftieth of the prompt.
const SLACK_TOKENS: u64 = 100;
/// A cache holds whole blocks, so a count of the uncached tokens includes the end of the last request.
const CACHE_BLOCK_TOKENS: u64 = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Count {
    Whole,
    /// It leaves out what the host had in its cache.
    Uncached,
    /// The host is known to take `taken` tokens, of which the system prompt and the tools need `fixed`.
    Cut {
        taken: u64,
        fixed: u64,
        /// The count before it fell short too.
        is_repeated: bool,
    },
}

/// The counts of one growing context.
#[derive(Default)]
struct Series {
    /// The last count that had grown with its request.
    sound: Option<u64>,
    /// The estimate of the text that was added since that count, or else since the start.
    grown: u64,
    /// The estimate of all that was added since the last count of any kind.
    new: u64,
    /// What was added since that count, and may or may not be counted: reasoning, media, the provider's own work.
    unsure: u64,
    /// What may yet leave the prompt in good faith: all media, and the reasoning of the running turn and the last.
    media: u64,
    of_turn: u64,
    of_last_turn: u64,
    /// Their sum at the time of the sound count, which may fall by as much.
    may_fall: u64,
    /// The `context` of the request whose count is being taken, which leaves with it.
    transient: u64,
    follows_results: bool,
    /// The host has shown that it counts uncached tokens only, so no count of it proves anything.
    omits_cached: bool,
    was_cut: bool,
    fixed: u64,
}

impl Meter {
    /// Judges the `usage` of the response to `items`, by the counts of the responses after the entry `since`.
    pub fn judge(&mut self, target: &Target, items: &[Rc<Item>], since: u64, usage: Usage) -> Count {
        let Target { dialect, model, system, tools, .. } = target;
        let sizing = Sizing {
            dialect: *dialect,
            counting: target.profile.counting,
            model,
            system,
            tools,
            schemas: target.profile.tool_schemas,
            rewritten_at: since,
            prior: None,
        };
        let counting = self.counting(&sizing);
        let fixed = self.fixed(&counting, &sizing);
        let mut series = Series { grown: fixed, fixed, ..Series::default() };
        for item in items {
            let estimate =
                *self.estimates.entry(item.key).or_insert_with(|| Estimate::of_message(&counting, &item.message));
            let origin = &item.origin;
            // An imported count is of a request that another harness made.
            let is_comparable = item.seq > since
                && origin.prefix.is_some()
                && !origin.is_detour
                && origin.model.as_deref().is_some_and(|own| tokens::is_same_model(own, model));
            if estimate.provider_parts > 0 && item.message.role == Role::Assistant {
                // Its count may add up several rounds, or precede the provider's own summary.
                series.grown += series.sound.take().unwrap_or(0);
            } else if let Some(usage) = origin.usage.filter(|usage| is_comparable && usage.input > 0) {
                series.transient = origin.transient;
                series.take(usage);
            }
            series.add(item, &estimate);
        }
        series.take(usage)
    }
}

impl Series {
    fn add(&mut self, item: &Item, estimate: &Estimate) {
        let role = item.message.role;
        // A chat template drops reasoning that stands in the text, and a repair what was cut off.
        let may_go = role == Role::System
            || estimate.provider_parts > 0
            || !matches!(item.origin.stop, None | Some(Stop::Complete | Stop::Calls))
            || estimate.thinks_in_text;
        let reasoning = estimate.reasoning.map_or(0, |own| own.max(item.origin.usage.unwrap_or_default().reasoning));
        let (sure, unsure) = if may_go { (0, estimate.text + reasoning) } else { (estimate.text, reasoning) };
        if role == Role::User && item.message.results().next().is_none() && !self.follows_results {
            self.of_last_turn = std::mem::take(&mut self.of_turn);
        }
        self.follows_results = item.message.results().next().is_some();
        self.grown += sure;
        self.unsure += unsure + estimate.media;
        self.of_turn += unsure;
        self.media += estimate.media;
        self.new += estimate.text;
    }

    fn take(&mut self, usage: Usage) -> Count {
        let (count, new) = (usage.input, std::mem::take(&mut self.new));
        let is_repeated = std::mem::take(&mut self.was_cut);
        let expected = self.sound.unwrap_or(0) + self.grown;
        // No tokenizer needs less than a third of the estimate.
        let least = self.sound.map_or(0, |sound| sound + self.grown / 3);
        if count >= least {
            // More than was sent is something that the host added, and may not add again.
            self.sound = Some(count.min(expected + self.grown / 8 + self.unsure));
            self.may_fall = self.media + self.of_turn + self.of_last_turn + self.transient;
            (self.grown, self.unsure) = (0, 0);
            return Count::Whole;
        }
        if count + self.may_fall * 3 / 2 + SLACK_TOKENS + least / 50 >= least {
            return Count::Whole;
        }
        let is_rest = (new / 2..=new + new * 2 / 5 + CACHE_BLOCK_TOKENS).contains(&count);
        let adds_up =
            usage.cached > 0 && (least..=expected + self.grown + self.unsure).contains(&(count + usage.cached));
        self.omits_cached |= is_rest && count * 3 < expected;
        if is_rest || adds_up || self.omits_cached {
            return Count::Uncached;
        }
        self.was_cut = true;
        Count::Cut { taken: count.max(self.sound.unwrap_or(0)), fixed: self.fixed, is_repeated }
    }
}
