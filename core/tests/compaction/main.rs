//! Compaction and recall, through the commands that a driver uses.

#[path = "../support/responses.rs"]
#[allow(dead_code, reason = "the simulator uses the rest")]
mod responses;
#[path = "../support/mod.rs"]
mod support;

mod background;
mod digest;
mod extension;
mod fitting;
mod idle;
mod pins;
mod property;
mod ranked;
mod recall;
mod repeats;
mod summaries;

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value, json};
use turnlog_core::protocol::Reply;

use support::script::message;
use support::{Client, Prepared, World, settings, with};

/// About `count` tokens of plain words.
fn filler(count: usize) -> String {
    let words = ["the", "river", "runs", "past", "old", "mills", "and", "under", "stone", "bridges"];
    words.iter().cycle().take(count).copied().collect::<Vec<_>>().join(" ")
}

/// A window of 8,000 tokens, of which 7,000 are for the request.
fn small(compaction: Value) -> Value {
    json!({ "window": 8000, "maxOutput": 1000, "compaction": compaction })
}

fn call(id: &str, name: &str, input: Value) -> Value {
    json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": id, "name": name, "input": input }] })
}

fn result(id: &str, content: impl Into<Value>, is_error: bool) -> Value {
    let block = json!({ "type": "tool_result", "tool_use_id": id, "content": content.into(), "is_error": is_error });
    json!({ "role": "user", "content": [block] })
}

type Requests = Rc<RefCell<Vec<Prepared>>>;

impl World {
    /// A client whose summariser's calls wait until the test answers them.
    fn open_summarizing(&self, more: Value) -> Client {
        self.open_with(json!({ "settings": settings(more), "functions": { "summarize": true } })).unwrap()
    }
}

impl Client {
    /// Answers every call with `reply`, and gives the requests that came with them.
    fn summarize_with(&mut self, mut reply: impl FnMut(&Prepared) -> Reply + 'static) -> Requests {
        let requests = Requests::default();
        let seen = requests.clone();
        self.on_call = Box::new(move |call| {
            let request = call.request.as_ref().unwrap();
            seen.borrow_mut().push(request.clone());
            Some(reply(request))
        });
        requests
    }

    /// Messages `m1`, `m2`, … of about `tokens` each; the odd ones are the user's.
    fn chat(&mut self, numbers: std::ops::RangeInclusive<usize>, tokens: usize) -> Vec<u64> {
        let step = |number: usize| format!("{}:<m{number}> {}", ["A", "U"][number % 2], filler(tokens));
        numbers.map(|number| self.append(message(&step(number)))).collect()
    }

    fn step(&mut self, name: &str, input: Value, output: &str, is_error: bool) -> u64 {
        let id = format!("c{}", self.ok("entries", json!({ "limit": 1 }))["head"]);
        self.append(json!([call(&id, name, input), result(&id, output, is_error)]))
    }

    fn compact(&mut self) -> Value {
        self.ok("compact", json!({}))
    }

    fn entries_of(&mut self, kind: &str) -> Vec<Value> {
        self.ok("entries", json!({ "type": kind, "limit": 10_000 }))["entries"].as_array().unwrap().clone()
    }

    fn events_of(&self, kind: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["type"] == kind).collect()
    }
}

impl Prepared {
    fn tokens(&self) -> u64 {
        self.info["tokens"].as_u64().unwrap()
    }

    fn fate(&self, seq: u64) -> &str {
        let covers = |run: &&Value| (run["from"].as_u64()..=run["to"].as_u64()).contains(&Some(seq));
        self.info["report"]["coverage"].as_array().unwrap().iter().find(covers).unwrap()["state"].as_str().unwrap()
    }

    /// Each call is answered in the next message, and no result is without its call.
    #[track_caller]
    fn assert_paired(&self) {
        let mut asked = Vec::new();
        for turn in self.body["messages"].as_array().unwrap().chunk_by(|a, b| a["role"] == b["role"]) {
            let ids = |kind: &str, key: &str| -> Vec<Value> {
                let blocks = turn.iter().filter_map(|message| message["content"].as_array()).flatten();
                blocks.filter(|block| block["type"] == kind).map(|block| block[key].clone()).collect()
            };
            assert_eq!(ids("tool_result", "tool_use_id"), asked, "{}", self.outline());
            asked = ids("tool_use", "id");
        }
        assert_eq!((&self.body["messages"][0]["role"], asked.len()), (&json!("user"), 0));
    }
}
