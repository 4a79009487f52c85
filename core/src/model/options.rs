//! Reads a command's options, and decides what becomes of a key that nobody offered.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::settings;
use crate::error::{Error, Result};
use crate::json::{self, Json, ToJson, UnknownKey, clip_chars};

/// What other libraries call our options, in lower case and without separators.
const FOREIGN_SPELLINGS: &[(&str, &[&str])] = &[
    (
        "needsApproval",
        &[
            "requiresapproval",
            "requireapproval",
            "approvalrequired",
            "needsconfirmation",
            "requiresconfirmation",
            "requireconfirmation",
        ],
    ),
    ("maxOutput", &["maxtokens", "maxoutputtokens", "maxcompletiontokens"]),
    ("window", &["contextwindow", "contextlength"]),
    ("system", &["systemprompt", "systeminstruction", "instructions"]),
    ("signal", &["abortsignal"]),
    ("timeoutMs", &["timeout"]),
    ("meta", &["metadata"]),
    ("dryRun", &["dry", "isdryrun", "preview", "simulate"]),
    ("say", &["prompt"]),
    // `append` has other options beside these, and so longer names for them.
    ("parts", &["pinnedparts"]),
    ("text", &["pinnedtext"]),
    ("callId", &["toolcallid", "tooluseid"]),
];

/// Options of a session's calls that a driver keeps for itself, so the core sees only their misspellings.
pub const SESSION_DRIVER_OPTIONS: &[&str] = &["signal", "onEvent", super::call_key::OPTION];
/// The same, for the calls that need no open session.
pub const ENGINE_DRIVER_OPTIONS: &[&str] = &["authority", "waitUntil", "onEvent"];
/// The same, for a tool.
const TOOL_DRIVER_OPTIONS: &[&str] = &["run"];
/// Settings that are functions, which a driver keeps too.
const FUNCTION_SETTINGS: &[&str] = &["summarize", "policy", "beforeCompact", "countTokens", "onEvent"];
/// A tool may come from another program with fields of its own, as it does from MCP.
const TOOL: &str = "Tool";

/// These erase, copy or show whatever their options do not exclude, so no option of theirs may be ignored.
const STRICT_COMMANDS: &[&str] = &["deleteAll", "prune", "copy", "redact", "redactAll", "searchTenant"];

/// The key under which the npm package adds [`Unsent`] to a command's options.
const UNSENT: &str = "$unsent";
/// What stands for a function in [`Unsent::with_functions`]. Only a field that takes any JSON accepts it.
const FUNCTION: &str = r#"[["function"]]"#;

const KEY_CHARS_MAX: usize = 60;
const LISTED_KEYS_MAX: usize = 10;

/// What the caller wrote, and the JSON of the options cannot show.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Unsent {
    /// The options once more, with a mark for each function. Only their keys count, so no mark is ever stored.
    with_functions: Option<Json>,
    /// The keys that `new Turnlog` did not know. It cannot ask, because it runs before the engine has loaded.
    constructor: Option<Json>,
    /// The keys that the AI SDK adapter's `hooks` did not know.
    hooks: Option<Json>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only the names are needed")]
struct HooksOptions {
    on_error: Option<IgnoredAny>,
    context: Option<IgnoredAny>,
    once: Option<IgnoredAny>,
    live: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(dead_code, reason = "only the names are needed")]
struct ConstructorOptions {
    store: Option<IgnoredAny>,
    wasm: Option<IgnoredAny>,
    catalog: Option<IgnoredAny>,
    legacy: Option<IgnoredAny>,
    wait_until: Option<IgnoredAny>,
}

/// Reads the options of `command`, and gives a warning if any key was ignored.
///
/// A key that was surely meant to do something is an error: a near miss of a real name, or a setting out of place.
/// So is any unknown key of the [`STRICT_COMMANDS`].
pub fn read<T: DeserializeOwned>(command: &str, driver_options: &[&str], json: &Json) -> Result<(T, Option<String>)> {
    let (options, unknown) = json::read(json);
    let warning = if unknown.iter().any(|unknown| unknown.key == UNSENT && unknown.within.is_empty()) {
        judge_unsent::<T>(command, driver_options, unknown, json.get(UNSENT).decode()?)?
    } else {
        judge(command, driver_options, &unknown)?
    };
    Ok((options?, warning))
}

fn judge_unsent<T: DeserializeOwned>(
    command: &str,
    driver_options: &[&str],
    mut unknown: Vec<UnknownKey>,
    unsent: Unsent,
) -> Result<Option<String>> {
    let constructor_keys = unsent.constructor.map(|keys| json::read::<ConstructorOptions>(&keys).1);
    let of_constructor = judge("new Turnlog", &[], &constructor_keys.unwrap_or_default())?;
    let of_hooks =
        judge("hooks", &[], &unsent.hooks.map(|keys| json::read::<HooksOptions>(&keys).1).unwrap_or_default())?;
    let mut misfit = None;
    if let Some(marked) = unsent.with_functions {
        let (options, keys) = json::read::<T>(&marked);
        (misfit, unknown) = (options.err(), keys);
    }
    unknown.retain(|unknown| unknown.key != UNSENT);
    let of_command = judge(command, driver_options, &unknown)?;
    match misfit {
        Some(error) => Err(Error::new(error.code, error.message.replace(FUNCTION, "a function"))),
        None => Ok([of_constructor, of_hooks, of_command]
            .into_iter()
            .flatten()
            .reduce(|first, second| format!("{first} {second}"))),
    }
}

fn judge(command: &str, driver_options: &[&str], unknown: &[UnknownKey]) -> Result<Option<String>> {
    if let Some(message) = unknown.iter().find_map(|key| refusal(command, driver_options, key)) {
        return Err(Error::invalid_argument(message));
    }
    let ignored = unknown.iter().filter(|key| key.owner != TOOL);
    let ignored: Vec<_> = ignored.take(LISTED_KEYS_MAX).map(quoted).collect();
    if !ignored.is_empty() && STRICT_COMMANDS.contains(&command) {
        return Err(Error::invalid_argument(format!(
            "`{command}` has no option {}, and did nothing, since it might reach more than you meant.",
            ignored.join(", ")
        )));
    }
    Ok((!ignored.is_empty()).then(|| format!("`{command}` ignored what it has no option for: {}.", ignored.join(", "))))
}

fn refusal(command: &str, driver_options: &[&str], unknown: &UnknownKey) -> Option<String> {
    let is_outermost = unknown.within.is_empty();
    let settings = || settings::NAMES.iter().chain(FUNCTION_SETTINGS).filter(|_| is_outermost);
    let misplaced = |setting| {
        format!(
            "`{command}` does not take the setting `{setting}`. Pass it in the settings of `open`, or to `configure`."
        )
    };
    if settings().any(|setting| *setting == unknown.key) {
        return Some(misplaced(unknown.key.as_str()));
    }
    let key = folded(&unknown.key);
    let kept_by_driver = match unknown.owner {
        TOOL => TOOL_DRIVER_OPTIONS,
        _ if is_outermost => driver_options,
        _ => &[],
    };
    // The npm package takes a whole `request`, and passes on its `basis`.
    let request = unknown.fields.contains(&"basis").then_some(&"request");
    let kept_by_driver = kept_by_driver.iter().chain(request).filter(|option| **option != unknown.key);
    let near = unknown.fields.iter().chain(kept_by_driver).filter_map(|name| Some((distance(&key, name)?, name)));
    if let Some((_, meant)) = near.filter(|(_, name)| may_stand_for(unknown, name)).min() {
        return Some(format!("There is no option {}. Write `{meant}`.", quoted(unknown)));
    }
    let meant = settings().find(|setting| distance(&key, setting) == Some(0))?;
    Some(format!("There is no option {}. {}", quoted(unknown), misplaced(meant)))
}

/// A key is no slip for a name that is there as well. Tools have fields of their own, such as `runs` and `active`, so
/// there the value must be of the right kind too.
fn may_stand_for(unknown: &UnknownKey, name: &str) -> bool {
    let value = unknown.object.get(&unknown.key);
    match (unknown.owner, name) {
        _ if !unknown.object.get(name).is_null() => false,
        (TOOL, "run") => value.raw() == FUNCTION,
        (TOOL, "native") => value.is_object(),
        _ => true,
    }
}

/// How many edits `key` is from `name`, if that is few enough to be a slip. A swap is one edit.
fn distance(key: &str, name: &str) -> Option<usize> {
    if FOREIGN_SPELLINGS.iter().any(|(own, foreign)| *own == name && foreign.contains(&key)) {
        return Some(0);
    }
    // Two edits turn any short name into another word: `data` into `meta`.
    let edits_max = (name.len() / 3).min(2);
    let is_close = key.len().abs_diff(name.len()) <= edits_max;
    is_close.then(|| strsim::osa_distance(key, &folded(name))).filter(|edits| *edits <= edits_max)
}

fn folded(key: &str) -> String {
    key.replace(['_', '-'], "").to_ascii_lowercase()
}

fn quoted(unknown: &UnknownKey) -> String {
    let key = clip_chars(&unknown.key, KEY_CHARS_MAX).to_json();
    if unknown.within.is_empty() { key } else { format!("{key} in `{}`", unknown.within) }
}
