//! What a chat's list calls for, in terms of its own messages. The adapter converts those, and writes them.

use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::model::word::words;

words! {
    /// What a chat's list asks for.
    pub enum ChatChange {
        /// Nothing new.
        None = "none",
        /// A new message.
        Appended = "appended",
        /// Another text for a message of the user's.
        Edited = "edited",
        /// Another reply.
        Regenerated = "regenerated",
        /// An approval, or the result of a tool that the client runs.
        Answered = "answered",
    }
}

/// The write that a chat's list calls for. An index is one of that list.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ChatPlan {
    pub(super) change: ChatChange,
    /// The log has gone on since the list was made, or an approved call is running.
    pub(super) stale: bool,
    /// The last entry that stays.
    pub(super) rewind_to: Option<u64>,
    /// The messages that the log has too.
    pub(super) shared: Vec<SharedMessage>,
    /// The parts of a tool message to add first: decisions, then the client's results as they were outlined.
    pub(super) answers: Vec<Json>,
    /// And after those, the results of calls that will never run.
    pub(super) closings: Vec<Json>,
    /// The messages to add.
    pub(super) added: Vec<AddedMessage>,
    /// Another request is answering this one, so the plan is empty.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) answering: bool,
    /// The change to add last, which claims the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reservation: Option<Json>,
    /// The edit gives the latest question the words that it has.
    #[serde(skip)]
    pub(super) is_same_edit: bool,
}

/// A message of a chat's list, and its first entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(super) struct SharedMessage {
    pub(super) index: usize,
    pub(super) seq: u64,
}

/// A message of a chat's list that the log lacks.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub(super) struct AddedMessage {
    pub(super) index: usize,
    /// False if it is to be shown, and never sent to the model.
    pub(super) sent: bool,
}

impl ChatPlan {
    pub(super) fn new(change: ChatChange, rewind_to: Option<u64>, added: Vec<AddedMessage>) -> Self {
        Self {
            change,
            stale: false,
            rewind_to,
            shared: Vec::new(),
            answers: Vec::new(),
            closings: Vec::new(),
            added,
            answering: false,
            reservation: None,
            is_same_edit: false,
        }
    }
}
