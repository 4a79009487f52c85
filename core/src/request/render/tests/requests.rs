use super::*;
use crate::Code;
use crate::model::dialect::Dialect::*;

fn equipped(dialect: Dialect, extra: &str) -> Target {
    let tools = json(
        r#"[{"name":"ls","description":"List","parameters":{"type":"object","properties":{}},"repeatable":true}]"#,
    );
    Target { system: Json::of("Be brief."), tools, max_output: Some(9), extra: json(extra), ..target(dialect) }
}

#[test]
fn each_dialect_has_its_own_envelope() {
    let cases = [
        (
            Anthropic,
            "/v1/messages",
            r#"{"model":"claude-sonnet-4-5","max_tokens":9,"system":"Be brief.",
            "tools":[{"name":"ls","description":"List","input_schema":{"type":"object","properties":{}}}],"temperature":0,
            "messages":[{"role":"user","content":"a"}]}"#,
        ),
        (
            OpenAiChat,
            "/v1/chat/completions",
            r#"{"model":"gpt-5","max_completion_tokens":9,
            "tools":[{"type":"function","function":{"name":"ls","description":"List","parameters":{"type":"object","properties":{}}}}],
            "temperature":0,"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"a"}]}"#,
        ),
        (
            OpenAiResponses,
            "/v1/responses",
            r#"{"model":"gpt-5","max_output_tokens":9,"instructions":"Be brief.",
            "tools":[{"type":"function","name":"ls","description":"List","parameters":{"type":"object","properties":{}},"strict":false}],
            "temperature":0,"input":[{"role":"user","content":"a"}]}"#,
        ),
        (
            Gemini,
            "/v1beta/models/gemini-2.5-pro:generateContent",
            r#"{"systemInstruction":{"parts":[{"text":"Be brief."}]},
            "tools":[{"functionDeclarations":[{"name":"ls","description":"List","parametersJsonSchema":{"type":"object","properties":{}}}]}],
            "generationConfig":{"maxOutputTokens":9,"temperature":0},"contents":[{"role":"user","parts":[{"text":"a"}]}]}"#,
        ),
        (
            AiSdk,
            "",
            r#"{"maxOutputTokens":9,"instructions":"Be brief.",
            "tools":{"ls":{"description":"List","inputSchema":{"type":"object","properties":{}}}},"temperature":0,
            "messages":[{"role":"user","content":"a"}]}"#,
        ),
    ];
    for (dialect, path, expected) in cases {
        let rendered = render(&equipped(dialect, r#"{"temperature":0}"#), &script(dialect, "U[a]"));
        assert_eq!((&*rendered.path, body(&rendered)), (path, json(expected)));
        assert_eq!(rendered.body_bytes(), body(&rendered).bytes());
    }
}

#[test]
fn a_request_shares_its_messages_instead_of_copying_them() {
    let items = script(OpenAiChat, "U[a]; A[b]; U[c]");
    let request = render(&target(OpenAiChat), &items).into_request(String::new());
    let sent: Vec<_> = request.messages.iter().map(|message| message.text().as_ptr()).collect();
    assert_eq!(sent, items.iter().map(|item| item.message.raw.raw().as_ptr()).collect::<Vec<_>>());
}

#[test]
fn geminis_extra_may_have_the_shape_of_the_parameters_or_of_the_body() {
    let params = r#"{"model":"gemini-2.5-pro","config":{"toolConfig":{},"topK":1},"contents":[]}"#;
    for extra in [r#"{"config":{"toolConfig":{},"topK":1}}"#, r#"{"toolConfig":{},"generationConfig":{"topK":1}}"#] {
        let rendered = render(&Target { extra: json(extra), ..target(Gemini) }, &script(Gemini, "U[a]"));
        let request = rendered.clone().into_request(String::new());
        assert_eq!([request.params.text(), &request.opening, crate::model::request::Request::CLOSING].concat(), params);
        assert_eq!(
            body(&rendered).retain(|key| key != "contents").raw(),
            r#"{"toolConfig":{},"generationConfig":{"topK":1}}"#
        );
    }
}

#[test]
fn betas_go_into_the_header_and_not_into_the_body() {
    let extra = r#"{"betas":["mine-1"],"context_management":{"edits":[{"type":"compact_20260112"}]}}"#;
    let rendered = render(&equipped(Anthropic, extra), &script(Anthropic, "U[a]"));
    assert_eq!(rendered.headers.last().unwrap().1, "mine-1,compact-2026-01-12");
    assert!(body(&rendered).get("betas").is_null());
}

#[test]
fn a_native_tool_goes_to_its_own_provider_unless_it_is_a_plain_function() {
    let tools = json(
        r#"[{"native":{"type":"web_search_20250305","name":"web_search"}},{"native":{"name":"ls","input_schema":{"type":"object"}}}]"#,
    );
    let declared = |dialect, repairs| {
        let target = Target { tools: tools.clone(), ..target(dialect) };
        body(&check(&target, &script(dialect, "U[a]"), "U[a]", repairs)).get("tools")
    };
    assert_eq!(declared(Anthropic, &[]).items().count(), 2);
    let function = r#"[{"type":"function","function":{"name":"ls","parameters":{"type":"object","properties":{}}}}]"#;
    assert_eq!(declared(OpenAiChat, &["foreign-tool", "tool-schema"]).raw(), function);
}

#[test]
fn what_no_repair_can_mend_is_an_error_with_a_remedy() {
    let with_tools = |tools| Target { tools: json(tools), ..target(Anthropic) };
    let cases = [
        (with_tools(r#"[{"name":"fs.read"}]"#), "U[a]", Code::InvalidArgument, "\"fs_read\""),
        (with_tools(r#"[{"name":"a"},{"name":"a"}]"#), "U[a]", Code::InvalidArgument, "twice"),
        (equipped(Anthropic, r#"{"messages":[]}"#), "U[a]", Code::InvalidArgument, "Append"),
        (equipped(Anthropic, r#"{"betas":["a\r\nb: c"]}"#), "U[a]", Code::InvalidArgument, "extra.betas"),
        (equipped(OpenAiChat, "{}"), "A[ ]", Code::EmptyContext, "Append"),
    ];
    for (target, history, code, words) in cases {
        let error = Renderer::default().render(&target, &script(Anthropic, history)).unwrap_err();
        assert!(error.code == code && error.message.contains(words), "{error:?}");
    }
}
