//! The option `once`: settings for one request.

use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::model::settings::call_name;
use crate::provider;
use crate::session::settings::{self, StoredSettings};

/// A driver sets this field of a tool that came with a function.
const RUN: &str = "run";
/// The fields of `extra`, in any dialect, that make sense only in a request with tools.
const TOOL_FIELDS: [&str; 8] = [
    "tools",
    "tool_choice",
    "toolChoice",
    "parallel_tool_calls",
    "toolConfig",
    "tool_config",
    "config.tools",
    "config.toolConfig",
];

/// The settings of `once` as they are applied, or `null` if it has none.
pub fn checked(once: &Json) -> Result<Json> {
    let once = once.retain(|name| !(matches!(name, "dialect" | "model" | "extra") && once.get(name).is_null()));
    if once.entries().next().is_some() { settings::checked(&once.decode()?) } else { Ok(Json::NULL) }
}

/// `own` with `once` laid over it. What a change of dialect or model implies holds here too.
pub fn applied(own: &StoredSettings, once: &Json) -> Result<StoredSettings> {
    if once.is_null() {
        return Ok(own.clone());
    }
    let mut given = once.retain(|name| name != "extra");
    if once.has("tools") {
        let tools: Vec<_> = once.get("tools").items().map(|tool| tool.retain(|key| key != RUN)).collect();
        given = if tools.is_empty() { given.with("recall", &false) } else { given.with("tools", &tools) };
    }
    let (settings, _) = own.apply(&given)?;
    let mut extra = settings.get("extra");
    // What the session's `extra` says of these would overrule `once`, or be refused beside it.
    if let Some(dialect) = settings.dialect().filter(|_| once.get("maxOutput").as_u64().is_some()) {
        extra = provider::of(dialect).output_fields().limits.iter().fold(extra, |extra, path| without(&extra, path));
    }
    if given.has("recall") {
        extra = TOOL_FIELDS.iter().fold(extra, |extra, path| without(&extra, path));
    }
    let extra = once.get("extra").present().map_or(extra.clone(), |over| laid_over(&extra, &over));
    let StoredSettings(settings, catalog) = settings;
    Ok(StoredSettings(if extra.is_null() { settings } else { settings.with("extra", &extra) }, catalog))
}

/// `path` has dots between its keys.
pub fn without(object: &Json, path: &str) -> Json {
    match path.split_once('.') {
        None if object.has(path) => object.retain(|key| key != path),
        Some((key, rest)) if object.has(key) => object.with(key, &without(&object.get(key), rest)),
        _ => object.clone(),
    }
}

/// A call may be run in another process, and days later, when only the session's tools are known.
pub fn warn_of_unrunnable(io: &Io, own: &StoredSettings, once: &Json) {
    for tool in once.get("tools").items().filter(|tool| tool.get(RUN).is_true()) {
        let name = call_name(&tool.get("name"), &tool.get("native"));
        if own.tool(&name.text()).is_none() {
            io.warn(format!(
                "`runTools` will not run {}, which is a tool of `once` alone. Add it to the session's `tools`, or \
                 answer its calls with `appendToolResult`.",
                name.raw()
            ));
        }
    }
}

/// Objects are merged field by field. A `null` stays, to remove its field from the request. A schema is replaced whole,
/// since two that are merged describe neither answer.
fn laid_over(base: &Json, over: &Json) -> Json {
    if !base.is_object() || !over.is_object() {
        return over.clone();
    }
    over.entries().fold(base.clone(), |merged, (key, value)| {
        let is_replaced = key.to_ascii_lowercase().ends_with("schema") || is_other_variant(&base.get(&key), &value);
        merged.with(&key, &if is_replaced { value } else { laid_over(&base.get(&key), &value) })
    })
}

/// `{ type: "disabled" }` must not keep the budget of `{ type: "enabled", budget_tokens }`.
fn is_other_variant(base: &Json, over: &Json) -> bool {
    over.has("type") && over.get("type") != base.get("type")
}

/// Whether requests with these two settings go to different models or hosts.
pub fn is_elsewhere(own: &StoredSettings, other: &StoredSettings) -> bool {
    ["dialect", "model", "issuer", "profile"].iter().any(|name| own.get(name) != other.get(name))
}

/// Whether they go to models of one name at different hosts.
pub fn is_namesake(own: &StoredSettings, other: &StoredSettings) -> bool {
    own.get("model") == other.get("model") && is_elsewhere(own, other)
}

/// Whether they have different system prompts or tools.
pub fn has_other_prompt(own: &StoredSettings, other: &StoredSettings) -> bool {
    let tools = |settings: &StoredSettings| settings.get("extra").get("tools");
    ["system", "tools", "recall"].iter().any(|name| own.get(name) != other.get(name))
        || (own.dialect() == other.dialect() && tools(own) != tools(other))
}
