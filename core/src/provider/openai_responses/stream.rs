//! The events of OpenAI's Responses API.

use crate::json::{Json, Object, Raw};
use crate::provider::response::partial::Partial;
use crate::provider::response::stream::{Live, Stream, newest};

#[derive(Default)]
pub struct Events {
    /// As the latest event that carried it has it.
    response: Json,
    /// By their `output_index`.
    items: Vec<(Json, Partial)>,
    /// The status that the last event names.
    status: Option<String>,
}

impl Stream for Events {
    fn take(&mut self, event: &Json, live: &mut Live) -> bool {
        let [kind, index, delta, item, response] = event.fields(["type", "output_index", "delta", "item", "response"]);
        let kind = kind.text();
        let Some(kind) = kind.strip_prefix("response.") else { return false };
        if response.is_object() {
            self.response = response;
        }
        match kind {
            "completed" | "incomplete" | "cancelled" => self.status = Some(kind.to_owned()),
            "done" => self.status = Some("completed".to_owned()),
            "output_item.added" | "output_item.done" => self.put(index, item, kind.ends_with("done"), live),
            "output_text.delta" => {
                live.text(&delta);
                self.add_text(index, &delta);
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" | "reasoning.delta" => live.reasoning(&delta),
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                let key = if kind.starts_with("function") { "arguments" } else { "input" };
                newest(&mut self.items, &index).into_iter().for_each(|item| item.field(key).append(&delta));
            }
            "function_call_arguments.done" => {
                newest(&mut self.items, &index)
                    .into_iter()
                    .for_each(|item| item.update(&event.retain(|key| key == "arguments")));
            }
            _ => {}
        }
        true
    }

    fn has_ended(&self, _: bool) -> bool {
        self.status.is_some()
    }

    fn whole(&self) -> Json {
        let [status, output] = self.response.fields(["status", "output"]);
        let response =
            if status.is_null() { self.response.with("status", &self.status) } else { self.response.clone() };
        // The last event repeats every item, except on backends that store nothing.
        if self.status.is_some() && output.items().next().is_some() {
            return response;
        }
        response.with("output", &self.items.iter().map(|(_, item)| item).collect::<Vec<_>>())
    }
}

impl Events {
    /// An item that is done replaces what was streamed of it, whose encrypted content may be incomplete.
    fn put(&mut self, index: Json, item: Json, is_done: bool, live: &mut Live) {
        let [kind, id, call_id, name] = item.fields(["type", "id", "call_id", "name"]);
        let is_same = |own: &&mut Partial| !index.is_null() || own.get("id") == id && own.get("call_id") == call_id;
        if is_done && let Some(own) = newest(&mut self.items, &index).filter(is_same) {
            *own = item.into();
            return;
        }
        if kind.is("function_call") || kind.is("custom_tool_call") {
            live.call(&call_id, &name);
        }
        self.items.push((index, item.into()));
    }

    /// For an item that is never repeated whole.
    fn add_text(&mut self, index: Json, text: &Json) {
        if newest(&mut self.items, &index).is_none_or(|item| !item.get("type").is("message")) {
            let message = Object::new().field("type", "message").field("role", "assistant");
            self.items.push((index.clone(), message.json().into()));
        }
        let Some(item) = newest(&mut self.items, &index) else { return };
        let content = item.field("content").items();
        if content.is_empty() {
            content.push(Json::of(&Raw(r#"{"type":"output_text","text":"","annotations":[]}"#)).into());
        }
        content.last_mut().into_iter().for_each(|part| part.field("text").append(text));
    }
}
