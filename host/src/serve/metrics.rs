//! Prometheus metrics.

use std::time::Duration;

use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::{EncodeLabelSet, prometheus_text};
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::live::Usage;
use super::memory::Memory;

const BUCKET_SECONDS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0, 120.0];

pub struct Metrics {
    requests: Family<RequestLabels, Counter>,
    errors: Family<[(&'static str, String); 1], Counter>,
    durations: Family<[(&'static str, &'static str); 1], Histogram>,
    pub relay_warnings: Counter,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RequestLabels {
    route: &'static str,
    status: u16,
}

impl Metrics {
    pub fn new() -> Self {
        let durations = Family::new_with_constructor((|| Histogram::new(BUCKET_SECONDS)) as fn() -> Histogram);
        Self { requests: Family::default(), errors: Family::default(), durations, relay_warnings: Counter::default() }
    }

    pub fn count(&self, route: &'static str, status: u16, code: Option<&str>, took: Duration) {
        self.requests.get_or_create(&RequestLabels { route, status }).inc();
        if let Some(code) = code {
            self.errors.get_or_create(&[("code", code.into())]).inc();
        }
        self.durations.get_or_create(&[("route", route)]).observe(took.as_secs_f64());
    }

    pub fn response(&self, usage: Usage, followers: usize, memory: &Memory) -> Response {
        let gauge = |value: usize| ConstGauge::new(value as i64);
        let mut registry = Registry::with_prefix("turnlog");
        registry.register("sessions_live", "Sessions that have an instance", gauge(usage.sessions));
        registry.register("sessions_memory_bytes", "Memory of the live sessions", gauge(usage.bytes));
        let evictions = ConstCounter::new(usage.evictions);
        registry.register("sessions_evicted", "Idle sessions that gave up their instance", evictions);
        registry.register("followers", "Open event streams", gauge(followers));
        registry.register(
            "requests_memory_bytes",
            "Memory set aside for the requests under way",
            gauge(memory.bytes()),
        );
        registry.register("requests_waiting", "Requests and followers that wait for memory", gauge(memory.waiting()));
        registry.register("requests", "Requests answered", self.requests.clone());
        registry.register(
            "relay_warnings",
            "Failures and warnings of the proxy that no client saw",
            self.relay_warnings.clone(),
        );
        registry.register("errors", "Errors answered", self.errors.clone());
        registry.register("request_seconds", "Time until the response's headers", self.durations.clone());
        let mut text = String::new();
        prometheus_text::encode(&mut text, &registry).expect("writing to a string cannot fail");
        ([(CONTENT_TYPE, prometheus_text::CONTENT_TYPE)], text).into_response()
    }
}
