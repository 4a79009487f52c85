//! Histories that are kept somewhere other than the log.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::{Value, json};
use turnlog_core::protocol::{Callback, Reply};

use crate::support::script::{message, outline};
use crate::support::{Client, Fault, World, returns, settings, with};

#[test]
fn an_ephemeral_session_remembers_without_a_store() {
    let world = World::default();
    let args = json!({ "ephemeral": true, "address": null, "limits": null, "settings": settings(json!({})) });
    let mut client = world.open_with(args).unwrap();
    client.play("U:one");
    client.exchange("A:two");
    client.play("U:three");
    assert_eq!(client.prepare().outline(), "U:one; A:two; U:three");
    assert_eq!(*world.store(), Default::default());
}

#[test]
fn with_the_history_elsewhere_only_settings_are_stored() {
    let world = World::default();
    let args = |history: &[Value]| json!({ "history": { "messages": history }, "functions": { "onEntry": true } });
    let given = json!({ "settings": settings(json!({ "system": "private" })) });
    let mut client = world.open_with(with(args(&[message("U:one")]), given)).unwrap();
    client.try_prepare(json!({ "window": 9000 })).unwrap();
    client.play("A:two; U:three");
    let mut history = vec![message("U:one")];
    history.extend(client.events.iter().filter(|event| event["context"] == true).map(|event| event["message"].clone()));
    let request = world.open_with(args(&history)).unwrap().prepare();
    assert_eq!((request.outline().as_str(), &request.info["window"]), ("U:one; A:two; U:three", &json!(9000)));
    let records = world.store().log("thread").records.clone();
    assert!(records.len() == 3 && !records.concat().contains("private"), "{records:?}");
}

/// A store of whole histories, which counts its loads.
#[derive(Clone)]
struct OldStore(Rc<RefCell<(Value, usize)>>);

impl OldStore {
    fn with(steps: &[&str]) -> Self {
        Self(Rc::new(RefCell::new((steps.iter().map(|step| message(step)).collect(), 0))))
    }

    fn outline(&self) -> String {
        outline(self.0.borrow().0.as_array().unwrap())
    }

    fn open(&self, world: &World, options: Value, is_log_down: bool) -> Client {
        let (mut client, store) = (world.client(), self.0.clone());
        client.on_call = Box::new(move |call| {
            let mut store = store.borrow_mut();
            if call.callback == Callback::LegacySave {
                store.0 = call.args["messages"].clone();
                return Some(Reply::Text(None));
            }
            store.1 += 1;
            Some(returns(store.0.clone()))
        });
        client.on_store = Box::new(move |_| if is_log_down { Fault::Fail } else { Fault::None });
        client.opened = client.ok("open", world.place(json!({ "legacy": options, "settings": settings(json!({})) })));
        client
    }
}

#[test]
fn an_empty_log_adopts_the_old_history_once_and_mirrors_only_when_asked() {
    for (mirror, saved, loads) in [(false, "U:one; A:two", 1), (true, "U:one; A:two; U:three; A:four", 3)] {
        let (world, old) = (World::default(), OldStore::with(&["U:one", "A:two"]));
        old.open(&world, json!({ "mirror": mirror }), false).play("U:three");
        assert_eq!(old.outline(), "U:one; A:two");
        let mut client = old.open(&world, json!({ "mirror": mirror }), false);
        client.exchange("A:four");
        client.assert_shows(&["one", "two", "three", "four"]);
        assert_eq!((old.outline().as_str(), old.0.borrow().1), (saved, loads));
    }
}

#[test]
fn one_switch_returns_reads_to_the_old_store_and_the_log_keeps_up() {
    let (world, old) = (World::default(), OldStore::with(&["U:one", "A:two"]));
    old.open(&world, json!({}), false);
    old.0.borrow_mut().0[1] = message("A:edited there");
    let mut client = old.open(&world, json!({ "read": "legacy" }), false);
    client.play("U:three; A:four");
    assert_eq!(old.outline(), "U:one; A:edited there; U:three; A:four");
    world.reopen().assert_shows(&["one", "two", "three", "four"]);
}

#[test]
fn a_failing_log_falls_back_with_a_warning_at_opening_or_in_mid_turn() {
    for is_down_at_first in [true, false] {
        let old = OldStore::with(&["U:one", "A:two"]);
        let mut client = old.open(&World::default(), json!({ "mirror": true }), is_down_at_first);
        client.play("U:three");
        client.prepare();
        client.on_store = Box::new(|_| Fault::Fail);
        client.ok("appendResponse", json!({ "response": crate::support::script::response("A:four") }));
        assert_eq!(client.events[0]["type"], "warning");
        assert_eq!(old.outline(), "U:one; A:two; U:three; A:four");
    }
}

#[test]
fn a_handle_that_has_fallen_back_survives_eviction() {
    let old = OldStore::with(&["U:one", "A:two"]);
    let mut client = old.open(&World::default(), json!({ "mirror": true }), false);
    client.on_store = Box::new(|_| Fault::Fail);
    client.play("U:three");
    client.evict(json!({ "legacy": { "mirror": true } })).unwrap();
    client.exchange("A:four");
    assert_eq!(old.outline(), "U:one; A:two; U:three; A:four");
}

#[test]
fn a_turn_that_reached_the_old_store_alone_is_adopted_and_not_overwritten() {
    let (world, old) = (World::default(), OldStore::with(&["U:one", "A:two"]));
    for (is_log_down, turn) in [(false, "U:q1; A:a1"), (true, "U:q2; A:a2"), (false, "U:q3; A:a3")] {
        old.open(&world, json!({ "mirror": true }), is_log_down).play(turn);
    }
    assert_eq!(old.outline(), "U:one; A:two; U:q1; A:a1; U:q2; A:a2; U:q3; A:a3");
    world.reopen().assert_shows(&["one", "two", "q1", "a1", "q2", "a2", "q3", "a3"]);
}

#[test]
fn with_the_history_elsewhere_the_inbox_and_the_title_are_still_durable() {
    let world = World::default();
    let args = json!({ "history": { "messages": [message("U:go")] }, "settings": settings(json!({})) });
    let open = || world.open_with(args.clone()).unwrap();
    let mut parent = open();
    open().ok("inboxPost", json!({ "subagent": "s1", "text": "seven" }));
    open().ok("setTitle", json!({ "title": "kept" }));
    parent.ok("inboxDeliver", json!({}));
    assert!(parent.prepare().text.contains("seven"));
    assert_eq!(open().ok("inboxPending", json!({})), json!([]));
    assert_eq!(open().ok("stats", json!({}))["title"], "kept");
}
