//! pi's system prompt and tools, which each of its system messages patches.

use super::{content_text, request};
use crate::json::Json;
use crate::transfer::contents::Header;

#[derive(Default)]
pub struct Prompt {
    texts: Vec<Json>,
    sections: Named,
    tools: Named,
}

/// In the order in which they first came.
#[derive(Default)]
struct Named(Vec<(String, Json)>);

impl Named {
    /// `null` removes it.
    fn set(&mut self, name: &str, value: &Json) {
        match self.0.iter_mut().find(|(own, _)| own == name) {
            Some((_, own)) => *own = value.detached(),
            None => self.0.push((name.into(), value.detached())),
        }
        self.0.retain(|(_, value)| !value.is_null());
    }

    fn values(&self) -> Vec<Json> {
        self.0.iter().map(|(_, value)| value.clone()).collect()
    }
}

impl Prompt {
    pub fn apply(&mut self, message: &Json, header: &mut Header) {
        let [content, sections, added, removed] = message.fields(["content", "sections", "toolsAdded", "toolsRemoved"]);
        self.texts.push(Json::of(&content_text(&content)));
        sections.entries().for_each(|(name, text)| self.sections.set(&name, &text));
        removed.items().for_each(|tool| self.tools.set(&tool.get("name").text(), &Json::NULL));
        added.items().for_each(|tool| self.tools.set(&tool.get("name").text(), &tool));
        let sections = self.sections.values();
        let texts = self.texts.iter().chain(&sections).map(Json::text).filter(|text| !text.is_empty());
        let system = texts.collect::<Vec<_>>().join("\n\n");
        header.system = if system.is_empty() { Json::NULL } else { Json::of(&system) };
        header.tools = request::read_tools(&Json::of(&self.tools.values()));
    }
}
