//! pi's session files: a list in the first generation, a tree since.

use super::links::Links;
use super::pi_prompt::Prompt;
use super::{Reader, content_text, counts, set_text};
use crate::json::{Json, Object};
use crate::log::entry::Audience;
use crate::model::calendar::time_ms;
use crate::model::dialect::Dialect;
use crate::model::item::{Origin, Stop, Usage};
use crate::model::message::{Call, Media, MediaSource, Part, PartKind, Reasoning, Role, ToolResult};
use crate::provider::dialect;
use crate::transfer::imported::{Details, Imported, Position};

#[derive(Default, Clone, Copy)]
struct Span {
    start: Position,
    end: Position,
}

#[derive(Default)]
pub struct Pi {
    links: Links<Span>,
    /// Where each line since the header starts. The first generation points at lines by their index.
    starts: Vec<Position>,
    first_kept: Position,
    prompt: Prompt,
    /// Where the last response starts, while only its results follow it.
    last_response: Option<Position>,
    /// The last response that was taken back, with its results.
    omitted: Span,
}

impl Reader for Pi {
    fn value(&mut self, line: Json, out: &mut Imported) {
        let [kind, id, parent, time, message] = line.fields(["type", "id", "parentId", "timestamp", "message"]);
        let kind = kind.text();
        out.stamp.time_ms = time_ms(&time);
        if kind == "session" {
            return self.header(&id, line, out);
        }
        self.follow(&id, &parent, &line, out);
        let start = out.position();
        if id.is_null() {
            self.starts.push(start);
        }
        let role = message.get("role");
        let is_system = kind == "message" && role.is("system");
        if matches!(&*kind, "message" | "custom_message" | "branch_summary" | "compaction") && !role.is("toolResult") {
            self.last_response = role.is("assistant").then_some(start);
        }
        let is_read = match &*kind {
            _ if is_system => {
                self.prompt.apply(&message, out.header());
                false
            }
            "context_edit" => {
                self.edit(&line, out);
                false
            }
            "message" => read_message(&message, Details::default(), out),
            "custom_message" => read_harness_message("custom", &line, out),
            "branch_summary" => read_harness_message("branchSummary", &line, out),
            "compaction" => self.compaction(&line, out),
            "model_change" => {
                set_model(&line, out);
                false
            }
            "session_info" => {
                set_text(&mut out.header().title, &line.get("name"));
                false
            }
            _ => false,
        };
        if !is_read {
            if let Some(role) = role.as_str().filter(|_| !is_system) {
                out.unknown_message(if kind == "message" { &role } else { &kind });
            }
            out.keep(&kind, line);
        }
        self.links.insert(&id, Span { start, end: out.position() }, out);
    }

    fn lost(&mut self, out: &mut Imported) {
        self.starts.push(out.position());
    }
}

impl Pi {
    fn header(&mut self, id: &Json, line: Json, out: &mut Imported) {
        if out.header().source.as_ref().is_some_and(|source| !id.is(source)) {
            *self = Self::default();
            out.start_next();
        }
        set_text(&mut out.header().source, id);
        set_text(&mut out.header().title, &line.get("title"));
        set_model(&line, out);
        self.starts = vec![out.position()];
        out.keep("session", line);
    }

    fn follow(&mut self, id: &Json, parent: &Json, line: &Json, out: &mut Imported) {
        let from = if !parent.is_null() {
            self.links.parent(parent, out).map(|parent| parent.end)
        } else {
            let is_new_root = !id.is_null() && !self.links.is_empty() && line.has("parentId");
            is_new_root.then_some(0)
        };
        if let Some(from) = from.filter(|from| *from != out.position()) {
            out.branch(from);
            self.last_response = None;
        }
    }

    /// pi takes back a response that failed or overflowed before it tries again. Entries never change, so an
    /// extension's edit of anything else cannot be followed.
    fn edit(&mut self, line: &Json, out: &mut Imported) {
        let omitted = self.links.get(&line.get("targetId")).filter(|_| line.get("replacement").is_null());
        match omitted.map(|span| span.start) {
            Some(start) if self.last_response.take_if(|last| *last == start).is_some() => {
                self.omitted = Span { start, end: out.position() };
                out.branch(start);
            }
            Some(start) if (self.omitted.start..self.omitted.end).contains(&start) => {}
            _ => out.note("This edit of an earlier message is kept, but the message is sent as it was."),
        }
    }

    fn compaction(&mut self, line: &Json, out: &mut Imported) -> bool {
        let [summary, id, index, tail, tokens] =
            line.fields(["summary", "firstKeptEntryId", "firstKeptEntryIndex", "retainedTail", "tokensBefore"]);
        let Some(summary) = summary.as_string() else {
            out.damaged("This compaction has no summary, so the messages before it stay in the context.");
            return false;
        };
        let by_index = || self.starts.get(usize::try_from(index.as_u64()?).ok()?).copied();
        let by_id = self.links.get(&id).map(|span| span.start);
        let keeps_none = tail.is_array() || (id.is_string() && id == line.get("id"));
        match keeps_none.then(|| out.position()).or(by_id).or_else(by_index) {
            Some(first_kept) => self.first_kept = first_kept,
            None => out.damaged("The first entry that this compaction keeps is missing, so it keeps them all."),
        }
        out.compaction(summary, self.first_kept, tokens.as_u64());
        for message in tail.items() {
            read_message(&message, Details::derived(Some(Audience::Model)), out);
        }
        true
    }
}

fn set_model(line: &Json, out: &mut Imported) {
    let [provider, model] = line.fields(["provider", "modelId"]);
    if model.is_string() {
        set_text(&mut out.header().model, &model);
        out.header().dialect = Some(dialect_of(&provider.text()));
    }
}

/// From the name of an API or, before any response has named one, of a provider.
fn dialect_of(name: &str) -> Dialect {
    match name {
        _ if name.starts_with("anthropic") || name.contains("bedrock") => Dialect::Anthropic,
        _ if name.starts_with("google") => Dialect::Gemini,
        _ if name.ends_with("responses") || matches!(name, "openai" | "openai-codex") => Dialect::OpenAiResponses,
        _ => Dialect::OpenAiChat,
    }
}

fn read_message(message: &Json, details: Details, out: &mut Imported) -> bool {
    let [role, content, call_id, name, is_error, extra] =
        message.fields(["role", "content", "toolCallId", "toolName", "isError", "details"]);
    match &*role.text() {
        "user" => compose(Role::User, &parts(&content), details, out),
        "assistant" => read_response(message, &content, details, out),
        "toolResult" => {
            let is_error = is_error.is_true();
            let result =
                ToolResult { call_id: plain_id(&call_id), name: name.as_string(), content: parts(&content), is_error };
            let meta = extra.present().map(|extra| Object::new().field("details", &extra).json()).unwrap_or_default();
            compose(Role::Tool, &[Part::new(PartKind::Result(result))], Details { meta, ..details }, out);
        }
        role => return read_harness_message(role, message, out),
    }
    true
}

/// pi shows these to the model as the user's messages.
fn read_harness_message(role: &str, message: &Json, out: &mut Imported) -> bool {
    let [content, summary, display, excluded] = message.fields(["content", "summary", "display", "excludeFromContext"]);
    let text = |text: String| vec![Part::text(&text)];
    let parts = match role {
        "custom" | "hookMessage" => parts(&content),
        "bashExecution" => text(shell_text(message)),
        "branchSummary" => text(format!("A summary of a branch that this conversation left:\n\n{}", summary.text())),
        "compactionSummary" => text(format!("A summary of the conversation so far:\n\n{}", summary.text())),
        _ => return false,
    };
    let audience = match (display.as_bool(), excluded.is_true()) {
        (_, true) => Some(Audience::User),
        (Some(false), _) => Some(Audience::Model),
        _ => None,
    };
    let meta = Object::new().field("role", role).json();
    compose(Role::User, &parts, Details { meta, ..Details::derived(audience) }, out);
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

fn read_response(message: &Json, content: &Json, details: Details, out: &mut Imported) {
    let [api, provider, model, usage, stop, error] =
        message.fields(["api", "provider", "model", "usage", "stopReason", "errorMessage"]);
    let dialect = dialect_of(&api.or(provider).text());
    out.header().dialect = Some(dialect);
    set_text(&mut out.header().model, &model);
    let [input, output, cached, written] = counts(&usage, ["input", "output", "cacheRead", "cacheWrite"]);
    let input = input.saturating_add(cached).saturating_add(written);
    let stop = stop.as_str().map(|stop| match &*stop {
        "stop" => Stop::Complete,
        "toolUse" => Stop::Calls,
        other => Stop::from_word(other).unwrap_or(Stop::Other),
    });
    let usage = (input > 0).then_some(Usage { input, output, cached, reasoning: 0 });
    let origin = Origin { model: model.as_string(), usage, stop, ..Origin::default() };
    let meta = error.present().map(|error| Object::new().field("error", &error).json()).unwrap_or_default();
    out.message(dialect, response(dialect, content), Details { origin, meta, ..details });
}

/// pi keeps each provider's seals in fields of its own. They go back where that provider wants them.
fn response(dialect: Dialect, content: &Json) -> Json {
    let composed = |parts: &[Part]| dialect::compose(dialect, Role::Assistant, parts);
    match dialect {
        Dialect::OpenAiResponses if content.is_array() => {
            let mut items = Vec::new();
            for block in content.items() {
                match Json::parse(block.get("thinkingSignature").text()) {
                    Ok(item) if item.is_object() => items.push(item),
                    _ => items.append(&mut composed(&[block_part(&block)])),
                }
            }
            Json::of(&items)
        }
        Dialect::Gemini if content.is_array() => {
            let parts = content.items().filter_map(|block| {
                let part = composed(&[block_part(&block)]).first()?.get("parts").items().next()?;
                let seal = block.first_of(&["thoughtSignature", "textSignature", "thinkingSignature"]);
                Some(if seal.is_string() { part.with("thoughtSignature", &seal) } else { part })
            });
            Object::new().field("role", "model").field("parts", &parts.collect::<Vec<_>>()).json()
        }
        _ => composed(&parts(content)).into_iter().next().unwrap_or_else(|| empty(Role::Assistant)),
    }
}

fn empty(role: Role) -> Json {
    Object::new().field("role", &role).field("content", "").json()
}

fn compose(role: Role, parts: &[Part], details: Details, out: &mut Imported) {
    // OpenAI's dialects cannot say that a result is an error, and a later request may be in one that can.
    let is_error = parts.iter().any(|part| matches!(&part.kind, PartKind::Result(result) if result.is_error));
    let own = out.header().dialect.filter(|own| !is_error || *own == Dialect::Gemini);
    let dialect = own.unwrap_or(Dialect::Anthropic);
    let mut messages = dialect::compose(dialect, role, parts).into_iter();
    match messages.next() {
        Some(first) => out.message(dialect, first, details),
        None => out.message(Dialect::Anthropic, empty(Role::User), details),
    }
    for message in messages {
        out.message(dialect, message, Details::derived(None));
    }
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
            PartKind::Call(Call { id: plain_id(&id), name: name.text().into(), input, parses: true })
        }
        "image" => PartKind::Media(Media {
            mime: mime.text().into(),
            name: None,
            source: MediaSource::Base64(data.text().into()),
        }),
        // No provider knows pi's blocks, so one that is new here is kept as its text.
        _ => PartKind::Text(Json::of(block.raw())),
    })
}

/// For the Responses API, pi joins the call's id and its item's id with a bar.
fn plain_id(id: &Json) -> String {
    id.text().split('|').next().unwrap_or_default().to_owned()
}
