//! The entries that one compaction covers, and what is gathered from them.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::collector::{FactCollector, each_text};
use super::cut::Cut;
use super::digest::{self, Preface};
use super::identifiers::each_name;
use super::options::Budget;
use super::pinned::{self, ECHOED_PIN_BYTES_MIN};
use super::plan::Plan;
use super::selection::{Selection, is_users_own};
use super::text;
use super::transcript::TranscriptText;
use crate::model::compaction::{CompactionTrigger, StoredCompaction};
use crate::model::hash::hash;
use crate::model::item::Item;
use crate::model::message::Role;
use crate::provider::{DEFAULT_DIALECT, dialect};
use crate::request::size::text_tokens;
use crate::request::{Inputs, LogPosition};

/// How far before the cut names are indexed, and text is read for a summariser. Facts are collected from everything.
const DETAILED_ENTRIES: u64 = 2000;
/// A longer log goes on from a payload of the first release, since some platforms limit the store calls of a request.
const REREAD_ENTRIES_MAX: u64 = 10_000;
const TRANSCRIPT_WINDOWS_MAX: u64 = 4;

/// All that a compaction needs of the entries that it covers. The log may move on while a model summarises it.
pub struct Span {
    pub trigger: CompactionTrigger,
    /// It is compacted now only because the provider's cache has expired.
    pub is_early: bool,
    /// Where the log stood when this was gathered. The span starts at its `first_kept`.
    pub position: LogPosition,
    /// Its first entry. If it has none of its own, it rewrites the latest compaction, and begins where that one did.
    pub first_covered: u64,
    /// A digest would change nothing that needs changing.
    pub is_spent: bool,
    /// The first entry after the span.
    pub first_kept: u64,
    pub budget: Budget,
    /// The size of the whole request.
    pub tokens_before: u64,
    /// The size of what the compaction replaces.
    pub tokens: u64,
    /// The size of the messages that only a digest had covered, which a summary would cover too.
    pub reread_tokens: u64,
    /// The latest summary by a model.
    pub earlier: Option<Summary>,
    /// Empty unless a model or a hook is to read it.
    pub transcript: TranscriptText,
    /// The pinned messages, and each pinned passage as a message of its own.
    pub pins: Vec<Rc<Item>>,
    pub(super) collector: FactCollector,
    /// The hashes of the names that the kept messages show.
    pub(super) visible_names: FxHashSet<u64>,
    /// The user's request, if it lies in a backlog and so is not among the selected messages.
    pub(super) recovered_request: Option<Rc<Item>>,
}

/// A model's words, and the last entry that they cover.
#[derive(Debug, Clone)]
pub struct Summary {
    pub text: String,
    pub to: u64,
}

impl Summary {
    /// All the text of an imported compaction is a model's summary.
    fn of(compaction: &StoredCompaction, is_imported: bool) -> Option<Self> {
        let text = if is_imported { text::clean(&compaction.text()) } else { compaction.summary()? };
        (!text.trim().is_empty()).then(|| Self { text, to: compaction.summary_to() })
    }
}

impl Span {
    /// The first entry that it covers, and no earlier compaction does.
    pub fn from(&self) -> u64 {
        self.position.first_kept
    }

    pub fn to(&self) -> u64 {
        self.first_kept.saturating_sub(1)
    }

    /// All of the span as a digest, for a summariser that is given only its newest part.
    pub fn overview(&self, tokens: u64) -> String {
        let earlier = self.earlier_within(tokens / 2);
        let visible_names = &FxHashSet::default();
        let preface = Preface { to: self.to(), summary: earlier.as_ref(), recall: false, visible_names };
        text::clean(&digest::write(&self.collector, &preface, tokens / 2).text)
    }

    pub fn earlier_within(&self, tokens: u64) -> Option<Summary> {
        let earlier = self.earlier.as_ref().filter(|_| tokens > 0)?;
        Some(Summary { text: text::shrink(&earlier.text, tokens, "\n[…]\n"), to: earlier.to })
    }

    /// `summary` with a reference in place of each pin that it repeats, since a pin must appear once.
    pub fn without_pins(&self, summary: &str) -> String {
        self.pins.iter().fold(summary.to_owned(), |summary, pin| match pin.message.text().trim() {
            words if words.len() >= ECHOED_PIN_BYTES_MIN => {
                summary.replace(words, &format!("[see entry #{}]", pin.seq))
            }
            _ => summary,
        })
    }
}

/// A span that still lacks its messages. Give it those of the [`stored_range`](Self::stored_range) in order, one at a
/// time, then [`finish`](Self::finish) it.
pub struct Gathering<'a> {
    span: Span,
    selection: &'a Selection,
    is_read: bool,
    /// The entries from which on facts are collected, names are indexed, and stored text goes into the transcript.
    collect_from: u64,
    index_from: u64,
    transcribe_from: u64,
}

impl<'a> Gathering<'a> {
    pub fn new(
        inputs: &Inputs,
        selection: &'a Selection,
        plan: &Plan,
        cut: Cut,
        trigger: CompactionTrigger,
        is_read: bool,
    ) -> Self {
        let (from, first_kept, has_backlog) = (inputs.position.first_kept, plan.first_kept(cut), selection.evicted > 0);
        let is_imported = selection.compaction.as_ref().is_some_and(StoredCompaction::is_imported);
        let earlier = selection.compaction.as_ref().and_then(|compaction| Summary::of(compaction, is_imported));
        // An imported compaction has no payload to go on from, and the first release's may have dropped the user's rules.
        let starts_over =
            |compaction: &StoredCompaction| is_imported || (from <= REREAD_ENTRIES_MAX && !compaction.has_remarks());
        let continued = selection.compaction.as_ref().filter(|compaction| !starts_over(compaction));
        let mut collector = FactCollector::new(continued, &inputs.options.tools, plan.budget.payload);
        (collector.facts.pins, collector.facts.request) = (selection.pins.clone(), plan.request.clone());

        let unsummarized = earlier.as_ref().map_or(1, |summary| summary.to.saturating_add(1));
        let detailed = first_kept.saturating_sub(DETAILED_ENTRIES);
        let mut transcript = TranscriptText::new(plan.budget.limit.saturating_mul(TRANSCRIPT_WINDOWS_MAX));
        transcript.is_partial = unsummarized < detailed && (unsummarized < from || has_backlog);
        let span = Span {
            trigger,
            is_early: inputs.is_cold && trigger == CompactionTrigger::Threshold && !plan.is_due(),
            position: inputs.position,
            first_covered: if first_kept > from { from } else { first_rewritten(selection, first_kept) },
            is_spent: !plan.covers_news(cut) && !plan.must_shorten(cut, trigger),
            first_kept,
            budget: plan.budget,
            tokens_before: plan.tokens(),
            // A backlog has not been measured, and is larger than any budget.
            tokens: if has_backlog { u64::from(u32::MAX) } else { plan.replaced_tokens(cut) },
            reread_tokens: 0,
            earlier,
            transcript,
            pins: pins(selection),
            collector,
            visible_names: visible_names(selection, cut),
            recovered_request: None,
        };
        Self {
            span,
            selection,
            is_read,
            collect_from: if continued.is_some() { from } else { 1 },
            index_from: detailed,
            // What only a digest has covered so far is read again, so that a model's summary replaces that digest.
            transcribe_from: if is_read { unsummarized.max(detailed) } else { u64::MAX },
        }
    }

    /// The first and the last of the entries that it needs and that are not in memory. Usually there are none.
    pub fn stored_range(&self) -> (u64, u64) {
        (self.collect_from.min(self.transcribe_from), self.selection.evicted.max(self.span.from().saturating_sub(1)))
    }

    pub fn take_stored(&mut self, item: Item) {
        let (seq, from) = (item.seq, self.span.from());
        self.take(&item, seq >= self.collect_from, seq >= self.transcribe_from);
        if seq < from && seq >= self.transcribe_from {
            self.span.reread_tokens += text_tokens(item.message.raw.raw());
        }
        if seq >= from && is_users_own(&item) {
            self.span.recovered_request = Some(Rc::new(item));
        }
    }

    /// Takes the covered messages that are in memory.
    pub fn finish(mut self) -> Span {
        for item in self.selection.live() {
            if item.seq > self.selection.evicted && item.seq < self.span.first_kept {
                self.take(item, true, self.is_read);
            }
        }
        let mut span = self.span;
        span.collector.finish();
        let newest = span.collector.facts.request.last().copied().unwrap_or_default();
        let is_too_large = |item: &Item| text_tokens(item.message.raw.raw()) > span.budget.clip / 2;
        span.recovered_request.take_if(|item| item.seq <= newest || is_too_large(item));
        if let Some(item) = &span.recovered_request {
            span.collector.facts.request = vec![item.seq];
        }
        span
    }

    fn take(&mut self, item: &Item, collects: bool, transcribes: bool) {
        let rest = self.selection.part_pins.of(item.seq).map(|passages| pinned::rest(item, passages));
        let item = rest.as_ref().unwrap_or(item);
        let Span { collector, transcript, .. } = &mut self.span;
        if collects {
            collector.feed(item);
        }
        if collects && item.seq >= self.index_from {
            collector.index(item);
        }
        if transcribes && !collector.facts.pins.contains(&item.seq) {
            transcript.push(item);
        }
    }
}

fn pins(selection: &Selection) -> Vec<Rc<Item>> {
    let whole = selection.messages.iter().filter(|item| selection.pins.contains(&item.seq)).cloned();
    let as_item =
        |(seq, text): (u64, String)| Rc::new(Item::new(seq, dialect::text_message(DEFAULT_DIALECT, Role::User, &text)));
    whole.chain(selection.pinned_texts().into_iter().map(as_item)).collect()
}

/// An imported compaction has no `from`, and one of version 0.1.0 may have it after its `to`.
fn first_rewritten(selection: &Selection, first_kept: u64) -> u64 {
    let from = selection.compaction.as_ref().and_then(|compaction| compaction.body.get("from").as_u64());
    from.filter(|from| *from < first_kept).unwrap_or(1)
}

fn visible_names(selection: &Selection, Cut(at): Cut) -> FxHashSet<u64> {
    let mut names = FxHashSet::default();
    for item in selection.live()[at..].iter().filter(|item| selection.hide(item.seq).is_none()) {
        each_text(&item.message, &mut |text| each_name(text, &mut |name| _ = names.insert(hash(name))));
    }
    names
}
