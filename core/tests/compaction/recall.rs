use turnlog_core::Code;

use super::*;

fn found(client: &mut Client, text: &str) -> Vec<u64> {
    let hits = client.ok("search", json!({ "text": text }));
    hits["hits"].as_array().unwrap().iter().map(|hit| hit["seq"].as_u64().unwrap()).collect()
}

#[test]
fn search_finds_text_as_it_was_written_whatever_its_case_or_escaping() {
    let mut client = World::default().open(json!({}));
    for (json_text, queries) in [
        (r#"parseConfigFile"#, &["PARSEconfig", "gF"][..]),
        (r#"say \"hi\"\nthen C:\\tmp"#, &["\"hi\"\nthen", "c:\\TMP", "\\"]),
        (r#"\u4f60\u597d a\/b \u003cdiv\u003e"#, &["你好", "a/b", "<div>"]),
        (r#"ПРИВЕТ İzmir ΟΔΟΣ 世界 😀"#, &["привет", "İZMIR", "οδος", "世界", "😀"]),
    ] {
        let appended = client.run("append", format!(r#"{{"messages":{{"role":"user","content":"{json_text}"}}}}"#));
        let seq = appended.unwrap()["seq"].as_u64().unwrap();
        queries.iter().for_each(|query| assert_eq!(found(&mut client, query), [seq], "{query}"));
    }
    assert_eq!(found(&mut client, "content"), [0; 0]);
    assert_eq!(client.error("search", json!({ "text": " " })), Code::InvalidArgument);
}

#[test]
fn search_pages_through_compacted_and_spilled_entries_but_not_rewound_ones() {
    let world = World::default();
    world.store().value_bytes = Some(16_384);
    let mut client = world.open(small(json!({})));
    let mut seqs: Vec<_> = (0..300).map(|_| client.play("U:a needle; A:hay")[0]).collect();
    seqs.push(client.step("read", json!({}), &format!("{} needle", filler(9000)), false));
    client.compact();
    let to = client.play("A:hay; U:undone needle")[0];
    client.ok("rewind", json!({ "to": to }));
    let (mut paged, mut before) = (Vec::new(), Value::Null);
    while paged.is_empty() || !before.is_null() {
        let page = client.ok("search", json!({ "text": "needle", "limit": 70, "before": before }));
        paged.extend(page["hits"].as_array().unwrap().iter().map(|hit| hit["seq"].as_u64().unwrap()));
        before = page["before"].clone();
    }
    paged.reverse();
    assert_eq!(paged, seqs);
}

#[test]
fn search_misses_and_repeats_nothing_where_it_reads_a_long_log_in_halves() {
    let mut client = World::default().open(json!({}));
    let last = client.append((0..3000).map(|_| json!({ "role": "user", "content": "a needle" })).collect());
    for limit in [700, 1000, 5000] {
        let (mut paged, mut before) = (Vec::new(), Value::Null);
        while paged.is_empty() || !before.is_null() {
            let page = client.ok("search", json!({ "text": "needle", "limit": limit, "before": before }));
            paged.extend(page["hits"].as_array().unwrap().iter().map(|hit| hit["seq"].as_u64().unwrap()));
            before = page["before"].clone();
        }
        assert_eq!(paged, (last - 2999..=last).rev().collect::<Vec<_>>(), "{limit}");
    }
}

#[test]
fn read_gives_a_whole_entry_in_pages() {
    let mut client = World::default().open(json!({}));
    let whole = "aé😀 ".repeat(5000);
    let seq = client.step("read", json!({}), &whole, false);
    let (mut text, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let page = client.ok("read", json!({ "seq": seq, "offset": offset }));
        text += page["text"].as_str().unwrap();
        offset = page["next"].clone();
    }
    assert_eq!(text, whole);
    assert_eq!(client.error("read", json!({ "seq": seq + 1 })), Code::UnknownEntry);
}

#[test]
fn the_model_can_recall_what_it_once_saw_and_nothing_else() {
    let mut client = World::default().open(with(small(json!({})), json!({ "recall": true })));
    let seq = client.play(&format!("U:go; A:+c1; R:c1=the door code is 4711 {}", filler(5000)))[2];
    let private =
        client.ok("append", json!({ "messages": message("U:private door"), "audience": "user" }))["seq"].clone();
    client.chat(2..=21, 400);
    let request = client.prepare();
    assert!(!request.text.contains("4711") && request.body["tools"][1]["name"] == "history_read");
    let mut run = |name: &str, input: Value| {
        let id = format!("r{}", client.rows().len());
        client.append(call(&id, name, input));
        let seq = client.ok("runTools", json!({ "calls": [id] }))["results"][0]["seq"].clone();
        client.ok("read", json!({ "seq": seq }))["text"].as_str().unwrap().to_owned()
    };
    for text in ["DOOR", "code door"] {
        let hits = run("history_search", json!({ "text": text }));
        assert!(hits.lines().count() == 2 && hits.contains(&format!("#{seq} tool")) && hits.contains("4711"), "{hits}");
    }
    let passage = run("history_read", json!({ "seq": format!("#{seq}") }));
    assert!(passage.contains("4711") && passage.contains("go on with offset 2000") && passage.len() < 2200);
    assert!(run("history_read", json!({ "seq": private })).contains("holds no message"));
}
