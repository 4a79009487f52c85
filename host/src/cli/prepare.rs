//! `prepare`.

use std::io::IsTerminal;

use anyhow::Result;
use serde::Deserialize;
use turnlog_core::Code;

use super::global::Global;
use super::summarizer::Summarizer;
use super::terminal;
use super::warnings::{Damaged, open_on, warnings};
use crate::args::Args;
use crate::{DIALECTS, results};

#[derive(clap::Args)]
pub struct Options {
    thread: String,
    /// Append a user message first
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    say: Option<String>,
    /// The form of the request
    #[arg(long, value_parser = DIALECTS)]
    dialect: Option<String>,
    /// The model that the request is for
    #[arg(long)]
    model: Option<String>,
    /// The model's window, in tokens. An unknown model needs it
    #[arg(long, value_name = "N")]
    window: Option<u64>,
    /// Tokens to reserve for the answer
    #[arg(long, value_name = "N")]
    max_output: Option<u64>,
    /// Keep all of it in memory: store nothing and call no model
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    summarizer: Summarizer,
}

pub async fn prepare(global: &Global, options: Options) -> Result<()> {
    #[derive(Deserialize)]
    struct Prepared {
        report: Damaged,
    }
    let Options { thread, say, dialect, model, window, max_output, dry_run, summarizer } = options;
    // Anything less is more likely a misspelt thread than a new one.
    let can_begin = say.is_some() && model.is_some();
    let args = Args::new().optional("say", say).optional("dialect", dialect).optional("model", model);
    let args = args.optional("window", window).optional("maxOutput", max_output).field("dryRun", dry_run);
    let (host, address) = (global.host(summarizer.endpoint()?).await?, global.address(thread));
    let session = match open_on(&host, &address, Args::new().field("create", false)).await {
        Err(error) if can_begin && error.code == Code::SessionNotFound => {
            host.rehearse(Args::new(), "prepare", &args).await?;
            open_on(&host, &address, Args::new().field("ephemeral", dry_run)).await?
        }
        opened => opened?,
    };
    let prepared = session.run("prepare", &args, warnings()).await;
    // Closing would save a snapshot.
    if !dry_run {
        session.close().await;
    }
    let prepared = prepared?;
    if let Some(request) = &prepared.request {
        results::read::<Prepared>(&request.info)?.report.warn();
    }
    if global.json {
        return terminal::print_json(&String::from_utf8_lossy(&prepared.into_json()));
    }
    terminal::print_json_part(&prepared.request.map(|request| request.body).unwrap_or_default())?;
    if std::io::stdout().is_terminal() { terminal::print("") } else { Ok(()) }
}
