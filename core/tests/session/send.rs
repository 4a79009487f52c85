use serde_json::{Value, json};
use turnlog_core::Code;
use turnlog_core::protocol::{Failure, FailureKind, Reply};

use crate::support::script::response;
use crate::support::{Client, Fault, World, fails, returns, with};

fn refusal(status: u16, message: &str) -> Reply {
    let details = json!({ "status": status, "body": { "type": "error", "error": { "message": message } } });
    Reply::Failed(Failure { kind: FailureKind::Error, message: message.into(), details: Some(details.to_string()) })
}

/// Begins a `send` whose stream has brought some text and half a call.
fn streaming() -> (Client, u32) {
    let mut client = World::default().open(json!({}));
    client.play("U:go");
    let send = client.start("send", json!({}));
    client.answer_next(Reply::Stream);
    for event in [
        json!({ "type": "message_start", "message": { "role": "assistant", "content": [] } }),
        json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } }),
        json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": "So far" } }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "content_block_start", "index": 1, "content_block": { "type": "tool_use", "id": "c1", "name": "read", "input": {} } }),
        json!({ "type": "content_block_delta", "index": 1, "delta": { "type": "input_json_delta", "partial_json": "{\"pa" } }),
    ] {
        client.answer_next(returns(event));
    }
    (client, send)
}

#[test]
fn an_abort_keeps_the_text_so_far_and_offers_no_call() {
    let (mut client, send) = streaming();
    client.ok("setTitle", json!({ "title": "in mid-stream" }));
    client.answer_next(fails(FailureKind::Aborted, ""));
    let sent = client.result(send).unwrap();
    assert_eq!([&sent["text"], &sent["stop"], &sent["calls"]], [&json!("So far"), &json!("aborted"), &json!([])]);
    assert_eq!(client.events[0], json!({ "type": "text", "text": "So far" }));
    client.play("U:stop");
    client.assert_sends("U:go; A:So far; U:stop");
}

#[test]
fn an_error_inside_a_stream_fails_the_turn_and_leaves_the_request_as_it_was() {
    let overloaded = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    for end in [returns(overloaded), Reply::Text(None), fails(FailureKind::Error, "socket hang up")] {
        let (mut client, send) = streaming();
        client.answer_next(end);
        assert_eq!(client.result(send).unwrap_err().code, Code::ProviderError);
        assert_eq!(client.ok("stats", json!({}))["turnOpen"], false);
        client.assert_shows(&["go", "So far"]);
        client.assert_sends("U:go");
    }
}

#[test]
fn a_history_that_is_too_long_is_shrunk_and_the_lesson_survives_a_restart() {
    for message in ["prompt is too long: 30000 tokens > 8192 maximum", "Input is too long for requested model."] {
        let world = World::default();
        let mut client = world.open(json!({}));
        (0..30).for_each(|at| drop(client.play(&format!("U:{at} {0}; A:{0}", "many words ".repeat(100)))));
        client.play("U:go on");
        client.on_call = Box::new(move |call| {
            let request = call.request.as_ref().unwrap();
            Some(if request.text.len() > 30_000 { refusal(400, message) } else { returns(response("A:fine")) })
        });
        assert_eq!(client.ok("send", json!({}))["text"], "fine", "{message}");
        assert!(world.reopen().try_prepare(json!({ "say": "more" })).unwrap().text.len() < 31_000);
    }
}

#[test]
fn refused_reasoning_is_set_aside_for_good_and_kept_in_the_log() {
    let world = World::default();
    let mut client = world.open(json!({}));
    let thinking = json!({ "type": "thinking", "thinking": "hm", "signature": "STALE" });
    client.play("U:one");
    client.append(json!({ "role": "assistant", "content": [thinking, { "type": "text", "text": "two" }] }));
    client.play("U:three");
    assert!(client.prepare().text.contains("STALE"));
    let error = json!({ "error": { "status": 400, "message": "messages.1.content.0: Invalid `signature` in `thinking` block" } });
    assert_eq!(world.reopen().ok("recover", error.clone()), json!({ "kind": "refused_item", "retry": true }));
    assert!(!world.reopen().prepare().text.contains("STALE"));
    // One wider remedy is tried, and then there is nothing left to change.
    assert_eq!([0, 1].map(|_| world.reopen().ok("recover", error.clone())["retry"].clone()), [true, false]);
    assert_eq!(client.rows()[1]["message"]["content"][0], thinking);
}

#[test]
fn only_the_image_that_was_refused_is_set_aside_even_after_an_eviction() {
    for is_evicted in [false, true] {
        let mut client = World::default().open(json!({}));
        let image =
            |url| json!({ "role": "user", "content": [{ "type": "image", "source": { "type": "url", "url": url } }] });
        client.append(image("https://example.com/old.png"));
        client.play("A:seen");
        client.append(image("https://example.com/new.png"));
        client.prepare();
        if is_evicted {
            client.evict(json!({})).unwrap();
        }
        let error =
            json!({ "status": 400, "message": "messages.0.content.0.image.source: image exceeds 5 MB maximum" });
        assert_eq!(client.ok("recover", json!({ "error": error }))["retry"], true);
        let sent = client.prepare().text;
        assert!(sent.contains("old.png) is left out") && !sent.contains("new.png) is left out"), "{sent}");
    }
}

#[test]
fn what_no_remedy_mends_is_thrown_after_bounded_attempts() {
    for (status, message, kind, calls_max) in [
        (429, "Rate limit reached", "throttled", 1),
        (401, "invalid x-api-key", "other", 1),
        (413, "too large", "too_many_bytes", 5),
    ] {
        let mut client = World::default().open(json!({}));
        client.play("U:go");
        let (send, mut calls) = (client.start("send", json!({})), 0);
        while !client.has_ended(send) {
            client.answer_next(refusal(status, message));
            calls += 1;
        }
        let error = client.result(send).unwrap_err();
        let details: Value = serde_json::from_str(error.details.as_ref().unwrap()).unwrap();
        assert_eq!((error.code, &details["kind"]), (Code::ProviderError, &json!(kind)));
        assert!(calls <= calls_max);
        // A refusal that no smaller request could meet must not stay on as a limit.
        client.assert_sends("U:go");
    }
}

#[test]
fn a_paused_response_is_continued() {
    let mut client = World::default().open(json!({}));
    client.play("U:go");
    let send = client.start("send", json!({}));
    client.answer_next(returns(with(response("A:one,"), json!({ "stop_reason": "pause_turn" }))));
    client.answer_next(returns(response("A:two")));
    assert_eq!(client.result(send).unwrap()["text"], "one,two");
}

#[test]
fn a_response_outlives_a_store_that_stumbles_once() {
    let mut client = World::default().open(json!({}));
    client.play("U:go");
    let (send, mut is_down) = (client.start("send", json!({})), true);
    client.on_store = Box::new(move |_| if std::mem::take(&mut is_down) { Fault::Fail } else { Fault::None });
    client.answer_next(returns(response("A:paid for+c1")));
    assert_eq!(client.result(send).unwrap()["calls"][0]["id"], "c1");
    client.assert_shows(&["go", "paid for"]);
}
