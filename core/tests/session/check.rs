//! `check`, on files and on stored sessions.

use serde_json::{Value, json};
use turnlog_core::Code;

use crate::support::{THREAD, World};

fn check_file(text: &str) -> Value {
    let world = World::default();
    let mut client = world.client();
    client.input.push_back(text.into());
    let checked = client.ok("check", json!({}));
    assert!(world.store().logs.is_empty());
    checked
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

/// The repairs that the conversation's own provider needs, each as its kind and its places.
fn faults(checked: &Value) -> Value {
    let own = checked["providers"].as_array().unwrap().iter().find(|provider| provider["own"] == true).unwrap();
    own["repairs"].as_array().unwrap().iter().map(|repair| json!([repair["kind"], repair["at"]])).collect()
}

fn user(text: &str) -> Value {
    json!({ "role": "user", "content": text })
}

fn call() -> Value {
    json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": "c1", "name": "read", "input": {} }] })
}

#[test]
fn a_sound_file_is_ok() {
    let checked = check_file(&lines(&[user("hi"), json!({ "role": "assistant", "content": "hello" })]));
    assert_eq!((&checked["ok"], faults(&checked)), (&json!(true), json!([])));
    assert_eq!(checked["providers"].as_array().unwrap().len(), 6);
}

#[test]
fn damage_and_refusals_are_told_by_line_in_words() {
    let checked = check_file(&format!("{}{{\"role\":\"us\n{}", lines(&[user("hi"), call()]), lines(&[user("and?")])));
    assert_eq!((&checked["ok"], &checked["damage"][0]["line"]), (&json!(false), &json!(3)));
    assert_eq!(faults(&checked), json!([["unanswered-call", [{ "line": 2 }]]]));
    let text = checked["text"].as_str().unwrap();
    for words in ["line 3: Its JSON is cut short", "may refuse it as it is", "line 2: A call has no result", "rule A1"]
    {
        assert!(text.contains(words), "{words} is not in {text}");
    }
}

#[test]
fn only_the_live_context_of_a_file_is_judged() {
    let entry = |id: &str, parent: Option<&str>, message| json!({ "type": "message", "id": id, "parentId": parent, "message": message });
    let content = json!([{ "type": "toolCall", "id": "c1", "name": "read", "arguments": {} }]);
    let asks = json!({ "role": "assistant", "api": "anthropic-messages", "content": content });
    let start = [entry("1", None, user("hi")), entry("2", Some("1"), asks), entry("3", Some("2"), user("and?"))];
    let compaction =
        json!({ "type": "compaction", "id": "4", "parentId": "3", "summary": "s", "firstKeptEntryId": "3" });
    assert_eq!(check_file(&lines(&start))["ok"], false);
    for last in [entry("4", Some("1"), user("another branch")), compaction] {
        assert_eq!(check_file(&(lines(&start) + &lines(&[last])))["ok"], true);
    }
}

#[test]
fn a_file_cannot_steer_the_terminal() {
    let checked = check_file(&json!({ "model": "gpt\u{1b}[2J\u{9b}", "messages": [user("hi")] }).to_string());
    assert!(!checked["text"].as_str().unwrap().contains(['\u{1b}', '\u{9b}']));
}

#[test]
fn a_session_and_its_export_have_the_same_faults() {
    let world = World::default();
    let mut client = world.open(json!({ "dialect": "anthropic", "model": "claude-sonnet-4-5" }));
    client.ok("append", json!({ "messages": [user("hi"), call(), user("and?")] }));
    let written = world.store().bytes_written;
    let checked = client.ok("check", world.place(json!({})));
    assert_eq!(world.store().bytes_written, written);
    assert_eq!(faults(&checked), json!([["unanswered-call", [{ "seq": 4 }]]]));
    client.ok("export", world.place(json!({})));
    assert_eq!(faults(&check_file(&client.output)), faults(&checked));
}

#[test]
fn damaged_records_and_lost_media_are_found_behind_a_snapshot() {
    let world = World::default();
    let mut client = world.open(json!({ "dialect": "anthropic", "model": "claude-sonnet-4-5" }));
    let source = json!({ "type": "base64", "media_type": "image/png", "data": "A".repeat(2000) });
    let image = json!({ "role": "user", "content": [{ "type": "image", "source": source }] });
    client.ok("append", json!({ "messages": [user("hi"), image, user("and?")] }));
    client.ok("close", json!({}));
    world.store().log(THREAD).records[2].insert(9, ' ');
    world.store().log(THREAD).values.retain(|name, _| !name.starts_with("blob-"));
    let checked = client.ok("check", world.place(json!({})));
    let damaged: Vec<_> = checked["damage"].as_array().unwrap().iter().map(|damage| &damage["seq"]).collect();
    assert_eq!((&checked["ok"], json!(damaged)), (&json!(false), json!([3, 4])));
    assert_eq!(client.error("check", world.place(json!({ "address": "absent" }))), Code::SessionNotFound);
}

#[test]
fn no_mangled_file_panics_and_a_second_import_of_it_adds_nothing() {
    let mut random = fastrand::Rng::with_seed(3);
    let world = World::default();
    let mut client = world.open(json!({ "dialect": "anthropic", "model": "claude-sonnet-4-5" }));
    client.ok("append", json!({ "messages": [user("hé"), call(), user("and?")] }));
    client.ok("export", world.place(json!({})));
    let claude = |id: u8, message: Value| json!({ "type": message["role"], "uuid": id, "parentUuid": id / 2, "message": message });
    let pi = |id: u8| json!({ "type": "message", "id": id, "parentId": id / 2, "message": user("hé") });
    let codex = |payload| json!({ "type": "response_item", "payload": payload });
    let files = [
        client.output.clone(),
        lines(&[claude(1, user("hé")), claude(2, call()), claude(3, user("a")), claude(4, user("b"))]),
        lines(&[pi(1), pi(2), pi(3), pi(4), json!({ "type": "compaction", "summary": "s", "firstKeptEntryId": 2 })]),
        lines(&[
            codex(user("hé")),
            codex(json!({ "type": "function_call", "call_id": "c", "name": "n", "arguments": "{}" })),
        ]),
        format!("{:#}", json!({ "model": "m", "messages": [user("hé"), call(), user("and?")] })),
    ];
    for round in 0..1000 {
        let mut bytes = files[round % files.len()].clone().into_bytes();
        for _ in 0..random.usize(1..4) {
            let (from, to) = (random.usize(..bytes.len()), random.usize(..bytes.len()));
            let piece = bytes[from..bytes.len().min(from + random.usize(1..30))].to_vec();
            bytes.splice(to..bytes.len().min(to + random.usize(..9)), piece);
        }
        let world = World::default();
        let mut client = world.client();
        let mut run = |command, args: Value| {
            client.input = bytes.chunks(50).map(Vec::from).collect();
            client.run(command, args)
        };
        let checked = run("check", json!({}));
        if run("import", world.place(json!({}))).is_ok() {
            let again = run("import", world.place(json!({}))).map(|result| result["added"].clone());
            assert_eq!((checked.is_ok(), again), (true, Ok(json!(0))), "{}", String::from_utf8_lossy(&bytes));
        }
    }
}
