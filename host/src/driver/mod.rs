//! Runs the core's commands by performing the effects that they ask for.
//!
//! A [`Driver`] is the loop around one instance of the engine. A [`Handle`] is an open session, and outlives any one
//! driver.

mod arguments;
mod functions;
mod handle;
mod media;
mod operation;
mod reach;
mod secrets;
mod task;

use std::pin::Pin;
use std::sync::Arc;

use tokio::io::AsyncRead;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;
use turnlog_core::api::Event;
use turnlog_core::protocol::{Failure, FailureKind, Request};
use turnlog_stores::AnyStore;

pub use self::arguments::{Arguments, encode};
pub use self::functions::{CurrentFunctions, Functions, FunctionsChange};
pub use self::handle::Handle;
pub use self::reach::Reach;
pub use self::secrets::SecretsFunction;
pub use self::task::Driver;
use crate::model::DynModel;

pub type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// What the caller gives one command besides its options.
#[derive(Default)]
pub struct Hooks {
    pub on_event: Option<Listener>,
    /// What an import reads.
    pub input: Option<Mutex<Pin<Box<dyn AsyncRead + Send>>>>,
    /// Where an export goes.
    pub output: Option<mpsc::Sender<String>>,
    /// Where a copy goes.
    pub target: Option<AnyStore>,
    /// Answers `send` and `aside`.
    pub model: Option<Arc<dyn DynModel>>,
    /// That of an import, or the one that `configure` brings.
    pub secrets: Option<SecretsFunction>,
    /// Ends whatever the command has asked of the caller's functions.
    pub abort: CancellationToken,
    /// What becomes of the session's functions if the command succeeds.
    pub change: Option<FunctionsChange>,
}

/// A command's result, with its media in place.
pub struct Completion {
    pub json: String,
    pub request: Option<Request>,
}

impl Completion {
    /// For a request, that is what the core says about it, and its `body` byte for byte.
    pub fn into_json(self) -> String {
        let Some(request) = self.request else { return self.json };
        [request.info.strip_suffix('}').unwrap_or_default(), ",\"body\":", &request.body(), "}"].concat()
    }
}

fn failure(message: impl ToString) -> Failure {
    Failure { kind: FailureKind::Error, message: message.to_string(), details: None }
}
