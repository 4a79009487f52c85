//! What a log can hold. docs/format.md gives each entry's stored form.

use super::bill::Bill;
pub use super::remedy::Remedy;
use super::state::Branch;
use super::versions::{Switch, Version, Versions};
use crate::error::Result;
use crate::json::{Json, Object};
pub use crate::model::call::ToolOutcome;
use crate::model::check;
use crate::model::dialect::Dialect;
use crate::model::item::{CallRef, Origin, Stop};
use crate::model::message::{Message, Role};
use crate::model::passage::Passages;
use crate::model::word::words;

/// The version of the stored format that this release writes.
pub const FORMAT: u64 = 1;

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub seq: u64,
    pub id: String,
    /// Milliseconds since 1970. Never used for order.
    pub time: u64,
    pub kind: Kind,
    /// The whole record, spilled parts included; `null` if it is damaged.
    pub record: Json,
}

/// An entry that has no `seq` yet.
#[derive(Debug, Clone)]
pub struct Draft {
    /// A random one if absent.
    pub id: Option<String>,
    /// The current time if absent.
    pub time: Option<u64>,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// Entry 1.
    Start {
        log_id: String,
        address: Json,
        /// A copy that keeps every `seq` is unfinished until it has this many entries. 0 for any other log.
        copies: u64,
    },
    /// An import or a fork has begun. Until `Ready` follows, the session does not open.
    Copy {
        source: Json,
    },
    Ready {
        source: Json,
    },
    /// The settings that changed (`null` unsets one), and where the first change to the prompt lies.
    Settings {
        changed: Json,
        differs_at: Option<String>,
    },
    Title(String),
    Message(Box<MessageEntry>),
    /// Changes what the transcript shows of `target`.
    Amendment {
        target: u64,
        change: Json,
    },
    Compaction(CompactionEntry),
    /// Which old output requests replace by stubs. The latest mask replaces all earlier ones.
    Mask(Json),
    Pin {
        target: u64,
        pinned: bool,
        /// All that is pinned of it from here on. With none, that is the whole message.
        passages: Passages,
    },
    Remedy(Remedy),
    Admission(AdmissionEntry),
    /// `{ subagent, task, status, text }`.
    SubagentResult(Json),
    /// Takes results from the inbox, and is itself the model-only message that tells of them.
    Delivery {
        results: Vec<u64>,
        text: Json,
    },
    TurnEnd(TurnStatus),
    /// Goes on from `to`, and undoes what followed it. It holds the branch as it was then, so that the fold never has to
    /// look back.
    Rewind {
        to: u64,
        restores: Box<Branch>,
        /// Those of the place that it leaves. Version 0.1.0 listed none.
        versions: Option<Box<Versions>>,
        /// Present if `to` had been undone itself.
        switch: Option<Box<Switch>>,
    },
    Custom {
        name: String,
        data: Json,
    },
    /// Requests that were billed and left no message.
    Usage(Box<Bill>),
    /// Text was erased from these entries.
    Redaction {
        entries: Vec<u64>,
        /// What stands in its place.
        with: String,
        /// The redaction before this one, or 0.
        earlier: u64,
        /// The fingerprint of a call with an idempotency key, whose receipt this entry then is.
        request: Option<u64>,
    },
    /// A call with an idempotency key has had its effect. `receipt.rs` writes and reads the body.
    Receipt(Json),
    /// A newer release's entry that is flagged as safe to pass over.
    Ignorable,
    /// A record that failed its checksum, or that the store lost. Never written.
    Damaged,
}

#[derive(Debug, Clone, PartialEq)]
pub struct MessageEntry {
    pub dialect: Dialect,
    pub role: Role,
    /// As it was given, except that markers stand in for its media.
    pub message: Json,
    /// Filled in by the log.
    pub turn: u64,
    /// The message is the last of its turn.
    pub ends: Option<TurnStatus>,
    /// Both the model and the user if absent.
    pub audience: Option<Audience>,
    pub pinned: bool,
    /// What is pinned, if not the whole message.
    pub passages: Passages,
    /// Another harness put this system message or summary in just this place. A compaction covers such a message even
    /// if it comes first, and such a summary does not replace the messages before it.
    pub injected: bool,
    pub meta: Json,
    /// The index of the side question that this asks or answers.
    pub aside: Option<u64>,
    /// Its `prefix` is always `None` here: `basis` holds it.
    pub origin: Origin,
    pub basis: Option<Basis>,
    /// The provider's id of a response that the caller gave with its `basis`. It tells a repeat from an equal answer.
    pub response_id: Option<String>,
    /// A response whose basis was rewound or already answered: kept and shown, but not sent.
    pub left_out: bool,
    /// Present if the message is a tool result that the engine wrote.
    pub result: Option<CallResult>,
}

/// The request that a response answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Basis {
    /// The log's head when the request was made.
    pub seq: u64,
    /// The newest message in it.
    pub last: u64,
    /// The hash of its system prompt, tools and messages.
    pub prefix: u64,
}

impl Basis {
    /// The `prefix` of a trial that was answered and not adopted, which no later request extends.
    pub const OF_LOST_TRIAL: u64 = 0;
}

/// Which call a tool result belongs to, and how that call ended.
#[derive(Debug, Clone, PartialEq)]
pub struct CallResult {
    pub call: CallRef,
    pub outcome: ToolOutcome,
    /// Shown with the result, never sent.
    pub display: Json,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CompactionEntry {
    /// The context is this entry's message, then everything from here on.
    pub first_kept: u64,
    /// `{ text, source, … }`: what stands for the older messages.
    pub payload: Json,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AdmissionEntry {
    pub call: CallRef,
    pub verdict: Verdict,
    pub reason: Option<String>,
    /// The call's input as its tool's validator gave it. The verdict is on this, and not on what the model wrote.
    pub input: Option<Json>,
}

words! {
    /// Who sees a message that is not for both.
    pub enum Audience {
        /// The model alone: it is sent, and is no row of the transcript.
        Model = "model",
        /// The user alone: it is in the transcript, and is never sent.
        User = "user",
    }
}

words! {
    /// How a turn or a sub-agent's task ended.
    #[cfg_attr(feature = "schema", schemars(rename = "Status"))]
    pub enum TurnStatus {
        /// It came to its end.
        Completed = "completed",
        /// The caller stopped it.
        Cancelled = "cancelled",
        /// An error ended it.
        Failed = "failed",
    }
}

words! {
    pub enum Verdict {
        Asked = "asked",
        Approved = "approved",
        Denied = "denied",
        /// From here on the tool may have taken effect.
        Started = "started",
    }
}

impl From<Kind> for Draft {
    fn from(kind: Kind) -> Self {
        Self { id: None, time: None, kind }
    }
}

impl From<MessageEntry> for Kind {
    fn from(entry: MessageEntry) -> Self {
        Self::Message(Box::new(entry))
    }
}

impl Entry {
    /// Its record, or a stand-in if that is damaged.
    pub fn shown_record(&self) -> Json {
        match self.kind {
            Kind::Damaged => Object::new().field("seq", &self.seq).field("type", "damaged").json(),
            _ => self.record.clone(),
        }
    }

    pub fn message(&self) -> Option<&MessageEntry> {
        match &self.kind {
            Kind::Message(message) => Some(message),
            _ => None,
        }
    }
}

impl Kind {
    /// Holds what a caller wrote to the stated size. A copy is not checked, so that whatever was stored can be moved.
    pub fn check_size(&self) -> Result<()> {
        let (what, bytes) = match self {
            Self::Message(entry) => ("The message", entry.message.raw().len()),
            Self::Admission(AdmissionEntry { reason: Some(reason), .. }) => ("The reason", reason.len()),
            Self::Settings { changed, .. } => ("The settings", changed.raw().len()),
            Self::Compaction(compaction) => ("The summary", compaction.payload.raw().len()),
            Self::Custom { name, data } => ("The custom entry", name.len().max(data.raw().len())),
            _ => return Ok(()),
        };
        check::bytes_within_message_limit(what, bytes as u64)
    }

    /// Whether the model is sent this, until it is compacted.
    pub fn is_context(&self) -> bool {
        match self {
            Self::Message(message) => message.is_context(),
            Self::Delivery { .. } => true,
            _ => false,
        }
    }

    /// Whether the transcript has a row for this.
    pub fn is_row(&self) -> bool {
        match self {
            Self::Message(message) => message.audience != Some(Audience::Model),
            Self::Compaction(_) | Self::Damaged => true,
            _ => false,
        }
    }

    /// Whether this is a message of the conversation as the user sees it, and so can have versions.
    pub fn takes_slot(&self) -> bool {
        self.is_row() && matches!(self, Self::Message(message) if message.aside.is_none() && !message.left_out)
    }

    /// For a rewind after which some of the versions that it lists are written anew. Those are no alternatives.
    pub fn replacing(mut self, is_replaced: &dyn Fn(&Version) -> bool) -> Self {
        if let Self::Rewind { versions: Some(versions), .. } = &mut self {
            versions.withdraw(is_replaced);
        }
        self
    }

    /// Whether a rewind leaves this in force. It undoes the conversation, but not facts such as a tool having run.
    pub fn survives_rewind(&self) -> bool {
        !matches!(
            self,
            Self::Message(_)
                | Self::Amendment { .. }
                | Self::Compaction(_)
                | Self::Mask(_)
                | Self::Pin { .. }
                | Self::Delivery { .. }
                | Self::TurnEnd(_)
                | Self::Damaged
        )
    }
}

impl MessageEntry {
    /// An entry for `message`, with what is known of the exchange if it is a response.
    pub fn new(message: &Message, origin: Origin) -> Self {
        let ends = match origin.stop {
            _ if message.role != Role::Assistant => None,
            Some(Stop::Aborted) => Some(TurnStatus::Cancelled),
            Some(Stop::Error) => Some(TurnStatus::Failed),
            Some(Stop::Paused) => None,
            // Its calls never run, so nothing is left to wait for.
            Some(Stop::Refused) => Some(TurnStatus::Completed),
            _ => message.calls().next().is_none().then_some(TurnStatus::Completed),
        };
        Self {
            dialect: message.dialect,
            role: message.role,
            message: message.raw.clone(),
            turn: 0,
            ends,
            audience: None,
            pinned: false,
            passages: Passages::default(),
            injected: false,
            meta: Json::NULL,
            aside: None,
            origin,
            basis: None,
            response_id: None,
            left_out: false,
            result: None,
        }
    }

    pub fn is_context(&self) -> bool {
        self.audience != Some(Audience::User) && self.aside.is_none() && !self.left_out
    }

    pub fn is_error(&self) -> bool {
        self.result.as_ref().is_some_and(|result| result.outcome != ToolOutcome::Success)
    }
}
