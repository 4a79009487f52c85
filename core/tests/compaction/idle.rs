//! `compaction.idleMs`.

use turnlog_core::Code;

use super::support::returns;
use super::*;

const IDLE_MS: u64 = 300_000;

/// Each of `rounds` has a question and an answer of `words` each, and a tool's output of `output`.
fn history(mut client: Client, rounds: usize, words: usize, output: usize) -> Client {
    for round in 0..rounds {
        client.play(&format!("U:{}", filler(words)));
        client.step("read", json!({ "path": round }), &filler(output), false);
        client.exchange(&format!("A:{}", filler(words)));
    }
    client
}

#[test]
fn a_request_after_a_pause_is_made_smaller_if_that_saves_enough() {
    let idle = || json!({ "idleMs": IDLE_MS });
    for (compaction, pause, (rounds, words, output), expected) in [
        (idle(), IDLE_MS, (8, 5, 380), "mask"),
        (idle(), IDLE_MS, (8, 190, 5), "compaction"),
        (with(idle(), json!({ "mask": false })), IDLE_MS, (8, 5, 380), "compaction"),
        (idle(), IDLE_MS - 100, (8, 5, 380), ""),
        (idle(), IDLE_MS, (4, 190, 5), ""),
        (idle(), IDLE_MS, (2, 5, 200), ""),
        (json!({}), 100 * IDLE_MS, (8, 5, 380), ""),
    ] {
        let case = format!("{compaction} after {pause} ms, {rounds} rounds of {words} and {output}");
        let world = World::default();
        let before = history(world.open(small(compaction)), rounds, words, output).peek().tokens();
        let mut client = world.reopen();
        client.pass_time(pause + if pause < IDLE_MS { 0 } else { 100 });
        client.play("U:I am back.");
        let (foreseen, request) = (client.peek(), client.prepare());
        let rewrites = [client.entries_of("mask"), client.entries_of("compaction")].concat();
        let kinds: String = rewrites.iter().map(|entry| entry["type"].as_str().unwrap()).collect();
        assert_eq!((&*kinds, &foreseen.text), (expected, &request.text), "{case}");
        let prefix = &request.info["report"]["prefix"];
        match rewrites.first() {
            Some(entry) => {
                assert!(prefix["reason"] == "idle" && entry["body"]["idle"] == true, "{case}");
                assert!(prefix["seq"] == entry["seq"] && request.tokens() < before * 2 / 3, "{case}");
            }
            None => assert_eq!(prefix["stable"], true, "{case}"),
        }
        // Neither a retry nor the next step rewrites it again.
        assert_eq!(client.prepare().text, request.text, "{case}");
        client.exchange("A:Welcome back.");
        client.play("U:Go on.");
        assert_eq!(client.prepare().info["report"]["prefix"]["stable"], true, "{case}");
    }
}

#[test]
fn the_summary_after_a_pause_is_waited_for_and_is_of_a_transcript() {
    let compaction = json!({ "idleMs": 1000, "background": false, "summarizer": { "model": "claude-sonnet-4-5" } });
    let mut client = history(World::default().open_summarizing(small(compaction)), 8, 210, 5);
    client.summarize_with(|_| returns(json!("by a model")));
    client.pass_time(1000);
    client.play("U:I am back.");
    assert!(client.prepare().text.contains("by a model"));
    let end = client.events_of("compaction-end")[0];
    assert!(end["idle"] == true && end["requests"][0]["form"] == "transcript", "{end}");
}

#[test]
fn only_a_time_is_taken() {
    for wrong in [json!(0), json!(-1), json!(1.5), json!("5m"), json!(true)] {
        let args = json!({ "settings": settings(small(json!({ "idleMs": wrong }))) });
        let error = World::default().open_with(args).err().unwrap();
        assert!(error.code == Code::InvalidArgument && error.message.contains("idleMs"), "{wrong}: {error}");
    }
}
