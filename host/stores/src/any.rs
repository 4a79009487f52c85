//! A store whose type is chosen at run time, and the storage effects that it performs.

use std::pin::Pin;
use std::sync::Arc;

use turnlog_core::protocol::{Effect, Failure, FailureKind, Replacement, Reply, StoreCall, StoreLimits};
use turnlog_core::{Address, Code, Error};

use crate::contract::Store;
use crate::errors::Unsupported;
use crate::{Batch, BoxError, Listing, Range, Value, describe, search_index};

/// A [`Store`] of any type. Clones share it.
#[derive(Clone)]
pub struct AnyStore(Arc<dyn DynStore>);

impl<S: Store> From<S> for AnyStore {
    fn from(store: S) -> Self {
        Self(Arc::new(store))
    }
}

impl AnyStore {
    /// Opens `sqlite:PATH`, `file:DIR` or `postgres://…`, and creates what is missing. Each needs its feature.
    pub async fn open(spec: &str) -> Result<Self, Error> {
        let message = match spec.split_once(':').filter(|(_, place)| !place.is_empty()) {
            #[cfg(feature = "sqlite")]
            Some(("sqlite", path)) => return crate::SqliteStore::open(path).await.map(Self::from),
            #[cfg(feature = "file")]
            Some(("file", path)) => return crate::FileStore::open(path).map(Self::from),
            #[cfg(feature = "postgres")]
            Some(("postgres" | "postgresql", _)) => return crate::PostgresStore::open(spec).await.map(Self::from),
            Some((kind, _)) if ["sqlite", "file", "postgres", "postgresql"].contains(&kind) => {
                format!("This build has no {kind} store. Turn on its feature of the crate turnlog.")
            }
            // The text is not repeated, as it may hold a password.
            _ => "A store is sqlite:PATH, file:DIR or postgres://….".into(),
        };
        Err(Error::new(Code::InvalidArgument, message))
    }

    /// A new, empty [`MemoryStore`](crate::MemoryStore).
    pub fn memory() -> Self {
        crate::MemoryStore::new().into()
    }

    /// As [`Store::limits`].
    pub fn limits(&self) -> StoreLimits {
        self.0.limits()
    }

    /// As [`Store::check_cursor`].
    pub fn check_cursor(&self, cursor: &str) -> Result<(), Error> {
        self.0.check_cursor(cursor)
    }

    /// For the binary's server: this store, with all its effects going to `perform`.
    #[doc(hidden)]
    pub fn intercepted<F: Future<Output = Reply> + Send + 'static>(
        &self,
        perform: impl Fn(Effect) -> F + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(Intercepted { inner: self.clone(), perform: Box::new(move |effect| Box::pin(perform(effect))) }))
    }

    /// Performs a storage effect of the core's. An error, and any other kind of effect, gives [`Reply::Failed`].
    pub async fn perform(&self, effect: Effect) -> Reply {
        self.0.perform(effect).await.unwrap_or_else(|error| {
            Reply::Failed(Failure { kind: FailureKind::Error, message: describe(&*error), details: None })
        })
    }
}

/// [`Store`] in a form that can stand behind a pointer.
trait DynStore: Send + Sync {
    fn perform(&self, effect: Effect) -> Pin<Box<dyn Future<Output = Result<Reply, BoxError>> + Send + '_>>;
    fn limits(&self) -> StoreLimits;
    fn check_cursor(&self, cursor: &str) -> Result<(), Error>;
}

impl<S: Store> DynStore for S {
    fn perform(&self, effect: Effect) -> Pin<Box<dyn Future<Output = Result<Reply, BoxError>> + Send + '_>> {
        Box::pin(perform(self, effect))
    }

    fn limits(&self) -> StoreLimits {
        Store::limits(self)
    }

    fn check_cursor(&self, cursor: &str) -> Result<(), Error> {
        Store::check_cursor(self, cursor)
    }
}

type Performing = Pin<Box<dyn Future<Output = Reply> + Send>>;

struct Intercepted {
    inner: AnyStore,
    perform: Box<dyn Fn(Effect) -> Performing + Send + Sync>,
}

impl DynStore for Intercepted {
    fn perform(&self, effect: Effect) -> Pin<Box<dyn Future<Output = Result<Reply, BoxError>> + Send + '_>> {
        Box::pin(async { Ok((self.perform)(effect).await) })
    }

    fn limits(&self) -> StoreLimits {
        self.inner.limits()
    }

    fn check_cursor(&self, cursor: &str) -> Result<(), Error> {
        self.inner.check_cursor(cursor)
    }
}

/// An effect may come from a sandbox, so it is checked here, once for all stores.
async fn perform(store: &impl Store, effect: Effect) -> Result<Reply, BoxError> {
    Ok(match effect {
        Effect::Read { address, from, count, max_bytes } => {
            Reply::Page(store.read(Range { address, from: from.max(1), count, max_bytes }).await?)
        }
        Effect::Append { address, log_id, seq, records, time, card } => {
            let records = checked_records(records)?;
            Reply::Flag(store.append(Batch { address, log_id, seq, records, time, card }).await?)
        }
        Effect::Get { address, name } => Reply::Text(match StoreCall::from_name(&name).transpose()? {
            Some(optional) => match call(store, address, optional).await {
                Err(error) if error.is::<Unsupported>() => None,
                result => Some(result?),
            },
            None => store.get(address, checked_name(name)?).await?,
        }),
        Effect::Put { address, log_id, name, value, durable } => {
            store.put(Value { address, log_id, name: checked_name(name)?, text: value, durable }).await?;
            Reply::Done
        }
        Effect::List { tenant, workspace, limit, cursor } => {
            let cursor = cursor.filter(|cursor| !cursor.is_empty());
            Reply::Cards(store.list(Listing { tenant, workspace, limit, cursor }).await?)
        }
        Effect::Delete { address } => Reply::Flag(store.delete(address).await?),
        _ => return Err("A store performs storage effects only.".into()),
    })
}

/// The JSON of an optional method's result.
async fn call(store: &impl Store, address: Address, call: StoreCall) -> Result<String, BoxError> {
    Ok(match call {
        StoreCall::Replace(replacement) => {
            serde_json::to_string(&store.replace(address, checked_replacement(replacement)?).await?)?
        }
        StoreCall::Purge {} => serde_json::to_string(&store.purge().await?)?,
        StoreCall::Tenants {} => serde_json::to_string(&store.tenants().await?)?,
        StoreCall::SetCard(change) => serde_json::to_string(&store.set_card(address, change).await?)?,
        other => search_index::call(store.search_index().ok_or(Unsupported)?, address, other).await?,
    })
}

fn checked_records(records: Vec<String>) -> Result<Vec<String>, &'static str> {
    (!records.is_empty() && records.iter().all(|record| is_line(record)))
        .then_some(records)
        .ok_or("A batch is one or more lines.")
}

fn is_line(record: &str) -> bool {
    !record.is_empty() && memchr::memchr(b'\n', record.as_bytes()).is_none()
}

fn checked_replacement(mut replacement: Replacement) -> Result<Replacement, &'static str> {
    replacement.keep = replacement.keep.into_iter().map(checked_name).collect::<Result<_, _>>()?;
    let Replacement { head, records, .. } = &replacement;
    let fits = |(seq, record): &(u64, String)| (1..=head.saturating_add(1)).contains(seq) && is_line(record);
    let is_sound = records.iter().all(fits) && records.is_sorted_by(|a, b| a.0 < b.0);
    is_sound.then_some(replacement).ok_or("A replacement has lines for seqs of its log, in order.")
}

/// A value's name may become a file's.
fn checked_name(name: String) -> Result<String, &'static str> {
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    (is_plain && (1..=100).contains(&name.len())).then_some(name).ok_or("A value's name must match [a-z0-9-]{1,100}.")
}
