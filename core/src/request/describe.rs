//! What every request says of itself, whatever its purpose.

use std::fmt::Write;

use super::render::Rendered;
use crate::json::Json;
use crate::model::prepared::{Purpose, RequestInfo};
use crate::model::report::RequestReport;
use crate::provider::Target;

/// Of the report it fills in only the repairs, and it gives no basis. The rest needs the log.
pub fn describe(thread: &str, target: &Target, rendered: &Rendered, tokens: u64, purpose: Purpose) -> RequestInfo {
    let session_id = ("agent-session-id".to_owned(), header_value(thread));
    RequestInfo {
        dialect: target.dialect,
        model: target.model.clone(),
        path: rendered.path.clone(),
        headers: rendered.headers.iter().cloned().chain([session_id]).collect(),
        tokens,
        purpose,
        window: target.profile.window.unwrap_or_default(),
        report: RequestReport { repairs: rendered.repairs.clone(), ..RequestReport::default() },
        basis: Json::NULL,
    }
}

/// Percent-encodes what a header cannot hold, so that any thread id is safe in one.
fn header_value(text: &str) -> String {
    text.bytes().fold(String::new(), |mut value, byte| {
        match byte {
            b'!'..=b'~' if byte != b'%' => value.push(char::from(byte)),
            _ => drop(write!(value, "%{byte:02X}")),
        }
        value
    })
}
