//! `turnlog serve`, the session API over HTTP, and `turnlog proxy`, which has the same guards and limits.

mod access;
mod callers;
mod connections;
mod follow;
mod handle;
mod input;
mod live;
mod memory;
mod metrics;
mod observe;
mod openapi;
mod output;
mod page;
pub mod proxy;
mod refusal;
mod retry;
mod routes;
mod schema;
mod sessions;
mod store;
mod tenants;
mod tokens;
mod warnings;
mod work;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::extract::{Path, Request};
use axum::routing::{MethodFilter, on};
use axum::{Router, middleware};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower_http::compression::predicate::{DefaultPredicate, Predicate, SizeAbove};
use tower_http::compression::{CompressionLayer, CompressionLevel};
use turnlog::{Code, Error, Turnlog};

use crate::cli::interrupts::{Interrupt, Interrupts};

/// Within the 30 seconds that Kubernetes gives.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(20);
/// What fits in one packet gains nothing by compression.
const UNCOMPRESSED_BYTES_MAX: u16 = 1024;

#[derive(clap::Args)]
pub struct Options {
    /// Where to listen. Anything but loopback needs --tokens. Port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", env = "TURNLOG_LISTEN", default_value = "127.0.0.1:8787")]
    listen: String,
    /// A file of "TOKEN TENANT" lines. Each bearer token reaches its tenant's sessions and no others. Changes count at once
    #[arg(long, value_name = "FILE", env = "TURNLOG_TOKENS")]
    tokens: Option<PathBuf>,
    /// A file of tokens, one to a line, which then alone read /metrics
    #[arg(long, value_name = "FILE", env = "TURNLOG_OPERATOR_TOKENS")]
    operator_tokens: Option<PathBuf>,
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
    /// Memory for live sessions and requests under way. Beyond it, idle sessions go, and requests wait
    #[arg(long, value_name = "MB", default_value_t = 512)]
    memory_budget_mb: u32,
    /// How long the store may stay silent before a request gets 503
    #[arg(long, value_name = "MS", default_value_t = 5000, value_parser = clap::value_parser!(u32).range(10..))]
    store_timeout_ms: u32,
    /// How long a client may pause in sending a body or in reading a response
    #[arg(long, value_name = "MS", default_value_t = 30_000, value_parser = clap::value_parser!(u32).range(10..))]
    client_timeout_ms: u32,
    /// Log only the requests that fail on the server's side, or that their client gave up
    #[arg(long)]
    quiet: bool,
}

struct Server {
    log: Turnlog,
    access: access::Access,
    callers: callers::Callers,
    commons: Arc<tenants::Commons>,
    sessions: sessions::Sessions,
    followers: follow::Followers,
    retries: retry::Retries,
    metrics: metrics::Metrics,
    body_bytes_max: usize,
    client_timeout: Duration,
    quiet: bool,
    /// Present if this server is the proxy.
    proxy: Option<proxy::Proxy>,
    stopping: CancellationToken,
}

impl Server {
    /// `None` if the path is the upstream's.
    fn own_path<'a>(&self, path: &'a str) -> Option<&'a str> {
        if self.proxy.is_some() { path.strip_prefix(proxy::OWN_PATHS) } else { Some(path) }
    }
}

/// Serves until it is interrupted. Without tokens, every request belongs to `tenant`.
pub async fn serve(log: Turnlog, tenant: Option<String>, options: Options) -> anyhow::Result<()> {
    run(log, tenant, options, None).await
}

async fn run(
    log: Turnlog,
    tenant: Option<String>,
    options: Options,
    proxy: Option<proxy::Proxy>,
) -> anyhow::Result<()> {
    let usage = |message: String| Error::new(Code::InvalidArgument, message);
    let listen = &options.listen;
    let address = tokio::net::lookup_host(listen).await.ok().and_then(|mut found| found.next());
    let address = address.ok_or_else(|| usage(format!("{listen:?} is no HOST:PORT. Try 127.0.0.1:8787.")))?;
    if !address.ip().is_loopback() && options.tokens.is_none() {
        let message = format!("On {address}, other machines could read every session. Add --tokens FILE.");
        return Err(usage(message).into());
    }
    let log = log.on_event(observe::log_failed_summary);
    let budget_bytes = (options.memory_budget_mb as usize).saturating_mul(1 << 20);
    let is_shared = options.tokens.is_some();
    // Each request to the proxy holds a whole history, and no two are of one size.
    work::return_freed_memory(if proxy.is_some() { 128 << 10 } else { 512 << 10 });
    let commons = Arc::new(tenants::Commons {
        rate_limit: options.rate_limit,
        concurrency_limit: options.concurrency_limit as usize,
        connections_max: connections::capacity(budget_bytes),
        is_shared,
        under_way: 0.into(),
        memory: memory::Memory::new(budget_bytes, is_shared),
        watchdog: store::Watchdog::new(log.store().clone(), Duration::from_millis(options.store_timeout_ms.into())),
    });
    let server = Arc::new(Server {
        access: access::Access::new(address.ip(), &options)?,
        callers: callers::Callers::new(tenants::Tenants::new(commons.clone()), tenant, &options)?,
        sessions: sessions::Sessions::new(log.clone(), budget_bytes, commons.memory.clone()),
        commons,
        log,
        followers: follow::Followers::default(),
        retries: retry::Retries::default(),
        metrics: metrics::Metrics::new(),
        body_bytes_max: usize::from(options.body_limit_mb) << 20,
        client_timeout: Duration::from_millis(options.client_timeout_ms.into()),
        quiet: options.quiet,
        proxy,
        stopping: CancellationToken::new(),
    });
    let mut interrupts = Interrupts::new()?;
    let listener = TcpListener::bind(address).await.with_context(|| format!("Cannot listen on {address}"))?;
    // Nobody need be reading.
    let _ = writeln!(std::io::stdout(), "Listening on http://{}", listener.local_addr()?);
    let mut connections = connections::Connections::default();
    let interrupted = async {
        // With no file to read again, a hang-up still means that the terminal has gone.
        while interrupts.which().await == Interrupt::HangUp && server.callers.has_files() {
            server.callers.reload().await;
        }
    };
    tokio::select! {
        () = interrupted => {}
        () = connections.accept(listener, router(&server), &server) => {}
        () = server.sessions.keep_evicting() => {}
        () = server.callers.watch() => {}
    }
    server.stopping.cancel();
    let drain = async {
        connections.ended().await;
        server.sessions.close_all().await;
        if let Some(proxy) = &server.proxy {
            proxy.relays.close_all().await;
        }
    };
    // What is cut off here was never acknowledged.
    if tokio::time::timeout(SHUTDOWN_GRACE, drain).await.is_err() {
        observe::log_event("shutdown_cut_short", Some("requests were still under way"));
    }
    Ok(())
}

fn router(server: &Arc<Server>) -> Router {
    let guarded = |router: Router<Arc<Server>>| {
        router
            .layer(middleware::from_fn_with_state(server.clone(), access::guard))
            .layer(middleware::from_fn_with_state(server.clone(), observe::observe))
    };
    if server.proxy.is_some() {
        return guarded(Router::new().fallback(proxy::handle)).with_state(server.clone());
    }
    let routed = routes::ROUTES.iter().fold(Router::new(), |router, route| {
        let server = server.clone();
        let handler =
            move |path: Result<Path<Vec<String>>, _>, request: Request| handle::handle(server, route, path, request);
        let method = MethodFilter::try_from(route.method.clone()).expect("routes use standard methods");
        router.route(&route.path, on(method, handler))
    });
    // The default leaves event streams alone, so that each event arrives at once.
    let compressible = DefaultPredicate::new().and(SizeAbove::new(UNCOMPRESSED_BYTES_MAX));
    guarded(routed.fallback(page::serve).method_not_allowed_fallback(async || refusal::Refusal::method_not_allowed()))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest).compress_when(compressible))
        .with_state(server.clone())
}
