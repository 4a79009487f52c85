//! The options of every command, and the store and sessions that they lead to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::NonEmptyStringValueParser;
use clap::{ValueEnum, value_parser};
use turnlog::api::Scope;
use turnlog::store::{AnyStore, MemoryStore};
use turnlog::{Address, Catalog, Code, Error, Session, Settings, Turnlog};

use super::errors::usage;
use super::folders;
use super::warnings::{open_and_warn, warn_of};

const DEFAULT_ENGINE: &str = if cfg!(feature = "sandbox") { "wasm" } else { "native" };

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
    /// A JSON file of models and hosts, to lay over the built-in catalog
    #[arg(long, global = true, env = "TURNLOG_CATALOG", value_name = "FILE")]
    catalog: Option<PathBuf>,
    /// Print results, and errors on standard error, as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// wasm gives each session a sandbox with a memory cap and a deadline; native has neither
    #[arg(long, global = true, env = "TURNLOG_ENGINE", default_value = DEFAULT_ENGINE)]
    engine: EngineKind,
    /// The memory cap of a session's sandbox
    #[arg(long, global = true, value_name = "MB", default_value_t = 512, value_parser = value_parser!(u16).range(2..4096))]
    session_memory_mb: u16,
    /// How long a session's sandbox may compute without a pause
    #[arg(long, global = true, value_name = "MS", default_value_t = 30_000, value_parser = value_parser!(u32).range(1..))]
    deadline_ms: u32,
    /// Whether the command ends within moments, so that its start is most of its time.
    #[arg(skip)]
    pub is_brief: bool,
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

    pub fn scope(&self) -> Scope {
        self.workspace.iter().fold(self.tenant.iter().fold(Scope::default(), Scope::tenant), Scope::workspace)
    }

    /// The sessions of `--tenant`. Warnings are printed as they come.
    pub async fn log(&self) -> Result<Turnlog> {
        Ok(self.unconfined_log().await?.confined_to(self.tenant.as_deref()).on_event(warn_of))
    }

    /// For work that neither reads nor writes the user's store.
    pub fn log_in_memory(&self) -> Result<Turnlog> {
        Ok(self.with_engine(Turnlog::new(MemoryStore::new()).catalog(self.catalog()?))?.on_event(warn_of))
    }

    /// The sessions of all tenants.
    pub async fn unconfined_log(&self) -> Result<Turnlog> {
        let (spec, catalog) = (self.store_spec()?, self.catalog()?);
        Ok(self.with_engine(Turnlog::new(AnyStore::open(&spec).await?).catalog(catalog))?)
    }

    /// Opening a store creates it, so a mistyped path would pass for a store with nothing to copy or to remove.
    pub fn require_store(&self) -> Result<()> {
        match path_of(&self.store_spec()?).filter(|path| matches!(path.try_exists(), Ok(false))) {
            Some(path) => Err(usage(format!("There is no store at {path:?}. Check --store.")).into()),
            None => Ok(()),
        }
    }

    /// Whether `other` names this store. A database is known only by the very same URL.
    pub fn is_store(&self, other: &str) -> Result<bool> {
        let (own, real_path) = (self.store_spec()?, |spec: &str| path_of(spec)?.canonicalize().ok());
        Ok(own == other || real_path(&own).is_some_and(|path| Some(path) == real_path(other)))
    }

    fn store_spec(&self) -> Result<String> {
        Ok(match self.store.clone().filter(|spec| !spec.is_empty()) {
            Some(spec) => spec,
            None => {
                let nowhere =
                    || Error::new(Code::MissingStore, "There is no home folder to keep sessions in. Pass --store.");
                format!("sqlite:{}", folders::data().ok_or_else(nowhere)?.join("turnlog.db").display())
            }
        })
    }

    /// Opens a session that must exist.
    pub async fn session(&self, log: &Turnlog, thread: String) -> Result<Session> {
        Ok(open_and_warn(log.open(self.address(thread), Settings::default()).create(false)).await?)
    }

    fn catalog(&self) -> Result<Catalog> {
        let Some(path) = &self.catalog else { return Ok(Catalog::default()) };
        let content = std::fs::read(path).with_context(|| format!("Cannot read {}", path.display()))?;
        Ok(Catalog::parse(content)?)
    }

    fn with_engine(&self, log: Turnlog) -> Result<Turnlog, Error> {
        match self.engine {
            EngineKind::Native => Ok(log),
            #[cfg(feature = "sandbox")]
            EngineKind::Wasm => Ok(log.sandbox(self.sandbox()?)),
            #[cfg(not(feature = "sandbox"))]
            EngineKind::Wasm => Err(usage("This build lacks the feature `sandbox`. Use --engine native.")),
        }
    }

    #[cfg(feature = "sandbox")]
    fn sandbox(&self) -> Result<turnlog::Sandbox, Error> {
        use std::io::IsTerminal;

        let mut options = turnlog::SandboxOptions::default();
        options.memory_bytes = usize::from(self.session_memory_mb) << 20;
        options.deadline = std::time::Duration::from_millis(self.deadline_ms.into());
        options.cache_folder = folders::cache().map(|cache| cache.join("compiled"));
        options.map_cache = self.is_brief;
        options.on_compile = || {
            if std::io::stderr().is_terminal() {
                super::terminal::note("Compiling the engine for this machine. Later runs start at once.");
            }
        };
        turnlog::Sandbox::new(&options)
    }
}

fn path_of(spec: &str) -> Option<&Path> {
    spec.strip_prefix("sqlite:").or_else(|| spec.strip_prefix("file:")).filter(|path| !path.is_empty()).map(Path::new)
}
