//! `import`.

use std::collections::HashSet;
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
    /// Replace well-known keys and card numbers before they are stored. The thread keeps this setting
    #[arg(long)]
    secrets: bool,
}

/// Goes on after a file that fails, so that one bad file does not hold up a folder.
pub async fn import(global: &Global, Options { files, thread, dialect, secrets }: Options) -> Result<Exit> {
    if thread.is_some() && files.len() > 1 {
        bail!(usage("--thread takes one file. Leave it out, and each file's name becomes its thread."));
    }
    if thread.is_none() && files.iter().any(|path| is_standard_input(path)) {
        bail!(Error::new(Code::MissingThread, "Standard input has no name to use as the thread. Pass --thread ID."));
    }
    let importer = Importer { global, log: global.log().await?, dialect, secrets };
    let (mut exit, mut done) = (Exit::Done, HashSet::new());
    for path in files {
        let session = session_file(&path).filter(|_| thread.is_none());
        let parent = session.map(|session| global.address(stem(&session)));
        let address = match &parent {
            Some(parent) => child_address(global, parent, &path),
            None => global.address(thread.clone().unwrap_or_else(|| thread_of(&path))),
        };
        let children = subagent_files(&path)?.into_iter();
        let children = children.map(|path| (child_address(global, &address, &path), path, Some(address.clone())));
        let own = (address.clone(), path.clone(), parent);
        for (address, own_path, parent) in std::iter::once(own).chain(children) {
            // A sub-agent's file may be named beside its session's, which brings it along.
            if done.insert((address.thread.clone(), own_path.canonicalize().unwrap_or(own_path.clone())))
                && let Err(error) = importer.import(&own_path, &address, parent.as_ref()).await
            {
                exit = exit.max(global.report(&error));
                if own_path == path {
                    break;
                }
            }
        }
    }
    Ok(exit)
}

/// The file's name. Cline gives every task's history the same one, and names the folder for the task.
fn thread_of(path: &Path) -> String {
    let folder = || Some(path.canonicalize().ok()?.parent()?.file_name()?.to_string_lossy().into_owned());
    path.ends_with("api_conversation_history.json").then(folder).flatten().unwrap_or_else(|| stem(path))
}

fn child_address(global: &Global, parent: &Address, path: &Path) -> Address {
    global.address(format!("{}/{}", parent.thread, stem(path)))
}

/// Imports one file and its sub-agents' files into `log`, and says nothing but what is damaged.
pub async fn import_quietly(global: &Global, log: &Turnlog, path: &Path) -> Result<()> {
    let own = global.address(thread_of(path));
    let children = subagent_files(path)?.into_iter().map(|path| (child_address(global, &own, &path), path));
    for (address, path) in std::iter::once((own.clone(), path.to_owned())).chain(children) {
        let imported = log.import(reading(&path)?, address).await;
        terminal::clear_status();
        let damaged = imported.with_context(|| path.display().to_string())?.damaged;
        if damaged > 0 {
            let places = counted(damaged, "place", "places");
            warn(&terminal::one_line(&format!("{}: {places} cannot be read. See turnlog check.", path.display())));
        }
    }
    Ok(())
}

struct Importer<'a> {
    global: &'a Global,
    log: Turnlog,
    dialect: Option<Dialect>,
    secrets: bool,
}

impl Importer<'_> {
    async fn import(&self, path: &Path, address: &Address, parent: Option<&Address>) -> Result<()> {
        let mut command = ImportTranscript::new(address);
        (command.dialect, command.parent) = (self.dialect, parent.map(Into::into));
        command.secrets = self.secrets.then_some(true.into());
        let imported = self.log.run(command).source(reading(path)?).await;
        terminal::clear_status();
        let imported = imported.with_context(|| path.display().to_string())?;
        let printed = if self.global.json { terminal::print_json(&imported) } else { describe(path, imported) };
        printed.or_else(terminal::unless_reader_gone)
    }
}

fn describe(path: &Path, imported: Imported) -> Result<()> {
    let Imported { address, format, added, damage, damaged, notes, children, .. } = imported;
    let unlisted = damaged.saturating_sub(damage.len() as u64);
    let located = |Damage { line, message, .. }: &Damage| {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        terminal::one_line(&format!("{}{line}: {message}", path.display()))
    };
    damage.iter().for_each(|damage| warn(&located(damage)));
    if unlisted > 0 {
        warn(&terminal::one_line(&format!("{}: {} more are damaged.", path.display(), grouped(unlisted))));
    }
    notes.iter().for_each(|note| terminal::note(&format!("turnlog: note: {}", located(note))));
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
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else if is_subagent_file(&entry.path()) {
                files.push(entry.path());
            }
        }
    }
    files.sort();
    Ok(files)
}

fn is_subagent_file(path: &Path) -> bool {
    stem(path).starts_with("agent-") && path.extension().is_some_and(|extension| extension == "jsonl")
}

/// The file of the session that started this sub-agent, if it is one and that file is there.
fn session_file(subagent: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(subagent).ok().filter(|path| is_subagent_file(path))?;
    let folder = path.ancestors().find(|folder| folder.ends_with("subagents"))?.parent()?;
    let mut name = folder.file_name()?.to_owned();
    name.push(".jsonl");
    Some(folder.with_file_name(name)).filter(|session| session.is_file())
}
