//! The driver's side of one open session. When the engine has let go of the session, this opens it again.

use std::sync::Arc;

use serde::Deserialize;
use tokio::sync::Mutex;
use turnlog_core::{Address, Code, Error};
use turnlog_stores::{AnyStore, MemoryStore};

use super::{Arguments, Completion, Driver, Functions, Hooks};
use crate::Turnlog;

pub struct Handle {
    pub opened: String,
    log: Turnlog,
    functions: Arc<Functions>,
    /// Holds an ephemeral session and dry runs.
    scratch: AnyStore,
    reopening: Arguments,
    /// `None` once the session is closed.
    driver: Mutex<Option<Driver>>,
}

impl Handle {
    pub async fn open(log: Turnlog, args: Arguments, functions: Functions) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Opened {
            log_id: String,
            address: Address,
        }
        let (functions, scratch) = (Arc::new(functions), AnyStore::from(MemoryStore::new()));
        let driver = Driver::spawn(&log, functions.clone(), scratch.clone())?;
        let opened = driver.run("open".into(), args.text(), Hooks::default()).await?.json;
        let Opened { log_id, address } = serde_json::from_str(&opened).expect("SHIM");
        // An ephemeral session's address was made up by the core.
        let reopening = args.with("address", address).with("reopen", log_id);
        Ok(Self { opened, log, functions, scratch, reopening, driver: Mutex::new(Some(driver)) })
    }

    pub async fn run(&self, name: String, args: String, hooks: Hooks) -> Result<Completion, Error> {
        self.working_driver().await?.run(name, args, hooks).await
    }

    pub async fn memory_bytes(&self) -> usize {
        self.driver.lock().await.as_ref().map_or(0, Driver::memory_bytes)
    }

    pub async fn close(&self) {
        // Locked to the end, so that a second `close` waits for the first.
        let mut slot = self.driver.lock().await;
        let Some(driver) = slot.take() else { return };
        driver.abort_callbacks();
        // Closing only saves a cache, and an engine that has failed has nothing to close.
        let _ = driver.run("close".into(), "{}".into(), Hooks::default()).await;
        driver.settled().await;
    }

    async fn working_driver(&self) -> Result<Driver, Error> {
        let mut driver = self.driver.lock().await;
        let closed = || Error::new(Code::SessionClosed, "The session is closed. Open it again.");
        let driver = driver.as_mut().ok_or_else(closed)?;
        if driver.has_failed() {
            let fresh = Driver::spawn(&self.log, self.functions.clone(), self.scratch.clone())?;
            fresh.run("open".into(), self.reopening.text(), Hooks::default()).await?;
            *driver = fresh;
        }
        Ok(driver.clone())
    }
}
