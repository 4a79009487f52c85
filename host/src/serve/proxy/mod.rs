//! `turnlog proxy`: relays a harness's requests to its provider. The core decides what is sent.

mod attempts;
mod relays;
mod upstream;

use std::io::Cursor;
use std::sync::Arc;

use axum::body::{Body, BodyDataStream, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, UPGRADE};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use serde::Deserialize;
use serde_json::{Map, json};
use tokio_util::sync::CancellationToken;
use turnlog::{Event, Turnlog};

use self::attempts::Attempts;
use self::relays::Relays;
use self::upstream::{Answer, Forward, Upstream};
use super::handle::{HEALTHY, extension};
use super::input::{discard, read_body};
use super::observe::{Served, log_event};
use super::refusal::Refusal;
use super::routes::{HEALTH, METRICS, READY};
use super::tenants::Tenant;
use super::work::to_the_end;
use super::{Options as ServerOptions, Server};

/// Every other path is the upstream's.
pub const OWN_PATHS: &str = "/_turnlog";
const THREAD: HeaderName = HeaderName::from_static("x-turnlog-thread");
/// `Authorization` is for the upstream.
const TOKEN: HeaderName = HeaderName::from_static("x-turnlog-token");
/// How the core says that a request was handled. Each is a route in the log and the metrics.
const HANDLINGS: [&str; 5] = [PASSED, "unchanged", "repaired", "fitted", FAILED];
const PASSED: &str = "passed";
const FAILED: &str = "failed";

#[derive(clap::Args)]
#[group(id = "proxy")]
#[command(
    mut_arg("listen", |arg| arg.default_value("127.0.0.1:8788")),
    // A client that never compacts sends an ever longer history.
    mut_arg("body_limit_mb", |arg| arg.default_value("100")),
    mut_arg("tokens", |arg| arg.help("A file of \"TOKEN TENANT\" lines. Clients send theirs as the header x-turnlog-token")),
    mut_arg("operator_tokens", |arg| arg.help("A file with a token on each line. Only those read /_turnlog/metrics")),
    mut_arg("store_timeout_ms", |arg| arg.help("How long the store may stay silent before a request goes as it came"))
)]
pub struct Options {
    /// The provider's origin, with a prefix if it needs one. Each request's path is added to it
    #[arg(long, value_name = "URL", env = "TURNLOG_UPSTREAM", hide_env_values = true)]
    upstream: String,
    /// The context window in tokens [default: the model's own, or what its first refusal says]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    window: Option<u32>,
    /// Record the conversations, and change no request
    #[arg(long)]
    observe: bool,
    #[command(flatten)]
    server: ServerOptions,
}

pub struct Proxy {
    upstream: Upstream,
    window: Option<u32>,
    observes: bool,
    pub relays: Relays,
}

/// Marks a response whose headers are the upstream's, and stay as they are.
#[derive(Clone, Copy)]
pub struct FromUpstream;

/// The result of the core's command.
#[derive(Deserialize)]
struct Relayed {
    handling: String,
    thread: Option<String>,
    response: Option<usize>,
}

pub async fn proxy(
    log: Turnlog,
    tenant: Option<String>,
    workspace: Option<String>,
    options: Options,
) -> anyhow::Result<()> {
    let Options { upstream, window, observe, server } = options;
    let relays = Relays::new(workspace, (server.memory_budget_mb as usize).saturating_mul(1 << 20));
    let proxy = Proxy { upstream: Upstream::new(&upstream)?, window, observes: observe, relays };
    super::run(log, tenant, server, Some(proxy)).await
}

pub(super) async fn handle(State(server): State<Arc<Server>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let mut body = body.into_data_stream();
    let outcome = match server.own_path(head.uri.path()) {
        Some(path) => own_route(&server, path, &head).await,
        None => admitted(&server, &head, &mut body).await,
    };
    if outcome.is_err() {
        tokio::spawn(discard(body));
    }
    let mut response = outcome.into_response();
    if let Some(named) = head.headers.get(THREAD).filter(|named| !named.is_empty()) {
        response.headers_mut().insert(THREAD, named.clone());
    }
    response
}

async fn own_route(server: &Server, path: &str, head: &Parts) -> Result<Response, Refusal> {
    match path {
        HEALTH => {}
        READY => server.commons.watchdog.check().await?,
        METRICS => {
            server.callers.check_operator(&as_bearer(&head.headers).unwrap_or_else(|| head.headers.clone()))?;
            return Ok(server.metrics.response(server.sessions.usage(), 0, &server.commons.memory));
        }
        _ => return Err(Refusal::not_found().saying("The proxy's own routes are healthz, readyz and metrics.")),
    }
    Ok(([(CONTENT_TYPE, "application/json")], HEALTHY).into_response())
}

/// The token, where the server looks for one.
fn as_bearer(headers: &HeaderMap) -> Option<HeaderMap> {
    let token = headers.get(TOKEN)?.to_str().ok()?;
    let bearer = HeaderValue::try_from(format!("Bearer {}", token.strip_prefix("Bearer ").unwrap_or(token))).ok()?;
    Some(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
}

async fn admitted(server: &Arc<Server>, head: &Parts, body: &mut BodyDataStream) -> Result<Response, Refusal> {
    let caller = server.callers.identify(&as_bearer(&head.headers).unwrap_or_default());
    let tenant =
        caller.map_err(|refusal| refusal.saying("Send a tenant's token as the header x-turnlog-token."))?.tenant;
    let served = extension::<Served>(head);
    served.tenant.get_or_init(|| tenant.name.clone());
    let permit = tenant.admit(Arc::clone(extension(head)))?;
    // After any other answer, some clients try the upgrade again before they use HTTP.
    if head.headers.get(UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return Err(Refusal::upgrade_required());
    }
    let (body, _lease) = read_body(server, body, &tenant.memory).await?;
    let forward = Arc::new(proxy_of(server).upstream.forward(head, Bytes::from(body))?);

    let (handling, thread, answer) = match head.method {
        Method::POST => relay(server, &tenant, head, &forward).await,
        _ => (PASSED, None, None),
    };
    served.route.get_or_init(|| handling);
    let Answer { status, headers, body } = match answer {
        Some(answer) => answer?,
        None => forward.send_as_it_came().await?,
    };
    // The request counts against its tenant until its response has ended.
    let body = Body::from_stream(body.inspect(move |_| _ = &permit));
    let mut response = (status, headers, body).into_response();
    response.headers_mut().extend(thread.and_then(|thread| Some((THREAD, thread.try_into().ok()?))));
    response.extensions_mut().insert(FromUpstream);
    Ok(response)
}

fn proxy_of(server: &Server) -> &Proxy {
    server.proxy.as_ref().expect("only the proxy routes requests here")
}

/// Gives how the request was handled, its thread, and the client's answer if the core has had it sent.
async fn relay(
    server: &Arc<Server>,
    tenant: &Arc<Tenant>,
    head: &Parts,
    forward: &Arc<Forward>,
) -> (&'static str, Option<String>, Option<Result<Answer, Refusal>>) {
    let Proxy { window, observes, .. } = proxy_of(server);
    let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into();
    let headers: Map<_, _> = head.headers.iter().map(|(name, value)| (name.to_string(), text(value))).collect();
    let args = json!({ "path": head.uri.path(), "headers": headers, "window": window, "observe": observes });
    let (attempts, model) = Attempts::new(forward.clone());
    let warnings = server.metrics.relay_warnings.clone();
    let warn = move |event: &str, reason: &str| {
        warnings.inc();
        log_event(event, Some(reason));
    };

    let abort = CancellationToken::new();
    let abort_if_dropped = abort.clone().drop_guard();
    let (server, tenant, body, on_warning) = (server.clone(), tenant.clone(), forward.body.clone(), warn.clone());
    let outcome = to_the_end(async move {
        // While the store is silent every call fails at once. This finds out whether it is back, and no request waits.
        let watchdog = server.commons.watchdog.clone();
        tokio::spawn(async move { watchdog.check_if_silent().await });
        let relays = &proxy_of(&server).relays;
        let session = relays.of(&server.log, &tenant).await?;
        let call = session.run_json("relay", args.to_string()).source(Cursor::new(body)).model(model);
        let call = call.cancel_on(abort.cancelled_owned()).on_event(move |event| {
            if let Event::Warning(warning) = event {
                on_warning("relay_warning", &warning.message);
            }
        });
        let outcome = call.await;
        relays.weigh(&tenant, session.memory_bytes().await);
        Ok(turnlog::Json::parse(outcome?)?.decode::<Relayed>()?)
    })
    .await;
    abort_if_dropped.disarm();
    match outcome {
        Ok(Relayed { handling, thread, response }) => {
            let handling = HANDLINGS.into_iter().find(|word| *word == handling).unwrap_or(FAILED);
            (handling, thread, response.and_then(|index| attempts.take(Some(index))))
        }
        Err(refusal) => {
            warn("relay_failed", &format!("The request goes as it came. {}", refusal.message));
            (FAILED, None, attempts.take(None))
        }
    }
}
