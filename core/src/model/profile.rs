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
    /// Whose rules to start from, if the model's name does not say. docs/models.md lists the families.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    pub family: Option<String>,
    /// Who serves the model, if its name does not say. docs/models.md lists the hosts.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    pub host: Option<String>,
    /// The most tokens that the model can write. It caps the default of `maxOutput`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = u32::MAX)))]
    pub output_max: Option<u64>,
    /// The highest output limit that the SDK sends without a stream. It caps the default of `maxOutput`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = u32::MAX)))]
    pub unstreamed_output_max: Option<u64>,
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
    /// How far the rules for call ids hold for the target's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_ids: Option<OwnIds>,
    /// The ids of Responses items must be unique and well formed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks_item_ids: Option<bool>,
    /// The name in a call is made to fit the rule for the names of tools.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fits_call_names: Option<bool>,
    /// More calls than this are spread over several messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = u32::MAX)))]
    pub calls_per_message_max: Option<u64>,
    /// It takes the role `developer`. If not, such a message is sent as `system`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub developer_role: Option<bool>,
    /// Where a system message may stand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_messages: Option<SystemMessages>,
    /// A system message may set the effort.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort_messages: Option<bool>,
    /// What becomes of `reasoning_content` on chat messages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_content: Option<ReasoningContent>,
    /// Reasoning is void once anything before it has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binds_reasoning: Option<bool>,
    /// Reasoning may not be the last part of a response.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_must_lead_on: Option<bool>,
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
    /// A result that came in this dialect keeps its media, although a translated one does not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_media_in_results: Option<bool>,
    /// It fetches media from the web.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub media_urls: Option<bool>,
    /// It reads files other than images.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reads_files: Option<bool>,
    /// The image formats that it reads, such as `png`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_formats: Option<Vec<String>>,
    /// Limits on the longer side of an image.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_sides: Option<ImageSides>,
    /// The largest image, in squares of 32 pixels.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = u32::MAX)))]
    pub image_patches_max: Option<u64>,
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
    /// The items of Responses that are not the user's need a `status`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item_status: Option<bool>,
    /// Which forms the `content` of a chat message may have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_content: Option<MessageContent>,
    /// Fields that the host refuses in a message or in its parts, such as `name`. They are left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub omit_fields: Option<Vec<String>>,
    /// How the tokens of an image follow from its pixels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_tokens: Option<ImageTokens>,
    /// The tokens of a page of a PDF.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_tokens: Option<u16>,
    /// Scales the estimate of a text's tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_percent: Option<u16>,
    /// Reasoning still counts as input after the user's next message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keeps_reasoning: Option<bool>,
    /// It takes a cache marker on the request itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_marker: Option<bool>,
    /// Add cache markers, in a dialect that has them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_markers: Option<bool>,
    /// It takes OpenAI's `prompt_cache_breakpoint`, which a request with `context` needs to find the cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_breakpoints: Option<bool>,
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
    /// A message of the assistant's may hold both text and calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text_with_calls: Option<bool>,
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
        /// `functions.NAME:N`, which Kimi K2 was trained on.
        Indexed = "indexed",
    }
}

words! {
    /// Which of a target's own call ids it gets back as they are.
    pub enum OwnIds {
        /// Those that obey the rules for any id.
        Checked = "checked",
        /// Also those that this very model has issued.
        Issued = "issued",
        /// Also those that came in this dialect, and are only too long.
        AnyLength = "any-length",
    }
}

/// Limits on the longer side of an image, in pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ImageSides {
    /// For any image.
    pub pixels_max: u32,
    /// With more images than this in a request, `pixelsMaxAmongMany` holds.
    pub few_images_max: u64,
    /// For each of many images.
    pub pixels_max_among_many: u32,
}

/// How the tokens of an image follow from its pixels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ImageTokens {
    /// It says which of the other fields count.
    pub formula: ImageFormula,
    /// The side of a patch, in pixels. The default is 32.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_side: Option<u16>,
    /// A longer side is scaled down to this before patches are counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_max: Option<u16>,
    /// No more patches than this are counted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patches_max: Option<u16>,
    /// The tokens of a hundred patches. The default is 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub percent: Option<u16>,
    /// The tokens of an image beside its tiles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<u16>,
    /// The tokens of a tile.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tile: Option<u16>,
}

words! {
    /// The providers' ways to count an image.
    #[derive(Default)]
    pub enum ImageFormula {
        /// Square patches.
        #[default]
        Patches = "patches",
        /// Tiles of 512 pixels, after scaling down to 2,048 on the long side and 768 on the short one.
        Tiles = "tiles",
        /// Gemini 2's crops of 258 tokens each.
        Crops = "crops",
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
        /// A space is added where a message has calls and no reasoning.
        WithCalls = "with-calls",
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
