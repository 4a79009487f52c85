//! The processes, the store between them, and a scheduler that takes every liberty that the world could.

mod outputs;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::{Value, json};
use turnlog_core::Engine;
use turnlog_core::protocol::{Effect, EffectId, FailureKind, OperationId, Output, Reply};

use crate::follower::Follower;
use crate::media;
use crate::model::Model;
use crate::retries::Retries;
use crate::support::{Loaded, Store, THREAD, World, fails};
use crate::workload::Workload;

const PROCESSES: usize = 3;
const OPERATIONS_PER_PROCESS_MAX: usize = 2;

/// How often each thing has happened, over all seeds.
pub type Tally = BTreeMap<String, u64>;

pub fn count(tally: &mut Tally, name: &str) {
    match tally.get_mut(name) {
        Some(count) => *count += 1,
        None => drop(tally.insert(name.into(), 1)),
    }
}

#[derive(Default)]
struct Operation {
    name: &'static str,
    args: Value,
    /// The log that its handle is on, and that log's head when it began.
    log_id: String,
    began_at: u64,
    met_fault: bool,
    /// Where the live context begins, by the intact snapshot that it was given.
    context_start: u64,
    media: Loaded,
    /// What is still to come of each stream, by the effect that opened it.
    streams: BTreeMap<u64, VecDeque<Reply>>,
    /// The text of the model's latest answer, if it is to arrive whole, and what the listener has heard of it.
    said: Option<String>,
    heard: String,
    /// The ids of the requests and runs that have started and not ended.
    spans: BTreeSet<String>,
    /// The process's when it began.
    functions: Value,
}

struct Process {
    engine: Engine,
    follower: Follower,
    /// Changes with each crash.
    life: u64,
    log_id: Option<String>,
    functions: Value,
    operations: BTreeMap<OperationId, Operation>,
}

/// Who waits for a reply.
#[derive(Clone, Copy)]
struct Waiter {
    process: usize,
    life: u64,
    operation: OperationId,
    effect: EffectId,
}

enum InFlight {
    /// With no waiter, its sender has given up, and it may land all the same.
    Effect(Option<Waiter>, Effect),
    Reply(Waiter, Reply),
    /// A slow piece of a live answer.
    Piece(Waiter, Reply),
}

pub struct Cluster<'a> {
    workload: Workload,
    retries: Retries,
    store: Store,
    models: BTreeMap<String, Model>,
    processes: Vec<Process>,
    in_flight: Vec<InFlight>,
    /// Every snapshot ever saved, of any log.
    snapshots: Vec<String>,
    /// The session has never been deleted, so its forks and imports add nothing to what it was billed.
    has_one_life: bool,
    fault_percent: u32,
    clock: u64,
    is_verbose: bool,
    tally: &'a mut Tally,
}

impl<'a> Cluster<'a> {
    pub fn new(seed: u64, is_verbose: bool, tally: &'a mut Tally) -> Self {
        let mut cluster = Self {
            workload: Workload::new(seed),
            retries: Retries::new(seed),
            store: Store::default(),
            models: BTreeMap::new(),
            processes: Vec::new(),
            in_flight: Vec::new(),
            snapshots: Vec::new(),
            has_one_life: true,
            fault_percent: [0, 2, 8][seed as usize % 3],
            clock: 0,
            is_verbose,
            tally,
        };
        cluster.processes = (0..PROCESSES).map(|_| cluster.process()).collect();
        cluster
    }

    fn process(&mut self) -> Process {
        let seed = self.workload.random.u128(..);
        Process {
            engine: Engine::new(seed.to_le_bytes()),
            life: seed as u64,
            log_id: None,
            functions: Value::Null,
            follower: Follower::default(),
            operations: BTreeMap::new(),
        }
    }

    pub fn run(mut self, steps: usize) {
        // Some seeds are calm, so that conversations get far; in others everything overlaps.
        let eagerness = self.workload.random.u32(2..30);
        // Live answers come slowly, so that followers meet them under way.
        let steps = if self.workload.is_live { steps * 5 } else { steps };
        for _ in 0..steps {
            let process = self.workload.random.usize(..PROCESSES);
            match self.workload.random.u32(..if self.workload.is_live { 5000 } else { 1000 }) {
                0..4 => self.processes[process] = self.process(),
                4..10 => self.spoil_snapshot(),
                10 => self.start(process, "delete", json!({ "address": THREAD, "limits": {} })),
                11..15 if self.workload.has_media => self.spoil_blob(),
                _ if self.in_flight.is_empty() || self.workload.chance(eagerness) => self.start_any(process),
                _ => self.advance(),
            }
        }
        self.fault_percent = 0;
        self.drain();
        assert!(self.processes.iter().all(|process| process.operations.is_empty()), "an operation never settled");
        self.compare_with_fresh_fold();
    }

    fn drain(&mut self) {
        for _ in 0..100_000 {
            if self.in_flight.is_empty() {
                return;
            }
            self.advance();
        }
        panic!("operations go on without end");
    }

    /// Whatever a handle has been through, it sees what a fold of the whole log sees.
    fn compare_with_fresh_fold(&mut self) {
        // The fresh handle's clock is far ahead, so both must find the cache expired.
        self.clock += 1_000_000;
        let world = World::default();
        *world.store() = self.store.clone();
        world.store().logs.values_mut().for_each(|log| log.values.retain(|name, _| name.starts_with("blob-")));
        for process in self.processes.iter_mut().filter(|process| process.log_id.is_some()) {
            // A handle with a summariser compacts at another point than one without.
            let Ok(mut fresh) = world.open_with(json!({ "create": false, "functions": process.functions })) else {
                return;
            };
            if fresh.opened["logId"].as_str() != process.log_id.as_deref() {
                continue;
            }
            let expected =
                fresh.try_prepare(json!({ "dryRun": true })).map(|request| request.text).map_err(|error| error.code);
            let mut outputs = process.engine.start(0, 1, "prepare", r#"{"dryRun":true}"#.into(), self.clock);
            let mut loaded = Loaded::default();
            let live = loop {
                match outputs.remove(0) {
                    Output::Effect { id, effect, .. } => {
                        outputs.extend(process.engine.resume(id, loaded.perform(&mut self.store, effect), self.clock))
                    }
                    Output::Done { request, .. } => break Ok(loaded.body(&request.unwrap())),
                    Output::Failed { error, .. } => break Err(error.code),
                    _ => {}
                }
            };
            assert_eq!(live, expected, "a live handle and a fresh fold differ");
        }
    }

    fn spoil_snapshot(&mut self) {
        let other = self.workload.random.choice(&self.snapshots).cloned();
        let spoiled = match self.workload.random.u8(..3) {
            0 => None,
            1 => other.map(|text| text.replace("\"rows\":", "\"rows\":1")),
            _ => other,
        };
        for log in self.store.logs.values_mut() {
            log.values.remove("snapshot");
            log.values.extend(spoiled.clone().map(|text| ("snapshot".into(), text)));
        }
    }

    /// Loses a blob, cuts it short, or changes it and keeps its length.
    fn spoil_blob(&mut self) {
        let file = &media::FILES[self.workload.random.usize(..media::FILES.len())];
        let name = format!("blob-{}-0", file.sha256);
        for log in self.store.logs.values_mut() {
            let Some(text) = log.values.remove(&name) else { continue };
            let spoiled =
                self.workload.random.choice([None, Some(text[..text.len() / 2].into()), Some(file.damaged())]);
            log.values.extend(spoiled.flatten().map(|text| (name.clone(), text)));
            self.models.get_mut(&log.id).unwrap().spoiled.insert(&file.sha256);
            count(self.tally, "spoiled blob");
        }
    }

    fn start_any(&mut self, at: usize) {
        let process = &self.processes[at];
        let (name, args) = match &process.log_id {
            _ if process.operations.values().any(|operation| operation.name == "configure") => return,
            None if process.operations.is_empty() => ("open", self.workload.open_args()),
            Some(log_id) if process.operations.len() < OPERATIONS_PER_PROCESS_MAX => {
                let model = &self.models[log_id];
                let change = self.workload.change_of_version(model.head(), || model.undone_messages());
                let (name, mut args) = change.unwrap_or_else(|| self.workload.command(model.head()));
                if let Some(words) = (name == "reconcile").then(|| model.latest_words()).flatten() {
                    args["messages"]
                        .as_array_mut()
                        .unwrap()
                        .insert(0, json!({ "role": "assistant", "content": words }));
                }
                self.retries.instead_of(name, args)
            }
            _ => return,
        };
        let process = &mut self.processes[at];
        let args = match (name, &process.log_id) {
            ("follow", _) if process.operations.values().any(|other| other.name == name) => return,
            ("follow", Some(log_id)) => process.follower.args(log_id),
            _ => args,
        };
        self.start(at, name, args);
    }

    fn start(&mut self, at: usize, name: &'static str, args: Value) {
        self.clock += 1;
        let (id, process) = (self.clock as OperationId, &mut self.processes[at]);
        let log_id = process.log_id.clone().unwrap_or_default();
        if self.is_verbose {
            println!("process {at} starts {id}: {name} {:.200}", args.to_string());
        }
        process.log_id.take_if(|_| name == "close");
        if name == "open" {
            process.functions = args["functions"].clone();
        }
        let outputs = process.engine.start(id, 1, name, args.to_string(), self.clock);
        let began_at = self.models.get(&log_id).map_or(0, Model::head);
        let functions = process.functions.clone();
        process.operations.insert(id, Operation { name, args, log_id, began_at, functions, ..Operation::default() });
        self.observe(at, outputs);
    }

    fn operation(&mut self, waiter: Waiter) -> Option<&mut Operation> {
        let process = &mut self.processes[waiter.process];
        process.operations.get_mut(&waiter.operation).filter(|_| process.life == waiter.life)
    }

    /// Moves one thing that is in flight, whichever was sent first or last.
    fn advance(&mut self) {
        let (waiter, reply) = match self.in_flight.swap_remove(self.workload.random.usize(..self.in_flight.len())) {
            InFlight::Reply(waiter, reply) => (waiter, reply),
            InFlight::Piece(waiter, reply) if self.workload.chance(90) => {
                return self.in_flight.push(InFlight::Piece(waiter, reply));
            }
            InFlight::Piece(waiter, reply) => (waiter, reply),
            InFlight::Effect(None, effect) => return drop(self.perform(effect)),
            InFlight::Effect(Some(waiter), effect) if self.workload.chance(self.fault_percent) => {
                match self.workload.random.u8(..3) {
                    0 => drop(self.perform(effect)),
                    1 => self.in_flight.push(InFlight::Effect(None, effect)),
                    _ => {}
                }
                self.operation(waiter).into_iter().for_each(|operation| operation.met_fault = true);
                (waiter, fails(FailureKind::Error, "the store stumbled"))
            }
            InFlight::Effect(Some(waiter), effect) => {
                let reply = self.perform_for(waiter, effect);
                if self.workload.chance(20) {
                    return self.in_flight.push(InFlight::Reply(waiter, reply));
                }
                (waiter, reply)
            }
        };
        if self.operation(waiter).is_some() {
            self.clock += 1;
            let outputs = self.processes[waiter.process].engine.resume(waiter.effect, reply, self.clock);
            self.observe(waiter.process, outputs);
        }
    }

    /// Promise 6: given its own log's snapshot, opening reads no run of entries that a compaction has covered.
    fn perform_for(&mut self, waiter: Waiter, effect: Effect) -> Reply {
        let (is_snapshot, read) = match &effect {
            Effect::Get { name, .. } => (name == "snapshot", None),
            Effect::Read { from, count, .. } => (false, Some((*from, *count))),
            _ => (false, None),
        };
        if let Effect::Media { .. } = effect {
            let operation = self.processes[waiter.process].operations.get_mut(&waiter.operation);
            return operation.map_or(Reply::Done, |operation| operation.media.perform(&mut self.store, effect));
        }
        let batch = match &effect {
            Effect::Append { log_id, records, .. } => Some((log_id.clone(), records.clone())),
            _ => None,
        };
        let reply = self.perform(effect);
        if let (Some((log_id, records)), Reply::Flag(true)) = (batch, &reply) {
            // A fork writes to another log.
            let own = self.operation(waiter).filter(|operation| operation.log_id == log_id);
            own.map(|operation| operation.args.clone()).inspect(|args| self.retries.wrote(args, &records));
        }
        let is_intact = matches!(&reply, Reply::Text(Some(text)) if is_snapshot && self.snapshots.contains(text));
        let Some(operation) = self.operation(waiter).filter(|operation| operation.name == "open") else { return reply };
        match (&reply, read) {
            (Reply::Text(Some(text)), _) if is_intact => {
                let snapshot: Value = serde_json::from_str(text).unwrap();
                let (head, branch) = (snapshot["head"].as_u64().unwrap(), &snapshot["branch"]);
                let first_kept = branch["firstKept"].as_u64().filter(|_| branch["compaction"].as_u64() > Some(0));
                operation.log_id = snapshot["log"].as_str().unwrap().into();
                operation.context_start = first_kept.unwrap_or(1).min(head);
            }
            (Reply::Page(Some(page)), Some((from, count))) if page.log_id == operation.log_id && count > 1 => {
                assert!(from >= operation.context_start, "promise 6: opening read from {from}");
            }
            _ => operation.context_start = 0,
        }
        reply
    }

    fn perform(&mut self, effect: Effect) -> Reply {
        let batch = match &effect {
            Effect::Append { log_id, records, .. } => Some((log_id.clone(), records.clone())),
            Effect::Put { name, value, .. } if name == "snapshot" => {
                Model::snapshotted(value);
                self.snapshots.push(value.clone());
                None
            }
            Effect::Delete { address } => {
                self.has_one_life = false;
                // A command that is under way finds the log's media gone.
                let model = self.store.logs.get(address).and_then(|log| self.models.get_mut(&log.id));
                let files = media::FILES.iter().map(|file| &*file.sha256).filter(|_| self.workload.has_media);
                model.into_iter().for_each(|model| model.spoiled.extend(files.clone()));
                None
            }
            Effect::Output { .. } | Effect::Media { .. } => return Reply::Done,
            _ => None,
        };
        let reply = self.store.perform(effect);
        match (batch, &reply) {
            (Some((log_id, records)), Reply::Flag(true)) => {
                // A first batch that was sent twice can land again after a deletion.
                self.models.retain(|own, _| *own != log_id || !records[0].starts_with("{\"seq\":1,"));
                for record in records {
                    if self.is_verbose {
                        println!("  {log_id:.4} gets {}", record.replace(" word", ""));
                    }
                    self.retries.landed(&log_id, &record);
                    self.models.entry(log_id.clone()).or_default().land(&record, self.tally);
                }
            }
            (Some(_), _) => count(self.tally, "conflict"),
            _ => {}
        }
        reply
    }
}
