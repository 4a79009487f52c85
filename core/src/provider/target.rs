//! Who a request is for.

use super::Provider;
use super::profile::Profile;
use super::rules::Rules;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Item;

/// Anthropic requires a limit. Its SDK refuses a much higher one unless the response is streamed.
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
}

impl Target {
    pub fn provider(&self) -> &'static dyn Provider {
        super::of(self.dialect)
    }

    pub fn rules(&self) -> &'static Rules {
        super::rules(self.dialect)
    }

    /// The tokens of the window that are kept for the response: the request's limit, or a default where it has none.
    pub fn output_reserve(&self) -> u64 {
        let keys = ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"];
        let nested = self.extra.get("generationConfig").get("maxOutputTokens").as_u64();
        let stated = self.extra.fields(keys).iter().find_map(Json::as_u64).or(nested).or(self.max_output);
        stated.unwrap_or_else(|| {
            let thinking = self.extra.get("thinking").get("budget_tokens").as_u64().unwrap_or(0);
            let answer = self.profile.window.map_or(u64::MAX, |window| window / 4).clamp(1, OUTPUT_TOKENS_DEFAULT);
            thinking.saturating_add(answer).min(self.profile.output_max.unwrap_or(u64::MAX))
        })
    }

    /// Whether the message can be sent in its own bytes, sealed and unknown parts included.
    pub fn is_native(&self, item: &Item) -> bool {
        let message = &item.message;
        message.dialect == self.dialect
            && !item.set_aside.extras
            && item.origin.issuer.as_ref().is_none_or(|issuer| *issuer == self.profile.issuer)
            && !self.provider().is_outdated(message)
    }

    /// The fields of `extra` that say where a conversation may go and be kept, if `dialect` takes them too.
    pub fn data_handling(&self, dialect: Dialect) -> Json {
        const FIELDS: [&str; 4] = ["store", "provider", "inference_geo", "prompt_cache_retention"];
        let takes_them = super::rules(dialect).vendor == self.rules().vendor;
        self.extra.retain(|name| takes_them && FIELDS.contains(&name))
    }
}
