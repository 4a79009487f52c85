//! The options of every command, and the host and sessions that they lead to.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use clap::{ValueEnum, value_parser};
use turnlog_core::{Address, Code, Error};
use turnlog_stores::Store;

use super::warnings::{open_on, warnings};
use super::{summarizer, terminal};
use crate::args::Args;
use crate::driver::{Done, Host, Session};
use crate::endpoint::Endpoint;
use crate::engine::{Engine, Limits, Stay};
use crate::folders;

#[derive(clap::Args)]
#[command(next_help_heading = "Options of every command")]
pub struct Global {
    /// sqlite:PATH, file:DIR or postgres://… [default: SQLite in your data folder]
    #[arg(long, global = true, env = "TURNLOG_STORE", hide_env_values = true)]
    store: Option<String>,
    /// Whose sessions. Without it: those that have no tenant, never everybody's
    #[arg(long, global = true, value_parser = NonEmptyStringValueParser::new())]
    pub tenant: Option<String>,
    /// A group of threads within the tenant
    #[arg(long, global = true, value_parser = NonEmptyStringValueParser::new())]
    pub workspace: Option<String>,
    /// Print results, and errors on standard error, as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// wasm gives each session a sandbox with a memory cap and a deadline; native has neither
    #[arg(long, global = true, env = "TURNLOG_ENGINE", default_value = "wasm")]
    engine: EngineKind,
    /// The memory cap of a session's sandbox
    #[arg(long, global = true, value_name = "MB", default_value_t = 512, value_parser = value_parser!(u16).range(2..4096))]
    session_memory_mb: u16,
    /// How long a session's sandbox may compute without a pause
    #[arg(long, global = true, value_name = "MS", default_value_t = 30_000, value_parser = value_parser!(u32).range(1..))]
    deadline_ms: u32,
    #[arg(skip)]
    pub stay: Stay,
}

#[derive(Clone, Copy, ValueEnum)]
enum EngineKind {
    Wasm,
    Native,
}

impl Global {
    pub fn address(&self, thread: String) -> Address {
        Address { tenant: self.tenant.clone(), workspace: self.workspace.clone(), thread }
    }

    pub fn engine(&self) -> Result<Engine, Error> {
        let memory_bytes = usize::from(self.session_memory_mb) << 20;
        match self.engine {
            EngineKind::Wasm => Engine::wasm(
                Limits { memory_bytes, deadline: Duration::from_millis(self.deadline_ms.into()) },
                self.stay,
                announce_compiling,
            ),
            EngineKind::Native => Ok(Engine::Native),
        }
    }

    pub async fn host(&self, summarizer: Option<Arc<Endpoint>>) -> Result<Arc<Host>> {
        let spec = match self.store.clone().filter(|spec| !spec.is_empty()) {
            Some(spec) => spec,
            None => {
                let nowhere =
                    || Error::new(Code::MissingStore, "There is no home folder to keep sessions in. Pass --store.");
                format!("sqlite:{}", folders::data().ok_or_else(nowhere)?.join("turnlog.db").display())
            }
        };
        let host = Arc::new(Host { store: Store::open(&spec).await?, engine: self.engine()?, summarizer });
        if let Some(summarizer) = &host.summarizer {
            summarizer::rehearse(&host, summarizer).await?;
        }
        Ok(host)
    }

    /// Opens a session that must exist.
    pub async fn session(&self, thread: String, summarizer: Option<Arc<Endpoint>>) -> Result<Session> {
        let host = self.host(summarizer).await?;
        Ok(open_on(&host, &self.address(thread), Args::new().field("create", false)).await?)
    }

    /// Runs one command on a session that must exist.
    pub async fn ask(&self, thread: String, command: &'static str, args: Args) -> Result<Done> {
        Ok(self.session(thread, None).await?.run(command, &args, warnings()).await?)
    }
}

fn announce_compiling() {
    if std::io::stderr().is_terminal() {
        terminal::note("Compiling the engine for this machine. Later runs start at once.");
    }
}
