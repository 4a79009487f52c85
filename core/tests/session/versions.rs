//! The alternatives that rewinds leave, and going back to them.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value, json};
use turnlog_core::Code;
use xxhash_rust::xxh3::xxh3_64;

use crate::growth::grown;
use crate::support::script::{message, response};
use crate::support::{Client, Fault, THREAD, World};

impl Client {
    fn rewind(&mut self, to: u64) {
        self.ok("rewind", json!({ "to": to }));
    }

    fn switch_to(&mut self, seq: u64) -> u64 {
        self.ok("switchTo", json!({ "seq": seq }))["seq"].as_u64().unwrap()
    }

    /// The transcript as `question; answer 2/3`.
    fn shown(&mut self) -> String {
        let rows = self.rows().into_iter().filter(|row| row["kind"] == "message").map(|row| {
            let place = row["versions"].as_array().map(|versions| {
                format!(" {}/{}", versions.iter().position(|seq| *seq == row["seq"]).unwrap() + 1, versions.len())
            });
            format!("{}{}", row["text"].as_str().unwrap(), place.unwrap_or_default())
        });
        rows.collect::<Vec<_>>().join("; ")
    }
}

/// Makes the log's rewinds what version 0.1.0 would have written.
fn unlist_versions(world: &World) {
    for record in &mut world.store().log(THREAD).records {
        let Some((header, rest)) = record.split_once(r#","versions":["#) else { continue };
        let text = format!("{header}{}", &rest[rest.find(r#","body":"#).unwrap()..rest.rfind(r#","sum":"#).unwrap()]);
        *record = format!(r#"{text},"sum":"{:08x}"}}"#, xxh3_64(text.as_bytes()) as u32);
    }
}

#[test]
fn a_version_comes_back_with_what_followed_it() {
    let mut client = World::default().open(json!({}));
    let [question, first, next, _] = client.play("U:q; A:a1; U:next; A:n1")[..] else { panic!() };
    client.rewind(next);
    client.play("A:n2");
    client.rewind(question);
    let second = client.play("A:a2")[0];
    client.rewind(second - 1);
    client.play("A:a3");
    assert_eq!(client.shown(), "q; a3 3/3");
    client.switch_to(first);
    assert_eq!(client.shown(), "q; a1 1/3; next; n2 2/2");
    client.play("U:more");
    client.assert_sends("U:q; A:a1; U:next; A:n2; U:more");
    let head = client.switch_to(second);
    assert_eq!((client.shown().as_str(), client.switch_to(second)), ("q; a2 2/3", head), "a repeat writes nothing");
    client.rewind(0);
    client.play("U:edited");
    assert_eq!(client.shown(), "edited 2/2");
    client.switch_to(question);
    client.switch_to(first);
    assert_eq!(client.shown(), "q 1/2; a1 1/3; next; n2 2/2; more");
}

#[test]
fn what_is_no_version_is_refused_with_those_that_are() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let [question, first, nested] = client.play("U:q; A:a1; U:next")[..] else { panic!() };
    assert!(client.run("switchTo", json!({ "seq": first })).unwrap_err().message.contains("has none"));
    client.rewind(question);
    let second = client.play("A:a2")[0];
    let before = world.store().logs.clone();
    for seq in [0, 1, question, nested, second - 1, second + 1, 1 << 50] {
        let error = client.run("switchTo", json!({ "seq": seq })).unwrap_err();
        assert_eq!(error.code, Code::UnknownEntry);
        assert_eq!(error.message, format!("Entry {seq} is not a version. The versions are [{first},{second}]."));
        assert_eq!(error.details.as_deref(), Some(&*format!(r#"{{"versions":[[{first},{second}]]}}"#)));
    }
    assert_eq!(world.store().logs, before);
}

#[test]
fn a_regeneration_that_gave_nothing_can_be_taken_back() {
    let mut client = World::default().open(json!({}));
    let seqs = client.play("U:q; A:a");
    client.rewind(seqs[0]);
    client.switch_to(seqs[1]);
    assert_eq!(client.shown(), "q; a");
}

#[test]
fn a_replaced_duplicate_is_no_version() {
    let mut client = World::default().open(json!({}));
    client.play("U:first");
    client.rewind(0);
    client.ok("append", json!({ "messages": message("U:draft"), "id": "m" }));
    client.ok("append", json!({ "messages": message("U:final"), "id": "m", "dropTrailingDuplicate": true }));
    assert_eq!(client.shown(), "final 2/2");
}

#[test]
fn an_id_names_the_version_that_stands() {
    let mut client = World::default().open(json!({}));
    let named = |text: &str| json!({ "messages": message(text), "id": "m" });
    let first = client.ok("append", named("U:one"))["seq"].as_u64().unwrap();
    client.rewind(0);
    client.ok("append", named("U:two"));
    client.switch_to(first);
    assert_eq!(client.ok("append", named("U:one"))["seq"], first);
    assert_eq!(client.error("append", named("U:two")), Code::IdConflict);
}

#[test]
fn a_late_response_counts_only_if_its_request_stands_as_it_was() {
    // What the first version is, whether the switch is taken back, and what is sent in the end.
    for (first, returns, sent) in [
        ("A:old", false, "U:q; A:old; U:next"),
        ("U:old", false, "U:q; U:old; U:next"),
        ("A:old", true, "U:q; U:new; A:late; U:next"),
    ] {
        let world = World::default();
        let mut client = world.open(json!({}));
        let seqs = client.play(&format!("U:q; {first}"));
        client.rewind(seqs[0]);
        let new = returns.then(|| client.play("U:new")[0]);
        client.prepare();
        let mut other = world.reopen();
        other.switch_to(seqs[1]);
        new.map(|new| other.switch_to(new));
        assert_eq!(client.ok("appendResponse", json!({ "response": response("A:late") }))["leftOut"], !returns);
        client.play("U:next");
        let outline = client.prepare().outline();
        assert_eq!(outline.replace("; U:", ""), sent.replace("; U:", ""));
    }
}

#[test]
fn a_switch_keeps_results_in_the_inbox_and_a_call_from_running_again() {
    let mut client = World::default().open(json!({ "tools": [{ "name": "read" }] }));
    let seqs = client.play("U:q; A:+c1; U:wait");
    client.rewind(seqs[1]);
    client.ok("admit", json!({ "callId": "c1" }));
    client.ok("appendToolResult", json!({ "callId": "c1", "content": "done" }));
    client.ok("inboxPost", json!({ "subagent": "helper", "text": "found" }));
    client.ok("inboxDeliver", json!({}));
    let result = client.rows()[2]["seq"].as_u64().unwrap();
    client.switch_to(seqs[2]);
    assert_eq!(client.ok("inboxPending", json!({})).as_array().unwrap().len(), 1);
    client.rewind(seqs[1]);
    assert_eq!(client.world.reopen().ok("pending", json!({}))[0]["state"], "interrupted");
    client.switch_to(result);
    assert_eq!(client.ok("inboxPending", json!({})), json!([]));
}

/// Each version is compared with what its branch showed and sent when it was left.
#[test]
fn any_version_sends_what_it_would_have() {
    let mut switches = 0;
    for seed in 0..10 {
        let (mut random, world) = (fastrand::Rng::with_seed(seed), World::default());
        let mut client = world.open(json!({ "window": 3500, "maxOutput": 200, "compaction": { "keepTokens": 400 } }));
        let mut left = BTreeMap::<u64, (String, Vec<Value>)>::new();
        // The first part of every other log is as the first release wrote it.
        let old_until = if seed % 2 == 0 { 30 } else { 0 };
        for step in 0..70 {
            if step < old_until && random.bool() {
                unlist_versions(&world);
                client = world.reopen();
            } else if random.u8(..10) == 0 {
                world.store().log(THREAD).values.clear();
                client = world.reopen();
            }
            let text = format!("s{step} {}", "word ".repeat(random.usize(..500)));
            let rows: Vec<_> = client.rows().into_iter().filter(|row| row["kind"] == "message").collect();
            let target = random.choice(&rows).map(|row| row["seq"].as_u64().unwrap());
            let versions = rows.iter().filter_map(|row| row["versions"].as_array()).flatten();
            let version = random.choice(versions.filter_map(Value::as_u64).collect::<Vec<_>>());
            match (random.u8(..10), target, version) {
                (0 | 1, Some(seq), _) => {
                    client.rewind(seq - 1);
                    client.play(&format!("U:{text}"));
                }
                (2..=4, _, Some(seq)) if step >= old_until => {
                    client.switch_to(seq);
                    assert_eq!(view(&mut client), left[&seq], "seed {seed}, step {step}");
                    assert_eq!(view(&mut world.reopen()), left[&seq], "seed {seed}, step {step}");
                    switches += 1;
                }
                (5, Some(seq), _) => drop(client.ok("amend", json!({ "target": seq, "append": "!" }))),
                (6, Some(seq), _) if step % 3 == 0 => {
                    client.ok("stats", json!({}))["pins"].as_array().unwrap().iter().for_each(|pin| {
                        client.ok("unpin", json!({ "target": pin }));
                    });
                    client.ok("pin", json!({ "target": seq }));
                }
                _ => {
                    client.play("U:go");
                    client.exchange(&format!("A:+c{step}"));
                    client.play(&format!("R:c{step}={text}"));
                    client.exchange("A:done");
                }
            }
            let now = view(&mut client);
            left.extend(now.1.iter().map(|row| (row["seq"].as_u64().unwrap(), now.clone())));
            assert_pages_agree(&mut client, random.u64(1..6));
        }
        let fork = client.ok("fork", json!({ "address": "fork" }));
        assert_eq!(world.open_with(json!({ "address": "fork" })).unwrap().rows(), client.rows(), "{fork}");
    }
    assert!(switches > 70, "{switches}");
}

/// The next request, and the rows without their versions.
fn view(client: &mut Client) -> (String, Vec<Value>) {
    let mut rows = client.rows();
    rows.iter_mut().for_each(|row| drop(row.as_object_mut().unwrap().remove("versions")));
    (client.peek().text, rows)
}

fn assert_pages_agree(client: &mut Client, limit: u64) {
    let all = client.rows();
    let middle = &all[all.len() / 2]["seq"];
    for page in [json!({ "limit": limit, "before": middle }), json!({ "limit": limit, "after": middle })] {
        for row in client.ok("transcript", page)["rows"].as_array().unwrap() {
            assert_eq!(row["versions"], all.iter().find(|own| own["seq"] == row["seq"]).unwrap()["versions"]);
        }
    }
}

#[test]
fn many_versions_take_linear_room_and_switching_leaves_the_state_as_it_was() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let question = client.play("U:q")[0];
    let (mut answers, mut bytes) = (Vec::new(), Vec::new());
    for at in 0..400 {
        client.rewind(question);
        answers.extend(client.play(&format!("A:a{at}")));
        bytes.push(world.store().log(THREAD).records.concat().len());
    }
    assert_eq!(client.rows()[1]["versions"], json!(answers));
    assert!(bytes[399] * 10 <= bytes[199] * 21, "{} against {}", bytes[399], bytes[199]);
    for at in 0..50 {
        client.switch_to(answers[at % 2 * 200]);
    }
    assert_eq!(client.shown(), "q; a200 201/400");
    client.ok("close", json!({}));
    assert!(world.store().log(THREAD).values["snapshot"].len() < 600);
}

#[test]
fn a_page_does_not_read_what_was_undone_and_a_switch_not_what_came_before() {
    let read = |count: usize, is_old: bool| {
        let world = grown(count, 500);
        let mut client = world.reopen();
        let last = client.play("U:q; A:a1");
        client.rewind(last[0]);
        client.play("A:a2");
        world.store().bytes_read = 0;
        client.switch_to(last[1]);
        let switching = world.store().bytes_read;

        let world = grown(count, 500);
        world.reopen().rewind(0);
        world.reopen().play("U:edited");
        if is_old {
            unlist_versions(&world);
            assert_eq!(world.reopen().shown(), "edited 2/2");
        }
        let mut client = world.reopen();
        world.store().bytes_read = 0;
        assert_eq!(client.shown(), "edited 2/2");
        [switching, world.store().bytes_read]
    };
    for is_old in [false, true] {
        let (small, large) = (read(1000, is_old), read(10_000, is_old));
        assert!(large[0] <= 2 * small[0] && large[1] <= 2 * small[1], "{large:?} against {small:?}");
    }
}

#[test]
fn versions_cost_a_page_no_store_call() {
    let mut client = World::default().open(json!({}));
    let question = client.play("U:q; A:a1")[0];
    client.rewind(question);
    client.play("A:a2");
    let calls = Rc::new(Cell::new(0));
    let counted = calls.clone();
    client.on_store = Box::new(move |_| {
        counted.set(counted.get() + 1);
        Fault::None
    });
    // It catches up, and has the entries in memory.
    assert_eq!((client.shown().as_str(), calls.get()), ("q; a2 2/2", 1));
}
