use fastrand::Rng;
use turnlog_core::protocol::FailureKind;

use super::support::script::response;
use super::support::{THREAD, fails, returns};
use super::*;

const SEEDS: u64 = 35;
const PIN: &str = "PINNED RULE: never touch the ledger";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Summarizer {
    None,
    Good,
    Throwing,
    Hanging,
    Blank,
    CutOff,
    TooLong,
}

impl Summarizer {
    const ALL: [Self; 7] =
        [Self::None, Self::Good, Self::Throwing, Self::Hanging, Self::Blank, Self::CutOff, Self::TooLong];

    fn reply(self, window: usize) -> Reply {
        match self {
            Self::None | Self::Good => returns(json!("work continued")),
            Self::Throwing => fails(FailureKind::Error, "BAD gateway"),
            Self::Hanging => fails(FailureKind::Timeout, "BAD timing"),
            Self::Blank => returns(json!(" ")),
            Self::CutOff => returns(with(response("A:BAD"), json!({ "stop_reason": "max_tokens" }))),
            Self::TooLong => returns(json!(format!("BAD {}", filler(window)))),
        }
    }
}

/// A run of random steps, each of whose texts is tagged with its entry's `seq`.
struct Run {
    rng: Rng,
    window: usize,
    client: Client,
    tagged: Vec<u64>,
    /// The pinned passages of those texts.
    passages: Vec<String>,
}

impl Run {
    fn add(&mut self, message: impl FnOnce(String) -> Value) {
        let seq = self.client.ok("entries", json!({ "limit": 1 }))["head"].as_u64().unwrap() + 1;
        let tokens = match self.rng.u8(..40) {
            0 => self.rng.usize(self.window / 2..self.window * 2),
            1..8 => self.rng.usize(..self.window / 4),
            _ => self.rng.usize(..self.window / 20),
        };
        let text = if self.rng.u8(..5) == 0 { "長い😀 {\"k\":[1]}\n".repeat(tokens / 12) } else { filler(tokens) };
        let passage = seq.is_multiple_of(16).then(|| format!("passage «{seq}» stays"));
        let (before, after) = text.split_at(text.floor_char_boundary(text.len() / 2));
        let message = message(format!("<{seq}> {before}{}{after}", passage.as_deref().unwrap_or_default()));
        assert_eq!(self.client.ok("append", json!({ "messages": message, "pinnedText": passage }))["seq"], seq);
        self.passages.extend(passage);
        self.tagged.push(seq);
    }

    fn step(&mut self, number: usize) {
        let ids: Vec<_> = (0..self.rng.usize(..4)).map(|call| format!("c{number}x{call}")).collect();
        let is_signed = self.rng.u8(..4) == 0;
        self.add(|text| {
            let thinking = is_signed.then(|| json!({ "type": "thinking", "thinking": "hm", "signature": "s" }));
            let calls = ids.iter().map(|id| call(id, "read", json!({ "path": id }))["content"][0].clone());
            let blocks = thinking.into_iter().chain([json!({ "type": "text", "text": text })]).chain(calls);
            json!({ "role": "assistant", "content": blocks.collect::<Vec<_>>() })
        });
        for id in &ids {
            let is_error = self.rng.u8(..8) == 0;
            self.add(|text| result(id, text, is_error));
        }
        if ids.is_empty() || self.rng.u8(..8) == 0 {
            self.add(|text| json!({ "role": "user", "content": text }));
        }
    }

    fn check(&mut self, request: &Prepared) {
        request.assert_paired();
        assert!(request.tokens() + request.body["max_tokens"].as_u64().unwrap() <= self.window as u64);
        assert!(request.text.matches(PIN).count() == 1 && !request.text.contains("BAD"));
        for passage in &self.passages {
            assert_eq!(request.text.matches(passage).count(), 1, "{passage}");
        }
        let runs = request.info["report"]["coverage"].as_array().unwrap();
        let end = runs.iter().fold(0, |end, run| {
            assert_eq!(run["from"], end + 1);
            run["to"].as_u64().unwrap()
        });
        assert!(Some(&end) >= self.tagged.last());
        let compactions = self.client.entries_of("compaction");
        for &seq in &self.tagged {
            let is_covered =
                |entry: &Value| (entry["body"]["from"].as_u64()..=entry["body"]["to"].as_u64()).contains(&Some(seq));
            let holds = match request.fate(seq) {
                "shown" => request.text.contains(&format!("\"<{seq}> ")),
                "clipped" if request.text.contains(&format!("«{seq}»")) => true,
                "masked" | "clipped" => request.text.contains(&format!("entry #{seq}")),
                "summarized" => compactions.iter().any(is_covered) && !request.text.contains(&format!(":\"<{seq}> ")),
                _ => false,
            };
            assert!(holds, "entry {seq} is said to be {}", request.fate(seq));
        }
    }
}

fn simulate(seed: u64) -> usize {
    let mut rng = Rng::with_seed(seed);
    let (summarizer, window) = (Summarizer::ALL[seed as usize % 7], [1000, 2000, 4000, 12_000][rng.usize(..4)]);
    println!("seed {seed}: {summarizer:?} at {window}");
    let keep = rng.bool().then(|| rng.usize(..window));
    let compaction = json!({ "keepTokens": keep, "mask": rng.bool(), "threshold": rng.choice([0.5, 0.85, 1.0]) });
    let more = json!({ "window": window, "system": filler(rng.usize(1..window / 4)), "compaction": compaction });
    let world = World::default();
    let open = |more| if summarizer == Summarizer::None { world.open(more) } else { world.open_summarizing(more) };
    let mut client = open(more);
    client.ok("append", json!({ "messages": message(&format!("U:{PIN}")), "pinned": true }));
    let mut run = Run { rng, window, client, tagged: Vec::new(), passages: Vec::new() };
    for number in 0..30 {
        run.step(number);
        if run.rng.u8(..4) == 0 {
            continue;
        }
        let (operation, mut calls) = (run.client.start("prepare", json!({})), 0);
        // A background summary is sometimes left waiting over the next steps.
        while !run.client.has_ended(operation) {
            let request = run.client.waiting[0].request.as_ref().unwrap();
            assert!(request.tokens() + request.body["max_tokens"].as_u64().unwrap() <= window as u64);
            run.client.answer_next(summarizer.reply(window));
            calls += 1;
            assert!(calls <= if summarizer == Summarizer::Good { 64 } else { 2 });
        }
        let request = run.client.request(operation).unwrap();
        run.check(&request);
        if run.client.waiting.is_empty() {
            assert!(open(json!({})).peek().text == request.text, "a reopened session sends the same");
        } else if run.rng.bool() {
            run.client.answer_next(summarizer.reply(window));
        }
    }
    run.client.entries_of("compaction").len()
}

#[test]
fn every_request_is_valid_fits_and_accounts_for_every_entry() {
    let seeds = std::env::var("SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    assert!((0..seeds).map(simulate).sum::<usize>() as u64 > 2 * seeds);
}

#[test]
fn five_hundred_compactions_keep_the_payload_the_snapshot_and_a_resume_small() {
    let world = World::default();
    let mut client = world.open(json!({ "window": 4000, "compaction": { "keepTokens": 100 } }));
    let mut sizes = Vec::new();
    for round in 0..500 {
        client.play(&format!("U:task number {round} {}", filler(30)));
        client.step(
            "edit",
            json!({ "path": format!("src/part{round}.rs") }),
            &format!("name_{round} {}", filler(400)),
            false,
        );
        client.step("bash", json!({ "command": format!("test {round}") }), "error: no", round % 2 == 0);
        assert_eq!(client.compact()["status"], "applied");
        if round == 49 || round == 499 {
            let snapshot = world.store().log(THREAD).values["snapshot"].len();
            let record = world.store().log(THREAD).records.last().unwrap().len();
            world.store().bytes_read = 0;
            world.reopen().peek();
            sizes.push([snapshot, record, world.store().bytes_read]);
        }
    }
    assert!((0..3).all(|at| sizes[1][at] <= sizes[0][at] * 5 / 4), "{sizes:?}");
    assert!(client.prepare().text.contains("task number 0 "));
}
