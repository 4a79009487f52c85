//! The chunks of Gemini's `streamGenerateContent`, each of which is a response with the newest parts.

use super::response::{PYTHON, UNSPECIFIED, named_reason};
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::provider::response::ending;
use crate::provider::response::partial::Partial;
use crate::provider::response::stream::{Live, Stream};

/// Deeper than any tool's parameters, and shallow enough to write without exhausting the stack.
const PATH_STEPS_MAX: usize = 64;

#[derive(Default)]
pub struct Events {
    /// All but the candidates.
    envelope: Partial,
    parts: Vec<Partial>,
    /// What the last part can still take.
    open: Open,
    reason: Json,
    finish_message: Option<Json>,
    is_blocked: bool,
}

#[derive(Default, PartialEq)]
enum Open {
    #[default]
    Nothing,
    Text,
    Thought,
    Call,
}

impl Stream for Events {
    fn take(&mut self, chunk: &Json, live: &mut Live) -> bool {
        let chunk = PYTHON.undo(chunk.clone());
        let [candidates, feedback, usage] = chunk.fields(["candidates", "promptFeedback", "usageMetadata"]);

        self.is_blocked |= !feedback.get("blockReason").is_null();
        self.envelope.update(&chunk.retain(|key| !matches!(key, "candidates" | "usageMetadata" | "sdkHttpResponse")));
        self.envelope.field("usageMetadata").update(&usage);
        if let Some(candidate) = candidates.items().find(|own| own.get("index").count() == 0) {
            candidate.get("content").get("parts").items().for_each(|part| self.add(part, live));
            let [reason, message] = candidate.fields(["finishReason", "finishMessage"]);
            let reason = named_reason(reason);
            if !reason.is(UNSPECIFIED) && ending::update(Dialect::Gemini, &mut self.reason, reason) {
                self.finish_message = message.present();
            }
        }
        candidates.is_array() || feedback.is_object() || usage.is_object()
    }

    fn has_ended(&self, _: bool) -> bool {
        self.is_blocked || !self.reason.is_null()
    }

    /// Without `alt=sse`, the chunks come as one JSON list.
    fn may_be_one_list(&self) -> bool {
        true
    }

    fn whole(&self) -> Json {
        let content = Object::new().field("role", "model").field("parts", &self.parts);
        let candidate = Object::new().field("content", &content).field("finishReason", &self.reason);
        self.envelope.json().with("candidates", &[candidate.optional("finishMessage", &self.finish_message)])
    }
}

impl Events {
    fn add(&mut self, part: Json, live: &mut Live) {
        let [text, thought, call] = part.fields(["text", "thought", "functionCall"]);
        if call.is_object() {
            return self.add_call(&part, &call, live);
        }
        if thought.is_true() {
            live.reasoning(&text)
        } else {
            live.text(&text)
        }
        // A part with a signature, or with anything else beside its text, is never merged.
        let is_plain = text.is_string() && part.entries().all(|(key, _)| key == "text" || key == "thought");
        let kind = match (is_plain, thought.is_true()) {
            (true, _) if text.is("") => return,
            (true, true) => Open::Thought,
            (true, false) => Open::Text,
            (false, _) => Open::Nothing,
        };
        match self.parts.last_mut() {
            Some(last) if is_plain && self.open == kind => last.field("text").append(&text),
            _ => self.parts.push(part.into()),
        }
        self.open = kind;
    }

    /// Vertex can stream a call's arguments, each by its path.
    fn add_call(&mut self, part: &Json, call: &Json, live: &mut Live) {
        let [id, name, pieces, will_continue] = call.fields(["id", "name", "partialArgs", "willContinue"]);
        if name.is_string() {
            live.call(&id, &name);
            let mut own = Partial::from(part.clone());
            if !pieces.is_null() || !will_continue.is_null() {
                let args = call.get("args").present().unwrap_or_else(|| Object::new().json());
                let call = call.retain(|key| !matches!(key, "partialArgs" | "willContinue"));
                own.set("functionCall", &call.with("args", &args));
            }
            self.parts.push(own);
        } else if self.open != Open::Call {
            return;
        }
        let Some(own) = self.parts.last_mut() else { return };
        if !name.is_string() {
            own.update(&part.retain(|key| key != "functionCall"));
        }
        for piece in pieces.items() {
            let [path, text, number, flag] = piece.fields(["jsonPath", "stringValue", "numberValue", "boolValue"]);
            match at_path(own.field("functionCall").field("args"), &path.text()) {
                Some(argument) if text.is_string() => argument.append(&text),
                Some(argument) if piece.entries().any(|(key, _)| key.ends_with("Value")) => {
                    *argument = number.or(flag).into();
                }
                _ => {}
            }
        }
        self.open = if will_continue.is_true() || !pieces.is_null() { Open::Call } else { Open::Nothing };
    }
}

/// Follows a path such as `$.stops[0]['first name']`, and makes what is not there yet.
fn at_path<'a>(mut partial: &'a mut Partial, path: &str) -> Option<&'a mut Partial> {
    let mut rest = path.strip_prefix('$')?;
    for _ in 0..PATH_STEPS_MAX {
        if let Some(name) = rest.strip_prefix('.') {
            let (name, after) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
            (partial, rest) = (partial.field(name), after);
        } else if let Some((name, after)) = [("['", "']"), ("[\"", "\"]")]
            .into_iter()
            .find_map(|(open, close)| rest.strip_prefix(open)?.split_once(close))
        {
            (partial, rest) = (partial.field(name), after);
        } else if let Some((index, after)) = rest.strip_prefix('[').and_then(|index| index.split_once(']')) {
            let (items, index) = (partial.items(), index.parse::<usize>().ok()?);
            if index == items.len() {
                items.push(Partial::default());
            }
            (partial, rest) = (items.get_mut(index)?, after);
        } else {
            return rest.is_empty().then_some(partial);
        }
    }
    None
}
