//! Runs one command at a time, and traces all that can be seen of it.
//!
//! Reads are not traced, and neither the clock nor an answer depends on them, so the core may change how it reads.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};
use turnlog_core::Engine;
use turnlog_core::protocol::{Callback, Effect, EffectId, Output, Reply, Request};

use crate::support::Store;
use crate::trace::{Column, Trace};

const INPUT_CHUNK_BYTES: usize = 50_000;

/// What one of the caller's functions gives back.
pub enum Returned {
    Reply(Reply),
    /// The replies to the reads of a stream.
    Stream(Vec<Reply>),
}

/// The caller's functions. They are given their arguments, or the `info` of their request.
pub type Functions<'a> = &'a mut dyn FnMut(Callback, &Value) -> Returned;

pub struct Driver<'a> {
    pub store: Store,
    /// What the last export wrote.
    pub output: String,
    trace: &'a mut Trace,
    engine: Engine,
    scratch: Store,
    commands: u32,
    input: VecDeque<Vec<u8>>,
    streams: BTreeMap<u64, VecDeque<Reply>>,
}

/// The same text whether or not serde_json keeps the order of keys, which another crate of a build can turn on.
pub fn sorted(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error} in {json}"))
}

impl<'a> Driver<'a> {
    pub fn new(trace: &'a mut Trace, store: Store) -> Self {
        Self {
            store,
            output: String::new(),
            trace,
            engine: Engine::new([0; 16]),
            scratch: Store::default(),
            commands: 0,
            input: VecDeque::new(),
            streams: BTreeMap::new(),
        }
    }

    /// Goes on as another process, with the same store.
    pub fn restart(&mut self) {
        self.engine = Engine::new((u128::from(self.commands) + 1).to_le_bytes());
    }

    /// Sets what the next import or check reads.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.input = bytes.chunks(INPUT_CHUNK_BYTES).map(<[u8]>::to_vec).collect();
    }

    /// For a command that calls none of the caller's functions. Gives `None` if it fails.
    pub fn run(&mut self, command: &str, args: Value) -> Option<Value> {
        self.run_text(command, sorted(args))
    }

    pub fn run_text(&mut self, command: &str, args: String) -> Option<Value> {
        self.run_with(command, args, &mut |callback, _| panic!("{command} called {callback:?}"))
    }

    pub fn run_with(&mut self, command: &str, args: String, functions: Functions) -> Option<Value> {
        self.commands += 1;
        self.trace.label = format!("{} {command}", self.commands);
        self.output.clear();
        let now_ms = 1_800_000_000_000 + u64::from(self.commands) * 1000;
        let mut outputs = VecDeque::from(self.engine.start(self.commands, 1, command, args, now_ms));
        let mut result = None;
        loop {
            match outputs.pop_front().expect("the operation settles") {
                Output::Effect { id, scratch, effect, .. } => {
                    let reply = self.perform(id, scratch, effect, functions);
                    outputs.extend(self.engine.resume(id, reply, now_ms));
                }
                Output::Event { json, .. } => self.trace.value(Column::Events, &parse(&json)),
                Output::Done { json, request, .. } => {
                    self.trace.value(Column::Results, result.insert(parse(&json)));
                    if let Some(request) = request {
                        self.trace_request(&request);
                    }
                }
                Output::Failed { error, .. } => {
                    let details = error.details.as_deref().map(parse);
                    self.trace.value(Column::Results, &json!({ "failed": error.code, "details": details }));
                    self.trace.text(Column::Wording, &error.message);
                }
                Output::Settled { .. } => break,
            }
        }
        if !self.output.is_empty() {
            self.trace.text(Column::Stored, &self.output);
        }
        result
    }

    fn perform(&mut self, id: EffectId, scratch: bool, effect: Effect, functions: Functions) -> Reply {
        match effect {
            Effect::Call { callback: Callback::Stream, args, .. } => {
                let stream = self.streams.get_mut(&parse(&args)["stream"].as_u64().unwrap()).unwrap();
                stream.pop_front().unwrap_or(Reply::Text(None))
            }
            Effect::Call { callback, args, request, timeout_ms } => {
                let args = parse(&args);
                self.trace.value(Column::Results, &json!({ "call": callback, "args": args, "timeout": timeout_ms }));
                let given = request.map_or(args, |request| self.trace_request(&request));
                match functions(callback, &given) {
                    Returned::Reply(reply) => reply,
                    Returned::Stream(replies) => {
                        self.streams.insert(id.into(), replies.into());
                        Reply::Stream
                    }
                }
            }
            Effect::Input => Reply::Bytes(self.input.pop_front()),
            Effect::Output { text } => {
                self.output += &text;
                Reply::Done
            }
            // Markers stay in the trace. They name their blobs by hash.
            Effect::Media { address, blobs } => {
                let store = if scratch { &self.scratch } else { &self.store };
                let missing = blobs.into_iter().filter(|blob| store.blob(&address, &blob.sha256, blob.bytes).is_none());
                Reply::Missing(missing.map(|blob| blob.sha256).collect())
            }
            effect if scratch => self.scratch.perform(effect),
            effect => {
                self.trace_write(&effect);
                self.store.perform(effect)
            }
        }
    }

    fn trace_write(&mut self, effect: &Effect) {
        let (column, text) = match effect {
            Effect::Append { address, log_id, seq, records, time, card } => {
                let card = card.as_deref().unwrap_or("no card");
                (Column::Stored, format!("{} {log_id} {seq} {time} {card}\n{}", address.thread, records.join("\n")))
            }
            Effect::Put { address, name, value, durable, .. } => {
                (if *durable { Column::Stored } else { Column::Caches }, format!("{} {name} {value}", address.thread))
            }
            Effect::Delete { address } => (Column::Stored, format!("{} deleted", address.thread)),
            _ => return,
        };
        self.trace.text(column, &text);
    }

    /// Gives the request's `info`.
    fn trace_request(&mut self, request: &Request) -> Value {
        let info = parse(&request.info);
        let sent = ["dialect", "model", "path", "headers", "tokens", "purpose"].map(|key| info[key].clone());
        self.trace.value(Column::Requests, &json!([sent, request.messages_key]));
        self.trace.text(Column::Requests, request.params.text());
        self.trace.text(Column::Requests, &request.body());
        self.trace.value(Column::Results, &info);
        info
    }
}
