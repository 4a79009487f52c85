//! Metrics and the request log. Neither holds a message, a query, a thread id or a token.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Server;
use super::refusal::Refusal;
use super::sessions::Usage;
use crate::args::Args;
use crate::cli::time::timestamp;

const BUCKET_SECONDS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0, 120.0];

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
    server.metrics.record(route, status.as_u16(), refusal, took);
    if !server.quiet || status.is_server_error() {
        let line = dated()
            .field("route", route)
            .field("status", status.as_u16())
            .field("ms", took.as_micros() as f64 / 1000.0)
            .optional("tenant", served.and_then(|served| served.tenant.as_ref()))
            .optional("code", refusal.map(|refusal| &refusal.code))
            // Other errors may quote the request.
            .optional("error", refusal.filter(|_| status.is_server_error()).map(|refusal| &refusal.message));
        log(&line);
    }
    response
}

/// Tells the operator when the summary endpoint fails, which no request's status shows.
pub fn log_failed_summary(event: &turnlog::Event) {
    if let turnlog::Event::CompactionEnd(turnlog::api::CompactionResult::Fallback(compaction)) = event {
        log(&dated().field("event", "summary_failed").field("reason", compaction.reason));
    }
}

fn dated() -> Args {
    Args::new().field("time", timestamp(jiff::Timestamp::now().as_millisecond().unsigned_abs()))
}

fn log(line: &Args) {
    // A log that cannot be written must not stop the service.
    let _ = std::io::stderr().write_all((line.text() + "\n").as_bytes());
}

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    requests: BTreeMap<(&'static str, u16), u64>,
    errors: BTreeMap<String, u64>,
    durations: BTreeMap<&'static str, Histogram>,
}

#[derive(Default)]
struct Histogram {
    at_most: [u64; BUCKET_SECONDS.len()],
    count: u64,
    seconds: f64,
}

impl Metrics {
    fn record(&self, route: &'static str, status: u16, refusal: Option<&Refusal>, took: Duration) {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *counts.requests.entry((route, status)).or_default() += 1;
        if let Some(refusal) = refusal {
            *counts.errors.entry(refusal.code.clone()).or_default() += 1;
        }
        let histogram = counts.durations.entry(route).or_default();
        histogram.count += 1;
        histogram.seconds += took.as_secs_f64();
        for (count, bound) in histogram.at_most.iter_mut().zip(BUCKET_SECONDS) {
            *count += u64::from(took.as_secs_f64() <= bound);
        }
    }

    pub fn response(&self, usage: Usage, followers: usize) -> Response {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self.write(&mut text, usage, followers);
        ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response()
    }

    fn write(&self, out: &mut String, usage: Usage, followers: usize) -> fmt::Result {
        let describe = |out: &mut String, name: &str, kind: &str, help: &str| {
            writeln!(out, "# HELP turnlog_{name} {help}\n# TYPE turnlog_{name} {kind}")
        };
        for (name, kind, help, value) in [
            ("sessions_live", "gauge", "Sessions that have an instance.", usage.sessions as u64),
            ("sessions_memory_bytes", "gauge", "Memory of the live sessions.", usage.bytes as u64),
            ("sessions_evicted_total", "counter", "Idle sessions that gave up their instance.", usage.evictions),
            ("followers", "gauge", "Open event streams.", followers as u64),
        ] {
            describe(out, name, kind, help)?;
            writeln!(out, "turnlog_{name} {value}")?;
        }
        let counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        describe(out, "requests_total", "counter", "Requests answered.")?;
        for ((route, status), count) in &counts.requests {
            writeln!(out, "turnlog_requests_total{{route=\"{route}\",status=\"{status}\"}} {count}")?;
        }
        describe(out, "errors_total", "counter", "Errors answered.")?;
        for (code, count) in &counts.errors {
            writeln!(out, "turnlog_errors_total{{code=\"{code}\"}} {count}")?;
        }
        describe(out, "request_seconds", "histogram", "Time until the response's headers.")?;
        for (route, Histogram { at_most, count, seconds }) in &counts.durations {
            for (bound, count) in BUCKET_SECONDS.iter().zip(at_most) {
                writeln!(out, "turnlog_request_seconds_bucket{{route=\"{route}\",le=\"{bound}\"}} {count}")?;
            }
            writeln!(out, "turnlog_request_seconds_bucket{{route=\"{route}\",le=\"+Inf\"}} {count}")?;
            writeln!(out, "turnlog_request_seconds_sum{{route=\"{route}\"}} {seconds}")?;
            writeln!(out, "turnlog_request_seconds_count{{route=\"{route}\"}} {count}")?;
        }
        Ok(())
    }
}
