//! Whether the setting `extra` leaves a model free to answer in plain text.

use crate::json::Json;

/// Fields that force a call, shape or end the answer, or file the exchange in a conversation that the provider keeps.
/// Dialects nest and spell them differently, so these are in lower case, with no underscores.
const FIELDS: &str = "toolchoice functioncall functioncallingconfig responseformat format outputformat textformat \
output experimentaloutput responsemimetype responseschema responsejsonschema jsonschema grammar guidedjson guidedregex \
guidedchoice guidedgrammar structuredoutputs stop stopsequences prediction audio conversation previousresponseid";
/// Values of those that force nothing.
const FREE: [&str; 5] = ["auto", "none", "validated", "text", "text/plain"];
/// As in `providerOptions.google.toolConfig.functionCallingConfig`.
const DEPTH_MAX: usize = 4;

pub fn allows_free_text(extra: &Json) -> bool {
    is_free_within(extra, DEPTH_MAX)
}

fn is_free_within(object: &Json, depth: usize) -> bool {
    object.entries().all(|(key, value)| {
        let name = key.to_ascii_lowercase().replace('_', "");
        match &*name {
            _ if FIELDS.split(' ').any(|field| field == name) => forces_nothing(&value),
            // These hold the user's own names.
            "tools" | "metadata" | "requestmetadata" | "labels" => true,
            _ => depth == 1 || is_free_within(&value, depth - 1),
        }
    })
}

fn forces_nothing(value: &Json) -> bool {
    let word = value.first_of(&["mode", "type"]).or(value.clone());
    matches!(value.raw(), "null" | "[]" | "{}")
        || value.has("auto")
        || FREE.iter().any(|free| word.text().eq_ignore_ascii_case(free))
}
