//! Reads a command's options, and decides what becomes of a key that nobody offered.

use serde::de::DeserializeOwned;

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
    ("say", &["prompt"]),
    ("callId", &["toolcallid", "tooluseid"]),
];

/// Options of any call that a driver keeps for itself, so the core sees only their misspellings.
const DRIVER_OPTIONS: &[&str] = &["signal", "onEvent"];
/// Settings that are functions, which a driver keeps too.
const FUNCTION_SETTINGS: &[&str] = &["summarize", "policy", "beforeCompact", "countTokens"];
/// Types that come from other programs with fields of their own, as a tool does from MCP.
const OPEN_TYPES: &[&str] = &["Tool"];

const KEY_CHARS_MAX: usize = 60;
const LISTED_KEYS_MAX: usize = 10;

/// Reads the options of `command`, and gives a warning if any key was ignored.
///
/// A key that was surely meant to do something is an error: a near miss of a real name, or a setting out of place.
pub fn read<T: DeserializeOwned>(command: &str, json: &Json) -> Result<(T, Option<String>)> {
    let (options, unknown) = json::read(json);
    let warning = judge(command, &unknown)?;
    Ok((options?, warning))
}

fn judge(command: &str, unknown: &[UnknownKey]) -> Result<Option<String>> {
    if let Some(message) = unknown.iter().find_map(|key| refusal(command, key)) {
        return Err(Error::invalid_argument(message));
    }
    let ignored = unknown.iter().filter(|key| !OPEN_TYPES.contains(&key.owner));
    let ignored: Vec<_> = ignored.take(LISTED_KEYS_MAX).map(quoted).collect();
    Ok((!ignored.is_empty()).then(|| format!("`{command}` ignored what it has no option for: {}.", ignored.join(", "))))
}

fn refusal(command: &str, unknown: &UnknownKey) -> Option<String> {
    let is_outermost = unknown.within.is_empty();
    let settings = || settings::NAMES.iter().chain(FUNCTION_SETTINGS).filter(|_| is_outermost);
    let misplaced =
        |setting| format!("`{command}` does not take the setting `{setting}`. Pass it in the settings of `open`.");
    if settings().any(|setting| *setting == unknown.key) {
        return Some(misplaced(unknown.key.as_str()));
    }
    let key = folded(&unknown.key);
    let kept_by_driver = DRIVER_OPTIONS.iter().filter(|option| is_outermost && **option != unknown.key);
    let near = unknown.fields.iter().chain(kept_by_driver).filter_map(|name| Some((distance(&key, name)?, name)));
    if let Some((_, meant)) = near.min() {
        return Some(format!("There is no option {}. Write `{meant}`.", quoted(unknown)));
    }
    let meant = settings().find(|setting| distance(&key, setting) == Some(0))?;
    Some(format!("There is no option {}. {}", quoted(unknown), misplaced(meant)))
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
