//! Gemini CLI's chats: one document, or lines that each add or update a message.

use super::gemini_chat::Chat;
use super::{FormatReader, counts, set_text};
use crate::json::{Json, Object};
use crate::model::calendar::time_ms;
use crate::model::dialect::Dialect;
use crate::model::item::{Origin, Usage};
use crate::transfer::contents::{Contents, Details};

#[derive(Default)]
pub struct GeminiCli {
    chat: Chat,
}

impl FormatReader for GeminiCli {
    fn value(&mut self, value: Json, out: &mut Contents) {
        let [kind, session, update, patch, rewind] = value.fields(["type", "sessionId", "$set", "$patch", "$rewindTo"]);
        if kind.is_null() && session.is_string() {
            self.open(value, out);
        } else if update.is_object() {
            let [title, messages] = update.fields(["summary", "messages"]);
            set_text(&mut out.header().title, &title);
            if messages.is_array() {
                self.chat.set(&messages, out);
            }
        } else if patch.is_object() {
            self.chat.patch(&patch, out);
        } else if !self.chat.rewind(&rewind, out) {
            self.chat.put(value, out);
        }
    }

    fn open(&mut self, document: Json, out: &mut Contents) {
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

    fn close(&mut self, tail: Json, out: &mut Contents) {
        set_text(&mut out.header().title, &tail.get("summary"));
    }

    fn finish(&mut self, out: &mut Contents) {
        self.chat.write_all(out);
    }
}

/// `response` is the last response before `message`, whose results `message` may repeat.
pub fn read_message(message: &Json, response: &Json, out: &mut Contents) {
    let [kind, time, content] = message.fields(["type", "timestamp", "content"]);
    out.stamp.time_ms = time_ms(&time);
    match &*kind.text() {
        "user" => {
            let mut said = parts(&content);
            let has_parts = !said.is_empty();
            said.retain(|part| !repeats_result(part, response));
            if has_parts && said.is_empty() {
                return out.keep("results", message.clone());
            }
            out.message(Dialect::Gemini, turn("user", &said), Details::default());
        }
        "gemini" => read_response(message, &content, out),
        kind => {
            if !content.is_null() && !matches!(kind, "info" | "warning" | "error") {
                out.unknown_message(kind);
            }
            out.keep(kind, message.clone());
        }
    }
}

/// A result may be recorded twice: with its call, and as the user's next message.
fn repeats_result(part: &Json, response: &Json) -> bool {
    let id = part.get("functionResponse").get("id");
    !id.is_null() && response.get("toolCalls").items().any(|call| call.get("id") == id && !call.get("result").is_null())
}

fn read_response(message: &Json, content: &Json, out: &mut Contents) {
    let [thoughts, calls, tokens, model] = message.fields(["thoughts", "toolCalls", "tokens", "model"]);
    // Once the CLI has synced its history, the content has the model's own parts, with their signatures.
    let (mut said, own) = (Vec::new(), parts(content));
    let mut called: Vec<_> = own.iter().filter_map(|part| part.get("functionCall").present()).collect();
    for thought in thoughts.items().filter(|_| !own.iter().any(|part| part.get("thought").is_true())) {
        let [subject, description] = thought.fields(["subject", "description"]);
        let text = format!("**{}**\n{}", subject.text(), description.text());
        said.push(Object::new().field("text", &text).flag("thought", true).json());
    }
    said.extend(own);
    let mut results = Vec::new();
    for call in calls.items() {
        let [id, name, args, result] = call.fields(["id", "name", "args", "result"]);
        let is_same = |own: &Json| own.get("id").present().map_or(own.get("name") == name, |own| own == id);
        let named = Object::new().optional("id", &id.clone().present()).field("name", &name);
        match called.iter().position(is_same) {
            Some(at) => drop(called.remove(at)),
            None => {
                said.push(Object::new().field("functionCall", &named.clone().optional("args", &args.present())).json())
            }
        }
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
