use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::agent::{self, LaunchRequest, Ledger};
pub use crate::agent::{AgentInput, AgentTemplate, Launch, ResumeRefusal};
use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
pub use crate::transfer::agent_stream::AgentStream;

/// Gives the command line for a prompt, which resumes the offered session only if the rules allow it.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct PlanLaunch {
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
    /// The id that is offered.
    // Any value is taken, so that a wrong one is refused like every other offer, and does not fail the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    #[setters(skip)]
    pub resume: Option<Json>,
    /// The ids of sessions whose agents have not ended yet. They are not resumed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Vec<String>>,
    /// By default, true if the offered session was read-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// More arguments for the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flags: Option<Vec<String>>,
}

impl PlanLaunch {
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
        }
    }

    /// Offers the session with this id.
    pub fn resume(self, id: impl AsRef<str>) -> Self {
        Self { resume: Some(Json::of(id.as_ref())), ..self }
    }
}

impl Command for PlanLaunch {
    const NAME: &'static str = "agentPlan";
    type Output = Launch;
}

impl EngineCommand for PlanLaunch {
    async fn run(self, _: &HandleSlot, _: &Io) -> Result<Launch> {
        let request = LaunchRequest {
            agent: self.agent.checked()?,
            prompt: self.prompt,
            ledger: Ledger::parse(self.ledger.as_deref()),
            offered: self.resume,
            running: self.running.unwrap_or_default(),
            read_only: self.read_only,
            flags: self.flags,
        };
        agent::plan(&request)
    }
}
