//! The messages of a chat of Gemini CLI as they stand. Its later lines may rewrite, patch, drop or reorder any of them,
//! so the latest are held back. One that changes after it was written is written again, on a branch.

use super::gemini_cli::read_message;
use super::links::Links;
use crate::hashed::hash;
use crate::json::Json;
use crate::transfer::imported::{Imported, Position};

const HELD_BYTES_MAX: u64 = 3 << 20;
const HELD_MESSAGES_MAX: usize = 2000;

#[derive(Clone)]
struct Held {
    /// The hash of its id.
    key: Option<u64>,
    message: Json,
    line: u64,
    /// Where it begins, once it is written.
    start: Position,
}

#[derive(Default)]
pub struct Chat {
    held: Vec<Held>,
    bytes: u64,
    /// How many of those are written.
    written: usize,
    /// Where each message begins that is no longer held.
    older: Links<Position>,
    /// The last response that was written.
    response: Json,
}

fn key_of(id: &Json) -> Option<u64> {
    (!id.is_null()).then(|| hash(id.raw()))
}

impl Held {
    fn new(message: Json, out: &Imported) -> Self {
        Self { key: key_of(&message.get("id")), message, line: out.stamp.line, start: 0 }
    }
}

impl Chat {
    /// Adds a message, or replaces the one that has its id.
    pub fn put(&mut self, message: Json, out: &mut Imported) {
        let id = message.get("id");
        if let Some(at) = self.place_of(&id) {
            self.unwrite(at, out);
            self.bytes = self.bytes + message.bytes() - self.held[at].message.bytes();
            self.held[at] = Held::new(message, out);
        } else if self.older.get(&id).is_some() {
            keep_late(message, out);
        } else {
            self.push(Held::new(message, out), out);
        }
    }

    /// `$rewindTo`. False if there is no such message.
    pub fn rewind(&mut self, id: &Json, out: &mut Imported) -> bool {
        if let Some(at) = self.place_of(id) {
            self.replace(self.held[..at].to_vec(), out);
        } else if let Some(start) = self.older.get(id) {
            self.leave_for(start, out);
        } else {
            return false;
        }
        true
    }

    /// `$set.messages`, which is the whole chat anew.
    pub fn set(&mut self, messages: &Json, out: &mut Imported) {
        if !self.older.is_empty() && self.older.get(&messages.first_item().get("id")).is_none() {
            self.leave_for(0, out);
            self.older = Links::default();
        }
        let mut list = Vec::new();
        for message in messages.items() {
            if self.older.get(&message.get("id")).is_none() {
                list.push(Held::new(message, out));
            }
        }
        self.replace(list, out);
    }

    /// `$patch`.
    pub fn patch(&mut self, patch: &Json, out: &mut Imported) {
        let [updates, removed, order] = patch.fields(["updates", "removeIds", "orderIds"]);
        self.update(patch, out);
        for update in updates.items() {
            self.update(&update, out);
        }
        let mut list = self.held.clone();
        for (ids, goes_last) in [(removed, false), (order, true)] {
            for id in ids.items() {
                let key = key_of(&id);
                match list.iter().position(|held| held.key == key).map(|at| list.remove(at)) {
                    Some(held) if goes_last => list.push(held),
                    None if !goes_last && self.older.get(&id).is_some() => keep_late(id, out),
                    _ => {}
                }
            }
        }
        self.replace(list, out);
    }

    pub fn write_all(&mut self, out: &mut Imported) {
        while self.written < self.held.len() {
            self.write_next(out);
        }
    }

    fn update(&mut self, update: &Json, out: &mut Imported) {
        let [id, content, results] = update.fields(["id", "content", "toolCalls"]);
        let Some(at) = self.place_of(&id) else {
            return if self.older.get(&id).is_some() {
                keep_late(update.clone(), out)
            };
        };
        let mut message = self.held[at].message.clone();
        if !content.is_null() {
            message = message.with("content", &content);
        }
        let mut calls: Vec<_> = message.get("toolCalls").items().collect();
        for patched in results.items() {
            for call in calls.iter_mut().filter(|call| call.get("id") == patched.get("id") && patched.has("result")) {
                *call = call.with("result", &patched.get("result"));
            }
        }
        self.put(if calls.is_empty() { message } else { message.with("toolCalls", &calls) }, out);
    }

    fn place_of(&self, id: &Json) -> Option<usize> {
        let key = key_of(id)?;
        self.held.iter().rposition(|held| held.key == Some(key))
    }

    fn push(&mut self, held: Held, out: &mut Imported) {
        self.bytes += held.message.bytes();
        self.held.push(held);
        while self.held.len() > HELD_MESSAGES_MAX || (self.bytes > HELD_BYTES_MAX && self.held.len() > 1) {
            if self.written == 0 {
                self.write_next(out);
            }
            let Held { message, start, .. } = self.held.remove(0);
            self.older.insert(&message.get("id"), start, out);
            (self.written, self.bytes) = (self.written - 1, self.bytes - message.bytes());
        }
    }

    fn replace(&mut self, list: Vec<Held>, out: &mut Imported) {
        let (mut same, mut kept) = (0, 0);
        while kept < self.held.len() && kept < list.len() && self.held[kept].key == list[kept].key {
            same += usize::from(same == kept && self.held[kept].message == list[kept].message);
            kept += 1;
        }
        if kept < self.held.len() {
            // What leaves the chat stays in the log.
            self.write_all(out);
        }
        self.unwrite(same, out);
        self.held.truncate(same);
        self.bytes = self.held.iter().map(|held| held.message.bytes()).sum();
        for held in &list[same..] {
            self.push(held.clone(), out);
        }
    }

    fn leave_for(&mut self, start: Position, out: &mut Imported) {
        self.write_all(out);
        out.branch(start);
        (self.held, self.written, self.bytes, self.response) = (Vec::new(), 0, 0, Json::NULL);
    }

    fn unwrite(&mut self, at: usize, out: &mut Imported) {
        if at < self.written {
            out.branch(self.held[at].start);
            self.written = at;
            self.response = self.held[..at].last().map_or(Json::NULL, |held| held.message.clone());
        }
    }

    fn write_next(&mut self, out: &mut Imported) {
        let held = &mut self.held[self.written];
        let current_line = std::mem::replace(&mut out.stamp.line, held.line);
        held.start = out.position();
        read_message(&held.message, &self.response, out);
        if held.message.get("type").is("gemini") {
            self.response = held.message.clone();
        }
        (out.stamp.line, self.written) = (current_line, self.written + 1);
    }
}

fn keep_late(change: Json, out: &mut Imported) {
    out.note("It changes a message too far back to apply, so that one is sent as it was first written.");
    out.keep("update", change);
}
