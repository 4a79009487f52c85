//! The one error type. Its `code` is the same in Rust, JavaScript and HTTP.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Serialize};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why an operation failed. docs/errors.md gives the remedy for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "ErrorCode"))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Code {
    /// The address has no thread id.
    MissingThread,
    /// There is no store, or it lacks an optional callback that the operation needs.
    MissingStore,
    /// The session has no dialect or no model yet.
    MissingSettings,
    /// A part of the address is not usable text.
    InvalidAddress,
    /// An option or setting has the wrong type or value.
    InvalidArgument,
    /// A message is not one of the session's dialect.
    InvalidMessage,
    /// A provider's response is not one of the request's dialect.
    InvalidResponse,
    /// An input is beyond a stated limit.
    LimitExceeded,
    /// The model's window is not known, and none was given.
    UnknownModel,
    /// Nothing is stored at the address.
    SessionNotFound,
    /// The address is taken by another session.
    SessionExists,
    /// The session was deleted after this handle opened it.
    SessionGone,
    /// The handle was closed.
    SessionClosed,
    /// An import or fork into this address did not finish.
    SessionIncomplete,
    /// The id is already in the log, with other content.
    IdConflict,
    /// Other writers won every attempt to append.
    WriteConflict,
    /// A store callback failed.
    StoreFailed,
    /// A newer release wrote this log.
    FormatTooNew,
    /// The log is damaged in a place that the operation cannot do without.
    LogDamaged,
    /// No entry of the right kind has that `seq`.
    UnknownEntry,
    /// There is no message to send.
    EmptyContext,
    /// The request cannot be made to fit.
    ContextOverflow,
    /// No call has that id.
    UnknownCall,
    /// A call waits for `approve` or `deny`.
    ApprovalPending,
    /// The call does not wait for approval any more.
    StaleApproval,
    /// The input is no transcript that Turnlog knows.
    UnknownFormat,
    /// The provider failed or refused the request.
    ProviderError,
    /// One of the caller's own callbacks failed.
    CallbackFailed,
    /// The caller cancelled the operation.
    Aborted,
    /// The engine trapped or overran a limit; the session reopens from the store.
    EngineFailed,
}

/// A failure, with its cause and remedy in words. It is one pointer wide, which keeps every `?` small.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Error(Box<ErrorFields>);

/// What an [`Error`] dereferences to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ErrorFields {
    /// Stable across releases.
    pub code: Code,
    /// The cause and the remedy.
    pub message: String,
    /// A JSON object with the figures or ids that the message mentions.
    pub details: Option<String>,
}

impl Error {
    /// An error with no details.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorFields { code, message: message.into(), details: None }))
    }

    pub(crate) fn invalid_argument(message: impl Into<String>) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    pub(crate) fn with_details(mut self, details: impl Serialize) -> Self {
        self.details = serde_json::to_string(&details).ok();
        self
    }
}

impl Deref for Error {
    type Target = ErrorFields;

    fn deref(&self) -> &ErrorFields {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut ErrorFields {
        &mut self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
