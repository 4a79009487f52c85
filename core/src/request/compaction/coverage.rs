//! What became of each entry in one request.

use super::view::{Shown, View};
use crate::json::{Object, ToJson};
use crate::log::State;
use crate::model::item::Item;
use crate::model::word::words;

words! {
    pub enum Fate {
        Shown = "shown",
        Masked = "masked",
        Clipped = "clipped",
        Summarized = "summarized",
        /// Not for the model: bookkeeping, a message for the user alone, a rewound or damaged entry, or a repair's doing.
        LeftOut = "left-out",
    }
}

/// Runs of entries with one fate, in order and with no gap.
#[derive(Default)]
pub struct Coverage {
    runs: Vec<(u64, u64, Fate)>,
}

impl Coverage {
    /// `left_out` is the renderer's.
    pub fn of(view: &View, shown: &Shown, state: &State, left_out: &[u64]) -> Self {
        let mut fates = Vec::with_capacity(shown.items.len());
        let edited = shown.last(view.messages.len()).map(|(item, _)| item);
        let mut add = |original: &Item, edited: &Item| {
            let seq = original.seq;
            let fate = match () {
                _ if shown.covered.contains(&seq) => Fate::Summarized,
                _ if left_out.contains(&seq) => Fate::LeftOut,
                _ if original.key == edited.key => Fate::Shown,
                _ if view.is_clipped(seq) => Fate::Clipped,
                _ if view.hide(seq).is_some() => Fate::Masked,
                _ => Fate::Shown,
            };
            fates.push((seq, fate));
        };
        view.preamble.iter().for_each(|item| add(item, item));
        view.messages.iter().zip(edited).for_each(|(original, edited)| add(original, edited));
        fates.extend(view.record.as_ref().map(|record| (record.seq, Fate::Shown)));
        // All but the record and overtaken responses are in order, so each of those is only moved back.
        for at in 1..fates.len() {
            let mut to = at;
            while to > 0 && fates[to - 1].0 > fates[to].0 {
                fates.swap(to - 1, to);
                to -= 1;
            }
        }
        let first_kept = view.record.as_ref().map_or(0, |record| record.first_kept);
        let mut coverage = Self::default();
        for (seq, fate) in fates {
            coverage.fill(seq.saturating_sub(1), first_kept, state);
            coverage.extend(seq, fate);
        }
        coverage.fill(state.head, first_kept, state);
        coverage
    }

    fn end(&self) -> u64 {
        self.runs.last().map_or(0, |(_, to, _)| *to)
    }

    /// Accounts for the entries up to `to` that are not in the view.
    fn fill(&mut self, to: u64, first_kept: u64, state: &State) {
        if self.end() + 1 < first_kept && self.end() < to {
            for (from, to) in state.standing(self.end() + 1, to.min(first_kept - 1)) {
                self.extend(from - 1, Fate::LeftOut);
                self.extend(to, Fate::Summarized);
            }
        }
        self.extend(to, Fate::LeftOut);
    }

    fn extend(&mut self, to: u64, fate: Fate) {
        let from = self.end() + 1;
        match self.runs.last_mut() {
            _ if to < from => {}
            Some((_, end, last)) if *last == fate => *end = to,
            _ => self.runs.push((from, to, fate)),
        }
    }
}

impl ToJson for Coverage {
    fn write_json(&self, out: &mut String) {
        let runs = self
            .runs
            .iter()
            .map(|(from, to, fate)| Object::new().field("from", from).field("to", to).field("state", fate));
        runs.collect::<Vec<_>>().write_json(out);
    }
}
