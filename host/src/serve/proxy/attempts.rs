//! Sends what the core asks for, and keeps each response until the core has said which one the client gets.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::body::Bytes;
use axum::http::header::{ACCEPT_ENCODING, CONTENT_LENGTH};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use turnlog::api::Purpose;
use turnlog::{Model, ModelError, PreparedRequest, Response};

use super::upstream::{Answer, Forward};
use crate::serve::refusal::Refusal;

/// What the core reads of a refusal.
const ERROR_BYTES_MAX: usize = 64 << 10;
/// How far the upstream may be ahead of a slow client.
const CHUNKS_AHEAD_MAX: usize = 64;
/// How long the end of a response waits for the store.
const STORE_WAIT: Duration = Duration::from_secs(2);

/// The answers to the requests for one turn, in order.
#[derive(Clone, Default)]
pub struct Attempts(Arc<Mutex<Vec<Result<Answer, Refusal>>>>);

/// The core drops it once the response is stored.
struct Sender {
    forward: Arc<Forward>,
    attempts: Attempts,
    stored: CancellationToken,
    _guard: DropGuard,
}

impl Attempts {
    pub fn new(forward: Arc<Forward>) -> (Self, impl Model) {
        let (attempts, stored) = (Self::default(), CancellationToken::new());
        (attempts.clone(), Sender { forward, attempts, _guard: stored.clone().drop_guard(), stored })
    }

    /// That answer, or with no index the last. The others are dropped.
    pub fn take(&self, index: Option<usize>) -> Option<Result<Answer, Refusal>> {
        let mut all = std::mem::take(&mut *self.all()).into_iter();
        match index {
            Some(index) => all.nth(index),
            None => all.next_back(),
        }
    }

    fn all(&self) -> MutexGuard<'_, Vec<Result<Answer, Refusal>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Model for Sender {
    async fn call(&self, request: PreparedRequest) -> Result<Response, ModelError> {
        let (is_turn, mut headers) = (request.purpose == Purpose::Turn, self.forward.headers.clone());
        // The core reads the response too.
        headers.remove(ACCEPT_ENCODING);
        if !is_turn || !self.attempts.all().is_empty() {
            headers.remove("idempotency-key");
        }
        let body = if request.path.is_empty() { self.forward.body.clone() } else { request.body().into() };
        let (kept, for_core) = match self.forward.send(headers, body).await {
            Ok(answer) if !answer.status.is_success() => {
                let (answer, error) = read_refusal(answer).await;
                (Ok(answer), Err(error))
            }
            Ok(answer) if !is_turn => return Ok(Response::body(answer.body)),
            Ok(Answer { status, mut headers, body }) => {
                // Without it, the client reads on until the response is stored.
                headers.remove(CONTENT_LENGTH);
                let (body, copy) = tee(body, self.stored.clone());
                (Ok(Answer { status, headers, body }), Ok(Response::body(copy)))
            }
            Err(refusal) => (Err(refusal.clone()), Err(ModelError::new(refusal.message))),
        };
        self.attempts.all().extend(is_turn.then_some(kept));
        for_core
    }
}

/// Reads the start of the body for the core, and puts it back for the client.
async fn read_refusal(Answer { status, headers, mut body }: Answer) -> (Answer, ModelError) {
    let (mut chunks, mut start) = (Vec::new(), Vec::new());
    while start.len() < ERROR_BYTES_MAX && chunks.last().is_none_or(Result::is_ok) {
        let Some(chunk) = body.next().await else {
            body = stream::empty().boxed();
            break;
        };
        start.extend(chunk.iter().flatten());
        chunks.push(chunk);
    }
    let texts = headers.iter().filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
    let error = ModelError::new(format!("the upstream answered {status}"));
    let error = error.with_response(status.as_u16(), texts, String::from_utf8_lossy(&start));
    (Answer { status, headers, body: stream::iter(chunks).chain(body).boxed() }, error)
}

/// The body for the client, and a copy for the core. The client's never waits for the core, but at its very end.
fn tee(
    mut body: BoxStream<'static, io::Result<Bytes>>,
    stored: CancellationToken,
) -> (BoxStream<'static, io::Result<Bytes>>, impl Stream<Item = Result<Bytes, ModelError>>) {
    let (client, mut for_client) = mpsc::channel(CHUNKS_AHEAD_MAX);
    let (core, mut for_core) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        let failure = loop {
            let chunk = tokio::select! {
                chunk = body.next() => chunk,
                () = client.closed() => return drop(core.send(Err(ModelError::aborted()))),
            };
            match chunk {
                Some(Ok(chunk)) => {
                    // Either may have gone. The next round finds out if the client has.
                    let _ = core.send(Ok(chunk.clone()));
                    let _ = client.send(Ok(chunk)).await;
                }
                Some(Err(error)) => break Some(error),
                None => break None,
            }
        };
        drop(core);
        let _ = tokio::time::timeout(STORE_WAIT, stored.cancelled()).await;
        if let Some(error) = failure {
            let _ = client.send(Err(error)).await;
        }
    });
    let for_client = stream::poll_fn(move |context| for_client.poll_recv(context));
    (for_client.boxed(), stream::poll_fn(move |context| for_core.poll_recv(context)))
}
