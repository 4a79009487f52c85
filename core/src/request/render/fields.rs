//! The rules about a message's own fields, as opposed to its parts.

use super::Target;
use super::repair::{self, Fix};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::message::Role;
use crate::provider::profile::{Family, ReasoningContent};

type Mended = Option<(Json, &'static Fix)>;

/// The message with the fields that the target takes, and the last rule that changed it.
pub fn mend(target: &Target, role: Role, message: Json) -> (Json, Option<&'static Fix>) {
    let rules: &[fn(&Target, Role, &Json) -> Mended] = match target.dialect {
        Dialect::Anthropic => &[anthropic_fields],
        Dialect::OpenAiChat => &[developer_role, empty_calls, mistral_refusal, mistral_fields, reasoning_content],
        Dialect::OpenAiResponses => &[reasoning_summary, text_types],
        Dialect::Gemini => &[gemini_fields],
        Dialect::AiSdk => &[],
    };
    rules.iter().fold((message, None), |(message, last), rule| match rule(target, role, &message) {
        Some((mended, fix)) => (mended, Some(fix)),
        None => (message, last),
    })
}

fn only(message: &Json, keys: &[&str]) -> Mended {
    let has_others = message.entries().any(|(key, _)| !keys.contains(&&*key));
    has_others.then(|| (message.retain(|key| keys.contains(&key)), repair::FIELDS))
}

fn anthropic_fields(_: &Target, role: Role, message: &Json) -> Mended {
    only(
        message,
        if role == Role::System { &["role", "content", "clear_at", "output_config"] } else { &["role", "content"] },
    )
}

fn gemini_fields(_: &Target, role: Role, message: &Json) -> Mended {
    let (own, wanted) = (message.get("role"), if role == Role::Assistant { "model" } else { "user" });
    if own.is(wanted) || own.is_null() {
        return only(message, &["role", "parts"]);
    }
    Some((message.retain(|key| key == "parts").with("role", wanted), repair::FIELDS))
}

fn developer_role(target: &Target, role: Role, message: &Json) -> Mended {
    let may_be_openai = matches!(target.profile.family, Family::Gpt | Family::Other);
    let is_refused = role == Role::System && !may_be_openai && message.get("role").is("developer");
    is_refused.then(|| (message.with("role", "system"), repair::FIELDS))
}

fn empty_calls(target: &Target, role: Role, message: &Json) -> Mended {
    let is_refused =
        role == Role::Assistant && target.profile.family != Family::Mistral && message.get("tool_calls").raw() == "[]";
    is_refused.then(|| (message.retain(|key| key != "tool_calls"), repair::EMPTY_CALLS))
}

/// Mistral has no field for a refusal, so its words become the content.
fn mistral_refusal(target: &Target, role: Role, message: &Json) -> Mended {
    if target.profile.family != Family::Mistral || role != Role::Assistant {
        return None;
    }
    let [content, refusal] = message.fields(["content", "refusal"]);
    let is_empty = content.is_null() || content.is("") || content.raw() == "[]";
    (is_empty && refusal.is_string()).then(|| (message.with("content", &refusal), repair::FIELDS))
}

fn mistral_fields(target: &Target, role: Role, message: &Json) -> Mended {
    match role {
        _ if target.profile.family != Family::Mistral => None,
        Role::Assistant => only(message, &["role", "content", "tool_calls", "prefix"]),
        Role::Tool => only(message, &["role", "content", "tool_call_id", "name"]),
        Role::System | Role::User => only(message, &["role", "content"]),
    }
}

fn reasoning_content(target: &Target, role: Role, message: &Json) -> Mended {
    const KEY: &str = "reasoning_content";
    match target.profile.reasoning_content {
        ReasoningContent::Required if role == Role::Assistant && !message.get(KEY).is_string() => {
            Some((message.with(KEY, ""), repair::REASONING_FIELD))
        }
        ReasoningContent::Never if message.entries().any(|(key, _)| key == KEY) => {
            Some((message.retain(|key| key != KEY), repair::FOREIGN_REASONING))
        }
        _ => None,
    }
}

fn reasoning_summary(_: &Target, _: Role, item: &Json) -> Mended {
    let lacks_summary = item.get("type").is("reasoning") && !item.get("summary").is_array();
    lacks_summary.then(|| (item.with("summary", &[Json::NULL; 0]), repair::FIELDS))
}

fn text_types(_: &Target, role: Role, item: &Json) -> Mended {
    let (wanted, other) =
        if role == Role::Assistant { ("output_text", "input_text") } else { ("input_text", "output_text") };
    let is_wrong = |part: &Json| part.get("type").as_str().is_some_and(|kind| kind == "text" || kind == other);
    let key = if role == Role::Tool { "output" } else { "content" };
    let parts = item.get(key);
    if !parts.items().any(|part| is_wrong(&part)) {
        return None;
    }
    let retype =
        |part: Json| if is_wrong(&part) { part.retain(|key| key == "text").with("type", wanted) } else { part };
    Some((item.with(key, &parts.items().map(retype).collect::<Vec<_>>()), repair::TEXT_TYPE))
}
