//! What becomes of an option that is wrong, or that nobody offered.

use serde_json::{Value, json};
use turnlog_core::Code;

use crate::support::script::message;
use crate::support::{World, with};

enum Expected {
    /// `invalid_argument` with these words, and nothing written.
    Refused(&'static str),
    /// The command runs, with one warning that has these words.
    Warned(&'static str),
    Silent,
}

use Expected::{Refused, Silent, Warned};

#[track_caller]
fn check(command: &str, options: Value, expected: Expected) {
    let world = World::default();
    let mut client = world.open(json!({}));
    client.play("U:one");
    let required = match command {
        "append" => json!({ "messages": message("U:two") }),
        "runTools" => json!({ "calls": [] }),
        "open" => world.place(json!({})),
        _ => json!({}),
    };
    let before = world.store().clone();
    let operation = client.start(command, with(required, options.clone()));
    let outcome = client.result(operation);
    let warnings: Vec<_> = client.events.iter().filter(|event| event["type"] == "warning").collect();
    match (expected, outcome) {
        (Refused(words), Err(error)) => {
            assert!(error.code == Code::InvalidArgument && error.message.contains(words), "{options}: {error}");
            assert_eq!(*world.store(), before, "{options}");
        }
        (Warned(words), Ok(_)) => {
            let has_words = |warning: &Value| warning["message"].as_str().unwrap().contains(words);
            assert!(matches!(warnings[..], [warning] if has_words(warning)), "{options}: {warnings:?}");
        }
        (Silent, Ok(_)) => assert!(warnings.is_empty(), "{options}: {warnings:?}"),
        (_, outcome) => panic!("{options}: {outcome:?}"),
    }
}

#[test]
fn a_near_miss_is_refused_with_the_right_name() {
    check("append", json!({ "audeince": "user" }), Refused("Write `audience`"));
    check("append", json!({ "Pinned": true }), Refused("Write `pinned`"));
    check("append", json!({ "drop_trailing_duplicate": true }), Refused("Write `dropTrailingDuplicate`"));
    check("append", json!({ "metadata": {} }), Refused("Write `meta`"));
    check("prepare", json!({ "maxTokens": 100 }), Refused("Write `maxOutput`"));
    check("prepare", json!({ "max_completion_tokens": 100 }), Refused("Write `maxOutput`"));
    check("prepare", json!({ "dryrnu": true }), Refused("Write `dryRun`"));
    check("runTools", json!({ "timeout": 5 }), Refused("Write `timeoutMs`"));
    check("send", json!({ "abortSignal": {} }), Refused("Write `signal`"));
    check("setTitle", json!({ "titel": "a" }), Refused("Write `title`"));
    check("open", json!({ "legacy": { "miror": true } }), Refused("Write `mirror`"));
    check(
        "open",
        json!({ "settings": { "tools": [{ "name": "a", "needsApporval": true }] } }),
        Refused("`needsApproval`"),
    );
    check(
        "open",
        json!({ "settings": { "tools": [{ "name": "a", "requiresApproval": true }] } }),
        Refused("`needsApproval`"),
    );
}

#[test]
fn a_setting_is_refused_in_a_call_that_does_not_take_it() {
    check("send", json!({ "system": "Be brief." }), Refused("setting `system`"));
    check("prepare", json!({ "systemPrompt": "Be brief." }), Refused("setting `system`"));
    check("append", json!({ "model": "gpt-5" }), Refused("setting `model`"));
    check("open", json!({ "tools": [] }), Refused("setting `tools`"));
}

#[test]
fn any_other_key_gives_one_warning() {
    check("append", json!({ "traceId": 1, "user": "u1" }), Warned(r#""traceId", "user""#));
    check("append", json!({ "data": 1 }), Warned(r#""data""#));
    check("stats", json!({ "verbose": true }), Warned("`stats`"));
    check("append", json!({ "id": null, "pinned": null }), Silent);
    let mcp_tool =
        json!({ "name": "a", "title": "A", "annotations": {}, "outputSchema": {}, "icons": [], "_meta": {} });
    check("open", json!({ "settings": { "tools": [mcp_tool] } }), Silent);
}

#[test]
fn a_key_that_only_resembles_a_name_is_no_near_miss() {
    check("append", json!({ "message": {} }), Warned(r#""message""#));
    let tool = json!({ "name": "a", "names": ["b"], "description": "A", "descriptor": {}, "active": true, "runs": 0 });
    check("open", json!({ "settings": { "tools": [tool] } }), Silent);
    check("open", json!({ "settings": { "tools": [{ "name": "a", "natvie": {} }] } }), Refused("Write `native`"));
}

#[test]
fn a_wrong_value_is_refused_with_its_place_and_what_would_do() {
    check("append", json!({ "pinned": "yes" }), Refused(r#"`pinned` must be true or false, not "yes""#));
    check("append", json!({ "audience": 1 }), Refused("`audience` must be one of model, user, not 1"));
    check("transcript", json!({ "limit": 0 }), Refused("`limit` must be a whole number above 0"));
    check("transcript", json!({ "after": -1 }), Refused("`after` must be a whole number"));
    check("entries", json!({ "after": u64::MAX }), Refused("`after` must be a whole number"));
    check("runTools", json!({ "calls": [7] }), Refused("`calls[0]` must be a call or its id, not 7"));
    check("rewind", json!({ "to": true }), Refused("`to` must be a `seq` or an id"));
    check("rewind", json!({}), Refused("`to` is missing. Pass a `seq` or an id."));
    check("setTitle", json!({ "title": null }), Refused("`title` is missing. Pass a string."));
    check("open", json!({ "legacy": { "read": "both" } }), Refused("`legacy.read` must be one of log, legacy"));
}

#[test]
fn a_wrong_profile_is_refused_before_the_session_has_a_model() {
    let world = World::default();
    let opened = world.open_with(json!({ "settings": { "profile": { "outputMax": 0 } } }));
    assert_eq!(opened.err().map(|error| error.code), Some(Code::InvalidArgument));
}

#[test]
fn a_whole_number_may_be_written_with_a_fraction_of_zero() {
    check("transcript", json!({ "limit": 26.0 }), Silent);
    check("rewind", json!({ "to": 0.0 }), Silent);
    check("transcript", json!({ "limit": 26.5 }), Refused("`limit` must be a whole number"));
    check("transcript", json!({ "after": 1e300 }), Refused("`after` must be a whole number"));
    let mut client = World::default().open(json!({ "window": 9000.0 }));
    client.play("U:one");
    assert_eq!(client.ok("stats", json!({}))["window"], 9000);
}

#[test]
fn any_two_slips_in_a_long_name_are_caught() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut key = b"dropTrailingDuplicate".to_vec();
        for half in [0..9, 11..19] {
            let at = random.usize(half);
            match random.u8(..4) {
                0 => key.swap(at, at + 1),
                1 => key.insert(at, b'x'),
                2 => key[at] = b'x',
                _ => _ = key.remove(at),
            }
        }
        check("append", json!({ String::from_utf8(key).unwrap(): true }), Refused("Write `dropTrailingDuplicate`"));
    }
}
