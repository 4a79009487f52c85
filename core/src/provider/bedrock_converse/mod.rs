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
use super::profile::{CallIds, SystemMessages};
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
}
