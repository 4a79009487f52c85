use fastrand::Rng;
use serde_json::{Value, json};
use turnlog_core::protocol::Effect;

use crate::support::script::{message, response};
use crate::support::{Client, Fault, World};

/// One operation of any kind. Many are refused, which is part of the test.
fn any_step(client: &mut Client, random: &mut Rng, step: usize) {
    let text = format!("step {step} {}", "word ".repeat(random.usize(..150)));
    let (call, seq) = (format!("c{}", random.u8(..3)), random.usize(1..step + 3));
    let (command, args) = match random.u8(..18) {
        0..=2 => {
            ("append", json!({ "messages": message(&format!("U:{text}")), "id": format!("m{}", random.u8(..40)) }))
        }
        3 => ("append", json!({ "messages": message("U:again"), "dropTrailingDuplicate": true, "meta": step })),
        4 => ("append", json!({ "messages": message("U:note"), "audience": random.choice(["user", "model"]) })),
        5 => ("appendResponse", json!({ "response": response(&format!("A:{text}")) })),
        6 | 7 => ("appendResponse", json!({ "response": response(&format!("A:+{call}")) })),
        8 => ("appendToolResult", json!({ "callId": call, "content": text })),
        9 => (random.choice(["admit", "approve", "deny"]).unwrap(), json!({ "callId": call })),
        10 | 11 => ("prepare", json!({ "window": random.choice([3000, 3000, 4000]) })),
        12 => ("inboxPost", json!({ "subagent": "helper", "text": format!("result {step}") })),
        13 => (random.choice(["inboxDeliver", "endTurn", "compact"]).unwrap(), json!({})),
        14 => ("rewind", json!({ "to": seq.max(step * 2 / 3) })),
        15 => ("amend", json!({ "target": seq, "append": "!" })),
        16 if step.is_multiple_of(2) => {
            (random.choice(["pin", "pin", "unpin"]).unwrap(), json!({ "target": seq, "text": "a" }))
        }
        16 => (random.choice(["pin", "unpin", "unpin"]).unwrap(), json!({ "target": seq })),
        _ => ("setTitle", json!({ "title": format!("title {step}") })),
    };
    let _ = client.run(command, args);
}

fn observed(client: &mut Client) -> Value {
    let request = client.try_prepare(json!({ "dryRun": true })).map(|it| (it.text, it.info["tokens"].clone()));
    let views = ["stats", "pending", "inboxPending"].map(|command| client.ok(command, json!({})));
    json!([request.map_err(|error| error.to_string()), client.rows(), views])
}

#[test]
fn opening_from_any_snapshot_equals_folding_the_whole_log_and_the_live_session() {
    for seed in 0..40 {
        let (world, mut random) = (World::default(), Rng::with_seed(seed));
        let settings = json!({ "window": 3000, "tools": [{ "name": "read", "needsApproval": seed % 2 == 0 }] });
        let foreign = World::default();
        foreign.client();
        foreign.open(settings.clone()).play("U:another; A:log");
        let mut snapshots = vec![None, foreign.store().log("thread").values.get("snapshot").cloned()];
        let mut client = world.open(settings);
        for step in 0..80 {
            any_step(&mut client, &mut random, step);
            snapshots.push(world.store().log("thread").values.get("snapshot").cloned());
            if step % 16 != 15 {
                continue;
            }
            let live = observed(&mut client);
            let newest = snapshots.last().cloned().flatten().unwrap_or_default();
            let cut = newest.chars().take(random.usize(..=newest.len())).collect();
            let chosen = [0, 1, random.usize(..snapshots.len()), snapshots.len() - 1].map(|at| snapshots[at].clone());
            for snapshot in chosen.into_iter().chain([Some(cut), Some(newest.replace("\"rows\":", "\"rows\":1"))]) {
                let copy = world.copy();
                copy.store().log("thread").values.remove("snapshot");
                copy.store().log("thread").values.extend(snapshot.clone().map(|text| ("snapshot".into(), text)));
                assert_eq!(observed(&mut copy.reopen()), live, "seed {seed}, step {step}, snapshot {snapshot:?}");
            }
        }
    }
}

#[test]
fn a_snapshot_is_saved_at_turn_start_and_end_and_coalesced_between() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let long = format!("R:c2={}", "x".repeat(70_000));
    for (step, is_saved) in [("U:go", true), ("A:+c1+c2", false), ("R:c1", false), (&long, true), ("A:done", true)] {
        let seq = client.play(step)[0];
        let snapshot: Value = serde_json::from_str(&world.store().log("thread").values["snapshot"]).unwrap();
        assert_eq!(snapshot["head"] == seq, is_saved, "{step:.10}");
    }
}

#[test]
fn a_store_that_keeps_no_values_costs_nothing_but_time() {
    let mut client = World::default().open(json!({}));
    client.on_store =
        Box::new(
            |effect| if matches!(effect, Effect::Put { .. } | Effect::Get { .. }) { Fault::Fail } else { Fault::None },
        );
    client.play("U:one; A:two; U:three");
    client.assert_sends("U:one; A:two; U:three");
}

#[test]
fn reading_changes_nothing() {
    let world = World::default();
    world.open(json!({})).play("U:one; A:+c1");
    world.store().log("thread").values.clear();
    let before = world.store().logs.clone();
    let mut client = world.open(json!({}));
    observed(&mut client);
    client.ok("close", json!({}));
    assert_eq!(world.store().logs, before);
}

#[test]
fn totals_that_an_earlier_release_did_not_save_are_folded_once() {
    let world = World::default();
    let mut client = world.open(json!({}));
    for _ in 0..1100 {
        client.append(message("U:Go on."));
        let answer = json!({ "role": "assistant", "content": "OK.", "usage": { "input_tokens": 3 } });
        client.ok("appendResponse", json!({ "response": answer }));
        client.pass_time(1000);
    }
    let last = client.ok("transcript", json!({ "limit": 1 }))["rows"][0]["time"].take();
    for value in world.store().logs.values_mut().flat_map(|log| log.values.values_mut()) {
        let older = value.split(r#","sum":"#).next().unwrap().replace(r#""usage":"#, r#""unknown":"#);
        *value = format!("{older},\"sum\":\"{:08x}\"}}", xxhash_rust::xxh3::xxh3_64(older.as_bytes()) as u32);
    }
    let saved = || world.store().log("thread").values.values().filter(|value| value.contains(r#""usage":{"#)).count();
    let mut client = world.reopen();
    client.append(message("U:And now?"));
    assert_eq!(saved(), 0);
    assert_eq!(client.ok("usage", json!({}))["total"]["input"], 3300);
    // The snapshot and two checkpoints.
    assert_eq!(saved(), 3);
    assert_eq!(world.reopen().ok("usage", json!({ "until": last }))["total"]["input"], 3297);
}
