//! Errors as HTTP responses.

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use turnlog::{Code, Error};

use crate::cli::errors::{code_word, error_json};

/// An error of the core, or one of the few that only HTTP has.
#[derive(Debug, Clone)]
pub struct Refusal {
    status: StatusCode,
    pub code: String,
    pub message: String,
    details: Option<String>,
}

impl Refusal {
    fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: code.into(), message: message.into(), details: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Error::new(Code::InvalidArgument, message).into()
    }

    pub fn unauthorized() -> Self {
        let message = "Send a token that this server knows, as the header Authorization: Bearer TOKEN.";
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
    }

    pub fn forbidden(message: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", "There is no such route. /openapi.json lists them.")
    }

    pub fn method_not_allowed() -> Self {
        let message = "The route does not take this method. The Allow header lists those that it does.";
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", message)
    }

    pub fn timed_out() -> Self {
        Self::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", "The request's body stopped arriving. Send it again.")
    }

    pub fn upgrade_required() -> Self {
        let message = "The proxy relays no WebSocket. Send the request over HTTP.";
        Self::new(StatusCode::UPGRADE_REQUIRED, "upgrade_required", message)
    }

    pub fn compressed() -> Self {
        let message = "The server reads no compressed body. Send it as it is, with no Content-Encoding.";
        Self { status: StatusCode::UNSUPPORTED_MEDIA_TYPE, ..Self::invalid(message) }
    }

    pub fn rate_limited(message: String) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", message)
    }

    pub fn saying(self, message: &str) -> Self {
        Self { message: message.into(), ..self }
    }

    pub fn is(&self, code: Code) -> bool {
        self.code == code_word(code)
    }

    pub fn is_rate_limited(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
    }

    pub fn json(&self, request_id: &str) -> String {
        error_json(&self.code, &self.message, self.details.as_deref(), Some(request_id))
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let (message, details) = (error.message.clone(), error.details.clone());
        Self { status: status_of(error.code), code: code_word(error.code), message, details }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, [(CONTENT_TYPE, "application/json")]).into_response();
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, "1")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        // `observe` logs it, and writes the body with the request's id.
        response.extensions_mut().insert(self);
        response
    }
}

fn status_of(code: Code) -> StatusCode {
    use Code::*;
    match code {
        MissingThread | InvalidAddress | InvalidArgument | InvalidMessage | InvalidResponse | UnknownFormat => {
            StatusCode::BAD_REQUEST
        }
        SessionNotFound | SessionGone | UnknownEntry | UnknownCall => StatusCode::NOT_FOUND,
        LimitExceeded => StatusCode::PAYLOAD_TOO_LARGE,
        UnknownModel | ContextOverflow => StatusCode::UNPROCESSABLE_ENTITY,
        EngineFailed | MissingStore | CallbackFailed => StatusCode::INTERNAL_SERVER_ERROR,
        ProviderError => StatusCode::BAD_GATEWAY,
        StoreFailed | WriteConflict | SessionClosed | Aborted => StatusCode::SERVICE_UNAVAILABLE,
        // The request is sound, but the session's state does not allow it.
        _ => StatusCode::CONFLICT,
    }
}
