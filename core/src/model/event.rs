//! What a listener hears while a command runs.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::compaction::{CompactionResult, CompactionStartEvent, MaskChange};
use super::dialect::Dialect;
use super::message::Role;
use super::trace::{RequestEndEvent, RequestStartEvent, ToolEndEvent, ToolStartEvent};
use crate::error::Error;
use crate::json::Json;

/// What a listener hears. Later releases may add types.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "AnyEvent"))]
#[serde(tag = "type", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Event {
    /// An entry that this handle wrote has become durable. Only the `onEvent` setting turns these events on.
    Entry(EntryEvent),
    /// Something went wrong that did not fail the call.
    Warning(WarningEvent),
    /// The next piece of a response's text.
    Text(TextEvent),
    /// The next piece of a response's reasoning.
    Reasoning(TextEvent),
    /// A response has begun a call.
    Call(CallEvent),
    /// A compaction has begun. Its end follows, whatever happens.
    CompactionStart(CompactionStartEvent),
    /// A compaction has ended.
    CompactionEnd(CompactionResult),
    /// Old tool output or media has been replaced by stubs, or a large message has been clipped.
    Mask(MaskChange),
    /// How far an import has come.
    Progress(ProgressEvent),
    /// A request goes to a model. Its end follows, whatever happens.
    RequestStart(RequestStartEvent),
    /// A request to a model has ended.
    RequestEnd(RequestEndEvent),
    /// A tool begins to run. Its end follows, whatever happens.
    ToolStart(ToolStartEvent),
    /// A tool's run has ended.
    ToolEnd(ToolEndEvent),
}

// The derived form would buffer each field before it knows the type, which loses the text of a `Json`.
impl<'de> Deserialize<'de> for Event {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Json::deserialize(deserializer)?;
        let event = match &*json.get("type").text() {
            "entry" => json.decode().map(Self::Entry),
            "warning" => json.decode().map(Self::Warning),
            "text" => json.decode().map(Self::Text),
            "reasoning" => json.decode().map(Self::Reasoning),
            "progress" => json.decode().map(Self::Progress),
            "call" => json.decode().map(Self::Call),
            "compaction-start" => json.decode().map(Self::CompactionStart),
            "compaction-end" => json.decode().map(Self::CompactionEnd),
            "mask" => json.decode().map(Self::Mask),
            "request-start" => json.decode().map(Self::RequestStart),
            "request-end" => json.decode().map(Self::RequestEnd),
            "tool-start" => json.decode().map(Self::ToolStart),
            "tool-end" => json.decode().map(Self::ToolEnd),
            _ => Err(Error::invalid_argument("an event of a known type")),
        };
        event.map_err(D::Error::custom)
    }
}

/// An entry that has become durable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EntryEvent {
    /// Its place in the log.
    pub seq: u64,
    /// The caller's id, or one that Turnlog made.
    pub id: String,
    /// Milliseconds since 1970.
    pub time: u64,
    /// The entry's type, as in docs/format.md.
    pub kind: String,
    /// Who the message is from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// The message's dialect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// The message, if the entry is one, or is a delivery of sub-agents' results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Json>,
    /// Whether the model is sent the message. These are the ones to give back as `history`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<bool>,
    /// For a response: how many of those arrived while it was on its way. It goes before them in `history`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precedes: Option<u64>,
    /// The content of any other entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Json>,
}

/// A fault that did not fail the call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct WarningEvent {
    /// What happened, and what was done instead.
    pub message: String,
}

/// A piece of a response.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TextEvent {
    /// It follows the piece before it with nothing between.
    pub text: String,
}

/// The start of a call, whose input is still to come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CallEvent {
    /// The provider's id for the call.
    pub id: String,
    /// The tool's name.
    pub name: String,
}

/// How far an import or a check has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ProgressEvent {
    /// The bytes of the input that have been read.
    pub bytes: u64,
    /// The line that it has come to.
    pub lines: u64,
    /// The entries that have been written.
    pub entries: u64,
}
