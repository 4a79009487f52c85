//! Google's `generateContent`.

mod body;
mod codec;
mod envelope;
mod history;
mod response;
mod stream;

use super::Provider;
use super::profile::{CallIds, Family, SystemMessages};
use super::rules::{
    CallRules, MediaRules, Opener, ReasoningScope, ResultPlace, ResultRules, Rules, SystemRole, TurnRules,
    UntypedImages,
};

pub struct Gemini;

const RULES: Rules = Rules {
    vendor: "google",
    typical_model: "gemini-3-pro-preview",
    only_family: Some(Family::Gemini),
    precedence: 5,
    messages_key: "contents",
    has_items: false,
    pairs_by_name: true,
    cache_markers: false,
    turns: TurnRules {
        system_messages: SystemMessages::Never,
        system_role: SystemRole::Absent,
        hoists_system: true,
        opener: Opener::IfTranslatedOrCalling,
        joins_response: true,
        reasoning_scope: ReasoningScope::Turn,
        trims_prefill: false,
    },
    calls: CallRules { ids: CallIds::Any, id_length_max: 64, trusts_own_ids: false },
    results: ResultRules {
        place: ResultPlace::OneMessage,
        in_user_message: true,
        name_their_tool: true,
        typed_by_call: false,
        flag_errors: true,
        errors_are_text: false,
        always_have_text: true,
        hold_media: false,
    },
    media: MediaRules {
        from_assistant: true,
        untyped_images: UntypedImages::Guessed,
        inline_as_url: false,
        spills_verbatim: true,
        orphans_verbatim: false,
    },
};

impl Provider for Gemini {
    fn rules(&self) -> &'static Rules {
        &RULES
    }
}
