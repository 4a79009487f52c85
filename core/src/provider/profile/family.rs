//! The rules of each family of models, which hold whichever dialect carries the request.

use super::name::{self, Family};
use super::{CallIds, ImageSides, MB, Profile, ReasoningContent, SystemMessages, ToolSchemas, UNLIMITED};

pub const GEMINI_IMAGE_FORMATS: &[&str] = &["png", "jpeg", "webp", "heic", "heif"];

/// Puts the rules of the profile's family into it. `name` is the model's canonical name.
pub fn apply(profile: &mut Profile, name: &str) {
    match profile.family {
        Family::Claude => claude(profile, name),
        Family::Gpt => gpt(profile, name),
        Family::Gemini => gemini(profile, name),
        Family::DeepSeek => deepseek(profile, name),
        Family::LlamaCpp => profile.reads_files = false,
        Family::Mistral | Family::Other => {}
    }
}

fn claude(profile: &mut Profile, name: &str) {
    profile.call_ids = CallIds::Plain;
    profile.tool_name_length_max = 128;
    profile.binds_reasoning = name::is_at_least(name, if name::is_top_claude(name) { (5, 1) } else { (5, 5) });
    profile.prefill = !name::is_at_least(name, (4, 6));
    profile.images_max = if profile.window.is_some_and(|window| window >= 1_000_000) { 600 } else { 100 };
    profile.pdf_pages_max = profile.images_max;
    profile.image_bytes_max = 10 * MB;
    profile.image_sides = Some(ImageSides { pixels_max: 8000, few_images_max: 20, pixels_max_among_many: 2000 });
}

fn gpt(profile: &mut Profile, name: &str) {
    profile.binds_reasoning = name::version(name).is_some_and(|version| version >= (6, 2));
    profile.body_bytes_max = 512 * MB;
    profile.images_max = 1500;
    if name.starts_with("o1-mini") || name.starts_with("o1-preview") {
        profile.system_messages = SystemMessages::Never;
    }
}

fn gemini(profile: &mut Profile, name: &str) {
    profile.signed_calls = name::is_at_least(name, (3, 0));
    profile.media_in_results = profile.signed_calls;
    profile.prefill = !name::is_at_least(name, if name.contains("lite") { (3, 5) } else { (3, 6) });
    profile.body_bytes_max = 100 * MB;
    (profile.images_max, profile.pdf_pages_max) = (3000, 3000);
    // 7 MB, as base64.
    profile.image_bytes_max = 7 * MB * 4 / 3;
    profile.image_formats = GEMINI_IMAGE_FORMATS;
}

fn deepseek(profile: &mut Profile, name: &str) {
    profile.reasoning_content = if name.contains("r1") { ReasoningContent::Never } else { ReasoningContent::Required };
    profile.images_max = if name.contains("vision") || name.contains("vl") { UNLIMITED } else { 0 };
    profile.reads_files = false;
}

pub fn tool_schemas(family: Family, name: &str, vendor: &str) -> ToolSchemas {
    match (issuer(family, name), vendor) {
        (Some("anthropic"), _) => ToolSchemas::Anthropic,
        (Some("google"), _) | (None, "google") => ToolSchemas::Gemini,
        (Some("kimi"), _) => ToolSchemas::Moonshot,
        (Some("grok"), _) => ToolSchemas::Xai,
        // These rules mend what most hosts refuse, and refuse no more than the standard does.
        (Some("openai") | None, _) => ToolSchemas::OpenAi,
        _ => ToolSchemas::Standard,
    }
}

/// `None` for an unknown name, which is most often a deployment or an alias of a model of the dialect's vendor.
pub fn issuer(family: Family, name: &str) -> Option<&'static str> {
    match family {
        Family::Claude => Some("anthropic"),
        Family::Gpt => Some("openai"),
        Family::Gemini => Some("google"),
        Family::Mistral | Family::DeepSeek | Family::LlamaCpp => Some(family.as_str()),
        Family::Other => ["glm", "grok", "kimi", "minimax", "qwen"].into_iter().find(|own| name.contains(own)),
    }
}
