//! SQLite in WAL mode: one thread writes, and a few connections read beside it.

mod statements;
mod writer;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use tokio::sync::Semaphore;
use turnlog_core::protocol::Reply;

use crate::request::{Query, Request};
use crate::{blocking, private, sql};

const READERS_MAX: usize = 4;
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);
// Messages fill overflow pages of this size well. With the default, one of 2 KB wastes half of its page.
const PAGE_BYTES: u32 = 2048;

pub struct Sqlite {
    path: PathBuf,
    idle_readers: Mutex<Vec<Connection>>,
    reader_permits: Semaphore,
    writer: writer::Writer,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        // To SQLite an absolute path is never a URI or `:memory:`, which each connection would have one of.
        let path = std::path::absolute(path)?;
        let connection = create(&path).with_context(|| path.display().to_string())?;
        Ok(Self {
            path,
            idle_readers: Mutex::default(),
            reader_permits: Semaphore::new(READERS_MAX),
            writer: writer::Writer::start(connection)?,
        })
    }

    pub async fn perform(self: &Arc<Self>, request: Request) -> Result<Reply> {
        match request {
            Request::Change(change) => self.writer.apply(change).await,
            Request::Query(query) => {
                let _permit = self.reader_permits.acquire().await?;
                let this = Arc::clone(self);
                blocking(move || this.answer(&query)).await
            }
        }
    }

    fn answer(&self, query: &Query) -> Result<Reply> {
        let idle = self.idle_readers().pop();
        let connection = idle.map_or_else(|| connect(&self.path), Ok)?;
        let reply = statements::answer(&connection, query)?;
        self.idle_readers().push(connection);
        Ok(reply)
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
