//! Decides the next step towards a request that fits. Nothing here reads, writes or waits.

use std::rc::Rc;

use super::mask;
use super::options::{Budget, Options};
use super::record::Masks;
use super::view::{Scale, Shown, View, blob_bytes};
use crate::model::item::Item;
use crate::model::message::Role;
use crate::request::render;
use crate::session::prepare::Frame;

/// The smallest digest: its frame, and no line.
pub const RECORD_TOKENS_MIN: u64 = 90;

/// What one request may hold.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub window: u64,
    pub reserve: u64,
    /// The window less the reserve, or less still after a refusal.
    pub tokens: u64,
    pub bytes: u64,
}

pub enum Step {
    /// Nothing is due, or nothing would help.
    Send,
    /// The request can go, but a summary will soon be needed.
    SummarizeSoon,
    Mask(Masks),
    /// Replace the items before this index.
    Compact(usize),
}

pub struct Plan<'a> {
    view: &'a View,
    shown: &'a Shown,
    limits: Limits,
    /// The user's messages that must stay word for word.
    pub request: Vec<u64>,
    pub budget: Budget,
    /// For each index into the items, and for their end.
    can_cut: Vec<bool>,
}

impl Limits {
    pub fn of(frame: &Frame, estimate_per_count: Option<f64>) -> Self {
        let reserve = frame.target.output_reserve();
        let counted = frame.window.saturating_sub(reserve).min(frame.tokens_max.unwrap_or(u64::MAX));
        let tokens = estimate_per_count.map_or(counted, |rate| (counted as f64 * rate) as u64);
        Self { window: frame.window, reserve, tokens, bytes: frame.bytes_max }
    }

    fn bytes_trigger(&self) -> u64 {
        self.bytes - self.bytes / 10
    }

    pub fn is_heavy(&self, shown: &Shown) -> bool {
        shown.bytes > self.bytes_trigger()
    }
}

pub fn next_step(scale: &mut Scale, view: &View, shown: &Shown, limits: Limits, can_summarize: bool) -> Step {
    let early = scale.options.budget(limits.window, limits.tokens, shown.measure.fixed);
    let calm_below = early.background.filter(|_| can_summarize).unwrap_or(early.trigger).min(early.trigger);
    let is_calm = shown.measure.tokens <= calm_below && !limits.is_heavy(shown) && view.evicted == 0;
    if is_calm || !scale.options.enabled {
        return Step::Send;
    }
    Plan::new(scale, view, shown, limits).step(scale, can_summarize)
}

impl<'a> Plan<'a> {
    pub fn new(scale: &Scale, view: &'a View, shown: &'a Shown, mut limits: Limits) -> Self {
        if limits.is_heavy(shown) && !shown.items.iter().any(|item| item.message.media().next().is_some()) {
            // Text alone is too many bytes, so the limit in bytes becomes one in tokens.
            let share = limits.bytes_trigger() as f64 / shown.bytes as f64;
            limits.tokens = limits.tokens.min((shown.measure.tokens as f64 * share) as u64);
        }
        let budget = scale.options.budget(limits.window, limits.tokens, shown.measure.fixed);
        let mut plan = Self { view, shown, limits, request: view.request(), budget, can_cut: cut_points(view.items()) };
        // The last message stays whatever its size, and the others of its turn while they are small.
        while plan.request.len() > 1 && plan.weight(&|seq| plan.request.contains(&seq)) > budget.working() / 3 {
            let earlier = (0..plan.request.len() - 1).max_by_key(|at| plan.weight(&|seq| seq == plan.request[*at]));
            plan.request.remove(earlier.unwrap_or_default());
        }

        let fixed = shown.fixed_tokens(view) + plan.weight(&|seq| plan.is_protected(seq));
        Self { budget: scale.options.budget(limits.window, limits.tokens, fixed), ..plan }
    }

    fn sized(&self) -> impl DoubleEndedIterator<Item = (&'a Rc<Item>, u64)> + use<'a> {
        self.shown.last(self.view.messages.len())
    }

    pub fn tokens(&self) -> u64 {
        self.shown.measure.tokens
    }

    fn weight(&self, counts: &dyn Fn(u64) -> bool) -> u64 {
        self.shown.weight(self.view, counts)
    }

    fn is_protected(&self, seq: u64) -> bool {
        self.request.contains(&seq) || self.view.pins.contains(&seq)
    }

    /// The items from `cut` on, as shown and with their sizes, but for the protected ones.
    fn tail(&self, cut: usize) -> Vec<(&'a Item, u64)> {
        let tail = self.shown.last(self.view.items().len() - cut).filter(|(item, _)| !self.is_protected(item.seq));
        tail.map(|(item, tokens)| (&**item, tokens)).collect()
    }

    fn tail_tokens(&self, cut: usize) -> u64 {
        self.tail(cut).iter().map(|(_, tokens)| tokens).sum()
    }

    /// What a compaction at `cut` would replace, the earlier summary included.
    pub fn replaced_tokens(&self, cut: usize) -> u64 {
        self.shown.measure.tokens.saturating_sub(self.budget.fixed + self.tail_tokens(cut))
    }

    pub fn first_kept(&self, cut: usize) -> u64 {
        let after_all = || self.view.newest().unwrap_or(self.view.evicted) + 1;
        let first_kept = self.view.items()[cut..].iter().map(|item| item.seq).min().unwrap_or_else(after_all);
        first_kept.max(self.view.record.as_ref().map_or(0, |record| record.first_kept))
    }

    /// The latest cut that keeps what the model has yet to see: the last message, and the last step's results.
    fn fresh(&self) -> usize {
        let items = self.view.items();
        let last_step = items.iter().rposition(|item| item.message.role == Role::Assistant);
        let asked = last_step.filter(|at| items[*at].message.calls().next().is_some());
        let latest = asked.unwrap_or(items.len().saturating_sub(1));
        (0..=latest).rev().find(|at| self.can_cut[*at]).unwrap_or_default()
    }

    /// The earliest cut that keeps at most `keep` tokens, and no later than [`fresh`](Self::fresh).
    pub fn cut(&self, keep: u64) -> usize {
        let (mut cut, mut kept) = (self.fresh(), 0);
        for (at, (item, tokens)) in (0..self.view.items().len()).rev().zip(self.sized().rev()) {
            kept += if self.is_protected(item.seq) { 0 } else { tokens };
            if kept > keep {
                break;
            }
            // After a backlog, the first items may answer calls that are no longer in memory.
            let is_orphan = at == 0 && self.view.evicted > 0;
            cut = if self.can_cut[at] && !is_orphan { cut.min(at) } else { cut };
        }
        cut
    }

    /// Whoever asks for a compaction expects one, so by default a short history keeps only its last quarter.
    pub fn cut_on_demand(&self, options: &Options) -> usize {
        let quarter = options.keep_tokens.unwrap_or(self.tail_tokens(0) / 4);
        self.cut(self.budget.keep.min(quarter))
    }

    fn step(&self, scale: &mut Scale, can_summarize: bool) -> Step {
        let (tokens, budget) = (self.shown.measure.tokens, &self.budget);
        let is_due = tokens > budget.trigger || self.view.evicted > 0;
        let urgent = [Self::shed_media, Self::clip_request, Self::clip_fresh];
        let is_pressed = is_due || self.limits.is_heavy(self.shown);
        if let Some(masks) = urgent.iter().filter(|_| is_pressed).find_map(|remedy| remedy(self, scale)) {
            return Step::Mask(masks);
        }
        let is_near = can_summarize && budget.background.is_some_and(|background| tokens > background);
        if !is_due && !is_near {
            return Step::Send;
        }
        let (cut, end) = (self.cut(budget.keep), self.view.items().len());
        let mut masks = self.with_media_hidden(self.first_kept(cut));
        masks.output_before = masks.output_before.max(self.first_kept(cut));
        if scale.options.mask
            && self.view.evicted == 0
            && self.try_masks(scale, &masks).measure.tokens <= budget.landing
        {
            return if is_due && masks != self.view.masks { Step::Mask(masks) } else { Step::Send };
        }
        let fits_after = |cut| budget.fixed + self.tail_tokens(cut) + RECORD_TOKENS_MIN <= budget.limit;
        let record_tokens = (budget.payload + if can_summarize { budget.summary } else { 0 }).max(RECORD_TOKENS_MIN);
        let is_worth_it = self.replaced_tokens(cut) > record_tokens + budget.working() / 10;
        match (is_due, tokens > budget.limit || self.view.evicted > 0) {
            (false, _) if is_worth_it => Step::SummarizeSoon,
            (true, false) if is_worth_it => Step::Compact(cut),
            (_, true) => {
                [cut, self.fresh(), end].into_iter().find(|cut| fits_after(*cut)).map_or(Step::Send, Step::Compact)
            }
            _ => Step::Send,
        }
    }

    fn try_masks(&self, scale: &mut Scale, masks: &Masks) -> Shown {
        scale.weigh(&View { masks: masks.clone(), ..self.view.rewritten(self.shown.measure.ratio) })
    }

    /// The masks in force, without what they say of entries that have left the view.
    fn masks(&self) -> Masks {
        let mut masks = self.view.masks.clone();
        masks.clips.retain(|(place, _)| self.view.messages.iter().any(|item| item.seq == place.seq));
        masks
    }

    fn with_media_hidden(&self, before: u64) -> Masks {
        let spared: Vec<_> = self.request.iter().copied().filter(|seq| self.view.hide(*seq).is_none()).collect();
        Masks { media_before: before.max(self.view.masks.media_before), spared, ..self.masks() }
    }

    /// Hides the oldest media until the body is half its limit. The newest, and then the request's, go last.
    fn shed_media(&self, scale: &mut Scale) -> Option<Masks> {
        if !self.limits.is_heavy(self.shown) {
            return None;
        }
        let (mut bytes, mut before, fresh) = (self.shown.bytes, 0, self.first_kept(self.fresh()));
        let has_media = |item: &&Rc<Item>| !self.is_protected(item.seq) && item.message.media().next().is_some();
        for item in self.sized().map(|(item, _)| item).filter(has_media) {
            if bytes <= if item.seq < fresh { self.limits.bytes / 2 } else { self.limits.bytes } {
                break;
            }
            bytes = bytes.saturating_sub(blob_bytes(item) + item.message.raw.raw().len() as u64);
            before = before.max(item.seq + 1);
        }
        let mut masks = self.with_media_hidden(before);
        if bytes > self.limits.bytes {
            masks = Masks { spared: Vec::new(), ..self.with_media_hidden(self.first_kept(self.view.items().len())) };
        }
        (self.try_masks(scale, &masks).bytes < self.shown.bytes).then_some(masks)
    }

    /// The request is clipped only when it could not fit even if all else were compacted.
    fn clip_request(&self, scale: &mut Scale) -> Option<Masks> {
        let Budget { fixed, limit, .. } = self.budget;
        let others = self.shown.measure.tokens.saturating_sub(fixed).min(RECORD_TOKENS_MIN);
        let is_clippable = |seq: u64| self.request.contains(&seq) && !self.view.pins.contains(&seq);
        let request: Vec<_> =
            self.sized().filter(|(item, _)| is_clippable(item.seq)).map(|(item, size)| (&**item, size)).collect();
        let size = self.weight(&is_clippable);
        let room = limit.checked_sub(fixed - size + others).filter(|room| size > *room)?;
        let mut masks = self.clipped(&request, size - room * 2 / 3);
        let mut after = self.try_masks(scale, &masks).measure.tokens;
        if self.shown.measure.tokens.saturating_sub(after) < size - room {
            let media_before = masks.media_before.max(self.request.last()? + 1);
            masks = Masks { media_before, spared: Vec::new(), ..masks };
            after = self.try_masks(scale, &masks).measure.tokens;
        }
        (self.shown.measure.tokens.saturating_sub(after) >= size - room && masks != self.view.masks).then_some(masks)
    }

    /// What the model has yet to see cannot be compacted, so it is clipped if it would crowd out all else.
    fn clip_fresh(&self, scale: &mut Scale) -> Option<Masks> {
        let (fresh, budget) = (self.fresh(), &self.budget);
        let room = budget.limit.saturating_sub(budget.fixed + RECORD_TOKENS_MIN);
        let (size, allowed) = (self.tail_tokens(fresh), budget.clip.min(room - room / 8));
        if size <= allowed + allowed / 8 || room == 0 || self.shown.measure.tokens <= budget.trigger {
            return None;
        }
        let mut masks = self.clipped(&self.tail(fresh), size - allowed);
        let saving = |shown: Shown| self.shown.measure.tokens.saturating_sub(shown.measure.tokens);
        let mut saved = saving(self.try_masks(scale, &masks));
        if size.saturating_sub(saved) > room {
            masks = Masks { clips: masks.clips, ..self.with_media_hidden(self.first_kept(self.view.items().len())) };
            saved = saving(self.try_masks(scale, &masks));
        }
        (saved > budget.working() / 20 && size.saturating_sub(saved) <= room && masks != self.view.masks)
            .then_some(masks)
    }

    fn clipped(&self, items: &[(&Item, u64)], excess: u64) -> Masks {
        let mut masks = self.masks();
        mask::clips(items, excess).into_iter().for_each(|(place, tokens)| masks.clip(place, tokens));
        masks
    }
}

/// A compaction names its cut by a `seq`, so besides parting no pair it must leave only lower ones before it.
fn cut_points(items: &[Rc<Item>]) -> Vec<bool> {
    let pairs = render::pair(items);
    let mut lowest_after = vec![u64::MAX; items.len() + 1];
    for (at, item) in items.iter().enumerate().rev() {
        lowest_after[at] = lowest_after[at + 1].min(item.seq);
    }
    let mut highest_before = 0;
    let points = lowest_after.iter().enumerate().map(|(at, lowest)| {
        let is_in_order = highest_before < *lowest;
        highest_before = highest_before.max(items.get(at).map_or(0, |item| item.seq));
        is_in_order && pairs.can_cut_before(at)
    });
    points.collect()
}
