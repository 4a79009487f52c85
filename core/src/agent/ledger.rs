//! The agent sessions that this machine started.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::json::{self, Json, mismatch};

const SESSIONS_MAX: usize = 500;
const ID_BYTES_MAX: usize = 100;
const ID_SHAPE: &str = "a letter, digit or underscore, then up to 99 more or hyphens";

/// A session of an agent's, as the ledger holds it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LedgerSession {
    /// The agent's name.
    pub agent: String,
    /// The id that the agent gave the session.
    pub id: String,
    /// Whether its last run was read-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
}

/// Oldest first. Its text is a JSON list.
pub struct Ledger(Vec<LedgerSession>);

/// Such an id cannot be taken for a flag or a path.
pub fn is_id(id: &str) -> bool {
    (1..=ID_BYTES_MAX).contains(&id.len())
        && !id.starts_with('-')
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

pub fn require_id(option: &str, id: &Json) -> Result<()> {
    if is_id(&id.text()) { Ok(()) } else { Err(mismatch(option, ID_SHAPE, id)) }
}

impl Ledger {
    /// A ledger that is missing or damaged is empty, which only means that no session is resumed.
    pub fn parse(text: Option<&str>) -> Self {
        let sessions = text.and_then(|text| Json::parse(text).ok()?.decode::<Vec<LedgerSession>>().ok());
        let is_sound = |session: &LedgerSession| is_id(&session.agent) && is_id(&session.id);
        Self(sessions.filter(|sessions| sessions.iter().all(is_sound)).unwrap_or_default())
    }

    pub fn text(&self) -> Result<String> {
        json::encode(&self.0)
    }

    /// Different agents may have given the same id.
    pub fn with_id(&self, id: &str) -> impl Iterator<Item = &LedgerSession> {
        self.0.iter().filter(move |session| session.id == id)
    }

    /// Makes the session the newest, and forgets the oldest ones beyond the limit.
    pub fn remember(&mut self, agent: String, id: String, read_only: bool) -> Result<()> {
        require_id("agent", &Json::of(&agent))?;
        require_id("id", &Json::of(&id))?;
        self.0.retain(|session| session.agent != agent || session.id != id);
        self.0.push(LedgerSession { agent, id, read_only: read_only.then_some(true) });
        self.0.drain(..self.0.len().saturating_sub(SESSIONS_MAX));
        Ok(())
    }
}
