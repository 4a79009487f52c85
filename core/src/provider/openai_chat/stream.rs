//! The chunks of OpenAI's Chat Completions, and of the hosts that imitate it.

use super::response::finish_reason;
use super::stream_calls::Calls;
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::model::item::Stop;
use crate::provider::response::ending::{self, stop};
use crate::provider::response::partial::Partial;
use crate::provider::response::stream::{Live, Stream, UNKNOWN_REASON};

/// Fields of a delta that tell of the stream, and are no part of the message.
const OF_THE_STREAM: &[&str] =
    &["role", "index", "token_id", "token_ids", "logprobs", "finish_reason", "obfuscation", "estimated_tokens"];

#[derive(Default)]
pub struct Events {
    /// All but `content` and `tool_calls`.
    message: Partial,
    content: Content,
    calls: Calls,
    model: Json,
    usage: Json,
    reason: Json,
    native_reason: Json,
    /// A whole message that comes after them only repeats them.
    has_deltas: bool,
}

/// A string, or with Mistral's reasoning models a list of chunks.
#[derive(Default)]
struct Content {
    chunks: Vec<Partial>,
    is_list: bool,
}

impl Stream for Events {
    fn take(&mut self, chunk: &Json, live: &mut Live) -> bool {
        let [choices, model, usage, groq] = chunk.fields(["choices", "model", "usage", "x_groq"]);

        let choice = choices.items().find(|choice| choice.get("index").count() == 0).unwrap_or_default();
        let [delta, message, own_usage, native] = choice.fields(["delta", "message", "usage", "native_finish_reason"]);
        let usage = usage.or(own_usage).or(groq.get("usage"));
        if usage.is_object() && (self.usage.is_null() || usage.get("prompt_tokens").raw() != "0") {
            self.usage = usage;
        }
        if !model.text().is_empty() {
            self.model = model;
        }
        ending::update(Dialect::OpenAiChat, &mut self.reason, finish_reason(&choice));
        ending::update(Dialect::OpenAiChat, &mut self.native_reason, native);
        self.has_deltas |= delta.fields(["content", "tool_calls"]).iter().any(|it| it.raw().len() > 2 && !it.is_null());
        self.add(&if self.has_deltas { delta } else { delta.or(message) }, live);
        if !self.reason.is_null() {
            self.calls.announce_all(live);
        }
        choices.is_array()
    }

    fn has_ended(&self, is_done: bool) -> bool {
        !self.reason.is_null() || is_done
    }

    fn whole(&self) -> Json {
        let calls =
            self.calls.json(matches!(stop(Dialect::OpenAiChat, &self.reason.text()), Stop::Complete | Stop::Calls));
        let content = self.content.json().filter(|content| calls.is_empty() || !content.is(""));
        let message = Object::new().field("role", "assistant").field("content", &content).spread(&self.message.json());
        let reason = self.reason.clone().or(Json::of(UNKNOWN_REASON));
        let choice =
            Object::new().field("message", &message.list("tool_calls", &calls)).field("finish_reason", &reason);
        let choice = choice.optional("native_finish_reason", &self.native_reason.clone().present());
        Object::new().field("model", &self.model).field("usage", &self.usage).field("choices", &[choice]).json()
    }
}

impl Events {
    fn add(&mut self, delta: &Json, live: &mut Live) {
        // Some hosts send the same reasoning under both names.
        let [reasoning, other] = delta.fields(["reasoning_content", "reasoning"]);
        live.reasoning(if reasoning.text().is_empty() { &other } else { &reasoning });
        for (key, value) in delta.entries() {
            match &*key {
                key if OF_THE_STREAM.contains(&key) => {}
                "content" => self.content.add(&value, live),
                "tool_calls" => value.items().for_each(|call| self.calls.add(&call, live)),
                "reasoning_details" | "thinking_blocks" => value.items().for_each(|one| self.add_detail(&key, &one)),
                _ => self.message.merge_field(&key, &value),
            }
        }
    }

    /// OpenRouter and LiteLLM send one detail's text in pieces, and its signature last. Encrypted details come whole.
    fn add_detail(&mut self, key: &str, delta: &Json) {
        let [kind, index] = delta.fields(["type", "index"]);
        let details = self.message.field(key).items();
        let continues = |last: &Partial| {
            let is_open =
                !kind.is_any(&["reasoning.encrypted", "redacted_thinking"]) && last.get("signature").text().is_empty();
            is_open && last.get("type") == kind && last.get("index") == index
        };
        if !details.last().is_some_and(continues) {
            details.push(Partial::default());
        }
        details.last_mut().into_iter().for_each(|detail| detail.merge(delta));
    }
}

impl Content {
    fn add(&mut self, content: &Json, live: &mut Live) {
        if content.is_string() && (self.chunks.is_empty() || !content.is("")) {
            live.text(content);
            add_text(&mut self.chunks, content);
        }
        for chunk in content.items() {
            self.is_list = true;
            let [kind, text, thinking] = chunk.fields(["type", "text", "thinking"]);
            if kind.is("text") {
                self.add(&text, live);
            } else if kind.is("thinking") && thinking.is_array() {
                let own = last_of_type(&mut self.chunks, "thinking");
                for piece in thinking.items() {
                    live.reasoning(&piece.get("text"));
                    match piece.get("text").present() {
                        Some(text) => add_text(own.field("thinking").items(), &text),
                        None => own.field("thinking").items().push(piece.into()),
                    }
                }
                own.update(&chunk.retain(|key| key != "thinking"));
            } else {
                self.chunks.push(chunk.into());
            }
        }
    }

    fn json(&self) -> Option<Json> {
        if !self.is_list {
            return self.chunks.first().map(|chunk| chunk.get("text"));
        }
        let chunks: Vec<Json> =
            self.chunks.iter().map(Partial::json).filter(|chunk| !chunk.get("text").is("")).collect();
        Some(Json::of(&chunks))
    }
}

fn add_text(chunks: &mut Vec<Partial>, text: &Json) {
    last_of_type(chunks, "text").field("text").append(text);
}

/// The last chunk if it has that type, or else a new one.
fn last_of_type<'a>(chunks: &'a mut Vec<Partial>, kind: &str) -> &'a mut Partial {
    if !chunks.last().is_some_and(|last| last.get("type").is(kind)) {
        chunks.push(Object::new().field("type", kind).json().into());
    }
    let last = chunks.len() - 1;
    &mut chunks[last]
}
