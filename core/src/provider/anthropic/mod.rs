//! Anthropic's Messages API.

mod betas;
mod codec;
mod envelope;
mod history;
pub(super) mod markers;
mod response;
mod stream;

use super::Provider;
use super::profile::{CallIds, SystemMessages};
use super::rules::{
    CallRules, MediaRules, Opener, ReasoningScope, ResultPlace, ResultRules, Rules, SystemRole, TurnRules,
    UntypedImages,
};

pub struct Anthropic;

const RULES: Rules = Rules {
    vendor: "anthropic",
    typical_model: "claude-sonnet-4-5",
    only_family: None,
    precedence: 1,
    messages_key: "messages",
    has_items: false,
    pairs_by_name: false,
    cache_markers: true,
    turns: TurnRules {
        system_messages: SystemMessages::Never,
        system_role: SystemRole::BeforeAssistant,
        hoists_system: true,
        opener: Opener::IfTranslated,
        joins_response: false,
        reasoning_scope: ReasoningScope::Turn,
        trims_prefill: true,
    },
    calls: CallRules { ids: CallIds::Plain, id_length_max: 64, trusts_own_ids: false },
    results: ResultRules {
        place: ResultPlace::AfterResponse,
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
        untyped_images: UntypedImages::Sniffed,
        inline_as_url: false,
        spills_verbatim: true,
        orphans_verbatim: true,
    },
};

impl Provider for Anthropic {
    fn rules(&self) -> &'static Rules {
        &RULES
    }
}
