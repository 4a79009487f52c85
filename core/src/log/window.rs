//! The entries of the live context, in memory and in the order that the model sees them.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::entry::{AdmissionEntry, Entry, Kind};
use crate::model::item::CallRef;
use crate::model::message::Role;

// The last step stays whatever its size, since its calls may be open. This bounds what counts as one step.
const LAST_STEP_ENTRIES_MAX: usize = 1024;
// What an entry costs beyond its text, so that the cap also bounds a flood of tiny messages.
pub(super) const ENTRY_OVERHEAD_BYTES: u64 = 256;

/// Whether the window keeps track of such an entry.
pub fn belongs(kind: &Kind) -> bool {
    kind.is_context() || matches!(kind, Kind::Admission(_) | Kind::Damaged)
}

/// The newest live entries, up to a cap. It is the same whether it was read at once or grew entry by entry.
#[derive(Debug, Clone, PartialEq)]
pub struct Window {
    pub(super) bytes_max: u64,
    bytes: u64,
    /// Messages and deliveries.
    pub entries: VecDeque<Rc<Entry>>,
    /// The newest live entry that did not fit under the cap, or 0. Only a compaction gets rid of this backlog.
    pub evicted: u64,
    pub damaged: Vec<u64>,
    admissions: VecDeque<(u64, AdmissionEntry)>,
}

fn cost(entry: &Entry) -> u64 {
    entry.record.bytes() + ENTRY_OVERHEAD_BYTES
}

impl Window {
    pub(super) fn new(bytes_max: u64) -> Self {
        let (entries, admissions) = (VecDeque::new(), VecDeque::new());
        Self { bytes_max, bytes: 0, entries, evicted: 0, damaged: Vec::new(), admissions }
    }

    pub(super) fn push(&mut self, entry: Rc<Entry>) {
        match &entry.kind {
            Kind::Admission(admission) => self.admissions.push_back((entry.seq, admission.clone())),
            Kind::Damaged => self.damaged.push(entry.seq),
            kind if kind.is_context() => {
                // A response goes straight after the last message of its request. Later messages are still unanswered.
                let seen = entry.message().and_then(|message| message.basis).map_or(entry.seq, |basis| basis.seq);
                let at = self.entries.iter().rposition(|earlier| earlier.seq <= seen).map_or(0, |at| at + 1);
                self.bytes += cost(&entry);
                self.entries.insert(at, entry);
                self.evict();
            }
            _ => {}
        }
    }

    /// Drops what a compaction has covered.
    pub(super) fn keep_from(&mut self, first_kept: u64) {
        // The order is worked out again, as a fresh read would: a late response may have been placed after a message
        // that the compaction covers.
        let mut kept = Vec::from(std::mem::take(&mut self.entries));
        kept.sort_unstable_by_key(|entry| entry.seq);
        self.bytes = 0;
        kept.into_iter().filter(|entry| entry.seq >= first_kept).for_each(|entry| self.push(entry));
        self.damaged.retain(|seq| *seq >= first_kept);
        self.admissions.retain(|(seq, _)| *seq >= first_kept);
        if self.evicted < first_kept {
            self.evicted = 0;
        }
    }

    fn evict(&mut self) {
        if self.bytes <= self.bytes_max {
            return;
        }
        let is_response = |entry: &&Rc<Entry>| entry.message().is_some_and(|message| message.role == Role::Assistant);
        let newest = self.entries.iter().rev().take(LAST_STEP_ENTRIES_MAX);
        let after_response = newest.clone().take_while(|entry| !is_response(entry)).count();
        let kept = match newest.skip(after_response).take_while(is_response).count() {
            0 => 1,
            responses => after_response + responses,
        };
        while self.bytes > self.bytes_max && self.entries.len() > kept {
            let Some(entry) = self.entries.pop_front() else { break };
            self.bytes -= cost(&entry);
            self.evicted = self.evicted.max(entry.seq);
        }
        while self.admissions.pop_front_if(|(seq, _)| *seq < self.evicted).is_some() {}
    }

    /// How many older entries the one at `seq` was placed before.
    pub fn overtaken_by(&self, seq: u64) -> u64 {
        let Some(at) = self.entries.iter().rposition(|entry| entry.seq == seq) else { return 0 };
        self.entries.range(at..).filter(|entry| entry.seq < seq).count() as u64
    }

    /// The latest verdict on each call, with its `seq`, of those that came after the entry `after`.
    pub fn verdicts_after(&self, after: u64) -> FxHashMap<CallRef, (u64, &AdmissionEntry)> {
        let later = self.admissions.range(self.admissions.partition_point(|(seq, _)| *seq <= after)..);
        let mut verdicts = FxHashMap::default();
        for (seq, admission) in later {
            verdicts.insert(admission.call, (*seq, admission));
        }
        verdicts
    }
}
