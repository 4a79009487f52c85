//! The entries that one compaction covers: what is gathered from them, and the record that takes their place.

use std::rc::Rc;

use super::digest::{self, Preface};
use super::identifiers::each_name;
use super::ledger::{Ledger, each_text};
use crate::log::entry::Entry;
use rustc_hash::FxHashSet;

use super::options::{Budget, Options};
use super::payload::Payload;
use super::plan::{Plan, RECORD_TOKENS_MIN};
use super::record::{Reason, Record, Summary, Trigger};
use super::text;
use super::transcript::Transcript;
use super::view::{Scale, Shown, View, is_users_own};
use crate::effect::Io;
use crate::json::{Json, Object};
use crate::log::Log;
use crate::model::error::Result;
use crate::model::hash::hash;
use crate::model::item::Item;
use crate::request::size::text_tokens;
use crate::session::context::item_of;

/// How far before the cut names are indexed, and text is read for a summariser. The ledger takes everything.
const DETAILED_ENTRIES: u64 = 2000;
const TRANSCRIPT_WINDOWS_MAX: u64 = 4;
/// Shorter pins are common words, which a summary may well use.
const ECHOED_PIN_BYTES_MIN: usize = 12;

pub struct Span {
    pub trigger: Trigger,
    /// The first entry that no earlier compaction covers.
    pub from: u64,
    pub first_kept: u64,
    /// The log's head and latest compaction when this was gathered.
    pub head: u64,
    pub follows: u64,
    pub budget: Budget,
    pub tokens_before: u64,
    /// The size of what it replaces.
    pub tokens: u64,
    /// The size of the messages that only a digest had covered, which a summary would now cover too.
    pub reread_tokens: u64,
    pub earlier: Option<Summary>,
    /// Empty unless a model or a hook is to read it.
    pub transcript: Transcript,
    pub pins: Vec<Rc<Item>>,
    ledger: Ledger,
    visible: FxHashSet<u64>,
    /// The request, if it was found in a backlog.
    recovered: Option<Rc<Item>>,
    recall: bool,
}

/// The entries from which on the ledger is fed, names are indexed, and text goes into the transcript.
struct Reach {
    unrecorded: u64,
    detailed: u64,
    reread: u64,
}

/// Who wrote the summary, or why nobody did.
pub enum Author {
    Model { name: String, summary: String },
    Hook { summary: String },
    Nobody { reason: Reason, error: Option<String> },
}

/// A compaction that is ready to be recorded, and the view that it gives.
pub struct Written {
    pub record: Record,
    pub view: View,
}

impl Author {
    pub const DIGEST: Self = Self::Nobody { reason: Reason::NoSummarizer, error: None };
}

impl Span {
    pub fn new(plan: &Plan, view: &View, log: &Log, options: &Options, (cut, trigger): (usize, Trigger)) -> Self {
        let earlier = view.record.as_ref().map(|record| Payload::from_json(&record.body.get("payload")));
        let mut ledger = Ledger::new(earlier.unwrap_or_default(), &options.tools);
        (ledger.payload.pins, ledger.payload.request) = (view.pins.clone(), plan.request.clone());
        let mut visible = FxHashSet::default();
        for item in view.items()[cut..].iter().filter(|item| view.hide(item.seq).is_none()) {
            each_text(&item.message, &mut |text, _| each_name(text, &mut |name| _ = visible.insert(hash(name))));
        }
        Self {
            trigger,
            from: log.branch().first_kept,
            first_kept: plan.first_kept(cut),
            head: log.head(),
            follows: log.branch().compaction,
            budget: plan.budget,
            tokens_before: plan.tokens(),
            tokens: if view.evicted > 0 { u64::from(u32::MAX) } else { plan.replaced_tokens(cut) },
            reread_tokens: 0,
            earlier: view.record.as_ref().and_then(Record::summary),
            transcript: Transcript::new(plan.budget.limit.saturating_mul(TRANSCRIPT_WINDOWS_MAX)),
            pins: view.messages.iter().filter(|item| view.pins.contains(&item.seq)).cloned().collect::<Vec<_>>(),
            ledger,
            visible,
            recovered: None,
            recall: options.recall,
        }
    }

    pub fn to(&self) -> u64 {
        self.first_kept.saturating_sub(1)
    }

    /// Whether it covers nothing new, and the view needs no smaller record either.
    pub fn is_empty(&self, view: &View) -> bool {
        self.first_kept <= self.from && (view.record.is_none() || self.tokens_before <= self.budget.trigger)
    }

    /// Takes in the covered messages, reading from the store those that are not in memory.
    pub async fn gather(&mut self, io: &Io, log: &Log, view: &View, is_read: bool) -> Result<()> {
        let reach = self.reach(view, is_read);
        let stored_to = view.evicted.max(self.from.saturating_sub(1));
        let mut scan = log.reader.scan(log.state().standing(reach.unrecorded.min(reach.reread), stored_to));
        while let Some(entry) = scan.next(io).await? {
            if entry.kind.is_context() && !log.branch().preamble.contains(&entry.seq) {
                self.take_in_stored(&entry, &reach);
            }
        }
        self.take_in_live(view, reach.detailed, is_read);
        Ok(())
    }

    fn reach(&mut self, view: &View, is_read: bool) -> Reach {
        let unsummarized = self.earlier.as_ref().map_or(1, |summary| summary.to.saturating_add(1));
        let detailed = self.first_kept.saturating_sub(DETAILED_ENTRIES);
        self.transcript.is_partial = unsummarized < detailed && (unsummarized < self.from || view.evicted > 0);
        // An imported summary has no payload to go on from.
        let has_payload = view.record.as_ref().is_none_or(|record| !record.body.get("payload").is_null());
        Reach {
            unrecorded: if has_payload { self.from } else { detailed.min(self.from) },
            detailed,
            // What only a digest has covered so far is read again, so that a model's summary replaces that digest.
            reread: if is_read { unsummarized.max(detailed) } else { u64::MAX },
        }
    }

    fn take_in_stored(&mut self, entry: &Entry, reach: &Reach) {
        let (seq, Some(item)) = (entry.seq, item_of(entry)) else { return };
        self.take_in(&item, seq >= reach.unrecorded, seq >= reach.detailed, seq >= reach.reread);
        if seq < self.from && seq >= reach.reread {
            self.reread_tokens += text_tokens(item.message.raw.raw());
        }
        if seq >= self.from && is_users_own(&item) {
            self.recovered = Some(Rc::new(item));
        }
    }

    fn take_in_live(&mut self, view: &View, detailed: u64, is_read: bool) {
        for item in view.items() {
            if item.seq > view.evicted && item.seq < self.first_kept {
                self.take_in(item, true, item.seq >= detailed, is_read);
            }
        }
        self.ledger.finish();
        let newest = self.ledger.payload.request.last().copied().unwrap_or_default();
        self.recovered.take_if(|item| item.seq <= newest || text_tokens(item.message.raw.raw()) > self.budget.clip / 2);
        if let Some(item) = &self.recovered {
            self.ledger.payload.request = vec![item.seq];
        }
    }

    fn take_in(&mut self, item: &Item, is_new: bool, is_detailed: bool, is_read: bool) {
        if is_new {
            self.ledger.feed(item);
        }
        if is_new && is_detailed {
            self.ledger.index(&item.message);
        }
        if is_read && !self.ledger.payload.pins.contains(&item.seq) {
            self.transcript.push(item);
        }
    }

    /// All of the span as a digest, for a summariser that is given only its newest part.
    pub fn overview(&self, tokens: u64) -> String {
        let earlier = self.earlier_within(tokens / 2);
        let summary = earlier.as_ref().map(|summary| (summary.text.as_str(), summary.to));
        let preface = Preface { to: self.to(), summary, recall: false, visible: &FxHashSet::default() };
        text::clean(&digest::write(&self.ledger, &preface, tokens / 2).1)
    }

    pub fn earlier_within(&self, tokens: u64) -> Option<Summary> {
        let Summary { text: whole, to } = self.earlier.as_ref().filter(|_| tokens > 0)?;
        let text = text::shrink(whole, tokens, "\n[…]\n");
        Some(Summary { text, to: *to })
    }

    /// The fullest record that makes the view smaller and leaves it room. `None` if even the barest does not.
    pub fn write(&self, scale: &mut Scale, view: &View, shown: &Shown, author: &Author) -> Option<Written> {
        let mut view = view.clone();
        if let Some(item) = self.recovered.as_ref().filter(|item| !view.pins.contains(&item.seq)) {
            view.messages.insert(view.held, item.clone());
            view.held += 1;
        }
        let ratio = shown.measure.ratio;
        let uncalibrated = |tokens: u64| (tokens as f64 / ratio.max(1.0)) as u64;
        let previous = view.record.as_ref().map_or(0, |record| text_tokens(&record.text()));
        // A short span must not come back as a digest of its own length.
        let payload =
            uncalibrated(self.budget.payload).min(previous.max(RECORD_TOKENS_MIN).midpoint(self.tokens).max(previous));
        let carried = uncalibrated(self.budget.working() / 3).max(self.budget.summary);
        let reread = if matches!(author, Author::Nobody { .. }) { 0 } else { self.reread_tokens };
        let is_smaller = |tokens: u64| tokens < shown.measure.tokens + reread || view.evicted > 0;
        let mut fitting = None;
        for (payload_quarters, carried_quarters) in [(4, 4), (2, 4), (1, 2), (0, 1), (0, 0)] {
            let summary = match author {
                Author::Model { summary, .. } | Author::Hook { summary } => {
                    Some(Summary { text: self.without_pins(summary), to: self.to() })
                }
                // Only the need to fit is a reason to lose what a model wrote.
                Author::Nobody { .. } if shown.measure.tokens <= self.budget.limit => self.earlier_within(carried),
                Author::Nobody { .. } => self.earlier_within(carried * carried_quarters / 4),
            };
            let body = self.body(scale, shown, author, summary.as_ref(), payload * payload_quarters / 4);
            let seq = self.head.max(view.newest().unwrap_or_default()) + 1;
            let mut record = Record { seq, first_kept: self.first_kept, body };
            let compacted = view.compacted(record.clone(), &self.ledger.payload.request, ratio);
            let tokens = scale.weigh(&compacted).measure.tokens;
            record.body = record.body.with("tokensAfter", &tokens);
            let written = Written { record, view: compacted };
            // Entries that came while a model wrote are for the next compaction to deal with.
            let arrived = shown.last(view.items().len()).filter(|(item, _)| item.seq > self.head).map(|(_, size)| size);
            let own = tokens.saturating_sub(arrived.sum());
            if is_smaller(tokens) && own <= self.budget.trigger {
                return Some(written);
            }
            fitting = fitting.or((is_smaller(tokens) && own <= self.budget.limit).then_some(written));
        }
        fitting
    }

    pub fn without_pins(&self, summary: &str) -> String {
        self.pins.iter().fold(summary.to_owned(), |summary, pin| match pin.message.text().trim() {
            words if words.len() >= ECHOED_PIN_BYTES_MIN => {
                summary.replace(words, &format!("[see entry #{}]", pin.seq))
            }
            _ => summary,
        })
    }

    fn body(&self, scale: &Scale, shown: &Shown, author: &Author, summary: Option<&Summary>, tokens: u64) -> Json {
        let said = summary.map(|summary| (summary.text.as_str(), summary.to));
        let preface = Preface { to: self.to(), summary: said, recall: self.recall, visible: &self.visible };
        let (payload, text) = digest::write(&self.ledger, &preface, tokens);
        let body =
            calibration(scale, shown).field("trigger", &self.trigger).field("from", &self.from).field("to", &self.to());
        let body = match author {
            Author::Model { name, .. } => body.field("source", "model").field("model", name),
            Author::Hook { .. } => body.field("source", "model").flag("hook", true),
            Author::Nobody { reason, error } => {
                body.field("source", "local").field("reason", reason).optional("error", error)
            }
        };
        body.field("tokensBefore", &shown.measure.tokens)
            .field("tokensAfter", &0u64)
            .optional("summary", &said.map(|(text, _)| text))
            .optional("summaryTo", &said.map(|(_, to)| to))
            .field("text", &text)
            .field("payload", &payload)
            .json()
    }
}

/// How every rewrite's body begins: the ratio that outlives the provider's counts.
pub fn calibration(scale: &Scale, shown: &Shown) -> Object {
    Object::new().field("calibration", &Object::new().field(&scale.target.model, &shown.measure.ratio))
}
