//! Where the live messages may be divided.

use std::rc::Rc;

use crate::model::item::Item;
use crate::model::message::Role;
use crate::request::render;

/// An index into the live messages: a compaction replaces those before it, and keeps the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cut(pub(super) usize);

/// For each live message, and for their end, whether a cut may fall before it.
pub(super) struct CutPoints(Vec<bool>);

impl CutPoints {
    /// A cut must not part a call from its results. And the log stores it as a `seq`, so every `seq` before it must be
    /// lower than every one after it, which does not hold around a late response.
    pub fn of(live: &[Rc<Item>]) -> Self {
        let pairs = render::pair(live);
        let mut lowest_after = vec![u64::MAX; live.len() + 1];
        for (at, item) in live.iter().enumerate().rev() {
            lowest_after[at] = lowest_after[at + 1].min(item.seq);
        }
        let mut highest_before = 0;
        let points = lowest_after.iter().enumerate().map(|(at, lowest)| {
            let is_in_order = highest_before < *lowest;
            highest_before = highest_before.max(live.get(at).map_or(0, |item| item.seq));
            is_in_order && pairs.can_cut_before(at)
        });
        Self(points.collect())
    }

    pub fn allows(&self, at: usize) -> bool {
        self.0[at]
    }

    /// The latest cut that keeps what the model has yet to see: the last message or, if the last response made calls,
    /// that response and all after it.
    pub fn before_unseen(&self, live: &[Rc<Item>]) -> Cut {
        let last_response = live.iter().rposition(|item| item.message.role == Role::Assistant);
        let with_calls = last_response.filter(|at| live[*at].message.calls().next().is_some());
        let latest = with_calls.unwrap_or(live.len().saturating_sub(1));
        Cut((0..=latest).rev().find(|at| self.allows(*at)).unwrap_or_default())
    }
}
