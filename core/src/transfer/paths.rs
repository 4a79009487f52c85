//! The tree that a conversation's branches make of its steps.

use std::collections::BTreeMap;

use super::contents::{ImportStepKind, Position};

#[derive(Default)]
pub struct Paths {
    /// The number of steps so far.
    pub end: Position,
    /// Where each branch step continues from.
    branches: BTreeMap<Position, Position>,
    /// The first step that each compaction keeps.
    pub compactions: BTreeMap<Position, Position>,
}

impl Paths {
    pub fn add(&mut self, step: &ImportStepKind) {
        match step {
            ImportStepKind::Branch(from) => _ = self.branches.insert(self.end, (*from).min(self.end)),
            ImportStepKind::Compaction { first_kept, .. } => _ = self.compactions.insert(self.end, *first_kept),
            ImportStepKind::Message(_) | ImportStepKind::Kept { .. } => {}
        }
        self.end = self.end.saturating_add(1);
    }

    /// The steps that lead to `position`, last first, without the branch steps themselves.
    pub fn leading_to(&self, mut position: Position) -> impl Iterator<Item = Position> {
        std::iter::from_fn(move || {
            loop {
                position = position.checked_sub(1)?;
                let Some(from) = self.branches.get(&position) else { return Some(position) };
                position = *from;
            }
        })
    }
}
