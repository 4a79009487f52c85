//! Answers a request to one of the routes.

use std::io::Cursor;
use std::sync::Arc;

use axum::body::BodyDataStream;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request};
use axum::http::header::CONTENT_ENCODING;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use turnlog::{Address, Code, Error, Turnlog};

use super::input::{Arguments, discard, read_body};
use super::observe::Served;
use super::output::{self, json};
use super::refusal::Refusal;
use super::routes::{Action, Route};
use super::warnings::Warnings;
use super::work::{Answer, BATCH_BYTES, Demand, aside};
use super::{Server, follow, openapi};

pub const HEALTHY: &str = r#"{"status":"ok"}"#;
/// Clients also put a charset into `Content-Encoding` by mistake, which does no harm.
const COMPRESSIONS: &[&str] = &["gzip", "x-gzip", "deflate", "br", "zstd", "compress"];

type PathParts = Result<Path<Vec<String>>, PathRejection>;

pub async fn handle(server: Arc<Server>, route: &'static Route, path: PathParts, request: Request) -> Response {
    let (head, body) = request.into_parts();
    extension::<Served>(&head).route.get_or_init(|| route.name());
    let mut body = body.into_data_stream();
    let outcome = match route.action {
        Action::Health => Ok(json(HEALTHY)),
        Action::Ready => server.commons.watchdog.check().await.map(|()| json(HEALTHY)).map_err(Refusal::from),
        Action::OpenApi => Ok(json(openapi::DOCUMENT.as_str())),
        Action::Metrics => metrics(&server, route, &head),
        Action::Tenants => tenants(&server, route, &head).await,
        _ => admitted(&server, route, path, &head, &mut body).await,
    };
    if outcome.is_err() {
        tokio::spawn(discard(body));
    }
    outcome.into_response()
}

pub fn extension<T: Send + Sync + 'static>(head: &Parts) -> &Arc<T> {
    head.extensions.get().expect("each request is given one")
}

/// No tenant's limits apply, since the figures matter most when those are reached.
fn metrics(server: &Server, route: &Route, head: &Parts) -> Result<Response, Refusal> {
    server.callers.check_operator(&head.headers)?;
    Arguments::default().add_query(&route.query, head.uri.query().unwrap_or_default())?;
    Ok(server.metrics.response(server.sessions.usage(), server.followers.count(), &server.commons.memory))
}

async fn tenants(server: &Server, route: &Route, head: &Parts) -> Result<Response, Refusal> {
    server.callers.require_operator(&head.headers)?;
    Arguments::default().add_query(&route.query, head.uri.query().unwrap_or_default())?;
    server.commons.watchdog.check_if_silent().await?;
    let log = server.log.clone().with_store(server.commons.watchdog.store(), BATCH_BYTES);
    Ok(json(log.run_json(route.name(), "{}").await?))
}

async fn admitted(
    server: &Arc<Server>,
    route: &'static Route,
    path: PathParts,
    head: &Parts,
    body: &mut BodyDataStream,
) -> Result<Response, Refusal> {
    let caller = server.callers.identify(&head.headers)?;
    let tenant = &caller.tenant;
    extension::<Served>(head).tenant.get_or_init(|| tenant.name.clone());
    let permit = tenant.admit(Arc::clone(extension(head)))?;
    server.commons.watchdog.check_if_silent().await?;

    let mut given = Arguments::default();
    given.add_query(&route.query, head.uri.query().unwrap_or_default())?;
    let (mut body, _lease) = read_body(server, body, &tenant.memory).await?;
    if !body.is_empty() && is_compressed(head) {
        return Err(Refusal::compressed());
    }
    let demand = aside(body.len(), || {
        let demand = Demand::new(tenant.clone(), &body, route.scans());
        if route.action != Action::Import {
            given.add_body(&route.body, &std::mem::take(&mut body))?;
        }
        Ok::<_, Refusal>(demand)
    })?;
    let Path(mut path) =
        path.map_err(|_| Error::new(Code::InvalidAddress, "The thread must be percent-encoded UTF-8."))?;
    let thread = path.pop().unwrap_or_default();
    let address = Address { tenant: tenant.name.clone(), workspace: given.take("workspace")?, thread };

    match route.action {
        Action::Export => output::export(&server.log, address, demand, permit).await,
        Action::Follow => follow::follow(server.clone(), address, given, head, caller, permit).await,
        _ => {
            let warnings = Warnings::default();
            let attempts = server.retries.begin(route, &address, &head.headers, &mut given)?;
            let (own, at, heard) = (server.clone(), address.clone(), warnings.clone());
            let running = async move { command(&own, route, &at, given, body, &demand, &heard).await };
            let answer = attempts.once(running, permit).await?;
            if !route.method.is_safe() {
                server.followers.wake(&address);
            }
            Ok((warnings.headers(), answer).into_response())
        }
    }
}

fn is_compressed(head: &Parts) -> bool {
    let values = head.headers.get_all(CONTENT_ENCODING).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).any(|name| COMPRESSIONS.contains(&&*name.trim().to_ascii_lowercase()))
}

async fn command(
    server: &Server,
    route: &Route,
    address: &Address,
    mut given: Arguments,
    body: Vec<u8>,
    demand: &Demand,
    warnings: &Warnings,
) -> Result<Answer, Refusal> {
    let Server { log, sessions, .. } = server;
    let without_session = |args: Arguments| {
        sessions.run_alone(demand, move |log: Turnlog| {
            log.run_json(route.name(), args.text()).on_event(warnings.listener()).source(Cursor::new(body))
        })
    };
    let scope = || serde_json::json!({ "tenant": address.tenant, "workspace": address.workspace });
    Ok(match route.action {
        Action::Open => sessions.open(address, given, demand, warnings).await?,
        Action::List => {
            let cursor = given.take::<String>("cursor")?.filter(|cursor| !cursor.is_empty());
            cursor.iter().try_for_each(|cursor| log.store().check_cursor(cursor))?;
            without_session(given.with("cursor", cursor).with("scope", scope())).await?
        }
        Action::Scope => without_session(given.with("scope", scope())).await?,
        Action::Check | Action::Delete | Action::Import => {
            let done = without_session(given.with("address", address)).await?;
            if route.action != Action::Check {
                sessions.forget(address);
            }
            done
        }
        Action::Fork => {
            let target = given.take("address")?.map(|target: ForkTarget| target.beside(address)).transpose()?;
            sessions.run(address, route.name(), &given.with("address", target), demand, warnings).await?
        }
        _ => sessions.run(address, route.name(), &given, demand, warnings).await?,
    })
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a thread, or { workspace?, thread }")]
enum ForkTarget {
    Thread(String),
    Address { tenant: Option<String>, workspace: Option<String>, thread: String },
}

impl ForkTarget {
    fn beside(self, source: &Address) -> Result<Address, Refusal> {
        match self {
            Self::Thread(thread) => Ok(Address { thread, ..source.clone() }),
            Self::Address { tenant, .. } if tenant.is_some() && tenant != source.tenant => {
                Err(Refusal::forbidden("A fork stays within its tenant. Leave the tenant out."))
            }
            Self::Address { workspace, thread, .. } => Ok(Address { tenant: source.tenant.clone(), workspace, thread }),
        }
    }
}
