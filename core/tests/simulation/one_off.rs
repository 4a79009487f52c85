//! Requests with `context` or `once`, and the rule that nothing of either outlasts its request.

use serde_json::{Value, json};

use crate::workload::{TARGETS, Workload};

/// Every text that is for one request alone begins with this.
const TAG: &str = "fleeting";
const FILLER: &str = "(No reply.)";

impl Workload {
    /// Options for `send`, `prepare` or `aside`.
    pub fn one_off(&mut self) -> Value {
        self.marks += 1;
        let words = if self.chance(30) { 900 } else { 30 };
        let context = format!("{TAG}{}c{}", self.marks, " word".repeat(self.random.usize(..words)));
        let (dialect, model) = TARGETS[self.random.usize(..TARGETS.len())];
        let once = match self.random.u8(..10) {
            0..2 => json!({ "dialect": dialect, "model": model }),
            2 => json!({ "system": format!("{TAG}{}s", self.marks) }),
            3 => json!({ "window": self.window() * 3 / 4 }),
            _ => return json!({ "context": context }),
        };
        json!({ "once": once, "context": self.chance(50).then_some(context) })
    }
}

pub fn assert_unstored(record: &str) {
    assert!(!record.contains(TAG), "what was for one request is stored: {record}");
}

/// The request has what `args` gave it, once, and nothing that was given to another.
pub fn assert_own(args: &Value, info: &Value, body: &str) {
    let given = [&args["context"], &args["once"]["system"]].into_iter().filter_map(Value::as_str);
    let given: Vec<_> = given.filter(|_| info["purpose"] != "summary").collect();
    assert!(given.iter().all(|text| body.contains(text)), "a request lacks its own {given:?}");
    assert_eq!(body.matches(TAG).count(), given.len(), "a request has what was for another");
    let model = args["once"].get("model").filter(|_| info["purpose"] != "summary");
    assert!(model.is_none_or(|model| *model == info["model"]), "a request is not for the model of `once`");
}

/// The messages before the request's own `context`, and before any filler that it made necessary.
pub fn lasting(mut messages: Vec<Value>) -> Vec<Value> {
    if let Some(at) = messages.iter().position(|message| message.to_string().contains(TAG)) {
        messages.truncate(at);
        messages.pop_if(|message| message.to_string().contains(FILLER));
    }
    messages
}

/// Whether it has a start or a model of its own, so that no other request need extend it.
pub fn is_detour(info: &Value) -> bool {
    info["basis"]["elsewhere"] == true || info["basis"]["rewritten"] == true
}
