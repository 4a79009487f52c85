//! Accepts connections, and keeps enough file descriptors free for the next client and for the store.

use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{self, AbortHandle, JoinError, JoinSet};
use tokio_io_timeout::TimeoutStream;

use super::{Server, observe};

/// For a request's headers, and so also for a connection that is idle.
const HEADER_TIMEOUT: Duration = Duration::from_secs(75);
/// Holds a request's headers, or what is on its way in either direction.
const BUFFER_BYTES_MAX: usize = 128 << 10;
/// Accepting fails when file descriptors run out, and trying again at once would only spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const COMPLAINT_PAUSE: Duration = Duration::from_secs(1);
/// Enough to send the end of an event stream to a client that is reading.
const STREAM_GRACE: Duration = Duration::from_millis(200);
/// For the store's files and connections, and for the summary endpoint.
const DESCRIPTORS_KEPT: usize = 256;
/// What a connection counts as, to keep their number in proportion to the budget.
const CONNECTION_BYTES: usize = 32 << 10;
const CONNECTIONS_AT_ANY_BUDGET: usize = 4096;

/// How many connections may be open.
pub fn capacity(budget_bytes: usize) -> usize {
    let descriptors = raise_descriptor_limit();
    let by_memory = (budget_bytes / CONNECTION_BYTES).max(CONNECTIONS_AT_ANY_BUDGET);
    (descriptors - DESCRIPTORS_KEPT.min(descriptors / 2)).min(by_memory)
}

/// Raises the soft limit as far as the system allows, and gives it.
#[cfg(unix)]
fn raise_descriptor_limit() -> usize {
    /// macOS may refuse more, whatever its hard limit says.
    const OPEN_MAX: libc::rlim_t = 10_240;
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call only writes into the struct.
    unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
    // SAFETY: the call only reads the struct.
    let is_set = |soft| unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: soft, ..limit }) == 0 };
    let raised = [limit.rlim_max, OPEN_MAX].into_iter().find(|soft| *soft > limit.rlim_cur && is_set(*soft));
    raised.unwrap_or(limit.rlim_cur).try_into().unwrap_or(usize::MAX)
}

#[cfg(not(unix))]
fn raise_descriptor_limit() -> usize {
    usize::MAX
}

/// What a connection is doing. Each request finds it among its extensions.
pub struct Activity {
    /// `None` while it serves a tenant's request.
    idle_since: Mutex<Option<Instant>>,
    is_event_stream: AtomicBool,
}

impl Activity {
    pub fn begin(&self) {
        *self.idle_since() = None;
    }

    pub fn begin_event_stream(&self) {
        self.is_event_stream.store(true, Ordering::Relaxed);
    }

    pub fn end(&self) {
        *self.idle_since() = Some(Instant::now());
    }

    fn idle_since(&self) -> MutexGuard<'_, Option<Instant>> {
        self.idle_since.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Default)]
pub struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<task::Id, (Arc<Activity>, AbortHandle)>,
    complained_at: Option<Instant>,
}

impl Connections {
    /// Never ends.
    pub async fn accept(&mut self, listener: TcpListener, router: Router, server: &Arc<Server>) {
        let capacity = server.commons.connections_max;
        loop {
            let accepted = listener.accept().await;
            while let Some(ended) = self.tasks.try_join_next_with_id() {
                self.forget(ended);
            }
            match accepted {
                Ok((stream, _)) => {
                    if self.open.len() >= capacity {
                        self.complain("connections_full", &format!("{capacity} are open, so the longest idle go"));
                        self.close_longest_idle().await;
                    }
                    let idle_since = Mutex::new(Some(Instant::now()));
                    let activity = Arc::new(Activity { idle_since, is_event_stream: false.into() });
                    let task = self.tasks.spawn(converse(stream, router.clone(), server.clone(), activity.clone()));
                    self.open.insert(task.id(), (activity, task));
                }
                Err(error) => {
                    self.complain("accept_failed", &error.to_string());
                    self.close_longest_idle().await;
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    pub async fn ended(mut self) {
        while self.tasks.join_next().await.is_some() {}
    }

    /// Tenants' requests never take up all connections, so a full server has an idle one.
    async fn close_longest_idle(&mut self) {
        let idle = self.open.values().filter_map(|(activity, task)| Some(((*activity.idle_since())?, task)));
        let Some((_, task)) = idle.min_by_key(|(since, _)| *since) else { return };
        task.abort();
        if let Some(ended) = self.tasks.join_next_with_id().await {
            self.forget(ended);
        }
    }

    fn forget(&mut self, ended: Result<(task::Id, ()), JoinError>) {
        self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
    }

    fn complain(&mut self, event: &str, reason: &str) {
        if self.complained_at.is_none_or(|at| at.elapsed() >= COMPLAINT_PAUSE) {
            self.complained_at = Some(Instant::now());
            observe::log_event(event, Some(reason));
        }
    }
}

/// `axum::serve` would wait for a request's headers, and for a client that has stopped reading, for ever.
async fn converse(stream: TcpStream, router: Router, server: Arc<Server>, activity: Arc<Activity>) {
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(server.client_timeout));
    let router = TowerToHyperService::new(router);
    let has_asked = AtomicBool::new(false);
    let service = service_fn(|mut request: hyper::Request<_>| {
        has_asked.store(true, Ordering::Relaxed);
        activity.is_event_stream.store(false, Ordering::Relaxed);
        request.extensions_mut().insert(activity.clone());
        router.call(request)
    });
    let connection = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_buf_size(BUFFER_BYTES_MAX)
        .serve_connection(TokioIo::new(Box::pin(stream)), service);
    let mut connection = std::pin::pin!(connection);
    // Any other failure of a connection concerns its client alone.
    match server.stopping.run_until_cancelled(connection.as_mut()).await {
        Some(Err(error)) if has_stalled(&error) => observe::log_event("client_stalled", Some("it stopped reading")),
        Some(_) => {}
        None => {
            connection.as_mut().graceful_shutdown();
            let has_ended = tokio::time::timeout(STREAM_GRACE, connection.as_mut()).await.is_ok();
            // hyper would also wait for the rest of a first request's headers.
            if !has_ended && has_asked.load(Ordering::Relaxed) && !activity.is_event_stream.load(Ordering::Relaxed) {
                let _ = connection.await;
            }
        }
    }
}

fn has_stalled(error: &hyper::Error) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
    cause.is_some_and(|cause| cause.kind() == io::ErrorKind::TimedOut)
}
