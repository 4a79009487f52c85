//! Everything that differs between providers.
//!
//! A dialect is a folder that implements [`Provider`]. What differs by model, whichever dialect carries the request,
//! is data in the [`catalog`], and becomes a [`profile`]. Other code asks these, and never which provider or model it has before it.

mod ai_sdk;
mod anthropic;
mod bedrock_converse;
mod free_text;
mod gemini;
mod openai_chat;
mod openai_responses;

pub mod cache;
pub mod catalog;
pub mod clients;
pub mod dialect;
pub mod envelope;
pub mod history;
pub mod profile;
pub mod response;
pub mod rules;
mod target;
pub mod tokens;
pub mod wire;

pub use free_text::allows_free_text;
pub use target::Target;

use self::dialect::Codec;
use self::envelope::WriteEnvelope;
use self::history::MendHistory;
use self::profile::Profile;
use self::response::ReadResponse;
use self::rules::Rules;
use crate::model::dialect::Dialect;

/// The dialect of messages that the core writes where none is asked for. It can mark a result as an error.
pub const DEFAULT_DIALECT: Dialect = Dialect::Anthropic;
/// The dialect of a message that must hold media of any type, from any source.
pub const ANY_MEDIA_DIALECT: Dialect = Dialect::AiSdk;
/// The dialect of the frameworks that keep their history as a list of items.
pub const ITEM_LIST_DIALECT: Dialect = Dialect::OpenAiResponses;
/// What messages of plain text count as, which are valid in several dialects.
const PLAIN_TEXT_DIALECT: Dialect = Dialect::OpenAiChat;

/// One dialect. Each of the four traits is implemented in a file of its own in the dialect's folder.
pub trait Provider: Codec + WriteEnvelope + MendHistory + ReadResponse {
    fn rules(&self) -> &'static Rules;

    /// Whether a request gets cache markers if an adapter hands it on, although others do not.
    fn marks_for_framework(&self, _: &Profile) -> bool {
        false
    }
}

/// The table of dialects.
pub fn of(dialect: Dialect) -> &'static dyn Provider {
    match dialect {
        Dialect::Anthropic => &anthropic::Anthropic,
        Dialect::OpenAiChat => &openai_chat::OpenAiChat,
        Dialect::OpenAiResponses => &openai_responses::OpenAiResponses,
        Dialect::Gemini => &gemini::Gemini,
        Dialect::AiSdk => &ai_sdk::AiSdk,
        Dialect::BedrockConverse => &bedrock_converse::BedrockConverse,
    }
}

pub fn rules(dialect: Dialect) -> &'static Rules {
    of(dialect).rules()
}

#[cfg(test)]
mod tests;
