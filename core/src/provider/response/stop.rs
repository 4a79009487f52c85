//! Each provider's stop reasons, read into one meaning.

use crate::model::dialect::Dialect;
use crate::model::item::Stop;

type Reasons = &'static [(Stop, &'static [&'static str])];

const ANTHROPIC: Reasons = &[
    (Stop::Complete, &["end_turn", "compaction"]),
    (Stop::Calls, &["tool_use"]),
    (Stop::Length, &["max_tokens", "model_context_window_exceeded", "server_timeout"]),
    (Stop::Paused, &["pause_turn"]),
    (Stop::Refused, &["refusal"]),
    (Stop::Error, &["schema_enforcement_failed"]),
];

const CHAT: Reasons = &[
    (Stop::Complete, &["stop", "eos", "end_turn"]),
    (Stop::Calls, &["tool_calls", "function_call"]),
    (Stop::Length, &["length", "model_length", "model_context_window_exceeded", "insufficient_system_resource"]),
    (Stop::Refused, &["content_filter"]),
    (Stop::Error, &["error"]),
];

const RESPONSES: Reasons = &[
    (Stop::Complete, &["completed"]),
    (
        Stop::Length,
        &["incomplete", "max_output_tokens", "max_tokens", "max_messages", "steered", "reasoning_deadline_exceeded"],
    ),
    (Stop::Refused, &["content_filter"]),
    (Stop::Aborted, &["cancelled"]),
    (Stop::Error, &["failed"]),
];

const GEMINI: Reasons = &[
    (Stop::Complete, &["STOP"]),
    (Stop::Length, &["MAX_TOKENS", "CONTINUATION"]),
    (
        Stop::Refused,
        &[
            "SAFETY",
            "RECITATION",
            "BLOCKLIST",
            "PROHIBITED_CONTENT",
            "SPII",
            "MODEL_ARMOR",
            "IMAGE_SAFETY",
            "IMAGE_PROHIBITED_CONTENT",
            "IMAGE_RECITATION",
        ],
    ),
    (Stop::Error, &["MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL"]),
];

const AI_SDK: Reasons = &[
    (Stop::Complete, &["stop"]),
    (Stop::Calls, &["tool-calls"]),
    (Stop::Length, &["length", "interrupted"]),
    (Stop::Refused, &["content-filter"]),
    (Stop::Aborted, &["aborted"]),
    (Stop::Error, &["error"]),
];

/// For `openai-responses`, `reason` is the reason why it is incomplete, or else its status.
pub fn stop(dialect: Dialect, reason: &str) -> Stop {
    let reasons = match dialect {
        Dialect::Anthropic => ANTHROPIC,
        Dialect::OpenAiChat => CHAT,
        Dialect::OpenAiResponses => RESPONSES,
        Dialect::Gemini => GEMINI,
        Dialect::AiSdk => AI_SDK,
    };
    reasons.iter().find(|(_, words)| words.contains(&reason)).map_or(Stop::Other, |(stop, _)| *stop)
}
