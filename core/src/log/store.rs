//! The store's callbacks as typed calls, with values split to its limit.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::seal::is_intact;
use crate::effect::{Effect, Failure, Io, Page, Reply, StoreCall, StoreLimits};
use crate::error::{Code, Error, Result};
use crate::json::{Json, floor_boundary};
use crate::media::{BlobReader, chunk_name};
use crate::model::address::{Address, AddressInput};

const VALUE_BYTES_MIN: u64 = 16_384;
// The same for every store that can hold it, so that two programs never split one blob in different ways.
const CHUNK_BYTES_MAX: usize = 1_000_000;
// Room for the count that starts a cached value.
const CHUNK_COUNT_BYTES: usize = 16;

/// One address in one store.
#[derive(Debug, Clone)]
pub struct Place {
    pub address: Address,
    pub limits: Limits,
    /// The handle's private memory store, rather than the caller's.
    pub scratch: bool,
}

pub fn failed(action: &str, failure: Failure) -> Error {
    let remedy = "What was acknowledged before is safe, and the call can be made again";
    Error::new(
        Code::StoreFailed,
        format!("The store failed to {action}: {}. {remedy}.", failure.message.trim_end_matches('.')),
    )
}

/// The `limits` that a driver passes on from its store, as a command's option.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeclaredLimits {
    value_bytes: Option<u64>,
    batch_bytes: Option<u64>,
    #[serde(default)]
    store_calls: bool,
    #[serde(default)]
    combined_calls: bool,
}

/// What a store can take.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub value_bytes: u32,
    /// Long records that would take a batch beyond this go ahead of it, in pieces, so that other writers get a turn.
    pub batch_bytes: Option<u64>,
    /// Its driver knows [`StoreCall`].
    pub store_calls: bool,
    /// Its driver knows the calls of `combined.rs`.
    pub combined_calls: bool,
}

impl Limits {
    /// Those of a handle's private store.
    pub fn of_scratch() -> Self {
        let value_bytes = StoreLimits::default().value_bytes;
        Self { value_bytes, batch_bytes: None, store_calls: true, combined_calls: false }
    }
}

/// A driver that declares no limits has no store.
pub fn limits(declared: Option<DeclaredLimits>) -> Result<Limits> {
    let message = "There is no store. Pass one, such as fileStore or memoryStore, or use an ephemeral session.";
    let DeclaredLimits { value_bytes, batch_bytes, store_calls, combined_calls } =
        declared.ok_or_else(|| Error::new(Code::MissingStore, message))?;
    let value_bytes = match value_bytes {
        None => StoreLimits::default().value_bytes,
        Some(bytes @ VALUE_BYTES_MIN..) => bytes.try_into().unwrap_or(u32::MAX),
        Some(_) => {
            let message = format!("The store's limits.valueBytes must be at least {VALUE_BYTES_MIN}.");
            return Err(Error::invalid_argument(message));
        }
    };
    Ok(Limits { value_bytes, batch_bytes, store_calls, combined_calls })
}

/// For a feature that cannot do without one of the optional callbacks.
pub fn lacks(callback: &str, feature: &str) -> Error {
    let message = format!(
        "The store has no `{callback}` callback, which {feature} needs. Add it, or use a built-in store. Nothing was \
         changed."
    );
    Error::new(Code::MissingStore, message)
}

pub fn sha256(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

fn chunks(mut text: &str, bytes: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let chunk = floor_boundary(text, bytes);
        text = &text[chunk.len()..];
        (!chunk.is_empty()).then_some(chunk)
    })
}

impl Place {
    /// From a command's `address` and `limits`.
    pub fn new(address: &AddressInput, declared: Option<DeclaredLimits>) -> Result<Self> {
        Ok(Self { address: address.checked()?, limits: limits(declared)?, scratch: false })
    }

    /// Another address in the same store.
    pub fn at(&self, address: Address) -> Self {
        Self { address, limits: self.limits, scratch: self.scratch }
    }

    /// Stands for all sessions of a tenant, or of one of its workspaces, in a [`call`](Self::call).
    pub fn of_scope(tenant: Option<String>, workspace: Option<String>, limits: Limits) -> Self {
        Self { address: Address { tenant, workspace, thread: String::new() }, limits, scratch: false }
    }

    /// The result of an optional callback. `None` if the store lacks it.
    pub async fn call<T: DeserializeOwned>(&self, io: &Io, action: &str, call: StoreCall) -> Result<Option<T>> {
        if !self.limits.store_calls {
            return Ok(None);
        }
        let Reply::Text(result) = self.perform(io, action, call.into_effect(self.address.clone())?).await? else {
            return Err(failed(action, Failure::unexpected_reply()));
        };
        let result = result.map(|text| Json::parse(text)?.decode()).transpose();
        result.map_err(|error| {
            failed(action, Failure::new(&format!("its result has the wrong shape. {}", error.message)))
        })
    }

    /// Ends a command that has deleted or replaced something, however many sessions that was.
    pub async fn purge(&self, io: &Io) -> Result<()> {
        self.call::<Json>(io, "clear its files of erased text", StoreCall::Purge {}).await.map(drop)
    }

    pub async fn perform(&self, io: &Io, action: &str, effect: Effect) -> Result<Reply> {
        io.with_scratch(self.scratch).perform(effect).await.map_err(|failure| failed(action, failure))
    }

    pub async fn read(&self, io: &Io, from: u64, count: u32, max_bytes: u32) -> Result<Option<Page>> {
        match self.perform(io, "read", Effect::Read { address: self.address.clone(), from, count, max_bytes }).await? {
            Reply::Page(mut page) => {
                if let (Some(page), Some(horizon)) = (&mut page, io.horizon) {
                    page.head = page.head.min(horizon);
                    page.records.truncate((page.head + 1).saturating_sub(from).min(count.into()) as usize);
                }
                Ok(page)
            }
            _ => Err(failed("read", Failure::unexpected_reply())),
        }
    }

    pub async fn delete(&self, io: &Io) -> Result<bool> {
        let reply = self.perform(io, "delete", Effect::Delete { address: self.address.clone() }).await?;
        Ok(matches!(reply, Reply::Flag(true)))
    }

    pub async fn get(&self, io: &Io, name: String) -> Result<Option<String>> {
        match self.perform(io, "get a value", Effect::Get { address: self.address.clone(), name }).await? {
            Reply::Text(value) => Ok(value),
            _ => Err(failed("get a value", Failure::unexpected_reply())),
        }
    }

    pub async fn put(&self, io: &Io, log_id: &str, name: String, value: String, durable: bool) -> Result<()> {
        let effect = Effect::Put { address: self.address.clone(), log_id: log_id.into(), name, value, durable };
        self.perform(io, "put a value", effect).await.map(drop)
    }

    /// The most that one value should hold.
    pub fn chunk_bytes(&self) -> usize {
        CHUNK_BYTES_MAX.min(self.limits.value_bytes as usize)
    }

    /// Makes `text` durable, and gives its SHA-256.
    pub async fn put_blob(&self, io: &Io, log_id: &str, text: &str) -> Result<String> {
        let sha256 = sha256(text);
        for (index, chunk) in chunks(text, self.chunk_bytes()).enumerate() {
            self.put(io, log_id, chunk_name(&sha256, index), chunk.into(), true).await?;
        }
        Ok(sha256)
    }

    /// `None` unless it is there, whole and unchanged.
    pub async fn get_blob(&self, io: &Io, sha256: &str, bytes: u64) -> Result<Option<String>> {
        let mut reader = BlobReader::of_any_text(sha256, bytes);
        // Growing by doubling would leave wasm memory, which never shrinks, at three times the blob.
        let mut text = String::with_capacity(bytes.min(2 * crate::limits::MESSAGE_BYTES_MAX as u64) as usize);
        while let Some(name) = reader.next_name() {
            let chunk = self.get(io, name).await?.unwrap_or_default();
            reader.accept(chunk.as_bytes());
            text.push_str(&chunk);
        }
        Ok(reader.is_intact().then_some(text))
    }

    /// The most that a cached value may have, if it is to be stored in one piece.
    pub fn cached_bytes(&self) -> usize {
        self.chunk_bytes() - CHUNK_COUNT_BYTES
    }

    /// Saves a sealed value that can be computed again, if the store will have it.
    pub async fn put_cached(&self, io: &Io, log_id: &str, name: &str, text: &str) {
        let parts: Vec<_> = chunks(text, self.cached_bytes()).collect();
        for (index, part) in parts.iter().enumerate().rev() {
            let (name, value) = match index {
                0 if parts.len() == 1 => (name.to_owned(), (*part).to_owned()),
                0 => (name.to_owned(), format!("{} {part}", parts.len())),
                _ => (format!("{name}-part-{index}"), (*part).to_owned()),
            };
            if self.put(io, log_id, name, value, false).await.is_err() {
                return;
            }
        }
    }

    /// `None` if it is missing, damaged, half written, or the store fails.
    pub async fn get_cached(&self, io: &Io, name: &str) -> Option<Json> {
        let mut text = self.get(io, name.into()).await.ok()??;
        if !text.starts_with('{') {
            let (count, first) = text.split_once(' ')?;
            let count: u16 = count.parse().ok()?;
            text = first.into();
            for index in 1..count {
                text.push_str(&self.get(io, format!("{name}-part-{index}")).await.ok()??);
            }
        }
        is_intact(&text).then(|| Json::trusted(text))
    }
}
