//! The driver's side of one open session. When the engine has let go of the session, this opens it again.

use std::sync::Arc;

use tokio::sync::Mutex;
use turnlog_core::api::{Close, Command, CommandOutput, Configure, Fork, Json, Open, Opened, Suspend};
use turnlog_core::{Code, Error};
use turnlog_stores::{AnyStore, MemoryStore};

use super::{Arguments, Completion, CurrentFunctions, Driver, Functions, Hooks};
use crate::Turnlog;

pub struct Handle {
    pub opened: Opened,
    log: Turnlog,
    functions: CurrentFunctions,
    /// Holds an ephemeral session, a history that is kept elsewhere, and dry runs.
    scratch: AnyStore,
    reopening: Arguments,
    phase: Mutex<Phase>,
    /// Each command that somebody waits for has a clone.
    callers: Arc<()>,
}

enum Phase {
    Running(Driver),
    /// With what the core's `suspend` gave, or null if the engine had failed.
    Suspended(Json),
    Closed,
}

impl Handle {
    pub async fn open(log: Turnlog, args: &str, functions: Functions) -> Result<Self, Error> {
        let args = log.arguments(args)?.with("functions", functions.declaration(&log));
        let (functions, scratch) = (CurrentFunctions::new(functions), AnyStore::from(MemoryStore::new()));
        let driver = Driver::spawn(&log, functions.clone(), scratch.clone())?;
        let opened = run_own::<Open>(&driver, args.text()).await?;
        // The core makes up an ephemeral session's address. The settings are in the log by now.
        let reopening = args.with("address", &opened.address).with("reopen", &opened.log_id).with("settings", ());
        let phase = Mutex::new(Phase::Running(driver));
        Ok(Self { opened, log, functions, scratch, reopening, phase, callers: Arc::default() })
    }

    pub async fn run(&self, name: String, mut args: String, hooks: Hooks) -> Result<Completion, Error> {
        // No other command of a session names an address, and some are large.
        if [Fork::NAME, Configure::NAME].contains(&&*name) {
            args = self.log.scoped(Arguments::parse(&args)?).text();
        }
        // It runs on an ephemeral session, and opens others in the store.
        if name == "relay" {
            args = Arguments::parse(&args)?.with("limits", self.log.limits()).text();
        }
        let _caller = self.callers.clone();
        self.working_driver().await?.run(name, args, hooks).await
    }

    pub async fn memory_bytes(&self) -> usize {
        match &*self.phase.lock().await {
            Phase::Running(driver) => driver.memory_bytes(),
            Phase::Suspended(_) | Phase::Closed => 0,
        }
    }

    /// It never waits for a command, because that command's tool may be waiting to use the session.
    pub async fn suspend(&self) -> bool {
        let mut phase = self.phase.lock().await;
        let Phase::Running(driver) = &*phase else { return true };
        if Arc::strong_count(&self.callers) > 1 || !driver.is_settled() {
            return false;
        }
        let suspended = run_own::<Suspend>(driver, "{}".into()).await;
        *phase = Phase::Suspended(suspended.map(|suspended| suspended.state).unwrap_or_default());
        true
    }

    pub async fn close(&self) {
        // Locked to the end, so that a second `close` waits for the first.
        let mut phase = self.phase.lock().await;
        if let Phase::Running(driver) = std::mem::replace(&mut *phase, Phase::Closed) {
            driver.abort_callbacks();
            // Closing only saves a cache, and an engine that has failed has nothing to close.
            let _ = run_own::<Close>(&driver, "{}".into()).await;
            driver.settled().await;
        }
    }

    async fn working_driver(&self) -> Result<Driver, Error> {
        let mut phase = self.phase.lock().await;
        let state = match &*phase {
            Phase::Running(driver) if !driver.has_failed() => return Ok(driver.clone()),
            Phase::Running(_) => Json::NULL,
            Phase::Suspended(state) => state.clone(),
            Phase::Closed => return Err(Error::new(Code::SessionClosed, "The session is closed. Open it again.")),
        };
        let driver = Driver::spawn(&self.log, self.functions.clone(), self.scratch.clone())?;
        let args = self.reopening.clone().with("functions", self.functions.get().declaration(&self.log));
        run_own::<Open>(&driver, args.with("state", state).text()).await?;
        *phase = Phase::Running(driver.clone());
        Ok(driver)
    }
}

/// Runs one of the commands that the handle itself gives.
async fn run_own<C: Command>(driver: &Driver, args: String) -> Result<C::Output, Error> {
    let Completion { json, request } = driver.run(C::NAME.into(), args, Hooks::default()).await?;
    C::Output::from_parts(json, request)
}
