//! Reads the parts of the core's results that the host itself needs.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use turnlog::{Code, Error};

/// Fields that `T` does not name are skipped unread, so a message's size, depth and content do not matter.
pub fn read<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&mend_surrogates(json))).map_err(|error| {
        Error::new(Code::EngineFailed, format!("The engine's result has the wrong form, which is a bug: {error}."))
    })
}

/// Why the local digest stood in for a model's summary.
#[derive(Deserialize)]
pub struct FailedSummary {
    /// One word.
    pub reason: String,
    /// The endpoint's own words, which may quote the conversation.
    pub error: Option<String>,
}

impl FailedSummary {
    pub fn of(event: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Ending {
            r#type: String,
            status: String,
        }
        let ending: Ending = serde_json::from_str(event).ok()?;
        (ending.r#type == "compaction-end" && ending.status == "fallback").then(|| read(event).ok())?
    }
}

/// The JSON of an error, as the CLI and the server give it.
pub fn error_json(code: &str, message: &str, details: Option<&str>) -> String {
    let details = details.and_then(|details| serde_json::from_str::<&RawValue>(details).ok());
    let error = crate::args::Args::new().field("code", code).field("message", message).optional("details", details);
    format!("{{\"error\":{}}}", error.text())
}

/// The word that the npm package has for the code.
pub fn code_word(code: Code) -> String {
    crate::args::to_json(code).trim_matches('"').to_owned()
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
