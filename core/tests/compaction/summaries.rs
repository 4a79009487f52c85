use turnlog_core::protocol::{Callback, FailureKind};

use super::support::script::response;
use super::support::{fails, returns};
use super::*;

fn signed_step() -> Value {
    json!({ "role": "assistant", "content": [
        { "type": "thinking", "thinking": format!("private {}", filler(400)), "signature": "SIG-ONE" },
        { "type": "text", "text": filler(400) },
        { "type": "redacted_thinking", "data": "SEALED-DATA" },
        { "type": "thinking", "thinking": "private too", "signature": "SIG-TWO" },
        { "type": "tool_use", "id": "c1", "name": "read", "input": { "path": "a" } },
    ] })
}

#[test]
fn signed_blocks_are_replayed_whole_or_not_at_all_and_never_summarised() {
    let mut replayed = Vec::new();
    for window in [900, 1400, 2400, 8000] {
        let mut client = World::default().open_summarizing(json!({ "window": window, "maxOutput": 100 }));
        let summaries = client.summarize_with(|_| returns(json!("summary")));
        client.append(json!([message("U:go"), signed_step(), result("c1", filler(3000), false)]));
        let request = client.prepare();
        let step = request.body["messages"].as_array().unwrap().iter().find(|it| it["role"] == "assistant");
        assert!(step.is_none_or(|step| step["content"] == signed_step()["content"]), "window {window}");
        replayed.push(step.is_some());
        client.chat(2..=5, 100);
        client.compact();
        let leaks = |text: &str| ["SIG-", "SEALED", "private"].iter().any(|secret| text.contains(secret));
        assert!(!summaries.borrow().is_empty() && !summaries.borrow().iter().any(|request| leaks(&request.text)));
    }
    assert!(!replayed[0] && replayed[3]);
}

#[test]
fn a_long_span_goes_in_pieces_that_each_fit_and_carry_the_summary_on() {
    let mut client = World::default().open_summarizing(small(json!({})));
    let mut count = 0;
    let summaries = client.summarize_with(move |_| {
        count += 1;
        returns(response(&format!("A:part {count} done")))
    });
    client.chat(1..=41, 500);
    let request = client.prepare();
    let summaries = summaries.borrow();
    assert!(summaries.len() > 3 && request.text.contains(&format!("part {} done", summaries.len())));
    for (at, summary) in summaries.iter().enumerate() {
        assert!(summary.tokens() + summary.body["max_tokens"].as_u64().unwrap() <= 8000);
        assert_eq!(
            (summary.text.contains(&format!("part {at} done")), &summary.info["purpose"]),
            (at > 0, &json!("summary"))
        );
    }
    for number in 1..=41 {
        let name = format!("<m{number}>");
        let is_read = summaries.iter().any(|summary| summary.text.contains(&name));
        assert_eq!(is_read, request.fate(number + 2) == "summarized", "{name}");
    }
}

#[test]
fn a_summariser_that_refuses_the_size_gets_smaller_pieces() {
    let mut client = World::default().open_summarizing(small(json!({})));
    client.summarize_with(|request| match request.tokens() > 3000 {
        true => fails(FailureKind::Error, "prompt is too long: 9000 tokens > 8000 maximum"),
        false => returns(json!("short")),
    });
    client.chat(1..=21, 400);
    assert_eq!(client.compact()["source"], "model");
}

#[test]
fn no_bad_answer_becomes_the_summary_and_the_earlier_one_carries_on() {
    let ending =
        |content: Value, stop: &str| returns(with(response("A:"), json!({ "content": content, "stop_reason": stop })));
    let mut client = World::default().open_summarizing(small(json!({ "keepTokens": 0 })));
    client.summarize_with(|_| returns(json!("the good summary")));
    client.chat(1..=31, 50);
    assert_eq!(client.compact()["status"], "applied");
    for (reply, reason) in [
        (fails(FailureKind::Error, "429 BAD rate limit"), "error"),
        (fails(FailureKind::Timeout, "BAD"), "timeout"),
        (returns(json!("")), "blank"),
        (returns(json!(" \n\t")), "blank"),
        (returns(json!("<think>BAD, and never closed")), "blank"),
        (ending(json!([{ "type": "thinking", "thinking": "BAD", "signature": "s" }]), "end_turn"), "blank"),
        (ending(json!([{ "type": "text", "text": "BAD" }]), "max_tokens"), "cut_off"),
        (ending(json!([{ "type": "text", "text": "BAD" }]), "refusal"), "error"),
        (returns(response("A:BAD+c1")), "error"),
        (returns(json!({ "BAD": true })), "error"),
        (returns(json!(format!("BAD {}", filler(9000)))), "too_long"),
    ] {
        let mut reply = Some(reply);
        client.summarize_with(move |_| reply.take().unwrap());
        client.chat(2..=11, 100);
        let outcome = client.compact();
        assert_eq!([&outcome["status"], &outcome["source"], &outcome["reason"]], ["fallback", "local", reason]);
        let request = client.prepare();
        assert!(request.text.contains("the good summary") && !request.text.contains("BAD"), "{reason}");
    }
}

#[test]
fn a_summary_longer_than_what_it_replaces_is_refused() {
    let mut client = World::default().open_summarizing(small(json!({ "keepTokens": 0 })));
    client.summarize_with(|_| returns(json!(filler(600))));
    client.chat(1..=5, 100);
    assert_eq!(client.compact()["reason"], "too_long");
}

#[test]
fn the_second_summary_reads_the_first_and_what_that_one_kept() {
    let mut client = World::default().open_summarizing(small(json!({ "keepTokens": 1000 })));
    let summaries = client.summarize_with(|_| returns(json!("first summary")));
    client.chat(1..=6, 280);
    assert_eq!(client.compact()["to"], 5);
    client.chat(7..=10, 400);
    client.compact();
    let second = &summaries.borrow()[1].text;
    let read: Vec<_> = (1..=10).filter(|number| second.contains(&format!("<m{number}>"))).collect();
    assert_eq!((read, second.contains("first summary")), (vec![4, 5, 6, 7, 8], true));
}

#[test]
fn a_model_summary_replaces_a_digest_from_the_original_messages() {
    let world = World::default();
    let mut offline = world.open(small(json!({ "keepTokens": 0 })));
    offline.chat(1..=11, 200);
    assert_eq!(offline.compact()["reason"], "no_summarizer");
    assert_eq!(offline.compact()["status"], "skipped");
    let mut online = world.open_summarizing(json!({}));
    let summaries = online.summarize_with(|_| returns(json!("by a model")));
    assert_eq!(online.compact()["source"], "model");
    assert!(summaries.borrow()[0].text.contains(&format!("<m4> {}", filler(200))));
    assert_eq!((&online.compact()["status"], summaries.borrow().len()), (&json!("skipped"), 1));
}

#[test]
fn the_summariser_may_have_another_model_and_dialect_and_takes_instructions() {
    let summarizer = json!({ "dialect": "openai-chat", "model": "small-local", "window": 2000 });
    let mut client = World::default().open_summarizing(small(json!({ "summarizer": summarizer })));
    let choice = json!({ "message": { "role": "assistant", "content": "done" }, "finish_reason": "stop" });
    let summaries = client.summarize_with(move |_| returns(json!({ "choices": [choice] })));
    client.chat(1..=11, 300);
    assert_eq!(client.ok("compact", json!({ "instructions": "Keep prices." }))["model"], "small-local");
    for request in summaries.borrow().iter() {
        assert!(request.info["dialect"] == "openai-chat" && request.text.contains("Keep prices."));
        assert!(request.tokens() + request.body["max_tokens"].as_u64().unwrap() <= 2000);
    }
}

#[test]
fn the_function_of_send_summarises_unless_that_is_switched_off() {
    for (compaction, purposes) in [(json!({}), "summary turn"), (json!({ "summarizer": false }), "turn")] {
        let mut client = World::default().open(small(compaction));
        let requests = client.summarize_with(|_| returns(response("A:words")));
        client.chat(1..=21, 400);
        client.ok("send", json!({}));
        let mut seen: Vec<_> =
            requests.borrow().iter().map(|it| it.info["purpose"].as_str().unwrap().to_owned()).collect();
        seen.dedup();
        assert_eq!((seen.join(" ").as_str(), client.events_of("text").len()), (purposes, 1));
    }
}

#[test]
fn the_hook_may_supply_the_summary_and_may_fail() {
    for (reply, source) in
        [(returns(json!({ "summary": "mine" })), "model"), (fails(FailureKind::Error, "no"), "local")]
    {
        let args = json!({ "settings": settings(small(json!({}))), "functions": { "beforeCompact": true } });
        let mut client = World::default().open_with(args).unwrap();
        client.chat(1..=21, 400);
        let operation = client.start("prepare", json!({}));
        let hook = &client.waiting[0];
        assert!(hook.callback == Callback::BeforeCompact && hook.args["transcript"].as_str().unwrap().contains("<m1>"));
        client.answer_next(reply);
        assert_eq!(client.request(operation).unwrap().text.contains("mine"), source == "model");
        assert_eq!(client.events_of("compaction-start").len(), 1);
        assert_eq!(client.events_of("compaction-end")[0]["source"], source);
    }
}
