//! The stores of the `turnlog` binary. They share their file layout and SQL schema with the npm package.

mod file;
mod listing;
mod memory;
mod postgres;
pub mod private;
mod request;
mod sql;
mod sqlite;

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use turnlog_core::protocol::{Effect, Failure, FailureKind, Reply};
use turnlog_core::{Code, Error};

use crate::listing::{FOREIGN_CURSOR, Place};
use crate::request::Request;

/// Where sessions are kept. Clones share their connections. It needs a Tokio runtime.
#[derive(Clone)]
pub struct Store(Backend);

#[derive(Clone)]
enum Backend {
    Memory(Arc<memory::Memory>),
    Files(Arc<file::Files>),
    Sqlite(Arc<sqlite::Sqlite>),
    Postgres(postgres::Postgres),
}

impl Store {
    /// Opens `sqlite:PATH`, `file:DIR` or `postgres://…`, and creates what is missing.
    pub async fn open(spec: &str) -> Result<Self, Error> {
        let backend = match spec.split_once(':') {
            Some(("sqlite", path)) if !path.is_empty() => {
                let path = Path::new(path).to_owned();
                blocking(move || sqlite::Sqlite::open(&path)).await.map(Arc::new).map(Backend::Sqlite)
            }
            Some(("file", path)) if !path.is_empty() => {
                file::Files::open(Path::new(path)).map(Arc::new).map(Backend::Files)
            }
            Some(("postgres" | "postgresql", _)) => postgres::Postgres::open(spec).await.map(Backend::Postgres),
            // The text is not repeated, as it may hold a password.
            _ => return Err(Error::new(Code::InvalidArgument, "A store is sqlite:PATH, file:DIR or postgres://….")),
        };
        backend.map(Self).map_err(|error| match error.downcast_ref::<Error>() {
            Some(typed) => typed.clone(),
            None => Error::new(Code::StoreFailed, format!("The store could not be opened: {}", describe(&error))),
        })
    }

    /// A store that lasts as long as its clones.
    pub fn memory() -> Self {
        Self(Backend::Memory(Arc::default()))
    }

    /// Refuses a cursor that this store cannot have given. In a listing, that would pass for the store's own failure.
    pub fn check_cursor(&self, cursor: &str) -> Result<(), Error> {
        let is_sql = matches!(self.0, Backend::Sqlite(_) | Backend::Postgres(_));
        match Place::parse(cursor) {
            Ok(place) if !is_sql || sql::row_id(&place).is_ok() => Ok(()),
            _ => Err(Error::new(Code::InvalidArgument, FOREIGN_CURSOR)),
        }
    }

    /// Performs a storage effect. An error, and any other kind of effect, gives [`Reply::Failed`].
    pub async fn perform(&self, effect: Effect) -> Reply {
        self.try_perform(effect).await.unwrap_or_else(|error| {
            Reply::Failed(Failure { kind: FailureKind::Error, message: describe(&error), details: None })
        })
    }

    async fn try_perform(&self, effect: Effect) -> Result<Reply> {
        let request = Request::try_from(effect)?;
        match &self.0 {
            Backend::Memory(memory) => Ok(memory.perform(request)),
            Backend::Files(files) => files.perform(request).await,
            Backend::Sqlite(sqlite) => sqlite.perform(request).await,
            Backend::Postgres(postgres) => postgres.perform(request).await,
        }
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// The error and its causes, without those that an outer one already quotes.
fn describe(error: &anyhow::Error) -> String {
    let mut text = error.to_string();
    for cause in error.chain().skip(1).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
