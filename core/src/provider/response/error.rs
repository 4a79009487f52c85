//! A provider's error, in whichever wrapping it arrived.

use super::complaint::{Complaint, is_error, outcome};
use crate::error::{Code, Error};
use crate::json::{Json, Object, ToJson, clip_chars};
use crate::model::item::Stop;

/// How much of a body that cannot be read is quoted in the error.
const EXCERPT_CHARS: usize = 300;

/// With no content, this stop reason is a refusal under the status 200.
const OVERFLOW_STOP: &str = "model_context_window_exceeded";
const NO_REASON: &str = "The provider failed, and gave no reason.";

/// `fetch` reports a network's failure as a `TypeError`, which each runtime begins in its own way.
#[rustfmt::skip]
const FETCH_FAILURES: &[&str] = &[
    "fetch failed", "terminated", "Failed to fetch", "Load failed", "network error", "Network", "A network error",
    "The network connection", "The Internet connection", "Error in input stream", "error sending request",
    "error reading a body",
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ProviderError {
    pub message: String,
    /// Of HTTP.
    pub status: Option<u32>,
    pub code: Option<String>,
    /// The response's body: JSON, a string, or `null`.
    pub body: Json,
    /// An object, or `null`.
    pub headers: Json,
    /// The class of what the caller's function threw, such as `TypeError`, or `panic`.
    pub thrown: Option<String>,
    /// It is how a response ended, or a web page in its place, and so no judgement of the request.
    pub is_incidental: bool,
}

impl ProviderError {
    /// Reads `{ message, status?, code?, body?, headers? }`. The SDKs' own names for these fields, a provider's bare
    /// error body and a plain string are understood too.
    pub fn from_json(error: &Json) -> Self {
        let [message, code, details] = error.fields(["message", "code", "details"]);
        if code.is("provider_error") && details.is_object() {
            // Turnlog's own error, such as `appendResponse` gives for a body that holds one.
            return Self::from_json(&details.with("message", &message));
        }
        let message = message.as_string().or_else(|| error.as_string()).unwrap_or_default();
        let body = error.first_of(&["body", "responseBody", "error"]).present();
        let body = match body {
            Some(body) => body.as_str().and_then(|text| Json::parse(text).ok()).unwrap_or(body),
            None => embedded_json(&message).unwrap_or_else(|| error.retain(|key| matches!(key, "type" | "param"))),
        };
        let body = if body.raw() == "{}" { Json::NULL } else { body };
        let cause = innermost(&body);
        let [cause_code, cause_status, cause_type] = cause.fields(["code", "status", "type"]);
        let [status, status_code] = error.fields(["status", "statusCode"]);
        let status =
            [&status, &status_code, &code, &cause_code].into_iter().find_map(|number| http_status(number.raw()));
        let headers = error.first_of(&["headers", "responseHeaders"]);
        // AWS names the exception in a header, with a namespace after a colon.
        let exception = || Some(headers.get("x-amzn-errortype").as_str()?.split(':').next()?.to_owned());
        let complaint = Complaint::find(&body).unwrap_or_default();
        Self {
            status: status
                .or_else(|| http_status(message.strip_prefix("Error: ").unwrap_or(&message).split(' ').next()?)),
            code: [code, cause_code, cause_status, cause_type]
                .iter()
                .find_map(Json::as_string)
                .or_else(exception)
                .or(complaint.code.filter(|code| http_status(code).is_none())),
            message: if message.is_empty() { words_of(&cause, complaint.words) } else { message },
            headers,
            body,
            thrown: error.get("thrown").as_string(),
            is_incidental: error.get("incidental").is_true(),
        }
    }

    /// What a model call threw. `details` is JSON with the other fields that [`Self::from_json`] reads.
    pub fn from_thrown(message: &str, details: Option<&str>) -> Self {
        let details = details.and_then(|details| Json::parse(details).ok()).unwrap_or_default();
        let error = Self::from_json(&details.with("message", message));
        if error.is_bug() { Self { message: error.message, thrown: error.thrown, ..Self::default() } } else { error }
    }

    /// The error that a response or a stream's event holds in place of content, if it does.
    pub fn within(value: &Json) -> Option<Self> {
        let [kind, object, error, text, response, choices, stop, output, camel_stop] = value.fields([
            "type",
            "object",
            "error",
            "errorText",
            "response",
            "choices",
            "stop_reason",
            "output",
            "stopReason",
        ]);
        let [own_error, reason, message] = choices.first_item().fields(["error", "finish_reason", "message"]);
        let said = if stop.is_null() { &message.or(output.get("message")) } else { value };
        if stop.or(reason).or(camel_stop).is(OVERFLOW_STOP) && is_empty(said) {
            return Some(Self::new(OVERFLOW_STOP, "The request left the model no room to answer."));
        }
        let error = if is_error(&error) { error } else { own_error };
        let has_error = (error.is_object() || error.is_string()) && is_error(&error);
        let body = match &*kind.text() {
            "error" | "response.error" if error.is_null() => text.or(value.get("error")).or(value.clone()),
            "error" | "response.error" => value.clone(),
            "response.failed" => outcome(&response).or(Json::of("The response failed.")),
            // A typed event may tell of a tool's error, which is content.
            "" if has_error || object.is("error") => value.clone(),
            _ => return None,
        };
        // An SDK's error object has its own status and body.
        let is_thrown = !error.first_of(&["responseBody", "body"]).is_null();
        Some(if is_thrown { Self::from_json(&error) } else { Self::of_body(&body) })
    }

    /// For a body that came with the status 200, and is an error.
    pub(super) fn of_body(body: &Json) -> Self {
        let is_response = body.has("output") || !body.first_of(&["choices", "candidates"]).first_item().is_null();
        Self::from_json(&Object::new().field("body", &if is_response { outcome(body) } else { body.clone() }).json())
    }

    /// For a response whose stop reason is an error or is not known.
    pub(super) fn of_ending(reason: &str, stop: Stop, response: &Json) -> Self {
        let body = outcome(response);
        let meaning = if stop == Stop::Other { ", which is no known way to finish an answer" } else { "" };
        let words = Complaint::find(&body).and_then(|complaint| complaint.words).unwrap_or_default();
        let message = format!("The response ended with {}{meaning}. {words}", excerpt(reason).to_json());
        Self {
            code: Some(reason.into()),
            message: message.trim_end().into(),
            is_incidental: true,
            ..Self::of_body(&body)
        }
    }

    /// For a page or plain text where JSON was due.
    pub(super) fn of_page(page: &str) -> Self {
        let page = page.trim();
        let text = if page.starts_with('<') { without_markup(page) } else { page.into() };
        let message = format!(
            "It sent text in place of a response: {}. Check the URL, and any proxy on the way.",
            excerpt(&text).to_json()
        );
        // Only the text, so that a page's scripts and styles are not taken for the error's words.
        Self { message, body: Json::of(&text), is_incidental: page.starts_with('<'), ..Self::default() }
    }

    pub(super) fn no_answer() -> Self {
        Self::new("stream_ended", "The response held no answer, and gave no reason. Send the request again.")
    }

    /// Whether the language itself raised this in the caller's function. Its words then say nothing of the provider.
    pub fn is_bug(&self) -> bool {
        let is_of_fetch = || FETCH_FAILURES.iter().any(|start| self.message.trim_start().starts_with(start));
        match self.thrown.as_deref() {
            Some("TypeError") => {
                self.code.as_ref().is_none_or(|code| code.starts_with("ERR_INVALID")) && !is_of_fetch()
            }
            thrown => matches!(thrown, Some("ReferenceError" | "RangeError" | "panic")),
        }
    }

    /// The provider's own sentence, without the body around it.
    pub fn said(&self) -> String {
        innermost(&self.body).get("message").as_string().unwrap_or_else(|| self.message.clone())
    }

    /// False if it has nothing but its status.
    pub fn has_words(&self) -> bool {
        let said = self.said();
        said != NO_REASON && !said.ends_with("(no body)") && said.contains(char::is_alphabetic)
    }

    /// For a fault that Turnlog finds in what the provider sent.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { message: message.into(), code: Some(code.to_owned()), ..Self::default() }
    }
}

impl From<ProviderError> for Error {
    fn from(error: ProviderError) -> Self {
        let code = match error.code.as_deref() {
            Some("invalid_response") => Code::InvalidResponse,
            Some("limit_exceeded") => Code::LimitExceeded,
            _ => Code::ProviderError,
        };
        let details = Object::new().optional("status", &error.status).optional("code", &error.code);
        let details = details.flag("incidental", error.is_incidental);
        Error::new(code, error.message).with_details(details.optional("body", &error.body.present()).json())
    }
}

pub(super) fn excerpt(text: &str) -> String {
    clip_chars(text.trim(), EXCERPT_CHARS).into()
}

/// The words that a browser would show.
fn without_markup(page: &str) -> String {
    let pieces = page.split('<').filter(|piece| !piece.starts_with("script") && !piece.starts_with("style"));
    let words = pieces.filter_map(|piece| piece.split_once('>')).flat_map(|(_, text)| text.split_ascii_whitespace());
    words.collect::<Vec<_>>().join(" ")
}

fn is_empty(message: &Json) -> bool {
    let [content, calls] = message.fields(["content", "tool_calls"]);
    message.is_object() && matches!(content.raw(), "null" | "\"\"" | "[]") && calls.first_item().is_null()
}

/// SDKs put the body into their message, after the status or a label.
fn embedded_json(message: &str) -> Option<Json> {
    Json::parse(message.get(message.find('{')?..=message.rfind('}')?)?).ok()
}

/// Vertex wraps its error in a list, and most providers wrap it in `error`.
fn innermost(body: &Json) -> Json {
    let body = body.first_item().or(body.clone());
    Some(body.get("error")).filter(|error| !error.is_true() && is_error(error)).unwrap_or(body)
}

fn words_of(cause: &Json, elsewhere: Option<String>) -> String {
    match cause.get("message").as_string().or_else(|| cause.as_string()).filter(|words| !words.is_empty()).or(elsewhere)
    {
        Some(message) => message,
        None if cause.is_null() => NO_REASON.to_owned(),
        None => cause.raw().to_owned(),
    }
}

fn http_status(text: &str) -> Option<u32> {
    text.trim_matches('"').parse().ok().filter(|status| (400..600).contains(status))
}
