//! The words in errors that are no one dialect's own: lower case, with no quotation marks. `…` stands for any text.

type Phrases = &'static [&'static str];

/// Fields in which an error quotes the request, the model's output or other attempts. Their words are not its own.
pub const ECHOES: Phrases =
    &["input", "failed_generation", "request", "requestBodyValues", "flagged_input", "previous_errors"];

pub const NO_BODY: Phrases = &["(no body)"];

pub const THROTTLED: Phrases = &[
    "rate limit", "rate_limit", "ratelimit", "rate-limit", "too many requests", "throttl", "overloaded", "slow_down",
    "resource_exhausted", "tokens per min", "tokens per day", "please wait before trying", "service unavailable",
    "insufficient_quota", "exceeded your current quota", "serviceunavailable", "servicequotaexceeded", "modelnotready",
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
    "econnrefused", "epipe", "premature close", "internalserver", "modelstreamerror",
];

/// These count even under a status that otherwise means throttling, which some gateways give them.
pub const OVERFLOW_CODES: Phrases = &["context_length_exceeded", "exceed_context_size_error", "contextwindowexceeded"];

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
