use serde_json::json;
use turnlog_core::Code;
use turnlog_core::protocol::Effect;

use crate::support::script::message;
use crate::support::{Fault, World, settings};

#[test]
fn two_writers_both_reach_the_context() {
    let world = World::default();
    let (mut first, mut second) = (world.open(json!({})), world.reopen());
    first.play("U:one");
    second.play("U:two");
    first.play("U:three");
    second.assert_sends("U:one; U:two; U:three");
}

#[test]
fn an_id_is_appended_once_however_far_back_it_lies() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let numbered = |id: usize, text: &str| json!({ "messages": message(&format!("U:{text}")), "id": format!("m{id}") });
    let seqs: Vec<_> = (0..18_000).map(|id| client.ok("append", numbered(id, "same"))["seq"].clone()).collect();
    for loses_index in [false, true] {
        world.store().log("thread").values.retain(|name, _| !(loses_index && name.starts_with("index")));
        let mut client = world.reopen();
        for id in [0, 1021, 1022, 9000, 16_381, 16_382, 17_999] {
            let again = client.ok("append", numbered(id, "same"));
            assert_eq!((&again["seq"], &again["repeated"]), (&seqs[id], &json!(true)));
            assert_eq!(client.error("append", numbered(id, "other")), Code::IdConflict);
        }
    }
    assert_eq!(world.store().log("thread").records.len(), 18_002);
}

#[test]
fn a_made_up_id_is_an_id_like_any_other() {
    let mut client = World::default().open(json!({}));
    let id = client.ok("append", json!({ "messages": message("U:one") }))["id"].clone();
    assert_eq!(client.ok("append", json!({ "messages": message("U:one"), "id": id }))["repeated"], true);
    assert_eq!(client.error("append", json!({ "messages": message("U:two"), "id": id })), Code::IdConflict);
}

#[test]
fn a_lost_acknowledgement_is_recognised_and_a_failure_leaves_the_handle_usable() {
    let mut client = World::default().open(json!({}));
    let on_append = |fault: fn() -> Fault| {
        Box::new(move |effect: &Effect| if matches!(effect, Effect::Append { .. }) { fault() } else { Fault::None })
    };
    client.on_store = on_append(|| Fault::LoseAcknowledgement);
    client.append(json!([message("U:one"), message("A:two")]));
    client.on_store = on_append(|| Fault::Fail);
    assert_eq!(client.error("append", json!({ "messages": message("U:lost") })), Code::StoreFailed);
    client.on_store = on_append(|| Fault::None);
    client.play("U:three");
    client.assert_sends("U:one; A:two; U:three");
}

#[test]
fn a_handle_on_a_deleted_session_never_writes_to_its_successor() {
    let world = World::default();
    let mut old = world.open(json!({}));
    assert_eq!(world.client().ok("delete", world.place(json!({})))["deleted"], true);
    let mut new = world.open(json!({}));
    assert_eq!(old.error("append", json!({ "messages": message("U:stale") })), Code::SessionGone);
    assert_eq!(old.error("transcript", json!({})), Code::SessionGone);
    new.assert_shows(&[]);
}

#[test]
fn bad_openings_have_distinct_errors_and_store_nothing() {
    let world = World::default();
    for (args, code) in [
        (json!({ "address": null }), Code::MissingThread),
        (json!({ "address": { "tenant": "a", "thread": "" } }), Code::MissingThread),
        (json!({ "limits": null }), Code::MissingStore),
        (json!({ "address": { "tennant": "a", "thread": "t" } }), Code::InvalidAddress),
        (json!({ "address": "x".repeat(513) }), Code::LimitExceeded),
        (json!({ "create": false }), Code::SessionNotFound),
        (json!({ "settings": { "dialect": "claude" } }), Code::InvalidArgument),
        (json!({ "settings": { "window": -1 } }), Code::InvalidArgument),
        (json!({ "settings": { "maxTokens": 5 } }), Code::InvalidArgument),
        (json!({ "settings": { "tools": [{ "name": "a" }, { "name": "a" }] } }), Code::InvalidArgument),
    ] {
        assert_eq!(world.open_with(args.clone()).err().map(|error| error.code), Some(code), "{args}");
    }
    assert!(world.store().logs.is_empty());
}

#[test]
fn tenant_workspace_and_thread_are_one_key() {
    let world = World::default();
    let addresses = [json!("t"), json!({ "tenant": "a", "thread": "t" }), json!({ "workspace": "a", "thread": "t" })];
    for (at, address) in addresses.iter().enumerate() {
        let mut client = world.open_with(json!({ "address": address, "settings": settings(json!({})) })).unwrap();
        client.play(&format!("U:{at}"));
        client.ok("setTitle", json!({ "title": format!("title {at}") }));
        client.assert_shows(&[&at.to_string()]);
    }
    let titles = |scope| {
        let listed = world.client().ok("list", json!({ "scope": scope, "limits": {} }));
        listed["sessions"].as_array().unwrap().iter().map(|card| card["title"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(titles(json!({})), ["title 0", "title 2"]);
    assert_eq!(titles(json!({ "tenant": "a" })), ["title 1"]);
}

#[test]
fn a_damaged_record_keeps_its_seq_and_is_reported() {
    for keeps_snapshot in [true, false] {
        let world = World::default();
        let seqs = world.open(json!({})).play("U:one; A:two; U:three; A:four; U:five");
        let mut store = world.store();
        let log = store.log("thread");
        log.records[3] = log.records[3].replace("two", "tw0");
        log.values.retain(|_, _| keeps_snapshot);
        drop(store);
        let mut client = world.reopen();
        assert_eq!(client.prepare().info["report"]["damage"][0]["seq"], seqs[1]);
        client.assert_sends("U:one; U:three; A:four; U:five");
        let page = client.ok("transcript", json!({}));
        assert_eq!((&page["rows"][1]["kind"], &page["total"]), (&json!("damaged"), &json!(5)));
    }
}

#[test]
fn a_newer_format_or_entry_is_refused_by_name_unless_it_is_ignorable() {
    let sealed = |content: &str| {
        format!("{content},\"sum\":\"{:08x}\"}}", xxhash_rust::xxh3::xxh3_64(content.as_bytes()) as u32)
    };
    for (seq, record, refusal) in [
        (1, r#"{"seq":1,"id":"a","time":1,"type":"start","format":2"#, Some("format 2")),
        (3, r#"{"seq":3,"id":"a","time":1,"type":"hologram""#, Some("hologram")),
        (3, r#"{"seq":3,"id":"a","time":1,"type":"hologram","ignorable":true"#, None),
    ] {
        let world = World::default();
        world.open(json!({})).play("U:one; U:two");
        world.store().log("thread").records[seq - 1] = sealed(record);
        world.store().log("thread").values.clear();
        match (world.open_with(json!({})), refusal) {
            (Err(error), Some(name)) => {
                assert!(error.code == Code::FormatTooNew && error.message.contains(name), "{error}")
            }
            (Ok(mut client), None) => client.assert_sends("U:two"),
            (result, _) => panic!("{record}: {:?}", result.err()),
        }
    }
}

#[test]
fn values_over_the_stores_limit_are_split_without_loss() {
    let world = World::default();
    world.store().value_bytes = Some(16_384);
    let (system, text) = ("é".repeat(20_000), "日本😀".repeat(9000));
    let mut client = world.open(json!({ "system": system, "window": 1_000_000, "compaction": false }));
    for id in 0..1100 {
        client.ok("append", json!({ "messages": message("U:small"), "id": format!("m{id}"), "audience": "user" }));
    }
    client.play(&format!("U:{text}"));
    client.assert_sends(&format!("U:{text}"));
    assert!(world.reopen().peek().text.contains(&system));
    world.store().log("thread").values.retain(|name, _| !(name.starts_with("blob") && name.ends_with("-3")));
    assert_eq!(world.reopen().rows().last().unwrap()["kind"], "damaged");
}

#[test]
fn media_is_stored_once_outside_the_log_and_its_loss_is_survived() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let data = format!("iVBORw0KGgoAAAANSUhEUgAAAGQAAABkCAIAAAD/gAID{}", "QUJD".repeat(2000));
    let image = json!({ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": data } });
    let sent = json!({ "role": "user", "content": [image, image, { "type": "text", "text": "look" }] });
    client.append(sent.clone());
    assert!(world.store().log("thread").records.iter().all(|record| record.len() < 1000));
    assert_eq!(world.reopen().prepare().body["messages"][0]["content"][1], image);
    assert_eq!(world.reopen().rows()[0]["message"], sent);
    world.store().log("thread").values.retain(|name, _| !name.starts_with("blob"));
    let request = world.reopen().prepare();
    assert!(request.text.contains("look") && !request.text.contains("turnlog-blob"), "{}", request.text);
    assert_eq!(request.info["report"]["damage"].as_array().unwrap().len(), 1);
}

#[test]
fn the_transcript_pages_every_row_once_while_the_log_grows() {
    let mut client = World::default().open(json!({}));
    let appended: Vec<_> = (0..250).flat_map(|at| client.play(&format!("{}:{at}", ["U", "A"][at % 2]))).collect();
    client.ok("append", json!({ "messages": message("U:for the model"), "audience": "model" }));
    let (mut seen, mut before) = (Vec::new(), json!(null));
    for _ in 0..3 {
        let page = client.ok("transcript", json!({ "limit": 100, "before": before }));
        seen.splice(..0, page["rows"].as_array().unwrap().iter().map(|row| row["seq"].as_u64().unwrap()));
        before = page["before"].clone();
        client.play("U:a; A:b; U:c; A:d; U:e");
    }
    assert_eq!((seen, before), (appended.clone(), json!(null)));
    let forward = client.ok("transcript", json!({ "limit": 2, "after": appended[10] }));
    assert_eq!(
        (&forward["rows"][0]["text"], &forward["after"], &forward["total"]),
        (&json!("11"), &json!(appended[12]), &json!(265))
    );
}

#[test]
fn a_call_is_joined_to_a_result_on_the_next_page() {
    let mut client = World::default().open(json!({}));
    let seqs = client.play("U:go; A:+c1+c2; R:c2=two; R:c1=one");
    let row = &client.ok("transcript", json!({ "limit": 1, "before": seqs[2] }))["rows"][0];
    assert_eq!([&row["calls"][0]["result"]["text"], &row["calls"][1]["result"]["text"]], ["one", "two"]);
}
