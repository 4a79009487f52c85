use turnlog_core::Code;

use super::*;

const SMALL_TALK: &str = "U:How are you today?; A:Fine, thanks.; U:Shall we go on?; A:Gladly.; U:Good.; A:Yes.";

fn hits(client: &mut Client, text: &str, more: Value) -> Vec<Value> {
    client.ok("search", with(json!({ "text": text, "ranked": true }), more))["hits"].as_array().unwrap().clone()
}

fn seqs(hits: &[Value]) -> Vec<u64> {
    hits.iter().map(|hit| hit["seq"].as_u64().unwrap()).collect()
}

fn with_recall() -> Client {
    World::default().open(json!({ "recall": true }))
}

/// The entries that `history_search` lists.
fn recalled(client: &mut Client, input: Value) -> Vec<u64> {
    let id = format!("r{}", client.ok("entries", json!({ "limit": 1 }))["head"]);
    client.append(call(&id, "history_search", input));
    let seq = client.ok("runTools", json!({ "calls": [id] }))["results"][0]["seq"].clone();
    let text = client.ok("read", json!({ "seq": seq }))["text"].as_str().unwrap().to_owned();
    text.lines().filter_map(|line| line.strip_prefix('#')?.split(' ').next()?.parse().ok()).collect()
}

/// Stores each text far from the others, as the user's words or, after `T:`, as a tool's output.
fn plant(client: &mut Client, texts: &[&str]) -> Vec<u64> {
    let plant = |text: &&str| {
        client.play(SMALL_TALK);
        match text.strip_prefix("T:") {
            Some(output) => client.step("read", json!({}), output, false),
            None => client.append(json!({ "role": "user", "content": text })),
        }
    };
    texts.iter().map(plant).collect()
}

/// The first text is the first hit, whether it is the oldest or the newest.
#[track_caller]
fn check_first(query: &str, texts: &[&str]) {
    for turn in [0, 1] {
        let (mut client, mut texts) = (with_recall(), texts.to_vec());
        texts.rotate_left(turn);
        let best = plant(&mut client, &texts)[turn * (texts.len() - 1)];
        assert_eq!(seqs(&hits(&mut client, query, json!({}))).first(), Some(&best), "{query}");
        assert_eq!(recalled(&mut client, json!({ "text": query })).first(), Some(&best), "{query}, by the model");
    }
}

#[test]
fn a_question_finds_its_answer() {
    check_first("When did she adopt the puppies?", &["Adopting a puppy in May was a joy.", "When did she call?"]);
    check_first("What did he buy?", &["I bought a kayak.", "What did he say?"]);
    check_first("heron pond", &["A heron came by.", "The pond froze.", "The pond thawed.", "The pond is full."]);
    check_first("What does Ann cook?", &["Ann: I cook a stew every week.", "Bob: Hi Ann, I cook."]);
    check_first("to be or not to be", &["Not to be, or to be.", "A heron."]);
}

#[test]
fn words_side_by_side_count_for_more() {
    let [near, far] = [format!("{} port for staging", filler(40)), format!("port {} for staging", filler(40))];
    check_first("staging port", &[&near, &far]);
}

#[test]
fn what_was_said_comes_before_a_dump_that_holds_every_word() {
    let dump = "const billing = database.choose(service);\n";
    for dump in [format!("T:{}", dump.repeat(5)), format!("T:{}", dump.repeat(900)), dump.repeat(900)] {
        check_first(
            "Which database did we choose for the billing service?",
            &["Billing gets its own database, we chose Postgres.", &dump],
        );
    }
}

#[test]
fn scripts_without_spaces_are_searched_too() {
    check_first(
        "我的猫叫什么名字？",
        &["我家的猫名字叫咪咪。", "我的工作是什么？", "你叫什么？", "我的天，这是什么？"],
    );
    check_first("猫", &["我养了一只猫。", "我养了一条狗。"]);
    check_first("東京のホテルはどこ？", &["ホテルは東京駅の近くに予約しました。", "京都の天気はどうですか。"]);
    check_first("강아지 이름이 뭐야?", &["우리 강아지의 이름은 초코예요.", "오늘 날씨가 좋아요."]);
    check_first("แมวชื่ออะไร", &["แมวของฉันชื่อส้ม", "วันนี้อากาศดี"]);
    check_first("config 在哪", &["请用parseConfig读取", "好的"]);
}

#[test]
fn a_name_is_found_in_any_spelling_and_first_in_its_own() {
    check_first("retryDelayMs", &["T:let retry_delay_ms = 5;", "We retry with a delay of some ms."]);
    check_first("retry-delay-ms", &["T:\u{1b}[31mRetryDelayMs\u{1b}[0m", "We retry with a delay of some ms."]);
    check_first("retry_delay_ms", &["T:let retry_delay_ms = 5;", "Set retryDelayMs, yes retryDelayMs."]);
    check_first("retry delay", &["T:first\nretryDelayMs", "A heron."]);
}

#[test]
fn a_pasted_error_or_a_part_of_a_name_comes_first() {
    let error = "Error: cannot open \"a/b.txt\" (code 13)";
    let log = format!("T:{}\n{error}\n{}", filler(3000), filler(3000));
    check_first(error, &[&log, "The error says it cannot open a/b.txt, with code 13."]);
    check_first("ECONNRE", &["T:read ECONNRESET", "A heron."]);
    check_first("8abeb7", &["T:commit 008abeb71c", "8 or 7"]);
    check_first("=>", &["a => b", "a = b"]);
}

#[test]
fn the_model_gets_an_exact_sentence_first_and_only_the_phrases_that_it_quotes() {
    let mut client = with_recall();
    let log = format!("T:{} connection refused", filler(900));
    let [exact, said] = plant(&mut client, &[&log, "They refused the connection."])[..] else { panic!() };
    assert_eq!(recalled(&mut client, json!({ "text": "connection refused" }))[..2], [said, exact]);
    assert_eq!(recalled(&mut client, json!({ "text": "and under stone bridges connection refused" }))[0], exact);
    assert_eq!(recalled(&mut client, json!({ "text": "nnectio" })), [said, exact]);
    assert_eq!(recalled(&mut client, json!({ "text": "\"Connection refused\" they" })), [exact]);
    assert_eq!(recalled(&mut client, json!({ "text": "\"refused connection\"" })), [0; 0]);
    assert_eq!(recalled(&mut client, json!({ "text": "connection", "before": said })), [exact]);
    assert_eq!(seqs(&hits(&mut client, "“refused the”", json!({ "role": "user" }))), [said]);
}

#[test]
fn a_quoted_phrase_is_found_across_a_line_break_and_with_either_apostrophe() {
    check_first(
        "\"don't feed the blue heron\"",
        &["Don’t feed the blue\n    heron.", "Don't feed the heron, the blue one."],
    );
}

#[test]
fn the_model_pages_through_many_hits_and_its_searches_are_none() {
    let mut client = with_recall();
    let mut planted = plant(&mut client, &["heron"; 25]);
    let pages = (1..=4).map(|page| recalled(&mut client, json!({ "text": "heron", "page": page })));
    let mut found = pages.collect::<Vec<_>>().concat();
    found.sort_unstable();
    assert_eq!(found, planted);
    let all = seqs(&hits(&mut client, "heron", json!({})));
    planted.retain(|seq| all.contains(seq));
    assert_eq!([all.len(), planted.len()], [25, 25]);
}

#[test]
fn a_reply_is_found_by_the_words_of_its_question() {
    let mut client = with_recall();
    client.play(SMALL_TALK);
    let [asked, answer] = client.play("U:What is your dog called?; A:Biscuit.")[..] else { panic!() };
    client.play(SMALL_TALK);
    assert_eq!(seqs(&hits(&mut client, "What is the dog called?", json!({}))), [asked, answer, asked - 1]);
    assert_eq!(seqs(&hits(&mut client, "dog", json!({}))), [asked]);

    let in_context = client.play("U:Now to the garden.; A:It is blue.")[1];
    plant(&mut client, &["It is blue."]);
    assert_eq!(seqs(&hits(&mut client, "blue garden", json!({ "role": "assistant" }))), [in_context]);
    assert!(seqs(&hits(&mut client, "blue garden", json!({})))[..2].contains(&in_context));
}

#[test]
fn the_excerpt_is_the_best_passage_and_the_offset_leads_to_it() {
    let mut client = with_recall();
    let text = format!("T:Ça, a heron. {0} The herons nested by the pond. {0} A pond.", filler(3000));
    let seq = plant(&mut client, &[&text])[0];
    let hit = hits(&mut client, "heron nest pond", json!({})).remove(0);
    assert!(
        hit["excerpt"].as_str().is_some_and(|line| line.contains("The herons nested by the pond.") && line.len() < 420)
    );
    let read = client.ok("read", json!({ "seq": seq, "offset": hit["offset"] }));
    assert!(read["text"].as_str().unwrap().starts_with("herons nested"));
}

#[test]
fn role_limit_and_before_hold_in_both_kinds_of_search() {
    let mut client = with_recall();
    let played = client.play("U:a heron; A:a heron+c1; R:c1=a heron; A:a heron; U:a heron");
    let custom = client.ok("appendCustom", json!({ "name": "note", "data": "a heron" }))["seq"].as_u64().unwrap();
    for ranked in [false, true] {
        let mut found = |more: Value| {
            let mut found = seqs(&hits(&mut client, "heron", with(json!({ "ranked": ranked }), more)));
            found.sort_unstable();
            found
        };
        assert_eq!(found(json!({ "role": "user" })), [played[0], played[4]]);
        assert_eq!(found(json!({ "role": "tool" })), [played[2]]);
        assert_eq!(found(json!({ "role": "custom" })), [custom]);
        assert_eq!(found(json!({ "before": played[2] })), played[..2]);
        assert_eq!(found(json!({ "before": 0 })), [0; 0]);
        assert_eq!(found(json!({ "limit": 2 })).len(), 2);
        for bad in [json!({ "role": "human" }), json!({ "limit": 0 }), json!({ "text": " " })] {
            let options = with(json!({ "text": "heron", "ranked": ranked }), bad);
            assert_eq!(client.error("search", options), Code::InvalidArgument);
        }
    }
}

#[test]
fn a_long_log_gives_its_compacted_and_spilled_entries_but_not_rewound_ones() {
    let world = World::default();
    world.store().value_bytes = Some(32_768);
    let mut client = world.open(small(json!({})));
    let large = [5000, 9000].map(|words| format!("T:{} herons", filler(words)));
    let mut expected = plant(&mut client, &["a heron", &large[0], &large[1]]);
    client.append((0..2000).map(|_| json!({ "role": "user", "content": "a pond" })).collect());
    client.compact();
    let to = client.play("A:hay; U:an undone heron")[0];
    client.ok("rewind", json!({ "to": to }));
    assert_eq!(seqs(&hits(&mut client, "heron", json!({}))), expected);
    expected.truncate(1);
    assert_eq!(seqs(&hits(&mut client, "heron pond", json!({ "limit": 1 }))), expected);
    assert_eq!(hits(&mut client, "ponds", json!({ "limit": 5000 })).len(), 2000);
}

#[test]
fn the_json_around_a_text_is_not_searched() {
    let mut client = with_recall();
    client.play("U:go; A:ok+call_1; R:call_1=fine; A:done");
    assert_eq!(hits(&mut client, "content type text role assistant result", json!({})), [Value::Null; 0]);
}

#[test]
fn what_the_model_may_not_see_neither_shows_nor_crowds_out_the_rest() {
    let mut client = with_recall();
    let seq = plant(&mut client, &[&format!("T:{} heron", filler(900))])[0];
    let thinking =
        json!([{ "type": "thinking", "thinking": "heron", "signature": "s" }, { "type": "text", "text": "Hm." }]);
    client.append((0..500).map(|_| json!({ "role": "assistant", "content": thinking })).collect());
    client.ok("append", json!({ "messages": message("U:a private heron"), "audience": "user" }));
    for _ in 0..2 {
        assert_eq!(recalled(&mut client, json!({ "text": "heron" })), [seq]);
    }
}
