//! Renders a context for each provider, to learn what would have to be repaired.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::error::{Code, Result};
use crate::json::Object;
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::repair::Repair;
use crate::provider;
use crate::provider::Target;
use crate::request::render::Renderer;
use crate::session::settings::StoredSettings;

/// One conversation's live context.
pub struct LiveContext {
    pub settings: StoredSettings,
    pub items: Vec<Rc<Item>>,
    /// Each item's line, by its `seq`, if the items come from another harness's file.
    pub lines: Option<FxHashMap<u64, u64>>,
    /// Older items were left out, because no window could hold them.
    pub is_partial: bool,
}

/// What a request in one dialect would take.
pub struct Rendering {
    pub model: String,
    /// The conversation is in this dialect, so its repairs are faults and no part of a translation.
    pub is_own: bool,
    pub repairs: Result<Vec<Repair>>,
}

impl LiveContext {
    fn target(&self, dialect: Dialect) -> Result<Target> {
        let change = Object::new().field("dialect", &dialect);
        let is_named = self.settings.dialect() == Some(dialect) && self.settings.get("model").is_string();
        let change = change.optional("model", &(!is_named).then_some(provider::rules(dialect).typical_model));
        self.settings.apply(&change.json())?.0.target()
    }

    pub fn render(&self, dialect: Dialect) -> Rendering {
        let target = self.target(dialect);
        let model = target.as_ref().map_or(provider::rules(dialect).typical_model, |target| &target.model).to_owned();
        let repairs = match target.and_then(|target| Renderer::default().render(&target, &self.items)) {
            Ok(rendered) => Ok(rendered.repairs),
            Err(error) if error.code == Code::EmptyContext => Ok(Vec::new()),
            Err(error) => Err(error),
        };
        Rendering { model, is_own: self.settings.dialect() == Some(dialect), repairs }
    }
}
