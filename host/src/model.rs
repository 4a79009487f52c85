//! The call to a model: what it is given, and the forms that its answer may take.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};
use serde::Serialize;
use serde_json::{Value, json};
use turnlog_core::api::PreparedRequest;
use turnlog_core::protocol::{Failure, FailureKind, Reply};

/// Sends a request to a provider. A closure such as `|request| async move { … }` is a `Model` too.
pub trait Model: Send + Sync + 'static {
    /// The future, and any stream that it gave, is dropped when the caller cancels or a time-out passes.
    fn call(&self, request: PreparedRequest) -> impl Future<Output = Result<Response, ModelError>> + Send;
}

impl<F, Answering> Model for F
where
    F: Fn(PreparedRequest) -> Answering + Send + Sync + 'static,
    Answering: Future<Output = Result<Response, ModelError>> + Send,
{
    fn call(&self, request: PreparedRequest) -> impl Future<Output = Result<Response, ModelError>> + Send {
        self(request)
    }
}

impl<M: Model> Model for Arc<M> {
    fn call(&self, request: PreparedRequest) -> impl Future<Output = Result<Response, ModelError>> + Send {
        M::call(self, request)
    }
}

/// [`Model`] in a form that can stand behind a pointer.
pub(crate) trait DynModel: Send + Sync {
    fn call_boxed(&self, request: PreparedRequest) -> BoxFuture<'_, Result<Response, ModelError>>;
}

impl<M: Model> DynModel for M {
    fn call_boxed(&self, request: PreparedRequest) -> BoxFuture<'_, Result<Response, ModelError>> {
        Box::pin(self.call(request))
    }
}

/// What a [`Model`] answers with, whole or streamed.
pub struct Response(pub(crate) Form);

pub(crate) enum Form {
    Whole(String),
    /// Each item is the reply to one `Callback::Stream`.
    Streamed(BoxStream<'static, Result<Reply, ModelError>>),
}

impl Response {
    /// The provider's whole response, as JSON text.
    pub fn json(response: impl Into<String>) -> Self {
        Self(Form::Whole(response.into()))
    }

    /// A summary as plain text. It does not answer a turn, which needs the provider's response.
    pub fn summary(text: &str) -> Self {
        Self::json(Value::from(text).to_string())
    }

    /// The body of a successful HTTP response, cut anywhere: server-sent events, or one JSON value.
    pub fn body<Bytes: Into<Vec<u8>>, E: Into<ModelError>>(
        chunks: impl Stream<Item = Result<Bytes, E>> + Send + 'static,
    ) -> Self {
        Self(Form::Streamed(chunks.map_ok(|chunk| Reply::Bytes(Some(chunk.into()))).err_into().boxed()))
    }

    /// The events of a stream that an SDK has parsed, each as JSON text.
    pub fn events<E: Into<ModelError>>(events: impl Stream<Item = Result<String, E>> + Send + 'static) -> Self {
        Self(Form::Streamed(events.map_ok(|event| Reply::Text(Some(event))).err_into().boxed()))
    }
}

/// Why a [`Model`] has no answer. `?` makes one from any error.
///
/// For a refusal, give the provider's status and body: from those the session learns that the history is too long or
/// breaks a rule, repairs it, and asks again.
#[derive(Debug, Clone)]
pub struct ModelError {
    kind: FailureKind,
    message: String,
    refusal: Option<Refusal>,
}

#[derive(Debug, Clone, Serialize)]
struct Refusal {
    status: u16,
    headers: BTreeMap<String, String>,
    body: String,
}

impl ModelError {
    /// A failure with no response. The message is stored in the log, so it must hold no secret.
    pub fn new(message: impl Into<String>) -> Self {
        Self { kind: FailureKind::Error, message: message.into(), refusal: None }
    }

    /// The provider took too long.
    pub fn timeout(message: impl Into<String>) -> Self {
        Self { kind: FailureKind::Timeout, ..Self::new(message) }
    }

    /// For the binary's proxy, whose client has hung up.
    #[doc(hidden)]
    pub fn aborted() -> Self {
        Self { kind: FailureKind::Aborted, ..Self::new("the client hung up") }
    }

    /// Adds the provider's response. Of its headers, only advice on retrying and AWS's name for the error are kept.
    #[must_use]
    pub fn with_response(
        self,
        status: u16,
        headers: impl IntoIterator<Item = (String, String)>,
        body: impl Into<String>,
    ) -> Self {
        let is_telling = |name: String| name.contains("retry") || name.ends_with("errortype");
        let headers = headers.into_iter().filter(|(name, _)| is_telling(name.to_ascii_lowercase())).collect();
        Self { refusal: Some(Refusal { status, headers, body: body.into() }), ..self }
    }

    /// As the command `recover` takes it.
    pub(crate) fn describe(&self) -> Value {
        let mut described = self.refusal.as_ref().map_or(json!({}), |refusal| json!(refusal));
        described["message"] = self.message.as_str().into();
        described
    }

    pub(crate) fn into_failure(self) -> Failure {
        let details = self.refusal.and_then(|refusal| serde_json::to_string(&refusal).ok());
        Failure { kind: self.kind, message: self.message, details }
    }
}

impl<E: std::error::Error> From<E> for ModelError {
    fn from(error: E) -> Self {
        Self::new(turnlog_stores::describe(&error))
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
