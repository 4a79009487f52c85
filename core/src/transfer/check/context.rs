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

/// A check does not ask whether the context fits, so a model whose window is not known may have any.
const ASSUMED_WINDOW: u64 = 200_000;

/// The repairs of a request that ends with the assistant. A conversation that does so goes on with the user.
const OF_THE_LAST_ANSWER: [&str; 2] = ["ends-with-assistant", "trailing-space"];
/// The repairs that sound histories get too.
const HARMLESS: [&str; 4] = ["covered", "set-aside", "stale-reasoning", "stand-in-tool"];
/// The repairs that no translation causes.
const OF_PAIRING: [&str; 4] = ["unanswered-call", "cut-off-call", "orphan-result", "repeated-result"];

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
    /// The conversation is in this dialect.
    pub is_own: bool,
    /// It is, and it has faults.
    pub is_refused: bool,
    pub repairs: Result<Vec<Repair>>,
}

impl LiveContext {
    fn target(&self, dialect: Dialect) -> Result<Target> {
        let change = Object::new().field("dialect", &dialect);
        let is_named = self.settings.dialect() == Some(dialect) && self.settings.get("model").is_string();
        let change = change.optional("model", &(!is_named).then_some(provider::rules(dialect).typical_model));
        let (settings, _) = self.settings.apply(&change.json())?;
        match settings.target() {
            Err(error) if error.code == Code::UnknownModel => {
                StoredSettings(settings.0.with("window", &ASSUMED_WINDOW), settings.1).target()
            }
            target => target,
        }
    }

    pub fn render(&self, dialect: Dialect) -> Rendering {
        let target = self.target(dialect);
        let model = target.as_ref().map_or(provider::rules(dialect).typical_model, |target| &target.model).to_owned();
        let repairs = match target.and_then(|target| Renderer::default().render(&target, &self.items)) {
            Ok(rendered) => {
                Ok(rendered.repairs.into_iter().filter(|repair| !OF_THE_LAST_ANSWER.contains(&&*repair.kind)).collect())
            }
            Err(error) if error.code == Code::EmptyContext => Ok(Vec::new()),
            Err(error) => Err(error),
        };
        let is_own = self.settings.dialect() == Some(dialect);
        let is_sound = |repairs: &Vec<Repair>| !repairs.iter().any(|repair| self.is_fault(repair, dialect));
        Rendering { model, is_own, is_refused: is_own && !repairs.as_ref().is_ok_and(is_sound), repairs }
    }

    fn is_fault(&self, repair: &Repair, dialect: Dialect) -> bool {
        let is_translated = || self.items.iter().any(|item| item.seq == repair.seq && item.message.dialect != dialect);
        OF_PAIRING.contains(&&*repair.kind) || !(HARMLESS.contains(&&*repair.kind) || is_translated())
    }
}
