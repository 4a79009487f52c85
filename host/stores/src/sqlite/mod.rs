//! SQLite in WAL mode: one thread writes, and a few connections read beside it.

mod group_commit;
mod main_file;
mod purge;
mod search;
mod statements;
mod unused;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use turnlog_core::protocol::{CardChange, Cards, Page, Replacement};
use turnlog_core::{Address, Error};

use self::group_commit::GroupCommit;
use self::purge::Purger;
use self::statements::Change;
use crate::contract::{SearchIndex, Store};
use crate::errors::not_opened;
use crate::{Batch, BoxError, Listing, Range, Value, private, sql};

const READERS_MAX: usize = 4;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
// Messages fill overflow pages of this size well. With the default, one of 2 KB wastes half of its page.
const PAGE_BYTES: u32 = 2048;

/// An SQLite file, which any number of processes may share. Clones share their connections.
#[derive(Clone)]
pub struct SqliteStore(Arc<Connections>);

impl SqliteStore {
    /// Opens the file, and creates it and its folders if they are missing.
    pub async fn open(path: impl Into<PathBuf>) -> Result<Self, Error> {
        let path = path.into();
        let opened = async { spawn_blocking(move || Connections::open(&path)).await? };
        Ok(Self(Arc::new(opened.await.map_err(not_opened)?)))
    }

    async fn change(&self, change: Change) -> Result<bool, BoxError> {
        let _turn = self.0.purger.writers_turn().await;
        Ok(self.0.group_commit.apply(change).await?)
    }

    /// Runs `select` in a transaction of its own, on a thread that may block.
    async fn query<T: Send + 'static>(
        &self,
        select: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T, BoxError> {
        let _permit = self.0.reader_permits.acquire().await?;
        let connections = self.0.clone();
        Ok(spawn_blocking(move || connections.query(select)).await??)
    }
}

impl Store for SqliteStore {
    async fn read(&self, range: Range) -> Result<Option<Page>, BoxError> {
        self.query(move |connection| Ok(statements::read(connection, &range)?)).await
    }

    async fn append(&self, batch: Batch) -> Result<bool, BoxError> {
        self.change(Change::Append(batch)).await
    }

    async fn get(&self, address: Address, name: String) -> Result<Option<String>, BoxError> {
        self.query(move |connection| Ok(statements::get(connection, &address, &name)?)).await
    }

    async fn put(&self, value: Value) -> Result<(), BoxError> {
        self.change(Change::Put(value)).await.map(drop)
    }

    async fn list(&self, listing: Listing) -> Result<Cards, BoxError> {
        self.query(move |connection| statements::list(connection, &listing)).await
    }

    async fn delete(&self, address: Address) -> Result<bool, BoxError> {
        self.change(Change::Delete(address)).await
    }

    async fn replace(&self, address: Address, replacement: Replacement) -> Result<bool, BoxError> {
        self.change(Change::Replace(address, replacement)).await
    }

    async fn set_card(&self, address: Address, change: CardChange) -> Result<(), BoxError> {
        self.change(Change::SetCard(address, change)).await.map(drop)
    }

    async fn purge(&self) -> Result<(), BoxError> {
        Ok(self.0.purger.purge().await?)
    }

    async fn tenants(&self) -> Result<Vec<Option<String>>, BoxError> {
        self.query(|connection| Ok(statements::tenants(connection)?)).await
    }

    fn search_index(&self) -> Option<&impl SearchIndex> {
        Some(self)
    }

    fn check_cursor(&self, cursor: &str) -> Result<(), Error> {
        sql::check_cursor(cursor)
    }
}

struct Connections {
    path: PathBuf,
    idle_readers: Mutex<Vec<Connection>>,
    reader_permits: Semaphore,
    group_commit: GroupCommit,
    purger: Purger,
}

impl Connections {
    fn open(path: &Path) -> Result<Self> {
        // SQLite would take a relative path such as `:memory:` or `file:…` for something other than a file's name.
        let path = std::path::absolute(path)?;
        let connection = create(&path).with_context(|| path.display().to_string())?;
        Ok(Self {
            purger: Purger::new(&path),
            path,
            idle_readers: Mutex::default(),
            reader_permits: Semaphore::new(READERS_MAX),
            group_commit: GroupCommit::start(connection)?,
        })
    }

    fn query<T>(&self, select: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.idle_readers().pop();
        let mut connection = idle.map_or_else(|| connect(&self.path), Ok)?;
        let selected = select(&*connection.transaction()?)?;
        self.idle_readers().push(connection);
        Ok(selected)
    }

    fn idle_readers(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle_readers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

fn create(path: &Path) -> Result<Connection> {
    private::create_folder(path.parent().unwrap_or(path))?;
    // SQLite gives its other files the mode of this one.
    match private::file_options().write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error.into()),
        created => drop(created),
    }
    let mut connection = connect(path)?;
    let version = schema_version(&connection)?;
    sql::check_version(version)?;
    connection.pragma_update(None, "page_size", PAGE_BYTES)?;
    enter_wal(&connection)?;
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON")?;
    if version == 0 {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.commit()?;
    }
    Ok(connection)
}

/// 0 if there is no schema yet.
fn schema_version(connection: &Connection) -> rusqlite::Result<i64> {
    if !connection.table_exists(None, "turnlog_schema")? {
        return Ok(0);
    }
    connection.query_row("SELECT coalesce(max(version), 0) FROM turnlog_schema", [], |row| row.get(0))
}

/// When processes race to do this, SQLite refuses one at once instead of waiting.
fn enter_wal(connection: &Connection) -> rusqlite::Result<()> {
    let start = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && start.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(fastrand::u64(1..10)));
            }
            outcome => return outcome,
        }
    }
}
