//! The client for an OpenAI- or Anthropic-compatible endpoint. It sends the core's requests as they are.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, bail};
use bytes::Bytes;
use clap::ValueEnum;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, Url, redirect};
use serde::{Deserialize, Serialize};
use turnlog_core::limits::MESSAGE_BYTES_MAX;
use turnlog_core::protocol::{Failure, FailureKind};

use crate::driver::Request;
use turnlog_core::{Code, Error};

use crate::args::Args;

const ATTEMPTS_MAX: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// An endpoint that asks for a longer wait has failed: somebody is waiting for this answer.
const RETRY_AFTER_MAX: Duration = Duration::from_secs(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ERROR_BYTES_MAX: usize = 64 << 10;
/// A stream of events is several times the size of the message that it makes.
const ANSWER_BYTES_MAX: usize = 4 * MESSAGE_BYTES_MAX;

/// The dialects that an endpoint may speak.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    Anthropic,
    OpenaiChat,
    OpenaiResponses,
}

/// What the core must know to write a request for the endpoint.
#[derive(Debug, Serialize)]
pub struct Target {
    pub dialect: Dialect,
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<u64>,
}

pub struct Endpoint {
    client: Client,
    base: Url,
    target: Target,
}

impl Endpoint {
    /// `timeout` bounds each attempt, from connecting to the answer's last byte.
    pub fn new(base_url: &str, key: Option<&str>, target: Target, timeout: Duration) -> anyhow::Result<Self> {
        let Some(base) = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            let message = "An endpoint's URL starts with http:// or https://, as in http://127.0.0.1:8080/v1.";
            bail!(Error::new(Code::InvalidArgument, message));
        };
        // Fails only if there is a provider already, and then that one serves.
        #[expect(deprecated, reason = "the other provider needs CMake and minutes to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would carry the conversation, and perhaps the key, to a place that nobody configured.
        let mut client = Client::builder()
            .redirect(redirect::Policy::none())
            .user_agent(concat!("turnlog/", env!("CARGO_PKG_VERSION")))
            .default_headers(key_header(target.dialect, key)?)
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(timeout);
        if base.scheme() == "http" {
            // A machine with no root certificates can still reach a plain endpoint.
            client = client.tls_certs_only([]);
        }
        if base.host_str().is_some_and(is_loopback) {
            client = client.no_proxy();
        }
        Ok(Self { client: client.build().context("The HTTP client did not start")?, base, target })
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Tries again after a failure that may pass, unless the answer has begun.
    pub async fn post(&self, request: Request) -> Result<Answer, Failure> {
        let info: Info = serde_json::from_str(&request.info).map_err(|error| failure(error.to_string(), None))?;
        let (url, headers, body) = (self.url(&info.path), info.header_map(), Bytes::from(request.body));
        let mut attempt = 1;
        loop {
            let sent = self.client.post(url.clone()).headers(headers.clone()).body(body.clone()).send().await;
            let backoff = FIRST_BACKOFF * (1 << (attempt - 1));
            let (failure, wait) = match sent {
                Ok(response) if response.status().is_success() => return Ok(Answer { response, bytes: 0 }),
                Ok(response) => {
                    let wait = retry_wait(&response, backoff);
                    (refusal(response).await, wait)
                }
                Err(error) => {
                    let wait = (error.is_connect() || !error.is_timeout()).then_some(backoff);
                    (transport_failure(error), wait)
                }
            };
            match wait.filter(|_| attempt < ATTEMPTS_MAX) {
                Some(wait) => tokio::time::sleep(with_jitter(wait)).await,
                None => return Err(failure),
            }
            attempt += 1;
        }
    }

    /// As in the official SDKs, a base URL for OpenAI includes the version, and one for Anthropic need not.
    fn url(&self, path: &str) -> Url {
        let base = self.base.path().trim_end_matches('/');
        let has_version = base.ends_with("/v1") || (!base.is_empty() && self.target.dialect != Dialect::Anthropic);
        let path = path.strip_prefix("/v1").unwrap_or(path);
        let mut url = self.base.clone();
        url.set_path(&[base, if has_version { "" } else { "/v1" }, path].concat());
        url
    }
}

/// The body of a successful response.
pub struct Answer {
    response: Response,
    bytes: usize,
}

impl Answer {
    pub async fn next_bytes(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let chunk = self.response.chunk().await.map_err(transport_failure)?;
        self.bytes += chunk.as_ref().map_or(0, Bytes::len);
        if self.bytes > ANSWER_BYTES_MAX {
            return Err(failure(format!("the endpoint's answer passed {} MB", ANSWER_BYTES_MAX >> 20), None));
        }
        Ok(chunk.map(Vec::from))
    }
}

#[derive(Deserialize)]
struct Info {
    path: String,
    headers: BTreeMap<String, String>,
}

impl Info {
    fn header_map(&self) -> HeaderMap {
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in &self.headers {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
                headers.insert(name, value);
            }
        }
        headers
    }
}

fn key_header(dialect: Dialect, key: Option<&str>) -> anyhow::Result<HeaderMap> {
    let Some(key) = key.map(str::trim).filter(|key| !key.is_empty()) else { return Ok(HeaderMap::new()) };
    let (name, value) = match dialect {
        Dialect::Anthropic => (HeaderName::from_static("x-api-key"), key.to_owned()),
        Dialect::OpenaiChat | Dialect::OpenaiResponses => (AUTHORIZATION, format!("Bearer {key}")),
    };
    let mut value =
        HeaderValue::try_from(value).context("The endpoint's key has a character that no header can hold")?;
    value.set_sensitive(true);
    Ok(HeaderMap::from_iter([(name, value)]))
}

/// Whether a URL's or a header's host, without its port, names this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

/// How long to wait before another attempt, if one could succeed.
fn retry_wait(response: &Response, backoff: Duration) -> Option<Duration> {
    let header = |name: &str| response.headers().get(name)?.to_str().ok();
    let seconds = |name: &str, scale: f64| Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? * scale).ok();
    let may_pass = match header("x-should-retry") {
        Some(advice) => advice == "true",
        None => matches!(response.status().as_u16(), 408 | 409 | 429 | 500..),
    };
    let wait = seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0)).unwrap_or(backoff);
    (may_pass && wait <= RETRY_AFTER_MAX).then_some(wait)
}

/// Up to a quarter more, so that sessions that failed together do not return together.
fn with_jitter(wait: Duration) -> Duration {
    wait + wait.mul_f64(f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 4.0)
}

async fn refusal(mut response: Response) -> Failure {
    let status = response.status();
    let advice = response.headers().iter().filter(|(name, _)| name.as_str().contains("retry"));
    let headers: BTreeMap<_, _> =
        advice.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned()))).collect();
    let mut body = Vec::new();
    while body.len() < ERROR_BYTES_MAX
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    let details = Args::new().field("status", status.as_u16()).field("headers", headers);
    let details = details.field("body", String::from_utf8_lossy(&body));
    failure(format!("the endpoint answered {status}"), Some(details.text()))
}

/// The message is stored in the log, so it leaves out the operator's URL, which may hold a secret.
fn transport_failure(error: reqwest::Error) -> Failure {
    let (is_connect, is_timeout) = (error.is_connect(), error.is_timeout());
    let error = anyhow::Error::new(error.without_url());
    let message = match error.root_cause() {
        cause if is_connect => format!("no network connection to the endpoint could be made ({cause})"),
        _ if is_timeout => "the endpoint's answer timed out".into(),
        cause => format!("the network connection to the endpoint broke ({cause})"),
    };
    Failure { kind: if is_timeout { FailureKind::Timeout } else { FailureKind::Error }, message, details: None }
}

fn failure(message: String, details: Option<String>) -> Failure {
    Failure { kind: FailureKind::Error, message, details }
}
