//! Clears the database and its WAL of text that no row holds any more.
//!
//! `secure_delete` is not enough: when SQLite moves a row to another page it may leave a copy in the first, and other
//! programs write without it. `VACUUM` is enough, but keeps every writer waiting while it writes the whole file three
//! times. So the unused bytes are found by reading the file once, and are overwritten where they lie.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use rusqlite::{Connection, Transaction, TransactionBehavior};
use tokio::sync::{Mutex, RwLock, RwLockReadGuard};
use tokio::task::spawn_blocking;

use super::main_file::MainFile;
use super::unused::{Layout, leftovers};
use super::{connect, search};

/// How long another connection's transaction is waited for, and for how much of that at a time writers wait too.
const WAIT_MAX: Duration = Duration::from_secs(10);
const ATTEMPT: Duration = Duration::from_millis(50);
/// However many erasures are asked for, writers have this many times as long as those take.
const REST_FACTOR: u32 = 3;

#[derive(Clone)]
pub struct Purger {
    path: PathBuf,
    /// SQLite's lock is not fair, so a busy writer of this process would never let a purge have it.
    turns: Arc<RwLock<()>>,
    last: Arc<Mutex<Option<Run>>>,
}

struct Run {
    began: Instant,
    rests_until: Instant,
}

impl Purger {
    pub fn new(path: &Path) -> Self {
        Self { path: path.into(), turns: Arc::default(), last: Arc::default() }
    }

    /// To hold during a write.
    pub async fn writers_turn(&self) -> RwLockReadGuard<'_, ()> {
        self.turns.read().await
    }

    /// One run serves all who asked before it began.
    pub async fn purge(&self) -> Result<()> {
        let (asked, purger) = (Instant::now(), self.clone());
        let mut last = self.last.clone().lock_owned().await;
        if last.as_ref().is_some_and(|run| run.began > asked) {
            return Ok(());
        }
        let run = spawn_blocking(move || {
            sleep(last.as_ref().map_or(Duration::ZERO, |run| run.rests_until.duration_since(Instant::now())));
            let began = Instant::now();
            let stall = purger.run()?;
            *last = Some(Run { began, rests_until: Instant::now() + stall * REST_FACTOR });
            Ok(())
        });
        run.await?.map_err(|cause: anyhow::Error| {
            anyhow!(
                "The erased text may still be in SQLite's files ({cause}). Remove the cause, and run the erasure again."
            )
        })
    }

    /// Gives how long writers had to wait. The connections are new, so that they have no old page in their caches.
    fn run(&self) -> Result<Duration> {
        let (locker, checkpointer) = (connect(&self.path)?, connect(&self.path)?);
        locker.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        checkpointer.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")?;
        let sweeping = self.until(|| Ok(search::sweep(&locker).map(|()| true)?))?;
        read_ahead(&locker)?;
        checkpoint(&checkpointer, "PASSIVE")?;
        checkpointer.busy_timeout(ATTEMPT)?;
        Ok(sweeping
            + self.until(|| overwrite(&locker, &checkpointer))?
            + self.until(|| checkpoint(&checkpointer, "TRUNCATE"))?)
    }

    /// Gives how long the attempt that succeeded took.
    fn until(&self, attempt: impl Fn() -> Result<bool>) -> Result<Duration> {
        let deadline = Instant::now() + WAIT_MAX;
        loop {
            let turn = self.turns.blocking_write();
            let began = Instant::now();
            if attempt()? {
                return Ok(began.elapsed());
            }
            drop(turn);
            ensure!(Instant::now() < deadline, "another connection keeps a transaction open");
            sleep(ATTEMPT * REST_FACTOR);
        }
    }
}

/// Waits for the disk while writers need not.
fn read_ahead(connection: &Connection) -> Result<()> {
    let (file, mut chunk) = (MainFile::of(connection)?, vec![0; 1 << 16]);
    // The file's end is an error too. Any other comes up again.
    (0..).step_by(chunk.len()).find(|offset| file.read(*offset, &mut chunk).is_err());
    Ok(())
}

/// Whether the database file now holds all that the WAL does.
fn checkpoint(connection: &Connection, mode: &str) -> Result<bool> {
    let (busy, frames, copied): (bool, i64, i64) =
        connection.query_row(&format!("PRAGMA wal_checkpoint({mode})"), [], |row| row.try_into())?;
    Ok(!busy && frames == copied)
}

/// False if a reader still needs an earlier state of the database.
fn overwrite(locker: &Connection, checkpointer: &Connection) -> Result<bool> {
    // With the write lock held and the WAL copied, nobody else changes the file, and all readers see it as it is.
    let transaction = Transaction::new_unchecked(locker, TransactionBehavior::Immediate)?;
    let deadline = Instant::now() + ATTEMPT;
    while !checkpoint(checkpointer, "PASSIVE")? {
        if Instant::now() > deadline {
            return Ok(false);
        }
        sleep(Duration::from_millis(1));
    }
    let (file, layout) = (MainFile::of(locker)?, layout(locker)?);
    let Ok(ranges) = leftovers(&layout, |offset, bytes| file.read(offset, bytes)) else {
        drop(transaction);
        locker.execute_batch("VACUUM")?;
        return Ok(true);
    };
    let zeros = vec![0; layout.page_bytes];
    for range in ranges {
        file.write(range.start, &zeros[..(range.end - range.start) as usize])?;
    }
    file.sync()?;
    // Any commit makes the other connections drop their cached pages, from which they would write the text back.
    locker.pragma_update(None, "user_version", pragma(locker, "user_version")?)?;
    transaction.commit()?;
    Ok(true)
}

fn layout(connection: &Connection) -> Result<Layout> {
    let mut select = connection.prepare("SELECT 1 UNION ALL SELECT rootpage FROM sqlite_schema WHERE rootpage > 0")?;
    let roots = select.query_map([], |row| Ok(row.get::<_, u32>(0)? as usize))?.collect::<Result<_, _>>()?;
    let (page_bytes, pages) = (pragma(connection, "page_size")?, pragma(connection, "page_count")?);
    Ok(Layout { page_bytes: page_bytes.try_into()?, pages: pages.try_into()?, roots })
}

fn pragma(connection: &Connection, name: &str) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, name, |row| row.get(0))
}
