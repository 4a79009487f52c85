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
    "insufficient_quota", "insufficient balance", "perday",
];

/// Limits on the size of one request, which come as rate limits although waiting does not help.
pub const LENGTH_GATES: Phrases = &["required for long context", "request too large for"];

/// The key, the account, the model's name or a content filter is at fault.
pub const NOT_THE_HISTORY: Phrases = &[
    "api key", "api_key", "apikey", "api-key", "unauthori", "unauthenticated", "authenticat", "invalid token",
    "security token", "credential", "login fail", "permission_denied", "accessdenied", "billing", "quota", "arrear",
    "insufficient_balance", "max budget", "budget has been", "insufficient credit", "insufficient funds", "payment required", "余额", "欠费", "额度", "密钥",
    "令牌", "model_not_found", "model not found", "no such model", "unknown model", "invalid model", "not a valid model",
    "model identifier", "on-demand throughput", "content_filter", "content filter",
    "content_policy", "content policy", "moderation", "data_inspection_failed", "敏感",
];

/// Under the status 404, these tell of a wrong address or model.
pub const NOT_THERE: Phrases = &["not found", "not_found", "not exist", "不存在"];

/// These tell of a fault that passes, whatever the status.
pub const CROWDED: Phrases = &["concurren", "capacity", "is loading", "still loading", "maintenance", "频繁", "并发"];

/// In the message of a server's error, these tell of a fault that passes.
pub const OUTAGES: Phrases = &[
    "internal", "server error", "server had an error", "went wrong", "unexpected error", "unknown error", "upstream",
    "timeout", "timed out", "bad gateway",
    "unavailable", "try again", "retry", "connect", "network", "busy", "稍后", "繁忙",
];

/// Under the status 413.
pub const TOO_LARGE: Phrases = &["too large", "too big", "exceed", "bytes"];

/// The rules that refusals name, each as fields of the setting `profile`. The first that fits counts.
pub const RULES: &[(&str, Phrases)] = &[
    (r#"{"reasoningContent":"required"}"#, &["reasoning_content is missing", "missing reasoning_content", "thinking mode must be passed back"]),
    (r#"{"signedCalls":true}"#, &["missing a thought_signature", "missing a thought signature"]),
    (r#"{"alternateRoles":true,"systemMessages":"first"}"#, &["roles must alternate", "should alternate", "conversation must alternate", "successive user or assistant"]),
    (r#"{"userAfterResult":false}"#, &["role user after role tool", "tool result blocks cannot be provided in the same turn"]),
    (r#"{"textWithCalls":false}"#, &["tool use blocks cannot be provided in the same turn"]),
    (r#"{"assistantFirst":false}"#, &["conversation must start with a user"]),
    (r#"{"resultStatus":false}"#, &["support the status field"]),
    (r#"{"cachePoints":"after-text"}"#, &["extraneous key [cachepoint]"]),
    (r#"{"cachePoints":"never"}"#, &["did not allow prompt caching"]),
    (r#"{"systemMessages":"first"}"#, &["must be at the beginning", "unexpected role system after"]),
    (r#"{"systemMessages":"never"}"#, &["role system is not supported", "system role not supported", "role does not support system", "developer instruction is not enabled"]),
    (r#"{"callIds":"nine"}"#, &["with a length of 9"]),
    (r#"{"imagesMax":0}"#, &["not support image", "support image input", "image input is not supported", "not a multimodal model", "unknown variant image_url", "image_url is only supported"]),
];

/// Parameters that are the user's to choose, whether they are in `extra` or were added to the request later.
pub const PARAMETERS: Phrases = &[
    "temperature", "top_p", "top_k", "budget_tokens",
    "tool_choice", "parallel_tool_calls", "response_format", "reasoning_effort", "effort", "presence_penalty", "frequency_penalty",
    "logit_bias", "logprobs", "stop_sequences", "stream_options", "service_tier", "anthropic-beta",
];

pub const OUTPUT_LIMITS: Phrases = &["max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "maxtokens", "maxoutputtokens",
    "maximum tokens you requested", "output tokens", "completion tokens"];
/// With one of these, an error that names the output limit tells of an overflow.
pub const PROMPT_WORDS: Phrases = &["prompt", "context", "input token", "input length", "inputs", "输入", "上下文"];

pub const SIZE_WORDS: Phrases = &["token", "context", "kontext", "n_ctx", "too long", "too large", "超长", "过长", "长度"];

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

pub const TOOL_PATHS: Phrases = &["function_declarations[", "functiondeclarations[", "tools.", "tools[", "body tools "];

pub const MESSAGE_PATHS: Phrases = &["messages.", "messages[", "input[", "input.", "contents[", "body messages ", "messages/"];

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
