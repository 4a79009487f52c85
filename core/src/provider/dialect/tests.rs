use super::Dialect::*;
use super::*;

fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

fn message(dialect: Dialect, text: &str) -> Message {
    parse(dialect, &json(text)).unwrap()
}

const CALLS: [(Dialect, &str); 6] = [
    (Anthropic, r#"{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"ls","input":{"a":1},"x":1}]}"#),
    (
        OpenAiChat,
        r#"{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"ls","arguments":"{\"a\":1}"},"x":1}]}"#,
    ),
    (OpenAiResponses, r#"[{"type":"function_call","call_id":"c1","name":"ls","arguments":"{\"a\":1}","x":1}]"#),
    (Gemini, r#"{"role":"model","parts":[{"function_call":{"id":"c1","name":"ls","args":{"a":1}},"x":1}]}"#),
    (
        AiSdk,
        r#"{"role":"assistant","content":[{"type":"tool-call","toolCallId":"c1","toolName":"ls","input":{"a":1},"x":1}]}"#,
    ),
    (
        BedrockConverse,
        r#"{"role":"assistant","content":[{"toolUse":{"toolUseId":"c1","name":"ls","input":{"a":1},"x":1}}]}"#,
    ),
];

#[test]
fn a_message_of_another_dialect_is_refused_by_its_name() {
    for (own, text) in CALLS {
        assert_eq!(detect(&[json(text)]), Some(own));
        for &other in Dialect::ALL.iter().filter(|other| **other != own) {
            let error = parse(other, &json(text)).unwrap_err();
            assert!(error.message.contains(&format!("looks like {}:", own.as_str())), "{error}");
        }
    }
}

#[test]
fn what_is_no_message_is_refused() {
    for text in [
        "null",
        "7",
        r#""hi""#,
        "{}",
        "[7]",
        r#"{"role":"user"}"#,
        r#"{"role":"x","content":"a"}"#,
        r#"{"role":"user","content":[7]}"#,
    ] {
        for &dialect in Dialect::ALL {
            assert_eq!(parse(dialect, &json(text)).unwrap_err().code, Code::InvalidMessage, "{text}");
        }
        assert_eq!(detect(&[json(text)]), None);
    }
}

#[test]
fn a_replacement_keeps_every_other_byte() {
    for (dialect, text) in CALLS {
        let replaced = replace(&message(dialect, text), 0, Replacement::Input(json(r#"{"a":2}"#)));
        assert_eq!(replaced.raw.raw(), text.replacen(":1}", ":2}", 1));
        assert_eq!(replace(&replaced, 0, Replacement::Text("a".into())), replaced);
        assert_eq!(replace(&replaced, 1, Replacement::Input(Json::NULL)), replaced);

        let result = result_message(dialect, &replaced, 0, &Json::of("long"), true).unwrap();
        let masked = replace(&result, 0, Replacement::Text("short".into()));
        assert_eq!(masked.raw.raw(), result.raw.raw().replace("long", "short"));
    }
}

#[test]
fn a_tools_data_is_not_taken_for_content_parts() {
    for (dialect, text) in CALLS {
        let answer = |content: &Json| {
            let result = result_message(dialect, &message(dialect, text), 0, content, false).unwrap();
            result.results().map(|(_, result)| (result.call_id.clone(), result.text())).next().unwrap()
        };
        for data in
            ["[]", "7", r#"{"a":1}"#, r#"[{"type":"text","text":"a","likes":3}]"#, r#"[{"type":"file","name":"a"}]"#]
        {
            assert_eq!(answer(&json(data)), ("c1".into(), data.into()), "{dialect:?}");
        }
        assert_eq!(answer(&Json::of(&[block(dialect, Role::Tool, &Part::text("a"))])).1, "a");
    }
}

#[test]
fn a_rust_tools_bytes_become_text_and_media_in_every_dialect() {
    let files = vec![Json::from_bytes(b"%PDF-1.7"), Json::from_bytes("words")];
    for (dialect, text) in CALLS {
        let result = result_message(dialect, &message(dialect, text), 0, &files.clone().into(), false).unwrap();
        let media: Vec<_> = result.media().map(shared::url).collect();
        assert_eq!(media, ["data:application/pdf;base64,JVBERi0xLjc="], "{dialect:?}");
        let words = result.results().next().unwrap().1.text();
        assert_eq!(words, r#"["[Attachment 1: 8 bytes of application/pdf]","words"]"#, "{dialect:?}");
    }
}

#[test]
fn an_mcp_tools_content_becomes_text_and_media_in_every_dialect() {
    let content = json(
        r#"[{"type":"text","text":"a","annotations":{"priority":1}},
            {"type":"resource","resource":{"uri":"file:///b","text":"c"}},
            {"type":"image","data":"AAAA","mimeType":"image/png"},
            {"type":"resource","resource":{"uri":"file:///d","blob":"BBBB","mimeType":"application/pdf"}}]"#,
    );
    for (dialect, text) in CALLS {
        let result = result_message(dialect, &message(dialect, text), 0, &content, false).unwrap();
        let media: Vec<_> = result.media().map(shared::url).collect();
        assert_eq!(media, ["data:image/png;base64,AAAA", "data:application/pdf;base64,BBBB"], "{dialect:?}");
        assert_eq!(result.results().next().unwrap().1.text(), "a\nfile:///b\nc", "{dialect:?}");
    }
    let (asked, text) = (message(OpenAiResponses, CALLS[2].1), json(r#"[{"type":"text","text":"a"}]"#));
    assert!(result_message(OpenAiResponses, &asked, 0, &text, false).unwrap().raw.get("output").is("a"));
}

#[test]
fn a_built_in_tool_is_answered_with_its_own_type_of_item() {
    for (call, answer) in [
        (
            r#"{"type":"custom_tool_call","call_id":"c1","name":"sh","input":"ls"}"#,
            r#"{"type":"custom_tool_call_output","call_id":"c1","output":"no"}"#,
        ),
        (
            r#"{"type":"apply_patch_call","call_id":"c1","operation":{}}"#,
            r#"{"type":"apply_patch_call_output","call_id":"c1","status":"failed","output":"no"}"#,
        ),
    ] {
        let result = result_message(OpenAiResponses, &message(OpenAiResponses, call), 0, &Json::of("no"), true);
        assert_eq!(result.unwrap().raw.raw(), answer);
    }
    let hosted =
        r#"[{"type":"shell_call","call_id":"c1","action":{}},{"type":"shell_call_output","call_id":"c1","output":[]}]"#;
    assert_eq!(message(OpenAiResponses, hosted).calls().count(), 0);
}

#[test]
fn a_frameworks_message_is_refused_with_advice_in_every_dialect() {
    for (text, advice) in [
        (r#"{"lc":1,"type":"constructor","id":["langchain_core"],"kwargs":{"content":"a"}}"#, "LangChain"),
        (r#"{"type":"human","data":{"content":"a"}}"#, "LangChain"),
        (r#"{"type":"tool","content":"a","additional_kwargs":{}}"#, "LangChain"),
        (r#"{"id":"1","role":"user","parts":[{"type":"text","text":"a"}]}"#, "convertToModelMessages"),
        (
            r#"{"role":"assistant","parts":[{"type":"step-start"},{"type":"text","text":"a"}]}"#,
            "convertToModelMessages",
        ),
        (r#"{"kind":"request","parts":[{"part_kind":"user-prompt","content":"a"}]}"#, "convert it"),
        (r#"{"type":"TextMessage","source":"user","content":"a"}"#, "convert it"),
        (r#"{"type":"user","message":{"role":"user","content":"a"}}"#, "convert it"),
        (r#"{"role":"assistant","blocks":[{"block_type":"text","text":"a"}]}"#, "convert it"),
        (r#"{"role":"assistant","text":"a"}"#, "convert it"),
        (r#"{"role":"model","content":"a"}"#, "convert it"),
    ] {
        for &dialect in Dialect::ALL {
            let error = parse(dialect, &json(text)).expect_err(text);
            assert!(error.code == Code::InvalidMessage && error.message.contains(advice), "{text}: {error}");
            assert!(!error.message.contains("like gemini"), "{error}");
        }
    }
}

#[test]
fn an_unknown_item_and_an_empty_answer_are_still_messages() {
    message(OpenAiResponses, r#"{"type":"telescope_call","id":"t_1","content":"a"}"#);
    message(OpenAiResponses, r#"{"type":"program","id":"p_1","code":"a"}"#);
    message(Anthropic, r#"{"role":"assistant","content":[]}"#);
    message(Gemini, r#"{"role":"model"}"#);
}

#[test]
fn a_frameworks_message_that_is_stored_already_is_still_read() {
    let stored = json(r#"{"id":"1","role":"user","parts":[{"type":"text","text":"a"}]}"#);
    assert_eq!(read(Gemini, &stored).unwrap().text(), "a");
}
