//! The providers' rules for a history, written with no code of the core's. `wire` has checked each part's shape.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::provider::THOUGHT;
use crate::wire::{self, Message, Part};

/// Panics with the rule that `message` breaks.
#[track_caller]
fn require(holds: bool, rule: &str, message: &Message) {
    assert!(holds, "promise 2: {rule}: {}", crate::media::abridged(&message.json.to_string()));
}

fn is_call(part: &Part) -> bool {
    matches!(part, Part::Call { .. })
}

fn is_result(part: &Part) -> bool {
    matches!(part, Part::Result { .. })
}

fn has_media_in_result(message: &Message) -> bool {
    let holds_media = |part: &Part| wire::flat(std::slice::from_ref(part)).any(|part| part.media().is_some());
    message.parts.iter().any(|part| is_result(part) && holds_media(part))
}

pub fn assert_valid(dialect: &str, model: &str, messages: &[Message]) {
    assert!(!messages.is_empty());
    assert_paired(dialect, messages);
    for (at, message) in messages.iter().enumerate() {
        let (before, after) = (&messages[..at], &messages[at + 1..]);
        require(!message.parts.is_empty(), "no message is empty", message);
        for part in wire::flat(&message.parts) {
            match part {
                Part::Text(text) => require(!text.trim().is_empty(), "no text is blank", message),
                // A host may have taught that the field is required.
                Part::Reasoning { text, .. } if text.is_empty() && dialect == "openai-chat" => {}
                Part::Reasoning { text, .. } => {
                    require(text.strip_prefix(THOUGHT) == Some(dialect), "reasoning is the dialect's own", message)
                }
                _ => {}
            }
        }
        match dialect {
            "anthropic" => anthropic(message),
            "openai-chat" => chat(model, before, message),
            "openai-responses" => responses(before, message, after),
            "gemini" => gemini(model, before, message),
            "bedrock-converse" => bedrock(before, message),
            _ => {
                require(message.role != "tool" || message.parts.iter().all(is_result), "a tool gives results", message)
            }
        }
    }
}

/// Each call has one result, before anything else is said.
fn assert_paired(dialect: &str, messages: &[Message]) {
    let (mut open, mut seen, mut may_add_calls) = (Vec::new(), BTreeSet::new(), false);
    for message in messages {
        let is_assistant = message.role == "assistant";
        require(open.is_empty() || !is_assistant || may_add_calls, "calls have results", message);
        for part in &message.parts {
            match part {
                Part::Result { id, name, .. } => {
                    let at = open.iter().position(|(own, tool)| own == id && name.is_none_or(|name| name == *tool));
                    require(at.is_some(), "a result answers an open call", message);
                    // Gemini pairs them by their order.
                    require(dialect != "gemini" || at == Some(0), "results are in the order of their calls", message);
                    open.remove(at.unwrap_or_default());
                }
                Part::Call { id, name, .. } => {
                    require(is_assistant && (seen.insert(*id) || dialect == "gemini"), "a call's id is new", message);
                    open.push((*id, *name));
                }
                _ => require(open.is_empty() || is_assistant, "results come first", message),
            }
        }
        // The other providers join neighbours of one role before they look.
        may_add_calls = is_assistant && dialect != "openai-chat";
        let may_split = !matches!(dialect, "gemini" | "bedrock-converse");
        require(may_split || is_assistant || open.is_empty(), "one turn holds all results", message);
    }
    assert!(open.is_empty(), "promise 2: {open:?} lack results");
}

fn anthropic(message: &Message) {
    require(message.json.as_object().unwrap().len() == 2, "a message has a role and content", message);
    for part in &message.parts {
        let (holds, rule) = match part {
            Part::Reasoning { is_signed, .. } => (*is_signed, "thinking is signed"),
            Part::Call { id, .. } => {
                (id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)), "an id is plain")
            }
            Part::Result { is_error: true, content, .. } => {
                (content.iter().all(|part| matches!(part, Part::Text(_))), "an error is text")
            }
            _ => continue,
        };
        require(holds, rule, message);
    }
    require(!matches!(message.parts.last(), Some(Part::Reasoning { .. })), "thinking is not last", message);
}

/// The model is Claude, so its rules hold too.
fn bedrock(before: &[Message], message: &Message) {
    anthropic(message);
    let names: Vec<_> = before.iter().chain([message]).flat_map(|message| document_names(message.json)).collect();
    require(
        names.len() <= 5 && names.iter().collect::<BTreeSet<_>>().len() == names.len(),
        "few documents, named apart",
        message,
    );
    require(names.iter().all(|name| !name.contains('.')), "a document's name is plain", message);
    let has = |kind| message.json["content"].as_array().unwrap().iter().any(|block| block.get(kind).is_some());
    require(has("text") || !has("document"), "a document comes with a text", message);
}

fn document_names(holder: &Value) -> Vec<&str> {
    let blocks = holder["content"].as_array().into_iter().flatten();
    blocks
        .flat_map(|block| document_names(&block["toolResult"]).into_iter().chain(block["document"]["name"].as_str()))
        .collect()
}

fn chat(model: &str, before: &[Message], message: &Message) {
    let is_mistral = model.starts_with("mistral");
    require(!has_media_in_result(message), "a result holds no media", message);
    require(message.json["tool_calls"].as_array().is_none_or(|calls| !calls.is_empty()), "a list has calls", message);
    for part in &message.parts {
        if let Part::Call { id, .. } = part {
            let is_nine = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
            require(if is_mistral { is_nine } else { id.len() <= 40 }, "an id has the host's form", message);
        }
    }
    if is_mistral {
        let follows_result = before.last().is_some_and(|last| last.role == "tool");
        require(message.role != "user" || !follows_result, "no user follows a result", message);
        require(message.json.get("reasoning_content").is_none(), "Mistral takes no unknown field", message);
    }
}

fn responses(before: &[Message], item: &Message, after: &[Message]) {
    let id = &item.json["id"];
    require(id.is_null() || before.iter().all(|other| other.json["id"] != *id), "an item's id is new", item);
    if let [Part::Reasoning { is_signed, .. }] = item.parts[..] {
        // A host that takes no ids gets none, and then nothing names a following item.
        let is_linked = |next: &Message| id.is_null() || next.json["id"].is_string();
        let leads_on = after.first().is_some_and(|next| next.role == "assistant" && is_linked(next));
        require(is_signed && leads_on, "reasoning is encrypted, and has its following item", item);
    }
}

fn gemini(model: &str, before: &[Message], message: &Message) {
    let is_third = model.starts_with("gemini-3");
    require(is_third || !has_media_in_result(message), "a result holds no media", message);
    if let Some(Part::Call { is_signed, .. }) = message.parts.iter().find(|part| is_call(part)) {
        // The model's turns in a row count as one.
        let turn = before.iter().rposition(|other| other.role == "user");
        require(turn.is_some(), "calls follow the user's turn", message);
        let is_first = !before[turn.unwrap_or_default()..].iter().any(|other| other.parts.iter().any(is_call));
        require(*is_signed || !is_third || !is_first, "a step's first call is signed", message);
    }
    let results = message.parts.iter().filter(|part| is_result(part)).count();
    require(results == 0 || results == message.parts.len(), "results have a turn to themselves", message);
}

/// What the provider's cache compares: no markers, and a string as the one text block that it stands for.
pub fn as_cached(mut message: Value) -> Value {
    if message["providerOptions"] == serde_json::json!({ "anthropic": { "cacheControl": { "type": "ephemeral" } } }) {
        message.as_object_mut().unwrap().remove("providerOptions");
    }
    if let Some(content) = message.get_mut("content") {
        if let Some(text) = content.as_str() {
            *content = serde_json::json!([{ "type": "text", "text": text }]);
        }
        content.as_array_mut().into_iter().for_each(|blocks| blocks.retain(|block| block.get("cachePoint").is_none()));
        for block in content.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
            block.remove("cache_control");
        }
    }
    message
}

/// A request that ends with the model's words may have them trimmed, or joined to its next ones.
pub fn extends(later: &[Value], earlier: &[Value]) -> bool {
    let open =
        earlier.iter().rev().take_while(|message| message["role"] == "model" || message["role"] == "assistant").count();
    later.starts_with(&earlier[..earlier.len() - open])
}
