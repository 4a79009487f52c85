//! A driver for tests. Each [`Client`] is a process of its own with one handle; dropping it is a crash.
#![allow(dead_code, reason = "each test file uses its own part")]

pub mod media;
pub mod script;
pub mod store;

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use serde_json::{Value, json};
use turnlog_core::api::{Command, CommandOutput};
use turnlog_core::protocol::{Callback, Effect, EffectId, Failure, FailureKind, OperationId, Output, Reply, Request};
use turnlog_core::{Code, Engine, Error};

pub use media::Loaded;
pub use store::Store;

pub const THREAD: &str = "thread";

/// What several clients share.
#[derive(Clone, Default)]
pub struct World {
    store: Rc<RefCell<Store>>,
    clients: Rc<Cell<u64>>,
}

/// A call to one of the caller's functions.
pub struct Call {
    pub id: EffectId,
    pub callback: Callback,
    pub args: Value,
    pub request: Option<Prepared>,
    pub timeout_ms: Option<u32>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Prepared {
    pub text: String,
    pub body: Value,
    pub info: Value,
}

/// What a test makes of a store's effect.
pub enum Fault {
    None,
    Fail,
    /// It takes effect, and fails all the same.
    LoseAcknowledgement,
}

type OnCall = dyn FnMut(&Call) -> Option<Reply>;

pub struct Client {
    pub world: World,
    engine: Engine,
    scratch: Store,
    now_ms: u64,
    last_operation: OperationId,
    results: BTreeMap<OperationId, Result<(String, Option<Prepared>), Error>>,
    media: Loaded,
    /// Answers the caller's functions. With `None` the call waits in `waiting` for [`Client::answer`].
    pub on_call: Box<OnCall>,
    pub on_store: Box<dyn FnMut(&Effect) -> Fault>,
    pub waiting: VecDeque<Call>,
    pub events: Vec<Value>,
    /// What an import reads, and what an export has written.
    pub input: VecDeque<Vec<u8>>,
    pub output: String,
    /// The result of `open`.
    pub opened: Value,
}

pub fn returns(value: Value) -> Reply {
    Reply::Text(Some(value.to_string()))
}

pub fn fails(kind: FailureKind, message: &str) -> Reply {
    Reply::Failed(Failure { kind, message: message.into(), details: None })
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// Settings for an Anthropic model, with `more`.
pub fn settings(more: Value) -> Value {
    with(json!({ "dialect": "anthropic", "model": "claude-sonnet-4-5" }), more)
}

impl World {
    pub fn store(&self) -> RefMut<'_, Store> {
        self.store.borrow_mut()
    }

    /// A world that starts as this one is now.
    pub fn copy(&self) -> Self {
        Self { store: Rc::new(RefCell::new(self.store().clone())), clients: self.clients.clone() }
    }

    pub fn client(&self) -> Client {
        self.clients.set(self.clients.get() + 1);
        Client {
            world: self.clone(),
            engine: Engine::new(u128::from(self.clients.get()).to_le_bytes()),
            scratch: Store::default(),
            now_ms: 1_700_000_000_000,
            last_operation: 0,
            results: BTreeMap::new(),
            media: Loaded::default(),
            on_call: Box::new(|_| None),
            on_store: Box::new(|_| Fault::None),
            waiting: VecDeque::new(),
            events: Vec::new(),
            input: VecDeque::new(),
            output: String::new(),
            opened: Value::Null,
        }
    }

    /// The address and limits of [`THREAD`], with `more`.
    pub fn place(&self, more: Value) -> Value {
        with(json!({ "address": THREAD, "limits": { "valueBytes": self.store().value_bytes } }), more)
    }

    /// Opens [`THREAD`] with [`settings`].
    pub fn open(&self, more_settings: Value) -> Client {
        self.open_with(json!({ "settings": settings(more_settings) })).unwrap()
    }

    /// Opens [`THREAD`] with what its log has recorded.
    pub fn reopen(&self) -> Client {
        self.open_with(json!({})).unwrap()
    }

    pub fn open_with(&self, args: Value) -> Result<Client, Error> {
        let mut client = self.client();
        client.opened = client.run("open", self.place(args))?;
        Ok(client)
    }
}

impl Client {
    /// Begins a command, and runs it until it has ended or waits for [`Client::answer`].
    pub fn start(&mut self, command: &str, args: impl ToString) -> OperationId {
        self.last_operation += 1;
        self.now_ms += 1;
        let outputs = self.engine.start(self.last_operation, 1, command, args.to_string(), self.now_ms);
        self.drive(outputs);
        self.last_operation
    }

    pub fn pass_time(&mut self, milliseconds: u64) {
        self.now_ms += milliseconds;
    }

    /// Replies to a call that was taken from `waiting`.
    pub fn answer(&mut self, call: &Call, reply: Reply) {
        let outputs = self.engine.resume(call.id, reply, self.now_ms);
        self.drive(outputs);
    }

    /// Replies to the call that has waited longest.
    pub fn answer_next(&mut self, reply: Reply) {
        let call = self.waiting.pop_front().expect("a waiting call");
        self.answer(&call, reply);
    }

    pub fn has_ended(&self, operation: OperationId) -> bool {
        self.results.contains_key(&operation)
    }

    fn outcome(&mut self, operation: OperationId) -> Result<(String, Option<Prepared>), Error> {
        self.results.remove(&operation).expect("the operation still waits for a call")
    }

    pub fn result(&mut self, operation: OperationId) -> Result<Value, Error> {
        self.outcome(operation).map(|(json, _)| serde_json::from_str(&json).unwrap())
    }

    pub fn request(&mut self, operation: OperationId) -> Result<Prepared, Error> {
        self.outcome(operation).map(|(_, request)| request.unwrap())
    }

    pub fn run(&mut self, command: &str, args: impl ToString) -> Result<Value, Error> {
        let operation = self.start(command, args);
        self.result(operation)
    }

    pub fn typed<C: Command>(&mut self, command: C) -> Result<C::Output, Error> {
        let operation = self.start(C::NAME, serde_json::to_string(&command).unwrap());
        C::Output::from_parts(self.outcome(operation)?.0, None)
    }

    /// Suspends the handle and opens it again with `args`, as a driver does when memory runs short. No time passes.
    pub fn evict(&mut self, args: Value) -> Result<(), Error> {
        let (now_ms, state) = (self.now_ms, self.run("suspend", "{}")?["state"].take());
        let args = with(args, json!({ "reopen": self.opened["logId"], "state": state }));
        self.run("open", self.world.place(args))?;
        self.now_ms = now_ms;
        Ok(())
    }

    #[track_caller]
    pub fn ok(&mut self, command: &str, args: Value) -> Value {
        self.run(command, args).unwrap()
    }

    #[track_caller]
    pub fn error(&mut self, command: &str, args: Value) -> Code {
        self.run(command, args).unwrap_err().code
    }

    pub fn try_prepare(&mut self, args: Value) -> Result<Prepared, Error> {
        let operation = self.start("prepare", args);
        self.request(operation)
    }

    #[track_caller]
    pub fn prepare(&mut self) -> Prepared {
        self.try_prepare(json!({})).unwrap()
    }

    /// The next request, with nothing written.
    #[track_caller]
    pub fn peek(&mut self) -> Prepared {
        self.try_prepare(json!({ "dryRun": true })).unwrap()
    }

    /// Gives the `seq` of the last message.
    #[track_caller]
    pub fn append(&mut self, messages: Value) -> u64 {
        self.ok("append", json!({ "messages": messages }))["seq"].as_u64().unwrap()
    }

    /// Every row of the transcript.
    pub fn rows(&mut self) -> Vec<Value> {
        self.ok("transcript", json!({ "limit": 10_000 }))["rows"].as_array().unwrap().clone()
    }

    fn drive(&mut self, outputs: Vec<Output>) {
        let mut outputs = VecDeque::from(outputs);
        while let Some(output) = outputs.pop_front() {
            match output {
                Output::Effect { id, scratch, effect, .. } => {
                    if let Some(reply) = self.perform(id, scratch, effect) {
                        outputs.extend(self.engine.resume(id, reply, self.now_ms));
                    }
                }
                Output::Event { json, .. } => {
                    self.events.push(serde_json::from_str(&self.media.splice(&json)).unwrap())
                }
                Output::Done { operation, json, request } => {
                    let result = (self.media.splice(&json), request.map(|request| self.prepared(request)));
                    self.results.insert(operation, Ok(result));
                }
                Output::Failed { operation, error } => drop(self.results.insert(operation, Err(error))),
                Output::Settled { .. } => {}
            }
        }
    }

    fn perform(&mut self, id: EffectId, scratch: bool, effect: Effect) -> Option<Reply> {
        Some(match effect {
            Effect::Call { callback, args, request, timeout_ms } => {
                let args = serde_json::from_str(&self.media.splice(&args)).unwrap();
                let call = Call { id, callback, args, request: request.map(|it| self.prepared(it)), timeout_ms };
                let reply = (self.on_call)(&call);
                self.waiting.extend(reply.is_none().then_some(call));
                reply?
            }
            Effect::Input => Reply::Bytes(self.input.pop_front()),
            Effect::Output { text } => {
                self.output += &text;
                Reply::Done
            }
            effect if scratch => self.media.perform(&mut self.scratch, effect),
            Effect::Media { .. } => self.media.perform(&mut self.world.store(), effect),
            effect => match (self.on_store)(&effect) {
                Fault::None => self.world.store().perform(effect),
                Fault::Fail => fails(FailureKind::Error, "the store is down"),
                Fault::LoseAcknowledgement => {
                    self.world.store().perform(effect);
                    fails(FailureKind::Error, "the connection was lost")
                }
            },
        })
    }

    fn prepared(&self, request: Request) -> Prepared {
        let text = self.media.body(&request);
        Prepared {
            body: serde_json::from_str(&text).unwrap(),
            info: serde_json::from_str(&request.info).unwrap(),
            text,
        }
    }
}
