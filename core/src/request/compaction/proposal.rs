//! The compaction that takes the place of a span: as full as the request has room for.

use super::digest::{self, DIGEST_TOKENS_MIN, Digest, Preface, TASK_TOKENS_MIN};
use super::selection::Selection;
use super::shown::{Measurer, Shown};
use super::span::{Span, Summary};
use crate::model::compaction::{Calibration, Compaction, CompactionSource, DigestReason, Rank, StoredCompaction};
use crate::request::size::text_tokens;

/// The sizes that are tried in turn, in quarters: of the payload, and of an earlier summary that a digest carries on.
const ATTEMPTS: [(u64, u64); 5] = [(4, 4), (2, 4), (1, 2), (0, 1), (0, 0)];

/// Who wrote the summary, or why nobody did.
pub enum Author {
    Model { name: String, summary: String },
    Hook { summary: String },
    Nobody { reason: DigestReason, error: Option<String> },
}

impl Author {
    pub const DIGEST: Self = Self::Nobody { reason: DigestReason::NoSummarizer, error: None };

    pub fn summary(&self) -> Option<&str> {
        match self {
            Self::Model { summary, .. } | Self::Hook { summary } => Some(summary),
            Self::Nobody { .. } => None,
        }
    }
}

/// A compaction that is ready to be recorded.
pub struct Proposal {
    pub compaction: Compaction,
    pub stored: StoredCompaction,
    /// What the request would then hold.
    pub selection: Selection,
}

impl Proposal {
    /// The fullest compaction that brings the request under its trigger, or else the fullest that makes it fit.
    /// `None` if even the barest does not fit, or does not make the request smaller.
    pub fn new(
        measurer: &mut Measurer,
        selection: &Selection,
        shown: &Shown,
        span: &Span,
        author: &Author,
    ) -> Option<Self> {
        let mut selection = selection.clone();
        if let Some(item) = span.recovered_request.as_ref().filter(|item| !selection.has_pin(item.seq)) {
            selection.messages.insert(selection.older, item.clone());
            selection.older += 1;
        }
        let (budget, before) = (&span.budget, shown.measure.tokens);
        let uncalibrated = |tokens: u64| (tokens as f64 / shown.measure.ratio.max(1.0)) as u64;
        let previous = selection.compaction.as_ref().map_or(0, |compaction| text_tokens(&compaction.text()));
        // The digest of a short span must be shorter than the span.
        let span_max = previous.max(DIGEST_TOKENS_MIN).midpoint(span.tokens).max(previous);
        let wanted = digest::tokens_to_quote(&span.collector, Rank::Statement).min(uncalibrated(budget.payload_max));
        let payload = uncalibrated(budget.payload).max(wanted).min(span_max);
        // The user's first request and rules are given up only if the request cannot go with them.
        let essential_max = payload.max(measurer.options.payload_tokens.map_or(TASK_TOKENS_MIN, |_| 0));
        let essential = digest::tokens_to_quote(&span.collector, Rank::Rule).min(essential_max);
        let carried = uncalibrated(budget.working() / 3).max(budget.summary);
        // A summary that takes the place of an earlier digest may be larger than that digest.
        let reread = if author.summary().is_some() { span.reread_tokens } else { 0 };
        // Entries that came while a model wrote are for the next compaction to deal with.
        let live = shown.last(selection.live().len());
        let arrived: u64 = live.filter(|(item, _)| item.seq > span.position.head).map(|(_, size)| size).sum();

        let mut fullest = |floor: u64| {
            let mut fitting = None;
            for (payload_quarters, carried_quarters) in ATTEMPTS {
                let summary = match author.summary() {
                    Some(summary) => Some(Summary { text: span.without_pins(summary), to: span.to() }),
                    // What a model wrote earlier is shortened further only if the request cannot go otherwise.
                    None if before <= budget.limit => span.earlier_within(carried),
                    None => span.earlier_within(carried * carried_quarters / 4),
                };
                let payload = (payload * payload_quarters / 4).max(floor);
                let proposal = Self::sized(measurer, &selection, shown, span, author, summary, payload);
                let after = proposal.compaction.tokens_after;
                let is_smaller = after < before + reread || selection.evicted > 0;
                if is_smaller && after.saturating_sub(arrived) <= budget.trigger {
                    return Some(proposal);
                }
                if is_smaller && after.saturating_sub(arrived) <= budget.limit {
                    fitting.get_or_insert(proposal);
                }
            }
            fitting
        };
        match fullest(essential) {
            None if essential > 0 => fullest(0),
            proposal => proposal,
        }
    }

    fn sized(
        measurer: &mut Measurer,
        selection: &Selection,
        shown: &Shown,
        span: &Span,
        author: &Author,
        summary: Option<Summary>,
        payload_tokens: u64,
    ) -> Self {
        let (recall, visible_names) = (measurer.options.recall, &span.visible_names);
        let preface = Preface { to: span.to(), summary: summary.as_ref(), recall, visible_names };
        let Digest { text, facts, remarks } = digest::write(&span.collector, &preface, payload_tokens);
        let mut compaction = Compaction {
            seq: span.position.head.max(selection.newest().unwrap_or_default()) + 1,
            trigger: span.trigger,
            idle: span.is_early.then_some(true),
            from: span.first_covered,
            to: span.to(),
            source: if author.summary().is_some() { CompactionSource::Model } else { CompactionSource::Local },
            model: None,
            hook: None,
            reason: None,
            error: None,
            requests: Vec::new(),
            tokens_before: shown.measure.tokens,
            tokens_after: 0,
            summary_to: summary.as_ref().map(|summary| summary.to),
            summary: summary.map(|summary| summary.text),
            text,
            payload: facts.into(),
        };
        match author {
            Author::Model { name, .. } => compaction.model = Some(name.clone()),
            Author::Hook { .. } => compaction.hook = Some(true),
            Author::Nobody { reason, error } => (compaction.reason, compaction.error) = (Some(*reason), error.clone()),
        }
        // The entry states the size that it brings the request to, so it is written once to be measured.
        let calibration = Calibration { model: &measurer.target.model, ratio: shown.measure.ratio };
        let unmeasured = StoredCompaction::new(&compaction, &remarks, span.first_kept, calibration);
        let selection = selection.compacted(unmeasured, &span.collector.facts.request, calibration.ratio);
        compaction.tokens_after = measurer.measure(&selection).measure.tokens;
        Self {
            stored: StoredCompaction::new(&compaction, &remarks, span.first_kept, calibration),
            compaction,
            selection,
        }
    }
}
