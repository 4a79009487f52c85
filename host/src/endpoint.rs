//! An HTTP client for providers. It sends the core's requests as they are.

use std::net::IpAddr;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url, redirect};
use turnlog_core::api::{Dialect, PreparedRequest};
use turnlog_core::limits::MESSAGE_BYTES_MAX;
use turnlog_core::{Code, Error};

use crate::{Model, ModelError, Response};

const ATTEMPTS_MAX: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// A longer `Retry-After` counts as a failure, because somebody is waiting for the answer.
const RETRY_AFTER_MAX: Duration = Duration::from_secs(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(600);
const ERROR_BYTES_MAX: usize = 64 << 10;
/// A stream of events is several times the size of the message that it makes.
const ANSWER_BYTES_MAX: usize = 4 * MESSAGE_BYTES_MAX;

/// A [`Model`] that posts each request to a provider, or to a server that is compatible with one.
///
/// A failed connection, 408, 409, 429 or 5xx gets up to three attempts, after `Retry-After` if that is 20 seconds or
/// less. Redirects are not followed. Clones share their connections.
#[derive(Clone)]
pub struct Endpoint {
    client: Client,
    base: Url,
    key: Option<String>,
    timeout: Duration,
}

impl Endpoint {
    /// `base_url` is what the provider's SDK takes, such as `https://api.anthropic.com` or `http://127.0.0.1:8080/v1`.
    ///
    /// Unless the process has chosen rustls's default cryptography already, this makes it *ring*.
    pub fn new(base_url: &str, key: Option<&str>) -> Result<Self, Error> {
        let invalid = |message| Error::new(Code::InvalidArgument, message);
        let Some(base) = Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            return Err(invalid("An endpoint's URL starts with http:// or https://, as in http://127.0.0.1:8080/v1."));
        };
        let key = key.map(str::trim).filter(|key| !key.is_empty());
        if key.is_some_and(|key| HeaderValue::try_from(key).is_err()) {
            return Err(invalid("The endpoint's key has a character that no header can hold. Copy it again."));
        }
        Ok(Self { client: client_for(&base)?, base, key: key.map(str::to_owned), timeout: ATTEMPT_TIMEOUT })
    }

    /// For the binary's proxy, which sends its clients' own requests.
    #[doc(hidden)]
    pub fn client(&self) -> Client {
        self.client.clone()
    }

    /// Bounds each attempt, from connecting to the answer's last byte. Ten minutes by default.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The request's path begins with a version, which the base URL may have too.
    fn url(&self, request: &PreparedRequest) -> Url {
        let base = self.base.path().trim_end_matches('/');
        let (path, query) =
            request.path.split_once('?').map_or((&*request.path, None), |(path, query)| (path, Some(query)));
        let (version, rest) = path.split_at(path.match_indices('/').nth(1).map_or(0, |(at, _)| at));
        let has_version = (version.starts_with("/v") && base.ends_with(version))
            || (!base.is_empty() && Convention::of(request).base_has_version);
        let mut url = self.base.clone();
        url.set_path(&[base, if has_version { "" } else { version }, rest].concat());
        if let Some(query) = query {
            url.set_query(Some(&self.base.query().map_or(query.into(), |own| format!("{own}&{query}"))));
        }
        url
    }

    fn headers(&self, request: &PreparedRequest) -> Result<HeaderMap, ModelError> {
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static("application/json"))]);
        for (name, value) in &request.headers {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
                headers.insert(name, value);
            }
        }
        if let Some(key) = &self.key {
            let Convention { key_header, key_prefix, .. } = Convention::of(request);
            let mut value = HeaderValue::try_from([key_prefix, key].concat())?;
            value.set_sensitive(true);
            headers.insert(key_header, value);
        }
        Ok(headers)
    }
}

/// Leaves out the key, and the URL, which may hold one.
impl std::fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Endpoint").field("host", &self.base.host_str()).finish_non_exhaustive()
    }
}

impl Model for Endpoint {
    async fn call(&self, request: PreparedRequest) -> Result<Response, ModelError> {
        let (url, headers, body) = (self.url(&request), self.headers(&request)?, Bytes::from(request.body()));
        let mut attempt = 1;
        loop {
            let post = self.client.post(url.clone()).headers(headers.clone()).body(body.clone()).timeout(self.timeout);
            let backoff = FIRST_BACKOFF * (1 << (attempt - 1));
            let (error, wait) = match post.send().await {
                Ok(response) if response.status().is_success() => return Ok(Response::body(bounded_body(response))),
                Ok(response) => {
                    let wait = retry_wait(&response, backoff);
                    (refusal(response).await, wait)
                }
                Err(error) => {
                    let wait = (error.is_connect() || !error.is_timeout()).then_some(backoff);
                    (transport_error(error), wait)
                }
            };
            match wait.filter(|_| attempt < ATTEMPTS_MAX) {
                Some(wait) => tokio::time::sleep(with_jitter(wait)).await,
                None => return Err(error),
            }
            attempt += 1;
        }
    }
}

/// What a provider's SDK does that a request does not say.
struct Convention {
    key_header: &'static str,
    key_prefix: &'static str,
    /// Whether a base URL with a path includes the version, whatever that path is.
    base_has_version: bool,
}

impl Convention {
    fn of(request: &PreparedRequest) -> Self {
        match request.dialect {
            Dialect::Anthropic => Self { key_header: "x-api-key", key_prefix: "", base_has_version: false },
            Dialect::Gemini => Self { key_header: "x-goog-api-key", key_prefix: "", base_has_version: false },
            Dialect::BedrockConverse => {
                Self { key_header: "authorization", key_prefix: "Bearer ", base_has_version: false }
            }
            _ => Self { key_header: "authorization", key_prefix: "Bearer ", base_has_version: true },
        }
    }
}

fn client_for(base: &Url) -> Result<Client, Error> {
    // Fails only if there is a provider already, and then that one serves.
    #[expect(deprecated, reason = "the other provider needs CMake and minutes to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect would carry the conversation, and perhaps the key, to a place that nobody configured.
    let mut client = Client::builder()
        .redirect(redirect::Policy::none())
        .user_agent(concat!("turnlog/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT);
    if base.scheme() == "http" {
        // A machine with no root certificates can still reach a plain endpoint.
        client = client.tls_certs_only([]);
    }
    let host = base.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        client = client.no_proxy();
    }
    client.build().map_err(|error| {
        Error::new(Code::ProviderError, format!("The HTTP client did not start: {}", turnlog_stores::describe(&error)))
    })
}

fn bounded_body(response: reqwest::Response) -> impl Stream<Item = Result<Bytes, ModelError>> {
    let mut bytes = 0;
    response.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(transport_error)?;
        bytes += chunk.len();
        if bytes > ANSWER_BYTES_MAX {
            return Err(ModelError::new(format!("the endpoint's answer passed {} MB", ANSWER_BYTES_MAX >> 20)));
        }
        Ok(chunk)
    })
}

/// How long to wait before another attempt, if one could succeed.
fn retry_wait(response: &reqwest::Response, backoff: Duration) -> Option<Duration> {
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

async fn refusal(mut response: reqwest::Response) -> ModelError {
    let mut body = Vec::new();
    while body.len() < ERROR_BYTES_MAX
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    let headers = response.headers().iter();
    let headers = headers.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
    let error = ModelError::new(format!("the endpoint answered {}", response.status()));
    error.with_response(response.status().as_u16(), headers, String::from_utf8_lossy(&body))
}

/// The message is stored in the log, so it leaves out the operator's URL, which may hold a secret.
fn transport_error(error: reqwest::Error) -> ModelError {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    let message = if error.is_connect() {
        format!("no network connection to the endpoint could be made ({cause})")
    } else if error.is_timeout() {
        "the endpoint's answer timed out".into()
    } else {
        format!("the network connection to the endpoint broke ({cause})")
    };
    if error.is_timeout() { ModelError::timeout(message) } else { ModelError::new(message) }
}
