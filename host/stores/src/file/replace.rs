//! Replaces a log with no lock, by the steps in docs/stores.md. wasm/ts/stores/file/replace.ts takes the same ones.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};

use anyhow::{Result, ensure};
use turnlog_core::protocol::Replacement;

use super::disk::{entries, if_present, lacks_links, open_to_append, stage};
use super::lines::{BatchLines, HEADER_BYTES_MAX, encode_header, is_record};
use super::log::Log;
use super::names::{Paths, value_prefix};
use super::seal::{Seal, token};
use super::successor::Successor;
use super::values::sweep;
use crate::private::{self, sync_folder};

/// A delete, or another process that finishes first, may take a step's files away. It does not happen again and again.
const MISSES_MAX: u32 = 8;

/// The logs that a thread of this process is finishing, so that the others wait and do not copy them too.
static FINISHING: (Mutex<Vec<PathBuf>>, Condvar) = (Mutex::new(Vec::new()), Condvar::new());

pub fn replace(paths: &Paths, plan: &Replacement) -> Result<bool> {
    ensure!(plan.records.iter().all(|(_, record)| is_record(record.as_bytes())), "A record is one line.");
    ensure!(encode_header(&plan.new_log_id)?.len() as u64 <= HEADER_BYTES_MAX, "The log's new id is too long.");
    let is_expected = |log: &Log| log.id == plan.log_id && log.commit.is_some_and(|last| last.last == plan.head);
    if with_log(paths, |log| Ok(is_expected(&log)))? != Some(true) {
        return Ok(false);
    }
    let seal = Seal { head: plan.head, plan: token(), next: String::new() };
    let path = paths.plan(&plan.log_id, &seal.plan);
    stage(&paths.values, &serde_json::to_vec(plan)?, true, |staged| fs::rename(staged, &path))?;
    if_present(sync_folder(&paths.values))?;
    let is_sealed = match open_to_append(&paths.log)? {
        Some(file) => {
            Log::of(&file).and_then(|log| Ok(is_expected(&log) && log.seal.is_none() && append(&log, &seal)?))?
        }
        None => false,
    };
    if is_sealed {
        finish(paths)?;
        tidy(paths)?;
    } else {
        if_present(fs::remove_file(path))?;
    }
    Ok(is_sealed)
}

/// Calls `look` with the log, if there is one, after finishing any replacement that has begun.
pub fn with_log<T>(paths: &Paths, look: impl FnOnce(Log) -> Result<T>) -> Result<Option<T>> {
    while let Some(file) = if_present(File::open(&paths.log))? {
        let log = Log::of(&file)?;
        if log.seal.is_none() {
            return look(log).map(Some);
        }
        finish(paths)?;
    }
    Ok(None)
}

/// `None` if the log is not sealed, or its plan is lost or damaged.
pub fn read_plan(paths: &Paths, log: &Log) -> Result<Option<Replacement>> {
    let Some(seal) = &log.seal else { return Ok(None) };
    Ok(if_present(fs::read(paths.plan(&log.id, &seal.plan)))?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

pub fn finish(paths: &Paths) -> Result<()> {
    let _turn = Turn::wait(&paths.log);
    let (mut misses, mut has_worked) = (0, false);
    while let Some(file) = open_to_append(&paths.log)? {
        let log = Log::of(&file)?;
        let Some(seal) = &log.seal else { break };
        has_worked = true;
        let is_prepared = !seal.next.is_empty() && paths.next(&log.id, &seal.next).exists();
        match if is_prepared { publish(paths, &log, seal) } else { prepare(paths, &log, seal) } {
            Err(error) if is_missing(&error) && misses < MISSES_MAX => misses += 1,
            outcome => outcome?,
        }
    }
    // A sweep makes the puts that are under way start again, so those who only waited make none.
    if has_worked { tidy(paths) } else { Ok(()) }
}

fn tidy(paths: &Paths) -> Result<()> {
    sync_folder(&paths.folder)?;
    sweep(paths)
}

fn is_missing(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::NotFound)
}

/// It leaves the log's time as it is. False if another writer came first.
fn append(log: &Log, seal: &Seal) -> Result<bool> {
    let seq = log.tail().head + 1;
    let lines = BatchLines { seq, records: &[seal.encode(seq)], card: None, time: log.time(), is_lost: false };
    log.has_won(log.write(&lines)?)
}

/// Whether the sealed file still has the log's name, and nothing that counts has been added to it.
fn is_current(paths: &Paths, log: &Log) -> Result<bool> {
    let file = File::open(&paths.log)?;
    let now = Log::of(&file)?;
    let last = |log: &Log| log.commit.map(|commit| (commit.seq, commit.nonce));
    Ok(now.id == log.id && last(&now) == last(log))
}

/// Makes a successor, and offers it in a second seal. Of all that are offered at one `seq`, only the first counts.
fn prepare(paths: &Paths, log: &Log, seal: &Seal) -> Result<()> {
    let (plan, offer) = (read_plan(paths, log)?, Seal { next: token(), ..seal.clone() });
    let path = paths.next(&log.id, &offer.next);
    private::create_folder(&paths.values)?;
    let file = private::file_options().write(true).create_new(true).open(&path)?;
    let write_and_offer = || -> Result<bool> {
        let mut successor = Successor::begin(&file, log, seal.head, plan.as_ref())?;
        while successor.write_page()? {
            if !is_current(paths, log)? {
                return Ok(false);
            }
        }
        file.sync_data()?;
        plan.iter().try_for_each(|plan| link_values(paths, plan))?;
        sync_folder(&paths.values)?;
        Ok(is_current(paths, log)? && append(log, &offer)?)
    };
    let is_chosen = write_and_offer();
    if !matches!(is_chosen, Ok(true)) {
        if_present(fs::remove_file(&path))?;
    }
    is_chosen.map(drop)
}

fn link_values(paths: &Paths, plan: &Replacement) -> Result<()> {
    let (old, kept) = (value_prefix(&plan.log_id), plan.keep.iter().map(String::as_str).collect::<HashSet<_>>());
    for entry in entries(&paths.values)? {
        let file_name = entry.file_name();
        let Some(name) = file_name.to_str().and_then(|name| kept.get(name.strip_prefix(&old)?)) else { continue };
        let (from, to) = (entry.path(), paths.value(&plan.new_log_id, name));
        if_present(match fs::hard_link(&from, &to) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            Err(error) if lacks_links(&error) => {
                fs::read(from).and_then(|bytes| stage(&paths.values, &bytes, true, |staged| fs::rename(staged, &to)))
            }
            outcome => outcome,
        })?;
    }
    Ok(())
}

/// The old values go first, so that no crash leaves them beside a log that looks finished.
fn publish(paths: &Paths, log: &Log, seal: &Seal) -> Result<()> {
    let (plan, next) = (paths.plan(&log.id, &seal.plan), paths.next(&log.id, &seal.next));
    let prefix = value_prefix(&Log::of(&File::open(&next)?)?.id);
    log.file.file.sync_data()?;
    let files = entries(&paths.values)?;
    if !is_current(paths, log)? {
        return Ok(());
    }
    for entry in files.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())) {
        if ![&plan, &next].contains(&&entry.path()) {
            if_present(fs::remove_file(entry.path()))?;
        }
    }
    sync_folder(&paths.values)?;
    if is_current(paths, log)? {
        fs::rename(next, &paths.log)?;
    }
    Ok(())
}

struct Turn<'a>(&'a Path);

impl<'a> Turn<'a> {
    fn wait(log: &'a Path) -> Self {
        let busy = FINISHING.1.wait_while(super::lock(&FINISHING.0), |busy| busy.iter().any(|path| path == log));
        busy.unwrap_or_else(PoisonError::into_inner).push(log.into());
        Self(log)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        super::lock(&FINISHING.0).retain(|path| path != self.0);
        FINISHING.1.notify_all();
    }
}
