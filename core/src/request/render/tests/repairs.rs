use super::*;
use crate::model::dialect::Dialect::*;
use crate::model::item::{CallRef, Stop};
use crate::request::render::pair;

#[test]
fn a_valid_history_is_sent_in_its_own_bytes() {
    for &dialect in Dialect::ALL {
        let items = script(dialect, "U[go]; A[sure, call:c1, call:c2]; T[result:c2, result:c1]; A[done]; U[more]");
        check_untouched(&target(dialect), &items);
    }
}

#[test]
fn calls_and_results_are_paired_in_every_dialect() {
    let cases: [(&str, &str, &[&str]); 7] = [
        ("U[go]; A[call:c1]; U[stop]", "U[go]; A[call:c1]; T[result:c1=No]; U[stop]", &["unanswered-call"]),
        ("U[go]; A[call:c1]; U[wait]; T[result:c1]", "U[go]; A[call:c1]; T[result:c1=ok]; U[wait]", &["moved-result"]),
        ("U[go]; T[result:c1]", "U[go]; U[Result]", &["orphan-result"]),
        ("U[go]; A[call:c1]; T[result:c1]; T[result:c1]", "U[go]; A[call:c1]; T[result:c1=ok]", &["repeated-result"]),
        (
            "U[go]; A[call:c1]; T[result:c1]; T[result:c1=more]",
            "U[go]; A[call:c1]; T[result:c1=ok]; U[Result]",
            &["orphan-result"],
        ),
        (
            "U[go]; A[call:c1]; U[next]; A[fine]; T[result:c1]",
            "U[go]; A[call:c1]; T[result:c1=No]; U[next]; A[fine]; U[Result]",
            &["unanswered-call", "orphan-result"],
        ),
        ("U[go]; A[call:c1]; T[result:c1= ]", "U[go]; A[call:c1]; T[result:c1=no]", &["empty-result"]),
    ];
    for &dialect in Dialect::ALL {
        for (history, sent, repairs) in cases {
            check(&target(dialect), &script(dialect, history), sent, repairs);
        }
    }
}

#[test]
fn roles_are_put_in_the_order_that_the_model_takes() {
    let cases: [(Dialect, &str, &str, &str, &[&str]); 9] = [
        (
            OpenAiChat,
            "gpt-5",
            "U[a]; A[call:c1]; A[call:c2]; T[result:c1, result:c2]",
            "U[a]; A[call:c1]; T[result:c1=ok]; A[call:c2]; T[result:c2=ok]",
            &["moved-result"],
        ),
        (
            OpenAiChat,
            "mistral-large-latest",
            "U[a]; A[call:abcdefghi]; T[result:abcdefghi]; U[b]",
            "U[a]; A[call:abcdefghi]; T[result:abcdefghi=ok]; A[No]; U[b]",
            &["role-order"],
        ),
        (
            OpenAiChat,
            "qwen3.5.gguf",
            "S[a]; A[b]; U[c]; S[d]",
            "S[a]; U[The]; A[b]; U[c]; A[No]; U[<system>]",
            &["system-message", "role-order", "system-message", "role-order"],
        ),
        (OpenAiChat, "o1-mini", "S[a]; U[b]", "U[<system>]; U[b]", &["system-message"]),
        (Anthropic, "claude-sonnet-4-5", "U[a]; S[b]", "U[a]; U[<system>]", &["system-message"]),
        (Anthropic, "claude-opus-5", "U[a]; S[b]; A[c]; S[d]", "U[a]; S[b]; A[c]; U[<system>]", &["system-message"]),
        (Anthropic, "claude-opus-5", "U[a]; A[b]", "U[a]; A[b]", &["ends-with-assistant"]),
        (Gemini, "gemini-2.5-pro", "A[call:c1]; T[result:c1]", "U[The]; A[call:c1]; T[result:c1=ok]", &["role-order"]),
        (
            Gemini,
            "gemini-2.5-pro",
            "U[a]; A[call:c1, call:c2]; T[result:c1]; T[result:c2]",
            "U[a]; A[call:c1, call:c2]; T[result:c1=ok, result:c2=ok]",
            &["moved-result"],
        ),
    ];
    for (dialect, model, history, sent, repairs) in cases {
        check(&target_for(dialect, model), &script(dialect, history), sent, repairs);
    }
}

#[test]
fn blank_text_is_left_out_but_not_the_space_between_two_citations() {
    let check = |history, sent, repairs| check(&target(Anthropic), &script(Anthropic, history), sent, repairs);
    check("U[a]; A[think:S, , call:c1]; T[result:c1]", "U[a]; A[think:S, call:c1]; T[result:c1=ok]", &["blank-text"]);
    check("U[a]; A[b]; U[\u{feff}\n]", "U[a]; A[b]; U[empty]", &["blank-text", "empty-message"]);
    check("U[a]; A[b,  , c]; U[d]", "U[a]; A[b, , c]; U[d]", &[]);
    assert_eq!(check("U[a]; A[ ]; U[b]", "U[a]; U[b]", &["blank-text"]).left_out, [2]);
    let prefill = check("U[a]; A[b\n]", "U[a]; A[b]", &["trailing-space"]);
    assert_eq!(prefill.messages[1].json.get("content").text(), "b");
}

#[test]
fn a_call_that_was_cut_off_is_neither_offered_nor_sent() {
    for (stop, open, sent) in [
        (Stop::Length, vec![CallRef { seq: 2, position: 1 }], "U[a]; A[b, call:c1]; T[result:c1=No]"),
        (Stop::Aborted, vec![], "U[a]; A[b]"),
    ] {
        let mut items = script(Anthropic, "U[a]; A[b, call:c1, call:c2]");
        amend(&mut items, 2, |item| item.origin.stop = Some(stop));
        assert_eq!(crate::request::render::open_calls(&items), open);
        check(&target(Anthropic), &items, sent, &["cut-off-call", "unanswered-call"][..=open.len()]);
    }
}

#[test]
fn what_the_engine_recorded_decides_which_call_is_answered() {
    let mut items = script(Gemini, "U[a]; A[call:, call:]; T[result:=second]; T[result:=first]");
    amend(&mut items, 3, |item| item.answers = Some(CallRef { seq: 2, position: 1 }));
    amend(&mut items, 4, |item| item.answers = Some(CallRef { seq: 2, position: 0 }));
    assert_eq!(pair(&items).result_of(CallRef { seq: 2, position: 0 }), Some(CallRef { seq: 4, position: 0 }));
    check(&target(Gemini), &items, "U[a]; A[call:, call:]; T[result:=first, result:=second]", &[]);
}

#[test]
fn no_cut_parts_a_call_from_its_result_or_reasoning_from_its_call() {
    let items =
        script(OpenAiResponses, "U[a]; A[think:S, call:c1, call:c2]; T[result:c1]; U[b]; T[result:c2]; A[c]; U[d]");
    let pairs = pair(&items);
    assert_eq!((0..=items.len()).filter(|at| pairs.can_cut_before(*at)).collect::<Vec<_>>(), [0, 1, 7, 8, 9]);
}

#[test]
fn refused_names_and_arguments_are_respelt() {
    let call = |name: &str, arguments: &str| {
        let call =
            format!(r#"{{"id":"c1","type":"function","function":{{"name":"{name}","arguments":{arguments}}},"x":1}}"#);
        format!(
            r#"[{{"role":"user","content":"a"}},{{"role":"assistant","tool_calls":[{call}]}},{{"role":"tool","tool_call_id":"c1","content":"ok"}}]"#
        )
    };
    for (stored, sent) in [
        (call("multi_tool_use.parallel", r#""{ }""#), call("multi_tool_use_parallel", r#""{ }""#)),
        (call("ls", r#""""#), call("ls", r#""{}""#)),
        (call("ls", r#"{"a":1}"#), call("ls", r#""{\"a\":1}""#)),
        (call("ls", r#""{1""#), call("ls", r#""{\"invalid_json\":\"{1\"}""#)),
    ] {
        let rendered = render(&target(OpenAiChat), &listed(OpenAiChat, &stored));
        assert_eq!((body(&rendered).get("messages"), rendered.repairs.len()), (json(&sent), 1));
    }
}

#[test]
fn server_tools_fallbacks_and_asynchronous_results_follow_anthropics_rules() {
    let history = |blocks: &str| {
        listed(
            Anthropic,
            &format!(
                r#"[{{"role":"user","content":"a"}},{{"role":"assistant","content":[{blocks},{{"type":"text","text":"b"}}]}},{{"role":"user","content":"c"}}]"#
            ),
        )
    };
    let (call, result) =
        (r#"{"type":"server_tool_use","id":"s1"}"#, r#"{"type":"web_search_tool_result","tool_use_id":"s1"}"#);
    check_untouched(&target(Anthropic), &history(&format!("{call},{result}")));
    check(&target(Anthropic), &history(call), "U[a]; A[b]; U[c]", &["server-tool"]);
    check(&target(Anthropic), &history(result), "U[a]; A[b]; U[c]", &["server-tool"]);
    let abandoned = r#"{"type":"thinking","thinking":"","signature":"S"},{"type":"tool_use","id":"c1","name":"ls","input":{}},{"type":"fallback"}"#;
    check(&target(Anthropic), &history(abandoned), "U[a]; A[fallback, b]; U[c]", &["fallback", "cut-off-call"]);

    let mut items = script(Anthropic, "U[a]; A[call:c1]; T[result:c1]; A[waiting]");
    let later = json(
        r#"{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","status":"completed","content":"x"}]}"#,
    );
    items.push(Rc::new(Item::new(5, dialect::parse(Anthropic, &later).unwrap())));
    check_untouched(&target(Anthropic), &items);
}

#[test]
fn a_result_may_answer_a_call_that_the_provider_has_stored() {
    let chained = Target { extra: json(r#"{"previous_response_id":"resp_1"}"#), ..target(OpenAiResponses) };
    check_untouched(&chained, &script(OpenAiResponses, "T[result:c1]; U[a]"));
}

#[test]
fn a_request_for_a_summary_is_sent_only_while_it_is_last() {
    let history = r#"[{"role":"user","content":"a"},{"type":"compaction_trigger"},{"role":"user","content":"b"}]"#;
    let items = listed(OpenAiResponses, history);
    check_untouched(&target(OpenAiResponses), &items[..2]);
    check(&target(OpenAiResponses), &items, "U[a]; U[b]", &["spent-item"]);
}

#[test]
fn more_calls_than_a_chat_message_holds_are_spread_over_several() {
    let list = |kind| (0..257).map(|id| format!("{kind}:c{id}")).collect::<Vec<_>>().join(", ");
    let items = script(Anthropic, &format!("U[a]; A[b, {}]; T[{}]", list("call"), list("result")));
    let messages = render(&target(OpenAiChat), &items).messages;
    let counts = messages.iter().map(|message| message.json.get("tool_calls").items().count());
    assert_eq!(
        counts.enumerate().filter(|(_, count)| *count > 0).collect::<Vec<_>>(),
        [(1, 128), (130, 128), (259, 1)]
    );
}

#[test]
fn a_refusal_becomes_the_content_for_mistral() {
    let history = r#"[{"role":"user","content":"a"},{"role":"assistant","content":null,"refusal":"no"},
        {"role":"user","content":"b"}]"#;
    let mistral = target_for(OpenAiChat, "mistral-large-latest");
    check(&mistral, &listed(OpenAiChat, history), "U[a]; A[no]; U[b]", &["fields"]);
}
