//! Sessions in memory, and models that answer from a script.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use turnlog::api::Event;
use turnlog::store::MemoryStore;
use turnlog::{Dialect, Model, ModelError, PreparedRequest, Response, Session, Settings, Turnlog};

pub fn new_log() -> Turnlog {
    Turnlog::new(MemoryStore::new())
}

pub fn settings() -> Settings {
    Settings::new(Dialect::OpenAiChat, "gpt-5")
}

pub fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

/// A session in which the user has said "Hello."
pub async fn greeted(log: &Turnlog) -> Session {
    let session = log.open("thread", settings()).await.unwrap();
    session.append(user("Hello.")).await.unwrap();
    session
}

/// Appends enough for a compaction to have something to gain.
pub async fn fill(session: &Session) {
    for index in 0..30 {
        let answer = json!({ "role": "assistant", "content": "Some words. ".repeat(400) });
        session.append(vec![user(&format!("Question {index}?")), answer]).await.unwrap();
    }
    session.append(user("And now?")).await.unwrap();
}

pub fn completion(text: &str) -> Value {
    json!({ "choices": [{ "message": { "role": "assistant", "content": text }, "finish_reason": "stop" }] })
}

/// One event of a streamed completion.
pub fn chunk(text: &str, finish_reason: Option<&str>) -> String {
    json!({ "choices": [{ "index": 0, "delta": { "content": text }, "finish_reason": finish_reason }] }).to_string()
}

pub fn says(text: &'static str) -> impl Model {
    move |_: PreparedRequest| async move { Ok::<_, ModelError>(Response::json(completion(text).to_string())) }
}

/// A model that calls the tool `name` once.
pub fn calls(name: &str, input: Value) -> impl Model + use<> {
    let function = json!({ "name": name, "arguments": input.to_string() });
    let message =
        json!({ "role": "assistant", "tool_calls": [{ "id": "c1", "type": "function", "function": function }] });
    let response = json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }] }).to_string();
    move |_: PreparedRequest| std::future::ready(Ok::<_, ModelError>(Response::json(&response)))
}

/// The transcript's texts.
pub async fn texts(session: &Session) -> Vec<String> {
    session.transcript().await.unwrap().rows.into_iter().map(|row| row.text).collect()
}

/// Collects the pieces of streamed text.
#[derive(Clone, Default)]
pub struct Heard(Arc<Mutex<Vec<String>>>);

impl Heard {
    pub fn listener(&self) -> impl Fn(&Event) + use<> {
        let pieces = self.0.clone();
        move |event| {
            if let Event::Text(piece) = event {
                pieces.lock().unwrap().push(piece.text.clone());
            }
        }
    }

    pub fn pieces(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}
