//! Compactions that have nothing new to cover.

use turnlog_core::protocol::FailureKind;

use super::support::{fails, returns};
use super::*;

fn worked(mut client: Client) -> Client {
    for step in 0..40 {
        client.play(&format!("U:step {step} {}", filler(30)));
        client.step("read", json!({ "path": format!("src/file_{step}.ts") }), &filler(100), false);
        client.play(&format!("A:{}", filler(60)));
    }
    client.play("U:go on");
    client
}

/// Compacts until that is skipped, and gives the last compaction's body. No range may run backwards.
fn exhaust(client: &mut Client) -> Value {
    assert!((0..10).any(|_| client.compact()["status"] == "skipped"));
    let bodies: Vec<_> = client.entries_of("compaction").into_iter().map(|entry| entry["body"].clone()).collect();
    for range in bodies.iter().chain(client.events_of("compaction-start")) {
        assert!(range["from"].as_u64() <= range["to"].as_u64(), "{} to {}", range["from"], range["to"]);
    }
    bodies.last().unwrap().clone()
}

#[test]
fn a_failing_summariser_leaves_the_digest_as_it_is_and_one_that_works_replaces_it() {
    let mut client = worked(World::default().open_summarizing(json!({ "window": 16_000 })));
    client.summarize_with(|_| fails(FailureKind::Error, "down"));
    let digest = exhaust(&mut client);
    let before = client.prepare().text;
    assert_eq!(client.compact(), json!({ "status": "skipped", "reason": "no_progress" }));
    assert!(client.events_of("warning").last().unwrap()["message"].as_str().unwrap().contains("down"));
    assert_eq!(client.prepare().text, before);

    client.summarize_with(|_| returns(json!("by a model")));
    let summary = exhaust(&mut client);
    assert_eq!(
        [&summary["source"], &summary["from"], &summary["to"]],
        [&json!("model"), &digest["from"], &digest["to"]]
    );
}

#[test]
fn a_tail_that_is_over_the_threshold_by_itself_does_not_wear_the_digest_down() {
    let mut client = worked(World::default().open(small(json!({ "clipTokens": 7000 }))));
    client.step("read", json!({ "path": "large" }), &filler(4400), false);
    let digest = client.compact();
    assert!(digest["tokensAfter"].as_u64() > Some(5950), "{}", digest["tokensAfter"]);
    assert_eq!(exhaust(&mut client)["text"], digest["text"]);
}

#[test]
fn a_smaller_window_shortens_the_digest_once() {
    let mut client = worked(World::default().open(json!({ "window": 40_000, "compaction": { "keepTokens": 0 } })));
    let long = exhaust(&mut client);
    let request = client.try_prepare(json!({ "window": 700, "maxOutput": 100 })).unwrap();
    let short = exhaust(&mut client);
    assert!(request.tokens() <= 600 && long["tokensAfter"].as_u64() > Some(600));
    assert_eq!([&short["from"], &short["to"]], [&long["from"], &long["to"]]);
    assert_eq!((client.entries_of("compaction").len(), client.prepare().text), (2, request.text));
}
