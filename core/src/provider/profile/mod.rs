//! What differs by model or host: limits, and the rules that a request must obey.

mod family;
pub mod name;
mod overrides;

pub use family::GEMINI_IMAGE_FORMATS;
pub use name::Family;

use crate::error::Result;
use crate::json::Json;
use crate::model::dialect::Dialect;
pub use crate::model::profile::{CachePoints, CallIds, MessageContent, ReasoningContent, SystemMessages, ToolSchemas};
use crate::provider;

/// The limits and rules of one model, in one dialect.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub family: Family,
    /// The backend that can read the sealed parts of this model's responses.
    pub issuer: String,
    pub window: Option<u64>,
    pub output_max: Option<u64>,
    pub body_bytes_max: u64,
    pub call_ids: CallIds,
    pub call_id_length_max: u64,
    pub system_messages: SystemMessages,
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
    /// 0 for a model that takes no images.
    pub images_max: u64,
    /// Of one image's base64.
    pub image_bytes_max: u64,
    pub pdf_pages_max: u64,
    pub cache_markers: bool,
    pub tool_schemas: ToolSchemas,
    /// In declarations and in the history alike.
    pub tool_name_length_max: u64,
    pub tools_max: u64,
    pub cache_points: CachePoints,
    /// A request may start with the assistant, where its dialect allows that.
    pub assistant_first: bool,
    /// A result may have Bedrock's field `status`.
    pub result_status: bool,
    /// Of those that are no images. If absent, `media_in_results` decides.
    pub files_in_results: Option<bool>,
    pub files_max: u64,
    pub video: bool,
    /// It reads media from an S3 bucket.
    pub bucket_media: bool,
    pub message_content: MessageContent,
    /// Fields that the host refuses in a message or in its parts.
    pub omit_fields: Vec<String>,
    /// The image formats that the model reads, without `image/`.
    pub image_formats: &'static [&'static str],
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

/// Limits on the longer side of an image, in pixels.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ImageSides {
    pub pixels_max: u32,
    /// With more images than this in a request, `pixels_max_among_many` holds.
    pub few_images_max: u64,
    pub pixels_max_among_many: u32,
}

const MB: u64 = 1_000_000;
const UNLIMITED: u64 = u32::MAX as u64;

impl Profile {
    /// The profile that the model's name implies, with the fields of `overrides` in place of its own.
    /// `overrides` is the setting `profile` as it is stored, or `null`.
    pub fn of(dialect: Dialect, model: &str, overrides: &Json) -> Result<Self> {
        let overrides = overrides::read(overrides)?;
        let name = name::canonical(model);
        let family = overrides::family(&overrides)?.unwrap_or_else(|| name::family(&name));
        let mut profile = Self::of_dialect(dialect, family, &name);
        family::apply(&mut profile, &name);
        provider::of(dialect).adapt_profile(&mut profile, &name, model);
        // Bedrock and Google Cloud take less than Anthropic itself does.
        if family == Family::Claude && (model.contains("anthropic.") || model.contains('@')) {
            (profile.body_bytes_max, profile.image_bytes_max) = (20 * MB, 5 * MB);
        }
        overrides::apply(&mut profile, &overrides)?;
        Ok(profile)
    }

    /// Refuses overrides that [`of`](Self::of) would refuse for every model.
    pub fn check_overrides(overrides: &Json) -> Result<()> {
        Self::of(provider::DEFAULT_DIALECT, "", overrides).map(drop)
    }

    /// Lays fields of the setting `profile` over this one.
    pub fn lay_over(&mut self, fields: &Json) -> Result<()> {
        overrides::apply(self, &overrides::read(fields)?)
    }

    /// Whether both models are of one known family, and so most likely served by one host.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        self.family == other.family && self.family != Family::Other
    }

    fn of_dialect(dialect: Dialect, family: Family, name: &str) -> Self {
        // A local server's window is what it was started with, whatever the model could take.
        let limits = name::limits(name).filter(|_| family != Family::LlamaCpp);
        let rules = provider::rules(dialect);
        Self {
            family,
            issuer: family::issuer(family, name).unwrap_or(rules.vendor).to_owned(),
            window: limits.map(|(window, _)| window),
            output_max: limits.and_then(|(_, output)| output),
            body_bytes_max: 32 * MB,
            call_ids: rules.calls.ids,
            call_id_length_max: rules.calls.id_length_max,
            system_messages: rules.turns.system_messages,
            reasoning_content: ReasoningContent::Keep,
            binds_reasoning: false,
            signed_calls: false,
            prefill: true,
            alternate_roles: false,
            user_after_result: true,
            media_in_results: rules.results.hold_media,
            images_max: UNLIMITED,
            image_bytes_max: UNLIMITED,
            pdf_pages_max: UNLIMITED,
            cache_markers: rules.cache_markers,
            tool_schemas: family::tool_schemas(family, name, rules.vendor),
            tool_name_length_max: 64,
            tools_max: UNLIMITED,
            cache_points: CachePoints::Anywhere,
            assistant_first: true,
            result_status: true,
            files_in_results: None,
            files_max: UNLIMITED,
            video: true,
            bucket_media: true,
            message_content: MessageContent::Any,
            omit_fields: Vec::new(),
            image_formats: &["png", "jpeg", "webp", "gif"],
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
