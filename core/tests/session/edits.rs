use serde_json::json;
use turnlog_core::Code;
use turnlog_core::protocol::Effect;

use crate::support::script::{message, response};
use crate::support::{Fault, World, returns};

#[test]
fn a_rewind_past_a_compaction_brings_the_messages_back() {
    let mut client = World::default().open(json!({ "compaction": { "keepTokens": 10 } }));
    let filler = "and so on ".repeat(300);
    let seqs: Vec<_> = (1..=10).flat_map(|at| client.play(&format!("{}:m{at} {filler}", ["A", "U"][at % 2]))).collect();
    client.ok("compact", json!({}));
    assert_eq!(client.ok("stats", json!({}))["compactions"], 1);
    client.ok("rewind", json!({ "to": seqs[4] }));
    client.play("U:instead");
    client.assert_sends("U:m1 …; A:m2 …; U:m3 …; A:m4 …; U:m5 …; U:instead");
}

#[test]
fn a_rewind_frees_ids_and_undoes_amendments_while_title_and_settings_stand() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let first = client.play("U:one; A:two")[1];
    let named = |text: &str| json!({ "messages": message(text), "id": "m3" });
    let undone = client.ok("append", named("U:three"))["seq"].clone();
    client.ok("amend", json!({ "target": first, "replace": "2" }));
    client.ok("setTitle", json!({ "title": "kept" }));
    world.open(json!({ "maxOutput": 77 }));
    client.ok("rewind", json!({ "to": first }));
    assert_eq!(client.error("rewind", json!({ "to": undone })), Code::UnknownEntry);
    client.ok("append", named("U:other"));
    client.assert_shows(&["one", "two", "other"]);
    let stats = client.ok("stats", json!({}));
    assert_eq!(
        (&stats["title"], &stats["settings"]["maxOutput"], &stats["turn"]),
        (&json!("kept"), &json!(77), &json!(2))
    );
    client.ok("rewind", json!({ "to": 0 }));
    client.assert_shows(&[]);
    client.play("U:afresh");
    client.assert_sends("U:afresh");
}

#[test]
fn amendments_and_rewinds_reach_far_back() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let first = client.play("U:one; A:two")[1];
    for change in [json!({ "target": first, "replace": "2" }), json!({ "target": first, "append": "!" })] {
        client.ok("amend", change);
        client.ok("appendCustom", json!({ "name": "filler", "items": vec![json!({ "data": 0 }); 1500] }));
    }
    let to = client.play("U:three; A:four")[0];
    world.store().log("thread").values.retain(|name, _| name != "checkpoint-2048");
    world.reopen().ok("rewind", json!({ "to": to }));
    world.reopen().assert_shows(&["one", "2!", "three"]);
    client.assert_sends("U:one; A:two; U:three");
}

#[test]
fn a_trailing_duplicate_is_replaced_in_both_views() {
    for (stored, id, incoming, dropped, shown) in [
        ("U:draft", "m1", "U:final", true, &["hi", "final"][..]),
        ("U:same", "m2", "U:same", true, &["hi", "same"]),
        ("U:same", "m1", "U:same", true, &["hi", "same"]),
        ("U:one", "m2", "U:two", false, &["hi", "one", "two"]),
        ("A:same", "m2", "U:same", false, &["hi", "same", "same"]),
        ("U:", "m2", "U:", false, &["hi", "", ""]),
    ] {
        let mut client = World::default().open(json!({}));
        client.play("U:hi");
        client.ok("append", json!({ "messages": message(stored), "id": "m1" }));
        let appended =
            client.ok("append", json!({ "messages": message(incoming), "id": id, "dropTrailingDuplicate": true }));
        assert_eq!(appended["dropped"], dropped, "{stored} {incoming}");
        client.assert_shows(shown);
        if dropped {
            client.assert_sends(&format!("U:hi; {incoming}"));
        }
    }
}

#[test]
fn a_fork_is_a_session_of_its_own_and_a_killed_one_never_opens() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let at = client.play("U:one; A:two; U:three; A:four")[2];
    let mut appends = 0;
    client.on_store = Box::new(move |effect| {
        appends += usize::from(matches!(effect, Effect::Append { .. }));
        if appends == 3 && matches!(effect, Effect::Append { .. }) { Fault::Fail } else { Fault::None }
    });
    let (fork, open) = (json!({ "address": "copy", "at": at }), || world.open_with(json!({ "address": "copy" })));
    assert_eq!(client.error("fork", fork.clone()), Code::StoreFailed);
    assert_eq!(open().err().map(|error| error.code), Some(Code::SessionIncomplete));
    client.ok("fork", fork.clone());
    assert_eq!(client.error("fork", fork), Code::SessionExists);
    let mut copy = open().unwrap();
    copy.play("A:otherwise");
    copy.assert_shows(&["one", "two", "three", "otherwise"]);
    client.assert_shows(&["one", "two", "three", "four"]);
}

#[test]
fn an_aside_sees_the_context_and_changes_neither_it_nor_the_turns() {
    let mut client = World::default().open(json!({}));
    client.play("U:one; A:two");
    client.on_call = Box::new(|call| {
        crate::support::script::assert_steps(&call.request.as_ref().unwrap().outline(), "U:one; A:two; U:…why?");
        Some(returns(response("A:because")))
    });
    assert_eq!([1, 2].map(|_| client.ok("aside", json!({ "text": "why?" }))["index"].clone()), [1, 2]);
    client.play("U:three");
    client.assert_sends("U:one; A:two; U:three");
    let places: Vec<_> = client.rows().iter().map(|row| format!("{} {}", row["turn"], row["aside"])).collect();
    assert_eq!(places, ["1 null", "1 null", "null 1", "null 1", "null 2", "null 2", "2 null"]);
}
