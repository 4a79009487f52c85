//! `prepare`.

use std::io::IsTerminal;

use anyhow::Result;
use serde::Deserialize;
use turnlog::Code;

use super::endpoints::Summarizer;
use super::global::Global;
use super::terminal;
use super::warnings::{Damaged, open_on, rehearsal};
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
        body: Box<serde_json::value::RawValue>,
    }
    let Options { thread, say, dialect, model, window, max_output, dry_run, summarizer } = options;
    // Anything less is more likely a misspelt thread than a new one.
    let can_begin = say.is_some() && model.is_some();
    let args = Args::new().optional("say", say).optional("dialect", dialect).optional("model", model);
    let args = args.optional("window", window).optional("maxOutput", max_output).field("dryRun", dry_run);
    let log = summarizer.apply_to(global.log().await?).await?;
    let open = Args::new().field("address", global.address(thread));
    let session = match open_on(&log, open.clone().field("create", false)).await {
        Err(error) if can_begin && error.code == Code::SessionNotFound => {
            rehearsal(&log, Args::new()).await?.run_json("prepare", args.text()).await?;
            open_on(&log, open.field("ephemeral", dry_run)).await?
        }
        opened => opened?,
    };
    let prepared = session.run_json("prepare", args.text()).await;
    // Closing would save a snapshot.
    if !dry_run {
        session.close().await;
    }
    let prepared = prepared?;
    let Prepared { report, body } = results::read(&prepared)?;
    report.warn();
    if global.json {
        return terminal::print_json(&prepared);
    }
    terminal::print_json_part(body.get().as_bytes())?;
    if std::io::stdout().is_terminal() { terminal::print("") } else { Ok(()) }
}
