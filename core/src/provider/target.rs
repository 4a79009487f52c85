//! Who a request is for.

use super::profile::Profile;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::Role;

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
    /// Whether the message can be sent in its own bytes, sealed and unknown parts included.
    pub fn is_native(&self, item: &Item) -> bool {
        let message = &item.message;
        // The `function` role and `function_call` came before calls had ids.
        let is_legacy = || {
            message.calls().any(|(position, _)| message.parts[position].raw.is_null())
                || (message.role == Role::Tool && message.raw.get("role").is("function"))
        };
        message.dialect == self.dialect
            && !item.set_aside.extras
            && item.origin.issuer.as_ref().is_none_or(|issuer| *issuer == self.profile.issuer)
            && !(self.dialect == Dialect::OpenAiChat && is_legacy())
    }

    /// The fields of `extra` that say where a conversation may go and be kept, if `dialect` takes them too.
    pub fn data_handling(&self, dialect: Dialect) -> Json {
        const FIELDS: [&str; 4] = ["store", "provider", "inference_geo", "prompt_cache_retention"];
        let takes_them = super::rules(dialect).vendor == super::rules(self.dialect).vendor;
        self.extra.retain(|name| takes_them && FIELDS.contains(&name))
    }
}
