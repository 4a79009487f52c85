//! Keeps out the pages of other sites, which a browser would otherwise let call a server on loopback.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::*;
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use reqwest::Url;
use turnlog::{Code, Error};

use super::proxy::FromUpstream;
use super::refusal::Refusal;
use super::routes::{HEALTH, READY};
use super::{Options, Server};

pub struct Access {
    listening: IpAddr,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Access {
    pub fn new(listening: IpAddr, options: &Options) -> Result<Self, Error> {
        let invalid = |text: &str, form: &str| Error::new(Code::InvalidArgument, format!("{text:?} is not {form}."));
        let host = |text: &String| host_name(text).ok_or_else(|| invalid(text, "a host name, such as example.com"));
        let origin = |text: &String| {
            let origin = Url::parse(text).map(|url| url.origin()).ok().filter(|origin| origin.is_tuple());
            let origin = origin.ok_or_else(|| invalid(text, "an origin, such as https://app.example.com"));
            origin.map(|origin| origin.ascii_serialization())
        };
        Ok(Self {
            listening,
            hosts: options.allow_host.iter().chain([&options.listen]).map(host).collect::<Result<_, _>>()?,
            origins: options.allow_origin.iter().map(origin).collect::<Result<_, _>>()?,
        })
    }

    /// Gives the origin if it is another site's that the operator allows.
    fn check(&self, headers: &HeaderMap) -> Result<Option<HeaderValue>, Refusal> {
        let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        if !host_name(host).is_some_and(|name| self.is_own(&name)) {
            return Err(Refusal::forbidden("The Host header names another server. Add the name with --allow-host."));
        }
        let Some(origin) = headers.get(ORIGIN) else { return Ok(None) };
        let text = origin.to_str().unwrap_or_default();
        if self.origins.iter().any(|allowed| allowed == text) {
            return Ok(Some(origin.clone()));
        }
        match text.split_once("://") {
            Some(("http" | "https", authority)) if authority.eq_ignore_ascii_case(host) => Ok(None),
            _ => Err(Refusal::forbidden("The Origin header names another site. Add it with --allow-origin.")),
        }
    }

    fn is_own(&self, name: &str) -> bool {
        // Only a name can be rebound to this machine by somebody else's DNS.
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        name.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|host| host == name)
            || address.is_ok_and(|address| {
                address.is_loopback() || self.listening.is_unspecified() || self.listening == address
            })
    }
}

fn host_name(authority: &str) -> Option<String> {
    let parsed = authority.parse::<Authority>().ok().filter(|_| !authority.contains('@'))?;
    Some(parsed.host().to_ascii_lowercase())
}

pub async fn guard(State(server): State<Arc<Server>>, request: Request, next: Next) -> Response {
    let other_site = match server.access.check(request.headers()) {
        // A probe names the machine as its prober knows it, and its answer tells nothing of any session.
        Err(_) if [HEALTH, READY].contains(&server.own_path(request.uri().path()).unwrap_or_default()) => None,
        Ok(origin) => origin,
        Err(refusal) => return refusal.into_response(),
    };
    let mut response = if other_site.is_some() && request.method() == Method::OPTIONS {
        let own = HeaderValue::from_static("authorization, content-type, idempotency-key, last-event-id, x-request-id");
        // The proxy's clients send whatever headers their provider takes.
        let asked = request.headers().get(ACCESS_CONTROL_REQUEST_HEADERS).filter(|_| server.proxy.is_some());
        let preflight = [
            (ACCESS_CONTROL_ALLOW_METHODS, HeaderValue::from_static("GET, PUT, POST, DELETE")),
            (ACCESS_CONTROL_ALLOW_HEADERS, asked.cloned().unwrap_or(own)),
            (ACCESS_CONTROL_MAX_AGE, HeaderValue::from_static("600")),
        ];
        (StatusCode::NO_CONTENT, preflight).into_response()
    } else {
        next.run(request).await
    };
    let is_own = response.extensions().get::<FromUpstream>().is_none();
    let headers = response.headers_mut();
    if let Some(origin) = other_site {
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        let exposed = if is_own { "turnlog-warning, x-request-id, retry-after" } else { "*" };
        headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(exposed));
    }
    if is_own {
        headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    }
    response
}
