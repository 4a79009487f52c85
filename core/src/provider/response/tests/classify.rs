use super::json;
use super::recordings;
use crate::json::{Json, Object};
use crate::model::refusal::RefusalKind;
use crate::provider::response::{ProviderError, classify};

/// All that the classification says, in words.
fn verdict(error: &Json) -> String {
    let classified = classify(&ProviderError::from_json(error));
    let refused = classified.refused;
    let flags = [
        ("reasoning", refused.reasoning),
        ("summaries", refused.summaries),
        ("media", refused.media),
        ("extras", refused.extras),
        ("retry", classified.retryable),
    ];
    let numbers = [
        ("at", classified.message_index.map(|index| index as u64)),
        ("tokens", classified.tokens),
        ("window", classified.window),
        ("after", classified.retry_after_ms),
    ];
    let flags = flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| format!(" {name}"));
    let numbers = numbers.iter().filter_map(|(name, number)| Some(format!(" {name}={}", (*number)?)));
    flags.chain(numbers).fold(classified.kind.as_str().to_owned(), |verdict, word| verdict + &word)
}

/// Each line is a status, a message and, after `=>`, the verdict. It holds in each wrapping that clients use.
#[track_caller]
fn check(table: &str) {
    for line in table.trim().lines() {
        let (error, expected) = line.trim().split_once(" => ").unwrap();
        let (status, message) = error.split_once(' ').unwrap();
        let body = Object::new().field("error", &Object::new().field("message", message)).text();
        let with_status = Object::new().field("status", &json(status));
        let wrappings = [
            with_status.clone().field("message", message).json(),
            with_status.field("message", "Request failed").field("body", &body).json(),
            Json::of(&format!("{status} {body}")),
        ];
        for error in wrappings {
            assert_eq!(verdict(&error), expected, "{error:?}");
        }
    }
}

#[test]
fn overflow_is_known_at_each_provider_with_its_numbers() {
    check("
        400 prompt is too long: 213462 tokens > 200000 maximum => too_many_tokens tokens=213462 window=200000
        400 input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000 => too_many_tokens tokens=188240 window=200000
        400 Input is too long for requested model. => too_many_tokens
        400 This model's maximum context length is 8,192 tokens. However, your messages resulted in 9,001 tokens. => too_many_tokens tokens=9001 window=8192
        400 maximum context length is 4096 tokens. However, you requested 5000 tokens (4000 in the messages, 1000 in the completion) => too_many_tokens tokens=4000 window=4096
        400 Your input exceeds the context window of this model. => too_many_tokens
        400 The input token count (1196265) exceeds the maximum number of tokens allowed (1048575) => too_many_tokens tokens=1196265 window=1048575
        400 Prompt contains 40000 tokens, too large for model with 32768 maximum context length => too_many_tokens tokens=40000 window=32768
        400 request (5000 tokens) exceeds the available context size (4096 tokens) => too_many_tokens tokens=5000 window=4096
        400 This model's maximum prompt length is 131072 but the request contains 537812 tokens => too_many_tokens tokens=537812 window=131072
        400 prompt token count of 70000 exceeds the limit of 64000 => too_many_tokens tokens=70000 window=64000
        400 The input (9000 tokens) is longer than the model's context length (8192 tokens). => too_many_tokens tokens=9000 window=8192
        400 Range of input length should be [1, 30720] => too_many_tokens window=30720
        400 Input length 131393 exceeds the maximum allowed input length of 131040 tokens. => too_many_tokens window=131040
        400 Your input exceeds the model's context window => too_many_tokens
        400 the model is loaded with context length of only 4096 tokens => too_many_tokens window=4096
        400 Input prompt (2664 tokens) is too long and exceeds limit of 2048 => too_many_tokens window=2048
        422 `inputs` tokens + `max_new_tokens` must be <= 32768. => too_many_tokens window=32768
        400 Prompt exceeds max length => too_many_tokens
        400 name exceeds max length => other
        413 Prompt too long => too_many_tokens
        400 status code (no body) => too_many_tokens
        413 Request exceeds the maximum allowed number of bytes => too_many_bytes
        400 Request payload size exceeds the limit: 20971520 bytes. => too_many_bytes
        400 Too many images in request => too_many_bytes
    ");
}

#[test]
fn a_refused_item_is_named_with_what_to_leave_out() {
    check("
        400 messages.3.content.0: Invalid `signature` in `thinking` block => refused_item reasoning at=3
        400 messages.11.content.0: this block is bound to a different conversation => refused_item reasoning at=11
        400 Corrupted thought signature. => refused_item reasoning
        400 The encrypted content for item rs_1 could not be verified. => refused_item reasoning
        400 The encrypted content gAAA could not be verified. => refused_item reasoning summaries
        400 compaction_signature_invalid => refused_item summaries
        404 Item with id 'fc_1' not found. Items are not persisted when `store` is set to false. => refused_item reasoning extras
        400 messages.8.content.1.image.source.base64: image exceeds 5 MB maximum => refused_item media at=8
        403 You do not have permission to access the File abc or it may not exist. => refused_item media
        400 m is not a multimodal model => refused_item media
        400 The referenced name `#/A` does not match to a display_name => refused_item extras
        400 Unknown parameter: 'input[4].status'. => refused_item at=4
        400 messages.2: `tool_use` ids were found without `tool_result` blocks immediately after => refused_item at=2
        500 Failed to parse tool call arguments as JSON => refused_item extras
        400 tools.0.custom.input_schema: invalid image of a schema => other
    ");
}

#[test]
fn only_what_may_pass_is_retried() {
    check(
        "
        429 Too many tokens, please wait before trying again. => throttled retry
        400 ThrottlingException: Too many tokens => throttled retry
        429 Rate limit reached. Please try again in 1m2.5s. => throttled retry after=62500
        429 Please try again in 250ms. => throttled retry after=250
        529 Overloaded => throttled retry
        429 enforced_spend_limit_reached => throttled
        429 Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 40000. => too_many_tokens
        400 Your credit balance is too low => other
        401 Invalid signature in token => other
        500 Internal server error => other retry
        404 No such model => other
    ",
    );
}

#[test]
fn codes_headers_and_bodies_count_but_echoed_input_does_not() {
    let cases = [
        ("{'status':400,'code':'context_length_exceeded','message':'No'}", "too_many_tokens"),
        (
            "{'error':{'type':'exceed_context_size_error','n_prompt_tokens':9,'n_ctx':8}}",
            "too_many_tokens tokens=9 window=8",
        ),
        (
            "{'status':400,'body':{'error':{'details':{'error_code':'image_dimensions_too_large'}}}}",
            "refused_item media",
        ),
        (
            "{'status':422,'body':{'detail':[{'type':'extra_forbidden','loc':['body','messages',2],'input':'rate limit'}]}}",
            "refused_item at=2",
        ),
        ("{'status':429,'headers':{'Retry-After':'7'}}", "throttled retry after=7000"),
        ("{'status':429,'headers':{'retry-after':'7','retry-after-ms':'6500'}}", "throttled retry after=6500"),
        (
            "{'status':503,'headers':{'date':'Tue, 29 Feb 2028 23:59:50 GMT','retry-after':'Wed, 01 Mar 2028 00:00:20 GMT'}}",
            "throttled retry after=30000",
        ),
        ("{'status':500,'headers':{'x-should-retry':'false'}}", "other"),
        ("{'body':[{'error':{'code':429,'details':[{'retryDelay':'34s'}]}}]}", "throttled retry after=34000"),
        ("{'body':{'error':{'code':429,'details':[{'quotaId':'RequestsPerDayPerModel'}]}}}", "throttled"),
        ("{'message':'fetch failed'}", "other retry"),
        ("{'message':'x is not a function'}", "other"),
        ("null", "other"),
    ];
    for (error, expected) in cases {
        assert_eq!(verdict(&json(error)), expected, "{error}");
    }
}

#[test]
fn recorded_refusals_blame_the_history_only_where_it_is_at_fault() {
    for (_, call) in recordings::calls().iter().filter(|(_, call)| !call.get("error").is_null()) {
        let error = Object::new().field("status", &call.get("status")).field("body", &call.get("error")).json();
        let classified = classify(&ProviderError::from_json(&error));
        let expected = if call.get("file").text().contains("refused-structure") {
            RefusalKind::RefusedItem
        } else {
            RefusalKind::Other
        };
        assert_eq!((classified.kind, classified.retryable), (expected, false), "{error:?}");
    }
}
