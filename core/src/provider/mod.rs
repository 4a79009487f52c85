//! Everything that differs between providers.

pub mod dialect;
pub mod profile;
pub mod response;
mod target;

pub use target::Target;

use crate::model::dialect::Dialect;

/// The dialect of messages that the core writes where none is asked for. It can mark a result as an error.
pub const DEFAULT_DIALECT: Dialect = Dialect::Anthropic;
/// The dialect of a message that must hold media of any type, from any source.
pub const ANY_MEDIA_DIALECT: Dialect = Dialect::AiSdk;
/// The dialect of the frameworks that keep their history as a list of items.
pub const ITEM_LIST_DIALECT: Dialect = Dialect::OpenAiResponses;

pub struct Rules {
    /// The model whose rules stand for the provider's.
    pub typical_model: &'static str,
    /// Who defines the dialect.
    pub vendor: &'static str,
    /// A result belongs to the call of the same name, since ids are optional.
    pub pairs_by_name: bool,
    /// Calls and reasoning are items beside the messages, and a response is a list of such items.
    pub has_items: bool,
}

pub fn rules(dialect: Dialect) -> &'static Rules {
    const fn of(typical_model: &'static str, vendor: &'static str, pairs_by_name: bool, has_items: bool) -> Rules {
        Rules { typical_model, vendor, pairs_by_name, has_items }
    }
    match dialect {
        Dialect::Anthropic => &const { of("claude-sonnet-4-5", "anthropic", false, false) },
        Dialect::OpenAiChat => &const { of("gpt-5", "openai", false, false) },
        Dialect::OpenAiResponses => &const { of("gpt-5", "openai", false, true) },
        Dialect::Gemini => &const { of("gemini-3-pro-preview", "google", true, false) },
        Dialect::AiSdk => &const { of("claude-sonnet-4-5", "ai-sdk", false, false) },
    }
}
