//! Renders a context for each provider, to learn what would have to be repaired.

use std::rc::Rc;

use crate::json::Object;
use crate::model::dialect::Dialect;
use crate::model::error::{Code, Result};
use crate::model::item::Item;
use crate::model::settings::Settings;
use crate::request::render::{Renderer, Repair, Target};
use rustc_hash::FxHashMap;

/// One conversation's live context.
pub struct Subject {
    pub settings: Settings,
    pub items: Vec<Rc<Item>>,
    /// Each item's line, by its `seq`, if the items come from another harness's file.
    pub lines: Option<FxHashMap<u64, u64>>,
    /// Older items were left out, because no window could hold them.
    pub is_partial: bool,
}

pub struct Verdict {
    pub model: String,
    /// The conversation is in this dialect, so its repairs are faults and no part of a translation.
    pub is_own: bool,
    pub repairs: Result<Vec<Repair>>,
}

/// The model whose rules stand for its provider's.
fn typical_model(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Anthropic | Dialect::AiSdk => "claude-sonnet-4-5",
        Dialect::OpenAiChat | Dialect::OpenAiResponses => "gpt-5",
        Dialect::Gemini => "gemini-3-pro-preview",
    }
}

impl Subject {
    fn target(&self, dialect: Dialect) -> Result<Target> {
        let change = Object::new().field("dialect", &dialect);
        let is_named = self.settings.dialect() == Some(dialect) && self.settings.get("model").is_string();
        let change = change.optional("model", &(!is_named).then_some(typical_model(dialect)));
        self.settings.apply(&change.json())?.0.target()
    }

    pub fn verdict(&self, dialect: Dialect) -> Verdict {
        let target = self.target(dialect);
        let model = target.as_ref().map_or(typical_model(dialect), |target| &target.model).to_owned();
        let repairs = match target.and_then(|target| Renderer::default().render(&target, &self.items)) {
            Ok(rendered) => Ok(rendered.repairs),
            Err(error) if error.code == Code::EmptyContext => Ok(Vec::new()),
            Err(error) => Err(error),
        };
        Verdict { model, is_own: self.settings.dialect() == Some(dialect), repairs }
    }
}
