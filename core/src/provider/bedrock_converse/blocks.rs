//! The rules about a message's blocks that only Bedrock has.

use super::codec::{is_server_call, tagged};
use super::media;
use crate::json::Json;
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::dialect::shared::without;
use crate::provider::history::{Fix, IdKind, Ids};

const ABOUT_DOCUMENT: &str = "(A document is attached.)";

pub struct Mender<'a> {
    pub target: &'a Target,
    pub ids: &'a mut Ids,
    pub fixes: &'a mut Vec<Fix>,
}

impl Mender<'_> {
    pub fn message(&mut self, message: Json) -> Json {
        let mut blocks = self.blocks(&message);
        if message.get("role").is("assistant") {
            blocks = self.without_spacers(blocks);
            self.end_with_calls(&mut blocks);
        }
        let has = |key| blocks.iter().any(|block| block.has(key));
        if has("document") && !has("text") {
            self.fixes.push(Fix::BareDocument);
            let first = blocks.iter().position(|block| block.has("document")).unwrap_or(0);
            blocks.insert(first, tagged("text", ABOUT_DOCUMENT));
        }
        if self.fixes.is_empty() { message } else { message.with("content", &blocks) }
    }

    /// The space between two cited passages cannot be a block of its own, so it joins the first.
    fn without_spacers(&mut self, blocks: Vec<Json>) -> Vec<Json> {
        let mut kept: Vec<Json> = Vec::new();
        for block in blocks {
            match (kept.last_mut(), block.get("text")) {
                (Some(last), space) if space.is_string() && is_blank(&space) => {
                    self.fixes.push(Fix::BlankText);
                    *last = with_space(last, &space.text());
                }
                _ => kept.push(block),
            }
        }
        kept
    }

    /// Bedrock takes a text after a call for a prefill, and so refuses it for the models that take none.
    fn end_with_calls(&mut self, blocks: &mut [Json]) {
        let first = blocks.iter().position(|block| block.has("toolUse") && !is_server_call(&block.get("toolUse")));
        let Some(first) = first.filter(|_| !self.target.profile.prefill) else { return };
        let is_no_text = |block: &Json| !block.has("text") && !block.has("citationsContent");
        if !blocks[first..].iter().all(is_no_text) {
            self.fixes.push(Fix::TextBeforeCalls);
            blocks[first..].sort_by_key(is_no_text);
        }
    }

    fn blocks(&mut self, holder: &Json) -> Vec<Json> {
        holder.get("content").items().map(|block| self.block(block)).collect()
    }

    fn block(&mut self, block: Json) -> Json {
        let [document, result, call] = block.fields(["document", "toolResult", "toolUse"]);
        let count = self.fixes.len();
        let (key, mended) = if document.is_object() {
            ("document", self.document(document))
        } else if result.is_object() {
            ("toolResult", self.result(result))
        } else if call.has("type") && !is_server_call(&call) {
            self.fixes.push(Fix::Fields);
            ("toolUse", without(&call, "type"))
        } else {
            return block;
        };
        if self.fixes.len() == count { block } else { block.with(key, &mended) }
    }

    /// No two documents of a request may share a name. The earlier one keeps it.
    fn document(&mut self, mut document: Json) -> Json {
        let [given, format] = document.fields(["name", "format"]);
        let stem = media::fit_name(&given.text());
        let (mut name, mut number) = (stem.clone(), 1);
        while !self.ids.claim(IdKind::Document, &name.to_ascii_lowercase()) {
            number += 1;
            name = format!("{stem} ({number})");
        }
        if !given.is(&name) {
            self.fixes.push(Fix::DocumentName);
            document = document.with("name", &name);
        }
        // Any other format that has come this far is one of text, such as `json`.
        if format.as_str().is_some_and(|format| media::listed_mime("document", &format).is_none()) {
            self.fixes.push(Fix::MediaType);
            document = document.with("format", "txt");
        }
        document
    }

    fn result(&mut self, mut result: Json) -> Json {
        let count = self.fixes.len();
        let mut content = self.blocks(&result);
        if let Some(status) = result.get("status").present().filter(|_| !self.target.profile.result_status) {
            self.fixes.push(Fix::ResultShape);
            result = without(&result, "status");
            if status.is("error") {
                content.insert(0, tagged("text", "Error:"));
            }
        }
        if self.fixes.len() == count { result } else { result.with("content", &content) }
    }
}

/// The block with `space` at the end of its text.
fn with_space(block: &Json, space: &str) -> Json {
    let [text, cited] = block.fields(["text", "citationsContent"]);
    let mut pieces: Vec<_> = cited.get("content").items().collect();
    if let Some(last) = pieces.last_mut() {
        *last = last.with("text", &(last.get("text").text().into_owned() + space));
        return block.with("citationsContent", &cited.with("content", &pieces));
    }
    text.as_string().map_or(block.clone(), |text| block.with("text", &(text + space)))
}
