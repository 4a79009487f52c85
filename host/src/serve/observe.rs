//! The request log. It holds no message, query, thread id or token.

use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use serde::Serialize;
use turnlog::api::{CompactionResult, Event};

use super::Server;
use super::refusal::Refusal;

#[derive(Serialize)]
struct RequestLine<'a> {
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

/// What a route tells the log about its request.
#[derive(Clone)]
pub struct Served {
    pub route: &'static str,
    pub tenant: Option<String>,
}

pub async fn observe(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let response = next.run(request).await;
    let (took, status) = (began.elapsed(), response.status());
    let (served, refusal) = (response.extensions().get::<Served>(), response.extensions().get::<Refusal>());
    let route = served.map_or("other", |served| served.route);
    server.metrics.count(route, status.as_u16(), refusal, took);
    if !server.quiet || status.is_server_error() {
        log(RequestLine {
            route,
            status: status.as_u16(),
            ms: took.as_micros() as f64 / 1000.0,
            tenant: served.and_then(|served| served.tenant.as_deref()),
            code: refusal.map(|refusal| refusal.code.as_str()),
            // Other errors may quote the request.
            error: refusal.filter(|_| status.is_server_error()).map(|refusal| refusal.message.as_str()),
        });
    }
    response
}

/// Tells the operator when the summary endpoint fails, which no request's status shows.
pub fn log_failed_summary(event: &Event) {
    if let Event::CompactionEnd(CompactionResult::Fallback(compaction)) = event {
        log(serde_json::json!({ "event": "summary_failed", "reason": compaction.reason }));
    }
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
