//! The rules about one result.

use super::assistant::Asked;
use super::parts::carried;
use super::view::Writer;
use super::{is_blank, repair};
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::{Part, PartKind, Role, ToolResult};
use crate::provider::dialect;

const NO_RESULT: &str = "No result was recorded for this call. It may or may not have run.";
const NO_OUTPUT: &str = "(no output)";
const MEDIA_FOLLOWS: &str = "(The output is attached to the next message.)";

/// A result that answers no open call, as words.
pub fn as_note(result: &ToolResult) -> Part {
    let names: Vec<_> =
        [result.name.as_deref(), Some(&result.call_id)].into_iter().flatten().filter(|name| !name.is_empty()).collect();
    let outcome = if result.is_error { "Error from" } else { "Result of" };
    Part::text(&format!("[{outcome} the earlier tool call {}]\n{}", names.join(" "), result.text()))
}

impl Writer<'_> {
    /// The result that stands for one that was never recorded.
    pub(super) fn close(&mut self, asked: &Asked) -> Part {
        self.report(asked.item.seq, repair::UNANSWERED_CALL);
        let (call_id, name) = (asked.call.id.clone(), Some(asked.call.name.clone()));
        let result = ToolResult { call_id, name, content: vec![Part::text(NO_RESULT)], is_error: true };
        dialect::answer(self.target.dialect, result, &asked.raw)
    }

    /// The result as the target takes it. Media that it cannot hold goes to `spilled`.
    pub(super) fn mend_result(
        &mut self,
        item: &Item,
        part: &Part,
        old: &ToolResult,
        asked: Option<&Asked>,
        spilled: &mut Vec<Part>,
    ) -> Part {
        let dialect = self.target.dialect;
        // The type of an item follows its call's, which is lost when the call is translated.
        let fits_call = dialect != Dialect::OpenAiResponses || asked.is_none_or(|asked| !asked.raw.is_null());
        let is_native = self.target.is_native(item) && fits_call;
        let mut result = ToolResult { is_error: old.is_error || (item.is_error && !is_native), ..old.clone() };
        if let Some(Asked { call, .. }) = asked {
            if !(is_native && dialect == Dialect::Gemini) {
                result.call_id = call.id.clone();
            }
            if !is_native || matches!(dialect, Dialect::Gemini | Dialect::AiSdk) {
                result.name = Some(call.name.clone());
            }
        }
        result.content = self.mend_content(item, &result, is_native, spilled);
        if !is_native {
            if matches!(dialect, Dialect::OpenAiChat | Dialect::OpenAiResponses)
                && result.is_error
                && item.message.dialect != dialect
            {
                say_error(&mut result);
            }
            return dialect::answer(dialect, result, asked.map_or(&Json::NULL, |asked| &asked.raw));
        }
        let is_misshapen = !dialect::is_well_formed_result(dialect, part);
        if is_misshapen
            || (result.name != old.name
                && asked.is_some_and(|asked| {
                    old.name.as_ref().is_none_or(|name| super::calls::fit_name(dialect, name) != asked.call.name)
                }))
        {
            self.report(item.seq, repair::RESULT_SHAPE);
        }
        if result == *old && !is_misshapen {
            part.clone()
        } else {
            dialect::edit(dialect, Role::Tool, part, PartKind::Result(result))
        }
    }

    /// Whether `block` points to a tool that is not among those declared. A caller that declares none may add its own.
    fn is_undeclared(&self, block: &Json) -> bool {
        let [kind, name] = block.fields(["type", "tool_name"]);
        let lacks = |text: &str| [&self.target.tools, &self.target.extra].iter().all(|own| !own.raw().contains(text));
        kind.is("tool_reference")
            && self.target.tools.first_item().is_object()
            && lacks(name.raw())
            && lacks("mcp_toolset")
    }

    fn mend_content(
        &mut self,
        item: &Item,
        result: &ToolResult,
        is_native: bool,
        spilled: &mut Vec<Part>,
    ) -> Vec<Part> {
        let is_text_only = result.is_error && matches!(self.target.dialect, Dialect::Anthropic | Dialect::AiSdk);
        let holds_media = self.target.profile.media_in_results && !is_text_only;
        let (mut content, mut media) = (Vec::new(), Vec::new());
        for part in result.content.iter().map(|part| carried(part, is_native)) {
            match &part.kind {
                // Gemini's text is a field of the response, which is there even if media is all that it says.
                PartKind::Text(text)
                    if is_blank(text)
                        && !(is_native && self.target.dialect == Dialect::Gemini && result.content.len() > 1) =>
                {
                    if result.content.len() > 1 {
                        self.report(item.seq, repair::BLANK_TEXT);
                    }
                }
                PartKind::Text(text) if is_text_only && !part.raw.is_null() && !part.raw.get("type").is("text") => {
                    self.report(item.seq, repair::RESULT_SHAPE);
                    content.push(Part::new(PartKind::Text(text.clone())));
                }
                PartKind::Text(_) => content.push(part),
                PartKind::Media(own) => {
                    let part = self.mend_media(item, Role::Tool, &part, own);
                    if holds_media || part.media().is_none() { &mut content } else { &mut media }.push(part);
                }
                PartKind::Opaque if is_native && self.is_undeclared(&part.raw) => {
                    self.report(item.seq, repair::UNDECLARED_TOOL);
                    content.push(Part::text(&format!("[Found the tool {}]", part.raw.get("tool_name").text())));
                }
                PartKind::Opaque if is_native && !is_text_only => content.push(part),
                _ => self.report(item.seq, repair::FOREIGN_PART),
            }
        }
        if content.is_empty() {
            content.push(Part::text(if media.is_empty() { NO_OUTPUT } else { MEDIA_FOLLOWS }));
            if media.is_empty() {
                self.report(item.seq, repair::EMPTY_RESULT);
            }
        }
        if !media.is_empty() {
            self.report(item.seq, repair::RESULT_MEDIA);
            let name =
                if result.call_id.is_empty() { result.name.as_deref().unwrap_or_default() } else { &result.call_id };
            spilled.push(Part::text(&format!("[Attached by the tool call {name}]")));
            // The AI SDK spells media in a result otherwise than in a message.
            spilled.extend(media.iter().map(|part| carried(part, self.target.dialect != Dialect::AiSdk)));
        }
        content
    }
}

/// Puts in words what the dialect has no flag for.
fn say_error(result: &mut ToolResult) {
    match result.content.first_mut() {
        Some(Part { kind: PartKind::Text(text), .. }) => {
            let words = text.text();
            if !crate::json::floor_boundary(&words, 40).to_ascii_lowercase().contains("error") {
                *text = Json::of(&format!("Error: {words}"));
            }
        }
        _ => result.content.insert(0, Part::text("Error:")),
    }
}
