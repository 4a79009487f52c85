//! One message of the model's context, with what the log knows about it.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::model::message::{Message, PartKind};
use crate::model::usage::{Charge, is_zero};
use crate::model::word::words;

/// A call is named by its place, because providers' ids repeat.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallRef {
    pub seq: u64,
    /// Among the message's parts.
    pub position: usize,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub seq: u64,
    /// Differs whenever anything else here differs, so caches key on it.
    pub key: u64,
    /// As the model is to see it, with masks and clips applied.
    pub message: Message,
    /// The engine wrote this result for that call. It may join and reorder such results as the target likes best.
    pub answers: Option<CallRef>,
    /// The result is an error, even where its dialect cannot say so.
    pub is_error: bool,
    /// Who wrote this response. Without it, sealed parts count as the target's own if the dialect is the same.
    pub origin: Origin,
    /// Something before this message was rewritten after it was made, so reasoning that binds to its prefix is void.
    pub prefix_rewritten: bool,
    /// The provider refused this message's sealed or opaque parts, so they are left out.
    pub set_aside: SetAside,
    /// The turn that it belongs to, or 0 if it is not in the log.
    pub turn: u64,
    /// It has the user's role, but the engine wrote it to tell of sub-agents' results.
    pub is_relayed: bool,
    /// If it is a summary, the messages before it were kept on purpose, and are sent with it.
    pub is_injected: bool,
    /// False only if it holds no media, async call or summary of the provider's, so that a step's passes can skip it.
    pub has_rare_parts: bool,
}

/// What is known of the exchange that produced a response.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Origin {
    pub model: Option<String>,
    /// The backend that can read the response's sealed parts.
    pub issuer: Option<String>,
    /// The hash of the request that it answers.
    pub prefix: Option<u64>,
    pub usage: Option<Usage>,
    /// The requests that were billed on the way to it, beside the last, which `usage` counts.
    pub rounds: Vec<Charge>,
    /// Another entry accounts for `usage`.
    pub is_copy: bool,
    pub stop: Option<Stop>,
    /// The count of the prompt in `usage` is not of the whole request.
    pub is_undercounted: bool,
    /// The estimate, before calibration, of the `context` that its request alone held. 0 if there was none.
    pub transient: u64,
    /// Its request went to another model or had another start than the session's own, so the next does not extend it.
    pub is_detour: bool,
    /// The sandbox in which it ran code: `{ id, expiresAt? }`, or `null`.
    pub container: Json,
}

/// The kinds of part that a recorded remedy leaves out of a message.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct SetAside {
    pub reasoning: bool,
    pub summaries: bool,
    pub media: bool,
    /// Everything but text, calls and results: the message is rebuilt as if it came from another dialect.
    pub extras: bool,
}

impl SetAside {
    /// What either leaves out.
    pub fn union(self, other: Self) -> Self {
        Self {
            reasoning: self.reasoning || other.reasoning,
            summaries: self.summaries || other.summaries,
            media: self.media || other.media,
            extras: self.extras || other.extras,
        }
    }
}

/// Tokens as the provider counted them, in one meaning for all providers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// The whole prompt, cached tokens included.
    pub input: u64,
    /// Reasoning included.
    pub output: u64,
    /// The part of `input` that was read from the cache.
    pub cached: u64,
    /// The part of `output` that was reasoning, where the provider says.
    pub reasoning: u64,
    /// The part of `input` that was written to the cache, if any was and the provider says.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write: u64,
    /// The part of `cacheWrite` that is kept for an hour, which costs more.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write_1h: u64,
}

words! {
    /// Why a response ended.
    pub enum Stop {
        /// The model finished what it had to say.
        Complete = "complete",
        /// The model waits for the results of its calls.
        Calls = "calls",
        /// The output limit or the window cut it off.
        Length = "length",
        /// The provider paused, and expects the history again as it is.
        Paused = "paused",
        /// The model or a filter declined to answer.
        Refused = "refused",
        /// The caller stopped it.
        Aborted = "aborted",
        /// The provider failed on the way.
        Error = "error",
        /// A reason that Turnlog does not know.
        Other = "other",
    }
}

/// How many of the first `items` have these keys, so that what a cache made of them still holds.
pub fn same_start(keys: &[u64], items: &[Rc<Item>]) -> usize {
    let mut count = 0;
    while count < keys.len() && count < items.len() && keys[count] == items[count].key {
        count += 1;
    }
    count
}

impl Item {
    /// False if it has no media, or that is set aside.
    #[inline(always)]
    pub fn may_send_media(&self) -> bool {
        self.has_rare_parts && !self.set_aside.media
    }

    pub fn new(seq: u64, message: Message) -> Self {
        Self {
            seq,
            key: xxhash_rust::xxh3::xxh3_64_with_seed(message.raw.raw().as_bytes(), seq),
            has_rare_parts: message.media().next().is_some()
                || message.calls().any(|(_, call)| call.is_async())
                || message.parts.iter().any(|part| matches!(part.kind, PartKind::Summary(_))),
            message,
            answers: None,
            is_error: false,
            origin: Origin::default(),
            prefix_rewritten: false,
            set_aside: SetAside::default(),
            turn: 0,
            is_relayed: false,
            is_injected: false,
        }
    }
}
