//! `prepare`.

use std::io::IsTerminal;

use anyhow::Result;
use serde::Serialize;
use serde_json::value::RawValue;
use turnlog::api::{Prepare, RequestInfo};
use turnlog::{Code, Dialect, Settings};

use super::endpoints::SummaryOptions;
use super::global::Global;
use super::options::{dialect_parser, rehearsal};
use super::terminal;
use super::warnings::{open_and_warn, warn_of_damage};

#[derive(clap::Args)]
pub struct Options {
    thread: String,
    /// Append a user message first
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    say: Option<String>,
    /// Text for this request alone, such as retrieved passages. It is not stored
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    context: Option<String>,
    /// The form of the request
    #[arg(long, value_parser = dialect_parser(Dialect::ALL))]
    dialect: Option<Dialect>,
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
    summarizer: SummaryOptions,
}

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    info: &'a RequestInfo,
    body: &'a RawValue,
}

pub async fn prepare(global: &Global, options: Options) -> Result<()> {
    let Options { thread, say, context, dialect, model, window, max_output, dry_run, summarizer } = options;
    // Without both, a thread that does not exist is more likely misspelt than new.
    let can_begin = say.is_some() && model.is_some();
    let mut command = Prepare::default().dry_run(dry_run);
    (command.say, command.dialect, command.model) = (say, dialect, model);
    (command.window, command.max_output, command.context) = (window, max_output, context.map(Into::into));
    let (log, address) = (summarizer.apply_to(global.log().await?).await?, global.address(thread));
    let opening = || log.open(&address, Settings::default());
    let session = match open_and_warn(opening().create(false)).await {
        Err(error) if can_begin && error.code == Code::SessionNotFound => {
            rehearsal(&log, Settings::default()).await?.run(command.clone()).await?;
            open_and_warn(opening().ephemeral(dry_run)).await?
        }
        opened => opened?,
    };
    let request = session.run(command).await;
    // Closing saves a snapshot, and a dry run must store nothing.
    if !dry_run {
        session.close().await;
    }
    let request = request?;
    warn_of_damage(&request.report.damage);
    if global.json {
        return terminal::print_json(&Printed { info: &request, body: &RawValue::from_string(request.body())? });
    }
    terminal::print_json_part(request.body().as_bytes())?;
    if std::io::stdout().is_terminal() { terminal::print("") } else { Ok(()) }
}
