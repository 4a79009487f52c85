//! Live answers, with each process on a clock of its own.

use std::cell::Cell;
use std::rc::Rc;

use serde_json::{Value, json};
use turnlog_core::Code;
use turnlog_core::protocol::{Effect, Failure, FailureKind, Reply};

use crate::support::{Call, Client, Fault, World, fails, returns};

fn is_timer(call: &Call) -> bool {
    call.request.is_none() && call.args == json!({})
}

/// A process in the middle of a live `send`.
struct Writer(Client);

impl Writer {
    fn begin(world: &World, say: Option<&str>) -> Self {
        let mut writer = Self(world.open(json!({})));
        writer.0.start("send", json!({ "say": say, "live": true }));
        writer.stream();
        writer
    }

    fn reply(&mut self, reply: Reply) {
        let at = self.0.waiting.iter().position(|call| !is_timer(call)).unwrap();
        let call = self.0.waiting.remove(at).unwrap();
        self.0.answer(&call, reply);
    }

    fn stream(&mut self) {
        self.reply(Reply::Stream);
        self.reply(returns(json!({ "type": "message_start", "message": { "role": "assistant", "content": [] } })));
        let block = json!({ "type": "text", "text": "" });
        self.reply(returns(json!({ "type": "content_block_start", "index": 0, "content_block": block })));
    }

    fn say(&mut self, text: &str) -> &mut Self {
        let delta = json!({ "type": "text_delta", "text": text });
        self.reply(returns(json!({ "type": "content_block_delta", "index": 0, "delta": delta })));
        self
    }

    /// Fires the timers that are set, after 200 ms.
    fn tick(&mut self) {
        self.0.pass_time(200);
        let (timers, others) = self.0.waiting.drain(..).partition(is_timer);
        self.0.waiting = others;
        timers.iter().for_each(|timer| self.0.answer(timer, fails(FailureKind::Timeout, "")));
    }

    fn end(&mut self) {
        self.reply(returns(json!({ "type": "content_block_stop", "index": 0 })));
        self.reply(returns(json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } })));
        self.reply(returns(json!({ "type": "message_stop" })));
        self.reply(Reply::Text(None));
    }
}

struct Follower(Client, Value);

impl Follower {
    fn at_head(world: &World) -> Self {
        let client = world.open(json!({}));
        let place = json!({ "after": client.opened["seq"] });
        Self(client, place)
    }

    /// An answer is `<text>`, or `<text!>` if it has no entry. An entry is `[its role or type]`.
    fn look(&mut self) -> String {
        let found = self.0.ok("follow", self.1.clone());
        self.1 = json!({ "cursor": found["cursor"] });
        let short = |event: &Value| match event["type"].as_str().unwrap() {
            "entry" => format!("[{}]", event["role"].as_str().or(event["kind"].as_str()).unwrap()),
            "answer-start" => "<".into(),
            "answer-end" => if event["seq"].is_null() { "!>" } else { ">" }.into(),
            _ => event["text"].as_str().unwrap().into(),
        };
        found["events"].as_array().unwrap().iter().map(short).collect()
    }
}

fn holds(world: &World, text: &str) -> bool {
    world.store().log("thread").values.values().any(|value| value.contains(text))
}

#[test]
fn any_text_arrives_whole_through_a_small_and_faulty_store() {
    for seed in 0..60 {
        let (world, mut random) = (World::default(), fastrand::Rng::with_seed(seed));
        world.store().value_bytes = Some(16_384);
        let (mut writer, mut faults) = (Writer::begin(&world, Some("go")), random.fork());
        writer.0.on_store = Box::new(move |effect| match (effect, faults.u64(..20)) {
            (Effect::Put { .. } | Effect::Get { .. }, 0) if seed % 2 == 0 => Fault::Fail,
            (Effect::Put { .. }, 1) if seed % 2 == 0 => Fault::LoseAcknowledgement,
            _ => Fault::None,
        });
        let (mut follower, mut said, mut told) = (Follower::at_head(&world), String::new(), String::new());
        for _ in 0..60 {
            let count = if random.u8(..10) == 0 { 9000 } else { 60 };
            let text = random.choice(["word ", "\u{1}", "語🐦", "\"\n"]).unwrap().repeat(random.usize(1..count));
            said += &text;
            writer.say(&text);
            match random.u8(..3) {
                0 => writer.tick(),
                1 => told += &follower.look(),
                _ => {}
            }
        }
        writer.0.on_store = Box::new(|_| Fault::None);
        (0..13).for_each(|_| writer.tick());
        assert!(told + &follower.look() == format!("<{said}"), "seed {seed}");
        assert!(Follower::at_head(&world).look() == format!("<{said}"), "seed {seed}");
        writer.say("last").end();
        assert_eq!(follower.look(), "last[assistant]>");
        assert!(!holds(&world, "pieces"), "seed {seed}");
    }
}

#[test]
fn what_is_written_follows_the_length_of_the_answer_and_its_ticks_and_not_its_pieces() {
    let cost = |ticks: usize| {
        let world = World::default();
        let (mut writer, calls) = (Writer::begin(&world, Some("go")), Rc::new(Cell::new(0)));
        let counter = calls.clone();
        writer.0.on_store = Box::new(move |_| {
            counter.set(counter.get() + 1);
            Fault::None
        });
        world.store().bytes_written = 0;
        for _ in 0..ticks {
            for _ in 0..20 {
                writer.say("word ");
            }
            writer.tick();
        }
        (calls.get(), world.store().bytes_written)
    };
    let ((calls, bytes), (_, more_bytes)) = (cost(100), cost(1000));
    println!("10,000 bytes in 2,000 pieces over 20 s: {calls} store calls, {bytes} bytes");
    assert!(calls <= 220 && bytes < 80_000, "{calls} calls, {bytes} bytes");
    assert!(more_bytes < bytes * 11, "{more_bytes} bytes for ten times as much");
}

#[test]
fn a_writer_is_alive_while_it_beats_and_no_longer_whichever_clock_is_ahead() {
    for (writer_ahead_ms, follower_ahead_ms) in [(0, 0), (3_600_000, 0), (0, 3_600_000)] {
        let world = World::default();
        let (mut writer, mut follower) = (Writer::begin(&world, Some("go")), Follower::at_head(&world));
        writer.0.pass_time(writer_ahead_ms);
        follower.0.pass_time(follower_ahead_ms);
        writer.say("Let me think.");
        let mut told = String::new();
        for _ in 0..1500 {
            writer.tick();
            follower.0.pass_time(200);
            told += &follower.look();
        }
        assert_eq!(told, "<Let me think.");
        follower.0.pass_time(10_000);
        assert_eq!(follower.look(), "!>");
        // It was only paused.
        writer.say(" More.").tick();
        assert_eq!(follower.look(), "");
        writer.end();
        assert_eq!(follower.look(), "[assistant]");
    }
}

#[test]
fn a_dead_writer_is_not_under_way_and_one_whose_clock_is_out_is_watched() {
    let ask = |asker_ahead_ms: u64, writer_ahead_ms: u64, lives: bool| {
        let world = World::default();
        let (mut writer, mut asker) = (Writer::begin(&world, Some("go")), world.reopen());
        writer.0.pass_time(writer_ahead_ms);
        writer.tick();
        asker.pass_time(asker_ahead_ms);
        let operation = asker.start("findAnswer", "{}");
        let waits = !asker.has_ended(operation);
        while !asker.has_ended(operation) {
            (0..2).filter(|_| lives).for_each(|_| writer.tick());
            asker.answer_next(fails(FailureKind::Timeout, ""));
        }
        (!asker.result(operation).unwrap()["since"].is_null(), waits)
    };
    assert_eq!(ask(5_000, 0, true), (true, false));
    assert_eq!([ask(60_000, 0, true), ask(0, 60_000, true)], [(true, true); 2]);
    assert_eq!([ask(60_000, 0, false), ask(0, 60_000, false)], [(false, true); 2]);
    assert_eq!(ask(600_000, 0, false), (false, false));
}

#[test]
fn a_retry_is_another_answer() {
    let world = World::default();
    world.open(json!({})).play(&format!("U:{0}; A:ok; U:{0}; A:ok", "word ".repeat(4000)));
    let (mut writer, mut follower) = (Writer(world.reopen()), Follower::at_head(&world));
    writer.0.start("send", json!({ "say": "go", "live": true }));
    assert_eq!(follower.look(), "[user]<");
    let message = "prompt is too long: 30000 tokens > 8192 maximum".into();
    writer.reply(Reply::Failed(Failure {
        kind: FailureKind::Error,
        message,
        details: Some(r#"{"status":400}"#.into()),
    }));
    let is_summary = |call: &Call| call.request.as_ref().is_some_and(|request| request.info["purpose"] == "summary");
    while writer.0.waiting.iter().any(is_summary) {
        writer.reply(returns(json!("The user said a word many times.")));
    }
    writer.stream();
    writer.say("Now.").tick();
    let told = follower.look();
    assert!(told.starts_with("[remedy]") && told.ends_with("]!><Now."), "{told}");
}

#[test]
fn a_later_answer_takes_over_and_a_rewind_ends_one() {
    let world = World::default();
    let (mut earlier, mut follower) = (Writer::begin(&world, Some("one")), Follower::at_head(&world));
    let long = "early ".repeat(300);
    earlier.say(&long).tick();
    assert_eq!(follower.look(), format!("<{long}"));
    let mut later = Writer::begin(&world, Some("two"));
    later.say("late").tick();
    earlier.say("early").tick();
    assert_eq!(follower.look(), "[user]!><late");
    assert!(!holds(&world, "early"));
    earlier.end();
    later.say("r").tick();
    assert_eq!(follower.look(), "[assistant]r");
    world.reopen().ok("rewind", json!({ "to": 2 }));
    later.say(" still").tick();
    assert_eq!(follower.look(), "[rewind]!>");
    assert_eq!(Follower::at_head(&world).look(), "");
}

#[test]
fn a_switch_to_a_later_version_ends_an_answer() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let earlier = client.play("U:one")[0];
    client.ok("rewind", json!({ "to": 0 }));
    let later = client.play("U:two")[0];
    client.ok("switchTo", json!({ "seq": earlier }));
    let (mut writer, mut follower) = (Writer::begin(&world, None), Follower::at_head(&world));
    writer.say("early").tick();
    assert_eq!(follower.look(), "<early");
    client.ok("switchTo", json!({ "seq": later }));
    writer.say(" still").tick();
    assert_eq!(follower.look(), "[switch]!>");
}

#[test]
fn text_that_could_not_be_wiped_is_not_told_after_its_entry() {
    let world = World::default();
    let mut writer = Writer::begin(&world, Some("go"));
    writer.say("Hello").tick();
    writer.0.on_store = Box::new(|effect| if matches!(effect, Effect::Put { .. }) { Fault::Fail } else { Fault::None });
    writer.end();
    assert!(holds(&world, "Hello"));
    assert_eq!(Follower::at_head(&world).look(), "");
    assert!(world.reopen().ok("findAnswer", json!({}))["since"].is_null());
}

#[test]
fn neither_an_answer_whose_end_was_not_written_nor_a_copied_claim_holds_up_the_next() {
    let world = World::default();
    let mut client = world.open(json!({}));
    client.play("U:go");
    let writer = client.ok("publish", json!({}))["writer"].take();
    client.ok("fork", json!({ "address": "copy" }));
    world.open_with(json!({ "address": "copy" })).unwrap().ok("publish", json!({}));
    client.on_store = Box::new(|effect| if matches!(effect, Effect::Put { .. }) { Fault::Fail } else { Fault::None });
    client.ok("publish", json!({ "writer": writer, "end": true }));
    world.reopen().ok("publish", json!({}));
}

#[test]
fn of_two_claims_that_race_one_fails() {
    let world = World::default();
    let mut loser = world.open(json!({}));
    loser.play("U:go");
    let mut winner = Some(world.reopen());
    loser.on_store = Box::new(move |effect| {
        if let Some(mut winner) = winner.take_if(|_| matches!(effect, Effect::Append { .. })) {
            // Its notice has not landed yet.
            winner.on_store =
                Box::new(|effect| if matches!(effect, Effect::Put { .. }) { Fault::Fail } else { Fault::None });
            winner.ok("publish", json!({}));
        }
        Fault::None
    });
    assert_eq!(loser.error("publish", json!({})), Code::WriteConflict);
    loser.play("U:something else");
    loser.ok("publish", json!({}));
}
