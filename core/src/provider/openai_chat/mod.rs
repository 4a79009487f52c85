//! OpenAI's Chat Completions API, and the many hosts that imitate it.

mod codec;
mod envelope;
mod history;
mod response;
mod stream;
mod stream_calls;

use super::Provider;
use super::profile::{CallIds, SystemMessages};
use super::rules::{
    CallRules, MediaRules, Opener, ReasoningScope, ResultPlace, ResultRules, Rules, SystemRole, TurnRules,
    UntypedImages,
};

pub struct OpenAiChat;

const RULES: Rules = Rules {
    vendor: "openai",
    typical_model: "gpt-5",
    only_family: None,
    precedence: 2,
    messages_key: "messages",
    has_items: false,
    pairs_by_name: false,
    cache_markers: false,
    turns: TurnRules {
        system_messages: SystemMessages::Anywhere,
        system_role: SystemRole::Free,
        hoists_system: false,
        opener: Opener::IfRolesAlternate,
        joins_response: false,
        reasoning_scope: ReasoningScope::Message,
        trims_prefill: false,
    },
    calls: CallRules { ids: CallIds::Any, id_length_max: 40, trusts_own_ids: false },
    results: ResultRules {
        place: ResultPlace::AfterEachMessage,
        in_user_message: true,
        name_their_tool: false,
        typed_by_call: false,
        flag_errors: false,
        errors_are_text: false,
        always_have_text: false,
        hold_media: false,
    },
    media: MediaRules {
        from_assistant: false,
        untyped_images: UntypedImages::Sniffed,
        inline_as_url: true,
        spills_verbatim: true,
        orphans_verbatim: false,
    },
};

impl Provider for OpenAiChat {
    fn rules(&self) -> &'static Rules {
        &RULES
    }
}
