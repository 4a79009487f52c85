//! Conversations as one line of data: `U:fix it; A:looking+c1+c2; R:c1=done`.
//!
//! `U` is a user message, `A` an assistant message with its text and calls, and `R` a result. A call is its id, or
//! `id@tool` for a tool other than `read`. Requests and transcripts are read back in the same notation.

use serde_json::{Value, json};

use super::{Client, Prepared};

pub fn message(step: &str) -> Value {
    match step.trim().split_once(':').expect("a step such as U:text") {
        ("U", text) => json!({ "role": "user", "content": text }),
        ("R", result) => {
            let (id, text) = result.split_once('=').unwrap_or((result, "ok"));
            json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": id, "content": text }] })
        }
        ("A", parts) => {
            let mut parts = parts.split('+');
            let text = parts.next().filter(|text| !text.is_empty()).map(|text| json!({ "type": "text", "text": text }));
            let calls = parts.map(|call| {
                let (id, name) = call.split_once('@').unwrap_or((call, "read"));
                json!({ "type": "tool_use", "id": id, "name": name, "input": { "path": id } })
            });
            json!({ "role": "assistant", "content": text.into_iter().chain(calls).collect::<Vec<_>>() })
        }
        (other, _) => panic!("no such step: {other}"),
    }
}

/// An `A` step as Anthropic's whole response.
pub fn response(step: &str) -> Value {
    let stop = if step.contains('+') { "tool_use" } else { "end_turn" };
    json!({ "type": "message", "role": "assistant", "content": message(step)["content"], "stop_reason": stop })
}

fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        other => other.as_str().unwrap_or_default().into(),
    }
}

/// Anthropic messages as steps. An error result is `R:id!text`.
pub fn outline<'a>(messages: impl IntoIterator<Item = &'a Value>) -> String {
    let mut steps = Vec::new();
    for message in messages {
        let text = text_of(&message["content"]);
        let of_type =
            |name| message["content"].as_array().into_iter().flatten().filter(move |block| block["type"] == name);
        if message["role"] == "assistant" {
            let calls: String = of_type("tool_use").map(|call| format!("+{}", call["id"].as_str().unwrap())).collect();
            steps.push(format!("A:{text}{calls}"));
            continue;
        }
        for result in of_type("tool_result") {
            let sign = if result["is_error"] == true { '!' } else { '=' };
            steps.push(format!("R:{}{sign}{}", result["tool_use_id"].as_str().unwrap(), text_of(&result["content"])));
        }
        steps.extend((!text.is_empty()).then(|| format!("U:{text}")));
    }
    steps.join("; ")
}

/// Steps are equal, where `…` in an expected one stands for any text.
#[track_caller]
pub fn assert_steps(actual: &str, expected: &str) {
    let fits = |(actual, expected): (&str, &str)| {
        let mut pieces = expected.split('…');
        let rest = actual.strip_prefix(pieces.next().unwrap_or_default());
        let rest = pieces.fold(rest, |rest, piece| Some(rest?.split_once(piece)?.1));
        rest.is_some_and(|rest| rest.is_empty() || expected.ends_with('…'))
    };
    let steps = |line: &str| {
        let marked = ["U:", "A:", "R:"]
            .iter()
            .fold(line.to_owned(), |line, kind| line.replace(&format!("; {kind}"), &format!("\0{kind}")));
        marked.split('\0').map(str::to_owned).collect::<Vec<_>>()
    };
    let (got, wanted) = (steps(actual), steps(expected));
    let is_equal = got.len() == wanted.len() && got.iter().zip(&wanted).all(|(got, wanted)| fits((got, wanted)));
    assert!(is_equal, "\n  actual: {actual}\nexpected: {expected}");
}

impl Prepared {
    pub fn outline(&self) -> String {
        outline(self.body["messages"].as_array().unwrap())
    }
}

impl Client {
    /// Appends each step by itself, and gives their `seq`s.
    #[track_caller]
    pub fn play(&mut self, script: &str) -> Vec<u64> {
        script.split(';').map(|step| self.append(message(step))).collect()
    }

    /// Prepares a request, and stores `step` as its response.
    #[track_caller]
    pub fn exchange(&mut self, step: &str) -> Value {
        self.prepare();
        self.ok("appendResponse", json!({ "response": response(step) }))
    }

    /// The next request is `expected`, here and in a process that opens the session afresh.
    #[track_caller]
    pub fn assert_sends(&mut self, expected: &str) {
        let request = self.prepare();
        assert_steps(&request.outline(), expected);
        let mut reopened = self.world.reopen();
        assert_eq!(reopened.peek().text, request.text, "a reopened session sends the same");
        assert_eq!(reopened.rows(), self.rows(), "a reopened session shows the same");
    }

    /// The transcript's rows, as their texts.
    #[track_caller]
    pub fn assert_shows(&mut self, expected: &[&str]) {
        let page = self.ok("transcript", json!({ "limit": 10_000 }));
        let texts: Vec<_> = page["rows"].as_array().unwrap().iter().map(|row| row["text"].as_str().unwrap()).collect();
        assert_eq!((texts.as_slice(), &page["total"]), (expected, &json!(expected.len())));
    }
}
