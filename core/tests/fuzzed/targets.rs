//! What the fuzzers in tests/fuzz run: any bytes where a parser of ours reads. An error is fine. A panic is not, nor
//! an operation that never settles, nor a request that is no JSON.

use std::collections::VecDeque;
use std::sync::LazyLock;

use serde::de::IgnoredAny;
use turnlog_core::Engine;
use turnlog_core::protocol::{Callback, Effect, Output, Reply};

use crate::store::Store;

const DIALECTS: [&str; 6] = ["anthropic", "openai-chat", "openai-responses", "gemini", "ai-sdk", "bedrock-converse"];
const PLACE: &str = r#""address":"thread","limits":{}"#;
const SEAL_BYTES: usize = 18;
const EFFECTS_MAX: usize = 100_000;

struct Driver {
    engine: Engine,
    store: Store,
    /// What an import or a stream reads.
    chunks: VecDeque<Vec<u8>>,
    /// A checksum vouches for a record, so a forged one may come out as nonsense.
    is_forged: bool,
}

impl Driver {
    fn new(store: Store, is_forged: bool) -> Self {
        Self { engine: Engine::new([u8::from(is_forged); 16]), store, chunks: VecDeque::new(), is_forged }
    }

    fn run(&mut self, command: &str, args: &str) {
        let mut outputs = VecDeque::from(self.engine.start(1, 1, command, format!("{{{args}}}"), 1));
        for _ in 0..EFFECTS_MAX {
            let (id, reply) = match outputs.pop_front().expect("the operation settles") {
                Output::Settled { .. } => return,
                Output::Effect { id, effect, .. } => (id, self.perform(effect)),
                Output::Done { json, request, .. } if !self.is_forged => {
                    serde_json::from_str::<IgnoredAny>(&json).expect("a result is JSON");
                    assert!(
                        request.is_none_or(|it| serde_json::from_str::<IgnoredAny>(&it.body()).is_ok()),
                        "a body is JSON"
                    );
                    continue;
                }
                _ => continue,
            };
            outputs.extend(self.engine.resume(id, reply, 1));
        }
        panic!("{command} goes on without end");
    }

    fn perform(&mut self, effect: Effect) -> Reply {
        match effect {
            Effect::Input | Effect::Call { callback: Callback::Stream, .. } => Reply::Bytes(self.chunks.pop_front()),
            Effect::Call { .. } => Reply::Stream,
            Effect::Output { .. } | Effect::Media { .. } => Reply::Done,
            effect => self.store.perform(effect),
        }
    }

    /// Cuts `bytes` at places that they choose themselves.
    fn feed(&mut self, bytes: &[u8]) {
        self.chunks = bytes.chunks(bytes.len() % 251 + 7).map(<[u8]>::to_vec).collect();
    }

    fn open(&mut self, dialect: &str) {
        let settings = format!(r#"{{"dialect":"{dialect}","model":"any","window":2000,"tools":[{{"name":"read"}}]}}"#);
        self.run("open", &format!(r#"{PLACE},"settings":{settings}"#));
    }

    /// Reads the session in every way, and renders it in the dialect that `choice` picks.
    fn exercise(&mut self, choice: usize) {
        let target =
            format!(r#""dialect":"{}","model":"any","window":2000,"say":"go on""#, DIALECTS[choice % DIALECTS.len()]);
        let commands = [
            ("transcript", ""),
            ("pending", ""),
            ("inboxDeliver", ""),
            ("prepare", &target),
            ("search", r#""text":"e""#),
        ];
        commands.into_iter().for_each(|(command, args)| self.run(command, args));
    }
}

/// A short session with an entry of nearly every type.
static SAMPLE: LazyLock<Store> = LazyLock::new(|| {
    let mut driver = Driver::new(Store::default(), false);
    driver.open("anthropic");
    let call = r#"{"type":"tool_use","id":"c1","name":"read","input":{"path":"a.rs"}}"#;
    let response = format!(
        r#""response":{{"role":"assistant","content":[{call}],"stop_reason":"tool_use","usage":{{"input_tokens":9,"output_tokens":9}}}}"#
    );
    let long = format!(r#""callId":"c1","content":"{}""#, "line of output\\n".repeat(80));
    for (command, args) in [
        ("append", r#""messages":{"role":"user","content":"Read it."},"id":"m1","pinned":true"#),
        ("prepare", ""),
        ("appendResponse", &response),
        ("admit", r#""callId":"c1""#),
        ("appendToolResult", &long),
        ("append", r#""messages":[{"role":"assistant","content":"Done."},{"role":"user","content":"More."}]"#),
        ("compact", ""),
        ("amend", r#""target":"m1","append":"!""#),
        ("inboxPost", r#""subagent":"s","text":"found""#),
        ("inboxDeliver", ""),
        ("rewind", r#""to":11"#),
        ("setTitle", r#""title":"Sample""#),
        ("appendCustom", r#""name":"note","data":1"#),
        ("close", ""),
    ] {
        driver.run(command, args);
    }
    driver.store
});

/// Gives `text` the checksum that lets it past the first guard.
fn forge(text: &str) -> String {
    let text = text.replace(['\n', '\0'], " ");
    format!("{text},\"sum\":\"{:08x}\"}}", xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32)
}

fn unsealed(text: &str) -> &str {
    &text[..text.len() - SEAL_BYTES]
}

/// Where the fuzzers of records and snapshots start from.
pub fn seed(target: &str) -> String {
    let mut store = SAMPLE.clone();
    let log = store.log("thread");
    match target {
        "snapshots" => unsealed(&log.values["snapshot"]).into(),
        _ => log.records.iter().map(|record| unsealed(record)).collect::<Vec<_>>().join("\n"),
    }
}

fn open_forged(store: Store, choice: usize) {
    let mut driver = Driver::new(store, true);
    driver.run("open", PLACE);
    driver.exercise(choice);
    driver.run("rewind", r#""to":4"#);
    driver.run("append", r#""messages":{"role":"user","content":"Again."},"dialect":"anthropic","id":"m1""#);
    driver.run("export", PLACE);
}

pub fn records(bytes: &[u8]) {
    let mut store = SAMPLE.clone();
    store.log("thread").values.clear();
    store.log("thread").records = String::from_utf8_lossy(bytes).split('\n').map(forge).collect();
    open_forged(store, bytes.len());
}

pub fn snapshots(bytes: &[u8]) {
    let mut store = SAMPLE.clone();
    store.log("thread").values.insert("snapshot".into(), forge(&String::from_utf8_lossy(bytes)));
    open_forged(store, bytes.len());
}

pub fn streams(bytes: &[u8]) {
    for dialect in DIALECTS {
        let mut driver = Driver::new(Store::default(), false);
        driver.open(dialect);
        driver.feed(bytes);
        driver.run("send", r#""say":"Hello.""#);
        driver.exercise(bytes.len());
    }
}

pub fn importers(bytes: &[u8]) {
    let mut driver = Driver::new(Store::default(), false);
    for _ in 0..2 {
        driver.feed(bytes);
        driver.run("import", PLACE);
    }
    driver.run("open", PLACE);
    driver.exercise(bytes.len());
    if bytes.len().is_multiple_of(8) {
        driver.feed(bytes);
        driver.run("check", "");
    }
}
