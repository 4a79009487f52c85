//! `redact`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ArgGroup;
use turnlog::api::{Redact, RedactAll};

use super::errors::usage;
use super::global::Global;
use super::terminal::{self, counted, one_line};

#[derive(clap::Args)]
#[command(group(ArgGroup::new("sessions").required(true)), group(ArgGroup::new("what").required(true)))]
pub struct Options {
    #[arg(group = "sessions")]
    thread: Option<String>,
    /// Every session of the tenant or the workspace, and so forks and children too
    #[arg(long, group = "sessions", conflicts_with = "entry")]
    all: bool,
    /// A file that holds the text to erase; "-" is standard input
    #[arg(long, group = "what", value_name = "FILE")]
    text_file: Option<PathBuf>,
    /// The entry whose whole content is to go, as `show` and `search` number it
    #[arg(long, group = "what", value_name = "SEQ")]
    entry: Option<u64>,
    /// What stands in its place [default: "[redacted]"]
    #[arg(long, value_name = "TEXT")]
    with: Option<String>,
}

pub async fn redact(global: &Global, Options { thread, text_file, entry, with, .. }: Options) -> Result<()> {
    let text = text_file.as_deref().map(read_text).transpose()?.unwrap_or_default();
    let log = global.log().await?;
    let Some(thread) = thread else {
        let mut command = RedactAll::new(text).scope(global.scope());
        command.with = with;
        let redacted = log.run(command).await?;
        if global.json {
            return terminal::print_json(&redacted);
        }
        for session in &redacted.sessions {
            terminal::print(&format!("{}: {}", one_line(&session.address.thread), described(&session.entries)))?;
        }
        return terminal::print(&format!(
            "The text was in {}.",
            counted(redacted.sessions.len() as u64, "session", "sessions")
        ));
    };
    let session = global.session(&log, thread).await?;
    let mut command = entry.map_or_else(|| Redact::text(text), Redact::target);
    command.with = with;
    let redacted = session.redact(command).await;
    session.close().await;
    match redacted? {
        redacted if global.json => terminal::print_json(&redacted),
        redacted if redacted.entries.is_empty() => terminal::print("No entry holds that, so none was changed."),
        redacted => terminal::print(&described(&redacted.entries)),
    }
}

fn described(entries: &[u64]) -> String {
    let seqs: Vec<_> = entries.iter().map(u64::to_string).collect();
    format!("Redacted {}: {}", counted(entries.len() as u64, "entry", "entries"), seqs.join(", "))
}

fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = match path == Path::new("-") {
        true => std::io::stdin().read_to_end(&mut bytes),
        false => std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
    };
    read.with_context(|| format!("Cannot read {}", path.display()))?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&bytes);
    if has_errors {
        return Err(usage("The text is neither UTF-8 nor UTF-16. Save it as UTF-8.").into());
    }
    Ok(text.into_owned())
}
