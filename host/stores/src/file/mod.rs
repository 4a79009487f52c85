//! One `.jsonl` file for each session, shared by any number of processes with no lock between them.

mod delete;
mod disk;
mod lines;
mod list;
mod log;
mod names;
mod replace;
mod scanner;
mod seal;
mod successor;
mod values;

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::sync::Semaphore;
use turnlog_core::protocol::{Cards, Page, Replacement};
use turnlog_core::{Address, Error};

use self::disk::{if_present, lacks_links, open_to_append, stage, write_new};
use self::lines::{BatchLines, encode_log};
use self::log::Log;
use self::names::Paths;
use self::scanner::Scanner;
use crate::contract::Store;
use crate::errors::not_opened;
use crate::listing::{Listing, Place};
use crate::private::sync_folder;
use crate::{Batch, BoxError, Range, Value};

/// Bounds the open files: an effect has a few, and closes them when it ends.
const EFFECTS_MAX: usize = 64;
const MEMORY_PAGE_BYTES: u64 = 4096;
const WRITE_IN_PROGRESS: Duration = Duration::from_secs(1);

/// A folder with one file for each session, which any number of processes may share.
#[derive(Clone)]
pub struct FileStore(Arc<Files>);

impl FileStore {
    /// The folder is created with the first session.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self(Arc::new(Files::open(folder.as_ref()).map_err(not_opened)?)))
    }

    /// Runs `work` on a thread that may block.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Files) -> Result<T> + Send + 'static,
    ) -> Result<T, BoxError> {
        let _permit = self.0.permits.acquire().await?;
        let files = self.0.clone();
        Ok(tokio::task::spawn_blocking(move || work(&files).with_context(|| files.root.display().to_string()))
            .await??)
    }
}

impl Store for FileStore {
    async fn read(&self, range: Range) -> Result<Option<Page>, BoxError> {
        self.run(move |files| files.read(&files.paths(&range.address), &range)).await
    }

    async fn append(&self, batch: Batch) -> Result<bool, BoxError> {
        let write = if batch.seq == 1 { Files::create } else { Files::append };
        self.run(move |files| write(files, &files.paths(&batch.address), &batch)).await
    }

    async fn get(&self, address: Address, name: String) -> Result<Option<String>, BoxError> {
        self.run(move |files| values::get(&files.paths(&address), &name)).await
    }

    async fn put(&self, value: Value) -> Result<(), BoxError> {
        self.run(move |files| values::put(&files.paths(&value.address), &value)).await
    }

    async fn list(&self, listing: Listing) -> Result<Cards, BoxError> {
        self.run(move |files| list::list(&files.root, &listing)).await
    }

    async fn delete(&self, address: Address) -> Result<bool, BoxError> {
        self.run(move |files| delete::delete(&files.root, &files.paths(&address))).await
    }

    async fn replace(&self, address: Address, replacement: Replacement) -> Result<bool, BoxError> {
        self.run(move |files| replace::replace(&files.paths(&address), &replacement)).await
    }

    async fn purge(&self) -> Result<(), BoxError> {
        self.run(|files| delete::purge(&files.root)).await
    }

    async fn tenants(&self) -> Result<Vec<Option<String>>, BoxError> {
        self.run(|files| list::tenants(&files.root)).await
    }

    fn check_cursor(&self, cursor: &str) -> Result<(), Error> {
        Place::parse(cursor).map(drop)
    }
}

struct Files {
    root: PathBuf,
    permits: Semaphore,
    /// Appends to one file take turns within this process, because the loser of a race leaves its batch in the file.
    append_locks: [Mutex<()>; EFFECTS_MAX],
    hasher: RandomState,
    /// The bytes of each file that a sync failed for.
    unsynced: Mutex<HashMap<PathBuf, (u64, u64)>>,
}

impl Files {
    fn open(root: &Path) -> Result<Self> {
        ensure!(root.is_dir() || !root.exists(), "{} is not a folder.", root.display());
        Ok(Self {
            root: std::path::absolute(root)?,
            permits: Semaphore::new(EFFECTS_MAX),
            append_locks: std::array::from_fn(|_| Mutex::default()),
            hasher: RandomState::new(),
            unsynced: Mutex::default(),
        })
    }

    fn paths(&self, address: &Address) -> Paths {
        Paths::new(&self.root, address)
    }

    fn read(&self, paths: &Paths, range: &Range) -> Result<Option<Page>> {
        self.resync(paths)?;
        let mut pause = Duration::from_millis(1);
        loop {
            let page = replace::with_log(paths, |log| {
                // Another writer's batch shows a page of memory at a time, and must not be reported as a torn one.
                let may_be_in_progress = log.file.size > log.end
                    && log.file.size.is_multiple_of(MEMORY_PAGE_BYTES)
                    && log.file.file.metadata()?.modified()?.elapsed().unwrap_or_default().max(pause)
                        < WRITE_IN_PROGRESS;
                (!may_be_in_progress).then(|| log.page(range)).transpose()
            })?;
            if !matches!(page, Some(None)) {
                return Ok(page.flatten());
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
            Err(error) if lacks_links(&error) => write_new(&paths.log, &bytes, true),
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
        let Some(file) = open_to_append(&paths.log)? else { return Ok(false) };
        let turn = lock(&self.append_locks[self.hasher.hash_one(&paths.log) as usize % EFFECTS_MAX]);
        let log = Log::of(&file)?;
        if log.seal.is_some() {
            drop(turn);
            replace::finish(paths)?;
            return self.append(paths, batch);
        }
        if log.id != batch.log_id || log.commit.is_none_or(|last| last.last + 1 != batch.seq) {
            return Ok(false);
        }
        let commit = log.write(&BatchLines::of(batch))?;
        drop(turn);
        if !log.has_won(commit)? {
            return Ok(false);
        }
        // Bytes of another writer's may have come before the batch.
        let end = || file.metadata().map_or(commit.end, |metadata| metadata.len());
        file.sync_data().inspect_err(|_| self.mark_unsynced(paths, commit.at, end()))?;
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
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
