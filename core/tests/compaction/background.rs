use turnlog_core::Code;
use turnlog_core::protocol::FailureKind;

use super::support::script::response;
use super::support::{fails, returns};
use super::*;

/// A client whose turn has gone out while a summary is still being written.
fn summarizing(world: &World) -> Client {
    let mut client = world.open_summarizing(small(json!({})));
    for turn in 0.. {
        client.chat(2 * turn..=2 * turn + 1, 100);
        assert!(client.prepare().text.contains("<m1>"));
        if !client.waiting.is_empty() {
            break;
        }
    }
    client
}

#[test]
fn what_arrives_during_a_summary_is_kept_in_order() {
    let mut client = summarizing(&World::default());
    client.play("A:noted; U:meanwhile");
    client.ok("inboxPost", json!({ "subagent": "s1", "task": "t", "status": "completed", "text": "child done" }));
    client.ok("inboxDeliver", json!({}));
    let before = client.prepare();
    let call = client.waiting.pop_front().unwrap();
    for _ in 0..2 {
        client.answer(&call, returns(json!("early summary")));
    }
    let after = client.prepare();
    let places = ["early summary", "noted", "meanwhile", "child done"].map(|words| after.text.find(words).unwrap());
    assert!(places.is_sorted() && after.tokens() < before.tokens() && client.waiting.is_empty());
    let compactions = client.entries_of("compaction");
    assert_eq!((compactions.len(), &compactions[0]["body"]["trigger"]), (1, &json!("background")));
}

#[test]
fn a_summary_of_what_was_rewound_is_discarded() {
    let mut client = summarizing(&World::default());
    client.ok("rewind", json!({ "to": 6 }));
    client.answer_next(returns(json!("stale")));
    assert_eq!(client.events_of("compaction-end")[0]["reason"], "rewound");
    assert!(client.entries_of("compaction").is_empty());
}

#[test]
fn two_handles_do_not_stack_the_same_compaction() {
    let world = World::default();
    let (mut first, mut second) = (summarizing(&world), world.open_summarizing(json!({})));
    second.prepare();
    first.answer_next(returns(json!("first wins")));
    second.answer_next(returns(json!("second loses")));
    assert!(second.prepare().text.contains("first wins"));
    assert_eq!(second.entries_of("compaction").len(), 1);
}

#[test]
fn a_turn_that_cannot_fit_waits_for_the_summary_under_way_and_appends_do_not() {
    let mut client = summarizing(&World::default());
    client.chat(100..=103, 500);
    let operation = client.start("prepare", json!({}));
    client.play("A:still here; U:and here");
    assert!(!client.has_ended(operation) && client.waiting.len() == 1);
    client.answer_next(returns(json!("early summary")));
    let request = client.request(operation).unwrap();
    assert!(request.text.contains("early summary") && request.text.contains("and here") && request.tokens() <= 7000);
}

#[test]
fn a_count_from_before_the_summary_does_not_start_another() {
    let mut client = summarizing(&World::default());
    client.answer_next(returns(json!("early summary")));
    let usage = json!({ "usage": { "input_tokens": 6900, "output_tokens": 5 } });
    client.ok("appendResponse", json!({ "response": with(response("A:late answer"), usage) }));
    client.play("U:go on");
    assert!(client.prepare().tokens() < 4000 && client.waiting.is_empty());
}

#[test]
fn an_abort_records_nothing() {
    let mut client = World::default().open_summarizing(small(json!({})));
    client.summarize_with(|_| fails(FailureKind::Aborted, "aborted"));
    client.chat(1..=21, 400);
    assert_eq!(client.try_prepare(json!({})).unwrap_err().code, Code::Aborted);
    assert_eq!(client.events_of("compaction-end")[0]["status"], "failed");
    assert!(client.entries_of("compaction").is_empty());
}
