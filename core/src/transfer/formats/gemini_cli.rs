//! Gemini CLI's chats: one document, or lines that each add or update a message.

use super::links::Links;
use super::{Reader, counts, set_text};
use crate::calendar::time_ms;
use crate::dialect::Dialect;
use crate::item::{Origin, Usage};
use crate::json::{Json, Object};
use crate::transfer::imported::{Details, Imported, Position};

#[derive(Default)]
pub struct GeminiCli {
    /// The last message and its line, held because it is written again as its calls finish.
    last: Option<(u64, Json)>,
    starts: Links<Position>,
}

impl Reader for GeminiCli {
    fn value(&mut self, value: Json, out: &mut Imported) {
        let [kind, id, session, update, rewind] = value.fields(["type", "id", "sessionId", "$set", "$rewindTo"]);
        if kind.is_null() && session.is_string() {
            self.open(value, out);
        } else if update.is_object() {
            set_text(&mut out.header().title, &update.get("summary"));
        } else if let Some(start) = rewind.present().and_then(|id| self.start_of(&id, out)) {
            out.branch(start);
        } else {
            if id.is_null() || self.last.as_ref().is_some_and(|(_, last)| last.get("id") != id) {
                self.finish(out);
            }
            self.last = Some((out.stamp.line, value));
        }
    }

    fn open(&mut self, document: Json, out: &mut Imported) {
        let [session, title, messages] = document.fields(["sessionId", "summary", "messages"]);
        if session.is_string() && out.header().source.as_ref().is_some_and(|source| !session.is(source)) {
            self.finish(out);
            *self = Self::default();
            out.start_next();
        }
        set_text(&mut out.header().source, &session);
        set_text(&mut out.header().title, &title);
        messages
            .items()
            .filter(|message| message.get("sessionId").is_null())
            .for_each(|message| self.value(message, out));
    }

    fn close(&mut self, tail: Json, out: &mut Imported) {
        set_text(&mut out.header().title, &tail.get("summary"));
    }

    fn finish(&mut self, out: &mut Imported) {
        let Some((line, message)) = self.last.take() else { return };
        let current_line = std::mem::replace(&mut out.stamp.line, line);
        let [kind, id, time, content] = message.fields(["type", "id", "timestamp", "content"]);
        out.stamp.time_ms = time_ms(&time);
        let is_repeat = !id.is_null() && self.starts.get(&id).is_some();
        if !is_repeat {
            self.starts.insert(&id, out.position(), out);
        }
        match &*kind.text() {
            _ if is_repeat => out.keep("update", message),
            "user" => out.message(Dialect::Gemini, turn("user", &parts(&content)), Details::default()),
            "gemini" => read_response(&message, &content, out),
            kind => {
                if !content.is_null() && !matches!(kind, "info" | "warning" | "error") {
                    out.unknown_message(kind);
                }
                out.keep(kind, message);
            }
        }
        out.stamp.line = current_line;
    }
}

impl GeminiCli {
    fn start_of(&mut self, id: &Json, out: &mut Imported) -> Option<Position> {
        self.finish(out);
        self.starts.get(id)
    }
}

fn read_response(message: &Json, content: &Json, out: &mut Imported) {
    let [thoughts, calls, tokens, model] = message.fields(["thoughts", "toolCalls", "tokens", "model"]);
    let mut said = Vec::new();
    for thought in thoughts.items() {
        let [subject, description] = thought.fields(["subject", "description"]);
        let text = format!("**{}**\n{}", subject.text(), description.text());
        said.push(Object::new().field("text", &text).flag("thought", true).json());
    }
    said.append(&mut parts(content));
    let mut results = Vec::new();
    for call in calls.items() {
        let [id, name, args, result] = call.fields(["id", "name", "args", "result"]);
        let named = Object::new().optional("id", &id.present()).field("name", &name);
        said.push(Object::new().field("functionCall", &named.clone().optional("args", &args.present())).json());
        if result.is_string() {
            let response = named.field("response", &Object::new().field("output", &result));
            results.push(Object::new().field("functionResponse", &response).json());
        } else {
            results.append(&mut parts(&result));
        }
    }
    let [input, output, cached, reasoning] = counts(&tokens, ["input", "output", "cached", "thoughts"]);
    let usage = (input > 0).then_some(Usage { input, output: output.saturating_add(reasoning), cached, reasoning });
    set_text(&mut out.header().model, &model);
    let origin = Origin { model: model.as_string(), usage, ..Origin::default() };
    out.message(Dialect::Gemini, turn("model", &said), Details { origin, ..Details::default() });
    if !results.is_empty() {
        out.message(Dialect::Gemini, turn("user", &results), Details::default());
    }
}

fn turn(role: &str, parts: &[Json]) -> Json {
    Object::new().field("role", role).field("parts", parts).json()
}

/// Content is a string, a part, or a list of either.
fn parts(content: &Json) -> Vec<Json> {
    let given = if content.is_array() { content.items().collect() } else { vec![content.clone()] };
    let part = |part: Json| if part.is_string() { Object::new().field("text", &part).json() } else { part };
    given.into_iter().filter(|part| !part.is_null() && part.raw() != "\"\"").map(part).collect()
}
