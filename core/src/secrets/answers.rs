//! What the caller's own function has made of one command's texts.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

/// With these, a command that decides again after a conflict does not ask again.
#[derive(Default)]
pub struct Answers {
    /// `None` for a text that stays.
    known: RefCell<FxHashMap<String, Option<String>>>,
    /// The command has waited for the earlier ones, and does not go to the end of the line again.
    pub has_had_turn: Cell<bool>,
}

impl Answers {
    /// `None` if the function has not been asked.
    pub fn get(&self, text: &str) -> Option<Option<String>> {
        self.known.borrow().get(text).cloned()
    }

    pub fn add(&self, text: String, answer: String) {
        let mut known = self.known.borrow_mut();
        // The function is not given its own output.
        if !known.contains_key(&answer) {
            known.insert(answer.clone(), None);
        }
        if answer != text {
            known.insert(text, Some(answer));
        }
    }

    pub fn clear(&self) {
        self.known.borrow_mut().clear();
    }
}
