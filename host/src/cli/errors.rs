//! Errors in the command line's words. The core's remedies name options and methods of the API.

use reqwest::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use turnlog::{Code, Error, Json};

use super::global::Global;
use super::{Exit, terminal};

const NAMES: [(&str, &str); 12] = [
    ("`after`", "--after"),
    ("`before`", "--before"),
    ("`budget`", "--budget"),
    ("`dialect`", "--dialect"),
    ("`limit`", "--limit"),
    ("`maxOutput`", "--max-output"),
    ("`model`", "--model"),
    ("`readOnly: false`", "--writable"),
    ("`say`", "--say"),
    ("`system`", "--system"),
    ("`window`", "--window"),
    ("call `compact`", "run `turnlog compact`"),
];

/// Takes the place of the message's last sentence.
fn remedy(code: Code) -> Option<&'static str> {
    Some(match code {
        Code::MissingSettings => "Give --dialect and --model to `turnlog prepare`, which records them",
        Code::EmptyContext => "Add one with `turnlog prepare --say TEXT`",
        Code::ApprovalPending => "Decide it where it was made, or overtake it with `turnlog prepare --say TEXT`",
        Code::SessionNotFound => "`turnlog ls` lists the sessions",
        Code::MissingThread => "Name one",
        Code::SessionGone => "Run the command again",
        Code::SessionIncomplete => "Run it again, or remove the session with `turnlog rm`",
        _ => return None,
    })
}

impl Global {
    pub fn report(&self, error: &anyhow::Error) -> Exit {
        if error.is::<terminal::ReaderGone>() {
            return Exit::Done;
        }
        let typed = error.downcast_ref::<Error>();
        let code = typed.map_or("io_failed".into(), |typed| code_word(typed.code));
        let causes = error.chain().map(|cause| cause.downcast_ref().map_or_else(|| cause.to_string(), reword));
        let message = causes.collect::<Vec<_>>().join(": ");
        terminal::note(&if self.json {
            error_json(&code, &message, typed.and_then(|typed| typed.details.as_deref()), None)
        } else {
            format!("turnlog: {message} [{code}]")
        });
        match typed.map(|typed| typed.code) {
            Some(Code::InvalidArgument | Code::InvalidAddress | Code::MissingThread) => Exit::Usage,
            Some(Code::SessionNotFound) => Exit::NotFound,
            _ => Exit::Failed,
        }
    }
}

/// The JSON of an error, as the command line and the server give it.
pub fn error_json(code: &str, message: &str, details: Option<&str>, request_id: Option<&str>) -> String {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Described<'a> {
        code: &'a str,
        message: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        details: Option<Json>,
        #[serde(skip_serializing_if = "Option::is_none")]
        request_id: Option<&'a str>,
    }
    let error = Described { code, message, details: details.and_then(|details| Json::parse(details).ok()), request_id };
    format!("{{\"error\":{}}}", serde_json::to_string(&error).expect("an error is plain data"))
}

/// The word that the npm package has for the code.
pub fn code_word(code: Code) -> String {
    json!(code).as_str().unwrap_or_default().to_owned()
}

pub fn usage(message: impl Into<String>) -> Error {
    Error::new(Code::InvalidArgument, message)
}

fn reword(error: &Error) -> String {
    let (code, message) = (error.code, &error.message);
    match (message.rsplit_once(". "), remedy(code)) {
        (Some((cause, _)), Some(remedy)) => format!("{cause}. {remedy}."),
        _ if code == Code::ProviderError => message.clone(),
        _ if code == Code::UnknownModel => {
            message.replace("`window`", "--window to `turnlog prepare` or `turnlog chat`")
        }
        _ => NAMES.iter().fold(message.clone(), |message, (name, flag)| message.replace(name, flag)),
    }
}

/// Says once what `chat`'s endpoint did, in its own words, and then what to do. `again` is how to try again.
pub fn from_endpoint(mut error: Error, again: &str) -> Error {
    if !matches!(error.code, Code::ProviderError | Code::InvalidResponse) {
        return error;
    }
    let details: Value = error.details.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let status = details["status"].as_u64().and_then(|status| StatusCode::from_u16(status.try_into().ok()?).ok());
    let places = ["/body/error/message", "/body/error", "/body/message", "/body"];
    // A proxy's error may be a whole page.
    let words = places.iter().find_map(|place| details.pointer(place)?.as_str()).map(str::trim);
    let words = words.filter(|words| !words.is_empty() && !words.starts_with('<')).map(terminal::excerpt);
    let cause = match (status, words) {
        (Some(status), Some(words)) => format!("The endpoint answered {status}: {words}"),
        (Some(status), None) => format!("The endpoint answered {status}"),
        (None, _) => terminal::one_line(&error.message),
    };
    let check = match status.map(|status| status.as_u16()) {
        Some(401 | 403) => "Check TURNLOG_KEY. ",
        Some(404) => "Check --url, --dialect and --model. ",
        None if details["code"] == "timeout" => "--timeout-ms allows it longer. ",
        None if error.code == Code::InvalidResponse => "Check --url and --dialect. ",
        _ => "",
    };
    error.message = format!("{}. {check}{again}", cause.trim_end_matches('.'));
    error
}
