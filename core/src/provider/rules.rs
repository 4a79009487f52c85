//! The rules of a dialect that are plain data. None has a default, so a new dialect has to decide each one.

use super::profile::{CallIds, Family, SystemMessages};

pub struct Rules {
    /// Who defines the dialect, and is taken to serve a model whose name says nothing.
    pub vendor: &'static str,
    /// The model whose rules stand for the provider's, when a history is checked.
    pub typical_model: &'static str,
    /// The family that is assumed for counting tokens, if no other is served in this dialect.
    pub only_family: Option<Family>,
    /// Of dialects that have an equal claim to something, the one with the lowest number wins.
    pub precedence: u8,
    /// The field of a request that holds the messages.
    pub messages_key: &'static str,
    /// Calls and reasoning are items beside the messages, and a response is stored as one list of items.
    pub has_items: bool,
    /// A result belongs to the call of the same name and place, since ids are optional.
    pub pairs_by_name: bool,
    /// The default of the profile's field.
    pub cache_markers: bool,
    pub turns: TurnRules,
    pub calls: CallRules,
    pub results: ResultRules,
    pub media: MediaRules,
}

pub struct TurnRules {
    /// The default of the profile's field.
    pub system_messages: SystemMessages,
    pub system_role: SystemRole,
    /// The system messages that a history starts with always go into the system prompt.
    pub hoists_system: bool,
    pub opener: Opener,
    /// Calls must come straight after a user's turn, so the translated messages of one response are joined.
    pub joins_response: bool,
    pub reasoning_scope: ReasoningScope,
    /// A last message of the assistant's is continued, and refused if it ends in white space.
    pub trims_prefill: bool,
}

/// What the dialect itself allows of system messages among the others. The profile may allow less.
#[derive(Clone, Copy, PartialEq)]
pub enum SystemRole {
    Absent,
    /// One is never first, and only the assistant may follow it. Results count as the user's turn.
    BeforeAssistant,
    Free,
}

/// When a history that starts with the assistant gets a user message before it.
#[derive(Clone, Copy)]
pub enum Opener {
    Never,
    /// Providers accept a greeting of the assistant's as the first message, but do not promise to.
    IfTranslated,
    IfTranslatedOrCalling,
    IfRolesAlternate,
}

/// Where the text or call must stand that a piece of reasoning leads to.
#[derive(Clone, Copy, PartialEq)]
pub enum ReasoningScope {
    /// In the same message.
    Message,
    /// In that message or the assistant's next ones, which the provider joins to it.
    Turn,
    /// Reasoning is tied to other items by their ids, which the dialect's `link_parts` looks after.
    Linked,
}

pub struct CallRules {
    /// The defaults of the profile's fields.
    pub ids: CallIds,
    pub id_length_max: u64,
    /// The limit on length does not hold for ids that came in this dialect.
    pub trusts_own_ids: bool,
}

pub struct ResultRules {
    pub place: ResultPlace,
    /// A result may share a message with the user's words, if it comes before them.
    pub in_user_message: bool,
    /// A result repeats its tool's name.
    pub name_their_tool: bool,
    /// A result's type depends on its call's, so it is written anew if the call was translated.
    pub typed_by_call: bool,
    /// A result can be marked as an error. If not, its text has to say so.
    pub flag_errors: bool,
    /// An error holds nothing but plain text.
    pub errors_are_text: bool,
    /// A result always has a text, which may be blank beside media.
    pub always_have_text: bool,
    /// The default of the profile's `media_in_results`.
    pub hold_media: bool,
}

/// Where the results of a step's calls go.
#[derive(Clone, Copy, PartialEq)]
pub enum ResultPlace {
    /// After the assistant's last message.
    AfterResponse,
    /// There too, and all in one message.
    OneMessage,
    /// Straight after the very message that holds their calls.
    AfterEachMessage,
}

pub struct MediaRules {
    /// The assistant's messages may hold media.
    pub from_assistant: bool,
    pub untyped_images: UntypedImages,
    /// Inline images and files must be `data:` URLs, and not bare base64.
    pub inline_as_url: bool,
    /// Media that a result cannot hold goes into a user message as it was written.
    pub spills_verbatim: bool,
    /// So does the media of a result that has no call.
    pub orphans_verbatim: bool,
}

/// What becomes of an image that does not declare its type.
#[derive(Clone, Copy, PartialEq)]
pub enum UntypedImages {
    /// An inline one gets the type of its bytes.
    Sniffed,
    /// One behind a URL needs a type too, which is guessed from the URL.
    Guessed,
    /// The receiver finds the type by itself.
    Accepted,
}
