//! Amazon Bedrock's Converse API.

mod blocks;
mod codec;
mod envelope;
mod frames;
mod history;
mod markers;
mod media;
mod response;
mod stream;

use super::Provider;
use super::profile::{CachePoints, CallIds, Family, Profile, SystemMessages, name};
use super::rules::{
    CallRules, MediaRules, Opener, ReasoningScope, ResultPlace, ResultRules, Rules, SystemRole, TurnRules,
    UntypedImages,
};

pub struct BedrockConverse;

const RULES: Rules = Rules {
    vendor: "amazon",
    typical_model: "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    only_family: None,
    precedence: 6,
    messages_key: "messages",
    has_items: false,
    pairs_by_name: false,
    cache_markers: false,
    turns: TurnRules {
        system_messages: SystemMessages::Never,
        system_role: SystemRole::Absent,
        hoists_system: true,
        opener: Opener::IfTranslatedOrCalling,
        joins_response: true,
        reasoning_scope: ReasoningScope::Turn,
        trims_prefill: true,
    },
    calls: CallRules { ids: CallIds::Any, id_length_max: 64, trusts_own_ids: false },
    results: ResultRules {
        place: ResultPlace::OneMessage,
        in_user_message: true,
        name_their_tool: false,
        typed_by_call: false,
        flag_errors: true,
        errors_are_text: true,
        always_have_text: false,
        hold_media: true,
    },
    media: MediaRules {
        from_assistant: false,
        untyped_images: UntypedImages::Guessed,
        inline_as_url: false,
        spills_verbatim: true,
        orphans_verbatim: true,
    },
};

impl Provider for BedrockConverse {
    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn adapt_profile(&self, profile: &mut Profile, name: &str, given_name: &str) {
        let (is_claude, is_nova) = (profile.family == Family::Claude, name.contains("nova"));
        // An application's inference profile has an id that says nothing of its model.
        let is_unnamed = given_name.starts_with("arn:") && !name.contains('-');
        let caches = is_claude && (name::is_at_least(name, (3, 7)) || name.contains("3-5-haiku"));
        profile.cache_markers = caches || is_nova;
        profile.cache_points = match () {
            () if caches || is_unnamed => CachePoints::Anywhere,
            () if is_nova => CachePoints::AfterText,
            () => CachePoints::Never,
        };
        profile.reasoning_must_lead_on = is_claude;
        profile.assistant_first = is_claude || name.contains("qwen");
        profile.user_after_result = profile.family != Family::Mistral && !name.contains("llama");
        profile.result_status = !name.contains("palmyra");
        profile.media_in_results = profile.family != Family::Mistral;
        profile.files_in_results = Some(!is_nova);
        profile.video = is_nova || is_unnamed || name.contains("pegasus");
        profile.bucket_media = !is_claude;
        profile.files_max = 5;
        profile.tool_name_length_max = 64;
        profile.image_bytes_max = profile.image_bytes_max.min(5_000_000);
        profile.body_bytes_max = 20_000_000;
    }
}
