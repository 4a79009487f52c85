//! Each provider's usage fields, read into one meaning.

use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::Usage;

/// Far above any window, and low enough that sums and products of counts cannot overflow.
const TOKENS_MAX: u64 = u32::MAX as u64;

/// Reads a response's usage object. `None` if it does not count the prompt.
pub fn usage(dialect: Dialect, usage: &Json) -> Option<Usage> {
    match dialect {
        Dialect::Anthropic => anthropic(usage),
        Dialect::OpenAiChat => openai(usage, "prompt_tokens", "completion_tokens"),
        Dialect::OpenAiResponses => openai(usage, "input_tokens", "output_tokens"),
        Dialect::Gemini => gemini(usage),
        Dialect::AiSdk => ai_sdk(usage),
    }
}

/// The first of these fields, each `name` or `outer.inner`, that holds a count.
fn count(usage: &Json, paths: &[&str]) -> Option<u64> {
    paths.iter().find_map(|path| {
        let value = match path.split_once('.') {
            Some((outer, inner)) => usage.get(outer).get(inner),
            None => usage.get(path),
        };
        let fractional = || value.as_f64().filter(|number| *number >= 0.0).map(|number| number as u64);
        if value.is_null() { None } else { value.as_u64().or_else(fractional) }.filter(|count| *count <= TOKENS_MAX)
    })
}

fn anthropic(usage: &Json) -> Option<Usage> {
    // The top level adds up the rounds of a server-side loop. Only the last round describes the context.
    let is_round = |round: &Json| round.get("type").is_any(&["message", "fallback_message"]);
    let usage = &usage.get("iterations").items().filter(is_round).last().unwrap_or_else(|| usage.clone());
    let cached = count(usage, &["cache_read_input_tokens"]).unwrap_or(0);
    Some(Usage {
        input: count(usage, &["input_tokens"])? + count(usage, &["cache_creation_input_tokens"]).unwrap_or(0) + cached,
        output: count(usage, &["output_tokens"]).unwrap_or(0),
        cached,
        reasoning: count(usage, &["output_tokens_details.thinking_tokens"]).unwrap_or(0),
    })
}

fn openai(usage: &Json, input_key: &str, output_key: &str) -> Option<Usage> {
    let input = count(usage, &[input_key])?;
    let output = count(usage, &[output_key]).unwrap_or(0);
    let cached_path = format!("{input_key}_details.cached_tokens");
    let reasoning_path = format!("{output_key}_details.reasoning_tokens");
    // Some compatible hosts leave reasoning out of the output, and count it only in the total.
    let unlisted = count(usage, &["total_tokens"]).unwrap_or(0).saturating_sub(input + output);
    Some(Usage {
        input,
        output: output + unlisted,
        cached: count(usage, &[&cached_path, "prompt_cache_hit_tokens", "num_cached_tokens"]).unwrap_or(0),
        reasoning: count(usage, &[&reasoning_path]).unwrap_or(unlisted),
    })
}

fn gemini(usage: &Json) -> Option<Usage> {
    let reasoning = count(usage, &["thoughtsTokenCount", "thoughts_token_count"]).unwrap_or(0);
    Some(Usage {
        input: count(usage, &["initialPromptTokenCount", "promptTokenCount", "prompt_token_count"])?,
        output: count(usage, &["candidatesTokenCount", "candidates_token_count"]).unwrap_or(0) + reasoning,
        cached: count(usage, &["cachedContentTokenCount", "cached_content_token_count"]).unwrap_or(0),
        reasoning,
    })
}

fn ai_sdk(usage: &Json) -> Option<Usage> {
    // The SDK's Anthropic adapter adds up the rounds, a compaction included.
    let raw = usage.get("raw");
    if raw.get("iterations").is_array()
        && let Some(usage) = anthropic(&raw)
    {
        return Some(usage);
    }
    let cached = ["inputTokenDetails.cacheReadTokens", "inputTokens.cacheRead", "cachedInputTokens"];
    let reasoning = ["outputTokenDetails.reasoningTokens", "outputTokens.reasoning", "reasoningTokens"];
    Some(Usage {
        input: count(usage, &["inputTokens", "inputTokens.total", "promptTokens"])?,
        output: count(usage, &["outputTokens", "outputTokens.total", "completionTokens"]).unwrap_or(0),
        cached: count(usage, &cached).unwrap_or(0),
        reasoning: count(usage, &reasoning).unwrap_or(0),
    })
}
