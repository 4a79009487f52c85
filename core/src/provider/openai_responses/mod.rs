//! OpenAI's Responses API, where calls, results and reasoning are items beside the messages.

mod codec;
mod envelope;
mod history;
mod links;
mod response;
mod stream;

use super::Provider;
use super::profile::{CallIds, SystemMessages};
use super::rules::{
    CallRules, MediaRules, Opener, ReasoningScope, ResultPlace, ResultRules, Rules, SystemRole, TurnRules,
    UntypedImages,
};

pub struct OpenAiResponses;

const RULES: Rules = Rules {
    vendor: "openai",
    typical_model: "gpt-5",
    only_family: None,
    precedence: 4,
    messages_key: "input",
    has_items: true,
    pairs_by_name: false,
    cache_markers: false,
    turns: TurnRules {
        system_messages: SystemMessages::Anywhere,
        system_role: SystemRole::Free,
        hoists_system: false,
        opener: Opener::Never,
        joins_response: false,
        reasoning_scope: ReasoningScope::Linked,
        trims_prefill: false,
    },
    calls: CallRules { ids: CallIds::Any, id_length_max: 64, trusts_own_ids: false },
    results: ResultRules {
        place: ResultPlace::AfterResponse,
        in_user_message: true,
        name_their_tool: false,
        typed_by_call: true,
        flag_errors: false,
        errors_are_text: false,
        always_have_text: false,
        hold_media: true,
    },
    media: MediaRules {
        from_assistant: false,
        untyped_images: UntypedImages::Sniffed,
        inline_as_url: true,
        spills_verbatim: true,
        orphans_verbatim: false,
    },
};

impl Provider for OpenAiResponses {
    fn rules(&self) -> &'static Rules {
        &RULES
    }
}
