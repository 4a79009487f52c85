use super::*;

fn profile(model: &str, overrides: &str) -> Result<Profile> {
    Profile::of(&Catalog::default(), Dialect::OpenAiChat, model, &Json::parse(overrides).unwrap())
}

#[test]
fn a_window_is_known_under_any_hosts_name_for_the_model_and_never_guessed() {
    for (model, window) in [
        ("claude-sonnet-4-5", Some(200_000)),
        ("anthropic/claude-sonnet-4.5", Some(200_000)),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Some(200_000)),
        ("claude-sonnet-4-5@20250929", Some(200_000)),
        ("claude-sonnet-4-0", Some(200_000)),
        ("claude-sonnet-4-5[1m]", Some(1_000_000)),
        ("ft:gpt-4o-2024-08-06:acme::a1", Some(128_000)),
        ("models/gemini-2.5-pro", Some(1_048_576)),
        ("claude-sonnet-2", None),
        ("gpt-4o-mine", None),
        ("gpt-4o 128000", None),
        ("deepseek-r1:8b", None),
        ("llama-3.3-70b", None),
        ("é", None),
        ("", None),
    ] {
        assert_eq!(profile(model, "null").unwrap().window, window, "{model}");
    }
}

#[test]
fn rules_follow_the_models_version() {
    for (model, binds_reasoning, prefill) in [
        ("claude-3-5-sonnet-20241022", false, true),
        ("claude-opus-4-20250514", false, true),
        ("claude-sonnet-4-6", false, false),
        ("claude-fable-5", false, false),
        ("claude-fable-5-1", true, false),
        ("claude-haiku-5-5", true, false),
        ("claude-mythos-preview", true, false),
        ("gpt-4o", false, true),
        ("gpt-6.2-sol", true, true),
        ("gemini-3.5-flash", false, true),
        ("gemini-3.5-flash-lite", false, false),
    ] {
        let profile = profile(model, "null").unwrap();
        assert_eq!((profile.binds_reasoning, profile.prefill), (binds_reasoning, prefill), "{model}");
    }
}

#[test]
fn overrides_replace_single_rules_and_are_checked() {
    let own = profile("mine", r#"{"userAfterResult":true,"family":"mistral"}"#).unwrap();
    assert_eq!((own.call_ids, own.user_after_result), (CallIds::Nine, true));
    assert_eq!(profile("mine", r#"{"prefill":null,"unknown":null}"#).unwrap(), profile("mine", "null").unwrap());
    for (overrides, words) in [
        ("[]", "must be an object"),
        (r#"{"family":"x"}"#, "llama.cpp"),
        (r#"{"prefill":1}"#, "true or false"),
        (r#"{"callIdLengthMax":8}"#, "from 9"),
        (r#"{"window":1}"#, "as the setting `window`"),
        (r#"{"windwo":1}"#, "no field \"windwo\""),
    ] {
        assert!(profile("mine", overrides).unwrap_err().message.contains(words), "{overrides}");
    }
}
