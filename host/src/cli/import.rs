//! `import`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use turnlog::api::{Damage, ImportTranscript, Imported};
use turnlog::{Address, Code, Dialect, Error, Turnlog};

use super::Exit;
use super::errors::usage;
use super::global::Global;
use super::options::dialect_parser;
use super::reading::{is_standard_input, reading, stem};
use super::terminal::{self, counted, grouped};
use super::warnings::warn;

#[derive(clap::Args)]
pub struct Options {
    /// "-" is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Where to import it [default: the file's name without its extension]
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// For a list of messages that could be of several dialects
    #[arg(long, value_parser = dialect_parser(Dialect::ALL))]
    dialect: Option<Dialect>,
}

/// Goes on after a file that fails, so that one bad file does not hold up a folder.
pub async fn import(global: &Global, Options { files, thread, dialect }: Options) -> Result<Exit> {
    if thread.is_some() && files.len() > 1 {
        bail!(usage("--thread takes one file. Leave it out, and each file's name becomes its thread."));
    }
    if thread.is_none() && files.iter().any(|path| is_standard_input(path)) {
        bail!(Error::new(Code::MissingThread, "Standard input has no name to use as the thread. Pass --thread ID."));
    }
    let importer = Importer { global, log: global.log().await?, dialect };
    let mut exit = Exit::Done;
    for path in files {
        let address = global.address(thread.clone().unwrap_or_else(|| stem(&path)));
        if let Err(error) = importer.import(&path, &address, None).await {
            exit = exit.max(global.report(&error));
            continue;
        }
        for child_path in subagent_files(&path)? {
            let child = global.address(format!("{}/{}", address.thread, stem(&child_path)));
            if let Err(error) = importer.import(&child_path, &child, Some(&address)).await {
                exit = exit.max(global.report(&error));
            }
        }
    }
    Ok(exit)
}

struct Importer<'a> {
    global: &'a Global,
    log: Turnlog,
    dialect: Option<Dialect>,
}

impl Importer<'_> {
    async fn import(&self, path: &Path, address: &Address, parent: Option<&Address>) -> Result<()> {
        let mut command = ImportTranscript::new(address);
        (command.dialect, command.parent) = (self.dialect, parent.map(Into::into));
        let imported = self.log.run(command).source(reading(path)?).await;
        terminal::clear_status();
        let imported = imported.with_context(|| path.display().to_string())?;
        let printed = if self.global.json { terminal::print_json(&imported) } else { describe(path, imported) };
        printed.or_else(terminal::unless_reader_gone)
    }
}

fn describe(path: &Path, imported: Imported) -> Result<()> {
    let Imported { address, format, added, damage, damaged, children, .. } = imported;
    let unlisted = damaged.saturating_sub(damage.len() as u64);
    for Damage { line, message, .. } in damage {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        warn(&format!("{}{line}: {message}", path.display()));
    }
    if unlisted > 0 {
        warn(&format!("{}: {} more are damaged.", path.display(), grouped(unlisted)));
    }
    let added = if added == 0 { "nothing new".into() } else { format!("added {}", counted(added, "entry", "entries")) };
    let children = match children.len() as u64 {
        0 => String::new(),
        count => format!(", with {}", counted(count, "more session", "more sessions")),
    };
    terminal::print(&terminal::one_line(&format!("{}: {added} ({format}){children}", address.thread)))
}

/// Claude Code keeps them as `<session>/subagents/**/agent-*.jsonl` beside `<session>.jsonl`.
fn subagent_files(session: &Path) -> Result<Vec<PathBuf>> {
    let (mut folders, mut files) = (vec![session.with_extension("").join("subagents")], Vec::new());
    while let Some(folder) = folders.pop().filter(|folder| folder.is_dir()) {
        for entry in folder.read_dir().with_context(|| format!("Cannot read {}", folder.display()))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else if name.starts_with("agent-") && name.ends_with(".jsonl") {
                files.push(entry.path());
            }
        }
    }
    files.sort();
    Ok(files)
}
