//! The request as it would be now, measured, and what must happen before it can be sent.

use std::rc::Rc;

use super::compaction::{
    Author, Cut, Edits, Extension, Gathering, Limits, Measurer, NextMove, Order, Plan, Proposal, Selection, Shown,
    Span, blob_bytes,
};
use super::inputs::{Inputs, after_rewrite};
use super::render::{Rendered, Renderer};
use super::size::{Count, Meter};
use super::{compaction, coverage};
use crate::error::{Code, Error, Result};
use crate::json::Object;
use crate::model::compaction::{Calibration, CompactionTrigger, MaskChange, Masks, StoredMask};
use crate::model::item::{Item, Usage};
use crate::model::report::Coverage;
use crate::provider::Target;

/// The work done for earlier requests, so that the next one costs only what is new. No result depends on it.
#[derive(Default)]
pub struct Cache {
    renderer: Renderer,
    meter: Meter,
    edits: Edits,
}

/// A request that may or may not fit.
pub struct Candidate {
    pub inputs: Inputs,
    limits: Limits,
    selection: Selection,
    shown: Shown,
    /// What the caller's `countTokens` makes of it, once it has been asked.
    counted: Option<u64>,
    has_assumed: bool,
}

/// A request that fits.
pub struct Fitted {
    pub inputs: Inputs,
    /// What was rendered.
    pub items: Vec<Rc<Item>>,
    pub rendered: Rendered,
    pub tokens: u64,
    pub coverage: Vec<Coverage>,
    /// It has a mask or a compaction that the log does not.
    pub has_assumed: bool,
}

impl Cache {
    /// See [`Meter::judge`].
    pub fn judge_count(&mut self, target: &Target, items: &[Rc<Item>], since: u64, usage: Usage) -> Count {
        self.meter.judge(target, items, since, usage)
    }

    fn measurer<'a>(&'a mut self, inputs: &'a Inputs) -> Measurer<'a> {
        let (target, options, transient) = (&inputs.target, &inputs.options, inputs.transient.as_ref());
        Measurer { target, options, transient, meter: &mut self.meter, edits: &mut self.edits }
    }
}

impl Candidate {
    pub fn new(inputs: Inputs, cache: &mut Cache) -> Self {
        let (limits, selection) = (Limits::of(&inputs), Selection::of(&inputs));
        let shown = cache.measurer(&inputs).measure(&selection);
        Self { inputs, limits, selection, shown, counted: None, has_assumed: false }
    }

    /// Its size by our estimate.
    pub fn tokens(&self) -> u64 {
        self.shown.measure.tokens
    }

    /// The part of its size that lies in the messages after `seq`.
    pub fn tokens_after(&self, seq: u64) -> u64 {
        self.shown.tokens_of(&self.selection, &|own| own > seq)
    }

    /// What our estimates of text are multiplied by for this model.
    pub fn ratio(&self) -> f64 {
        self.shown.measure.ratio
    }

    /// Its messages, with masks and clips applied.
    pub fn items(&self) -> &[Rc<Item>] {
        &self.shown.items
    }

    pub fn next_move(&self, cache: &mut Cache, can_summarize: bool) -> NextMove {
        let mut measurer = cache.measurer(&self.inputs);
        compaction::next_move(
            &mut measurer,
            &self.selection,
            &self.shown,
            self.limits,
            can_summarize,
            self.inputs.is_cold,
        )
    }

    pub fn plan(&self) -> Plan<'_> {
        Plan::new(&self.inputs.options, &self.selection, &self.shown, self.limits)
    }

    /// Why a compaction is due, given that one is.
    pub fn trigger(&self) -> CompactionTrigger {
        match self.inputs.tokens_max {
            _ if self.limits.is_heavy(&self.shown) => CompactionTrigger::Bytes,
            Some(_) if !self.is_early() => CompactionTrigger::Overflow,
            _ => CompactionTrigger::Threshold,
        }
    }

    /// Whether a rewrite would be made now only because the provider's cache has expired.
    fn is_early(&self) -> bool {
        self.inputs.is_cold && !self.limits.is_heavy(&self.shown) && !self.plan().is_due()
    }

    /// Whether it can go while a summary is still being written: it is at most halfway from the trigger to the limit.
    pub fn has_slack(&self) -> bool {
        let Self { inputs, limits, selection, shown, .. } = self;
        let trigger = inputs.options.budget(limits.window, limits.tokens, shown.measure.fixed).trigger;
        self.tokens() <= trigger.midpoint(limits.tokens) && selection.evicted == 0 && !limits.is_heavy(shown)
    }

    /// Whether it can go as it is. An estimate that rests on no count of the provider's needs some slack.
    pub fn fits(&self) -> bool {
        let is_sure = self.shown.measure.anchored || self.counted.is_some();
        self.has_slack() || (is_sure && !self.exceeds_window() && !self.limits.is_heavy(&self.shown))
    }

    /// A context with a backlog must be compacted whatever its count is.
    pub fn needs_count(&self) -> bool {
        self.counted.is_none() && self.selection.evicted == 0
    }

    /// Takes the caller's count of this request, and converts the limit into estimated tokens at the rate it implies.
    pub fn take_count(&mut self, counted: u64) {
        self.inputs.estimate_per_count = Some(self.tokens() as f64 / counted.max(1) as f64);
        (self.limits, self.counted) = (Limits::of(&self.inputs), Some(counted));
    }

    /// Plans for the window, and not for the lower limit that a refusal has suggested.
    pub fn lift_token_limit(&mut self) {
        self.inputs.tokens_max = None;
        self.limits = Limits::of(&self.inputs);
    }

    /// Plans for at most `bytes` of messages as they are stored.
    pub fn limit_bytes(&mut self, bytes: u64) {
        self.limits.bytes = self.limits.bytes.min(bytes);
    }

    /// The size of the stored messages at which the body would fit, given that they were rendered as `body_bytes`.
    pub fn bytes_that_fit(&self, body_bytes: u64) -> u64 {
        (self.shown.bytes as f64 * self.inputs.bytes_max as f64 / body_bytes as f64) as u64
    }

    /// The entry that would put `masks` in force, and what it would change.
    pub fn mask_entry(&self, cache: &mut Cache, masks: Masks) -> (StoredMask, MaskChange) {
        let selection = self.selection.masked(masks, self.ratio());
        let (after, count) = (cache.measurer(&self.inputs).measure(&selection), selection.messages.len());
        let changed = self.shown.last(count).zip(after.last(count)).filter(|((old, _), (new, _))| old.key != new.key);
        let (clipped, masked) = changed.map(|((old, _), _)| old.seq).partition(|seq| selection.is_clipped(*seq));
        let (seq, tokens_before, tokens_after) = (self.inputs.position.head + 1, self.tokens(), after.measure.tokens);
        let change =
            MaskChange { seq, masked, clipped, idle: self.is_early().then_some(true), tokens_before, tokens_after };
        let calibration = Calibration { model: &self.inputs.target.model, ratio: self.ratio() };
        (StoredMask::new(&selection.masks, &change, calibration), change)
    }

    /// Begins to gather what a compaction at `cut` would cover. With `is_read`, a model or a hook is to read it.
    pub fn gather(&self, cut: Cut, trigger: CompactionTrigger, is_read: bool) -> Gathering<'_> {
        Gathering::new(&self.inputs, &self.selection, &self.plan(), cut, trigger, is_read)
    }

    /// The compaction of `span` by `author`. `None` if it would not make this request smaller, or leave it no room.
    pub fn propose(&self, cache: &mut Cache, span: &Span, author: &Author) -> Option<Proposal> {
        if span.is_spent && author.summary().is_none() {
            return None;
        }
        Proposal::new(&mut cache.measurer(&self.inputs), &self.selection, &self.shown, span, author)
    }

    /// The summary request that extends the last one, if that can be had.
    pub fn extension(&self, order: &Order) -> Option<Extension> {
        Extension::new(&self.inputs, &self.shown, self.limits, order)
    }

    /// No model is paid for a span that not even a digest could make smaller, unless its summary replaces a digest.
    pub fn is_worth_summarizing(&self, cache: &mut Cache, span: &Span) -> bool {
        span.reread_tokens > 0 || self.propose(cache, span, &Author::DIGEST).is_some()
    }

    /// For a dry run: goes on as if `masks` had been recorded.
    pub fn assume_masks(&mut self, cache: &mut Cache, masks: Masks) {
        self.assume(cache, self.selection.masked(masks, self.ratio()));
    }

    /// For a dry run: goes on as if `proposal` had been recorded.
    pub fn assume_compaction(&mut self, cache: &mut Cache, proposal: Proposal) {
        self.assume(cache, proposal.selection);
    }

    fn assume(&mut self, cache: &mut Cache, mut selection: Selection) {
        // A real rewrite would flag each response that has no hash of its request, so a dry run does the same.
        for item in &mut selection.messages[selection.older..] {
            if let Some(flagged) = after_rewrite(item) {
                *item = Rc::new(flagged);
            }
        }
        self.shown = cache.measurer(&self.inputs).measure(&selection);
        (self.selection, self.counted, self.has_assumed) = (selection, None, true);
    }

    /// The request, whether it fits or not.
    pub fn render(&self, cache: &mut Cache) -> Result<Rendered> {
        let transient = self.inputs.transient.as_ref().map(|transient| &transient.item);
        cache.renderer.render_with(&self.inputs.target, self.shown.to_render(), transient)
    }

    /// The request and the bytes of its body, media included. It fails if there are too many tokens.
    pub fn render_within_window(&self, cache: &mut Cache) -> Result<(Rendered, u64)> {
        if self.exceeds_window() {
            return Err(self.overflow(self.shown.bytes));
        }
        let mut rendered = self.render(cache)?;
        if self.shown.repinned.is_some() {
            // The renderer reports these pins as left out under the provider's summary, but they are sent again after
            // it.
            rendered.left_out.retain(|seq| !self.selection.has_pin(*seq));
            rendered.repairs.retain(|repair| repair.kind != "covered" || !self.selection.has_pin(repair.seq));
        }
        let sent = self.shown.items.iter().filter(|item| !rendered.left_out.contains(&item.seq));
        let sent = sent.map(|item| match self.shown.excerpt(item.seq) {
            Some(excerpt) if excerpt.stands_alone => &excerpt.item,
            _ => item,
        });
        let bytes = rendered.body_bytes() + sent.map(|item| blob_bytes(item)).sum::<u64>();
        Ok((rendered, bytes))
    }

    /// `standing` gives the runs between two entries that no rewind has undone.
    pub fn finish(self, rendered: Rendered, standing: &dyn Fn(u64, u64) -> Vec<(u64, u64)>) -> Fitted {
        let Self { inputs, selection, shown, counted, has_assumed, .. } = self;
        let coverage = coverage::of(&selection, &shown, &rendered.left_out, inputs.position.head, standing);
        let tokens = counted.unwrap_or(shown.measure.tokens);
        Fitted { inputs, items: shown.repinned.unwrap_or(shown.items), rendered, tokens, coverage, has_assumed }
    }

    pub fn exceeds_window(&self) -> bool {
        self.tokens() > self.limits.tokens || self.selection.evicted > 0
    }

    /// The error for a request that nothing can make fit, and whose body has `bytes`.
    pub fn overflow(&self, bytes: u64) -> Error {
        let Self { inputs, selection, shown, .. } = self;
        let (context, fixed) = (shown.transient_tokens, shown.fixed_tokens(selection) - shown.transient_tokens);
        let pinned = shown.tokens_of(selection, &|seq| selection.pins.contains(&seq)) + shown.excerpt_tokens(&|_| true);
        let (tokens, Limits { window, reserve, tokens: limit, .. }) = (self.tokens(), self.limits);
        let cause = if self.exceeds_window() {
            format!(
                "The request has {tokens} tokens, and {limit} fit in a window of {window} with {reserve} kept for \
                 output. The system prompt and tools take {fixed}, and pinned messages {pinned}."
            )
        } else {
            format!("The request's body has {bytes} bytes, and the limit is {}.", inputs.bytes_max)
        };
        let rest = if inputs.options.enabled { fixed + pinned } else { tokens - context };
        let remedy = if context > 0 && rest < limit {
            let bytes = inputs.transient.as_ref().map_or(0, |transient| transient.item.message.raw.bytes());
            format!("Its `context` takes {context} tokens and {bytes} bytes: shorten that.")
        } else if inputs.options.enabled || fixed + pinned + context >= limit {
            let output = inputs.target.output_setting();
            format!(
                "Compaction cannot make it fit: shorten or unpin what must stay, lower `{output}`, or raise `window`."
            )
        } else {
            "Compaction is switched off: switch it on, or call `compact`.".into()
        };
        let details = Object::new()
            .field("tokens", &tokens)
            .field("limit", &limit)
            .field("window", &window)
            .field("reserve", &reserve)
            .field("fixed", &fixed)
            .field("pinned", &pinned)
            .optional("context", &(context > 0).then_some(context))
            .field("bytes", &bytes)
            .field("bytesMax", &inputs.bytes_max);
        Error::new(Code::ContextOverflow, format!("{cause} {remedy}")).with_details(details.json())
    }
}
