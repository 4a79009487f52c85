//! Performs one operation's effects.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use turnlog_core::protocol::{Callback, Effect, EffectId, Failure, FailureKind, Reply, Request};
use turnlog_stores::Store;

use super::Hooks;
use super::media::Media;
use crate::endpoint::{Answer, Endpoint};

/// What all operations of one instance share.
pub struct Surroundings {
    pub store: Store,
    pub scratch: Store,
    /// The only tenant whose sessions the instance can reach, whatever its guest asks for.
    pub tenant: Option<String>,
    pub summarizer: Option<Arc<Endpoint>>,
    pub closing: CancellationToken,
}

pub struct Context {
    surroundings: Arc<Surroundings>,
    hooks: Hooks,
    pub media: Media,
    answers: Mutex<HashMap<EffectId, Answer>>,
    /// Ends what the operation had given up waiting for when it settled.
    pub settled: CancellationToken,
}

impl Context {
    pub fn new(surroundings: Arc<Surroundings>, hooks: Hooks) -> Self {
        Self {
            surroundings,
            hooks,
            media: Media::default(),
            answers: Mutex::default(),
            settled: CancellationToken::new(),
        }
    }

    pub fn emit(&self, json: String) {
        if let Some(on_event) = &self.hooks.on_event {
            on_event(&self.media.splice(json));
        }
    }

    pub async fn perform(&self, id: EffectId, scratch: bool, effect: Effect) -> Reply {
        let Surroundings { store, scratch: scratch_store, tenant, .. } = &*self.surroundings;
        if tenant_of(&effect).is_some_and(|asked| asked != tenant) {
            return Reply::Failed(failure("the address belongs to another tenant"));
        }
        let store = if scratch { scratch_store } else { store };
        let reply = match effect {
            Effect::Media { address, blobs } => self.media.load(store, &address, blobs).await.map(Reply::Missing),
            Effect::Input => self.bounded(None, self.read_input()).await,
            Effect::Output { text } => self.bounded(None, self.write_output(text)).await,
            Effect::Call { callback, args, request, timeout_ms } => {
                self.bounded(timeout_ms, self.call(id, callback, &args, request)).await
            }
            stored => Ok(store.perform(stored).await),
        };
        reply.unwrap_or_else(Reply::Failed)
    }

    async fn read_input(&self) -> Result<Reply, Failure> {
        let input = self.hooks.input.as_ref().ok_or_else(|| failure("there is no input"))?;
        input.lock().await.next().await.transpose().map(Reply::Bytes).map_err(failure)
    }

    async fn write_output(&self, text: String) -> Result<Reply, Failure> {
        let output = self.hooks.output.as_ref().ok_or_else(|| failure("there is no output"))?;
        output.send(self.media.splice(text)).await.map(|()| Reply::Done).map_err(|_| aborted())
    }

    async fn call(
        &self,
        id: EffectId,
        callback: Callback,
        args: &str,
        request: Option<Request>,
    ) -> Result<Reply, Failure> {
        let endpoint = match callback {
            Callback::Stream => return self.read_answer(args).await,
            Callback::Model => self.hooks.model.as_ref(),
            Callback::Summarize => self.surroundings.summarizer.as_ref(),
            _ => None,
        };
        let (endpoint, request) = endpoint.zip(request).ok_or_else(|| failure("the host has no such function"))?;
        let answer = endpoint.post(self.media.splice_request(request)).await?;
        self.answers.lock().await.insert(id, answer);
        Ok(Reply::Stream)
    }

    async fn read_answer(&self, args: &str) -> Result<Reply, Failure> {
        #[derive(Deserialize)]
        struct StreamArgs {
            stream: EffectId,
        }
        let StreamArgs { stream } = serde_json::from_str(args).map_err(failure)?;
        let mut answer = self.answers.lock().await.remove(&stream).ok_or_else(|| failure("the stream has ended"))?;
        let bytes = answer.next_bytes().await?;
        if bytes.is_some() {
            self.answers.lock().await.insert(stream, answer);
        }
        Ok(Reply::Bytes(bytes))
    }

    /// Ends `work` at its time-out, or when the caller aborts or closes the session.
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
                Err(Failure { kind: FailureKind::Timeout, ..failure(format!("no answer in {} ms", timeout.as_millis())) })
            }
        }
    }
}

/// The tenant whose sessions the effect touches, if it touches any.
fn tenant_of(effect: &Effect) -> Option<&Option<String>> {
    match effect {
        Effect::Read { address, .. }
        | Effect::Append { address, .. }
        | Effect::Get { address, .. }
        | Effect::Put { address, .. }
        | Effect::Delete { address }
        | Effect::Media { address, .. } => Some(&address.tenant),
        Effect::List { tenant, .. } => Some(tenant),
        Effect::Input | Effect::Output { .. } | Effect::Call { .. } => None,
    }
}

fn failure(message: impl ToString) -> Failure {
    Failure { kind: FailureKind::Error, message: message.to_string(), details: None }
}

fn aborted() -> Failure {
    Failure { kind: FailureKind::Aborted, ..failure("aborted") }
}
