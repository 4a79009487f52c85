//! What one follower has been told, and what must hold of that.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::cluster::{Tally, count};
use crate::model::Model;
use crate::workload::marks;

#[derive(Default)]
pub struct Follower {
    log_id: String,
    cursor: Value,
    after: u64,
    /// The text of the answer that has begun.
    text: Option<String>,
    /// The first mark of each answer that it has had, as live text or as an entry.
    had: BTreeSet<usize>,
}

impl Follower {
    pub fn args(&mut self, log_id: &str) -> Value {
        if self.log_id != log_id {
            *self = Self { log_id: log_id.into(), ..Self::default() };
        }
        json!({ "cursor": self.cursor })
    }

    /// Entries come once and in order. An answer's text comes once, between its start and its end, before its entry.
    pub fn told(&mut self, found: &Value, model: &Model, tally: &mut Tally) {
        self.cursor = found["cursor"].clone();
        let mut events = found["events"].as_array().unwrap().iter().peekable();
        while let Some(event) = events.next() {
            match event["type"].as_str().unwrap() {
                "entry" => {
                    self.after += 1;
                    assert_eq!(event["seq"], self.after, "a follower missed an entry, or had it twice");
                    self.had.extend(marks(&model.answer_at(self.after)));
                }
                "answer-start" => assert!(self.text.replace(String::new()).is_none(), "an answer began within another"),
                "answer-end" => {
                    let text = self.text.take().expect("an answer ended that had not begun");
                    if let Some(seq) = event["seq"].as_u64() {
                        assert_eq!((seq, text), (self.after, model.answer_at(seq)), "the text is not the entry's");
                    }
                    count(tally, if event["seq"].is_null() { "live answer given up" } else { "live answer stored" });
                }
                kind => {
                    let text = self.text.as_mut().expect("a piece came outside an answer");
                    let known = marks(text).count();
                    text.push_str(event["text"].as_str().filter(|_| kind == "text").unwrap_or_default());
                    for mark in marks(text).skip(known) {
                        // An answer that was overtaken may still land first, and then ends the one that overtook it.
                        let is_of_entry = events.peek().is_some_and(|next| next["type"] == "entry")
                            && marks(&model.answer_at(self.after + 1)).any(|own| own == mark);
                        assert!(self.had.insert(mark) || is_of_entry, "mark{mark}x came twice, or after its entry");
                        count(tally, "live text");
                    }
                }
            }
        }
    }
}
