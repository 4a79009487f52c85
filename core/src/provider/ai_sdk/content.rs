//! Finds the new messages in a result of the AI SDK, or makes them from a step's content as the SDK would.

use crate::json::{Json, Object, Raw};

pub fn new_messages(result: &Json, steps: &[Json]) -> Option<Vec<Json>> {
    let [listed, initial, messages, role] =
        result.fields(["responseMessages", "initialResponseMessages", "messages", "role"]);
    if role.is("assistant") {
        return Some(vec![result.clone()]);
    }
    if listed.is_array() {
        return Some(listed.items().collect());
    }
    if steps.is_empty() {
        let list = if result.is_array() { result } else { &messages };
        let is_message = |message: &Json| message.get("role").is_string();
        let messages = if list.is_array() { Some(list.items().collect()) } else { of_step(result) };
        return messages.filter(|messages| messages.iter().all(is_message));
    }
    let mut messages: Vec<Json> = initial.items().collect();
    for step in steps {
        let own = of_step(step)?;
        // Up to version 6 each step repeats the messages of the steps before it.
        let is_cumulative = initial.is_null() && own.starts_with(&messages);
        messages.extend_from_slice(&own[if is_cumulative { messages.len() } else { 0 }..]);
    }
    Some(messages)
}

fn of_step(step: &Json) -> Option<Vec<Json>> {
    let [response, content, text, calls] = step.fields(["response", "content", "text", "toolCalls"]);
    let messages = response.get("messages");
    if messages.is_array() {
        Some(messages.items().collect())
    } else if content.is_array() {
        Some(from_content(&content.items().collect::<Vec<_>>()))
    } else {
        let mut content = vec![Object::new().field("type", "text").field("text", &text).json()];
        calls.items().for_each(|call| content.push(call.with("type", "tool-call")));
        text.is_string().then(|| from_content(&content))
    }
}

/// An assistant's message, then a tool message with the results of the tools that the SDK ran itself.
pub fn from_content(content: &[Json]) -> Vec<Json> {
    let (mut said, mut results) = (Vec::new(), Vec::new());
    for part in content {
        let [kind, by_provider, metadata] = part.fields(["type", "providerExecuted", "providerMetadata"]);
        let kind = kind.text();
        let Some(written) = write_part(&kind, part) else { continue };
        let is_result =
            matches!(&*kind, "tool-result" | "tool-error" | "tool-output-denied" | "tool-approval-response");
        let list = if is_result && !by_provider.is_true() { &mut results } else { &mut said };
        list.push(written.optional("providerOptions", &metadata.present()));
    }
    let mut messages = Vec::new();
    for (role, parts) in [("assistant", &said), ("tool", &results)] {
        if !parts.is_empty() {
            messages.push(Object::new().field("role", role).field("content", parts).json());
        }
    }
    messages
}

fn write_part(kind: &str, part: &Json) -> Option<Object> {
    let copy = |kind: &str, keys: &[&str]| {
        let typed = Object::new().field("type", kind);
        keys.iter().fold(typed, |object, key| object.optional(key, &part.get(key).present()))
    };
    let result = |kind: &str, value: Option<Json>| {
        let output = Object::new().field("type", kind).optional("value", &value);
        copy("tool-result", &["toolCallId", "toolName"]).field("output", &output)
    };
    Some(match kind {
        "text" if part.get("text").raw().len() <= 2 => return None,
        "text" | "reasoning" => copy(kind, &["text"]),
        "custom" => copy(kind, &["kind"]),
        "file" | "reasoning-file" => {
            let file = part.get("file");
            let data = file.fields(["base64", "base64Data", "uint8ArrayData"]).into_iter().find(Json::is_string)?;
            copy(kind, &[]).field("data", &data).field("mediaType", &file.get("mediaType"))
        }
        "tool-call" => {
            let input = part.get("input").present().unwrap_or_else(|| Json::of(&Raw("{}")));
            let call = copy(kind, &["toolCallId", "toolName"]).field("input", &input);
            call.optional("providerExecuted", &part.get("providerExecuted").present())
        }
        "tool-result" if part.get("preliminary").is_true() => return None,
        "tool-result" => {
            let output = part.get("output");
            result(if output.is_string() { "text" } else { "json" }, Some(output))
        }
        "tool-error" => {
            let error = part.get("error");
            let error =
                error.get("message").present().filter(|_| !part.get("providerExecuted").is_true()).unwrap_or(error);
            result(if error.is_string() { "error-text" } else { "error-json" }, Some(error))
        }
        "tool-output-denied" => result("execution-denied", None),
        "tool-approval-request" => {
            let request = copy(kind, &["approvalId", "reason", "isAutomatic", "signature"]);
            request.field("toolCallId", &part.get("toolCall").get("toolCallId"))
        }
        "tool-approval-response" => copy(kind, &["approvalId", "approved", "reason", "providerExecuted"]),
        _ => return None,
    })
}
