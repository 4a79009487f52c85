//! Calls with idempotency keys, which any process may make again at any time.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};
use turnlog_core::api::takes_idempotency_key;

use crate::cluster::{Tally, count};

const KEY: &str = "idempotencyKey";
/// A retry seldom comes much later.
const RECENT_CALLS: usize = 6;

pub struct Retries {
    /// Its own, so that the seeds without keys run as they would without this.
    random: Option<Rng>,
    calls: Vec<(&'static str, Value)>,
    /// By log and key.
    answers: BTreeMap<(String, String), Value>,
    receipts: BTreeSet<String>,
}

impl Retries {
    pub fn new(seed: u64) -> Self {
        let random = (seed % 9 < 3).then(|| Rng::with_seed(!seed));
        Self { random, calls: Vec::new(), answers: BTreeMap::new(), receipts: BTreeSet::new() }
    }

    /// The call as it is, or with a key, or an earlier one in its place.
    pub fn instead_of(&mut self, name: &'static str, mut args: Value) -> (&'static str, Value) {
        let Some(random) = &mut self.random else { return (name, args) };
        let recent = &self.calls[self.calls.len().saturating_sub(RECENT_CALLS)..];
        match (random.u8(..10), random.choice(recent)) {
            (0..3, Some(earlier)) => return earlier.clone(),
            // The cluster reads an import's input from its options, and `configure` is for one process's functions.
            (0..9, _) if takes_idempotency_key(name) && !matches!(name, "import" | "configure") => {
                args[KEY] = json!(format!("key{}", self.calls.len()));
                self.calls.push((name, args.clone()));
            }
            _ => {}
        }
        (name, args)
    }

    /// Promise 1: a key has one receipt, however its batch has landed.
    pub fn landed(&mut self, log_id: &str, record: &str) {
        if record.contains(r#""type":"receipt""#) {
            let id = &serde_json::from_str::<Value>(record).unwrap()["id"];
            assert!(self.receipts.insert(format!("{log_id} {id}")), "promise 1: a second receipt: {record}");
            assert_eq!(crate::workload::marks(record).next(), None, "{record} holds a message's text");
        }
    }

    /// Promise 1: whatever an attempt changes in the conversation lands together with its key's receipt.
    pub fn wrote(&self, args: &Value, records: &[String]) {
        let Some(key) = args[KEY].as_str() else { return };
        let records: Vec<Value> = records.iter().map(|text| serde_json::from_str(text).unwrap()).collect();
        // These are due whoever asks, or record what was paid.
        let is_upkeep = |record: &Value| {
            matches!(record["type"].as_str(), Some("mask" | "compaction" | "remedy"))
                || record["name"] == "summary-requests"
        };
        let is_sound = records[0]["type"] == "receipt" || records.iter().all(is_upkeep);
        assert!(is_sound, "promise 1: {key} wrote {records:?} with no receipt");
    }

    /// All attempts that are answered get the same answer.
    pub fn answered(&mut self, log_id: &str, name: &str, args: &Value, mut answer: Value, tally: &mut Tally) {
        let Some(key) = args[KEY].as_str() else { return };
        // The rest depends on which process has a validator or a policy.
        if name == "admit" {
            answer = answer["decision"].take();
        }
        match self.answers.insert((log_id.into(), key.into()), answer.clone()) {
            Some(earlier) => {
                assert_eq!(answer, earlier, "{name} under {key} was answered otherwise");
                count(tally, &format!("retried {name}"));
            }
            None => count(tally, "keyed"),
        }
    }
}
