mod classify;
mod properties;
pub mod recordings;
mod streams;
mod whole;

use crate::json::Json;

/// Reads JSON that is written with single quotation marks.
#[track_caller]
fn json(text: &str) -> Json {
    Json::parse(text.replace('\'', "\"")).unwrap_or_else(|error| panic!("{error} {text}"))
}

/// Everything about a response, in one line.
fn describe(response: &super::Response) -> String {
    let usage = response.usage.map(|usage| [usage.input, usage.output, usage.cached, usage.reasoning]);
    let usage = usage.map(|counts| format!(" {counts:?}")).unwrap_or_default();
    let messages: Vec<&str> = response.messages.iter().map(Json::raw).collect();
    format!("{}{usage} {}", response.stop.as_str(), messages.join(" ")).replace('"', "'")
}
