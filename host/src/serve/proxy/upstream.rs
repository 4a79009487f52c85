//! The provider that the operator has named, and a client's request on its way there.

use std::io;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::header::*;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Client, Url};
use turnlog::{Code, Endpoint, Error};

use crate::serve::refusal::Refusal;

/// These concern one connection, and so end at the proxy.
const OF_CONNECTION: [HeaderName; 8] =
    [CONNECTION, EXPECT, PROXY_AUTHENTICATE, PROXY_AUTHORIZATION, TE, TRAILER, TRANSFER_ENCODING, UPGRADE];
const OWN_PREFIX: &str = "x-turnlog-";
/// A server may close a kept connection just as a request is sent on it. One that ends this soon, with no response, is
/// sent once more.
const STALE_WITHIN: Duration = Duration::from_millis(500);

pub struct Upstream {
    client: Client,
    /// With no slash at its end.
    base: String,
}

/// A client's request, addressed to the upstream.
pub struct Forward {
    client: Client,
    method: Method,
    url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// A response of the upstream's, whose body is still to come.
pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: BoxStream<'static, io::Result<Bytes>>,
}

impl Upstream {
    pub fn new(url: &str) -> Result<Self, Error> {
        let is_plain = |url: &Url| {
            let has_more = url.query().or(url.fragment()).or(url.password()).is_some() || !url.username().is_empty();
            matches!(url.scheme(), "http" | "https") && !has_more
        };
        let message = "--upstream is an origin and perhaps a path, such as https://api.openai.com. It takes no query and \
                       no password: clients send their own.";
        let base = Url::parse(url).ok().filter(is_plain).ok_or_else(|| Error::new(Code::InvalidArgument, message))?;
        Ok(Self { client: Endpoint::new(url, None)?.client(), base: base.as_str().trim_end_matches('/').into() })
    }

    pub fn forward(&self, head: &Parts, body: Bytes) -> Result<Forward, Refusal> {
        let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
        // Dot segments could lead out of the operator's prefix.
        let is_within = |url: &Url| url.as_str().strip_prefix(&self.base).is_some_and(|rest| rest.starts_with('/'));
        let url = Url::parse(&format!("{}{path}", self.base)).ok().filter(is_within);
        let url =
            url.ok_or_else(|| Refusal::invalid("The path leads outside the upstream's URL. Leave out its dots."))?;
        let mut headers = end_to_end(&head.headers);
        headers.remove(HOST);
        Ok(Forward { client: self.client.clone(), method: head.method.clone(), url, headers, body })
    }
}

impl Forward {
    pub async fn send_as_it_came(&self) -> Result<Answer, Refusal> {
        self.send(self.headers.clone(), self.body.clone()).await
    }

    pub async fn send(&self, mut headers: HeaderMap, body: Bytes) -> Result<Answer, Refusal> {
        if !body.is_empty() {
            headers.remove(CONTENT_LENGTH);
        }
        let request = || self.client.request(self.method.clone(), self.url.clone()).headers(headers.clone());
        let began = Instant::now();
        let response = match request().body(body.clone()).send().await {
            Err(error) if !error.is_connect() && began.elapsed() < STALE_WITHIN => request().body(body).send().await,
            response => response,
        };
        // The URL may hold a key.
        let response = response.map_err(|error| {
            let cause = turnlog_stores::describe(&error.without_url());
            Error::new(Code::ProviderError, format!("The upstream did not answer: {cause}. Check --upstream."))
        })?;
        let (status, headers) = (response.status(), end_to_end(response.headers()));
        let body = response.bytes_stream().map_err(|error| io::Error::other(error.without_url())).boxed();
        Ok(Answer { status, headers, body })
    }
}

fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let listed = headers.get_all(CONNECTION).into_iter().filter_map(|value| value.to_str().ok());
    let listed: Vec<_> = listed.flat_map(|names| names.split(',')).map(str::trim).chain(["keep-alive"]).collect();
    let ends_here = |name: &HeaderName| {
        OF_CONNECTION.contains(name)
            || name.as_str().starts_with(OWN_PREFIX)
            || listed.iter().any(|own| name.as_str().eq_ignore_ascii_case(own))
    };
    headers.iter().filter(|(name, _)| !ends_here(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
}
