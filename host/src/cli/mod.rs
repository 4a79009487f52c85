//! The command line. Each command has a file, with its options.

mod chat;
mod check;
mod compact;
mod copy;
mod endpoints;
pub mod errors;
mod export;
mod folders;
mod global;
mod grammar;
mod import;
pub mod interrupts;
mod list;
mod options;
mod prepare;
mod prune;
mod reading;
mod redact;
mod remedies;
mod remove;
mod rollouts;
mod run;
mod search;
mod show;
mod stats;
mod table;
mod tenants;
mod terminal;
pub mod time;
mod usage;
mod warnings;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::CommandFactory;

use self::global::Global;
pub use self::grammar::parse;
use self::grammar::{Cli, Command};
use crate::serve;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NotFound = 3,
    Findings = 4,
    Cancelled = 130,
}

impl Cli {
    /// How long the exit may wait for threads that are still at work.
    pub fn exit_wait(&self) -> Duration {
        // A chat that is interrupted leaves a read of standard input, which cannot be cancelled.
        Duration::from_millis(if matches!(self.command, Command::Chat(_)) { 250 } else { 5000 })
    }
}

pub async fn run(Cli { command, mut global }: Cli) -> ExitCode {
    if let Command::Prepare(_)
    | Command::Ls(_)
    | Command::Tenants
    | Command::Show(_)
    | Command::Search(_)
    | Command::Stats { .. }
    | Command::Remedies { .. } = command
    {
        global.is_brief = true;
    }
    let exit = dispatch(command, &global).await.unwrap_or_else(|error| global.report(&error));
    ExitCode::from(exit as u8)
}

async fn dispatch(command: Command, global: &Global) -> Result<Exit> {
    match command {
        Command::Import(options) => return import::import(global, options).await,
        Command::Check { subject } => return check::check(global, &subject).await,
        Command::Chat(options) => return chat::chat(global, options).await,
        Command::Run(options) => return run::run(global, options).await,
        Command::Rm(options) => return remove::remove(global, options).await,
        Command::Prune(options) => return prune::prune(global, options).await,
        Command::Copy(options) => return copy::copy(global, options).await,
        Command::Compact(options) => return compact::compact(global, options).await,
        Command::Prepare(options) => prepare::prepare(global, options).await?,
        Command::Export { thread } => export::export(global, thread).await?,
        Command::Ls(options) => list::list(global, options).await?,
        Command::Tenants => tenants::tenants(global).await?,
        Command::Show(options) => show::show(global, options).await?,
        Command::Search(options) => search::search(global, options).await?,
        Command::Reindex => search::reindex(global).await?,
        Command::Redact(options) => return redact::redact(global, options).await,
        Command::Remedies { thread } => remedies::remedies(global, thread).await?,
        Command::Unlearn { thread, seq } => remedies::unlearn(global, thread, seq).await?,
        Command::Stats { thread } => stats::stats(global, thread).await?,
        Command::Usage(options) => usage::usage(global, options).await?,
        Command::Serve { options, summarizer } => {
            let log = summarizer.apply_to(global.unconfined_log().await?).await?;
            serve::serve(log, global.tenant.clone(), options).await?;
        }
        Command::Proxy(options) => {
            let (tenant, workspace) = (global.tenant.clone(), global.workspace.clone());
            serve::proxy::proxy(global.unconfined_log().await?, tenant, workspace, options).await?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "turnlog", &mut script);
            terminal::write(&script)?;
        }
    }
    Ok(Exit::Done)
}
