//! The parent links of formats that are trees.
//!
//! Lines are taken in the order of the file, and links only tell where a branch starts. A broken link therefore
//! hides nothing: its line follows the one before it.

use rustc_hash::FxHashMap;

use crate::json::{Json, clip_chars};
use crate::model::hash::hash;
use crate::transfer::contents::Contents;

/// At least this many of the latest lines can be a parent, and at most twice as many are remembered.
const LINES_REMEMBERED: usize = 450_000;
const MISSING_REMEMBERED: usize = 1000;

#[derive(Default)]
pub struct Links<Node> {
    newer: FxHashMap<u64, Node>,
    older: FxHashMap<u64, Node>,
    /// The line that first named each missing parent.
    missing: FxHashMap<u64, u64>,
}

impl<Node: Copy> Links<Node> {
    pub fn is_empty(&self) -> bool {
        self.newer.is_empty()
    }

    pub fn get(&self, id: &Json) -> Option<Node> {
        let key = hash(id.raw());
        self.newer.get(&key).or_else(|| self.older.get(&key)).copied()
    }

    /// The line that `id` names. A missing one is reported.
    pub fn parent(&mut self, id: &Json, out: &mut Contents) -> Option<Node> {
        let node = self.get(id);
        if node.is_none() {
            self.report_missing(id, out);
        }
        node
    }

    pub fn insert(&mut self, id: &Json, node: Node, out: &mut Contents) {
        if id.is_null() {
            return;
        }
        let key = hash(id.raw());
        self.report_if_late(key, out);
        if self.newer.len() >= LINES_REMEMBERED {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(key, node);
    }

    fn report_missing(&mut self, id: &Json, out: &mut Contents) {
        let key = hash(id.raw());
        if self.missing.len() < MISSING_REMEMBERED && !self.missing.contains_key(&key) {
            self.missing.insert(key, out.stamp.line);
        }
        let id = clip_chars(id.raw(), 80);
        if self.is_empty() {
            out.note(&format!("Its parent {id} is not in the file, which starts in the middle of a session."));
        } else {
            out.damaged(&format!("Its parent {id} is missing from the lines before it. It follows them all the same."));
        }
    }

    fn report_if_late(&mut self, key: u64, out: &mut Contents) {
        if let Some(child) = self.missing.remove(&key) {
            out.damaged(&format!(
                "Line {child} names this line as its parent, so the links form a cycle or the lines are out of order. \
                 The order of the file is kept."
            ));
        }
    }
}
