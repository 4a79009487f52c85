//! `redact`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::ArgGroup;
use turnlog::api::{Redact, RedactAll, RedactedSession};
use turnlog::{Session, Turnlog};

use super::Exit;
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

pub async fn redact(global: &Global, Options { thread, text_file, entry, with, .. }: Options) -> Result<Exit> {
    let text = text_file.as_deref().map(read_text).transpose()?.unwrap_or_default();
    let log = global.log().await?;
    let is_whole = match thread {
        Some(thread) => {
            let mut command = entry.map_or_else(|| Redact::text(text), Redact::target);
            command.with = with;
            in_session(global, global.session(&log, thread).await?, command).await?
        }
        None => {
            let mut command = RedactAll::new(text).scope(global.scope());
            command.with = with;
            in_scope(global, &log, command).await?
        }
    };
    Ok(if is_whole { Exit::Done } else { Exit::Failed })
}

/// False if the text is left somewhere.
async fn in_session(global: &Global, session: Session, command: Redact) -> Result<bool> {
    let redacted = session.redact(command).await;
    session.close().await;
    let redacted = redacted?;
    match global.json {
        true => terminal::print_json(&redacted)?,
        false => terminal::print(&described(&redacted.entries, &redacted.kept))?,
    }
    Ok(redacted.kept.is_empty())
}

async fn in_scope(global: &Global, log: &Turnlog, command: RedactAll) -> Result<bool> {
    let redacted = log.run(command).await?;
    if global.json {
        terminal::print_json(&redacted)?;
    } else {
        for RedactedSession { address, entries, kept, .. } in &redacted.sessions {
            let workspace = address.workspace.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
            terminal::print(&format!(
                "{}: {}",
                one_line(&(address.thread.clone() + &workspace)),
                described(entries, kept)
            ))?;
        }
        let searched = counted(redacted.searched, "session", "sessions");
        terminal::print(&format!("The text was in {} of {searched}.", redacted.sessions.len()))?;
    }
    Ok(redacted.sessions.iter().all(|session| session.kept.is_empty()))
}

fn described(entries: &[u64], kept: &[u64]) -> String {
    let listed = |seqs: &[u64]| {
        let numbers: Vec<_> = seqs.iter().map(u64::to_string).collect();
        format!("{}: {}", counted(seqs.len() as u64, "entry", "entries"), numbers.join(", "))
    };
    let done = if entries.is_empty() { "No entry was changed".into() } else { format!("Redacted {}", listed(entries)) };
    if kept.is_empty() { done } else { format!("{done}. The text is still in {}", listed(kept)) }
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
