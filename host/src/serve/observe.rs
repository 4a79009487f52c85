//! Request ids, and the log. It holds no message, query, thread id or token.

use std::io::Write;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use serde::Serialize;
use turnlog::api::{CompactionResult, Event};

use super::Server;
use super::proxy::FromUpstream;
use super::refusal::Refusal;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const REQUEST_ID_BYTES_MAX: usize = 200;
/// What nginx logs when the client has left.
const ABANDONED: u16 = 499;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RequestLine<'a> {
    request_id: &'a str,
    route: &'a str,
    status: u16,
    ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

/// What the log will say of a request. The request finds it among its extensions, and fills it in.
pub struct Served {
    pub id: String,
    pub route: OnceLock<&'static str>,
    pub tenant: OnceLock<Option<String>>,
}

/// Writes the line when it is dropped, which also happens if the client leaves before its answer.
struct Entry {
    server: Arc<Server>,
    served: Arc<Served>,
    began: Instant,
    status: u16,
    refusal: Option<Refusal>,
}

pub async fn observe(State(server): State<Arc<Server>>, mut request: Request, next: Next) -> Response {
    let id = given_id(request.headers()).unwrap_or_else(new_id);
    let served = Arc::new(Served { id, route: OnceLock::new(), tenant: OnceLock::new() });
    request.extensions_mut().insert(served.clone());
    let mut entry = Entry { server, served, began: Instant::now(), status: ABANDONED, refusal: None };
    let mut response = next.run(request).await;
    (entry.status, entry.refusal) = (response.status().as_u16(), response.extensions_mut().remove());
    if let Some(refusal) = &entry.refusal {
        *response.body_mut() = refusal.json(&entry.served.id).into();
        response.headers_mut().remove(axum::http::header::CONTENT_LENGTH);
    }
    if response.extensions().get::<FromUpstream>().is_none() {
        response.headers_mut().extend(HeaderValue::from_str(&entry.served.id).map(|id| (REQUEST_ID, id)));
    }
    response
}

fn given_id(headers: &HeaderMap) -> Option<String> {
    let id = headers.get(REQUEST_ID)?.to_str().ok()?;
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:;=+/@|".contains(&byte));
    (is_plain && (1..=REQUEST_ID_BYTES_MAX).contains(&id.len())).then(|| id.into())
}

fn new_id() -> String {
    format!("{:016x}", getrandom::u64().unwrap_or_default())
}

impl Drop for Entry {
    fn drop(&mut self) {
        let Self { server, served, began, status, refusal } = &*self;
        let (took, route) = (began.elapsed(), served.route.get().copied().unwrap_or("other"));
        let code =
            refusal.as_ref().map(|refusal| refusal.code.as_str()).or((*status == ABANDONED).then_some("abandoned"));
        server.metrics.count(route, *status, code, took);
        if !server.quiet || *status >= ABANDONED {
            log(RequestLine {
                request_id: &served.id,
                route,
                status: *status,
                ms: took.as_micros() as f64 / 1000.0,
                tenant: served.tenant.get().and_then(Option::as_deref),
                code,
                // Other errors may quote the request.
                error: refusal.as_ref().filter(|_| *status >= 500).map(|refusal| refusal.message.as_str()),
            });
        }
    }
}

/// Tells the operator when the summary endpoint fails, which no request's status shows.
pub fn log_failed_summary(event: &Event) {
    if let Event::CompactionEnd(CompactionResult::Fallback(compaction)) = event {
        log(serde_json::json!({ "event": "summary_failed", "reason": compaction.reason }));
    }
}

/// For what belongs to no one request.
pub fn log_event(event: &str, reason: Option<&str>) {
    #[derive(Serialize)]
    struct EventLine<'a> {
        event: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'a str>,
    }
    log(EventLine { event, reason });
}

/// Writes one line of JSON, which begins with the time.
fn log(fields: impl Serialize) {
    #[derive(Serialize)]
    struct Line<T> {
        time: String,
        #[serde(flatten)]
        fields: T,
    }
    let time = format!("{:.0}", jiff::Timestamp::now());
    if let Ok(line) = serde_json::to_string(&Line { time, fields }) {
        // A log that cannot be written must not stop the service.
        let _ = std::io::stderr().write_all((line + "\n").as_bytes());
    }
}
