//! Anthropic's cache markers, and the renderer's own cache.

use super::*;
use crate::model::dialect::Dialect::*;

fn marking() -> Target {
    Target {
        profile: Profile::of(&Default::default(), Anthropic, "claude-sonnet-4-5", &Json::NULL).unwrap(),
        ..target(Anthropic)
    }
}

/// The request's fields and the indexes of its messages that bear a marker.
fn marked(target: &Target, items: &[Rc<Item>]) -> String {
    let body = body(&render(target, items));
    let has_marker = |json: &Json| json.raw().contains("ephemeral");
    let fields =
        body.entries().filter(|(key, value)| key != "messages" && has_marker(value)).map(|(key, _)| key.into_owned());
    let messages = body.get("messages");
    let indexes = messages.items().enumerate().filter(|(_, message)| has_marker(message)).map(|(at, _)| at.to_string());
    fields.chain(indexes).collect::<Vec<_>>().join(" ")
}

#[test]
fn markers_go_on_the_end_and_on_a_fixed_part_that_is_worth_caching() {
    let items = script(Anthropic, "U[a]; A[call:c1]; T[result:c1]");
    assert_eq!(marked(&target(Anthropic), &items), "");
    assert_eq!(marked(&marking(), &items), "2");
    assert_eq!(marked(&marking(), &items[..1]), "cache_control");
    assert_eq!(marked(&Target { system: Json::of(&"rule ".repeat(500)), ..marking() }, &items), "system 2");
    assert_eq!(render(&marking(), &items).messages[2].prefix, render(&target(Anthropic), &items).messages[2].prefix);
}

#[test]
fn claude_behind_a_gateway_gets_the_same_markers() {
    let on = |dialect, model: &str, system: &Json| {
        let asked = if dialect == AiSdk { json(r#"{"cacheMarkers":true}"#) } else { Json::NULL };
        let profile = Profile::of(&Default::default(), dialect, model, &asked).unwrap();
        let target = Target { model: model.into(), profile, system: system.clone(), ..target(dialect) };
        marked(&target, &script(dialect, "U[a]; A[call:c1]; T[result:c1]"))
    };
    let own = json(r#"[{"type":"text","text":"a","cache_control":{"type":"ephemeral","ttl":"1h"}}]"#);
    let long = Json::of(&"rule ".repeat(500));
    for (dialect, model, system, expected) in [
        (OpenAiChat, "anthropic/claude-sonnet-4.5", &Json::NULL, "cache_control"),
        (OpenAiChat, "anthropic/claude-sonnet-4.5", &long, "cache_control 0"),
        (OpenAiChat, "anthropic/claude-sonnet-4.5", &own, "cache_control 0"),
        (OpenAiChat, "claude-sonnet-4-5", &long, ""),
        (OpenAiChat, "openai/gpt-5", &own, ""),
        (AiSdk, "claude-sonnet-4-5", &Json::NULL, "providerOptions"),
        (AiSdk, "us.anthropic.claude-sonnet-4-5-20250929-v1:0", &Json::NULL, "2"),
    ] {
        assert_eq!(on(dialect, model, system), expected, "{model}");
    }
}

#[test]
fn a_long_step_is_marked_at_its_start_too() {
    let list = |kind| (0..12).map(|id| format!("{kind}:c{id}")).collect::<Vec<_>>().join(", ");
    assert_eq!(
        marked(&marking(), &script(Anthropic, &format!("U[a]; A[{}]; T[{}]", list("call"), list("result")))),
        "1 2"
    );
}

#[test]
fn the_users_markers_come_first_and_the_newest_four_stay() {
    let history = |ttls: &[&str]| {
        let marked = |ttl| {
            format!(
                r#"{{"role":"user","content":[{{"type":"text","text":"a","cache_control":{{"type":"ephemeral","ttl":"{ttl}"}}}}]}}"#
            )
        };
        let last = json(r#"{"role":"user","content":[{"type":"text","text":"b"}]}"#);
        stored(Anthropic, ttls.iter().map(|ttl| json(&marked(ttl))).chain([last]))
    };
    assert_eq!(marked(&marking(), &history(&["1h", "5m"])), "0 1 2");
    assert_eq!(marked(&marking(), &history(&["5m", "1h"])), "1 2");
    assert_eq!(marked(&marking(), &history(&["5m"; 6])), "2 3 4 5");
    let automatic = Target { extra: json(r#"{"cache_control":{"type":"ephemeral"}}"#), ..marking() };
    assert_eq!(marked(&automatic, &history(&["5m"; 4])), "cache_control 1 2 3");
}

#[test]
fn a_long_lived_renderer_gives_what_a_new_one_gives() {
    const MESSAGES: [&str; 10] = [
        "U[a]",
        "U[ ]",
        "S[b]",
        "A[c]",
        "A[think:S]",
        "A[call:c1]",
        "A[think:S, d, call:c1, call:c.2]",
        "T[result:c1]",
        "T[result:c.2=]",
        "A[]",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut targets: Vec<_> = Dialect::ALL.iter().map(|dialect| target(*dialect)).collect();
    targets.extend([marking(), target_for(Anthropic, "claude-opus-5-5"), target_for(OpenAiChat, "mistral.gguf")]);
    for target in &targets {
        let (mut renderer, mut items) = (Renderer::default(), Vec::<Rc<Item>>::new());
        for seq in 1..250 {
            match random.u8(..20) {
                0 => items.truncate(random.usize(..=items.len())),
                1 => drop(items.drain(..random.usize(..=items.len()))),
                2 if !items.is_empty() => {
                    let at = random.usize(1..=items.len());
                    amend(&mut items, at, |item| item.set_aside.reasoning = true);
                }
                _ => {
                    let new = script(
                        Dialect::ALL[random.usize(..Dialect::ALL.len())],
                        MESSAGES[random.usize(..MESSAGES.len())],
                    );
                    items.extend(
                        new.iter().zip(seq * 10..).map(|(item, seq)| Rc::new(Item::new(seq, item.message.clone()))),
                    );
                }
            }
            let outcome = |renderer: &mut Renderer| {
                renderer
                    .render(target, &items)
                    .map(|rendered| (body(&rendered), rendered.messages, rendered.repairs, rendered.left_out))
            };
            assert_eq!(outcome(&mut renderer), outcome(&mut Renderer::default()), "{} at {seq}", target.model);
        }
    }
}
