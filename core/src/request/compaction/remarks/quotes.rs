//! The choice of the user's words for one digest.

use super::ledger::{LINE_BYTES, Ledger, retained};
use super::sorted;
use crate::model::compaction::{PayloadLine, Rank, Remark, Remarks};
use crate::request::compaction::facts::{Facts, Section};
use crate::request::compaction::text;
use crate::request::size::text_tokens;

const GAP: &str = "… ";
/// How much that a digest had no room for is handed on all the same: of rules and wishes, and of statements.
const RESERVE_BYTES: [(Rank, usize); 2] = [(Rank::Wish, 16 << 10), (Rank::Statement, 4 << 10)];
/// More passages of the low ranks would only make each compaction larger.
const TRIFLES_MAX: usize = 100;
/// A first request that is cut shorter than this says nothing.
const CUT_TOKENS_MIN: u64 = 8;

pub struct Quotes<'a> {
    ledger: &'a Ledger,
    facts: &'a Facts,
    /// The text that is quoted of each remark.
    chosen: Vec<Option<String>>,
    /// What the chosen lines cost.
    pub tokens: u64,
}

impl<'a> Quotes<'a> {
    pub fn new(ledger: &'a Ledger, facts: &'a Facts) -> Self {
        Self { ledger, facts, chosen: vec![None; ledger.remarks.kept.len()], tokens: 0 }
    }

    /// Quotes the first request, as far as all quotes then stay within `tokens`. Its messages share those evenly.
    pub fn take_first_request(&mut self, tokens: u64) {
        let kept = &self.ledger.remarks.kept;
        let order = sorted(kept.len(), &|at| [kept[at].lead.unwrap_or(u64::MAX), u64::MAX - kept[at].seq, 0]);
        for at in order.into_iter().take_while(|at| kept[*at].lead.is_some()) {
            if !self.take(at, &kept[at].text, tokens) && kept[at].lead == Some(0) {
                let left = tokens.saturating_sub(self.tokens + self.framing_tokens(at));
                if left >= CUT_TOKENS_MIN {
                    self.take(at, &text::shrink(&kept[at].text, left, " … "), tokens);
                }
            }
        }
    }

    /// Quotes the best remarks down to the rank `least`, as far as all quotes then stay within `tokens`.
    pub fn take_down_to(&mut self, least: Rank, tokens: u64) {
        let ledger = self.ledger;
        let trifles_from = ledger.order.partition_point(|(_, rank)| *rank <= Rank::Statement);
        let mut lowest = least;
        for (place, &(at, rank)) in ledger.order.iter().enumerate() {
            if rank > lowest || (rank > Rank::Statement && place >= trifles_from + TRIFLES_MAX) {
                break;
            }
            // A gap too small for something that matters is not filled with a trifle.
            if !self.take(at, &ledger.remarks.kept[at].text, tokens) {
                lowest = rank;
            }
        }
    }

    /// Quotes the best passage of the newest message that says anything, since the kept messages follow on from it.
    pub fn take_newest(&mut self, tokens: u64) {
        let kept = &self.ledger.remarks.kept;
        let is_said = |it: &&Remark| it.rank <= Rank::Aside && !it.is_system && !self.facts.is_kept_verbatim(it.seq);
        let newest = kept.iter().rfind(is_said).map(|remark| remark.seq);
        if let Some(&(at, _)) = self.ledger.order.iter().find(|(at, _)| Some(kept[*at].seq) == newest) {
            self.take(at, &kept[at].text, tokens);
        }
    }

    /// Whether the remark is in the request afterwards.
    fn take(&mut self, at: usize, text: &str, tokens: u64) -> bool {
        if self.chosen[at].is_some() || self.facts.is_kept_verbatim(self.ledger.remarks.kept[at].seq) {
            return true;
        }
        if self.tokens >= tokens {
            return false;
        }
        let total = self.tokens + self.framing_tokens(at) + text_tokens(text);
        if total <= tokens {
            (self.chosen[at], self.tokens) = (Some(text.to_owned()), total);
        }
        total <= tokens
    }

    /// What quoting a remark costs besides its text: the start of a line if it is the first of its message, and a gap.
    fn framing_tokens(&self, at: usize) -> u64 {
        let kept = &self.ledger.remarks.kept;
        let Remark { seq, is_last, is_system, .. } = kept[at];
        let is_sibling = |other: &usize| kept[*other].seq == seq;
        let mut siblings = (0..at).rev().take_while(is_sibling).chain((at..kept.len()).take_while(is_sibling));
        let gap = if kept[at].at == 0 && is_last { 0 } else { text_tokens(GAP) };
        if siblings.any(|other| self.chosen[other].is_some()) {
            return gap;
        }
        2 * gap + text_tokens(&format!("- #{seq} {}: \n", if is_system { "system" } else { "user" }))
    }

    /// One line for each message that is quoted or that stays as it is.
    pub fn section(&self) -> Section {
        let all = &self.ledger.remarks;
        let mut section = Section { lines: Vec::new(), omitted: all.dropped };
        let mut chosen = self.chosen.iter();
        for message in all.kept.chunk_by(|one, next| one.seq == next.seq) {
            let Remark { seq, is_system, .. } = message[0];
            let is_verbatim = self.facts.is_kept_verbatim(seq);
            let quoted = message
                .iter()
                .zip(&mut chosen)
                .filter_map(|(remark, text)| Some((remark, if is_verbatim { &remark.text } else { text.as_ref()? })));
            match joined(quoted) {
                Some(text) => {
                    section.lines.push(PayloadLine { seq, text, outcome: is_system.then(|| "system".into()) })
                }
                None => section.omit(seq),
            }
        }
        section
    }

    /// What the next compaction starts from: all that is in the request now, and the best of the rest.
    pub fn handed_on(&self) -> Remarks {
        let kept = &self.ledger.remarks.kept;
        let is_held = |(remark, text): (&Remark, &Option<String>)| {
            text.is_some() || remark.lead.is_some() || self.facts.is_kept_verbatim(remark.seq)
        };
        let mut stays: Vec<_> = kept.iter().zip(&self.chosen).map(is_held).collect();
        let mut bytes = 0;
        for &(at, rank) in &self.ledger.order {
            if !stays[at] && RESERVE_BYTES.iter().any(|(least, most)| rank <= *least && bytes < *most) {
                (stays[at], bytes) = (true, bytes + kept[at].text.len() + LINE_BYTES);
            }
        }
        retained(&self.ledger.remarks, &stays)
    }
}

/// The passages of one message as one line, with a mark wherever some are missing.
fn joined<'a>(passages: impl Iterator<Item = (&'a Remark, &'a String)>) -> Option<String> {
    let (mut line, mut last) = (String::new(), None::<&Remark>);
    let push_gap = |line: &mut String| line.extend([if line.ends_with(' ') { "" } else { " " }, GAP]);
    for (remark, text) in passages {
        if remark.at != last.map_or(0, |last| last.at.saturating_add(1)) {
            push_gap(&mut line);
        }
        line.push_str(text);
        last = Some(remark);
    }
    if !last?.is_last {
        push_gap(&mut line);
    }
    // Passages that are harmless alone could spell a tag together.
    Some(text::single_spaced(&text::clean(&line)))
}
