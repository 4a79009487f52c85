use super::*;
use crate::model::dialect::Dialect::*;

const HISTORY: &str = r#"[
    {"role":"user","content":[{"type":"text","text":"look"},
        {"type":"image","source":{"type":"base64","media_type":"image/png","data":"iVBORw0KGgo="}},
        {"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"JVBERi0x"}}]},
    {"role":"assistant","content":[{"type":"text","text":"sure"},
        {"type":"tool_use","id":"c1","name":"ls","input":{"z":1,"10":9007199254740993}}]},
    {"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"denied","is_error":true}]}]"#;

#[test]
fn text_media_calls_and_errors_cross_between_any_two_dialects() {
    for &from in Dialect::ALL {
        let written = render(&target(from), &listed(Anthropic, HISTORY));
        let items = stored(from, written.messages.into_iter().map(|message| message.json));
        for &to in Dialect::ALL {
            let rendered = render(&target(to), &items);
            assert_eq!(rendered.repairs, [], "{from:?} to {to:?}");
            let sent = stored(to, rendered.messages.into_iter().map(|message| message.json));
            let messages = || sent.iter().map(|item| &item.message);
            assert_eq!(messages().map(Message::text).collect::<String>(), "looksure");
            let media: Vec<_> = messages().flat_map(Message::media).map(dialect::shared::url).collect();
            assert_eq!(media, ["data:image/png;base64,iVBORw0KGgo=", "data:application/pdf;base64,JVBERi0x"]);
            let (_, call) = messages().flat_map(Message::calls).next().unwrap();
            assert_eq!((&*call.name, call.input.raw()), ("ls", r#"{"z":1,"10":9007199254740993}"#));
            let (_, result) = messages().flat_map(Message::results).next().unwrap();
            let has_flag = |dialect| !matches!(dialect, OpenAiChat | OpenAiResponses);
            let expected = if has_flag(from) && has_flag(to) { (true, "denied") } else { (false, "Error: denied") };
            assert_eq!(
                (result.call_id == call.id, (result.is_error, &*result.text())),
                (true, expected),
                "{from:?} to {to:?}"
            );
        }
    }
}

#[test]
fn one_response_in_several_items_is_one_gemini_turn_with_its_first_call_signed() {
    let items = script(OpenAiResponses, "U[a]; A[think:S, b, call:c1, call:c2]; T[result:c1, result:c2]");
    let sent = "U[a]; A[b, call:c1, call:c2]; T[result:c1=ok, result:c2=ok]";
    let rendered =
        check(&target_for(Gemini, "gemini-3.6-flash"), &items, sent, &["foreign-reasoning", "unsigned-call"]);
    assert_eq!(rendered.left_out, [2]);
    assert_eq!(body(&rendered).raw().matches("skip_thought_signature_validator").count(), 1);
}

#[test]
fn leading_system_messages_join_the_system_prompt() {
    let claude = Target { system: Json::of("First."), ..target(Anthropic) };
    let rendered = check(&claude, &script(OpenAiChat, "S[Second.]; U[a]"), "U[a]", &["system-message"]);
    assert_eq!(body(&rendered).get("system").text(), "First.\n\nSecond.");
}

#[test]
fn function_calls_from_before_ids_become_tool_calls() {
    let history = r#"[{"role":"user","content":"a"},{"role":"assistant","content":null,"function_call":{"name":"ls","arguments":"{}"}},
        {"role":"function","name":"ls","content":"ok"}]"#;
    let sent = body(&render(&target(OpenAiChat), &listed(OpenAiChat, history))).get("messages");
    let [_, call, result] = &sent.items().collect::<Vec<_>>()[..] else { panic!("{sent:?}") };
    let id = call.get("tool_calls").items().next().unwrap().get("id");
    assert_eq!(result.raw(), format!(r#"{{"role":"tool","tool_call_id":{},"content":"ok"}}"#, id.raw()));
}
