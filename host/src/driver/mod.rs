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
mod task;

use std::pin::Pin;
use std::sync::Arc;

use tokio::io::AsyncRead;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;
use turnlog_core::protocol::{Failure, FailureKind};

pub use self::arguments::Arguments;
pub use self::functions::Functions;
pub use self::handle::Handle;
pub use self::reach::Reach;
pub use self::task::Driver;
use crate::model::DynModel;

pub type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// What the caller gives one command besides its options.
#[derive(Default)]
pub struct Hooks {
    pub on_event: Option<Listener>,
    /// What an import reads.
    pub input: Option<Mutex<Pin<Box<dyn AsyncRead + Send>>>>,
    /// Where an export goes.
    pub output: Option<mpsc::Sender<String>>,
    /// Answers `send` and `aside`.
    pub model: Option<Arc<dyn DynModel>>,
    /// Ends whatever the command has asked of the caller's functions.
    pub abort: CancellationToken,
}

/// A command's result, with its media in place.
pub struct Completion {
    pub json: String,
    /// If the command made a request, `json` describes that request.
    pub body: Option<String>,
}

impl Completion {
    pub fn into_json(self) -> String {
        let Some(body) = self.body else { return self.json };
        [self.json.strip_suffix('}').unwrap_or_default(), ",\"body\":", &body, "}"].concat()
    }
}

fn failure(message: impl ToString) -> Failure {
    Failure { kind: FailureKind::Error, message: message.to_string(), details: None }
}
