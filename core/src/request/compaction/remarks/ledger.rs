//! The best of the user's words so far, in bounded memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::first_request::FirstRequest;
use super::passages::{self, Passage};
use super::rank::{is_routine, ranks};
use super::repeats::Repeats;
use super::sequels::sequels;
use super::sorted;
use crate::model::compaction::{OmittedLines, Rank, Remark, Remarks};
use crate::model::hash::hash;
use crate::request::compaction::text;

const SCANNED_BYTES_MAX: usize = 1 << 20;
/// What is kept of one message, and of that what is pasted.
const MESSAGE_BYTES_MAX: usize = 6000;
const PASTED_BYTES_MAX: usize = 300;
/// A long system message is a harness's manual, which it sends again when that is needed.
const SYSTEM_BYTES_MAX: usize = 600;
const CAPACITY_BYTES_MIN: usize = 48 << 10;
/// What a remark takes besides its text.
pub(super) const LINE_BYTES: usize = 32;

pub struct Ledger {
    pub(super) remarks: Remarks,
    /// Once it is [finished](Self::finish), the positions of the remarks with the rank that each counts for, best first.
    pub(super) order: Vec<(usize, Rank)>,
    capacity_bytes: usize,
    added_bytes: usize,
    first_request: FirstRequest,
    is_interrupted: bool,
}

impl Ledger {
    /// It keeps at least what a payload of `tokens` can quote.
    pub fn new(remarks: Remarks, tokens: u64) -> Self {
        let has_request = remarks.kept.iter().any(|remark| remark.lead.is_some());
        Self {
            remarks,
            order: Vec::new(),
            capacity_bytes: CAPACITY_BYTES_MIN.max(tokens.min(1 << 20) as usize * 8),
            added_bytes: 0,
            first_request: FirstRequest::new(has_request),
            is_interrupted: false,
        }
    }

    /// The assistant answered at length.
    pub fn note_answer(&mut self) {
        self.first_request.note_answer();
        self.is_interrupted = false;
    }

    pub fn note_call(&mut self) {
        self.first_request.note_call();
        self.is_interrupted = false;
    }

    /// The user stopped the assistant.
    pub fn note_interruption(&mut self) {
        self.is_interrupted = true;
    }

    pub fn add(&mut self, seq: u64, words: &str, is_system: bool) {
        let words = text::clean(&text::head_and_tail(words.trim(), SCANNED_BYTES_MAX, "\n…\n"));
        let mut passages = passages::split(&words);
        let is_routine = is_routine(&words);
        let (mut ranks, is_buried) = if is_routine {
            (vec![Rank::Routine; passages.len()], vec![false; passages.len()])
        } else {
            ranks(&passages, std::mem::take(&mut self.is_interrupted))
        };
        if is_system {
            // A harness's notices come often, and must not push out what the user said once.
            ranks.iter_mut().for_each(|rank| *rank = rank.lowered(1));
        }
        let is_said = !is_system && !is_routine;
        if is_said {
            self.settle_first_request();
        }
        let is_first_request = is_said && self.first_request.admit(seq);

        let count = passages.len();
        let mut leads = vec![None; count];
        let bytes_max = if is_system { SYSTEM_BYTES_MAX } else { MESSAGE_BYTES_MAX };
        let (mut bytes, mut pasted_bytes) = (0, 0);
        for at in by_worth(&passages, &ranks, is_first_request) {
            let is_pasted = ranks[at] >= Rank::Pasted && !is_first_request;
            if bytes < bytes_max && !(is_pasted && pasted_bytes >= PASTED_BYTES_MAX) {
                leads[at] = Some(bytes as u64);
                bytes += passages[at].text.len();
                pasted_bytes += if is_pasted { passages[at].text.len() } else { 0 };
            }
        }
        for (at, lead) in leads.into_iter().enumerate().filter(|(_, lead)| lead.is_some()) {
            let (text, lead) = (std::mem::take(&mut passages[at].text), lead.filter(|_| is_first_request));
            let (is_last, is_buried, rank) = (at + 1 == count, is_buried[at], ranks[at]);
            self.remarks.kept.push(Remark { seq, at: at as u64, is_last, is_system, is_buried, rank, lead, text });
        }
        self.added_bytes += bytes + LINE_BYTES;
        if self.added_bytes > 4 * self.capacity_bytes {
            self.prune();
        }
    }

    pub fn finish(&mut self) {
        self.settle_first_request();
        self.prune();
        self.order = self.by_rank(&sequels(&self.remarks.kept));
    }

    fn settle_first_request(&mut self) {
        if let Some(seq) = self.first_request.reject() {
            self.remarks.kept.iter_mut().filter(|remark| remark.seq == seq).for_each(|remark| remark.lead = None);
        }
    }

    /// Drops what is said again later, and what lies beyond the capacity.
    fn prune(&mut self) {
        let kept = &self.remarks.kept;
        let mut stays = vec![false; kept.len()];
        let mut bytes = 0;
        for (at, _) in self.by_rank(&[]) {
            stays[at] = bytes < self.capacity_bytes || kept[at].lead.is_some();
            bytes += kept[at].text.len() + LINE_BYTES;
        }
        self.remarks = retained(&self.remarks, &stays);
        self.added_bytes = 0;
    }

    /// Newer words come before older ones of the same rank. A passage that newer ones repeat counts for one rank less,
    /// and one that they say word for word is left out. Those at `sequels` count as rules.
    fn by_rank(&self, sequels: &[usize]) -> Vec<(usize, Rank)> {
        let kept = &self.remarks.kept;
        let hash_of = |remark: &Remark| hash(remark.text.trim_end());
        let first_request: FxHashSet<u64> = kept.iter().filter(|it| it.lead.is_some()).map(hash_of).collect();
        let (mut seen, mut repeats) = (FxHashMap::<u64, u64>::default(), Repeats::default());
        let mut counted = vec![None; kept.len()];
        for (at, (remark, counted)) in kept.iter().zip(&mut counted).enumerate().rev() {
            // Harnesses send the project's rules again. A short message that is said again may undo one in between.
            let is_resent = !(remark.at == 0 && remark.is_last) && first_request.contains(&hash_of(remark));
            // A copy in something pasted does not stand for the rule that it copies.
            let best = seen.entry(hash_of(remark)).or_insert(u64::MAX);
            let is_new = (remark.rank as u64) < *best;
            *best = (*best).min(remark.rank as u64);
            if remark.lead.is_some() || (is_new && !is_resent) {
                let is_repeat = remark.rank < Rank::Detail && repeats.is_repeat(&remark.text);
                *counted = Some(if remark.rank > Rank::Rule && !is_repeat && sequels.contains(&at) {
                    (Rank::Rule, false)
                } else {
                    (remark.rank.lowered(is_repeat.into()), is_repeat || remark.is_buried)
                });
            }
        }
        let order = sorted(kept.len(), &|at| {
            let (rank, is_doubtful) = counted[at].unwrap_or((Rank::Routine, true));
            let age = if kept[at].lead.is_some() && rank >= Rank::Statement { 0 } else { u64::MAX - kept[at].seq };
            [2 * rank as u64 + u64::from(is_doubtful), age, kept[at].lead.unwrap_or_default()]
        });
        order.into_iter().filter_map(|at| Some((at, counted[at]?.0))).collect()
    }
}

/// The positions of a message's passages, in the order in which they are worth keeping.
fn by_worth(passages: &[Passage], ranks: &[Rank], is_first_request: bool) -> Vec<usize> {
    let from_ends = |at: usize| (2 * at).min(2 * (passages.len() - 1 - at) + 1) as u64;
    let by_rank = sorted(passages.len(), &|at| [ranks[at] as u64, from_ends(at), 0]);
    if !is_first_request {
        return by_rank;
    }
    // The task is at one end or the other, in whatever words, so the ends take turns with the best ranks.
    let order = sorted(by_rank.len(), &|place| {
        let at = by_rank[place];
        [passages[at].is_enclosed.into(), from_ends(at).min(2 * place as u64 + 2), 0]
    });
    order.into_iter().map(|place| by_rank[place]).collect()
}

/// The remarks that stay, and a count of the messages of which none does.
pub(super) fn retained(all: &Remarks, stays: &[bool]) -> Remarks {
    let mut remarks = Remarks { kept: Vec::new(), dropped: all.dropped };
    let mut stays = stays.iter();
    for message in all.kept.chunk_by(|one, next| one.seq == next.seq) {
        let before = remarks.kept.len();
        remarks.kept.extend(message.iter().filter(|_| stays.next() == Some(&true)).cloned());
        if remarks.kept.len() == before {
            remarks.dropped = OmittedLines::with(remarks.dropped, message[0].seq);
        }
    }
    remarks
}
