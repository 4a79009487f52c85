use serde_json::{Value, json};

use crate::support::{Client, World};

fn user(text: &str, id: &str) -> Value {
    json!({ "dialect": "anthropic", "message": { "role": "user", "content": text }, "id": id })
}

fn seqs(client: &mut Client, command: &str, args: Value) -> Vec<u64> {
    let result = client.ok(command, args);
    result["messages"].as_array().unwrap().iter().map(|message| message["seq"].as_u64().unwrap()).collect()
}

#[test]
fn a_transaction_rewinds_and_appends_as_one_and_only_at_the_head_that_it_saw() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let start = client.ok("tail", json!({}))["head"].clone();
    client.ok("transact", json!({ "head": start, "changes": [user("first", "u")] }));
    let edit = json!({ "head": start, "rewindTo": start, "changes": [user("second", "u")] });
    assert_eq!(world.reopen().ok("transact", edit.clone())["applied"], false);
    client.assert_sends("U:first");

    let head = client.ok("tail", json!({}))["head"].clone();
    assert_eq!(world.reopen().ok("transact", crate::support::with(edit, json!({ "head": head })))["applied"], true);
    client.assert_sends("U:second");
    assert_eq!(client.ok("find", json!({ "id": "u" }))["seq"], client.rows()[0]["seq"]);
    assert_eq!(client.ok("find", json!({ "id": "other" }))["seq"], Value::Null);
}

#[test]
fn a_transaction_with_one_bad_change_writes_nothing() {
    let mut client = World::default().open(json!({}));
    let head = client.play("U:go; A:done")[1];
    let changes = json!([user("again", "u"), { "dialect": "anthropic", "message": 7 }]);
    let code = client.error("transact", json!({ "head": head, "rewindTo": 0, "changes": changes }));
    assert_eq!(code, turnlog_core::Code::InvalidMessage);
    client.assert_shows(&["go", "done"]);
}

#[test]
fn the_tail_passes_over_what_was_rewound_and_the_context_leaves_calls_open() {
    let mut client = World::default().open(json!({}));
    let mut kept = client.play(&["U:go; A:done"; 30].join("; "));
    client.play("U:undone");
    client.ok("rewind", json!({ "to": kept[59] }));
    kept.extend(client.play("U:more; A:+c1"));
    for limit in [0, 1, 40, 100] {
        assert_eq!(seqs(&mut client, "tail", json!({ "limit": limit })), kept[kept.len().saturating_sub(limit)..]);
    }
    assert_eq!(seqs(&mut client, "context", json!({})), kept);
    assert_eq!(client.ok("pending", json!({}))[0]["id"], "c1");
}
