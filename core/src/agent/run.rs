//! A run on a thread is `start`, then `record_output` for each piece of output, then `finish`. This is what they share.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::template::AgentTemplate;
use crate::effect::Io;
use crate::error::{Code, Result};
use crate::json::{Json, Object};
use crate::session::{Handle, append};
use crate::transfer::agent_stream::DIALECT;

/// The custom entry that holds the id of an agent's session.
pub const SESSION_ENTRY: &str = "agent-session";
/// The custom entry that holds output which is no message.
pub const EVENT_ENTRY: &str = "agent-event";
/// The custom entry that holds how a run ended.
pub const OUTCOME_ENTRY: &str = "agent-outcome";

/// How far a run has come. Each step gives one to pass to the next, so a run outlives the engine's instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunState {
    pub(super) agent: AgentTemplate,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) flags: Option<Vec<String>>,
    #[serde(rename = "budget")]
    pub(super) budget_tokens: u64,
    pub(super) read_only: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) resumed: bool,
    /// The entry of the user's prompt. The run's custom entries name it as their `run`.
    #[serde(rename = "asked")]
    pub(super) prompt_seq: u64,
    #[serde(rename = "id", skip_serializing_if = "Option::is_none")]
    pub(super) session_id: Option<String>,
    /// The answer so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<String>,
    /// Whether the agent has come to a result, good or bad.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) has_result: Option<bool>,
    /// The agent's last error as it wrote it, or `null` if it has succeeded since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<Json>,
}

impl RunState {
    /// For a run that has printed nothing yet, in a new session of the agent's.
    pub(super) fn new(
        agent: AgentTemplate,
        flags: Option<Vec<String>>,
        budget_tokens: u64,
        read_only: bool,
        prompt_seq: u64,
    ) -> Self {
        Self {
            agent,
            flags,
            budget_tokens,
            read_only,
            resumed: false,
            prompt_seq,
            session_id: None,
            text: None,
            has_result: None,
            error: None,
        }
    }
}

/// Appends a message of a run, and gives its `seq`. Later runs read the agent and its rights from the `meta`.
pub async fn append_message(handle: &Rc<Handle>, io: &Io, agent: &str, read_only: bool, message: &Json) -> Result<u64> {
    let meta = Object::new().field("agent", agent).field("readOnly", &read_only);
    let options = append::AppendOptions { dialect: Some(DIALECT), meta: meta.json(), ..Default::default() };
    Ok(Box::pin(append::messages(handle, io, message.clone(), options)).await?.seq)
}

/// Appends a custom entry. One that is too large gives a warning, and does not fail the run.
pub async fn append_custom(handle: &Rc<Handle>, io: &Io, name: &str, data: Json) -> Result<()> {
    match Box::pin(append::custom(handle, io, name, vec![(None, data)])).await {
        Err(error) if error.code == Code::LimitExceeded => {
            io.warn("One of the agent's events is too large to record.");
            Ok(())
        }
        appended => appended.map(drop),
    }
}
