//! The sessions in one store, and the commands that need no open session.

use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, future};
use tokio::sync::mpsc;
use turnlog_core::{Address, Error};
use turnlog_stores::{AnyStore, MemoryStore};

use crate::call::Runner;
use crate::driver::{Arguments, Completion, Driver, Functions, Hooks, Listener, Reach};
use crate::engine::Engine;
use crate::model::DynModel;
use crate::{Call, Model, Opening, Untyped};

/// The sessions in one store. It is cheap to make and to clone, and holds nothing that needs closing.
///
/// Its commands, and those of its sessions, need a Tokio runtime with timers.
#[derive(Clone)]
pub struct Turnlog {
    pub(crate) store: AnyStore,
    pub(crate) engine: Engine,
    pub(crate) reach: Reach,
    pub(crate) summarizer: Option<(serde_json::Value, Arc<dyn DynModel>)>,
    pub(crate) on_event: Option<Listener>,
}

impl Turnlog {
    /// `store` is one of [ours](crate::store), or any other [`Store`](crate::store::Store).
    pub fn new(store: impl Into<AnyStore>) -> Self {
        Self { store: store.into(), engine: Engine::Native, reach: Reach::AllTenants, summarizer: None, on_event: None }
    }

    /// Runs each session in an instance of `sandbox`, instead of on a thread of its own.
    #[cfg(feature = "sandbox")]
    #[must_use]
    pub fn sandbox(self, sandbox: crate::Sandbox) -> Self {
        Self { engine: Engine::Sandbox(sandbox), ..self }
    }

    /// Has `model` write the summaries of every session, as `target`. No session's settings can change either.
    #[must_use]
    pub fn summarizer(self, target: serde_json::Value, model: impl Model) -> Self {
        Self { summarizer: Some((target, Arc::new(model))), ..self }
    }

    /// Hears the events of every command and every session. It must not block.
    #[must_use]
    pub fn on_event(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { on_event: Some(Arc::new(listener)), ..self }
    }

    /// A `Turnlog` that reaches only the sessions of `tenant`, or with `None` only those that have no tenant. The
    /// check lies between the engine and the store, so any other address fails with `store_failed`.
    #[must_use]
    pub fn confined_to(&self, tenant: Option<&str>) -> Self {
        Self { reach: self.reach.narrowed_to(tenant), ..self.clone() }
    }

    /// The store that it was made with.
    pub fn store(&self) -> &AnyStore {
        &self.store
    }

    /// Opens a session from the JSON of the command `open`.
    pub fn open_json(&self, args: impl Into<String>) -> Opening {
        Opening::new(self.clone(), args.into())
    }

    /// Runs a command that needs no session, given its name in the npm package and its options as a JSON object.
    pub fn run_json(&self, name: &str, args: impl Into<String>) -> Call<Untyped> {
        Call::new(Runner::Turnlog(self.clone()), Untyped { name: name.into(), args: args.into() })
    }

    /// The whole log as self-contained JSONL, in parts. The store is read no faster than the stream is.
    pub fn export_stream(&self, address: impl Into<Address>) -> BoxStream<'static, Result<String, Error>> {
        let (output, mut parts) = mpsc::channel(1);
        let mut call = self.run_json("export", serde_json::json!({ "address": address.into() }).to_string());
        call.hooks.output = Some(output);
        // The command goes on by itself once it has begun. Its failure comes last, after all that it wrote.
        let exporting = call.into_future().shared();
        let beginning = exporting.clone().into_stream().filter_map(|_| future::ready(None));
        let parts = stream::poll_fn(move |context| parts.poll_recv(context)).map(Ok);
        let failure = exporting.into_stream().filter_map(|outcome| future::ready(outcome.err().map(Err)));
        stream::select(beginning, parts).chain(failure).boxed()
    }

    /// Runs one command in an engine of its own.
    pub(crate) async fn execute(&self, name: String, args: String, hooks: Hooks) -> Result<Completion, Error> {
        let args = Arguments::parse(&args)?.with("limits", self.store.limits()).text();
        let driver = Driver::spawn(self, Functions::default().into(), MemoryStore::new().into())?;
        let outcome = driver.run(name, args, hooks).await;
        driver.settled().await;
        outcome
    }
}
