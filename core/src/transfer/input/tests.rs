use super::{DOCUMENT_BYTES_MAX, Fragment, Splitter};

fn fragments(bytes: &[u8], chunk_bytes: usize) -> Vec<String> {
    let mut splitter = Splitter::default();
    let mut out = Vec::new();
    for chunk in bytes.chunks(chunk_bytes).map(Some).chain([None]) {
        splitter.push(chunk).unwrap();
        out.extend(std::iter::from_fn(|| splitter.next()).map(|(line, fragment)| match fragment {
            Fragment::Value(json) => json.raw().to_owned(),
            Fragment::Open(_) => "open".into(),
            Fragment::Close(tail) => format!("close{}", tail.get("model").text()),
            Fragment::Lost(_) => format!("lost@{line}"),
            Fragment::Mended(_) => format!("mended@{line}"),
        }));
    }
    out
}

/// The result may not depend on where the input is cut.
#[track_caller]
fn check(bytes: impl AsRef<[u8]>, expected: &str) {
    for chunk_bytes in [1, 2, 3, 7, 1 << 20] {
        assert_eq!(fragments(bytes.as_ref(), chunk_bytes).join(" "), expected, "in chunks of {chunk_bytes}");
    }
}

#[test]
fn layout_and_encoding_change_nothing() {
    let expected = r#"{"a":"é😀"} {"b":[1,2]}"#;
    let text = "{\"a\":\"é😀\"}\n{\"b\":[1,2]}";
    check(text, expected);
    check(format!("\u{feff}{}\r\n\r\n", text.replace('\n', "\r\n\r\n\u{feff}")), expected);
    check(text.replace('\n', "\r"), expected);
    check(text.replace('\n', ""), expected);
    check("{\n  \"a\": \"é😀\"\n}\n{\n  \"b\": [\n    1,\n    2\n  ]\n}\n", expected);
    for mark in ["", "\u{feff}"] {
        let units: Vec<u16> = format!("{mark}{text}").encode_utf16().collect();
        check(units.iter().flat_map(|unit| unit.to_le_bytes()).collect::<Vec<_>>(), expected);
        check(units.iter().flat_map(|unit| unit.to_be_bytes()).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn bytes_that_are_not_utf8_are_read_and_reported() {
    check(b"{\"a\":\"caf\xe9 \x80\"}\n", r#"mended@1 {"a":"café €"}"#);
    check(b"{}\n{\"a\":\"\xc3\xa9\xff\"}\n", "{} mended@2 {\"a\":\"é\u{fffd}\"}");
    check(b"{\"a\":\"\x81 \x93 \x9f\"}", "mended@1 {\"a\":\"\u{81} “ Ÿ\"}");
}

#[test]
fn a_lone_surrogate_in_utf16_becomes_its_escape() {
    let units = r#"{"a":""#.encode_utf16().chain([0xd83d]).chain(r#""}"#.encode_utf16());
    check(units.flat_map(u16::to_le_bytes).collect::<Vec<_>>(), r#"{"a":"\ud83d"}"#);
}

#[test]
fn a_damaged_line_costs_only_itself() {
    for torn in [r#"{"a":"cut"#, r#"{"a":"#, r#"{"a":[1,"#, r#"{"a":tru}"#, "Warning: text", "\0\0\0", "}"] {
        check(format!("{{\"n\":1}}\n{torn}\n{{\"n\":2}}\n{{\"n\":3}}\n"), r#"{"n":1} lost@2 {"n":2} {"n":3}"#);
        check(format!("{{\"n\":1}}\n{torn}"), r#"{"n":1} lost@2"#);
    }
    check("{}\nnoise\n\nmore noise\n{}", "{} lost@2 lost@4 {}");
}

#[test]
fn a_record_that_follows_a_torn_one_on_its_line_is_saved() {
    check("{\"a\":\"cu{\"n\":{\"m\":1}}\n{}", r#"lost@1 {"n":{"m":1}} {}"#);
    check("{}\n\0\0\0{\"n\":1}\n", r#"{} lost@2 {"n":1}"#);
}

#[test]
fn a_damaged_item_costs_only_itself() {
    check("[\n  {\n    \"a\": \"cut\n  },\n  {\n    \"n\": 1\n  },\n]", r#"open lost@2 {"n":1} close"#);
    check(r#"[{"role":1},{"role":"a"b"},{"role":2}]"#, r#"open {"role":1} lost@1 {"role":2} close"#);
    check(r#"[{"role":"\x"},{"n":2}]"#, r#"open lost@1 {"n":2} close"#);
    check("[{\"role\":1},{\"role\":\"cu\n[{\"role\":2}]", r#"open {"role":1} lost@1 close open {"role":2} close"#);
    check(r#"[{"n":1}"#, r#"open {"n":1} lost@1 close"#);
}

#[test]
fn a_document_that_is_cut_short_gives_its_whole_messages() {
    check(r#"{"model":"m","messages":[{"n":1},{"n":"cu"#, r#"open {"n":1} lost@1 close"#);
}

#[test]
fn a_long_document_is_streamed_with_the_fields_after_its_list() {
    let item = format!(r#"{{"text":"{}"}}"#, "x".repeat(1000));
    let count = 3 * DOCUMENT_BYTES_MAX / item.len();
    let text = format!(r#"{{"messages":[{}],"model":"-m"}}"#, vec![item; count].join(","));
    let fragments = fragments(text.as_bytes(), 1 << 16);
    assert_eq!((fragments.len(), &*fragments[0], &*fragments[count + 1]), (count + 2, "open", "close-m"));
}

#[test]
fn any_bytes_are_read_to_their_end_with_every_list_closed() {
    let mut random = fastrand::Rng::with_seed(1);
    let tokens =
        ["{", "}", "[", "]", "\"", "\\", ",", ":", "\n", " ", "\"messages\":[", "{\"role\":", "1", "é", "\u{feff}"];
    for _ in 0..5000 {
        let text: String = (0..random.usize(..40)).map(|_| tokens[random.usize(..tokens.len())]).collect();
        let fragments = fragments(text.as_bytes(), random.usize(1..20));
        let count = |word| fragments.iter().filter(|fragment| *fragment == word).count();
        assert_eq!(count("open"), count("close"), "{text:?}");
    }
}
