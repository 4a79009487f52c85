use super::*;
use crate::model::dialect::Dialect::*;

const THOUGHTS: &str = "U[a]; A[think:S1, b]; U[c]; A[think:S2, d]; U[e]";

/// The history as if each response had been recorded with the request that it answers.
fn recorded(target: &Target, history: &str) -> Vec<Rc<Item>> {
    let mut items = script(target.dialect, history);
    for at in 1..items.len() {
        let prefix = render(target, &items[..at]).messages.last().map(|message| message.prefix);
        if items[at].message.role == Role::Assistant {
            amend(&mut items, at + 1, |item| item.origin.prefix = prefix);
        }
    }
    items
}

#[test]
fn bound_reasoning_is_left_out_from_the_first_change_on() {
    let opus = target_for(Anthropic, "claude-opus-5-5");
    let items = recorded(&opus, THOUGHTS);
    check_untouched(&opus, &items);
    check_untouched(&target_for(Anthropic, "claude-fable-5-2"), &items);
    let other_system = Target { system: Json::of("Today is Friday."), ..opus.clone() };
    check(&other_system, &items, "U[a]; A[b]; U[c]; A[d]; U[e]", &["stale-reasoning"; 2]);
    let mut edited = items.clone();
    amend(&mut edited, 3, |item| item.message = dialect::text_message(Anthropic, Role::User, "x"));
    check(&opus, &edited, "U[a]; A[think:S1, b]; U[x]; A[d]; U[e]", &["stale-reasoning"]);
    check_untouched(&target(Anthropic), &edited);
}

#[test]
fn reasoning_with_no_recorded_prefix_is_void_after_a_rewrite_or_a_hole() {
    let opus = target_for(Anthropic, "claude-opus-5-5");
    let mut items = script(Anthropic, &format!("{THOUGHTS}; A[think:S3, f]; U[g]"));
    check_untouched(&opus, &items);
    amend(&mut items, 4, |item| item.prefix_rewritten = true);
    check(&opus, &items, "U[a]; A[think:S1, b]; U[c]; A[d]; U[e]; A[f]; U[g]", &["stale-reasoning"; 2]);
}

#[test]
fn reasoning_that_is_unsigned_foreign_refused_or_dangling_is_left_out() {
    let claude = target(Anthropic);
    check(&claude, &script(Anthropic, "U[a]; A[think:, b]; U[c]"), "U[a]; A[b]; U[c]", &["unsigned-reasoning"]);
    check(&claude, &script(Anthropic, "U[a]; A[b, think:S]; U[c]"), "U[a]; A[b]; U[c]", &["dangling-reasoning"]);
    check_untouched(&claude, &script(Anthropic, "U[a]; A[think:S]; A[b]; U[c]"));
    let mut items = script(Anthropic, THOUGHTS);
    amend(&mut items, 2, |item| item.origin.issuer = Some("deepseek".into()));
    amend(&mut items, 4, |item| item.set_aside.reasoning = true);
    check(&claude, &items, "U[a]; A[b]; U[c]; A[d]; U[e]", &["foreign-reasoning", "set-aside"]);
    for &dialect in Dialect::ALL {
        check(&target(dialect), &script(dialect, "U[a]; A[think:S]; U[c]"), "U[a]; U[c]", &["dangling-reasoning"]);
    }
}

#[test]
fn a_reasoning_item_and_the_ids_after_it_stay_or_go_together() {
    let reasoning = r#"{"type":"reasoning","id":"rs_a","summary":[],"encrypted_content":"E"}"#;
    let call = r#"{"type":"function_call","id":"fc_a","call_id":"c1","name":"ls","arguments":"{}"}"#;
    let history = |response: &str| {
        let result = r#"{"type":"function_call_output","call_id":"c1","output":"ok"}"#;
        listed(OpenAiResponses, &format!(r#"[{{"role":"user","content":"a"}},{response},{result}]"#))
    };
    let gpt = target(OpenAiResponses);
    check_untouched(&gpt, &history(&format!("{reasoning},{call}")));
    let bare = "U[a]; A[call:c1]; T[result:c1=ok]";
    check(
        &gpt,
        &history(&format!("{reasoning},{}", call.replace("fc_a", "toolu_a"))),
        bare,
        &["item-id", "dangling-reasoning"],
    );

    let mut items = history(&format!(r#"[{reasoning},{{"type":"web_search_call","id":"ws_a"}},{call}]"#));
    amend(&mut items, 2, |item| item.set_aside.reasoning = true);
    let rendered = check(&gpt, &items, bare, &["set-aside", "server-tool", "item-id"]);
    assert_eq!(rendered.messages[1].json.raw(), call.replace(r#""id":"fc_a","#, ""));
}

#[test]
fn a_refused_thought_signature_gives_way_to_the_stand_in() {
    let history = r#"[{"role":"user","parts":[{"text":"a"}]},
        {"role":"model","parts":[{"text":"","thoughtSignature":"QQ"},{"functionCall":{"name":"ls"},"thoughtSignature":"Qg"}]},
        {"role":"user","parts":[{"functionResponse":{"name":"ls","response":{}}}]}]"#;
    let (gemini, mut items) = (target_for(Gemini, "gemini-3-flash-preview"), listed(Gemini, history));
    check_untouched(&gemini, &items);
    assert_eq!(render(&target(Anthropic), &items).repairs[0].kind, "foreign-reasoning");
    amend(&mut items, 2, |item| item.set_aside.reasoning = true);
    let sent = r#"[{"functionCall":{"name":"ls"},"thoughtSignature":"skip_thought_signature_validator"}]"#;
    assert_eq!(render(&gemini, &items).messages[1].json.get("parts").raw(), sent);
}

#[test]
fn reasoning_content_is_required_by_deepseek_and_refused_by_mistral() {
    let items = script(OpenAiChat, "U[a]; A[think:, b]; U[c]; A[d]; U[e]");
    let deepseek = target_for(OpenAiChat, "deepseek-v4-pro");
    check(&deepseek, &items, "U[a]; A[think:, b]; U[c]; A[think:, d]; U[e]", &["fields"]);
    let mistral = target_for(OpenAiChat, "mistral-large-latest");
    check(&mistral, &items, "U[a]; A[b]; U[c]; A[d]; U[e]", &["foreign-reasoning"]);
}

#[test]
fn a_providers_summary_stands_for_what_it_covers_only_where_it_can_be_read() {
    let history = r#"[{"role":"user","content":"a"},{"role":"assistant","content":"b"},
        {"role":"user","content":"c"},{"type":"compaction","encrypted_content":"X"},{"role":"user","content":"d"}]"#;
    let (gpt, mut items) = (target(OpenAiResponses), listed(OpenAiResponses, history));
    assert_eq!(check(&gpt, &items, "U[c]; A[summary]; U[d]", &["covered"; 2]).left_out, [1, 2]);
    assert_eq!(crate::request::render::covered(&gpt, &items).map(|covered| covered.unsent), Some(0..2));
    let originals = "U[a]; A[b]; U[c]; U[d]";
    check(&target(Anthropic), &items, originals, &["unreadable-summary"]);
    amend(&mut items, 4, |item| item.set_aside.summaries = true);
    check(&gpt, &items, originals, &["unreadable-summary"]);
}

#[test]
fn a_signed_summary_comes_first_and_crosses_as_text_when_it_is_all_there_is() {
    let history = r#"[{"role":"user","content":"a"},
        {"role":"assistant","content":[{"type":"compaction","content":"So far","signature":"S"}]},{"role":"user","content":"b"}]"#;
    let items = listed(Anthropic, history);
    let rendered = check(&target(Anthropic), &items, "A[summary]; U[b]", &["covered"]);
    assert!(rendered.headers.contains(&("anthropic-beta".into(), "compact-2026-09-04".into())));
    check(&target(OpenAiChat), &items[1..], "A[Summary]; U[b]", &["unreadable-summary"]);
}
