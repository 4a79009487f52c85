//! The rules of a model that the setting `profile` can override.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::word::words;

/// Rules to use in place of those that the model's name implies.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ProfileOverrides {
    /// Whose rules to start from, if the model's name does not say. docs/providers.md lists the families.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    pub family: Option<String>,
    /// The most tokens that the model can write. It caps the default of `maxOutput`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = u32::MAX)))]
    pub output_max: Option<u64>,
    /// The largest request, in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = u32::MAX)))]
    pub body_bytes_max: Option<u64>,
    /// Which call ids it takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call_ids: Option<CallIds>,
    /// The longest call id.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 9, max = u32::MAX)))]
    pub call_id_length_max: Option<u64>,
    /// Where a system message may stand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_messages: Option<SystemMessages>,
    /// What becomes of `reasoning_content` on chat messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<ReasoningContent>,
    /// Reasoning is void once anything before it has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binds_reasoning: Option<bool>,
    /// The first call of each step needs a thought signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signed_calls: Option<bool>,
    /// A request may end with the assistant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prefill: Option<bool>,
    /// User and assistant must take turns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alternate_roles: Option<bool>,
    /// A user message may follow a result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_after_result: Option<bool>,
    /// A result may hold media.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_in_results: Option<bool>,
    /// The most images in a request. 0 for a model that takes none.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 0, max = u32::MAX)))]
    pub images_max: Option<u64>,
    /// The largest image, in bytes of base64.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = u32::MAX)))]
    pub image_bytes_max: Option<u64>,
    /// The most PDF pages in a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 0, max = u32::MAX)))]
    pub pdf_pages_max: Option<u64>,
    /// Which forms the `content` of a chat message may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_content: Option<MessageContent>,
    /// Fields that the host refuses in a message or in its parts, such as `name`. They are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omit_fields: Option<Vec<String>>,
    /// Add cache markers, in a dialect that has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_markers: Option<bool>,
    /// Whose rules the schemas of tools are made to obey.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_schemas: Option<ToolSchemas>,
    /// The longest name of a tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 8, max = u32::MAX)))]
    pub tool_name_length_max: Option<u64>,
    /// The most tools in a request.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = u32::MAX)))]
    pub tools_max: Option<u64>,
    /// Where it takes Bedrock's cache points, the user's own included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_points: Option<CachePoints>,
    /// A request may start with a message that the assistant wrote in this dialect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assistant_first: Option<bool>,
    /// A result may have Bedrock's field `status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_status: Option<bool>,
    /// A result may hold files that are no images. If absent, `mediaInResults` decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files_in_results: Option<bool>,
    /// The most files in a request, images aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 0, max = u32::MAX)))]
    pub files_max: Option<u64>,
    /// It takes Bedrock's video blocks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub video: Option<bool>,
    /// It reads media from an S3 bucket.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bucket_media: Option<bool>,
}

words! {
    /// Where a model takes Bedrock's cache points.
    pub enum CachePoints {
        /// In the tools, the system prompt and the messages.
        Anywhere = "anywhere",
        /// After a text alone.
        AfterText = "after-text",
        /// Nowhere.
        Never = "never",
    }
}

words! {
    /// Which call ids a model takes, besides their length.
    pub enum CallIds {
        /// Any characters.
        Any = "any",
        /// Letters, digits, `_` and `-`.
        Plain = "plain",
        /// Exactly nine letters or digits.
        Nine = "nine",
    }
}

words! {
    /// Where a system message may stand among the messages.
    pub enum SystemMessages {
        /// At any place.
        Anywhere = "anywhere",
        /// After a message of the user's.
        AfterUser = "after-user",
        /// At the start alone.
        First = "first",
        /// Nowhere.
        Never = "never",
    }
}

words! {
    /// What becomes of the field `reasoning_content` of an assistant's message.
    pub enum ReasoningContent {
        /// It is sent if it is there.
        Keep = "keep",
        /// An empty one is added where it is missing.
        Required = "required",
        /// It is left out.
        Never = "never",
    }
}

words! {
    /// What a model takes of JSON Schema in the declaration of a tool.
    pub enum ToolSchemas {
        /// Anything, so a schema is sent as it is.
        Any = "any",
        /// A valid schema of draft 2020-12 for an object.
        Standard = "standard",
        /// What Claude takes.
        Anthropic = "anthropic",
        /// What OpenAI's models take.
        OpenAi = "openai",
        /// What Gemini takes.
        Gemini = "gemini",
        /// What Kimi takes.
        Moonshot = "moonshot",
        /// What Grok takes.
        Xai = "xai",
        /// The least that any host takes. All else is told in descriptions, and no schema is refused.
        Basic = "basic",
    }
}

words! {
    /// Which forms the `content` of a chat message may have.
    pub enum MessageContent {
        /// A string, a list of parts, or `null` beside calls.
        Any = "any",
        /// Text is one string, which is empty beside calls.
        String = "string",
        /// Beside calls it is `null`, and never an empty string.
        NotBlank = "not-blank",
    }
}
