//! Histories are written as scripts, and what is sent is read back in the same notation.
//!
//! `U[hi]; A[think:S1, call:c1]; T[result:c1=done]` is three messages: of the user, the assistant and a tool (`S` is
//! the system). In what is sent, text is cut after its first word.

mod cache;
mod media;
mod reasoning;
mod repairs;
mod requests;
mod translation;

use std::rc::Rc;

use super::{Rendered, Renderer, Target};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::{Call, Message, Part, PartKind, Reasoning, Role, ToolResult};
use crate::provider::dialect;
use crate::provider::profile::Profile;

fn json(text: &str) -> Json {
    Json::parse(text).unwrap()
}

fn target_for(dialect: Dialect, model: &str) -> Target {
    let profile = Profile::of(&Default::default(), dialect, model, &json(r#"{"cacheMarkers":false}"#)).unwrap();
    let nothing = || Json::NULL;
    Target {
        dialect,
        model: model.into(),
        profile,
        max_output: None,
        system: nothing(),
        tools: nothing(),
        extra: nothing(),
        catalog: Default::default(),
    }
}

fn target(dialect: Dialect) -> Target {
    let model = match dialect {
        Dialect::Anthropic => "claude-sonnet-4-5",
        Dialect::Gemini => "gemini-2.5-pro",
        Dialect::BedrockConverse => {
            return Target {
                tools: json(r#"[{"name":"ls"}]"#),
                ..target_for(dialect, "anthropic.claude-sonnet-4-5-v1:0")
            };
        }
        _ => "gpt-5",
    };
    target_for(dialect, model)
}

fn part(word: &str) -> Part {
    Part::new(match word.split_once(':') {
        Some(("call", id)) => {
            PartKind::Call(Call { id: id.into(), name: "ls".into(), input: json("{}"), parses: true, route: None })
        }
        Some(("think", seal)) => PartKind::Reasoning(Reasoning { text: Json::of("hm"), seal: Json::of(seal) }),
        Some(("result", rest)) => {
            let (id, text) = rest.split_once('=').unwrap_or((rest, "ok"));
            let content = vec![Part::text(text)];
            PartKind::Result(ToolResult { call_id: id.into(), name: Some("ls".into()), content, is_error: false })
        }
        _ => PartKind::Text(Json::of(word)),
    })
}

fn stored(dialect: Dialect, messages: impl IntoIterator<Item = Json>) -> Vec<Rc<Item>> {
    let parsed = messages.into_iter().map(|raw| dialect::parse(dialect, &raw).unwrap());
    parsed.zip(1..).map(|(message, seq)| Rc::new(Item::new(seq, message))).collect()
}

/// A history from a JSON list of messages.
fn listed(dialect: Dialect, messages: &str) -> Vec<Rc<Item>> {
    stored(dialect, json(messages).items())
}

fn script(dialect: Dialect, script: &str) -> Vec<Rc<Item>> {
    let messages = script.split("; ").flat_map(|message| {
        let (role, words) = message.trim_end_matches(']').split_once('[').unwrap();
        let role = *Role::ALL.iter().find(|own| own.as_str()[..1].eq_ignore_ascii_case(role)).unwrap();
        dialect::compose(dialect, role, &words.split(", ").map(part).collect::<Vec<_>>())
    });
    stored(dialect, messages)
}

/// Changes what the log knows of one message.
fn amend(items: &mut [Rc<Item>], seq: usize, change: impl FnOnce(&mut Item)) {
    let item = Rc::make_mut(&mut items[seq - 1]);
    change(item);
    item.key += 1;
}

fn render(target: &Target, items: &[Rc<Item>]) -> Rendered {
    Renderer::default().render(target, items).unwrap()
}

fn body(rendered: &Rendered) -> Json {
    json(&rendered.clone().into_request(String::new()).body())
}

fn notation(message: &Message) -> String {
    let first_word = |text: &str| text.split([' ', '\n']).next().unwrap().replace(['[', '('], "");
    let words = message.parts.iter().map(|part| match &part.kind {
        PartKind::Text(text) => first_word(&text.text()),
        PartKind::Media(media) => media.mime.clone(),
        PartKind::Reasoning(reasoning) => format!("think:{}", reasoning.seal.text()),
        PartKind::Call(call) => format!("call:{}", call.id),
        PartKind::Result(result) => format!("result:{}={}", result.call_id, first_word(&result.text())),
        PartKind::Summary(_) => "summary".into(),
        PartKind::Opaque => part.raw.get("type").text().into(),
    });
    format!("{}[{}]", message.role.as_str()[..1].to_uppercase(), words.collect::<Vec<_>>().join(", "))
}

/// Renders `items`, and compares what is sent and the kinds of repair.
#[track_caller]
fn check(target: &Target, items: &[Rc<Item>], sent: &str, repairs: &[&str]) -> Rendered {
    let rendered = render(target, items);
    let messages = body(&rendered).get(target.rules().messages_key);
    let actual: Vec<_> = messages.items().map(|raw| notation(&dialect::parse(target.dialect, &raw).unwrap())).collect();
    let kinds: Vec<_> = rendered.repairs.iter().map(|repair| &*repair.kind).collect();
    assert_eq!((&*actual.join("; "), &kinds[..]), (sent, repairs), "{:?}: {messages:?}", target.dialect);
    rendered
}

#[track_caller]
fn check_untouched(target: &Target, items: &[Rc<Item>]) {
    let rendered = render(target, items);
    let sent: Vec<_> = rendered.messages.iter().map(|message| &message.json).collect();
    assert_eq!(sent, items.iter().map(|item| &item.message.raw).collect::<Vec<_>>());
    assert_eq!(rendered.repairs, []);
}
