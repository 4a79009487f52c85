//! Gemini CLI's chats: one document, or lines that each add or update a message.

use rustc_hash::FxHashSet;

use super::gemini_chat::Chat;
use super::{FormatReader, counts, set_text};
use crate::json::{Json, Object};
use crate::log::entry::Audience;
use crate::model::calendar::time_ms;
use crate::model::dialect::Dialect;
use crate::model::item::{Origin, Usage};
use crate::model::usage::Charge;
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

/// `response` is the last response before `message`, whose results `message` may repeat. A copy is one that a
/// compaction made, of a message that the transcript has already.
pub fn read_message(message: &Json, response: &Json, is_copy: bool, out: &mut Contents) {
    let is_hidden = is_copy || is_context(message);
    let details = if is_hidden { Details::derived(Some(Audience::Model)) } else { Details::default() };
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
            out.message(Dialect::Gemini, turn("user", &said), details);
        }
        "gemini" => read_response(message, &content, details, out),
        kind => {
            if !content.is_null() && !matches!(kind, "info" | "warning" | "error") {
                out.unknown_message(kind);
            }
            out.keep(kind, message.clone());
        }
    }
}

/// The CLI tells the model of its surroundings in a message that nobody typed.
pub fn is_context(message: &Json) -> bool {
    let text = message.get("content").first_item().get("text");
    ["\"<session_context>", "\"<hook_context>"].iter().any(|opening| text.raw().starts_with(opening))
}

pub fn result_id(part: &Json) -> Option<Json> {
    part.get("functionResponse").get("id").present()
}

/// A result may be recorded twice: with its call, and as the user's next message.
fn repeats_result(part: &Json, response: &Json) -> bool {
    let has_result =
        |id| response.get("toolCalls").items().any(|call| call.get("id") == id && !call.get("result").is_null());
    result_id(part).is_some_and(has_result)
}

fn read_response(message: &Json, content: &Json, details: Details, out: &mut Contents) {
    let [thoughts, calls, tokens, model] = message.fields(["thoughts", "toolCalls", "tokens", "model"]);
    // Once the CLI has synced its history, the content has the model's own parts, with their signatures.
    let (mut said, own) = (Vec::new(), parts(content));
    let mut called: Vec<_> = own.iter().filter_map(|part| part.get("functionCall").present()).collect();
    for thought in thoughts.items().filter(|_| !own.iter().any(|part| part.get("thought").is_true())) {
        let [subject, description] = thought.fields(["subject", "description"]);
        let heading = if subject.text().is_empty() { String::new() } else { format!("**{}**\n", subject.text()) };
        let text = heading + &description.text();
        said.push(Object::new().field("text", &text).flag("thought", true).json());
    }
    said.extend(own);
    let (mut results, mut answered) = (Vec::new(), FxHashSet::default());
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
        } else if !answered.contains(id.raw()) {
            // Once the CLI has synced its history, each call holds the results of all the calls beside it too.
            let is_new = |part: &Json| result_id(part).is_none_or(|id| !answered.contains(id.raw()));
            let new: Vec<_> = parts(&result).into_iter().filter(is_new).collect();
            answered.extend(new.iter().filter_map(result_id).map(|id| id.raw().to_owned()));
            results.extend(new);
        }
    }
    let [input, output, cached, reasoning] = counts(&tokens, ["input", "output", "cached", "thoughts"]);
    let output = output.saturating_add(reasoning);
    let usage = (input > 0).then_some(Usage { input, output, cached, reasoning, ..Usage::default() });
    let of_tools = Usage { input: tokens.get("tool").count(), ..Usage::default() };
    let rounds = (of_tools.input > 0).then(|| Charge::of(of_tools)).into_iter().collect();
    set_text(&mut out.header().model, &model);
    let origin = Origin { model: model.as_string(), usage, rounds, ..Origin::default() };
    let of_results = Details { is_derived: details.is_derived, ..Details::shown_to(details.audience) };
    out.message(Dialect::Gemini, turn("model", &said), Details { origin, ..details });
    if !results.is_empty() {
        out.message(Dialect::Gemini, turn("user", &results), of_results);
    }
}

fn turn(role: &str, parts: &[Json]) -> Json {
    Object::new().field("role", role).field("parts", &parts.iter().map(as_sent).collect::<Vec<_>>()).json()
}

/// The CLI puts the tool's name before a call's id, and takes it off again to send it.
fn as_sent(part: &Json) -> Json {
    let stripped = ["functionCall", "functionResponse"].into_iter().find_map(|key| {
        let inner = part.get(key).present()?;
        let [id, name] = inner.fields(["id", "name"]);
        Some(part.with(key, &inner.with("id", id.text().strip_prefix(&*name.text())?.strip_prefix("__")?)))
    });
    stripped.unwrap_or_else(|| part.clone())
}

/// Content is a string, a part, or a list of either.
fn parts(content: &Json) -> Vec<Json> {
    let given = if content.is_array() { content.items().collect() } else { vec![content.clone()] };
    let part = |part: Json| if part.is_string() { Object::new().field("text", &part).json() } else { part };
    given.into_iter().filter(|part| !part.is_null() && part.raw() != "\"\"").map(part).collect()
}
