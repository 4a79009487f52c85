//! Performs the effects of one command.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use serde::Deserialize;
use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use turnlog_core::api::{Event, Json, PreparedRequest};
use turnlog_core::protocol::{Callback, Effect, EffectId, Failure, FailureKind, Reply, Request};
use turnlog_stores::{AnyStore, describe};

use super::media::Media;
use super::{Completion, CurrentFunctions, Functions, Hooks, failure, secrets};
use crate::model::{DynModel, Form};
use crate::{ModelError, Response, Turnlog};

/// How much of an import's input the core gets at a time.
const INPUT_CHUNK_BYTES: usize = 256 << 10;

/// What all operations of one instance share.
pub struct Surroundings {
    pub log: Turnlog,
    pub functions: CurrentFunctions,
    pub scratch: AnyStore,
    pub closing: CancellationToken,
}

pub struct Operation {
    surroundings: Arc<Surroundings>,
    /// The session's, as they were when the command began.
    functions: Arc<Functions>,
    hooks: Hooks,
    media: Media,
    /// The answers that are being streamed, by the effect that asked for each.
    streams: Mutex<HashMap<EffectId, BoxStream<'static, Result<Reply, ModelError>>>>,
    /// Ends the effects that the core had stopped waiting for when the operation settled.
    pub settled: CancellationToken,
}

impl Operation {
    pub fn new(surroundings: Arc<Surroundings>, hooks: Hooks) -> Self {
        let (media, streams, settled) = Default::default();
        Self { functions: surroundings.functions.get(), surroundings, hooks, media, streams, settled }
    }

    pub fn emit(&self, json: String) {
        let (log, functions) = (&self.surroundings.log, &self.functions);
        let listeners = [&log.on_event, &functions.on_event, &self.hooks.on_event];
        if listeners.iter().all(|listener| listener.is_none()) {
            return;
        }
        // Only a guest of another release can send an event that this one cannot read.
        let Ok(event) = Json::parse(self.media.splice(json)).and_then(|json| json.decode::<Event>()) else { return };
        for listener in listeners.into_iter().flatten() {
            // The panic hook has reported it, and a listener must not break what it listens to.
            let _ = catch_unwind(AssertUnwindSafe(|| listener(&event)));
        }
    }

    pub fn completion(&self, json: String, request: Option<Request>) -> Completion {
        Completion { json: self.media.splice(json), request: request.map(|request| self.media.splice_request(request)) }
    }

    /// A panic in the caller's store, model or tool counts as that function's failure.
    pub async fn perform(&self, id: EffectId, is_scratch: bool, effect: Effect) -> Reply {
        let outcome = AssertUnwindSafe(self.try_perform(id, is_scratch, effect)).catch_unwind().await;
        outcome.unwrap_or_else(|panic| Err(panicked(&*panic))).unwrap_or_else(Reply::Failed)
    }

    async fn try_perform(&self, id: EffectId, is_scratch: bool, effect: Effect) -> Result<Reply, Failure> {
        let Surroundings { log, scratch, .. } = &*self.surroundings;
        if !is_scratch && !log.reach.allows(&effect) {
            return Err(failure("the address belongs to another tenant"));
        }
        let store = if is_scratch { scratch } else { &log.store };
        match effect {
            Effect::Media { address, blobs } => self.media.load(store, &address, blobs).await.map(Reply::Missing),
            Effect::Input => self.bounded(None, self.read_input()).await,
            Effect::Output { text } => self.bounded(None, self.write_output(text)).await,
            // No abort ends it, since what a cancelled call has got so far is still stored.
            Effect::Call { callback, args, .. } if secrets::is_asked(callback, &args) => {
                let answers = secrets::call(self.hooks.secrets.as_ref().or(self.functions.secrets.as_ref()), &args);
                answers.map(|json| Reply::Text(Some(json))).map_err(|error| failure(describe(&*error)))
            }
            Effect::Call { callback, args, request, timeout_ms } => {
                self.bounded(timeout_ms, self.call(id, callback, args, request)).await
            }
            stored => Ok(store.perform(stored).await),
        }
    }

    async fn read_input(&self) -> Result<Reply, Failure> {
        let mut input = self.hooks.input.as_ref().ok_or_else(|| failure("there is no input"))?.lock().await;
        let mut chunk = Vec::with_capacity(INPUT_CHUNK_BYTES);
        input.as_mut().take(INPUT_CHUNK_BYTES as u64).read_to_end(&mut chunk).await.map_err(failure)?;
        Ok(Reply::Bytes((!chunk.is_empty()).then_some(chunk)))
    }

    async fn write_output(&self, text: String) -> Result<Reply, Failure> {
        let output = self.hooks.output.as_ref().ok_or_else(|| failure("there is no output"))?;
        output.send(text).await.map(|()| Reply::Done).map_err(|_| aborted())
    }

    async fn call(
        &self,
        id: EffectId,
        callback: Callback,
        args: String,
        request: Option<Request>,
    ) -> Result<Reply, Failure> {
        let (log, functions) = (&self.surroundings.log, &self.functions);
        let request =
            request.map(|request| self.media.splice_request(request).try_into()).transpose().map_err(failure)?;
        match callback {
            Callback::Stream => self.read_stream(&args).await,
            Callback::Model => self.ask(id, self.hooks.model.as_ref(), request).await,
            Callback::Summarize => {
                let shared = log.summarizer.as_ref().map(|(_, model)| model);
                self.ask(id, shared.or(functions.summarize.as_ref()), request).await
            }
            _ => match functions.call(callback, self.media.splice(args), request).await {
                Ok(json) => Ok(Reply::Text(Some(json))),
                Err(error) => Err(failure(describe(&*error))),
            },
        }
    }

    async fn ask(
        &self,
        id: EffectId,
        model: Option<&Arc<dyn DynModel>>,
        request: Option<PreparedRequest>,
    ) -> Result<Reply, Failure> {
        let (model, request) = model.zip(request).ok_or_else(|| failure("the call was given no model"))?;
        let Response(form) = (**model).call_boxed(request).await.map_err(ModelError::into_failure)?;
        match form {
            Form::Whole(json) => Ok(Reply::Text(Some(json))),
            Form::Streamed(stream) => {
                self.streams.lock().await.insert(id, stream);
                Ok(Reply::Stream)
            }
        }
    }

    /// The stream leaves the map while it is read, so that cancelling the read drops it.
    async fn read_stream(&self, args: &str) -> Result<Reply, Failure> {
        #[derive(Deserialize)]
        struct StreamArgs {
            stream: Option<EffectId>,
        }
        // With no stream it is the core's timer, which ends at its time-out.
        let StreamArgs { stream: Some(id) } = serde_json::from_str(args).map_err(failure)? else {
            return std::future::pending().await;
        };
        let mut stream = self.streams.lock().await.remove(&id).ok_or_else(|| failure("the stream has ended"))?;
        let Some(piece) = stream.next().await.transpose().map_err(ModelError::into_failure)? else {
            return Ok(Reply::Bytes(None));
        };
        self.streams.lock().await.insert(id, stream);
        Ok(piece)
    }

    /// Ends `work` at its time-out, or when the caller cancels or closes the session.
    async fn bounded(
        &self,
        timeout_ms: Option<u32>,
        work: impl Future<Output = Result<Reply, Failure>>,
    ) -> Result<Reply, Failure> {
        let timeout = timeout_ms.map_or(Duration::MAX, |ms| Duration::from_millis(ms.into()));
        tokio::select! {
            biased;
            () = self.hooks.abort.cancelled() => Err(aborted()),
            () = self.surroundings.closing.cancelled() => Err(aborted()),
            () = self.settled.cancelled() => Err(aborted()),
            reply = work => reply,
            () = tokio::time::sleep(timeout) => {
                let message = format!("no answer in {} ms", timeout.as_millis());
                Err(Failure { kind: FailureKind::Timeout, ..failure(message) })
            }
        }
    }
}

fn aborted() -> Failure {
    Failure { kind: FailureKind::Aborted, ..failure("aborted") }
}

fn panicked(panic: &(dyn Any + Send)) -> Failure {
    let words = panic.downcast_ref::<&str>().copied().or(panic.downcast_ref::<String>().map(String::as_str));
    // By this the core tells a bug in the caller's model from a provider's failure.
    let details = Some(r#"{"thrown":"panic"}"#.to_owned());
    Failure { details, ..failure(format!("it panicked: {}", words.unwrap_or("no message"))) }
}
