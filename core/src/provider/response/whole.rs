//! Reads a whole response: what to replay, and what the provider says about it.
//!
//! A message keeps its bytes, unknown fields included. Only fields that its provider would refuse are taken out.

use super::{ProviderError, Response, content, stop, usage};
use crate::json::{Json, Object, Raw};
use crate::model::dialect::Dialect;
use crate::model::error::{Code, Error, Result};
use crate::model::item::Stop;

/// The same pieces, from wherever a dialect keeps them.
#[derive(Default)]
struct Envelope {
    messages: Vec<Json>,
    model: Json,
    usage: Json,
    reason: Json,
    has_calls: bool,
    is_refusal: bool,
}

/// Also takes an assistant's message without its envelope. An error in place of a response is `provider_error`.
pub fn read(dialect: Dialect, response: &Json) -> Result<Response> {
    if let Some(error) = ProviderError::within(response) {
        return Err(error.into());
    }
    let envelope = open(dialect, response).ok_or_else(|| not_a_response(dialect, response))?;
    let stop = match envelope.reason.as_str().map_or(Stop::Complete, |reason| stop(dialect, &reason)) {
        Stop::Complete if envelope.has_calls => Stop::Calls,
        Stop::Complete if envelope.is_refusal => Stop::Refused,
        stop => stop,
    };
    Ok(Response {
        // A view would keep the whole response alive, and some echo the request.
        messages: envelope.messages.iter().map(Json::detached).collect::<Vec<_>>(),
        model: envelope.model.as_string().filter(|model| !model.is_empty()),
        usage: usage(dialect, &envelope.usage),
        stop,
    })
}

fn open(dialect: Dialect, response: &Json) -> Option<Envelope> {
    match dialect {
        Dialect::Anthropic => anthropic(response),
        Dialect::OpenAiChat => chat(response),
        Dialect::OpenAiResponses => responses(response),
        Dialect::Gemini => gemini(response),
        Dialect::AiSdk => ai_sdk(response),
    }
}

fn not_a_response(dialect: Dialect, response: &Json) -> Error {
    let field = |dialect| match dialect {
        Dialect::Anthropic => "content",
        Dialect::OpenAiChat => "choices",
        Dialect::OpenAiResponses => "output",
        Dialect::Gemini => "candidates",
        Dialect::AiSdk => "steps",
    };
    let other = Dialect::ALL.iter().find(|other| **other != dialect && response.get(field(**other)).is_array());
    let remedy = match other {
        Some(other) => format!("It looks like one of {}: check the session's dialect.", other.as_str()),
        None => format!("Pass the provider's whole response, which has a list under `{}`.", field(dialect)),
    };
    Error::new(Code::InvalidResponse, format!("This is not a response of {}. {remedy}", dialect.as_str()))
}

/// `object` without the fields that `is_refused` names. With none of them, it keeps its bytes.
fn without(object: Json, is_refused: &dyn Fn(&str, &Json) -> bool) -> Json {
    if !object.entries().any(|(key, value)| is_refused(&key, &value)) {
        return object;
    }
    let kept = object.entries().filter(|(key, value)| !is_refused(key, value));
    kept.fold(Object::new(), |kept, (key, value)| kept.field(&key, &value)).json()
}

/// `object` with `change` applied to each item of the list under `key`, if there is one.
fn map_list(object: Json, key: &str, change: fn(Json) -> Json) -> Json {
    let old: Vec<Json> = object.get(key).items().collect::<Vec<_>>();
    let new: Vec<Json> = old.iter().cloned().map(change).collect::<Vec<_>>();
    if new == old { object } else { object.with(key, &new) }
}

/// The SDKs' `parse` and `stream` helpers add these fields, and the providers do not know them.
fn without_parsed(object: Json) -> Json {
    without(object, &|key, _| matches!(key, "parsed" | "parsed_output" | "parsed_arguments"))
}

fn has_type(list: &Json, types: &[&str]) -> bool {
    list.items().any(|item| item.get("type").is_any(types))
}

fn anthropic(response: &Json) -> Option<Envelope> {
    let [role, content, model, usage, reason] = response.fields(["role", "content", "model", "usage", "stop_reason"]);
    let is_assistant = role.is("assistant") || role.is_null() && content.is_array();
    if !is_assistant || !(content.is_array() || content.is_string()) {
        return None;
    }
    let message = Object::new().field("role", "assistant").field("content", &content).json();
    let messages = vec![map_list(message, "content", without_parsed)];
    Some(Envelope { messages, model, usage, reason, has_calls: has_type(&content, &["tool_use"]), is_refusal: false })
}

fn chat(response: &Json) -> Option<Envelope> {
    let [choices, model, usage, role] = response.fields(["choices", "model", "usage", "role"]);
    let [message, reason] = match choices.items().next() {
        Some(choice) => choice.fields(["message", "finish_reason"]),
        None if role.is("assistant") && usage.is_null() => [response.clone(), Json::NULL],
        None => return None,
    };
    if !message.is_object() {
        return None;
    }
    let [role, content, calls, refusal, audio] = message.fields(["role", "content", "tool_calls", "refusal", "audio"]);
    let has_calls = calls.items().next().is_some();
    let mut message = without(without_parsed(message), &|key, value| match key {
        "tool_calls" => !has_calls,
        "audio" => value.is_object(),
        _ => false,
    });
    // Audio goes back only as an id, which expires within hours. Its transcript does not.
    if content.is_null() && audio.is_object() {
        message = message.with("content", &audio.get("transcript"));
    }
    if role.is_null() {
        message = message.with("role", "assistant");
    }
    let message = map_list(message, "tool_calls", |call| match call.get("function").present() {
        Some(function) => call.with("function", &without_parsed(function)),
        None => call,
    });
    Some(Envelope { messages: vec![message], model, usage, reason, has_calls, is_refusal: !refusal.text().is_empty() })
}

fn responses(response: &Json) -> Option<Envelope> {
    let [output, model, usage, status, details] =
        response.fields(["output", "model", "usage", "status", "incomplete_details"]);
    let output = if response.is_array() { response.clone() } else { output };
    if !output.is_array() || !output.items().all(|item| item.is_object()) {
        return None;
    }
    let replayed = output.items().map(|item| {
        let item = without(item, &|key, value| key == "created_by" || key == "status" && value.is_null());
        map_list(without_parsed(item), "content", without_parsed)
    });
    Some(Envelope {
        messages: vec![Json::of(&replayed.collect::<Vec<_>>())],
        model,
        usage,
        reason: details.get("reason").or(status),
        has_calls: has_type(&output, &["function_call", "custom_tool_call"]),
        is_refusal: output.items().any(|item| has_type(&item.get("content"), &["refusal"])),
    })
}

/// Its Python SDK spells the fields in snake case.
fn gemini(response: &Json) -> Option<Envelope> {
    let usage = response.first_of(&["usageMetadata", "usage_metadata"]);
    let feedback = response.first_of(&["promptFeedback", "prompt_feedback"]);
    let is_refusal = !feedback.first_of(&["blockReason", "block_reason"]).is_null();
    let candidates = response.get("candidates");
    let (mut content, reason) = match candidates.items().next() {
        Some(candidate) => (candidate.get("content"), candidate.first_of(&["finishReason", "finish_reason"])),
        None if response.get("role").is("model") => (response.clone(), Json::NULL),
        None if is_refusal => (Json::NULL, Json::NULL),
        None if usage.is_object() || candidates.is_array() => (Json::NULL, Json::of("OTHER")),
        None => return None,
    };
    let [role, parts] = content.fields(["role", "parts"]);
    if !role.is("model") {
        content = content.with("role", "model");
    }
    if !parts.is_array() {
        content = content.with("parts", &Raw("[]"));
    }
    let has_calls = parts.items().any(|part| part.first_of(&["functionCall", "function_call"]).is_object());
    let model = response.first_of(&["modelVersion", "model_version"]);
    Some(Envelope { messages: vec![content], model, usage, reason, has_calls, is_refusal })
}

/// The result of `generateText`, one of its steps, or a list of response messages.
fn ai_sdk(result: &Json) -> Option<Envelope> {
    let steps: Vec<Json> = result.get("steps").items().collect::<Vec<_>>();
    // From version 7 the result's own usage is the sum of its steps.
    let last = steps.last().unwrap_or(result);
    let [usage, reason, response] = last.fields(["usage", "finishReason", "response"]);
    let mut messages = content::new_messages(result, &steps)?;
    if messages.is_empty() {
        messages.push(Object::new().field("role", "assistant").field("content", &Raw("[]")).json());
    }
    let is_open_call = |part: Json| part.get("type").is("tool-call") && !part.get("providerExecuted").is_true();
    Some(Envelope {
        has_calls: messages.last().is_some_and(|message| message.get("content").items().any(is_open_call)),
        messages,
        model: response.get("modelId"),
        usage,
        reason: reason.get("unified").or(reason),
        is_refusal: false,
    })
}
