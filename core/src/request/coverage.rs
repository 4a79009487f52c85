//! What became of each entry in one request.

use super::compaction::{Selection, Shown};
use crate::model::item::Item;
use crate::model::report::{Coverage, CoverageState};

/// Runs of entries in one state, from the first entry to `head` with no gap.
///
/// `left_out` is what the renderer did not send. `standing` gives the runs between two entries that no rewind has undone.
pub fn of(
    selection: &Selection,
    shown: &Shown,
    left_out: &[u64],
    head: u64,
    standing: &dyn Fn(u64, u64) -> Vec<(u64, u64)>,
) -> Vec<Coverage> {
    let state_of = |original: &Item, edited: &Item| match original.seq {
        seq if shown.covered.contains(&seq) => CoverageState::Summarized,
        seq if left_out.contains(&seq) => CoverageState::LeftOut,
        seq if shown.excerpt(seq).is_some_and(|excerpt| excerpt.stands_alone) => CoverageState::Clipped,
        _ if original.key == edited.key => CoverageState::Shown,
        seq if selection.is_clipped(seq) => CoverageState::Clipped,
        seq if selection.hide(seq).is_some() => CoverageState::Masked,
        _ => CoverageState::Shown,
    };
    let mut states = Vec::with_capacity(shown.items.len());
    states.extend(selection.preamble.iter().map(|item| (item.seq, state_of(item, item))));
    let messages = selection.messages.iter().zip(shown.last(selection.messages.len()));
    states.extend(messages.map(|(original, (edited, _))| (original.seq, state_of(original, edited))));
    if let Some(compaction) = &selection.compaction {
        // With this in its place the list is nearly always sorted, which the sort sees in one pass.
        let at = states.partition_point(|(seq, _)| *seq <= compaction.seq);
        states.insert(at, (compaction.seq, CoverageState::Shown));
    }
    states.sort_by_key(|(seq, _)| *seq);

    let first_kept = selection.compaction.as_ref().map_or(0, |compaction| compaction.first_kept);
    let mut runs = Runs { runs: Vec::new(), first_kept, standing };
    for (seq, state) in states {
        runs.fill(seq.saturating_sub(1));
        runs.extend(seq, state);
    }
    runs.fill(head);
    runs.runs
}

struct Runs<'a> {
    runs: Vec<Coverage>,
    first_kept: u64,
    standing: &'a dyn Fn(u64, u64) -> Vec<(u64, u64)>,
}

impl Runs<'_> {
    fn end(&self) -> u64 {
        self.runs.last().map_or(0, |run| run.to)
    }

    /// Accounts for the entries up to `to` that are not in the request: the compaction covers them, or nothing does.
    fn fill(&mut self, to: u64) {
        if self.end() + 1 < self.first_kept && self.end() < to {
            for (from, to) in (self.standing)(self.end() + 1, to.min(self.first_kept - 1)) {
                self.extend(from - 1, CoverageState::LeftOut);
                self.extend(to, CoverageState::Summarized);
            }
        }
        self.extend(to, CoverageState::LeftOut);
    }

    fn extend(&mut self, to: u64, state: CoverageState) {
        let from = self.end() + 1;
        match self.runs.last_mut() {
            _ if to < from => {}
            Some(last) if last.state == state => last.to = to,
            _ => self.runs.push(Coverage { from, to, state }),
        }
    }
}
