//! pi's messages, which have a form of their own, in the dialect of the provider that it called.

use super::compose::{Block, add_message, dialect_of, response};
use super::{content_text, counts, set_text};
use crate::json::{Json, Object};
use crate::log::entry::Audience;
use crate::model::dialect::Dialect;
use crate::model::item::{Origin, Stop, Usage};
use crate::model::message::{Call, Media, MediaSource, Part, PartKind, Reasoning, Role, ToolResult};
use crate::provider::dialect::{self, shared::typed};
use crate::transfer::contents::{Contents, Details};

const RESPONSES: Dialect = Dialect::OpenAiResponses;
const CUSTOM_CALL: &str = "custom_tool_call";

pub fn read_message(message: &Json, details: Details, out: &mut Contents) -> bool {
    let [role, content, call_id, name, is_error, extra] =
        message.fields(["role", "content", "toolCallId", "toolName", "isError", "details"]);
    match &*role.text() {
        "user" => add_message(Role::User, &parts(&content), details, out),
        "assistant" => read_response(message, &content, details, out),
        "toolResult" => {
            let is_error = is_error.is_true();
            let result =
                ToolResult { call_id: plain_id(&call_id), name: name.as_string(), content: parts(&content), is_error };
            let meta = extra.present().map(|extra| Object::new().field("details", &extra).json()).unwrap_or_default();
            let is_custom = !is_error && out.header().dialect == Some(RESPONSES) && is_custom_call(&call_id);
            let part = if is_custom {
                dialect::new_result(RESPONSES, result, &typed(CUSTOM_CALL).json())
            } else {
                Part::new(PartKind::Result(result))
            };
            add_message(Role::Tool, &[part], Details { meta, ..details }, out);
        }
        role => return read_harness_message(role, message, out),
    }
    true
}

/// pi shows these to the model as the user's messages.
pub fn read_harness_message(role: &str, message: &Json, out: &mut Contents) -> bool {
    let [content, summary, display, excluded] = message.fields(["content", "summary", "display", "excludeFromContext"]);
    let text = |text: String| vec![Part::text(&text)];
    let parts = match role {
        "custom" | "hookMessage" => parts(&content),
        "bashExecution" => text(shell_text(message)),
        "branchSummary" => text(format!("A summary of a branch that this conversation left:\n\n{}", summary.text())),
        "compactionSummary" => {
            out.note_if_empty(&summary.as_string().unwrap_or_default());
            text(format!("A summary of the conversation so far:\n\n{}", summary.text()))
        }
        _ => return false,
    };
    let audience = match (display.as_bool(), excluded.is_true()) {
        (_, true) => Some(Audience::User),
        (Some(false), _) => Some(Audience::Model),
        _ => None,
    };
    let meta = Object::new().field("role", role).json();
    add_message(Role::User, &parts, Details { meta, ..Details::derived(audience) }, out);
    true
}

fn shell_text(message: &Json) -> String {
    let [command, output, code, cancelled] = message.fields(["command", "output", "exitCode", "cancelled"]);
    let ending = match code.raw() {
        _ if cancelled.is_true() => "\n(cancelled)".into(),
        "0" | "null" => String::new(),
        code => format!("\n(exit code {code})"),
    };
    format!("I ran a command.\n$ {}\n{}{ending}", command.text(), content_text(&output))
}

fn read_response(message: &Json, content: &Json, details: Details, out: &mut Contents) {
    let [api, provider, model, usage, stop, error] =
        message.fields(["api", "provider", "model", "usage", "stopReason", "errorMessage"]);
    let dialect = dialect_of(&api.or(provider).text());
    out.header().dialect = Some(dialect);
    set_text(&mut out.header().model, &model);
    let stop = stop.as_str().map(|stop| match &*stop {
        "stop" => Stop::Complete,
        "toolUse" => Stop::Calls,
        other => Stop::from_word(other).unwrap_or(Stop::Other),
    });
    let origin = Origin { model: model.as_string(), usage: read_usage(&usage), stop, ..Origin::default() };
    let meta = error.present().map(|error| Object::new().field("error", &error).json()).unwrap_or_default();
    // pi never sends a response that failed or was aborted.
    let audience = matches!(stop, Some(Stop::Aborted | Stop::Error)).then_some(Audience::User).or(details.audience);
    let blocks = if content.is_string() {
        parts(content).into_iter().map(|part| Block { part, fields: Object::new() }).collect()
    } else {
        content.items().map(|block| signed_block(dialect, &block)).collect()
    };
    out.message(dialect, response(dialect, blocks), Details { origin, meta, audience, ..details });
}

pub fn read_usage(usage: &Json) -> Option<Usage> {
    let [input, output, cached, cache_write] = counts(usage, ["input", "output", "cacheRead", "cacheWrite"]);
    let [reasoning, cache_write_1h] = usage.fields(["reasoning", "cacheWrite1h"]).map(|count| count.count());
    let input = input.saturating_add(cached).saturating_add(cache_write);
    (input > 0).then_some(Usage { input, output, cached, reasoning, cache_write, cache_write_1h })
}

/// pi keeps each provider's seals and ids in fields of its own. They go back where that provider wants them.
fn signed_block(dialect: Dialect, block: &Json) -> Block {
    let mut part = block_part(block);
    let seal =
        Some(block.first_of(&["thoughtSignature", "textSignature", "thinkingSignature"])).filter(Json::is_string);
    let decoded = || seal.as_ref().and_then(|seal| Json::parse(seal.text()).ok()).unwrap_or_default();
    let fields = match (dialect, &part.kind) {
        (Dialect::Gemini, _) => Object::new().optional("thoughtSignature", &seal),
        (Dialect::OpenAiChat, PartKind::Reasoning(_)) => {
            Object::new().optional("reasoning_details", &Some(decoded()).filter(Json::is_array))
        }
        (RESPONSES, PartKind::Reasoning(_)) => {
            part.raw = Some(decoded()).filter(Json::is_object).unwrap_or_default();
            Object::new()
        }
        (RESPONSES, PartKind::Text(_)) => {
            // Earlier versions kept the bare id.
            let [id, phase] = decoded().fields(["id", "phase"]);
            let id = id.present().or(seal);
            let status = id.is_some().then_some("completed");
            Object::new().optional("status", &status).optional("id", &id).optional("phase", &phase.present())
        }
        (RESPONSES, PartKind::Call(call)) => {
            let [id, namespace] = block.fields(["id", "namespace"]);
            // pi stores the free text of a custom tool as its one argument.
            if is_custom_call(&id)
                && let Some((_, input)) = call.input.entries().find(|(_, input)| input.is_string())
            {
                let item = typed(CUSTOM_CALL).field("call_id", &call.id);
                part.raw = item.field("name", &call.name).field("input", &input).json();
            }
            let id = id.text().split_once('|').map(|(_, item_id)| item_id.to_owned());
            let status = id.is_some().then_some("completed");
            Object::new().optional("id", &id).optional("status", &status).optional("namespace", &namespace.present())
        }
        _ => Object::new(),
    };
    Block { part, fields }
}

pub fn parts(content: &Json) -> Vec<Part> {
    if content.is_string() {
        return vec![Part::new(PartKind::Text(content.clone()))];
    }
    content.items().map(|block| block_part(&block)).collect()
}

fn block_part(block: &Json) -> Part {
    let [kind, text, thinking, seal, id, name, input, data, mime] =
        block.fields(["type", "text", "thinking", "thinkingSignature", "id", "name", "arguments", "data", "mimeType"]);
    Part::new(match &*kind.text() {
        "text" if text.is_string() => PartKind::Text(text),
        "thinking" => {
            // For OpenAI-compatible providers, pi puts the name of the reasoning's field here.
            let is_seal = seal.as_str().is_some_and(|seal| !seal.is_empty() && !seal.starts_with("reasoning"));
            let text = if block.get("redacted").is_true() { Json::NULL } else { thinking };
            PartKind::Reasoning(Reasoning { text, seal: if is_seal { seal } else { Json::NULL } })
        }
        "toolCall" => {
            let input = input.present().unwrap_or_else(|| Object::new().json());
            PartKind::Call(Call { id: plain_id(&id), name: name.text().into(), input, parses: true, route: None })
        }
        "image" => PartKind::Media(Media {
            mime: mime.text().into(),
            name: None,
            source: MediaSource::Base64(data.text().into()),
            written_in: Json::NULL,
        }),
        // No provider knows pi's blocks, so one that is new here is kept as its text.
        _ => PartKind::Text(Json::of(block.raw())),
    })
}

fn is_custom_call(id: &Json) -> bool {
    id.text().contains("|ctc_")
}

/// For the Responses API, pi joins the call's id and its item's id with a bar.
pub fn plain_id(id: &Json) -> String {
    id.text().split('|').next().unwrap_or_default().to_owned()
}
