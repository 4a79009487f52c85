//! Walks the standing entries of a log from either end, at a cost that does not grow with its rewinds.

use super::state::{Range, State};

/// The entries between two `seq`s that have not been taken yet.
pub struct Unread {
    from: u64,
    to: u64,
    /// The entry that ends each rewound range is taken too.
    with_rewinds: bool,
}

impl Unread {
    pub fn new(from: u64, to: u64) -> Self {
        Self { from: from.max(1), to, with_rewinds: false }
    }

    pub fn with_rewinds(self) -> Self {
        Self { with_rewinds: true, ..self }
    }

    /// Up to `count` entries that no rewind has undone, as runs in order of `seq`. Empty if there are no more.
    pub fn take_runs(&mut self, state: &State, mut count: u64, is_forward: bool) -> Vec<Range> {
        let mut runs = Vec::new();
        while count > 0
            && let Some((first, last)) = self.take(state, count, is_forward)
        {
            runs.push((first, last));
            count -= last + 1 - first;
        }
        runs.sort_unstable();
        runs
    }

    /// A run of up to `count` entries that no rewind has undone: the oldest if `is_forward`, or else the newest.
    pub fn take(&mut self, state: &State, count: u64, is_forward: bool) -> Option<Range> {
        let (holes, kept) = (&state.rewound, u64::from(self.with_rewinds));
        while self.from <= self.to {
            if is_forward {
                let next = holes.get(holes.partition_point(|(_, end)| end.saturating_sub(kept) < self.from));
                match next {
                    Some(&(start, end)) if start <= self.from => self.from = end.saturating_sub(kept) + 1,
                    _ => {
                        let last = next.map_or(self.to, |(start, _)| self.to.min(start - 1)).min(self.from + count - 1);
                        return Some((std::mem::replace(&mut self.from, last + 1), last));
                    }
                }
            } else {
                let previous = holes[..holes.partition_point(|(start, _)| *start <= self.to)].last();
                match previous {
                    Some(&(start, end)) if end.saturating_sub(kept) >= self.to => self.to = start.saturating_sub(1),
                    _ => {
                        let first = previous.map_or(self.from, |(_, end)| self.from.max(end.saturating_sub(kept) + 1));
                        let first = first.max((self.to + 1).saturating_sub(count));
                        return Some((first, std::mem::replace(&mut self.to, first - 1)));
                    }
                }
            }
        }
        None
    }
}

#[test]
fn every_way_of_taking_gives_each_standing_entry_once() {
    let state = State { rewound: vec![(1, 2), (5, 5), (7, 10), (12, 13)], ..State::default() };
    for (from, to, count) in (1..16).flat_map(|from| (0..16).flat_map(move |to| [1, 3, 99].map(|n| (from, to, n)))) {
        for (with_rewinds, is_forward) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut unread = Unread { from, to, with_rewinds };
            let mut runs: Vec<_> = std::iter::from_fn(|| unread.take(&state, count, is_forward)).collect();
            if !is_forward {
                runs.reverse();
            }
            let stands = |seq: &u64| state.rewound_range(*seq).is_none_or(|(_, end)| with_rewinds && end == *seq);
            assert!(runs.iter().all(|(first, last)| last - first < count));
            assert!(runs.iter().flat_map(|(first, last)| *first..=*last).eq((from..=to).filter(stands)), "{runs:?}");
        }
    }
}
