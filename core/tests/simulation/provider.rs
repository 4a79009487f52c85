//! What the model answers, in the dialect that it was asked in: whole or streamed, and at times only in part.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use turnlog_core::protocol::{Failure, FailureKind, Reply};

use crate::cluster::{Tally, count};
use crate::responses::{Call, Response, usage};
use crate::support::{fails, returns};
use crate::wire;
use crate::workload::{Workload, marks};

/// Reasoning begins with this and the name of its dialect, so that the judge can tell where it came from.
pub const THOUGHT: &str = "A thought in ";
const REFUSALS: [(u32, &str); 6] = [
    (400, "Nein."),
    (500, "Nein."),
    (400, "prompt is too long"),
    (400, "prompt is too long"),
    (400, "Could not process image"),
    (400, "Invalid `signature` in `thinking` block"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Whole,
    /// It ends without its last events.
    Cut,
    Aborted,
    /// Reading it throws.
    Thrown,
    /// The provider sends an error among its events.
    ErrorEvent,
}

pub const ENDINGS: [Ending; 5] = [Ending::Whole, Ending::Cut, Ending::Aborted, Ending::Thrown, Ending::ErrorEvent];

impl Ending {
    pub fn name(self) -> &'static str {
        ["whole stream", "cut stream", "aborted stream", "thrown stream", "error event"][self as usize]
    }
}

pub struct Answer {
    pub reply: Reply,
    /// The replies to the reads of its stream.
    pub pieces: Vec<Reply>,
    /// What the model says, if all of it is to arrive.
    pub text: Option<String>,
}

/// What streams have held that must have no effect.
#[derive(Default)]
pub struct Broken {
    /// Of the texts of streams that failed.
    marks: BTreeSet<usize>,
    /// The calls of streams that ended early.
    calls: BTreeSet<String>,
    /// Those that an SDK has run itself. They have no admission,
    /// so a rewind that takes a result away opens its call again.
    run_by_sdk: BTreeSet<String>,
    pub has_rewound: bool,
}

impl Broken {
    pub fn assert_unsent(&self, body: &str) {
        let sent = marks(body).find(|mark| self.marks.contains(mark));
        assert!(sent.is_none(), "promise 5: the text {sent:?} of a failed stream is sent");
    }

    pub fn assert_may_run(&self, call: &Value) {
        let id = call["id"].as_str().unwrap();
        let is_barred = if self.run_by_sdk.contains(id) { !self.has_rewound } else { self.calls.contains(id) };
        assert!(!is_barred, "{call} must not run");
    }
}

impl From<Reply> for Answer {
    fn from(reply: Reply) -> Self {
        Self { reply, pieces: Vec::new(), text: None }
    }
}

impl Workload {
    pub fn whole_response(&mut self) -> Value {
        let dialect = self.dialect.clone();
        self.response(&dialect).shapes(&dialect).0
    }

    /// `info` is that of the request.
    pub fn ask_model(&mut self, info: &Value, tally: &mut Tally) -> Answer {
        let dialect = info["dialect"].as_str().unwrap();
        let mut response = match info["purpose"].as_str() {
            _ if self.chance(5) => return fails(FailureKind::Error, "it broke").into(),
            _ if self.chance(2) => return fails(FailureKind::Aborted, "aborted").into(),
            // With the tools in view, it goes on with the work.
            Some("summary") if info["report"]["prefix"]["stable"] == true && self.chance(30) => {
                let call = Call { id: "unwanted".into(), name: "invented", input: json!({}) };
                Response { text: "I go on.".into(), calls: vec![call], ..Response::default() }
            }
            Some("summary") if self.chance(70) => {
                return returns(json!(self.random.choice(["The work went on.", "The work went on.", " "]))).into();
            }
            Some("summary") => Response { text: "The work went on.".into(), ..Response::default() },
            _ if self.chance(6) => {
                let (status, message) = self.random.choice(REFUSALS).unwrap();
                let details = Some(json!({ "status": status }).to_string());
                return Reply::Failed(Failure { kind: FailureKind::Error, message: message.into(), details }).into();
            }
            _ => self.response(dialect),
        };
        if self.chance(30) {
            response.usage = usage(dialect, info["tokens"].as_u64().unwrap() * self.random.u64(100..115) / 100, 20);
        }
        let (whole, mut events) = response.shapes(dialect);
        if self.chance(50) {
            return Answer { text: Some(response.text), ..returns(whole).into() };
        }
        if dialect == "ai-sdk" && self.chance(30) {
            self.run_in_sdk(&response, &mut events);
        }
        let ending = if self.chance(60) { Ending::Whole } else { self.random.choice(ENDINGS).unwrap() };
        count(tally, ending.name());
        if ending != Ending::Whole {
            // In some dialects the last event but one ends the response.
            events.truncate(self.random.usize(..events.len() - 1));
            self.broken.calls.extend(response.calls.iter().map(|call| call.id.clone()));
            // The AI SDK may have begun to run a call, so its step is kept.
            let is_kept = ending == Ending::Aborted || events.iter().any(|event| event["type"] == "tool-call");
            self.broken.marks.extend(marks(&response.text).filter(|_| !is_kept));
        }
        let text = (ending == Ending::Whole).then_some(response.text);
        Answer { reply: Reply::Stream, pieces: self.pieces(dialect, events, ending), text }
    }

    fn response(&mut self, dialect: &str) -> Response {
        // The mark lies in the first of the two pieces in which a text is streamed.
        let text = self.text() + " word word";
        let count = if self.chance(60) { self.random.usize(1..3) } else { 0 };
        let call = |at| {
            let name = self.random.choice(["read", "read", "read", "fetch", "write", "invented"]).unwrap();
            Call { id: format!("c{}n{at}", self.marks), name, input: json!({ "path": at }) }
        };
        let calls: Vec<_> = (0..count).map(call).collect();
        if count > 0 {
            self.calls = calls.iter().map(|call| call.id.clone()).collect();
        }
        Response { reasoning: self.chance(30).then(|| format!("{THOUGHT}{dialect}")), text, calls, usage: Value::Null }
    }

    /// The AI SDK runs the tools that have an `execute`, and streams their results.
    fn run_in_sdk(&mut self, response: &Response, events: &mut Vec<Value>) {
        for Call { id, name, .. } in &response.calls {
            let result = json!({ "type": "tool-result", "toolCallId": id, "toolName": name, "output": self.text() });
            events.insert(events.len() - 2, result);
            self.broken.run_by_sdk.insert(id.clone());
        }
    }

    /// As an SDK's events, or as a body that is split anywhere.
    fn pieces(&mut self, dialect: &str, mut events: Vec<Value>, ending: Ending) -> Vec<Reply> {
        if ending == Ending::ErrorEvent {
            let error = json!({ "message": self.random.choice(["Overloaded", "prompt is too long"]) });
            events.push(match dialect {
                "openai-chat" | "gemini" => json!({ "error": error }),
                "openai-responses" => json!({ "type": "response.failed", "response": { "error": error } }),
                "bedrock-converse" => json!({ "validationException": error }),
                _ => json!({ "type": "error", "error": error }),
            });
        }
        let mut pieces = Vec::new();
        if dialect == "ai-sdk" || self.chance(50) {
            pieces.extend(events.into_iter().map(returns));
        } else {
            let mut body: Vec<u8> = events.iter().flat_map(|event| wire::frame(dialect, event)).collect();
            if matches!(ending, Ending::Cut | Ending::Aborted | Ending::Thrown) && self.chance(50) {
                body.extend(&wire::frame(dialect, &json!({ "type": "cut" }))[..14]);
            }
            let chunks = body.chunks(self.random.usize(100..1000));
            pieces.extend(chunks.map(|chunk| Reply::Bytes(Some(chunk.into()))));
        }
        pieces.push(match ending {
            Ending::Aborted => fails(FailureKind::Aborted, "aborted"),
            Ending::Thrown => fails(FailureKind::Error, "the connection was lost"),
            _ => Reply::Text(None),
        });
        pieces
    }
}
