//! Reads the parts of the core's results that the host itself needs.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use turnlog::{Code, Error};

/// Fields that `T` does not name are skipped unread, so a message's size, depth and content do not matter.
pub fn read<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&mend_surrogates(json))).map_err(|error| {
        Error::new(Code::EngineFailed, format!("The engine's result has the wrong form, which is a bug: {error}."))
    })
}

/// Rust's strings cannot hold half of a surrogate pair, which JSON can.
fn mend_surrogates(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(found) = json.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(at), unit(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 10,
            (Some(0xd800..0xe000), _) => mended.to_mut().replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
        at += 2;
    }
    mended
}
