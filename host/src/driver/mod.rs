//! Runs the core's commands by performing the effects that they ask for.
//!
//! [`Host`] runs the commands that need no open session, and opens a [`Session`] for the others.

mod effects;
mod media;
mod session;
mod task;

use std::sync::Arc;

use futures_util::stream::BoxStream;
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;
use turnlog_core::protocol::StoreLimits;
use turnlog_core::{Address, Error};
use turnlog_stores::Store;

pub use session::Session;
use task::Driver;

use crate::args::Args;
use crate::endpoint::Endpoint;
use crate::engine::Engine;

/// How much of an import's input to give the core at a time.
pub const INPUT_CHUNK_BYTES: usize = 256 << 10;

/// What one operation may reach besides the store.
#[derive(Default)]
pub struct Hooks {
    /// Gets the JSON of each event. It must not block.
    pub on_event: Option<Listener>,
    /// What an import reads.
    pub input: Option<Mutex<BoxStream<'static, std::io::Result<Vec<u8>>>>>,
    /// Where an export goes.
    pub output: Option<mpsc::Sender<String>>,
    /// Answers `send` and `aside`.
    pub model: Option<Arc<Endpoint>>,
    /// Ends whatever the operation has asked of an endpoint.
    pub abort: CancellationToken,
}

pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

/// A request of the core's, joined and with its media in place.
pub struct Request {
    pub info: String,
    pub body: Vec<u8>,
}

/// A command's result.
pub struct Done {
    pub json: String,
    pub request: Option<Request>,
}

impl Done {
    /// For a prepared request, that is what the core says about it, and its `body` byte for byte.
    pub fn into_json(self) -> Vec<u8> {
        let Some(request) = self.request else { return self.json.into_bytes() };
        let info = request.info.strip_suffix('}').unwrap_or_default();
        [info.as_bytes(), b",\"body\":", &request.body, b"}"].concat()
    }
}

pub struct Host {
    pub engine: Engine,
    pub store: Store,
    pub summarizer: Option<Arc<Endpoint>>,
}

impl Host {
    /// For work that neither reads nor writes the user's store.
    pub fn in_memory(engine: Engine) -> Arc<Self> {
        Arc::new(Self { engine, store: Store::memory(), summarizer: None })
    }

    /// Runs a command that needs no session, in an instance of its own that reaches only the sessions of `tenant`.
    pub async fn run(
        &self,
        tenant: Option<&str>,
        command: &'static str,
        args: Args,
        hooks: Hooks,
    ) -> Result<Done, Error> {
        let driver = Driver::spawn(self, tenant)?;
        let done = driver.run(command, args.field("limits", StoreLimits::default()).text(), hooks).await;
        driver.settled().await;
        done
    }

    /// Runs a command on an empty session in memory, so that wrong options show before any thread is made or changed.
    pub async fn rehearse(self: &Arc<Self>, open: Args, command: &'static str, args: &Args) -> Result<(), Error> {
        let address = Address { tenant: None, workspace: None, thread: "rehearsal".into() };
        let (session, _) = self.open(&address, open.field("ephemeral", true)).await?;
        session.run(command, args, Hooks::default()).await.map(drop)
    }

    /// Also gives the result of `open`. `args` holds its arguments but for the address and what the host supplies.
    pub async fn open(self: &Arc<Self>, address: &Address, args: Args) -> Result<(Session, Done), Error> {
        let functions = Args::new().optional("summarize", self.summarizer.as_deref().map(Endpoint::target));
        let args = args.field("address", address).field("limits", StoreLimits::default());
        Session::open(self.clone(), address.tenant.clone(), args.raw("functions", &functions.text())).await
    }
}
