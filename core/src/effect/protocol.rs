//! The effects and their replies.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::model::address::Address;
use crate::model::request::{Blob, Request};

/// Chosen by the driver for each command. Everything that the command causes carries it.
pub type OperationId = u32;
/// Chosen by the driver for each open session, in the command that opens it.
pub type HandleId = u32;
/// Chosen by the core for each effect, and handed back with the reply.
pub type EffectId = u32;

/// What the core asks of the driver, or tells it. Effects that are open together may run together.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Output {
    /// Perform `effect` with the operation's store, authority and callbacks, then resume with the reply.
    /// With `scratch`, the store is instead one in memory that is private to the operation's handle.
    Effect { operation: OperationId, id: EffectId, scratch: bool, effect: Effect },
    /// Something that the caller may listen for: a JSON object with a `type`. It takes no reply.
    Event { operation: OperationId, json: String },
    /// The operation's result. Work that it left in the background may go on.
    Done { operation: OperationId, json: String, request: Option<Request> },
    /// The operation's failure.
    Failed { operation: OperationId, error: Error },
    /// The last output of every operation: its background work has ended, and the driver may forget it.
    Settled { operation: OperationId },
}

/// One piece of work that needs the outside world. Any of them may be answered with [`Reply::Failed`].
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Effect {
    /// Read up to `count` records from `from` on, and stop once they pass `max_bytes`; the first is given whatever
    /// its size. Reply: [`Reply::Page`].
    Read { address: Address, from: u64, count: u32, max_bytes: u32 },
    /// Append `records`, all or none, if the log's id is `log_id` and its next `seq` is `seq`. A `seq` of 1 creates
    /// the log. `time` and `card` (when given) are what a listing shows. Reply: [`Reply::Flag`], true if they landed.
    Append { address: Address, log_id: String, seq: u64, records: Vec<String>, time: u64, card: Option<String> },
    /// Read a named value of the log at `address`. Reply: [`Reply::Text`].
    Get { address: Address, name: String },
    /// Write a named value, unless the log's id is not `log_id`. A value that is not `durable` is a cache and need
    /// not be synced. Names match `[a-z0-9-]{1,100}`. Reply: [`Reply::Done`].
    Put { address: Address, log_id: String, name: String, value: String, durable: bool },
    /// List one tenant's sessions, newest first; all of its workspaces if none is named. Reply: [`Reply::Cards`].
    List { tenant: Option<String>, workspace: Option<String>, limit: u32, cursor: Option<String> },
    /// Remove the log and its values. Reply: [`Reply::Flag`], true if there was one.
    Delete { address: Address },
    /// Load `blobs` outside the core, and put each in place of its marker in every later output of this operation.
    /// Reply: [`Reply::Missing`].
    Media { address: Address, blobs: Vec<Blob> },
    /// Give the next bytes of what is being imported. Reply: [`Reply::Bytes`].
    Input,
    /// Take the next text of an export. Reply: [`Reply::Done`], once there is room for more.
    Output { text: String },
    /// Call one of the caller's functions with the JSON `args`, and with `request` if there is one. The driver
    /// enforces `timeout_ms` and the caller's abort signal. Reply: as each [`Callback`] says.
    Call { callback: Callback, args: String, request: Option<Request>, timeout_ms: Option<u32> },
}

/// The caller's functions. Unless stated, the reply is [`Reply::Text`]: the JSON of the returned value, if any.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Callback {
    /// `send`'s function, given the request. The reply is [`Reply::Text`] or [`Reply::Stream`].
    Model,
    /// The `summarize` setting, given the request. Answered like `Model`; plain text is a JSON string.
    Summarize,
    /// The next piece of the stream that effect `args.stream` opened: [`Reply::Text`] with an SDK's event as JSON,
    /// or [`Reply::Bytes`] with part of a response's body. Either is `None` at the end.
    ///
    /// With no `args.stream` it is a timer: nothing comes, so the reply is the failure of its `timeout_ms`.
    Stream,
    /// The `run` of the tool `args.name`, given `args.input` and `args.id`.
    Tool,
    /// The `needsApproval` function of the tool `args.name`, given `args.input` and `args.id`.
    ///
    /// With `args.validate` it is that tool's validator instead, which only a driver that declared one is asked for.
    /// It answers `{ issues: [{ path?, message }] }`, or `{ value? }` with the input that the tool is to get.
    NeedsApproval,
    /// The `policy` setting, given the call in `args`.
    ///
    /// With `args.secrets` it is the `secrets` function instead, which only a driver that declared one is asked for,
    /// and which no abort ends. For a list of texts it answers the list of what they become. If that takes time it may
    /// answer any other value, and is then asked for the list with that value as `args.secrets`.
    Policy,
    /// The `beforeCompact` setting, given `args`.
    BeforeCompact,
    /// The `countTokens` setting, given the request.
    CountTokens,
    /// The old store's `load`, given the address in `args`.
    LegacyLoad,
    /// The old store's `save`, given `args.address` and `args.messages`, which are in `args.dialect`.
    LegacySave,
}

/// The outcome of an effect.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reply {
    /// Nothing to tell.
    Done,
    /// Yes or no.
    Flag(bool),
    /// Records, or `None` if there is no such log.
    Page(Option<Page>),
    /// A value, or `None` if there is none.
    Text(Option<String>),
    /// Bytes, or `None` at the end of the input.
    Bytes(#[serde(with = "serde_bytes")] Option<Vec<u8>>),
    /// One page of a listing.
    Cards(Cards),
    /// The `sha256` of each blob that could not be loaded whole and unchanged.
    Missing(Vec<String>),
    /// The answer is a stream or a response's body. The driver keeps it under this effect's id until it ends or the
    /// operation settles.
    Stream,
    /// The effect failed.
    Failed(Failure),
}

/// A run of records from one log.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    /// The id that the log was created with, or that its last replacement gave it.
    pub log_id: String,
    /// The `seq` of the log's last record.
    pub head: u64,
    /// The records from the requested `seq` on, with no gap. One that the store has lost is an empty text.
    pub records: Vec<String>,
    /// Damage that only the store can see, such as a torn batch, in words.
    pub damage: Vec<String>,
}

impl Page {
    /// The part of a `log_id` that no redaction changes. It is the `logId` that `open` gives.
    pub fn lasting_id(log_id: &str) -> &str {
        log_id.split('-').next().unwrap_or_default()
    }

    pub(crate) fn id_after_replacing(lasting_id: &str, suffix: &str) -> String {
        format!("{lasting_id}-{suffix}")
    }
}

/// One page of a listing.
#[derive(Debug, Serialize, Deserialize)]
pub struct Cards {
    /// The sessions.
    pub cards: Vec<Card>,
    /// Where the next page starts, if there is one.
    pub cursor: Option<String>,
}

/// What a store keeps of a session for listings.
#[derive(Debug, Serialize, Deserialize)]
pub struct Card {
    /// The last `card` that was appended. It holds the address.
    pub card: String,
    /// The `time` of the last append.
    pub time: u64,
}

/// Why an effect has no answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Failure {
    /// What ended it.
    pub kind: FailureKind,
    /// The error's own words.
    pub message: String,
    /// For a provider's error, JSON with whichever of `status`, `code`, `body` and `headers` are known.
    pub details: Option<String>,
}

/// What ended an effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum FailureKind {
    /// The callback threw.
    Error,
    /// `timeout_ms` passed.
    Timeout,
    /// The caller aborted, or closed the session.
    Aborted,
}

/// The sizes that a store declares. The core splits what is larger.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct StoreLimits {
    /// One record or value, in bytes of UTF-8. At least 16,384.
    pub value_bytes: u32,
}

impl Default for StoreLimits {
    fn default() -> Self {
        Self { value_bytes: 64 << 20 }
    }
}
