//! A handle that is suspended and opened again goes on as if it had stayed open.

use serde_json::{Value, json};
use turnlog_core::Code;

use crate::support::script::{message, response};
use crate::support::{Client, World, returns, settings};

fn options() -> Value {
    let tools = json!([{ "name": "read" }, { "name": "write", "needsApproval": true }]);
    json!({ "settings": settings(json!({ "tools": tools })), "functions": { "run": ["read", "write"] } })
}

fn open(world: &World) -> Client {
    let mut client = world.open_with(options()).unwrap();
    client.on_call = Box::new(|_| Some(returns(json!("done"))));
    client
}

#[test]
fn an_answer_stays_before_a_later_question() {
    let mut client = open(&World::default());
    client.play("U:first");
    client.prepare();
    client.play("U:second");
    client.evict(options()).unwrap();
    client.ok("appendResponse", json!({ "response": response("A:answer") }));
    client.assert_sends("U:first; A:answer; U:second");
}

#[test]
fn an_admitted_call_is_not_taken_for_an_interrupted_one() {
    let mut client = open(&World::default());
    client.play("U:go");
    client.exchange("A:+c1");
    client.ok("admit", json!({ "callId": "c1" }));
    client.evict(options()).unwrap();
    assert_eq!(client.ok("runTools", json!({ "calls": ["c1"] }))["results"][0]["outcome"], "success");
}

#[test]
fn a_state_does_not_reach_a_session_that_was_made_again() {
    let world = World::default();
    let mut client = open(&world);
    client.ok("delete", world.place(json!({})));
    world.open(json!({}));
    assert_eq!(client.evict(options()).unwrap_err().code, Code::SessionGone);
}

/// What each command gives, and what is stored in the end. Now and then another handle takes a step.
fn run(seed: u64, evicts: bool) -> (Vec<String>, Vec<String>) {
    let (world, mut random) = (World::default(), fastrand::Rng::with_seed(seed));
    let (mut clients, mut seen, mut call) = ([open(&world), open(&world)], Vec::new(), 0);
    for step in 0..40 {
        let client = &mut clients[usize::from(random.u8(..5) == 0)];
        // Opening catches up with the log, so a handle that stays open must do so too.
        client.ok("entries", json!({}));
        if evicts {
            client.evict(options()).unwrap();
        }
        let (command, args) = match random.u8(..12) {
            0 | 1 => ("append", json!({ "messages": message(&format!("U:{step}")) })),
            2 | 3 => ("prepare", json!({})),
            4 => ("appendResponse", json!({ "response": response(&format!("A:{step}")) })),
            5 | 6 => {
                call = step;
                let tool = ["read", "write"][random.usize(..2)];
                ("appendResponse", json!({ "response": response(&format!("A:+c{call}@{tool}")) }))
            }
            7 | 8 => ("admit", json!({ "callId": format!("c{call}") })),
            9 => ("runTools", json!({ "calls": [format!("c{call}")] })),
            10 => ("approve", json!({ "callId": format!("c{call}") })),
            _ => ("pending", json!({})),
        };
        seen.push(match command {
            "prepare" => format!("{:?}", client.try_prepare(args).map(|request| request.text)),
            _ => format!("{:?}", client.run(command, args)),
        });
    }
    let records = world.store().log("thread").records.clone();
    (seen, records)
}

#[test]
fn an_eviction_before_every_command_changes_no_result_and_no_record() {
    for seed in 0..100 {
        assert_eq!(run(seed, true), run(seed, false), "seed {seed}");
    }
}
