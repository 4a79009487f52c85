use turnlog_core::Code;

use super::support::returns;
use super::support::script::response;
use super::*;

#[test]
fn a_call_and_its_results_stay_on_one_side_of_every_cut() {
    let (long, mut kept_counts) = (filler(150), Vec::new());
    for keep in (0..2000).step_by(40) {
        let mut client = World::default().open(small(json!({ "keepTokens": keep })));
        let seqs = client.play(&format!("U:{long}; A:{long}+c1+c2; R:c1={long}; R:c2={long}; A:{long}; U:next"));
        client.compact();
        let request = client.prepare();
        request.assert_paired();
        assert!(seqs[2..4].iter().all(|seq| request.fate(*seq) == request.fate(seqs[1])), "keep {keep}");
        kept_counts.push(seqs.iter().filter(|seq| request.fate(**seq) == "shown").count());
    }
    kept_counts.dedup();
    assert_eq!(kept_counts, [1, 2, 5, 6]);
}

/// Compacts the steps with room to keep two that have a `*`, which stands for a long text. The cut must fall at `|`.
#[track_caller]
fn assert_cut(steps: &str, pinned: Option<usize>) {
    let mut client = World::default().open(small(json!({ "keepTokens": 1100 })));
    let (before, after) = steps.split_once(" | ").unwrap();
    let seqs = client.play(&format!("{before}; {after}").replace('*', &filler(320)));
    if let Some(at) = pinned {
        client.ok("pin", json!({ "target": seqs[at] }));
    }
    assert_eq!(client.compact()["to"], seqs[before.split("; ").count()] - 1, "{steps}");
}

#[test]
fn the_cut_is_the_earliest_that_is_allowed_and_keeps_no_more_than_asked() {
    assert_cut("U:*; A:*; U:* | A:*; U:*; A:yes; U:go", None);
    // A pin and the user's request stay anyway, so they cost the tail nothing.
    assert_cut("U:*; A:* | U:*; A:*; U:*; A:yes; U:go", Some(4));
    assert_cut("U:*; A:* | U:*; A:*; U:*", None);
    // Both results would fit, but not their calls.
    assert_cut("U:*; A:*+c1+c2; R:c1=*; R:c2=* | A:yes; U:go", None);
    // The model has yet to see these results, so they stay although they are more.
    assert_cut("U:*; A:*; U:go | A:*+c1+c2; R:c1=*; R:c2=*", None);
}

#[test]
fn a_tool_loop_is_compacted_inside_its_turn_and_keeps_the_request() {
    let mut client = World::default().open(small(json!({})));
    let task = format!("Rename every module.\n  Keep  this   spacing. {}", filler(200));
    client.append(json!({ "role": "user", "content": task }));
    for round in 0..100 {
        let request = client.prepare();
        assert!(request.tokens() <= 7000);
        request.assert_paired();
        assert_eq!(request.outline().matches(&task).count(), 1, "round {round}");
        client.play(&format!("A:{}+c{round}; R:c{round}={}", filler(40), filler(300)));
    }
    assert!(!client.entries_of("compaction").is_empty());
    assert_eq!(client.prepare().text, client.world.reopen().peek().text);
}

#[test]
fn a_fixed_part_that_cannot_fit_gives_the_numbers_and_costs_no_call() {
    let world = World::default();
    for _ in 0..2 {
        let mut client = world.open_summarizing(with(small(json!({})), json!({ "system": filler(7500) })));
        client.chat(1..=3, 50);
        let error = client.try_prepare(json!({})).unwrap_err();
        let details: Value = serde_json::from_str(&error.details.clone().unwrap()).unwrap();
        assert_eq!((error.code, &details["limit"]), (Code::ContextOverflow, &json!(7000)));
        assert!(details["fixed"].as_u64() > Some(7000) && error.message.contains(&details["fixed"].to_string()));
        assert!(client.waiting.is_empty() && client.entries_of("compaction").is_empty());
    }
}

#[test]
fn a_pin_is_in_every_request_once_and_word_for_word() {
    const RULE: &str = "Never write under /prod";
    let world = World::default();
    let mut client = world.open_summarizing(small(json!({})));
    client.ok("append", json!({ "messages": message(&format!("U:{RULE}")), "pinned": true }));
    let mut answers = ["work continued", "", "The user said: Never write under /prod."].into_iter().cycle();
    let summaries = client.summarize_with(move |_| returns(json!(answers.next())));
    for turn in 0..200 {
        client.chat(2 * turn + 2..=2 * turn + 3, 60);
        assert_eq!(client.prepare().text.matches(RULE).count(), 1, "turn {turn}");
    }
    assert!(client.entries_of("compaction").len() >= 5);
    assert!(summaries.borrow().iter().all(|request| request.text.matches(RULE).count() == 1));
    assert_eq!(world.reopen().prepare().text.matches(RULE).count(), 1);
}

#[test]
fn pinning_brings_back_what_was_compacted() {
    let mut client = World::default().open(small(json!({ "keepTokens": 0 })));
    let seqs = client.play(&format!("U:use tabs; A:+c1; R:c1=port is 8443 {}", filler(300)));
    client.chat(2..=9, 100);
    client.compact();
    for target in [seqs[0], seqs[2]] {
        client.ok("pin", json!({ "target": target }));
    }
    let request = client.prepare();
    request.assert_paired();
    assert_eq!(["use tabs", "port is 8443"].map(|words| request.text.matches(words).count()), [1, 1]);
    client.ok("unpin", json!({ "target": seqs[2] }));
    assert!(!client.prepare().text.contains("port is 8443"));
}

#[test]
fn pins_beyond_the_window_are_an_error() {
    let mut client = World::default().open(small(json!({})));
    client.ok("append", json!({ "messages": message(&format!("U:{}", filler(9000))), "pinned": true }));
    client.chat(2..=3, 10);
    let error = client.try_prepare(json!({})).unwrap_err();
    assert!(serde_json::from_str::<Value>(&error.details.clone().unwrap()).unwrap()["pinned"].as_u64() > Some(7000));
    assert!(client.entries_of("mask").is_empty());
}

fn screenshots(client: &mut Client, numbers: std::ops::Range<usize>, bytes: usize) {
    for number in numbers {
        let data = format!("iVBORw0KGgo{number:05}{}", "A".repeat(bytes));
        let image =
            json!([{ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": data } }]);
        let id = format!("s{number}");
        client.append(json!([call(&id, "screenshot", json!({})), result(&id, image, false)]));
    }
}

#[test]
fn old_media_goes_in_one_step_when_bytes_run_out_before_tokens() {
    let limits = json!({ "window": 1_000_000, "profile": { "bodyBytesMax": 2_000_000 } });
    let mut client = World::default().open_summarizing(limits);
    client.play("U:watch the screen");
    screenshots(&mut client, 0..40, 80_000);
    let request = client.prepare();
    assert!(request.text.len() <= 1_100_000 && request.text.contains("iVBORw0KGgo00039"));
    assert!(request.text.contains("[image/png removed to save room; it is in entry #5]"));
    assert_eq!((client.entries_of("mask").len(), request.fate(5)), (1, "masked"));

    let refusal =
        json!({ "error": { "status": 413, "message": "Request exceeds the maximum allowed number of bytes" } });
    assert_eq!(client.ok("recover", refusal)["retry"], true);
    assert!(client.prepare().text.len() < request.text.len() * 7 / 10);

    let summaries = client.summarize_with(|_| returns(json!("watched")));
    assert_eq!(client.compact()["source"], "model");
    assert!(summaries.borrow().iter().all(|request| !request.text.contains("iVBOR")));
}

#[test]
fn text_alone_is_held_to_the_byte_limit() {
    let mut client = World::default().open(json!({ "profile": { "bodyBytesMax": 30_000 } }));
    client.chat(1..=41, 300);
    assert!(client.prepare().text.len() <= 30_000);
    assert_eq!(client.entries_of("compaction")[0]["body"]["trigger"], "bytes");
}

#[test]
fn each_request_extends_the_last_but_at_rare_recorded_masks() {
    let world = World::default();
    let mut client = world.open(json!({ "window": 32_000, "maxOutput": 1000 }));
    let mut breaks = Vec::new();
    for turn in 0..50 {
        client.play(&format!("U:look at {turn}; A:+c{turn}; R:c{turn}={}", filler(1200)));
        let request = client.prepare();
        assert_eq!(world.reopen().peek().text, request.text);
        let prefix = &request.info["report"]["prefix"];
        breaks.extend((prefix["stable"] == false).then(|| (prefix["reason"].clone(), prefix["seq"].clone())));
        client.ok("appendResponse", json!({ "response": response("A:seen") }));
    }
    let masks: Vec<_> = client.entries_of("mask").iter().map(|mask| (json!("mask"), mask["seq"].clone())).collect();
    assert!(breaks == masks && (1..=4).contains(&masks.len()), "{breaks:?} {masks:?}");
    assert!(client.prepare().text.contains("[Output removed to save room: read c0 → ok. It is in entry #5.]"));
    assert_eq!(client.events_of("mask")[0]["masked"][0], 5);
}

#[test]
fn a_tool_can_be_exempt_from_masks() {
    let mut client = World::default().open(small(json!({ "tools": { "skill": { "mask": false } } })));
    client.play("U:go");
    let kept = client.step("skill", json!({}), &filler(200), false);
    let masked: Vec<_> =
        (0..8).map(|_| client.step("bash", json!({ "command": "make" }), &filler(800), true)).collect();
    let request = client.prepare();
    assert_eq!((request.fate(kept), request.fate(masked[0])), ("shown", "masked"));
    assert!(request.text.contains("bash make → failed: "));
}

#[test]
fn an_oversized_message_keeps_its_head_and_tail() {
    let huge = format!("FIRST {} LAST", "naïve 日本語 😀 ".repeat(20_000));
    let write = call("c1", "write", json!({ "path": "a.txt", "content": huge }));
    for (messages, clipped) in [
        (json!([message(&format!("U:{huge}"))]), 3),
        (json!([message("U:read it"), message("A:+c1"), result("c1", huge.clone(), false)]), 5),
        (json!([message("U:write it"), write, message("R:c1")]), 4),
    ] {
        let mut client = World::default().open(small(json!({})));
        client.append(messages);
        let request = client.prepare();
        request.assert_paired();
        assert!((2000..=7000).contains(&request.tokens()), "{}", request.tokens());
        assert!(["FIRST", "LAST", &format!("entry #{clipped}")].iter().all(|words| request.text.contains(words)));
        assert_eq!(request.fate(clipped), "clipped");
        assert_eq!(client.world.reopen().prepare().text, request.text);
    }
}

#[test]
fn a_dry_run_fits_as_a_real_one_would_and_writes_nothing() {
    let mut client = World::default().open(small(json!({})));
    client.chat(1..=41, 300);
    client.play(&format!("A:+c1; R:c1={}", filler(20_000)));
    let written = client.world.store().bytes_written;
    let dry = client.peek();
    assert!(dry.tokens() <= 7000 && client.events.is_empty());
    assert_eq!(client.world.store().bytes_written, written);
    assert_eq!(client.prepare().text, dry.text);
}

#[test]
fn with_compaction_off_a_long_history_is_an_error_until_it_is_asked_for() {
    let mut client = World::default().open(small(json!(false)));
    client.chat(1..=41, 300);
    assert_eq!(client.try_prepare(json!({})).unwrap_err().code, Code::ContextOverflow);
    assert_eq!(client.compact()["status"], "applied");
    assert!(client.prepare().tokens() <= 7000);
}

#[test]
fn a_backlog_beyond_memory_is_covered_and_its_request_found() {
    let mut client = World::default().open(small(json!({})));
    client.play("U:the one\nand only task");
    client.step("edit", json!({ "path": "early.rs" }), "ok", false);
    let output = "x ".repeat(100_000);
    for _ in 0..50 {
        client.step("read", json!({ "path": "big.log" }), &output, false);
    }
    let request = client.prepare();
    request.assert_paired();
    assert!(request.tokens() <= 7000 && request.text.contains("early.rs"));
    assert_eq!(request.outline().matches("the one\nand only task").count(), 1);
}

#[test]
fn the_callers_count_decides_in_place_of_the_estimate() {
    for (bytes_per_token, messages, is_compacted) in [(1, 9, true), (20, 41, false)] {
        let args = json!({ "settings": settings(small(json!({}))), "functions": { "countTokens": true } });
        let mut client = World::default().open_with(args).unwrap();
        client.summarize_with(move |request| returns(json!(request.text.len() / bytes_per_token)));
        client.chat(1..=messages, 300);
        let request = client.prepare();
        assert!(request.tokens() <= 7000 && request.tokens() == (request.text.len() / bytes_per_token) as u64);
        assert_eq!(request.fate(4) == "summarized", is_compacted);
    }
}

#[test]
fn wrong_options_are_refused_by_name() {
    for (compaction, name) in [
        (json!({ "keepToken": 1 }), "keepToken"),
        (json!({ "threshold": 85 }), "compaction.threshold"),
        (json!({ "summarizer": { "dialect": "x" } }), "compaction.summarizer.dialect"),
        (json!({ "tools": { "save": { "changes": 1 } } }), "compaction.tools.save.changes"),
    ] {
        let error = World::default().open_with(json!({ "settings": settings(small(compaction)) })).err().unwrap();
        assert!(error.code == Code::InvalidArgument && error.message.contains(name), "{error}");
    }
}
