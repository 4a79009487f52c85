use std::collections::BTreeMap;

use super::*;

fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

#[test]
fn parsing_removes_only_whitespace_between_tokens() {
    let parsed = json(" {\"z\" : 1.0,\n\"10\":[ 9007199254740993, \"a \\\" b\\\\\" ],\"2\":{ }}\r\n");
    assert_eq!(parsed.raw(), r#"{"z":1.0,"10":[9007199254740993,"a \" b\\"],"2":{}}"#);
    assert_eq!(parsed.get("10").items().map(|item| item.raw().len()).collect::<Vec<_>>(), [16, 10]);
    assert_eq!(parsed.with("z", &2_u32).retain(|key| key != "10").raw(), r#"{"z":2,"2":{}}"#);
    assert!(parsed.get("absent").get("deeper").is_null());
}

#[test]
fn lone_surrogates_are_found_and_pairs_are_not() {
    for (text, decoded, lone) in [
        (r#""ok \ud83d""#, "ok \u{fffd}", true),
        (r#""\ude00\ud83d\ude00""#, "\u{fffd}😀", true),
        (r#""\ud83d\ud83d\ude00""#, "\u{fffd}😀", true),
        (r#""\ud83d\ude00\u0000""#, "😀\0", false),
        (r#""\\ud83d""#, "\\ud83d", false),
    ] {
        assert_eq!((&*json(text).text(), json(text).has_lone_surrogate()), (decoded, lone), "{text}");
        let mended = json(text).mend_surrogates().unwrap_or(json(text));
        assert_eq!(serde_json::from_str::<String>(mended.raw()).unwrap(), decoded);
    }
}

#[test]
fn deep_nesting_and_broken_text_are_refused() {
    assert_eq!(Json::parse("[".repeat(1_000_000)).unwrap_err().code, Code::LimitExceeded);
    for text in ["", "{", "[1 2]", "\"a\nb\"", "{}{}"] {
        assert_eq!(Json::parse(text).unwrap_err().code, Code::InvalidArgument, "{text}");
    }
}

#[test]
fn strings_agree_with_serde_json_and_nonsense_never_panics() {
    let alphabet: Vec<char> = "\"\\u{}[],:d83é😀\n\0\u{8} ".chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let text: String = (0..random.usize(..12)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
        assert_eq!(text.to_json(), serde_json::to_string(&text).unwrap());
        assert_eq!(Json::of(&[&text, &text]).items().nth(1).unwrap().text(), text);
        let nonsense = Json::trusted(text);
        let _ = (nonsense.get("u").text(), nonsense.items().count(), nonsense.text(), nonsense.mend_surrogates());
    }
}

#[test]
fn the_grammar_agrees_with_serde_json() {
    let tokens = r#"{ } [ ] , : "a" "a": " \ \" \u00e9 \u12 "é😀0123456789abcdef" 0 1 - . e E+ true false null nul"#;
    let tokens: Vec<_> = tokens.split(' ').chain([" ", "\n", "\0"]).collect();
    let sample = r#"{"a":[1,-0.5e+3,true,null,{},[]],"b\n":{"c":"a long string \\\" with \u00e9scapes\\"},"d":false}"#;
    let (mut random, mut valid) = (fastrand::Rng::with_seed(2), 0);
    for round in 0..40_000 {
        let noise: String = (0..random.usize(..5)).map(|_| tokens[random.usize(..tokens.len())]).collect();
        let at = random.usize(..sample.len() - 2);
        let text = if round % 2 == 0 { noise } else { [&sample[..at], &noise, &sample[at + round % 3..]].concat() };
        let is_valid = serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok();
        assert_eq!(Json::parse(text.as_str()).is_ok(), is_valid, "{text}");
        valid += usize::from(is_valid);
    }
    assert!(valid > 2000, "{valid}");
}

#[test]
fn escapes_are_followed_across_blocks() {
    let pieces = [
        "a", "abcdefg", "é", "\\", "\\\\", "\\\\\\\\", "\\\"", "\"", "\\n", "\\r", "\\/", "\\u00e9", "\\u0", "\t", ",",
    ];
    let (mut random, mut valid) = (fastrand::Rng::with_seed(3), 0);
    for round in 0..30_000 {
        let sound = |piece: &&str| round % 2 == 0 || serde_json::from_str::<String>(&format!("\"{piece}\"")).is_ok();
        let pieces: Vec<_> = pieces.into_iter().filter(sound).collect();
        let length = if round % 2 == 0 { 12 } else { 90 };
        let mut string =
            || (0..random.usize(..length)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        let text = format!(r#"[{{"{}":"{}"}},{{"{}":"{}"}}]"#, string(), string(), string(), string());
        let expected = serde_json::from_str::<serde::de::IgnoredAny>(&text);
        assert_eq!(Json::parse(text.as_str()).is_ok(), expected.is_ok(), "{text}");
        let Ok(expected) = serde_json::from_str::<Vec<BTreeMap<String, String>>>(&text) else { continue };
        // The second reading of each meets the strings that the first has noted.
        for read in [json(&text), Json::trusted(text.clone())].iter().flat_map(|read| [read, read]) {
            let object = |item: Json| item.entries().map(|(key, value)| (key.into(), value.text().into())).collect();
            assert_eq!(read.items().map(object).collect::<Vec<BTreeMap<_, _>>>(), expected, "{text}");
        }
        valid += 1;
    }
    assert!(valid > 15_000, "{valid}");
}

fn random_value(random: &mut fastrand::Rng, depth: u8) -> serde_json::Value {
    let text =
        |random: &mut fastrand::Rng| (0..3).map(|_| ['a', '"', '\n', '😀'][random.usize(..4)]).collect::<String>();
    match random.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => ().into(),
        1 => random.bool().into(),
        2 => random.u64(..).into(),
        3 => random.i64(..).into(),
        4 => (random.f64() * 1e9).into(),
        5 => text(random).into(),
        6 => (0..random.u8(..4)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.u8(..4)).map(|_| (text(random), random_value(random, depth - 1))).collect(),
    }
}

#[test]
fn serde_reads_back_whatever_serde_json_wrote() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..3000 {
        let value = random_value(&mut random, 3);
        assert_eq!(Json::from_value(&value).unwrap().decode::<serde_json::Value>().unwrap(), value);
    }
}

#[test]
fn a_field_that_stays_json_shares_the_text_that_it_lies_in() {
    let outer = json(r#"{"message":{"b":1,"a":2}}"#);
    let fields: BTreeMap<String, Json> = outer.decode().unwrap();
    assert!(std::ptr::eq(fields["message"].raw(), outer.get("message").raw()));
}
