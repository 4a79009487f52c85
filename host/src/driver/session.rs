//! An open session, which outlives any one instance of the engine.

use std::sync::Arc;

use serde::Deserialize;
use tokio::sync::Mutex;
use turnlog_core::Error;

use super::{Done, Driver, Hooks, Host};
use crate::args::Args;
use crate::results;

pub struct Session {
    host: Arc<Host>,
    tenant: Option<String>,
    pub log_id: String,
    open_args: Args,
    driver: Mutex<Driver>,
}

impl Session {
    pub(super) async fn open(host: Arc<Host>, tenant: Option<String>, args: Args) -> Result<(Self, Done), Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Opened {
            log_id: String,
        }
        let driver = Driver::spawn(&host, tenant.as_deref())?;
        let done = driver.run("open", args.text(), Hooks::default()).await?;
        let Opened { log_id } = results::read(&done.json)?;
        Ok((Self { host, tenant, log_id, open_args: args, driver: Mutex::new(driver) }, done))
    }

    /// Commands may overlap. One that is under way goes on even if this future is dropped.
    pub async fn run(&self, command: &'static str, args: &Args, hooks: Hooks) -> Result<Done, Error> {
        self.working_driver().await?.run(command, args.text(), hooks).await
    }

    /// What the instance holds now.
    pub async fn memory_bytes(&self) -> usize {
        self.driver.lock().await.memory_bytes()
    }

    /// Gives up any summary that is under way, and waits for the remaining writes.
    pub async fn close(&self) {
        let driver = self.driver.lock().await.clone();
        driver.abort_callbacks();
        // Closing only saves a cache, and an engine that has failed has nothing to close.
        let _ = driver.run("close", Args::new().text(), Hooks::default()).await;
        driver.settled().await;
    }

    async fn working_driver(&self) -> Result<Driver, Error> {
        let mut driver = self.driver.lock().await;
        if driver.has_failed() {
            let fresh = Driver::spawn(&self.host, self.tenant.as_deref())?;
            fresh.run("open", self.open_args.clone().field("reopen", &self.log_id).text(), Hooks::default()).await?;
            *driver = fresh;
        }
        Ok(driver.clone())
    }
}
