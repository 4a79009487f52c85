//! Finds an error in a body by its structure, since every host names the fields in its own way.

use crate::json::Json;

/// Hosts put an error at the top, or into one or two objects around it.
const DEPTH_MAX: usize = 3;
/// Fields that hold what the model said, what the caller sent or figures, and so no error.
const CONTENT: &[&str] = &["delta", "content", "output", "metadata", "usage", "headers"];
const SUCCESS: &[&str] = &["0", "200", "true", "ok", "success", "completed"];

/// What a body says has gone wrong.
#[derive(Default)]
pub struct Complaint {
    pub words: Option<String>,
    pub code: Option<String>,
}

impl Complaint {
    /// A message or a code that no status beside it calls a success. It is an error only where there is no answer.
    pub fn find(value: &Json) -> Option<Self> {
        Self::at_depth(value, 0)
    }

    fn at_depth(value: &Json, depth: usize) -> Option<Self> {
        let value = value.first_item().or(value.clone());
        if depth == DEPTH_MAX || depth > 0 && !value.get("role").is_null() {
            return None;
        }
        let (mut own, mut has_failed) = (Self::default(), false);
        for (key, field) in value.entries().filter(|(_, field)| !field.is_object() && !field.is_null()) {
            let key = key.to_ascii_lowercase();
            let is_code = key.ends_with("code") || key == "errno";
            if is_code || matches!(&*key, "status" | "success" | "ok") {
                if is_success(&field) {
                    return None;
                }
                has_failed |= field.raw() == "false";
                own.code = own.code.or((is_code && !is_blank(&field)).then(|| field.plain().into()));
            } else if is_for_words(&key) {
                own.words = own.words.or(field.as_string().filter(|words| !words.trim().is_empty()));
            }
        }
        if own.words.is_some() {
            return Some(own);
        }
        let mut inner = value.entries().filter(|(key, _)| !CONTENT.contains(&&**key));
        let inner = inner.find_map(|(key, field)| {
            let listed = field.first_item().as_string().filter(|_| is_for_words(&key));
            listed.map(|words| Self { words: Some(words), code: None }).or_else(|| Self::at_depth(&field, depth + 1))
        });
        inner.or((has_failed || own.code.is_some()).then_some(own))
    }
}

fn is_for_words(key: &str) -> bool {
    let key = key.trim_end_matches('s');
    ["message", "msg", "detail", "error", "error_description"].iter().any(|end| key.ends_with(end))
}

fn is_success(status: &Json) -> bool {
    SUCCESS.iter().any(|word| word.eq_ignore_ascii_case(&status.plain()))
}

/// Whether the value of a field named `error` tells of one. Some hosts send that field with every answer.
pub fn is_error(error: &Json) -> bool {
    let is_benign = |value: &Json| is_blank(value) || is_success(value);
    !(is_benign(error) || is_success(&error.get("code")) && is_benign(&error.get("message")))
}

/// Whether the value holds nothing but nulls, zeros, `false` and empty strings.
pub fn is_blank(value: &Json) -> bool {
    fn at_depth(value: &Json, depth: usize) -> bool {
        if !value.is_object() && !value.is_array() {
            return matches!(value.raw(), "null" | "false" | "0" | "\"\"");
        }
        let mut inner = value.items().chain(value.entries().map(|(_, field)| field));
        depth < DEPTH_MAX && inner.all(|inner| at_depth(&inner, depth + 1))
    }
    at_depth(value, 0)
}

/// A response without the model's output and the echo of the request, whose words must not be taken for an error's.
/// What its first choice says of the outcome comes to the top.
pub fn outcome(response: &Json) -> Json {
    const TELLING: &[&str] =
        &["error", "reason", "message", "msg", "detail", "status", "code", "feedback", "resp", "success"];
    let choice = response.first_of(&["choices", "candidates"]).first_item();
    let tells = |key: &str, value: &Json| {
        let key = key.to_ascii_lowercase();
        let is_output = key == "message" && !value.is_string();
        !is_output && !is_blank(value) && TELLING.iter().any(|end| key.ends_with(end) || key.ends_with("_details"))
    };
    let fields = response.entries().chain(choice.entries()).filter(|(key, value)| tells(key, value));
    fields.fold(Json::NULL, |outcome, (key, value)| outcome.with(&key, &value))
}
