//! The words by which errors are known: lower case, with no quotation marks. `…` stands for any text.

use crate::model::item::SetAside;

type Phrases = &'static [&'static str];

/// Fields in which an error quotes the request, the model's output or other attempts. Their words are not its own.
pub const ECHOES: Phrases =
    &["input", "failed_generation", "request", "requestBodyValues", "flagged_input", "previous_errors"];

pub const NO_BODY: Phrases = &["(no body)"];
/// Gemini refuses an upload that has expired with a 403.
pub const EXPIRED_FILE: Phrases = &["permission to access the file"];

pub const THROTTLED: Phrases = &[
    "rate limit", "rate_limit", "ratelimit", "rate-limit", "too many requests", "throttl", "overloaded", "slow_down",
    "resource_exhausted", "tokens per min", "tokens per day", "please wait before trying", "service unavailable",
    "insufficient_quota", "exceeded your current quota",
];

/// Waiting does not help with these.
pub const EXHAUSTED: Phrases = &[
    "spend_limit", "spend limit", "credit_balance", "credit balance", "usage_limit", "usage limit",
    "insufficient_quota", "insufficient balance", "perday", "request too large for",
];

/// Faults of the server or the network, for errors that carry no status.
pub const PASSING: Phrases = &[
    "stream_ended", "api_error", "server_error", "internal error", "internal server", "timeout", "timed out",
    "connection error", "fetch failed", "failed to fetch", "network", "terminated", "socket", "econnreset",
    "econnrefused", "epipe", "premature close",
];

/// These count even under a status that otherwise means throttling, which some gateways give them.
pub const OVERFLOW_CODES: Phrases = &["context_length_exceeded", "exceed_context_size_error", "contextwindowexceeded"];

pub const TOO_MANY_TOKENS: Phrases = &[
    "prompt is too long", "prompt too long", "input is too long", "exceeds the context window",
    "maximum context length", "exceed context limit", "input token count…exceeds the maximum",
    "too large for model with", "context window exceeded", "context_window_exceeded", "context length exceeded",
    "exceeds the available context size", "greater than the context length", "maximum prompt length",
    "reduce the length of the messages", "token count…exceeds the limit of", "longer than the models context length",
    "exceeded model token limit", "context window exceeds limit", "range of input length", "token limit exceeded",
    "input tokens exceed", "exceeds the context length", "longer than the maximum model length",
    "max_prompt_tokens_exceeded", "too many tokens", "too many input tokens", "context size has been exceeded",
    "exceeds the models context", "exceeds this models context", "maximum allowed input length",
    "more than max tokens allowed", "context length of only", "context length is only", "tokens) is too long",
    "prompt exceeds max length", "context_overflow", "+ max_new_tokens must be <=",
];

/// Shedding media helps with all of these.
pub const TOO_MANY_BYTES: Phrases = &[
    "request_too_large", "payload too large", "entity too large", "payload size exceeds", "exceeds the maximum size",
    "request body…too large", "request_json_values_limit_exceeded", "too much media",
    "document_text_limit_exceeded", "total image size", "maximum of…pdf pages",
];

pub const TOO_MANY_IMAGES: Phrases = &["too many images", "image(s) may be provided", "number of images"];
pub const AFTER_IMAGES_MAX: Phrases = &["up to ", "at most ", "maximum of ", "number of images ("];

/// The fault is in the settings, whatever else the error mentions.
pub const SETTINGS: Phrases = &[
    "tools.0", "tools[", "names must be unique", "invalid schema", "unsupported parameter", "budget_tokens",
];

pub const MESSAGE_PATHS: Phrases = &["messages.", "messages[", "input[", "input.", "contents[", "body messages "];

pub const BEFORE_PROMPT_TOKENS: Phrases = &[" in the messages", " in your prompt", " input tokens"];
pub const AFTER_PROMPT_TOKENS: Phrases = &[
    "prompt is too long: ", "n_prompt_tokens ", "resulted in ", "input token count (", "input token count is ",
    "token count of ", "prompt contains ", "request contains ", "context limit: ", "the input (", "request (",
    "requested: ", "you requested about ", "you requested ",
];
pub const AFTER_WINDOW: Phrases = &[
    "n_ctx ", "maximum context length is ", "maximum context length of ", "maximum prompt length is ",
    "tokens allowed (", "tokens allowed ", "too large for model with ", "limit of ", "token limit: ",
    "context length (", "context size (", "input length should be [1, ", "supports up to ",
    "allowed input length of ", "context length of only ", "context length is only ", "max_new_tokens must be <= ",
    " > ",
];

const NOTHING: SetAside = SetAside { reasoning: false, summaries: false, media: false, extras: false };
pub const EXTRAS: SetAside = SetAside { extras: true, ..NOTHING };

/// The first row that matches says what to leave out.
pub const REFUSALS: &[(Phrases, SetAside)] = &[
    (
        &["compaction_content", "compaction_signature", "compaction_tool", "compaction_block", "compaction block",
          "encrypted content for item cmp", "item with id cmp"],
        SetAside { summaries: true, ..NOTHING },
    ),
    // Encrypted search results are not reasoning, though their error reads much the same.
    (&["encrypted_content in search_result", "encrypted_index", "server_tool_use", "_tool_result block"], EXTRAS),
    (&["tool reference…not found", "does not match to a display_name"], EXTRAS),
    (
        &["encrypted content for item rs", "invalid signature", "invalid data in redacted", "thinking…cannot be modified",
          "bound to a different conversation", "final block in an assistant message", "thinking.signature",
          "thinking block", "thought signature", "thought_signature", "required following item",
          "required reasoning item", "continuation identities", "item with id rs_"],
        SetAside { reasoning: true, ..NOTHING },
    ),
    // The error does not say which of the two kinds of encrypted item has gone stale.
    (
        &["invalid_encrypted_content", "encrypted content…could not be"],
        SetAside { reasoning: true, summaries: true, ..NOTHING },
    ),
    (
        &["image_dimensions_too_large", "many-image requests", "image exceeds", "image dimensions",
          "process image", "process input image", "invalid image", "invalid_image", "image_parse_error",
          "unsupported image", "valid image", "image is not valid", "image does not match", "image cannot be empty",
          "image.source", "document.source", "pdf specified", "media_download_failed", "unable to download",
          "error while downloading", "timeout while downloading", "cannot fetch content", "invalid file data",
          "unsupported_file", "unsupported mime type", "invalid base64", "invalid_base64", "document has no pages",
          "either text or image_url", "image_url is only supported", "only allowed for messages with role user",
          "unknown variant image_url", "not support image", "support image input", "image input is not supported",
          EXPIRED_FILE[0], "not a multimodal model"],
        SetAside { media: true, ..NOTHING },
    ),
    (
        &["items are not persisted", "item with id…not found", "an id that begins with", "duplicate item"],
        SetAside { reasoning: true, ..EXTRAS },
    ),
    // Order, roles and pairing: no part of a message is to blame.
    (
        &["without tool_result blocks", "unexpected tool_use_id", "must have a single result", "ids must be unique",
          "first message must use", "assistant message prefill", "role system is not supported",
          "role does not support", "must be followed by tool messages", "must be a response to a",
          "not the same number of function calls", "unexpected role", "expected last role", "with a length of 9",
          "must be passed back", "roles must alternate", "must be at the beginning", "no tool output found",
          "no tool call found", "duplicate function_call_output", "turn comes immediately after",
          "number of function response parts", "ending with a model turn"],
        NOTHING,
    ),
    (
        &["content blocks must", "must have non-empty content", "cannot be empty if is_error",
          "trailing whitespace", "no low surrogate", "no high surrogate", "parse tool call arguments",
          "invalid tool call arguments", "parts must not be empty", "required oneof field"],
        EXTRAS,
    ),
];
