//! The events of Anthropic's Messages API.

use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::provider::response::arguments::one_object;
use crate::provider::response::ending::{self, is_reason};
use crate::provider::response::partial::Partial;
use crate::provider::response::stream::{Live, Stream, UNKNOWN_REASON, newest};

#[derive(Default)]
pub struct Events {
    message: Partial,
    /// By their `index`.
    blocks: Vec<(Json, Block)>,
    reason: Json,
    has_ended: bool,
}

#[derive(Default)]
struct Block {
    /// As it began.
    start: Json,
    fields: Partial,
    /// The text of a call's input.
    input: Partial,
    /// The provider took the block back.
    is_withdrawn: bool,
}

impl Stream for Events {
    fn take(&mut self, event: &Json, live: &mut Live) -> bool {
        let [kind, index, delta] = event.fields(["type", "index", "delta"]);
        match &*kind.text() {
            "message_start" => {
                let message = event.get("message");
                // A gateway that retries starts again, and what came before is void.
                *self = Self { message: message.clone().into(), ..Self::default() };
                message.get("content").items().for_each(|block| self.start(Json::NULL, block, live));
            }
            "content_block_start" => self.start(index, event.get("content_block"), live),
            "content_block_delta" => {
                if newest(&mut self.blocks, &index).is_none() && delta.get("type").is("text_delta") {
                    self.start(index.clone(), Json::NULL.with("type", "text"), live);
                }
                newest(&mut self.blocks, &index).into_iter().for_each(|block| block.add(&delta, live));
            }
            "content_block_stop" => {
                let is_withdrawn = !matches!(event.get("incomplete").raw(), "null" | "false");
                newest(&mut self.blocks, &index).into_iter().for_each(|block| block.is_withdrawn = is_withdrawn);
            }
            "message_delta" => {
                self.message.update(&delta);
                self.message.update(&event.retain(|key| key == "context_management"));
                // The counts are totals so far. Some gateways send 0 for those that they gave at the start.
                for (key, count) in event.get("usage").entries().filter(|(_, count)| !count.is_null()) {
                    if count.raw() != "0" || self.message.field("usage").get(&key).is_null() {
                        self.message.field("usage").set(&key, &count);
                    }
                }
                self.has_ended |= ending::update(Dialect::Anthropic, &mut self.reason, delta.get("stop_reason"));
            }
            "message_stop" => self.has_ended = true,
            "ping" => {}
            _ => return false,
        }
        true
    }

    fn has_ended(&self, _: bool) -> bool {
        self.has_ended
    }

    fn whole(&self) -> Json {
        let content: Vec<Json> = self.blocks.iter().filter_map(|(_, block)| block.json()).collect();
        let reason = self.reason.clone().or(self.message.get("stop_reason"));
        let reason = Some(reason).filter(is_reason).unwrap_or(Json::of(UNKNOWN_REASON));
        self.message.json().with("stop_reason", &reason).with("content", &content)
    }
}

impl Events {
    fn start(&mut self, index: Json, block: Json, live: &mut Live) {
        let [kind, text, thinking, id, name, to] = block.fields(["type", "text", "thinking", "id", "name", "to"]);
        match &*kind.text() {
            "text" => live.text(&text),
            "thinking" => live.reasoning(&thinking),
            "tool_use" => live.call(&id, &name),
            "fallback" => self.message.set("model", &to.get("model")),
            _ => {}
        }
        self.blocks.push((index, Block { start: block.clone(), fields: block.into(), ..Block::default() }));
    }
}

impl Block {
    fn add(&mut self, delta: &Json, live: &mut Live) {
        let kind = delta.get("type");
        let kind = kind.text();
        for (key, value) in delta.entries().filter(|(key, _)| key != "type") {
            match (&*kind, &*key) {
                ("input_json_delta", "partial_json") => self.input.append(&value),
                ("citations_delta", "citation") => self.fields.field("citations").items().push(value.into()),
                // These carry the final value, not a piece of it.
                ("signature_delta", "signature")
                | ("compaction_delta", "content" | "encrypted_content" | "signature") => {
                    self.fields.set(&key, &value);
                }
                // Any other field tells of the stream, and the provider would refuse it in the block.
                (_, key) if kind.strip_suffix("_delta") == Some(key) || key == "signature" || self.start.has(key) => {
                    self.fields.merge_field(key, &value);
                }
                _ => {}
            }
            match (&*kind, &*key) {
                ("text_delta", "text") => live.text(&delta.get("text")),
                ("thinking_delta", "thinking") => live.reasoning(&delta.get("thinking")),
                _ => {}
            }
        }
    }

    fn json(&self) -> Option<Json> {
        let block = Some(self.fields.json()).filter(|block| block.is_object() && !self.is_withdrawn)?;
        let input = self.input.json();
        if input.text().trim().is_empty() {
            return Some(block);
        }
        match Json::parse(input.text()) {
            Ok(input) => Some(block.with("input", &input)),
            // As a string, the input is kept, and the call is known not to parse.
            Err(_) if block.get("type").is("tool_use") => Some(block.with("input", &input)),
            // If it cannot be mended, the provider's own tool never ran, and the provider would refuse the stump.
            Err(_) => one_object(&input.text()).map(|input| block.with("input", &input)),
        }
    }
}
