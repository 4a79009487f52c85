//! Redactions race with appends, compactions, rewinds, faults and crashes on one session.
//!
//! Each secret is written by one message, and is redacted only once that message has landed. So from the moment at which
//! its redaction lands, it must be in nothing that the store holds, and in no request that is asked for later.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use turnlog_core::Engine;
use turnlog_core::protocol::{Callback, Effect, EffectId, FailureKind, OperationId, Output, Reply, StoreCall};

use crate::cluster::{Tally, count};
use crate::media::{FILES, File};
use crate::support::{Loaded, Store, THREAD, World, fails, returns, settings};

const PROCESSES: usize = 3;
const STEPS: usize = 500;
const VALUE_BYTES: usize = 16_384;
const SECRET_START: &str = "key7x";

fn secret(number: u64) -> String {
    format!("{SECRET_START}{number:06}z")
}

fn secrets_in(text: &str) -> BTreeSet<u64> {
    text.split(SECRET_START).skip(1).filter_map(|rest| rest.get(..6)?.parse().ok()).collect()
}

struct Operation {
    name: &'static str,
    /// The message that it appends, or the secret that it redacts.
    number: u64,
    /// What had been erased when it began.
    erased: BTreeSet<u64>,
    media: Loaded,
}

struct Process {
    engine: Engine,
    life: u64,
    is_open: bool,
    operations: BTreeMap<OperationId, Operation>,
}

/// It may land although its process has crashed, or has been told that it failed.
struct InFlight {
    process: usize,
    life: u64,
    operation: OperationId,
    /// The secret, if a redaction has sent it.
    redacts: Option<u64>,
    id: EffectId,
    /// `Err` once it has been performed.
    effect: Result<Effect, Reply>,
}

pub struct Race<'a> {
    random: fastrand::Rng,
    store: Store,
    processes: Vec<Process>,
    in_flight: Vec<InFlight>,
    clock: u64,
    fault_percent: u32,
    /// The file that each message has, and which messages were acknowledged.
    files: BTreeMap<u64, &'static File>,
    acknowledged: BTreeSet<u64>,
    erased: BTreeSet<u64>,
    tally: &'a mut Tally,
}

impl<'a> Race<'a> {
    pub fn run(seed: u64, tally: &'a mut Tally) {
        let store = Store { value_bytes: Some(VALUE_BYTES), ..Store::default() };
        let (processes, in_flight, files, acknowledged, erased) = Default::default();
        let (random, fault_percent) = (fastrand::Rng::with_seed(seed), [0, 2, 8][seed as usize % 3]);
        let mut race =
            Self { random, store, processes, in_flight, clock: 0, fault_percent, files, acknowledged, erased, tally };
        race.processes = (0..PROCESSES).map(|_| race.process()).collect();
        let eagerness = race.random.u32(3..30);
        for _ in 0..STEPS {
            let at = race.random.usize(..PROCESSES);
            match race.random.u32(..1000) {
                0..8 => race.crash(at),
                _ if race.in_flight.is_empty() || race.random.u32(..100) < eagerness => race.start_any(at),
                _ => race.advance(),
            }
        }
        race.fault_percent = 0;
        while !race.in_flight.is_empty() {
            race.advance();
        }
        assert!(race.processes.iter().all(|process| process.operations.is_empty()), "an operation never settled");
        race.judge_log();
    }

    fn process(&mut self) -> Process {
        let seed = self.random.u128(..);
        let engine = Engine::new(seed.to_le_bytes());
        Process { engine, life: seed as u64, is_open: false, operations: BTreeMap::new() }
    }

    fn crash(&mut self, at: usize) {
        if self.processes[at].operations.values().any(|operation| operation.name == "redact") {
            count(self.tally, "crash in a redaction");
        }
        self.processes[at] = self.process();
    }

    fn stored_secrets(&self) -> BTreeSet<u64> {
        self.store.logs.values().flat_map(|log| log.texts().flat_map(secrets_in)).collect()
    }

    fn start_any(&mut self, at: usize) {
        self.clock += 1;
        let (process, number) = (&self.processes[at], self.clock);
        if process.operations.len() >= if process.is_open { 2 } else { 1 } {
            return;
        }
        let head = self.store.logs.values().next().map_or(0, |log| log.records.len() as u64);
        let victim = self.random.choice(self.acknowledged.difference(&self.erased).copied().collect::<Vec<_>>());
        let (name, number, args) = match (self.random.u8(..20), victim) {
            _ if !process.is_open => {
                let limits = json!({ "valueBytes": VALUE_BYTES, "storeCalls": true });
                let (settings, functions) = (settings(json!({})), json!({ "summarize": self.random.bool() }));
                (
                    "open",
                    0,
                    json!({ "address": THREAD, "limits": limits, "settings": settings, "functions": functions }),
                )
            }
            (0..4, Some(victim)) => ("redact", victim, json!({ "text": secret(victim) })),
            (4..7, _) => ("compact", 0, json!({})),
            (7..10, _) => ("prepare", 0, json!({})),
            (10, _) => ("rewind", 0, json!({ "to": head.saturating_sub(2) })),
            (11, _) => ("setTitle", number, json!({ "title": format!("note{number}n {}", secret(number)) })),
            _ => ("append", number, json!({ "messages": self.exchange(number) })),
        };
        let operation = Operation { name, number, erased: self.erased.clone(), media: Loaded::default() };
        let (id, process) = (self.clock as OperationId, &mut self.processes[at]);
        process.operations.insert(id, operation);
        let outputs = process.engine.start(id, 1, name, args.to_string(), self.clock);
        self.observe(at, outputs);
    }

    /// Some are too large for a record, and some have an image.
    fn exchange(&mut self, number: u64) -> Value {
        let filler = "word ".repeat(if self.random.u8(..12) == 0 { 4000 } else { 150 });
        let mut content =
            vec![json!({ "type": "text", "text": format!("note{number}n {}. {filler}", secret(number)) })];
        if self.random.u8(..4) == 0 {
            let file = *self.files.entry(number).or_insert(&FILES[self.random.usize(..FILES.len() - 1)]);
            // No two are alike, so that no earlier message keeps this one's blob.
            let source =
                json!({ "type": "base64", "media_type": file.mime, "data": format!("{}{number:08}", file.base64) });
            content.push(json!({ "type": "image", "source": source }));
        }
        json!([{ "role": "user", "content": content }, { "role": "assistant", "content": "word ".repeat(100) }])
    }

    fn observe(&mut self, at: usize, outputs: Vec<Output>) {
        let process = &mut self.processes[at];
        for output in outputs {
            match output {
                Output::Effect { operation, id, effect, .. } => {
                    let own = &process.operations[&operation];
                    let redacts = (own.name == "redact").then_some(own.number);
                    self.in_flight.push(InFlight {
                        process: at,
                        life: process.life,
                        operation,
                        redacts,
                        id,
                        effect: Ok(effect),
                    });
                }
                Output::Done { operation, json, request } => {
                    let own = &process.operations[&operation];
                    let sent = secrets_in(&(json.clone() + &request.map(|request| request.body()).unwrap_or_default()));
                    assert!(sent.is_disjoint(&own.erased), "{} gave an erased secret", own.name);
                    match own.name {
                        "open" => process.is_open = true,
                        "append" | "setTitle" => drop(self.acknowledged.insert(own.number)),
                        "redact" => assert!(self.erased.contains(&own.number), "a redaction ended before it landed"),
                        "compact" if json.contains("superseded") => count(self.tally, "superseded summary"),
                        _ => {}
                    }
                }
                Output::Failed { operation, error } => {
                    let name = process.operations[&operation].name;
                    let code = serde_json::to_value(error.code).unwrap();
                    let expected = ["store_failed", "empty_context", "unknown_entry"];
                    assert!(expected.iter().any(|expected| code == *expected), "{name} failed: {error}");
                }
                Output::Settled { operation } => drop(process.operations.remove(&operation)),
                Output::Event { .. } => {}
            }
        }
    }

    fn advance(&mut self) {
        let sent = self.in_flight.swap_remove(self.random.usize(..self.in_flight.len()));
        let InFlight { process: at, life, operation, redacts, id, .. } = sent;
        let stumble = || fails(FailureKind::Error, "the store stumbled");
        let reply = match sent.effect {
            Err(reply) => reply,
            // A summariser repeats every secret that it is shown.
            Ok(Effect::Call { callback: Callback::Summarize, request, .. }) => {
                let seen: Vec<_> = secrets_in(&request.unwrap().body()).into_iter().map(secret).collect();
                let reply = returns(json!(format!("The user sent these keys: {}.", seen.join(", "))));
                return self.in_flight.push(InFlight { effect: Err(reply), ..sent });
            }
            Ok(effect @ Effect::Media { .. }) => {
                let Some(own) = self.processes[at].operations.get_mut(&operation) else { return };
                let reply = own.media.perform(&mut self.store, effect);
                assert!(matches!(&reply, Reply::Missing(lost) if lost.is_empty()), "an image was lost");
                reply
            }
            Ok(effect) if self.random.u32(..100) < self.fault_percent => {
                match self.random.u8(..3) {
                    0 => drop(self.perform(effect, redacts)),
                    1 => self.in_flight.push(InFlight { life: 0, effect: Ok(effect), ..sent }),
                    _ => {}
                }
                stumble()
            }
            Ok(effect) => {
                let reply = self.perform(effect, redacts);
                return self.in_flight.push(InFlight { effect: Err(reply), ..sent });
            }
        };
        if self.processes[at].life == life {
            self.clock += 1;
            let outputs = self.processes[at].engine.resume(id, reply, self.clock);
            self.observe(at, outputs);
        }
    }

    fn perform(&mut self, effect: Effect, redacts: Option<u64>) -> Reply {
        let call = if let Effect::Get { name, .. } = &effect { StoreCall::from_name(name) } else { None };
        let replaces = matches!(call, Some(Ok(StoreCall::Replace(replacement))) if replacement.head > 0);
        let is_erased = |text: &String| !secrets_in(text).is_disjoint(&self.erased);
        let may_keep_erased = match &effect {
            Effect::Append { records, card, .. } => records.iter().chain(card).any(is_erased),
            Effect::Put { value, .. } => is_erased(value),
            _ => replaces,
        };
        let reply = self.store.perform(effect);
        if replaces {
            let has_landed = matches!(&reply, Reply::Text(Some(text)) if text == "true");
            self.erased.extend(redacts.filter(|_| has_landed));
            count(self.tally, if has_landed { "redaction" } else { "redaction that lost a race" });
        }
        if may_keep_erased {
            let back: Vec<_> = self.stored_secrets().intersection(&self.erased).copied().collect();
            assert!(back.is_empty(), "the store holds the erased secrets {back:?}");
        }
        reply
    }

    /// Promise 1: each acknowledged write is there once and whole, with its secret unless that was erased.
    fn judge_log(&mut self) {
        let world = World::default();
        *world.store() = self.store.clone();
        let mut client = world.client();
        let Ok(exported) = client.run("export", world.place(json!({}))) else {
            return assert!(self.acknowledged.is_empty());
        };
        assert_eq!(exported["damage"], json!([]));
        let is_original = |line: &&str| line.contains(r#""type":"message""#) || line.contains(r#""type":"title""#);
        let originals: Vec<_> = client.output.lines().filter(is_original).collect();
        for number in &self.acknowledged {
            let kept = if self.erased.contains(number) { "[redacted]".into() } else { secret(*number) };
            let text = format!("note{number}n {kept}");
            assert_eq!(originals.iter().filter(|line| line.contains(&text)).count(), 1, "{text}");
            let image = self.files.get(number).map(|file| format!("{}{number:08}", file.base64));
            assert!(image.is_none_or(|image| client.output.contains(&image)), "{text} has lost its image");
        }
        for kind in
            ["compaction", "rewind"].into_iter().filter(|kind| client.output.contains(&format!(r#""type":"{kind}""#)))
        {
            count(self.tally, kind);
        }
    }
}
