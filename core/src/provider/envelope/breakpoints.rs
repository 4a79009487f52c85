//! OpenAI's cache breakpoints.
//!
//! The provider puts one at the end of each request, and reads its cache only at a breakpoint. A request that ends with
//! `context` would never be served, so it gets one where its history ends, and one where that of the last request did.

use super::{Finish, Layout, RenderedMessage, Unfinished};
use crate::json::Json;
use crate::provider::Target;
use crate::provider::dialect::is_blank;
use crate::provider::dialect::shared::typed;

/// How a dialect writes a breakpoint.
#[derive(Debug, Clone, Copy)]
pub struct Breakpoints {
    /// The type of a text part.
    pub text_type: &'static str,
    /// The part with a breakpoint, if it can bear one.
    pub marked: fn(&Json) -> Option<Json>,
}

impl Breakpoints {
    /// As OpenAI's own APIs have them.
    pub fn on_the_wire(text_type: &'static str) -> Self {
        let marked = |part: &Json| {
            let fields = Json::trusted(r#"{"prompt_cache_breakpoint":{"mode":"explicit"}}"#.into());
            let can_bear = part.get("type").is_any(&["text", "input_text", "image_url", "input_image"]);
            can_bear.then(|| super::merge(part, &fields))
        };
        Self { text_type, marked }
    }

    /// `None` if the target takes none.
    pub fn for_target(self, target: &Target) -> Option<Box<dyn Finish>> {
        target.profile.cache_breakpoints.then(|| Box::new(self) as Box<dyn Finish>)
    }

    /// Only what the model was given can bear one, and a string must become a part for it.
    fn mark(&self, message: &mut RenderedMessage) -> Option<()> {
        let [role, kind] = message.json.fields(["role", "type"]);
        let is_output = kind.is_any(&["function_call_output", "custom_tool_call_output"]);
        let key = if is_output { "output" } else { role.is_any(&["user", "tool"]).then_some("content")? };
        let mut parts: Vec<_> = match message.json.get(key) {
            text if !is_blank(&text) => vec![typed(self.text_type).field("text", &text).json()],
            parts => parts.items().collect(),
        };
        parts.iter_mut().rev().find_map(|part| (self.marked)(part).map(|marked| *part = marked))?;
        message.set_json(message.json.with(key, &parts));
        Some(())
    }
}

impl Finish for Breakpoints {
    fn finish(&self, _: &Target, layout: &Layout, request: &mut Unfinished) {
        let Some(end) = layout.transient_start else { return };
        for end in [end, layout.step_start.min(end)] {
            request.messages[..end].iter_mut().rev().find_map(|message| self.mark(message));
        }
    }
}
