//! One `.jsonl` file for each session, shared by any number of processes with no lock between them.

mod disk;
mod frame;
mod log;
mod names;
mod scanner;

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::sync::Semaphore;
use turnlog_core::protocol::{Cards, Page, Reply};

use self::disk::{entries, if_present, stage, write_new};
use self::frame::{Frame, encode_log};
use self::log::Log;
use self::names::{LOG_SUFFIX, Paths, WORKSPACE_PREFIX, scope_folder, value_prefix};
use self::scanner::Scanner;
use crate::blocking;
use crate::listing::{Listed, Listing, Place};
use crate::private::sync_folder;
use crate::request::{Batch, Change, Query, Range, Request, Value, text_of};

/// Each holds a descriptor or two, and none is kept between effects.
const EFFECTS_MAX: usize = 64;
const MEMORY_PAGE_BYTES: u64 = 4096;
const WRITE_IN_PROGRESS: Duration = Duration::from_secs(1);

pub struct Files {
    root: PathBuf,
    permits: Semaphore,
    /// The loser of a race leaves its batch in the file. Within one process that can be avoided.
    turns: [Mutex<()>; EFFECTS_MAX],
    hasher: RandomState,
    /// The bytes of each file that a sync failed for.
    unsynced: Mutex<HashMap<PathBuf, (u64, u64)>>,
}

impl Files {
    pub fn open(root: &Path) -> Result<Self> {
        ensure!(root.is_dir() || !root.exists(), "{} is not a folder.", root.display());
        Ok(Self {
            root: std::path::absolute(root)?,
            permits: Semaphore::new(EFFECTS_MAX),
            turns: std::array::from_fn(|_| Mutex::default()),
            hasher: RandomState::new(),
            unsynced: Mutex::default(),
        })
    }

    pub async fn perform(self: &Arc<Self>, request: Request) -> Result<Reply> {
        let _permit = self.permits.acquire().await?;
        let this = Arc::clone(self);
        blocking(move || this.perform_now(request).with_context(|| this.root.display().to_string())).await
    }

    fn perform_now(&self, request: Request) -> Result<Reply> {
        let paths = |address| Paths::new(&self.root, address);
        match &request {
            Request::Query(Query::Read(range)) => self.read(&paths(&range.address), range).map(Reply::Page),
            Request::Query(Query::Get { address, name }) => get(&paths(address), name).map(Reply::Text),
            Request::Query(Query::List(listing)) => self.list(listing).map(Reply::Cards),
            Request::Change(Change::Append(batch)) if batch.seq == 1 => {
                self.create(&paths(&batch.address), batch).map(Reply::Flag)
            }
            Request::Change(Change::Append(batch)) => self.append(&paths(&batch.address), batch).map(Reply::Flag),
            Request::Change(Change::Put(value)) => put(&paths(&value.address), value).map(|()| Reply::Done),
            Request::Change(Change::Delete(address)) => delete(&paths(address)).map(Reply::Flag),
        }
    }

    fn read(&self, paths: &Paths, range: &Range) -> Result<Option<Page>> {
        self.resync(paths)?;
        let Some(file) = if_present(File::open(&paths.log))? else { return Ok(None) };
        let mut pause = Duration::from_millis(1);
        loop {
            let log = Log::new(Scanner::new(&file)?)?;
            // Another writer's batch shows a page of memory at a time, and must not be reported as a torn one.
            let may_be_in_progress = log.file.size > log.end
                && log.file.size.is_multiple_of(MEMORY_PAGE_BYTES)
                && file.metadata()?.modified()?.elapsed().unwrap_or_default().max(pause) < WRITE_IN_PROGRESS;
            if !may_be_in_progress {
                return log.page(range).map(Some);
            }
            std::thread::sleep(pause);
            pause *= 2;
        }
    }

    /// The file gets its name only when its first batch is in it, so no crash leaves half of a new log.
    fn create(&self, paths: &Paths, batch: &Batch) -> Result<bool> {
        if paths.log.exists() {
            return Ok(false);
        }
        let bytes = encode_log(batch)?;
        let created = stage(&paths.values, &bytes, true, |staged| match fs::hard_link(staged, &paths.log) {
            Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::Unsupported) => {
                write_new(&paths.log, &bytes, true)
            }
            outcome => outcome,
        });
        if created.as_ref().is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) {
            return Ok(false);
        }
        created?;
        sync_folder(&paths.folder).inspect_err(|_| self.mark_unsynced(paths, 0, 0))?;
        Ok(true)
    }

    fn append(&self, paths: &Paths, batch: &Batch) -> Result<bool> {
        self.resync(paths)?;
        let Some(file) = if_present(File::options().read(true).append(true).open(&paths.log))? else {
            return Ok(false);
        };
        let turn = lock(&self.turns[self.hasher.hash_one(&paths.log) as usize % EFFECTS_MAX]);
        let log = Log::new(Scanner::new(&file)?)?;
        let Some(last) = log.commit.filter(|last| log.id == batch.log_id && last.last + 1 == batch.seq) else {
            return Ok(false);
        };
        let (bytes, commit) = Frame::of(batch).encode(log.file.size, last.card)?;
        // A second write for the rest could land after another process's batch.
        ensure!(
            (&file).write(&bytes)? == bytes.len(),
            "Only part of a batch fitted in the file. Free some disk space."
        );
        drop(turn);
        let now = Scanner::new(&file)?;
        if now.size != commit.end {
            let winner = now.batches(log.tail()).find(|found| found.as_ref().map_or(true, |found| found.counts()));
            if winner.transpose()?.is_none_or(|winner| winner.commit.nonce != commit.nonce) {
                return Ok(false);
            }
        }
        file.sync_data().inspect_err(|_| self.mark_unsynced(paths, commit.at, now.size))?;
        Ok(true)
    }

    fn mark_unsynced(&self, paths: &Paths, start: u64, end: u64) {
        let mut unsynced = lock(&self.unsynced);
        let range = unsynced.entry(paths.log.clone()).or_insert((start, end));
        *range = (range.0.min(start), range.1.max(end));
    }

    /// After a failed sync the batch can still be read, and would pass for durable. A second sync proves nothing
    /// unless the bytes are written again first.
    fn resync(&self, paths: &Paths) -> Result<()> {
        let mut unsynced = lock(&self.unsynced);
        let Some(&(start, end)) = unsynced.get(&paths.log) else { return Ok(()) };
        if let Some(mut file) = if_present(File::options().read(true).write(true).open(&paths.log))? {
            let bytes = Scanner::new(&file)?.bytes(start, end)?;
            file.seek(SeekFrom::Start(start))?;
            file.write_all(&bytes)?;
            file.sync_data()?;
            sync_folder(&paths.folder)?;
        }
        unsynced.remove(&paths.log);
        Ok(())
    }

    /// Reads the two ends of each of the scope's files, as there is no index that a crash could leave behind them.
    fn list(&self, listing: &Listing) -> Result<Cards> {
        let scope = scope_folder(&self.root, listing.tenant.as_deref(), listing.workspace.as_deref());
        let (mut folders, mut sessions) = (vec![String::new()], Vec::new());
        while let Some(folder) = folders.pop() {
            for entry in entries(&scope.join(&folder))? {
                let id = format!("{folder}{}", entry.file_name().display());
                if entry.file_type()?.is_dir() {
                    folders.extend((folder.is_empty() && id.starts_with(WORKSPACE_PREFIX)).then(|| id + "/"));
                } else if id.ends_with(LOG_SUFFIX) {
                    sessions.extend(listed(&entry.path(), id)?);
                }
            }
        }
        Ok(listing.page_of(sessions))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn listed(path: &Path, id: String) -> Result<Option<Listed>> {
    const START_BYTES: u64 = 64;
    let Some(file) = if_present(File::open(path))? else { return Ok(None) };
    let log = Log::new(Scanner::new(&file)?)?;
    // With no card, it is counted as damaged.
    let Some(commit) = log.commit else {
        let is_ours = frame::resembles_log(&log.file.bytes(0, START_BYTES)?);
        return Ok(is_ours.then(|| Listed { place: Place { time: 0, id }, card: String::new() }));
    };
    Ok(Some(Listed { place: Place { time: commit.time, id }, card: log.card()?.unwrap_or_default() }))
}

fn log_id(paths: &Paths) -> Result<Option<String>> {
    if_present(File::open(&paths.log))?.map(|file| Ok(Log::new(Scanner::new(&file)?)?.id)).transpose()
}

fn get(paths: &Paths, name: &str) -> Result<Option<String>> {
    let Some(log_id) = log_id(paths)? else { return Ok(None) };
    // The npm package writes a small cache over the old one, and ends it with NUL.
    let text = |bytes: Vec<u8>| text_of(&bytes[..memchr::memchr(0, &bytes).unwrap_or(bytes.len())]);
    Ok(if_present(fs::read(paths.value(&log_id, name)))?.map(text))
}

fn put(paths: &Paths, value: &Value) -> Result<()> {
    let is_current = || log_id(paths).map(|log_id| log_id.as_ref() == Some(&value.log_id));
    if !is_current()? {
        return Ok(());
    }
    let path = paths.value(&value.log_id, &value.name);
    stage(&paths.values, value.text.as_bytes(), value.durable, |staged| fs::rename(staged, &path))?;
    if !is_current()? {
        remove_values(paths, [path])?;
    } else if value.durable {
        sync_folder(&paths.values)?;
    }
    Ok(())
}

/// Another process may make the session again as soon as the log is gone, so its values are told from the old ones.
fn delete(paths: &Paths) -> Result<bool> {
    let mut values = entries(&paths.values)?;
    let mut existed = false;
    if let Some(log_id) = log_id(paths)?
        && if_present(fs::remove_file(&paths.log))?.is_some()
    {
        existed = true;
        sync_folder(&paths.folder)?;
        let prefix = value_prefix(&log_id);
        let late = entries(&paths.values)?.into_iter();
        values.extend(late.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())));
    }
    remove_values(paths, values.iter().map(fs::DirEntry::path))?;
    Ok(existed)
}

fn remove_values(paths: &Paths, files: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    for file in files {
        if_present(fs::remove_file(file))?;
    }
    // It fails if a new log has values there already.
    let _ = fs::remove_dir(&paths.values);
    Ok(())
}
