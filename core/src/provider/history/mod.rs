//! What a dialect must know about the histories that its provider takes. `request::render` applies it.

mod fix;
mod outgoing;

pub use fix::Fix;
pub use outgoing::{AssistantSide, IdKind, Ids, Links, Outgoing, SentCall};

use super::Target;
use super::dialect::is_blank;
use crate::json::Json;
use crate::model::message::{Call, Media, Message, Part, Reasoning, Role, ToolResult};

/// Gives the message with other fields, and the reason, if it has to change.
pub type FieldRule = fn(&Target, Role, &Json) -> Option<(Json, Fix)>;

/// The rules about a history that take more than data. The defaults suit a dialect that lacks the feature.
///
/// A message or part that these methods are given is of this dialect, unless they say otherwise.
pub trait MendHistory {
    /// The number of the provider's rule that calls for the repair, as docs/providers.md lists it.
    fn rule_number(&self, fix: Fix) -> Option<&'static str>;

    /// The rules about a message's own fields, in the order in which they apply.
    fn field_rules(&self) -> &'static [FieldRule];

    /// The last rules about a written message, which may need the names that the request holds so far.
    fn mend_blocks(&self, _: &Target, message: Json, _: &mut Ids, _fixes: &mut Vec<Fix>) -> Json {
        message
    }

    /// Whether even the dialect's own messages are joined, if they make up one response that has calls.
    fn joins_own_messages(&self) -> bool {
        false
    }

    /// Whether the dialect itself takes the call id. The profile may take less.
    fn takes_id(&self, _id: &str) -> bool {
        true
    }

    /// Whether the provider can get at the media where it lies. The media may be of any dialect.
    fn reaches(&self, _: &Target, _: Role, _: &Media) -> bool {
        true
    }

    /// Whether a file that is no image can be sent. `is_native` says that it was written for this very dialect.
    fn takes_file(&self, target: &Target, media: &Media, is_native: bool) -> bool;

    /// The block for media that this target wants in another form than the codec's.
    fn special_media(&self, _: &Target, _: &Media) -> Option<Json> {
        None
    }

    /// Whether the message has a form that is no longer taken, and so is rewritten like one of another dialect.
    fn is_outdated(&self, _: &Message) -> bool {
        false
    }

    /// Whether blank text carries a signature, or has a form that the provider is known to accept.
    fn keeps_blank(&self, _: &Target, _: &Message, _: &Part, _follows_reasoning: bool) -> bool {
        false
    }

    /// Whether a request's last message asks the model to continue it, although the model takes no prefill.
    /// Mistral and DeepSeek have a field for that, whichever dialect reaches them.
    fn asks_to_continue(&self, message: &Json) -> bool {
        message.get("prefix").is_true()
    }

    /// The nearest name for a tool that the provider takes, at any length.
    fn spell_name(&self, name: &str) -> String {
        let name = if name.is_empty() { "unnamed" } else { name };
        name.chars().map(|character| if is_plain(character) { character } else { '_' }).collect()
    }

    /// Whether the call's arguments have to be wrapped in an object. It is of another dialect unless `is_native`.
    fn refuses_input(&self, call: &Call, _is_native: bool) -> bool {
        !call.input.is_object()
    }

    /// The call's block with its arguments where and how the dialect wants them, if `block` has them otherwise.
    fn respell_arguments(&self, _: &Target, _block: &Json, _: &Call) -> Option<Json> {
        None
    }

    /// The call's block with a stand-in for a thought signature, if it has none. `source` is its stored message.
    fn sign_call(&self, _block: &Json, _source: Option<&Message>) -> Option<Json> {
        None
    }

    /// Whether the provider knows the call of this result, although `step` does not hold that call.
    fn knows_call(&self, _: &Target, _: &Part, _: &ToolResult, _step: &AssistantSide, _: &Ids) -> bool {
        false
    }

    /// Whether the result says that another will follow for the same call.
    fn leaves_call_open(&self, _result: &Json) -> bool {
        false
    }

    /// Why the reasoning cannot be replayed, if it cannot.
    fn refuses_reasoning(&self, _: &Target, _: &Part, _: &Reasoning) -> Option<Fix> {
        None
    }

    /// Mends the parts of the assistant's messages that refer to each other by ids of the dialect's own.
    fn link_parts(&self, _: &mut [Outgoing], _: &mut Links) {}

    /// Whether the response waits for a tool that the provider runs, so that only results may follow it.
    fn holds_turn_open(&self, _: &Message) -> bool {
        false
    }

    /// Whether the text cites a document or a search result by its place in the request.
    fn cites_by_place(&self, _: &Part) -> bool {
        false
    }

    /// Whether another model took over the response after the part at `position`.
    fn precedes_takeover(&self, _: &Message, _position: usize) -> bool {
        false
    }

    /// Whether the part is void once another model has taken over.
    fn is_provisional(&self, _: &Part) -> bool {
        false
    }

    /// Whether the target can read this summary of the provider's. `text` is `null` if it is encrypted.
    fn reads_summary(&self, _: &Target, part: &Part, text: &Json) -> bool {
        // A summary with neither text nor encrypted content is one that failed.
        !is_blank(text) || (text.is_null() && part.raw.get("encrypted_content").is_string())
    }

    /// Whether the part is a summary that stands for all before it, and so must be the first thing in a request.
    fn is_signed_summary(&self, _: &Part) -> bool {
        false
    }

    /// Whether a message with a summary also holds the user's earlier words, which then need not be sent before it.
    fn restates_history(&self, _: &Message) -> bool {
        false
    }

    /// Whether the opaque part asks for something once, and so is sent only in the last message. It may be of any
    /// dialect.
    fn is_one_time_request(&self, _: &Part) -> bool {
        false
    }

    /// The item without its link to those that follow it, if they have lost theirs. For a list that is sent as it is.
    fn unlinked(&self, _item: &Message, _later: &[&Message]) -> Option<Json> {
        None
    }

    /// Whether the opaque part points to something that the provider does not have.
    fn is_dead_reference(&self, _: &Target, _: &Part, _: &mut Ids) -> bool {
        false
    }

    /// Whether a system message with no content is sent for what it sets. Such a one is no turn of anybody's.
    fn stands_anywhere(&self, _: &Target, _: &Message) -> bool {
        false
    }
}

/// Whether every provider takes the character in a tool's name.
pub fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// A field rule's outcome for a message that may have no other fields than `keys`.
pub(super) fn only_fields(message: &Json, keys: &[&str]) -> Option<(Json, Fix)> {
    let has_others = message.entries().any(|(key, _)| !keys.contains(&&*key));
    has_others.then(|| (message.retain(|key| keys.contains(&key)), Fix::Fields))
}

/// The field rule of the dialects that have this role.
pub(super) fn developer_role(target: &Target, role: Role, message: &Json) -> Option<(Json, Fix)> {
    let is_refused = role == Role::System && !target.profile.developer_role && message.get("role").is("developer");
    is_refused.then(|| (message.with("role", "system"), Fix::Fields))
}

/// For a dialect whose calls must have the field `input`.
pub(super) fn with_input(block: &Json, call: &Call) -> Option<Json> {
    block.get("input").is_null().then(|| block.with("input", &call.input))
}
