//! Answers a request to one of the routes.

use std::io::Cursor;
use std::sync::Arc;

use axum::body::{Body, BodyDataStream};
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, Request};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::sync::OwnedSemaphorePermit;
use turnlog::{Address, Code, Error};

use super::input::{Arguments, discard, read_body};
use super::observe::Served;
use super::refusal::Refusal;
use super::routes::{Action, Route};
use super::sessions::to_the_end;
use super::warnings::Warnings;
use super::{Server, follow, openapi};

type PathParts = Result<Path<Vec<String>>, PathRejection>;

pub async fn handle(server: Arc<Server>, route: &'static Route, path: PathParts, request: Request) -> Response {
    let mut served = Served { route: route.name(), tenant: None };
    let (head, body) = request.into_parts();
    let mut body = body.into_data_stream();
    let mut response = match route.action {
        Action::Health => json(r#"{"status":"ok"}"#),
        Action::OpenApi => json(openapi::DOCUMENT.as_str()),
        _ => admitted(&server, route, path, &head, &mut body, &mut served).await.into_response(),
    };
    if !response.status().is_success() {
        tokio::spawn(discard(body));
    }
    response.extensions_mut().insert(served);
    response
}

async fn admitted(
    server: &Arc<Server>,
    route: &'static Route,
    path: PathParts,
    head: &Parts,
    body: &mut BodyDataStream,
    served: &mut Served,
) -> Result<Response, Refusal> {
    let tenant = server.tenants.identify(&head.headers)?;
    served.tenant = tenant.name.clone();
    let permit = tenant.admit()?;

    let mut given = Arguments::default();
    given.add_query(&route.query, head.uri.query().unwrap_or_default())?;
    let mut body = read_body(body, server.body_bytes_max).await?;
    if route.action != Action::Import {
        given.add_body(&route.body, &std::mem::take(&mut body))?;
    }
    let Path(mut path) =
        path.map_err(|_| Error::new(Code::InvalidAddress, "The thread must be percent-encoded UTF-8."))?;
    let thread = path.pop().unwrap_or_default();
    let address = Address { tenant: tenant.name.clone(), workspace: given.take("workspace")?, thread };

    let server = server.clone();
    match route.action {
        Action::Metrics => Ok(server.metrics.response(server.sessions.usage(), server.followers.count())),
        Action::Export => export(server, address, permit).await,
        Action::Follow => follow::follow(server, address, given, &head.headers, permit).await,
        _ => {
            let warnings = Warnings::default();
            let done = command(&server, route, &address, given, body, &warnings).await?;
            if !route.method.is_safe() {
                server.followers.wake(&address);
            }
            Ok((warnings.headers(), json(done)).into_response())
        }
    }
}

async fn command(
    server: &Server,
    route: &Route,
    address: &Address,
    mut given: Arguments,
    body: Vec<u8>,
    warnings: &Warnings,
) -> Result<String, Refusal> {
    let Server { log, sessions, .. } = server;
    let without_session = |args: Arguments| {
        log.confined_to(address.tenant.as_deref()).run_json(route.name(), args.text()).on_event(warnings.listener())
    };
    let scope = || serde_json::json!({ "tenant": address.tenant, "workspace": address.workspace });
    Ok(match route.action {
        Action::Open => sessions.open(address, given, warnings).await?,
        Action::List => {
            let cursor = given.take::<String>("cursor")?.filter(|cursor| !cursor.is_empty());
            cursor.iter().try_for_each(|cursor| log.store().check_cursor(cursor))?;
            without_session(given.with("cursor", cursor).with("scope", scope())).await?
        }
        Action::Scope => to_the_end(without_session(given.with("scope", scope()))).await?,
        Action::Check | Action::Delete | Action::Import => {
            let done = to_the_end(without_session(given.with("address", address)).source(Cursor::new(body))).await?;
            if route.action != Action::Check {
                sessions.forget(address);
            }
            done
        }
        Action::Fork => {
            let target = given.take("address")?.map(|target: ForkTarget| target.beside(address)).transpose()?;
            sessions.run(address, route.name(), &given.with("address", target), warnings).await?
        }
        _ => sessions.run(address, route.name(), &given, warnings).await?,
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

async fn export(server: Arc<Server>, address: Address, permit: OwnedSemaphorePermit) -> Result<Response, Refusal> {
    let mut parts = server.log.confined_to(address.tenant.as_deref()).export_stream(address).inspect(move |_| {
        // The request counts against its tenant for as long as the stream lives.
        let _permit = &permit;
    });
    // A failure before the first text gets its status. A later one breaks the connection, so that it is not missed.
    let first = parts.next().await.transpose()?;
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(parts));
    Ok(([(CONTENT_TYPE, "application/x-ndjson")], body).into_response())
}

fn json(body: impl Into<Body>) -> Response {
    ([(CONTENT_TYPE, "application/json")], body.into()).into_response()
}
