//! What several dialects do alike when they read a response.

use crate::json::{Json, Object};
use crate::model::calendar;
use crate::model::item::Usage;

/// Far above any window, and low enough that sums and products of counts cannot overflow.
const TOKENS_MAX: u64 = u32::MAX as u64;

/// Where Anthropic, and the gateways that pass its counts on, count what is written to the cache for an hour.
pub const LONG_WRITES: &str = "cache_creation.ephemeral_1h_input_tokens";

/// `object` without the fields that `is_refused` names. With none of them, it keeps its bytes.
pub fn without(object: Json, is_refused: &dyn Fn(&str, &Json) -> bool) -> Json {
    if !object.entries().any(|(key, value)| is_refused(&key, &value)) {
        return object;
    }
    let kept = object.entries().filter(|(key, value)| !is_refused(key, value));
    kept.fold(Object::new(), |kept, (key, value)| kept.field(&key, &value)).json()
}

/// `object` with `change` applied to each item of the list under `key`, if there is one.
pub fn map_list(object: Json, key: &str, change: fn(Json) -> Json) -> Json {
    let old: Vec<Json> = object.get(key).items().collect();
    let new: Vec<Json> = old.iter().cloned().map(change).collect();
    if new == old { object } else { object.with(key, &new) }
}

/// The SDKs' `parse` and `stream` helpers add these fields, and the providers do not know them.
pub fn without_parsed(object: Json) -> Json {
    without(object, &|key, _| matches!(key, "parsed" | "parsed_output" | "parsed_arguments"))
}

pub fn has_type(list: &Json, types: &[&str]) -> bool {
    list.items().any(|item| item.get("type").is_any(types))
}

/// The first of these fields, each `name` or `outer.inner`, that holds a count.
pub fn count(usage: &Json, paths: &[&str]) -> Option<u64> {
    paths.iter().find_map(|path| {
        let value = match path.split_once('.') {
            Some((outer, inner)) => usage.get(outer).get(inner),
            None => usage.get(path),
        };
        let fractional = || value.as_f64().filter(|number| *number >= 0.0).map(|number| number as u64);
        if value.is_null() { None } else { value.as_u64().or_else(fractional) }.filter(|count| *count <= TOKENS_MAX)
    })
}

/// Usage in the form of both of OpenAI's APIs: two counts, each with a `_details` object.
pub fn usage_with_details(usage: &Json, input_key: &str, output_key: &str) -> Option<Usage> {
    let input = count(usage, &[input_key])?;
    let output = count(usage, &[output_key]).unwrap_or(0);
    let cached_path = format!("{input_key}_details.cached_tokens");
    let reasoning_path = format!("{output_key}_details.reasoning_tokens");
    let cached =
        [&cached_path, "prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens", "cache_read_input_tokens"];
    let cached = count(usage, &cached).unwrap_or(0);
    let write_path = format!("{input_key}_details.cache_write_tokens");
    let cache_write = count(usage, &[&write_path, "cache_creation_input_tokens"]).unwrap_or(0);
    // Some compatible hosts leave cached tokens out of the input, or reasoning out of the output.
    let input = if cached > input { input + cached } else { input };
    let input = if cached + cache_write > input { input + cache_write } else { input };
    let unlisted = count(usage, &["total_tokens"]).unwrap_or(0).saturating_sub(input + output);
    Some(Usage {
        input,
        output: output + unlisted,
        cached,
        reasoning: count(usage, &[&reasoning_path]).unwrap_or(unlisted),
        cache_write,
        cache_write_1h: count(usage, &[LONG_WRITES]).unwrap_or(0),
    })
}

/// Anthropic's `container` of a response, in the spelling of its API or of the AI SDK.
pub fn container(container: &Json) -> Json {
    let Some(id) = container.get("id").as_string() else { return Json::NULL };
    let expires_at = calendar::time_ms(&container.first_of(&["expires_at", "expiresAt"]));
    Object::new().field("id", &id).optional("expiresAt", &expires_at).json()
}
