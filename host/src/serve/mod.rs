//! `turnlog serve`: the session API over HTTP.

mod access;
mod follow;
mod handle;
mod input;
mod live;
mod metrics;
mod observe;
mod openapi;
mod page;
mod refusal;
mod routes;
mod schema;
mod sessions;
mod tenants;
mod warnings;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::extract::{Path, Request};
use axum::routing::{MethodFilter, on};
use axum::{Router, middleware};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use turnlog::{Code, Error, Turnlog};

use crate::cli::interrupts::Interrupts;

/// For a request's headers, and so also for a connection that is idle.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
/// Within the 30 seconds that Kubernetes gives.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);
/// Accepting fails when file descriptors run out, and trying again at once would only spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Options {
    /// Where to listen. Anything but loopback needs --tokens. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", env = "TURNLOG_LISTEN", default_value = "127.0.0.1:8787")]
    listen: String,
    /// A file of "TOKEN TENANT" lines. Each bearer token reaches its tenant's sessions and no others
    #[arg(long, value_name = "FILE", env = "TURNLOG_TOKENS")]
    tokens: Option<PathBuf>,
    /// A name by which clients reach this server, besides its address (repeatable)
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// An origin whose pages may call the API, such as https://app.example.com (repeatable)
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// The largest request body
    #[arg(long, value_name = "MB", default_value_t = 40, value_parser = clap::value_parser!(u16).range(1..=2048))]
    body_limit_mb: u16,
    /// Requests a second for each tenant; 0 is no limit
    #[arg(long, value_name = "N", default_value_t = 5000)]
    rate_limit: u32,
    /// Requests and followers that each tenant may have under way
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    concurrency_limit: u32,
    /// Memory for all live sessions. Beyond it, the idle ones go, and reopen when they are next used
    #[arg(long, value_name = "MB", default_value_t = 512)]
    memory_budget_mb: u32,
    /// Log only the requests that fail on the server's side
    #[arg(long)]
    quiet: bool,
}

struct Server {
    log: Turnlog,
    access: access::Access,
    tenants: tenants::Tenants,
    sessions: sessions::Sessions,
    followers: follow::Followers,
    metrics: metrics::Metrics,
    body_bytes_max: usize,
    quiet: bool,
    stopping: CancellationToken,
}

/// Serves until it is interrupted. Without tokens, every request belongs to `tenant`.
pub async fn serve(log: Turnlog, tenant: Option<String>, options: Options) -> anyhow::Result<()> {
    let usage = |message: String| Error::new(Code::InvalidArgument, message);
    let listen = &options.listen;
    let address = tokio::net::lookup_host(listen).await.ok().and_then(|mut found| found.next());
    let address = address.ok_or_else(|| usage(format!("{listen:?} is no HOST:PORT. Try 127.0.0.1:8787.")))?;
    if !address.ip().is_loopback() && options.tokens.is_none() {
        let message = format!("On {address}, other machines could read every session. Add --tokens FILE.");
        return Err(usage(message).into());
    }
    let log = log.on_event(observe::log_failed_summary);
    let server = Arc::new(Server {
        access: access::Access::new(address.ip(), &options)?,
        tenants: tenants::Tenants::new(tenant, &options)?,
        sessions: sessions::Sessions::new(log.clone(), (options.memory_budget_mb as usize).saturating_mul(1 << 20)),
        log,
        followers: follow::Followers::default(),
        metrics: metrics::Metrics::new(),
        body_bytes_max: usize::from(options.body_limit_mb) << 20,
        quiet: options.quiet,
        stopping: CancellationToken::new(),
    });
    let mut interrupts = Interrupts::new()?;
    let listener = TcpListener::bind(address).await.with_context(|| format!("Cannot listen on {address}"))?;
    // Nobody need be reading.
    let _ = writeln!(std::io::stdout(), "Listening on http://{}", listener.local_addr()?);
    let mut connections = JoinSet::new();
    tokio::select! {
        _ = interrupts.next() => {}
        () = accept(listener, &server, &mut connections) => {}
        () = server.sessions.evict_unused() => {}
    }
    server.stopping.cancel();
    let drain = async {
        connections.join_all().await;
        server.sessions.close_all().await;
    };
    // What is cut off here was never acknowledged.
    let _ = tokio::time::timeout(SHUTDOWN_GRACE, drain).await;
    Ok(())
}

fn router(server: &Arc<Server>) -> Router {
    let routed = routes::ROUTES.iter().fold(Router::new(), |router, route| {
        let server = server.clone();
        let handler =
            move |path: Result<Path<Vec<String>>, _>, request: Request| handle::handle(server, route, path, request);
        let method = MethodFilter::try_from(route.method.clone()).expect("routes use standard methods");
        router.route(&route.path, on(method, handler))
    });
    routed
        .fallback(page::serve)
        .method_not_allowed_fallback(async || refusal::Refusal::method_not_allowed())
        .layer(middleware::from_fn_with_state(server.clone(), access::guard))
        .layer(middleware::from_fn_with_state(server.clone(), observe::observe))
        .with_state(())
}

async fn accept(listener: TcpListener, server: &Arc<Server>, connections: &mut JoinSet<()>) {
    let router = router(server);
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(converse(stream, router.clone(), server.stopping.clone()))),
            Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

/// `axum::serve` would wait for a request's headers for ever.
async fn converse(stream: TcpStream, router: Router, stopping: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let connection = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = std::pin::pin!(connection);
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        // A connection's failure concerns its client alone.
        let _ = connection.await;
    }
}
