//! Who a request is for.

use super::Provider;
use super::profile::Profile;
use super::rules::Rules;
use crate::json::Json;
use crate::model::catalog::Catalog;
use crate::model::dialect::Dialect;
use crate::model::item::Item;

/// Anthropic requires a limit, and its SDK sends this one for every model without a stream.
const OUTPUT_TOKENS_DEFAULT: u64 = 8192;

/// Who a request is for, and all that it holds besides the history.
#[derive(Debug, Clone, PartialEq)]
pub struct Target {
    pub dialect: Dialect,
    pub model: String,
    pub profile: Profile,
    pub max_output: Option<u64>,
    /// A string, or any dialect's own blocks.
    pub system: Json,
    /// As in the settings.
    pub tools: Json,
    pub extra: Json,
    /// Where `profile` came from, and where that of another model is found.
    pub catalog: Catalog,
}

impl Target {
    /// The fields of `extra` that give the model another name on the wire, such as an ARN. They hold for no other model.
    pub const MODEL_FIELDS: [&str; 2] = ["model", "modelId"];

    pub fn provider(&self) -> &'static dyn Provider {
        super::of(self.dialect)
    }

    pub fn rules(&self) -> &'static Rules {
        super::rules(self.dialect)
    }

    /// The nearest name for a tool that the target takes.
    pub fn fit_name(&self, name: &str) -> String {
        let mut name = self.provider().spell_name(name);
        // It is ASCII by now.
        name.truncate(self.profile.tool_name_length_max as usize);
        name
    }

    /// The tokens of the window that are kept for the response: the request's limit, or a default where it has none.
    pub fn output_reserve(&self) -> u64 {
        let stated =
            self.provider().output_fields().limits.iter().find_map(|path| self.extra_count(path)).or(self.max_output);
        stated.unwrap_or_else(|| {
            let thinking = self.thinking_budget().unwrap_or(0);
            let answer = self.profile.window.map_or(u64::MAX, |window| window / 4).clamp(1, OUTPUT_TOKENS_DEFAULT);
            // The limit must be above the budget, so a higher budget needs a stream in any case.
            let is_streamed = self.extra.get("stream").is_true();
            let unstreamed = self.profile.unstreamed_output_max.filter(|max| !is_streamed && *max > thinking);
            [self.profile.output_max, unstreamed].into_iter().flatten().fold(thinking.saturating_add(answer), u64::min)
        })
    }

    /// The setting that decides [`Self::output_reserve`].
    pub fn output_setting(&self) -> String {
        let fields = self.provider().output_fields();
        let mut paths = fields.limits.iter().chain(fields.budgets.iter().filter(|_| self.max_output.is_none()));
        paths.find(|path| self.extra_count(path).is_some()).map_or("maxOutput".into(), |path| format!("extra.{path}"))
    }

    pub fn thinking_budget(&self) -> Option<u64> {
        self.provider().output_fields().budgets.iter().find_map(|path| self.extra_count(path))
    }

    fn extra_count(&self, path: &str) -> Option<u64> {
        self.extra.get_path(path).as_u64()
    }

    /// Whether the message can be sent in its own bytes, sealed and unknown parts included.
    pub fn is_native(&self, item: &Item) -> bool {
        let message = &item.message;
        message.dialect == self.dialect
            && !item.set_aside.extras
            && item.origin.issuer.as_ref().is_none_or(|issuer| *issuer == self.profile.issuer)
            && !self.provider().is_outdated(message)
    }

    /// The fields of `extra` that say where a conversation may go and be kept, if they hold for that model too.
    pub fn data_handling(&self, dialect: Dialect, model: &str) -> Json {
        const FIELDS: [&str; 4] = ["store", "provider", "inference_geo", "prompt_cache_retention"];
        const OF_DIALECT: [&str; 2] = ["guardrailConfig", "requestMetadata"];
        let takes_them = super::rules(dialect).vendor == self.rules().vendor;
        self.extra.retain(|name| {
            (takes_them && FIELDS.contains(&name))
                || (dialect == self.dialect && OF_DIALECT.contains(&name))
                || ((dialect, model) == (self.dialect, &self.model) && Self::MODEL_FIELDS.contains(&name))
        })
    }
}
