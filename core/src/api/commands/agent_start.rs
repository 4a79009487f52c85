use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::agent::{self, AgentInput, LaunchRequest, Ledger};
pub use crate::agent::{RunState, StartedRun};
use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::model::check;
use crate::session::Handle;

const BUDGET_TOKENS_DEFAULT: u64 = 20_000;

/// Records the prompt, and plans the run: a resume with the prompt alone, or a new session that is told the thread.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct StartRun {
    /// The name of a built-in agent, or a template.
    #[setters(skip)]
    pub agent: AgentInput,
    /// What the agent is asked.
    #[setters(skip)]
    pub prompt: String,
    /// The text that `remember` gave last. Keep it on this machine, where only its user can write.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    pub ledger: Option<String>,
    /// The id that is offered. Without it, the log may offer one.
    // Any value is taken, so that a wrong one is refused like every other offer, and does not fail the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    #[setters(skip)]
    pub resume: Option<Json>,
    /// The ids of sessions whose agents have not ended yet. They are not resumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Vec<String>>,
    /// By default, true if the offered session or the thread's last run was read-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// More arguments for the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flags: Option<Vec<String>>,
    /// Offer no id from the log.
    #[serde(default)]
    pub fresh: bool,
    /// The tokens that a prompt with the thread so far may take: 20,000 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub budget: Option<u64>,
}

impl StartRun {
    /// Asks this agent.
    pub fn new(agent: impl Into<AgentInput>, prompt: impl Into<String>) -> Self {
        Self {
            agent: agent.into(),
            prompt: prompt.into(),
            ledger: None,
            resume: None,
            running: None,
            read_only: None,
            flags: None,
            fresh: false,
            budget: None,
        }
    }

    /// Offers the session with this id.
    pub fn resume(self, id: impl AsRef<str>) -> Self {
        Self { resume: Some(Json::of(id.as_ref())), ..self }
    }
}

impl Command for StartRun {
    const NAME: &'static str = "agentStart";
    type Output = StartedRun;
}

impl SessionCommand for StartRun {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<StartedRun> {
        let request = LaunchRequest {
            agent: self.agent.checked()?,
            prompt: self.prompt,
            ledger: Ledger::parse(self.ledger.as_deref()),
            offered: self.resume,
            running: self.running.unwrap_or_default(),
            read_only: self.read_only,
            flags: self.flags,
        };
        let budget = check::positive("budget", self.budget)?.unwrap_or(BUDGET_TOKENS_DEFAULT);
        agent::start(handle, io, request, self.fresh, budget).await
    }
}
