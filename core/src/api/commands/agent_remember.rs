use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::agent::Ledger;
pub use crate::agent::LedgerSession;
use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;

/// Gives the ledger's next text, with this session as the newest of at most 500.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct RememberSession {
    /// The agent's name.
    #[setters(skip)]
    pub agent: String,
    /// The id that the agent gave the session.
    #[setters(skip)]
    pub id: String,
    /// Whether the session's run is read-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// The ledger's text so far. A missing or damaged one counts as empty.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    pub ledger: Option<String>,
}

/// The outcome of `agentRemember`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Remembered {
    /// Keep it in place of the earlier text.
    pub ledger: String,
}

impl From<LedgerSession> for RememberSession {
    fn from(LedgerSession { agent, id, read_only }: LedgerSession) -> Self {
        Self { agent, id, read_only, ledger: None }
    }
}

impl RememberSession {
    /// Remembers this agent's session.
    pub fn new(agent: impl Into<String>, id: impl Into<String>) -> Self {
        Self { agent: agent.into(), id: id.into(), read_only: None, ledger: None }
    }
}

impl Command for RememberSession {
    const NAME: &'static str = "agentRemember";
    type Output = Remembered;
}

impl EngineCommand for RememberSession {
    async fn run(self, _: &HandleSlot, _: &Io) -> Result<Remembered> {
        let mut ledger = Ledger::parse(self.ledger.as_deref());
        ledger.remember(self.agent, self.id, self.read_only.unwrap_or(false))?;
        Ok(Remembered { ledger: ledger.text()? })
    }
}
