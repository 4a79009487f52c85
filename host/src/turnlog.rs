//! The sessions in one store, and the commands that need no open session.

use std::fmt;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt, future};
use tokio::io::AsyncRead;
use tokio::sync::mpsc;
use turnlog_core::Error;
use turnlog_core::api::{self, AddressInput, Catalog, Command, Event, Json, Scope, Settings, Summarizer};
use turnlog_stores::{AnyStore, MemoryStore};

use crate::call::Runner;
use crate::driver::{Arguments, Completion, CurrentFunctions, Driver, Functions, Hooks, Listener, Reach};
use crate::engine::Engine;
use crate::model::DynModel;
use crate::{Call, Model, Opening, Session, Untyped};

/// The sessions in one store. It is cheap to make and to clone, and holds nothing that needs closing.
///
/// Its commands, and those of its sessions, need a Tokio runtime with timers. A session works on the runtime that
/// opened it, so that runtime must keep running.
#[derive(Clone)]
pub struct Turnlog {
    pub(crate) store: AnyStore,
    pub(crate) engine: Engine,
    pub(crate) reach: Reach,
    pub(crate) summarizer: Option<(Summarizer, Arc<dyn DynModel>)>,
    pub(crate) on_event: Option<Listener>,
    catalog: Catalog,
    batch_bytes: Option<u64>,
    /// The scopes that its addresses may not leave, the narrowest first.
    within: Vec<Scope>,
}

impl Turnlog {
    /// `store` is one of [ours](crate::store), or any other [`Store`](crate::store::Store).
    pub fn new(store: impl Into<AnyStore>) -> Self {
        Self {
            store: store.into(),
            engine: Engine::Native,
            reach: Reach::AllTenants,
            summarizer: None,
            on_event: None,
            catalog: Catalog::default(),
            batch_bytes: None,
            within: Vec::new(),
        }
    }

    /// Runs each session in an instance of `sandbox`, instead of on a thread of its own.
    #[cfg(feature = "sandbox")]
    #[must_use]
    pub fn sandbox(self, sandbox: crate::Sandbox) -> Self {
        Self { engine: Engine::Sandbox(sandbox), ..self }
    }

    /// Has `model` write the summaries of every session, as `target`. No session's settings can change either.
    #[must_use]
    pub fn summarizer(self, target: Summarizer, model: impl Model) -> Self {
        Self { summarizer: Some((target, Arc::new(model))), ..self }
    }

    /// Lays `catalog` over the built-in one, for every session, import and check. No log stores it.
    #[must_use]
    pub fn catalog(self, catalog: Catalog) -> Self {
        Self { catalog, ..self }
    }

    /// Hears the events of every command and every session. It must not block.
    #[must_use]
    pub fn on_event(self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self { on_event: Some(Arc::new(listener)), ..self }
    }

    /// These sessions, for one tenant or one of its workspaces. A string is a thread in that scope. An address, fork,
    /// parent or listing outside it is an `invalid_address`, and so is every call if `scope` has no tenant.
    #[must_use]
    pub fn scope(&self, scope: Scope) -> Self {
        let tenant = Json::from_value(&scope).unwrap_or_default().get("tenant");
        Self { within: [&[scope], &*self.within].concat(), ..self.confined_to(tenant.as_str().as_deref()) }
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

    /// For the binary's server, which meters each session's use of the store, and keeps each write short.
    #[doc(hidden)]
    #[must_use]
    pub fn with_store(self, store: AnyStore, batch_bytes: u64) -> Self {
        Self { store, batch_bytes: Some(batch_bytes), ..self }
    }

    /// Creates the session at `address`, or resumes it. A string is a thread. Any number of handles, in any number of
    /// processes, may have one session open.
    ///
    /// The settings that differ from the session's own are recorded, so `Settings::default()` resumes it as it was.
    pub fn open(&self, address: impl Into<AddressInput>, settings: Settings) -> Opening {
        Opening::new(self.clone(), api::Open::new(address), settings)
    }

    /// A session that lives in memory for as long as its handle does. It neither reads nor writes the store.
    pub fn ephemeral(&self, settings: Settings) -> Opening {
        self.open(AddressInput::default(), settings).ephemeral(true)
    }

    /// Opens a session from the JSON of [`api::Open`], with no functions of its own.
    pub async fn open_json(&self, args: impl Into<String>) -> Result<Session, Error> {
        Session::open(self.clone(), &args.into(), Functions::default()).await
    }

    /// One tenant's sessions, newest first. No tenant means none, never all; no workspace means all of the tenant's.
    pub fn list(&self, scope: Scope) -> Call<api::ListSessions> {
        self.run(api::ListSessions::default().scope(scope))
    }

    /// The tokens that one tenant's sessions were billed for, and their cost.
    pub fn usage(&self, scope: Scope) -> Call<api::TotalUsage> {
        self.run(api::TotalUsage::default().scope(scope))
    }

    /// Finds words or a question in all sessions of one tenant, best first.
    pub fn search(&self, scope: Scope, text: impl Into<String>) -> Call<api::SearchTenant> {
        self.run(api::SearchTenant::new(text).scope(scope))
    }

    /// Throws away the search index of one tenant's sessions, and builds it again.
    pub fn reindex(&self, scope: Scope) -> Call<api::Reindex> {
        self.run(api::Reindex::default().scope(scope))
    }

    /// Removes a session with its snapshots and media. Handles that have it open then fail with `session_gone`.
    pub fn delete(&self, address: impl Into<AddressInput>) -> Call<api::DeleteSession> {
        self.run(api::DeleteSession::new(address))
    }

    /// Deletes all sessions of one tenant, or of one of its workspaces.
    pub fn delete_all(&self, scope: Scope) -> Call<api::DeleteAll> {
        self.run(api::DeleteAll::new(scope))
    }

    /// Deletes one tenant's sessions whose last message is before `older_than`, in milliseconds since 1970.
    pub fn prune(&self, scope: Scope, older_than: u64) -> Call<api::Prune> {
        self.run(api::Prune::new(older_than).scope(scope))
    }

    /// Every tenant that has a session. A scoped or confined `Turnlog` refuses it.
    pub fn tenants(&self) -> Call<api::ListTenants> {
        self.run(api::ListTenants::default())
    }

    /// Copies the sessions of all tenants into `target` as they are, and reads them back. A second run adds what is new.
    pub fn copy(&self, target: impl Into<AnyStore>) -> Call<api::CopyStore> {
        let mut call = self.run(api::CopyStore::default());
        call.dispatch.hooks.target = Some(target.into());
        call
    }

    /// Erases a text from every session of one tenant, for good.
    pub fn redact(&self, scope: Scope, text: impl Into<String>) -> Call<api::RedactAll> {
        self.run(api::RedactAll::new(text).scope(scope))
    }

    /// Copies a list of messages, another harness's transcript or an export into the session at `address`. The format
    /// is detected, and a second run adds only what is new.
    pub fn import(
        &self,
        source: impl AsyncRead + Send + 'static,
        address: impl Into<AddressInput>,
    ) -> Call<api::ImportTranscript> {
        self.run(api::ImportTranscript::new(address)).source(source)
    }

    /// Says what is damaged in a stored session, and what each provider would refuse.
    pub fn check(&self, address: impl Into<AddressInput>) -> Call<api::CheckTranscript> {
        self.run(api::CheckTranscript::default().address(address))
    }

    /// As `check`, for whatever `import` reads. It stores nothing.
    pub fn check_source(&self, source: impl AsyncRead + Send + 'static) -> Call<api::CheckTranscript> {
        self.run(api::CheckTranscript::default()).source(source)
    }

    /// Runs any command of [`api`] that needs no open session.
    pub fn run<C: Command>(&self, command: C) -> Call<C> {
        Call::new(Runner::Turnlog(self.clone().into()), command)
    }

    /// Runs a command that needs no session, given its name in the npm package and its options as a JSON object.
    pub fn run_json(&self, name: &str, args: impl Into<String>) -> Call<Untyped> {
        Call::new(Runner::Turnlog(self.clone().into()), Untyped { name: name.into(), args: args.into() })
    }

    /// The whole log as self-contained JSONL, which `import` reads back. For a large one, use `export_stream`.
    pub async fn export(&self, address: impl Into<AddressInput>) -> Result<String, Error> {
        self.export_stream(address).try_collect().await
    }

    /// What `export` gives, in parts. The store is read no faster than the stream is.
    pub fn export_stream(&self, address: impl Into<AddressInput>) -> BoxStream<'static, Result<String, Error>> {
        let (output, mut parts) = mpsc::channel(1);
        let mut call = self.run(api::ExportSession::new(address));
        call.dispatch.hooks.output = Some(output);
        let exporting = call.into_future().shared();
        // One clone runs the command beside the parts. The other tells of its failure, after the last part.
        let running = exporting.clone().into_stream().filter_map(|_| future::ready(None));
        let failure = exporting.into_stream().filter_map(|outcome| future::ready(outcome.err().map(Err)));
        let parts = stream::poll_fn(move |context| parts.poll_recv(context)).map(Ok);
        stream::select(running, parts).chain(failure).boxed()
    }

    /// The options of a command that needs no open session, with what only the driver may say.
    pub(crate) fn arguments(&self, args: &str) -> Result<Arguments, Error> {
        let args = self.scoped(Arguments::parse(args)?).with("limits", self.limits()).without(Catalog::OPTION);
        Ok(if self.catalog == Catalog::default() { args } else { args.with(Catalog::OPTION, &self.catalog) })
    }

    pub(crate) fn limits(&self) -> serde_json::Value {
        limits_of(&self.store, self.batch_bytes)
    }

    /// Has the core keep the addresses in `args` within this scope.
    pub(crate) fn scoped(&self, args: Arguments) -> Arguments {
        if self.within.is_empty() { args } else { args.with("$within", &self.within) }
    }

    /// Runs one command in an engine of its own.
    pub(crate) async fn execute(&self, name: String, args: String, mut hooks: Hooks) -> Result<Completion, Error> {
        let (args, scratch) = match (self.arguments(&args)?.without("targetLimits"), hooks.target.take()) {
            (args, Some(target)) => (args.with("targetLimits", limits_of(&target, self.batch_bytes)).text(), target),
            (args, None) => (args.text(), MemoryStore::new().into()),
        };
        let driver = Driver::spawn(self, CurrentFunctions::default(), scratch)?;
        let outcome = driver.run(name, args, hooks).await;
        driver.settled().await;
        outcome
    }
}

fn limits_of(store: &AnyStore, batch_bytes: Option<u64>) -> serde_json::Value {
    serde_json::json!({ "valueBytes": store.limits().value_bytes, "batchBytes": batch_bytes, "storeCalls": true })
}

impl fmt::Debug for Turnlog {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Turnlog").finish_non_exhaustive()
    }
}
