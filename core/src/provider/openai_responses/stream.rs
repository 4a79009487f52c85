//! The events of OpenAI's Responses API.

use super::response::stop_reason;
use crate::json::{Json, Object, Raw};
use crate::model::dialect::Dialect;
use crate::provider::response::ending::is_bad;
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
        if kind == "created" {
            self.status = None;
        }
        // Some gateways close every stream as completed, however it had ended.
        if self.status.is_some() && is_bad(Dialect::OpenAiResponses, &stop_reason(&self.with_status())) {
            return true;
        }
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
                self.item(&index, &event.get("item_id")).into_iter().for_each(|item| item.field(key).append(&delta));
            }
            "function_call_arguments.done" => {
                let [id, arguments] = event.fields(["item_id", "arguments"]);
                if let Some(item) = self.item(&index, &id).filter(|_| !is_stand_in(&arguments)) {
                    item.set("arguments", &arguments);
                }
            }
            _ => {}
        }
        true
    }

    fn has_ended(&self, _: bool) -> bool {
        self.status.is_some()
    }

    fn whole(&self) -> Json {
        let (response, output) = (self.with_status(), self.response.get("output"));
        // The last event repeats every item, except on backends that store nothing.
        if self.status.is_some() && output.items().next().is_some() {
            let streamed = |item: Json| match self.items.iter().rfind(|(_, own)| is_same_item(own, &item)) {
                Some((_, own)) => with_arguments_of(own, item),
                None => item,
            };
            return response.with("output", &output.items().map(streamed).collect::<Vec<_>>());
        }
        response.with("output", &self.items.iter().map(|(_, item)| item).collect::<Vec<_>>())
    }
}

fn is_stand_in(arguments: &Json) -> bool {
    arguments.is_null() || arguments.is_any(&["", "{}"])
}

fn is_same_item(own: &Partial, item: &Json) -> bool {
    ["id", "call_id"].iter().all(|key| own.get(key) == item.get(key))
}

/// Some hosts send a call's arguments in its deltas alone.
fn with_arguments_of(streamed: &Partial, item: Json) -> Json {
    let lacks_them = item.get("type").is("function_call") && is_stand_in(&item.get("arguments"));
    let arguments = if lacks_them { streamed.get("arguments") } else { Json::NULL };
    if is_stand_in(&arguments) { item } else { item.with("arguments", &arguments) }
}

impl Events {
    /// The response, with the last event's status if it has no final one of its own.
    fn with_status(&self) -> Json {
        let status = self.response.get("status");
        let is_stale = status.is_null() || self.status.is_some() && status.is_any(&["queued", "in_progress"]);
        if is_stale { self.response.with("status", &self.status) } else { self.response.clone() }
    }

    /// The item that a delta names. Hosts may leave out its index or its id, or give one index to all.
    fn item(&mut self, index: &Json, id: &Json) -> Option<&mut Partial> {
        let is_at_index = |own: &Json| index.is_null() || own == index;
        let by_id =
            self.items.iter().rposition(|(own, item)| is_at_index(own) && id.is_string() && item.get("id") == *id);
        let at = by_id.or_else(|| self.items.iter().rposition(|(own, _)| is_at_index(own)))?;
        Some(&mut self.items[at].1)
    }

    /// An item that is done replaces what was streamed of it, whose encrypted content may be incomplete.
    fn put(&mut self, index: Json, item: Json, is_done: bool, live: &mut Live) {
        let [kind, id, call_id, name] = item.fields(["type", "id", "call_id", "name"]);
        // Parallel calls may share an index, and then only their ids tell them apart.
        let is_same = |own: &&mut Partial| {
            let own_id = own.get("call_id");
            if index.is_null() {
                is_same_item(own, &item)
            } else {
                own_id == call_id || own_id.is_null() || call_id.is_null()
            }
        };
        let own = self.items.iter_mut().rev().filter(|(own, _)| *own == index).map(|(_, own)| own);
        let own = own.filter(is_same).min_by_key(|own| own.get("id") != id);
        if is_done && let Some(own) = own {
            *own = with_arguments_of(own, item).into();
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
