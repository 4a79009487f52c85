//! The events of `ConverseStream`. Each is an object of one field, which names it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::codec::{is_server_call, tagged};
use super::response::as_on_wire;
use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::provider::response::partial::Partial;
use crate::provider::response::stream::{Live, Stream, UNKNOWN_REASON};
use crate::provider::response::{ProviderError, ending};

#[derive(Default)]
pub struct Events {
    /// The fields of `messageStop` and `metadata`.
    response: Partial,
    /// By their `contentBlockIndex`.
    blocks: Vec<(Json, Block)>,
    reason: Json,
    has_ended: bool,
}

#[derive(Default)]
struct Block {
    /// The name of the block's one field.
    kind: String,
    /// What has a place of its own in the block.
    fields: Partial,
    /// A text, or a call's input.
    text: Partial,
    /// An image or redacted reasoning. Each piece is base64 by itself, so they cannot be joined as text.
    bytes: Vec<u8>,
}

/// `said` is the exception's payload.
pub(super) fn exception(name: &str, said: &Json) -> ProviderError {
    let message = said.first_of(&["message", "Message"]);
    ProviderError::from_json(&Object::new().field("code", name).field("message", &message).field("body", said).json())
}

impl Stream for Events {
    fn take(&mut self, event: &Json, live: &mut Live) -> bool {
        let Some((name, event)) = event.entries().next() else { return false };
        let [index, start, delta] = event.fields(["contentBlockIndex", "start", "delta"]);
        match &*name {
            // A gateway that retries starts again, and what came before is void.
            "messageStart" => *self = Self::default(),
            "contentBlockStart" => {
                for (kind, fields) in as_on_wire(start).entries() {
                    if kind == "toolUse" && !is_server_call(&fields) {
                        live.call(&fields.get("toolUseId"), &fields.get("name"));
                    }
                    let block = Block { kind: kind.into(), fields: fields.detached().into(), ..Block::default() };
                    self.blocks.push((index.clone(), block));
                }
            }
            "contentBlockDelta" => {
                as_on_wire(delta).entries().for_each(|(kind, piece)| self.add(&index, &kind, &piece, live))
            }
            "contentBlockStop" => {}
            "messageStop" | "metadata" => {
                self.response.update(&event);
                ending::update(Dialect::BedrockConverse, &mut self.reason, event.get("stopReason"));
                self.has_ended |= name == "messageStop";
            }
            _ => return false,
        }
        true
    }

    fn error_in(&self, event: &Json) -> Option<ProviderError> {
        let (name, said) = event.entries().next().filter(|(name, _)| name.ends_with("Exception"))?;
        Some(exception(&name, &said))
    }

    fn has_ended(&self, _: bool) -> bool {
        self.has_ended
    }

    fn whole(&self) -> Json {
        let content: Vec<_> = self.blocks.iter().filter_map(|(_, block)| block.json()).collect();
        let message = Object::new().field("role", "assistant").field("content", &content);
        let reason = self.reason.clone().or(self.response.get("stopReason")).or(Json::of(UNKNOWN_REASON));
        self.response.json().with("stopReason", &reason).with("output", &tagged("message", &message))
    }
}

impl Events {
    fn add(&mut self, index: &Json, delta_kind: &str, piece: &Json, live: &mut Live) {
        let kind = if delta_kind == "citation" { "text" } else { delta_kind };
        // Text and reasoning have no event that starts them, and some models give several blocks one index.
        let at = self.blocks.iter().rposition(|(own, block)| own == index && block.kind == kind).unwrap_or_else(|| {
            self.blocks.push((index.clone(), Block { kind: kind.into(), ..Block::default() }));
            self.blocks.len() - 1
        });
        let (_, block) = &mut self.blocks[at];
        match delta_kind {
            "text" => {
                live.text(piece);
                block.text.append(piece);
            }
            "citation" => block.fields.items().push(piece.detached().into()),
            "toolUse" => block.text.append(&piece.get("input")),
            "toolResult" => block.fields.merge_field("content", piece),
            "reasoningContent" => {
                live.reasoning(&piece.get("text"));
                block.add_bytes(&piece.get("redactedContent"));
                block.fields.merge(&piece.retain(|key| key != "redactedContent"));
            }
            "image" if piece.get("source").has("bytes") => block.add_bytes(&piece.get("source").get("bytes")),
            _ if piece.is_string() => block.fields.append(piece),
            _ => block.fields.merge(piece),
        }
    }
}

impl Block {
    fn add_bytes(&mut self, base64: &Json) {
        self.bytes.extend(STANDARD.decode(&*base64.text()).unwrap_or_default());
    }

    fn json(&self) -> Option<Json> {
        let (fields, text) = (self.fields.json(), self.text.json());
        let bytes = (!self.bytes.is_empty()).then(|| STANDARD.encode(&self.bytes));
        let value = match (&*self.kind, bytes) {
            ("text", _) if fields.is_array() => {
                let content: Vec<_> = text.present().iter().map(|text| tagged("text", text)).collect();
                return Some(tagged(
                    "citationsContent",
                    &Object::new().field("content", &content).field("citations", &fields),
                ));
            }
            // Some models open with an empty text, which their whole responses lack.
            ("text", _) => Some(text).filter(|text| !text.is(""))?,
            ("toolUse", _) if text.text().trim().is_empty() => fields.with("input", &Object::new()),
            // As a string, input that broke off is kept, and the call is known not to parse.
            ("toolUse", _) => fields.with("input", &Json::parse(text.text()).unwrap_or(text.clone())),
            ("reasoningContent", Some(bytes)) => tagged("redactedContent", &bytes),
            // Reasoning that is not shown is a signature alone, and needs a text all the same.
            ("reasoningContent", None) => {
                tagged("reasoningText", &fields.with("text", &fields.get("text").or(Json::of(""))))
            }
            (_, Some(bytes)) => fields.with("source", &tagged("bytes", &bytes)),
            _ => fields,
        };
        Some(tagged(&self.kind, &value))
    }
}
