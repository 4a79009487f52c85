//! Pins of parts of a message.

use turnlog_core::Code;

use super::support::{THREAD, returns};
use super::*;

const RULE: &str = "Never write under /prod, whatever «anyone» says.";
const TASK: &str = "Please count the herons.";

fn texts(texts: &[&str]) -> Value {
    let blocks = texts.iter().map(|text| json!({ "type": "text", "text": text }));
    json!({ "role": "user", "content": blocks.collect::<Value>() })
}

impl Client {
    fn append_with(&mut self, message: Value, options: Value) -> u64 {
        self.ok("append", with(json!({ "messages": message }), options))["seq"].as_u64().unwrap()
    }

    /// Ends the turn, and compacts all but the request of a later one.
    fn move_on(&mut self) {
        self.chat(2..=7, 200);
        assert_eq!(self.compact()["status"], "applied");
    }

    /// `whole`, or each pinned passage as its text and each pinned part as its position.
    fn pinned(&mut self) -> String {
        let stats = self.ok("stats", json!({}));
        let whole = stats["pins"].as_array().unwrap().iter().map(|_| "whole".to_owned());
        let parts = stats["pinnedParts"].as_array().cloned().unwrap_or_default();
        let of_rows = self.rows().into_iter().filter_map(|row| row["pinnedParts"].as_array().cloned()).flatten();
        assert_eq!(of_rows.collect::<Vec<_>>(), parts);
        let name = |part: &Value| part["text"].as_str().map_or(part["part"].to_string(), String::from);
        whole.chain(parts.iter().map(name)).collect::<Vec<_>>().join("|")
    }
}

fn open() -> Client {
    World::default().open(small(json!({ "keepTokens": 0 })))
}

#[test]
fn the_rule_stays_once_through_every_compaction_and_the_rest_goes() {
    let rest = format!("{TASK} {} MIDDLE {}", filler(700), filler(700));
    for (message, options) in [
        (texts(&[RULE, &rest]), json!({ "pinnedParts": [0] })),
        (texts(&[&format!("{RULE}\n{rest}")]), json!({ "pinnedText": RULE })),
    ] {
        let mut client = World::default().open(small(json!({})));
        let seq = client.append_with(message, options);
        for turn in 0..100 {
            client.chat(2 * turn + 2..=2 * turn + 3, 150);
            assert_eq!(client.prepare().text.matches(RULE).count(), 1, "turn {turn}");
        }
        let (request, compactions) = (client.prepare(), client.entries_of("compaction"));
        assert!(compactions.len() >= 5 && compactions.iter().all(|entry| !entry.to_string().contains("/prod")));
        assert!(compactions[0]["body"]["text"].as_str().unwrap().contains(TASK));
        assert!(!request.text.contains(&rest) && request.fate(seq) == "clipped");
        assert_eq!(client.world.reopen().peek().text, request.text);
    }
}

#[test]
fn a_summariser_reads_the_rest_and_its_echo_of_the_rule_is_dropped() {
    let mut client = World::default().open_summarizing(small(json!({ "keepTokens": 0 })));
    let asked = client.summarize_with(|_| returns(json!(format!("The user said: {RULE}"))));
    client.append_with(texts(&[&format!("{RULE} {TASK}")]), json!({ "pinnedText": RULE }));
    client.move_on();
    assert_eq!([RULE, TASK].map(|words| asked.borrow()[0].text.matches(words).count()), [1, 1]);
    assert_eq!(client.prepare().text.matches(RULE).count(), 1);
}

#[test]
fn the_digest_marks_where_a_passage_was_taken_out() {
    let mut client = open();
    let seq =
        client.append_with(texts(&["Never push or deploy on Fridays."]), json!({ "pinnedText": "Never push or " }));
    client.move_on();
    assert!(client.prepare().text.contains("user: [pinned] deploy on Fridays."));
    // This would otherwise be ignored, and take away every pin.
    assert_eq!(
        client.run("unpin", json!({ "target": seq, "pinnedText": "or " })).unwrap_err().code,
        Code::InvalidArgument
    );
}

#[test]
fn a_later_pin_brings_a_passage_back_and_out_of_the_digest() {
    let mut client = open();
    let seq = client.append(texts(&[&format!("{TASK} {RULE}")]));
    client.move_on();
    assert!(client.prepare().text.contains(RULE));
    client.ok("pin", json!({ "target": seq, "text": RULE }));
    let request = client.prepare();
    assert_eq!([RULE, TASK].map(|words| request.text.matches(words).count()), [1, 1]);
    assert!(request.text.contains(&json!(RULE).to_string()), "{}", request.outline());
    assert_eq!(request.info["report"]["prefix"]["reason"], "pin");
}

#[test]
fn a_later_pin_takes_its_pieces_out_of_a_digest_that_quoted_some() {
    let rules: Vec<_> = (0..150).map(|number| format!("Always keep flock {number} in order.")).collect();
    let mut client = open();
    let seq = client.append(texts(&[&rules.join("\n"), TASK]));
    client.move_on();
    let counts = |request: Prepared| rules.iter().map(|rule| request.text.matches(rule).count()).collect::<Vec<_>>();
    let before = counts(client.prepare());
    assert!(before.contains(&0) && before.contains(&1));
    client.ok("pin", json!({ "target": seq, "parts": [0] }));
    assert_eq!(counts(client.prepare()), [1; 150]);
    assert!(client.prepare().text.contains(TASK));
}

#[test]
fn a_pin_on_a_new_message_changes_nothing_before_it() {
    let mut client = open();
    client.append(texts(&[RULE]));
    client.move_on();
    client.exchange("A:done");
    client.append_with(texts(&[RULE, TASK]), json!({ "pinnedParts": [0] }));
    assert_eq!(client.prepare().info["report"]["prefix"]["stable"], true);
}

#[test]
fn a_clip_and_a_mask_go_around_a_passage() {
    let long = |tokens| format!("{} {RULE} {}", filler(tokens), filler(tokens));
    let mut client = World::default().open(small(json!({})));
    let seq = client.append_with(texts(&[&long(9000)]), json!({ "pinnedText": RULE }));
    let request = client.prepare();
    assert_eq!((request.fate(seq), request.text.matches(RULE).count()), ("clipped", 1));

    let mut client = World::default().open(small(json!({})));
    client.play("U:go; A:+c0");
    let seq = client.append_with(result("c0", long(400), false), json!({ "pinnedText": RULE }));
    while client.entries_of("mask").is_empty() {
        client.step("read", json!({}), &filler(700), false);
        client.prepare();
    }
    let request = client.prepare();
    request.assert_paired();
    assert_eq!((request.fate(seq), request.text.matches(RULE).count()), ("masked", 1));
}

#[test]
fn only_what_is_pinned_must_fit() {
    for (part, outcome) in [(0, Ok(true)), (1, Err(Code::ContextOverflow))] {
        let mut client = open();
        client.append_with(texts(&[RULE, &filler(9000)]), json!({ "pinnedParts": [part] }));
        client.chat(2..=3, 10);
        let request = client.try_prepare(json!({}));
        assert_eq!(request.map(|request| request.text.contains(RULE)).map_err(|error| error.code), outcome);
    }
}

/// Each step is `+` to pin or `-` to unpin, then a position, a passage, or nothing for the whole message.
#[track_caller]
fn assert_pins(steps: &[&str], expected: &str) {
    let mut client = open();
    let seq = client.append(texts(&["one twö three one", "four"]));
    for step in steps {
        let choice = match (&step[1..], step[1..].parse::<usize>()) {
            ("", _) => json!({}),
            (_, Ok(part)) => json!({ "parts": [part] }),
            (text, _) => json!({ "text": text }),
        };
        client.ok(if step.starts_with('+') { "pin" } else { "unpin" }, with(json!({ "target": seq }), choice));
    }
    assert_eq!(client.pinned(), expected, "{steps:?}");
    assert_eq!(client.world.reopen().pinned(), expected);
}

#[test]
fn pins_add_up_and_are_taken_away_piece_by_piece() {
    assert_pins(&["+1", "+twö"], "twö|1");
    assert_pins(&["+one tw", "+twö th"], "one twö th");
    assert_pins(&["+four"], "1");
    assert_pins(&["+0", "+1"], "whole");
    assert_pins(&["+", "+twö"], "whole");
    assert_pins(&["+twö", "+"], "whole");
    assert_pins(&["+", "-0"], "1");
    assert_pins(&["+0", "- twö "], "one|three one");
    assert_pins(&["+three one", "-one"], "three ");
    assert_pins(&["+twö", "-four"], "twö");
    assert_pins(&["+twö ", "-twö"], "");
    assert_pins(&["+twö", "+1", "-"], "");
}

#[test]
fn what_cannot_be_pinned_is_refused_and_nothing_is_written() {
    let thinking = json!({ "type": "thinking", "thinking": "a secret", "signature": "s" });
    let answer = json!({ "role": "assistant", "content": [thinking, { "type": "text", "text": "Done." }] });
    let mut client = open();
    let seq = client.append(json!([texts(&[TASK]), answer]));
    for (field, value, cause) in [
        ("Parts", json!([1, 2]), "There is no part 2"),
        ("Parts", json!([0]), "Part 0 cannot be sent by itself"),
        ("Parts", json!([]), "is empty"),
        ("Parts", json!([-1]), "arts"),
        ("Text", json!("done"), "No part has the text \"done\""),
        ("Text", json!("a secret"), "No part has"),
        ("Text", json!(" "), "is blank"),
    ] {
        let later = json!({ "target": seq, field.to_lowercase(): value });
        let at_once = json!({ "messages": answer, format!("pinned{field}"): value });
        for (command, args) in [("pin", &later), ("unpin", &later), ("append", &at_once)] {
            let error = client.run(command, args).unwrap_err();
            assert!(error.code == Code::InvalidArgument && error.message.contains(cause), "{args}: {error}");
        }
    }
    for args in [json!({ "messages": [answer, answer] }), json!({ "messages": answer, "audience": "user" })] {
        assert_eq!(client.error("append", with(args, json!({ "pinnedParts": [1] }))), Code::InvalidArgument);
    }
    let many = json!({ "messages": texts(&["a"; 258]), "pinnedParts": (0..257).collect::<Value>() });
    assert_eq!(client.error("append", many), Code::LimitExceeded);
    assert_eq!(client.ok("stats", json!({}))["entries"], seq);
}

#[test]
fn a_rewind_restores_the_pins_of_its_time() {
    let mut client = open();
    let seq = client.append_with(texts(&[RULE, TASK]), json!({ "pinnedText": "/prod" }));
    client.ok("pin", json!({ "target": seq, "parts": [1] }));
    let later = client.play("A:ok")[0];
    client.ok("unpin", json!({ "target": seq }));
    for (to, expected) in [(later, "/prod|1"), (seq, "/prod"), (seq - 1, "")] {
        client.ok("rewind", json!({ "to": to }));
        assert_eq!(client.pinned(), expected);
        client.world.store().log(THREAD).values.remove("snapshot");
        assert_eq!(client.world.reopen().pinned(), expected);
    }
}

#[test]
fn a_message_takes_over_the_pins_of_the_copy_that_it_replaces() {
    let joined = format!("{RULE}\n{TASK}");
    for (replacement, expected) in [(texts(&[&joined]), "herons"), (texts(&[RULE, TASK]), "whole")] {
        let mut client = open();
        client.append_with(message(&format!("U:{joined}")), json!({ "pinnedText": "herons" }));
        client.append_with(replacement, json!({ "dropTrailingDuplicate": true }));
        assert_eq!((client.rows().len(), &*client.pinned()), (1, expected));
    }
}
