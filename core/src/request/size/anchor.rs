//! Compares the estimates of a context's items with the counts that the provider reported along the way.

use super::Sizing;
use super::calibration::Sample;
use super::estimate::Estimate;
use crate::model::item::{Item, Stop, Usage};
use crate::model::message::Role;
use crate::provider::tokens::Counting;

/// An item's size, in the parts that behave differently.
#[derive(Clone, Copy, Default)]
pub struct Size {
    /// To be scaled by the ratio.
    pub estimated: u64,
    /// By a formula, or by the provider's count of its own output.
    pub known: u64,
    /// Leaves the context with the turn, on models that do not keep it.
    pub reasoning: u64,
    pub starts_turn: bool,
    pub has_calls: bool,
    /// The prompt that this item answered, if that count still describes the items before it.
    prompt: Option<u64>,
    /// The estimate of the `context` that this count includes, and that no later request holds.
    transient: u64,
    /// How often the provider may have read the prompt again, after its own tools, and added it to that count.
    extra_rounds: u64,
    has_summary: bool,
}

impl Size {
    /// `usage` is the item's, if this model reported it.
    pub fn of(counting: &Counting, sizing: &Sizing, item: &Item, estimate: &Estimate, usage: Option<Usage>) -> Self {
        let mut size = Self {
            estimated: estimate.text,
            known: if item.set_aside.media { 0 } else { estimate.media },
            starts_turn: item.message.role == Role::User && item.message.results().next().is_none(),
            has_calls: item.message.calls().next().is_some(),
            transient: item.origin.transient,
            extra_rounds: estimate.provider_parts.div_ceil(2),
            has_summary: estimate.has_summary,
            ..Self::default()
        };
        let mut reasoning = estimate.reasoning;
        if let Some(usage) = usage.filter(|usage| usage.input > 0) {
            let is_current = item.seq > sizing.rewritten_at;
            size.prompt =
                (is_current && !item.origin.is_undercounted && !estimate.ends_with_summary).then_some(usage.input);
            let mut said = usage.output.saturating_sub(usage.reasoning);
            // Some harnesses record the output count from the start of a stream, and a broken stream has no other.
            let is_counted =
                said >= estimate.text / 2 && !matches!(item.origin.stop, Some(Stop::Aborted | Stop::Error));
            if usage.reasoning > 0 {
                reasoning = reasoning.map(|_| usage.reasoning);
            } else if is_counted && reasoning.is_some() {
                reasoning = Some(said.saturating_sub(estimate.text));
                said = said.min(estimate.text);
            }
            // An older response may have been clipped since, and the results of a provider's tools are not output.
            if is_current && is_counted && size.extra_rounds == 0 {
                (size.estimated, size.known) = (0, size.known + said + counting.framing.message);
            }
        }
        let is_replayed = item.message.dialect == sizing.dialect && !item.set_aside.reasoning && !item.set_aside.extras;
        let reasoning = reasoning.filter(|_| is_replayed).unwrap_or(0);
        *(if counting.keeps_reasoning { &mut size.known } else { &mut size.reasoning }) += reasoning;
        size
    }
}

/// A count of the provider's, for all that comes before item `at`.
pub struct Anchor {
    pub at: usize,
    pub prompt: u64,
    /// The part of it that leaves with its turn.
    pub reasoning: u64,
    /// The estimate of the part that left with its request.
    pub transient: u64,
}

/// Compares each count with the one before it. Gives a sample for each, and the last count that is plausible.
pub fn find(fixed: u64, sizes: &[Size]) -> (Vec<Sample>, Option<Anchor>) {
    let mut samples = Vec::new();
    let mut anchor: Option<Anchor> = None;
    let mut since = Size { estimated: fixed, ..Size::default() };
    let (mut all_estimated, mut reasoning, mut last_prompt) = (fixed, 0, None);
    for (at, size) in sizes.iter().enumerate() {
        if size.has_summary {
            all_estimated = fixed;
        }
        // A server that silently drops old messages reports the same count each time, or one that is far too low.
        let is_believed = |prompt: &u64| size.prompt != last_prompt && prompt * 4 + 1000 >= all_estimated;
        if let Some(mut prompt) = size.prompt.filter(is_believed) {
            let before = anchor.as_ref().map_or(0, |anchor| anchor.prompt.saturating_sub(anchor.reasoning));
            let certain = before + since.known + reasoning;
            let (transient, gone) = (size.transient, anchor.as_ref().map_or(0, |anchor| anchor.transient));
            let estimated = (since.estimated + transient).saturating_sub(gone);
            // The errors in the estimates of two large `context`s would drown a small step.
            let is_telling = estimated * 4 >= transient + gone;
            if size.extra_rounds > 0 {
                prompt = (certain + estimated).clamp(prompt / (size.extra_rounds + 1), prompt);
            } else if since.extra_rounds == 0 && is_telling {
                samples.push(Sample { estimated, counted: prompt.saturating_sub(certain), is_whole: anchor.is_none() });
            }
            anchor = Some(Anchor { at, prompt, reasoning, transient });
            since = Size::default();
        }
        last_prompt = size.prompt.or(last_prompt);
        since.estimated += size.estimated;
        since.known += size.known;
        since.extra_rounds += size.extra_rounds;
        all_estimated += size.estimated;
        reasoning = if size.starts_turn { 0 } else { reasoning + size.reasoning };
    }
    (samples, anchor)
}
