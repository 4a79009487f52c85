//! What differs by model or host: limits, and the rules that a request must obey.

mod overrides;

use std::cell::RefCell;

use super::catalog::Listing;
use super::tokens::Counting;
use crate::error::Result;
use crate::json::Json;
use crate::model::catalog::Catalog;
use crate::model::dialect::Dialect;
use crate::model::profile::ProfileOverrides;
pub use crate::model::profile::{
    CachePoints, CallIds, ImageSides, MessageContent, OwnIds, ReasoningContent, SystemMessages, ToolSchemas,
};
use crate::model::word::words;
use crate::provider;

words! {
    /// Whose rules apply, whichever dialect carries the request.
    pub enum Family {
        Claude = "claude",
        Gpt = "gpt",
        Gemini = "gemini",
        Mistral = "mistral",
        DeepSeek = "deepseek",
        Glm = "glm",
        Grok = "grok",
        Kimi = "kimi",
        MiniMax = "minimax",
        Qwen = "qwen",
        LlamaCpp = "llama.cpp",
        Other = "other",
    }
}

impl Family {
    /// `None` for an unknown name, which is most often a deployment or an alias of a model of the dialect's vendor.
    fn issuer(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("anthropic"),
            Self::Gpt => Some("openai"),
            Self::Gemini => Some("google"),
            Self::Other => None,
            own => Some(own.as_str()),
        }
    }
}

/// The limits and rules of one model, in one dialect.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub family: Family,
    /// The backend that can read the sealed parts of this model's responses.
    pub issuer: String,
    pub window: Option<u64>,
    /// The listed model whose window is assumed for this one.
    pub stand_in: Option<String>,
    pub output_max: Option<u64>,
    pub counting: Counting,
    /// The highest output limit that the SDK sends without a stream.
    pub unstreamed_output_max: Option<u64>,
    pub body_bytes_max: u64,
    pub call_ids: CallIds,
    pub call_id_length_max: u64,
    pub own_ids: OwnIds,
    pub checks_item_ids: bool,
    pub developer_role: bool,
    pub system_messages: SystemMessages,
    /// A system message may set the effort.
    pub effort_messages: bool,
    pub reasoning_content: ReasoningContent,
    /// Reasoning is void once anything before it has changed.
    pub binds_reasoning: bool,
    /// The first call of each step needs a thought signature.
    pub signed_calls: bool,
    /// A request may end with the assistant.
    pub prefill: bool,
    /// User and assistant must take turns.
    pub alternate_roles: bool,
    pub user_after_result: bool,
    pub media_in_results: bool,
    /// A result that is not translated keeps its media in any case.
    pub own_media_in_results: bool,
    /// It fetches media from the web.
    pub media_urls: bool,
    /// 0 for a model that takes no images.
    pub images_max: u64,
    /// Of one image's base64.
    pub image_bytes_max: u64,
    /// In squares of 32 pixels.
    pub image_patches_max: u64,
    pub pdf_pages_max: u64,
    pub cache_markers: bool,
    pub cache_breakpoints: bool,
    pub tool_schemas: ToolSchemas,
    /// In declarations and in the history alike.
    pub tool_name_length_max: u64,
    pub tools_max: u64,
    pub cache_points: CachePoints,
    /// A request may start with the assistant, where its dialect allows that.
    pub assistant_first: bool,
    /// A message of the assistant's may hold both text and calls.
    pub text_with_calls: bool,
    /// A result may have Bedrock's field `status`.
    pub result_status: bool,
    /// Of those that are no images. If absent, `media_in_results` decides.
    pub files_in_results: Option<bool>,
    pub files_max: u64,
    pub video: bool,
    /// It reads media from an S3 bucket.
    pub bucket_media: bool,
    /// The items of Responses that are not the user's need a `status`.
    pub item_status: bool,
    pub message_content: MessageContent,
    /// Fields that the host refuses in a message or in its parts.
    pub omit_fields: Vec<String>,
    /// It takes a cache marker on the request itself.
    pub request_marker: bool,
    /// The image formats that the model reads, without `image/`.
    pub image_formats: Vec<String>,
    pub image_sides: Option<ImageSides>,
    /// False for a model that reads no file but an image.
    pub reads_files: bool,
    /// More calls than this are spread over several messages.
    pub calls_per_message_max: Option<usize>,
    /// The rule for the names of tools is known, so a call's name is made to fit it.
    pub fits_call_names: bool,
    /// Reasoning may not be the last part of a response.
    pub reasoning_must_lead_on: bool,
}

const MB: u64 = 1_000_000;
const UNLIMITED: u64 = u32::MAX as u64;
const RECENT_MAX: usize = 16;

type Question = (Catalog, Dialect, String, ProfileOverrides);

thread_local! {
    /// Saves testing every rule again where a session is opened for each turn. Equal questions have equal answers.
    static RECENT: RefCell<Vec<(Question, Profile)>> = const { RefCell::new(Vec::new()) };
}

impl Profile {
    /// The profile that `catalog` gives the model, with the fields of `overrides` in place of its own.
    /// `overrides` is the setting `profile` as it is stored, or `null`.
    pub fn of(catalog: &Catalog, dialect: Dialect, model: &str, overrides: &Json) -> Result<Self> {
        let question = (catalog.clone(), dialect, model.to_owned(), overrides::read(overrides)?);
        RECENT.with_borrow_mut(|recent| {
            if let Some((_, profile)) = recent.iter().find(|(asked, _)| *asked == question) {
                return Ok(profile.clone());
            }
            let profile = Self::look_up(catalog, dialect, model, &question.3)?;
            recent.truncate(RECENT_MAX - 1);
            recent.insert(0, (question, profile.clone()));
            Ok(profile)
        })
    }

    fn look_up(catalog: &Catalog, dialect: Dialect, model: &str, overrides: &ProfileOverrides) -> Result<Self> {
        let listing = Listing::of(catalog, dialect, model, overrides)?;
        let mut profile = Self::of_dialect(dialect, overrides::family(&listing.family)?);
        (profile.window, profile.output_max) = (listing.window(), listing.output_max());
        for rule in &listing.profiles {
            profile.apply(&rule.decode()?)?;
        }
        profile.apply(overrides)?;
        Ok(Self { stand_in: listing.stand_in, ..profile })
    }

    /// Refuses overrides that [`of`](Self::of) would refuse for every model and catalog.
    pub fn check_overrides(overrides: &Json) -> Result<()> {
        let overrides = overrides::read(overrides)?;
        overrides.family.as_deref().map(overrides::family).transpose()?;
        Self::check_limits(&overrides)
    }

    pub fn check_limits(overrides: &ProfileOverrides) -> Result<()> {
        Self::of_dialect(provider::DEFAULT_DIALECT, Family::Other).apply(overrides)
    }

    /// Lays `overrides` over this profile. Their family and host have no effect here, since those choose the rules.
    pub fn apply(&mut self, overrides: &ProfileOverrides) -> Result<()> {
        overrides::apply(self, overrides)
    }

    /// Lays fields of the setting `profile` over this one.
    pub fn lay_over(&mut self, fields: &Json) -> Result<()> {
        overrides::apply(self, &overrides::read(fields)?)
    }

    /// Whether the user's cache markers are sent, which they are to Claude even if we add none.
    pub fn reads_markers(&self) -> bool {
        self.cache_markers || self.family == Family::Claude
    }

    /// Whether both models are of one known family, and so most likely served by one host.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        self.family == other.family && self.family != Family::Other
    }

    fn of_dialect(dialect: Dialect, family: Family) -> Self {
        let rules = provider::rules(dialect);
        Self {
            family,
            issuer: family.issuer().unwrap_or(rules.vendor).to_owned(),
            window: None,
            stand_in: None,
            output_max: None,
            counting: Counting::of(dialect, family),
            unstreamed_output_max: None,
            body_bytes_max: 32 * MB,
            call_ids: rules.calls.ids,
            call_id_length_max: rules.calls.id_length_max,
            own_ids: OwnIds::Issued,
            checks_item_ids: true,
            developer_role: true,
            system_messages: rules.turns.system_messages,
            effort_messages: false,
            reasoning_content: ReasoningContent::Keep,
            binds_reasoning: false,
            signed_calls: false,
            prefill: true,
            alternate_roles: false,
            user_after_result: true,
            media_in_results: rules.results.hold_media,
            own_media_in_results: false,
            media_urls: true,
            images_max: UNLIMITED,
            image_bytes_max: UNLIMITED,
            image_patches_max: UNLIMITED,
            pdf_pages_max: UNLIMITED,
            cache_markers: rules.cache_markers,
            cache_breakpoints: false,
            tool_schemas: ToolSchemas::Standard,
            tool_name_length_max: 64,
            tools_max: UNLIMITED,
            cache_points: CachePoints::Anywhere,
            assistant_first: true,
            text_with_calls: true,
            result_status: true,
            files_in_results: None,
            files_max: UNLIMITED,
            video: true,
            bucket_media: true,
            item_status: false,
            message_content: MessageContent::Any,
            omit_fields: Vec::new(),
            request_marker: true,
            image_formats: ["png", "jpeg", "webp", "gif"].map(String::from).into(),
            image_sides: None,
            reads_files: true,
            calls_per_message_max: None,
            fits_call_names: true,
            reasoning_must_lead_on: false,
        }
    }
}

#[cfg(test)]
mod tests;
