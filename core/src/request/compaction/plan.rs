//! What must stay in a request, how much room is left for the rest, and where a compaction cuts.
//!
//! # The choice of a cut
//!
//! A compaction keeps a tail of the live messages word for word, and replaces all before it.
//!
//! 1. Pins and the user's current request are *protected*. They stay wherever the cut falls, so they count as fixed,
//!    like the system prompt, and cost the tail nothing. So do the pinned parts of any other message.
//! 2. A cut may only fall on one of the [`CutPoints`].
//! 3. The tail holds at least what the model has yet to see, whatever its size. If that is too large it is clipped,
//!    which is a move of its own.
//! 4. From there the tail grows backwards while it is within [`Budget::keep`], and the cut is the earliest allowed
//!    point that it reaches.
//!
//! `keep` is a small share of the room, because each compaction costs the prompt cache: a short tail makes them rare.
//! [`next_move`](fn@super::next_move) falls back on later cuts only for a request that would not fit after this one.

use std::rc::Rc;

use super::cut::{Cut, CutPoints};
use super::digest::{DIGEST_TOKENS_MIN, TASK_TOKENS_MIN};
use super::options::{Budget, Options};
use super::selection::Selection;
use super::shown::{Shown, sent_bytes};
use crate::model::compaction::CompactionTrigger;
use crate::model::item::Item;
use crate::request::Inputs;

/// What one request may hold.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub window: u64,
    /// The tokens kept free for the response.
    pub reserve: u64,
    /// In estimated tokens: the window less the reserve, or less still after a refusal.
    pub tokens: u64,
    pub bytes: u64,
}

impl Limits {
    pub fn of(inputs: &Inputs) -> Self {
        let reserve = inputs.target.output_reserve();
        let counted = inputs.window.saturating_sub(reserve).min(inputs.tokens_max.unwrap_or(u64::MAX));
        let tokens = inputs.estimate_per_count.map_or(counted, |rate| (counted as f64 * rate) as u64);
        Self { window: inputs.window, reserve, tokens, bytes: inputs.bytes_max }
    }

    fn bytes_trigger(&self) -> u64 {
        self.bytes - self.bytes / 10
    }

    /// Whether the body is near its limit in bytes.
    pub fn is_heavy(&self, shown: &Shown) -> bool {
        shown.bytes > self.bytes_trigger()
    }
}

/// A measured selection, with its budget and its possible cuts.
pub struct Plan<'a> {
    pub(super) selection: &'a Selection,
    pub(super) shown: &'a Shown,
    pub(super) limits: Limits,
    /// The user's messages that must stay word for word.
    pub(super) request: Vec<u64>,
    pub(super) budget: Budget,
    options: &'a Options,
    cut_points: CutPoints,
}

impl<'a> Plan<'a> {
    pub fn new(options: &'a Options, selection: &'a Selection, shown: &'a Shown, mut limits: Limits) -> Self {
        if limits.is_heavy(shown) && !shown.items.iter().any(|item| item.message.media().next().is_some()) {
            // Text alone is too many bytes, so the limit in bytes becomes one in tokens.
            let share = limits.bytes_trigger() as f64 / shown.bytes as f64;
            limits.tokens = limits.tokens.min((shown.measure.tokens as f64 * share) as u64);
        }
        let budget = |fixed| options.budget(limits.window, limits.tokens, fixed);
        let request = request_within(selection, shown, budget(shown.measure.fixed).working() / 3);
        let protected = shown.tokens_of(selection, &|seq| request.contains(&seq) || selection.pins.contains(&seq));
        let pinned_parts = shown.excerpt_tokens(&|seq| !request.contains(&seq));
        let budget = budget(shown.fixed_tokens(selection) + protected + pinned_parts);
        Self { selection, shown, limits, request, budget, options, cut_points: CutPoints::of(selection.live()) }
    }

    /// The usual cut.
    pub fn cut(&self) -> Cut {
        self.cut_keeping(self.budget.keep)
    }

    /// Whoever calls `compact` expects a compaction, so by default a short history keeps only its last quarter.
    pub fn cut_on_demand(&self) -> Cut {
        let keep = self.options.keep_tokens.unwrap_or(self.tail_tokens(Cut(0)) / 4);
        self.cut_keeping(self.budget.keep.min(keep))
    }

    /// The cut that keeps only what the model has yet to see.
    pub(super) fn cut_before_unseen(&self) -> Cut {
        self.cut_points.before_unseen(self.selection.live())
    }

    /// The cut that keeps nothing but the protected messages.
    pub(super) fn cut_at_end(&self) -> Cut {
        Cut(self.selection.live().len())
    }

    /// The earliest cut that keeps at most `keep` tokens, or the one before the unseen messages if they are more.
    fn cut_keeping(&self, keep: u64) -> Cut {
        let (mut cut, mut kept) = (self.cut_before_unseen(), 0);
        for (at, (item, tokens)) in (0..self.selection.live().len()).rev().zip(self.sized().rev()) {
            kept += if self.is_protected(item.seq) { 0 } else { tokens };
            if kept > keep {
                break;
            }
            // After a backlog, the first messages may answer calls that are not in memory.
            let may_be_orphan = at == 0 && self.selection.evicted > 0;
            if self.cut_points.allows(at) && !may_be_orphan {
                cut = cut.min(Cut(at));
            }
        }
        cut
    }

    /// Whether the request has passed its threshold in tokens.
    pub fn is_due(&self) -> bool {
        self.tokens() > self.budget.trigger || self.selection.evicted > 0
    }

    /// Whether `cut` takes a message out of view that no compaction covers yet.
    pub(super) fn covers_news(&self, Cut(at): Cut) -> bool {
        self.selection.evicted > 0 || self.selection.live()[..at].iter().any(|item| !self.is_protected(item.seq))
    }

    /// Whether the latest compaction is worth writing again with nothing new: the request cannot go with it, or it was
    /// sized for much more room than there is now. Each repeat loses words, so being over the threshold is not enough.
    pub(super) fn must_shorten(&self, cut: Cut, trigger: CompactionTrigger) -> bool {
        let (Some(compaction), budget) = (&self.selection.compaction, &self.budget) else { return false };
        // `compact` cannot tell: a request clips and masks before it gives up any of a digest.
        let is_in_the_way = self.tokens() > budget.limit && trigger != CompactionTrigger::Manual;
        let has_summary = compaction.body.has("summary") || !compaction.body.has("payload");
        let summary = if has_summary { budget.summary.max(budget.working() / 3) } else { 0 };
        let usual = budget.payload.max(budget.payload_max).max(TASK_TOKENS_MIN + DIGEST_TOKENS_MIN) + summary;
        is_in_the_way || (self.is_due() && self.replaced_tokens(cut) > usual + budget.working() / 10)
    }

    /// The `seq` by which the log stores `cut`.
    pub(super) fn first_kept(&self, Cut(at): Cut) -> u64 {
        let selection = self.selection;
        let after_all = || selection.newest().unwrap_or(selection.evicted) + 1;
        let first_kept = selection.live()[at..].iter().map(|item| item.seq).min().unwrap_or_else(after_all);
        first_kept.max(selection.compaction.as_ref().map_or(0, |compaction| compaction.first_kept))
    }

    /// Each message as it is shown, with its size less that of any pinned parts.
    pub(super) fn sized(&self) -> impl DoubleEndedIterator<Item = (&'a Rc<Item>, u64)> + use<'a> {
        let shown = self.shown;
        let sized = shown.last(self.selection.messages.len());
        sized.map(move |(item, tokens)| (item, tokens - shown.excerpt(item.seq).map_or(0, |excerpt| excerpt.tokens)))
    }

    /// What a shown message adds to the body, less any pinned parts.
    pub(super) fn unpinned_bytes(&self, item: &Item) -> u64 {
        sent_bytes(item).saturating_sub(self.shown.excerpt(item.seq).map_or(0, |excerpt| sent_bytes(&excerpt.item)))
    }

    pub(super) fn tokens(&self) -> u64 {
        self.shown.measure.tokens
    }

    pub(super) fn is_protected(&self, seq: u64) -> bool {
        self.request.contains(&seq) || self.selection.pins.contains(&seq)
    }

    /// The unprotected messages that a cut keeps, as they are shown and with their sizes.
    pub(super) fn tail(&self, Cut(at): Cut) -> Vec<(&'a Item, u64)> {
        let tail = self.sized().skip(self.selection.older + at);
        tail.filter(|(item, _)| !self.is_protected(item.seq)).map(|(item, tokens)| (&**item, tokens)).collect()
    }

    pub(super) fn tail_tokens(&self, cut: Cut) -> u64 {
        self.tail(cut).iter().map(|(_, tokens)| tokens).sum()
    }

    /// What a compaction at `cut` would replace, the earlier summary included.
    pub(super) fn replaced_tokens(&self, cut: Cut) -> u64 {
        self.tokens().saturating_sub(self.budget.fixed + self.tail_tokens(cut))
    }
}

/// The user's request without its largest messages, until it fits `tokens`. The last one stays whatever its size.
fn request_within(selection: &Selection, shown: &Shown, tokens: u64) -> Vec<u64> {
    let mut request = selection.request();
    while request.len() > 1 && shown.tokens_of(selection, &|seq| request.contains(&seq)) > tokens {
        let size = |at: &usize| shown.tokens_of(selection, &|seq| seq == request[*at]);
        let largest = (0..request.len() - 1).max_by_key(size).unwrap_or_default();
        request.remove(largest);
    }
    request
}
