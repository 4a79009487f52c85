//! What differs by model or host: limits, and the rules that a request must obey.

pub mod name;

pub use name::Family;

use crate::json::{Json, ToJson, clip_chars};
use crate::model::dialect::Dialect;
use crate::model::error::{Error, Result};
use crate::model::word::words;

words! {
    /// Which call ids the target takes, besides their length.
    pub enum CallIds {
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
        Anywhere = "anywhere",
        AfterUser = "after-user",
        First = "first",
        Never = "never",
    }
}

words! {
    /// What becomes of `reasoning_content` on an `openai-chat` assistant message.
    pub enum ReasoningContent {
        Keep = "keep",
        Required = "required",
        Never = "never",
    }
}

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
}

const MB: u64 = 1_000_000;
const UNLIMITED: u64 = u32::MAX as u64;

impl Profile {
    /// The profile that the model's name implies, with the fields of `overrides` in place of its own.
    pub fn of(dialect: Dialect, model: &str, overrides: &Json) -> Result<Self> {
        if !overrides.is_null() && !overrides.is_object() {
            return Err(Error::invalid_argument("profile must be an object, such as { family: \"mistral\" }."));
        }
        let name = name::canonical(model);
        let family = match overrides.get("family").present() {
            Some(family) => Family::from_json(&family).ok_or_else(|| not_one_of("family", Family::WORDS))?,
            None => name::family(&name),
        };
        let mut profile = Self::of_dialect(dialect, family, &name);
        profile.apply_family(dialect, &name);
        // Bedrock and Google Cloud take less than Anthropic itself does.
        if family == Family::Claude && (model.contains("anthropic.") || model.contains('@')) {
            (profile.body_bytes_max, profile.image_bytes_max) = (20 * MB, 5 * MB);
        }
        for (key, value) in overrides.entries().filter(|(_, value)| !value.is_null()) {
            profile.apply_override(&key, &value)?;
        }
        Ok(profile)
    }

    /// Whether both models are of one known family, and so most likely served by one host.
    pub fn is_sibling_of(&self, other: &Self) -> bool {
        self.family == other.family && self.family != Family::Other
    }

    fn of_dialect(dialect: Dialect, family: Family, name: &str) -> Self {
        // A local server's window is what it was started with, whatever the model could take.
        let limits = name::limits(name).filter(|_| family != Family::LlamaCpp);
        let is_anthropic = dialect == Dialect::Anthropic;
        Self {
            family,
            issuer: issuer(dialect, family, name).to_owned(),
            window: limits.map(|(window, _)| window),
            output_max: limits.and_then(|(_, output)| output),
            body_bytes_max: 32 * MB,
            call_ids: if is_anthropic { CallIds::Plain } else { CallIds::Any },
            call_id_length_max: if dialect == Dialect::OpenAiChat { 40 } else { 64 },
            system_messages: match dialect {
                Dialect::OpenAiChat | Dialect::OpenAiResponses => SystemMessages::Anywhere,
                Dialect::Anthropic | Dialect::Gemini | Dialect::AiSdk => SystemMessages::Never,
            },
            reasoning_content: ReasoningContent::Keep,
            binds_reasoning: false,
            signed_calls: false,
            prefill: true,
            alternate_roles: false,
            user_after_result: true,
            media_in_results: !matches!(dialect, Dialect::OpenAiChat | Dialect::Gemini),
            images_max: UNLIMITED,
            image_bytes_max: UNLIMITED,
            pdf_pages_max: UNLIMITED,
            cache_markers: is_anthropic,
        }
    }

    fn apply_family(&mut self, dialect: Dialect, name: &str) {
        // A name with no version is taken for the newest model, whose rules are the strictest.
        let is_at_least = |least| name::version(name).is_none_or(|version| version >= least);
        let is_chat = dialect == Dialect::OpenAiChat;
        match self.family {
            Family::Claude => {
                let is_top_tier = name.contains("fable") || name.contains("mythos");
                let takes_system = is_top_tier || (name.contains("opus") && is_at_least((4, 8)));
                if takes_system && dialect == Dialect::Anthropic {
                    self.system_messages = SystemMessages::AfterUser;
                }
                self.call_ids = CallIds::Plain;
                self.binds_reasoning = is_at_least(if is_top_tier { (5, 1) } else { (5, 5) });
                self.prefill = !is_at_least((4, 6));
                self.images_max = if self.window.is_some_and(|window| window >= 1_000_000) { 600 } else { 100 };
                (self.pdf_pages_max, self.image_bytes_max) = (self.images_max, 10 * MB);
            }
            Family::Gpt => {
                self.binds_reasoning = name::version(name).is_some_and(|version| version >= (6, 2));
                (self.body_bytes_max, self.images_max) = (512 * MB, 1500);
                if name.starts_with("o1-mini") || name.starts_with("o1-preview") {
                    self.system_messages = SystemMessages::Never;
                }
            }
            Family::Gemini => {
                self.signed_calls = is_at_least((3, 0));
                self.media_in_results = self.signed_calls && !is_chat;
                self.prefill = !is_at_least(if name.contains("lite") { (3, 5) } else { (3, 6) });
                (self.body_bytes_max, self.images_max, self.pdf_pages_max) = (100 * MB, 3000, 3000);
                // 7 MB, as base64.
                self.image_bytes_max = 7 * MB * 4 / 3;
            }
            Family::Mistral if is_chat => {
                (self.call_ids, self.system_messages) = (CallIds::Nine, SystemMessages::AfterUser);
                (self.prefill, self.user_after_result, self.reasoning_content) =
                    (false, false, ReasoningContent::Never);
            }
            Family::Mistral if dialect == Dialect::AiSdk => {
                (self.call_ids, self.user_after_result) = (CallIds::Nine, false)
            }
            Family::DeepSeek => {
                self.reasoning_content =
                    if name.contains("r1") { ReasoningContent::Never } else { ReasoningContent::Required };
                self.images_max = if name.contains("vision") || name.contains("vl") { UNLIMITED } else { 0 };
            }
            Family::LlamaCpp if is_chat => {
                // The chat template sets the rules, so these are the strictest that common templates have.
                (self.system_messages, self.alternate_roles, self.user_after_result) =
                    (SystemMessages::First, true, false);
                if name.contains("stral") {
                    self.call_ids = CallIds::Nine;
                }
            }
            Family::Mistral | Family::LlamaCpp | Family::Other => {}
        }
    }

    fn apply_override(&mut self, key: &str, value: &Json) -> Result<()> {
        let wrong = |wanted: &str| Error::invalid_argument(format!("profile.{key} must be {wanted}."));
        let flag = || value.as_bool().ok_or_else(|| wrong("true or false"));
        let count = |least: u64| {
            let count = value.as_u64().filter(|count| (least..=UNLIMITED).contains(count));
            count.ok_or_else(|| wrong(&format!("a whole number from {least} to {UNLIMITED}")))
        };
        match key {
            "family" => {}
            "issuer" | "window" => return Err(wrong(&format!("given as the setting `{key}`"))),
            "outputMax" => self.output_max = Some(count(1)?),
            "bodyBytesMax" => self.body_bytes_max = count(1)?,
            "callIds" => self.call_ids = CallIds::from_json(value).ok_or_else(|| not_one_of(key, CallIds::WORDS))?,
            "callIdLengthMax" => self.call_id_length_max = count(9)?,
            "systemMessages" => {
                self.system_messages =
                    SystemMessages::from_json(value).ok_or_else(|| not_one_of(key, SystemMessages::WORDS))?;
            }
            "reasoningContent" => {
                self.reasoning_content =
                    ReasoningContent::from_json(value).ok_or_else(|| not_one_of(key, ReasoningContent::WORDS))?;
            }
            "bindsReasoning" => self.binds_reasoning = flag()?,
            "signedCalls" => self.signed_calls = flag()?,
            "prefill" => self.prefill = flag()?,
            "alternateRoles" => self.alternate_roles = flag()?,
            "userAfterResult" => self.user_after_result = flag()?,
            "mediaInResults" => self.media_in_results = flag()?,
            "imagesMax" => self.images_max = count(0)?,
            "imageBytesMax" => self.image_bytes_max = count(1)?,
            "pdfPagesMax" => self.pdf_pages_max = count(0)?,
            "cacheMarkers" => self.cache_markers = flag()?,
            _ => {
                let message = format!(
                    "profile has no field {}. docs/providers.md lists its fields.",
                    clip_chars(key, 64).to_json()
                );
                return Err(Error::invalid_argument(message));
            }
        }
        Ok(())
    }
}

fn not_one_of(key: &str, words: &[&str]) -> Error {
    Error::invalid_argument(format!("profile.{key} must be one of: {}.", words.join(", ")))
}

fn issuer(dialect: Dialect, family: Family, name: &str) -> &'static str {
    match family {
        Family::Claude => "anthropic",
        Family::Gpt => "openai",
        Family::Gemini => "google",
        Family::Mistral | Family::DeepSeek | Family::LlamaCpp => family.as_str(),
        // An unknown name is most often a deployment or an alias of the dialect's own provider.
        Family::Other => ["glm", "grok", "kimi", "minimax", "qwen"]
            .into_iter()
            .find(|own| name.contains(own))
            .unwrap_or(match dialect {
                Dialect::Anthropic => "anthropic",
                Dialect::OpenAiChat | Dialect::OpenAiResponses => "openai",
                Dialect::Gemini => "google",
                Dialect::AiSdk => "ai-sdk",
            }),
    }
}

#[cfg(test)]
mod tests;
