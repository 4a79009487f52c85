//! SHIM: options are types. See `check` and `json::mismatch`.

use crate::json::{Json, ToJson, clip_chars};
use crate::limits::{ID_BYTES_MAX, PAGE_ROWS_MAX};
use crate::model::error::{Code, Error, Result};

// Whole numbers above this do not survive JavaScript.
const NUMBER_MAX: u64 = (1 << 53) - 1;

pub fn wrong(name: &str, expected: &str, got: &Json) -> Error {
    match got.is_null() {
        true => Error::invalid_argument(format!("`{name}` is missing. Pass {expected}.")),
        false => Error::invalid_argument(format!("`{name}` must be {expected}, not {}.", clip_chars(got.raw(), 60))),
    }
}

/// `None` if the argument is absent or `null`.
fn optional<T>(args: &Json, name: &str, expected: &str, read: impl Fn(&Json) -> Option<T>) -> Result<Option<T>> {
    args.get(name).present().map(|value| read(&value).ok_or_else(|| wrong(name, expected, &value))).transpose()
}

pub fn flag(args: &Json, name: &str) -> Result<Option<bool>> {
    optional(args, name, "true or false", Json::as_bool)
}

pub fn is_set(args: &Json, name: &str) -> Result<bool> {
    flag(args, name).map(Option::unwrap_or_default)
}

pub fn string(args: &Json, name: &str) -> Result<Option<String>> {
    optional(args, name, "a string", Json::as_string)
}

pub fn required_string(args: &Json, name: &str) -> Result<String> {
    string(args, name)?.ok_or_else(|| wrong(name, "a string", &Json::NULL))
}

pub fn number(args: &Json, name: &str) -> Result<Option<u64>> {
    optional(args, name, "a whole number", |value| value.as_u64().filter(|number| *number <= NUMBER_MAX))
}

pub fn positive(args: &Json, name: &str) -> Result<Option<u64>> {
    optional(args, name, "a whole number above 0", |value| value.as_u64().filter(|n| (1..=NUMBER_MAX).contains(n)))
}

pub fn milliseconds(args: &Json, name: &str) -> Result<Option<u32>> {
    // Timers take a signed 32-bit delay, and fire at once beyond it.
    Ok(positive(args, name)?.map(|milliseconds| milliseconds.min(i32::MAX as u64) as u32))
}

pub fn word<T>(args: &Json, name: &str, words: &[&str], read: fn(&Json) -> Option<T>) -> Result<Option<T>> {
    let Some(value) = args.get(name).present() else { return Ok(None) };
    read(&value).map(Some).ok_or_else(|| wrong(name, &format!("one of {}", words.join(", ")), &value))
}

/// The size of a page.
pub fn limit(args: &Json, default: usize) -> Result<usize> {
    match positive(args, "limit")? {
        None => Ok(default),
        Some(limit) if limit <= PAGE_ROWS_MAX as u64 => Ok(limit as usize),
        Some(limit) => Err(too_large("`limit`", limit, PAGE_ROWS_MAX, "rows", "Read it in pages")),
    }
}

pub fn id(args: &Json) -> Result<Option<String>> {
    let value = args.get("id");
    match string(args, "id")? {
        Some(id) if id.is_empty() || value.has_lone_surrogate() => {
            Err(wrong("id", "well-formed, non-empty text", &value))
        }
        Some(id) if id.len() > ID_BYTES_MAX => {
            Err(too_large("The id", id.len() as u64, ID_BYTES_MAX, "bytes", "Hash it"))
        }
        id => Ok(id),
    }
}

/// Refuses a misspelt name, which would otherwise be ignored in silence.
pub fn only(object: &Json, what: &str, names: &[&str]) -> Result<()> {
    match object.entries().find(|(name, _)| !names.contains(&&**name)) {
        Some((name, _)) => Err(Error::invalid_argument(format!(
            "There is no {what} {name}. Use one of {}.",
            names.join(", "),
            name = name.to_json()
        ))),
        None => Ok(()),
    }
}

/// Options and fields of a tool whose absence changes what happens, with no error to show it.
const EASILY_MISSED: &[&str] = &[
    "audience",
    "pinned",
    "dropTrailingDuplicate",
    "dryRun",
    "isError",
    "create",
    "window",
    "maxOutput",
    "timeoutMs",
    "concurrency",
    "needsApproval",
    "policy",
    "repeatable",
];

/// Refuses a name that is one slip away from such an option. Other unknown names pass, so objects can be handed on.
pub fn no_misspelling(object: &Json) -> Result<()> {
    for (name, _) in object.entries().filter(|(name, _)| !EASILY_MISSED.contains(&&**name)) {
        let given = if name.as_bytes().contains(&b'_') { name.replace('_', "").into() } else { name.clone() };
        if let Some(meant) = EASILY_MISSED.iter().find(|meant| is_one_edit_apart(given.as_bytes(), meant.as_bytes())) {
            return Err(Error::invalid_argument(format!(
                "There is no option {name}. Write `{meant}`.",
                name = name.to_json()
            )));
        }
    }
    Ok(())
}

fn is_one_edit_apart(left: &[u8], right: &[u8]) -> bool {
    if left.len().abs_diff(right.len()) > 1 {
        return false;
    }
    let is_same = |(left, right): &(&u8, &u8)| left.eq_ignore_ascii_case(right);
    let start = left.iter().zip(right).take_while(is_same).count();
    let end = left[start..].iter().rev().zip(right[start..].iter().rev()).take_while(is_same).count();
    left.len().max(right.len()) - start - end <= 1
}

pub fn too_large(what: &str, size: u64, limit: usize, unit: &str, remedy: &str) -> Error {
    Error::new(Code::LimitExceeded, format!("{what} has {size} {unit}; the limit is {limit}. {remedy}."))
}

/// Holds one message, result or custom value to the stated size.
pub fn within_message_limit(what: &str, json: &Json) -> Result<()> {
    let (bytes, limit) = (json.raw().len(), crate::limits::MESSAGE_BYTES_MAX);
    if bytes <= limit {
        Ok(())
    } else {
        Err(too_large(what, bytes as u64, limit, "bytes", "Split it, or refer to a file"))
    }
}
