//! The model messages of Vercel's AI SDK, which passes them on to a provider.

mod codec;
mod content;
mod envelope;
mod history;
mod markers;
mod response;
mod stream;

use super::Provider;
use super::profile::{CallIds, Family, Profile, SystemMessages};
use super::rules::{
    CallRules, MediaRules, Opener, ReasoningScope, ResultPlace, ResultRules, Rules, SystemRole, TurnRules,
    UntypedImages,
};

pub struct AiSdk;

const RULES: Rules = Rules {
    vendor: "ai-sdk",
    typical_model: "claude-sonnet-4-5",
    only_family: None,
    precedence: 3,
    messages_key: "messages",
    has_items: false,
    pairs_by_name: false,
    cache_markers: false,
    turns: TurnRules {
        system_messages: SystemMessages::Never,
        system_role: SystemRole::Free,
        hoists_system: true,
        opener: Opener::IfTranslated,
        joins_response: false,
        reasoning_scope: ReasoningScope::Turn,
        trims_prefill: false,
    },
    calls: CallRules {
        ids: CallIds::Any,
        id_length_max: 64,
        // The provider behind the SDK may have a rule of its own, which its own ids obey.
        trusts_own_ids: true,
    },
    results: ResultRules {
        place: ResultPlace::AfterResponse,
        in_user_message: false,
        name_their_tool: true,
        typed_by_call: false,
        flag_errors: true,
        errors_are_text: true,
        always_have_text: false,
        hold_media: true,
    },
    media: MediaRules {
        from_assistant: true,
        untyped_images: UntypedImages::Accepted,
        inline_as_url: false,
        // Media is spelt otherwise in a result than in a message.
        spills_verbatim: false,
        orphans_verbatim: false,
    },
};

impl Provider for AiSdk {
    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn marks_for_framework(&self, profile: &Profile) -> bool {
        profile.family == Family::Claude
    }
}
