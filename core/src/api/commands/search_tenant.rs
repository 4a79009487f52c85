use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Scope;
use super::search::HITS_DEFAULT;
use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::log::listing::{self, Cards};
use crate::log::store::DeclaredLimits;
use crate::model::check;
pub use crate::session::recall::tenant::TenantHit;
use crate::session::recall::tenant::{self, Listed, TenantSearch};

/// Finds words or a question in all sessions of one tenant, best first.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct SearchTenant {
    /// Whose sessions. No tenant means none, never all; no workspace means all of the tenant's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// Words or a question. Entries that hold its quoted phrases come first.
    #[cfg_attr(feature = "schema", schemars(length(min = 1), pattern(r"\S")))]
    #[setters(skip)]
    pub text: String,
    /// The most hits: 50 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = crate::limits::PAGE_ROWS_MAX)))]
    pub limit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
}

impl SearchTenant {
    /// Searches for this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { scope: None, text: text.into(), limit: None, limits: None }
    }
}

/// Matches in a tenant's sessions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TenantHits {
    /// The best first.
    pub hits: Vec<TenantHit>,
}

impl Command for SearchTenant {
    const NAME: &'static str = "searchTenant";
    type Output = TenantHits;
}

impl EngineCommand for SearchTenant {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<TenantHits> {
        let place = self.scope.unwrap_or_default().place(self.limits)?;
        let mut search = TenantSearch::new(io, &place, &self.text, check::page_size(self.limit, HITS_DEFAULT)?)?;
        let sessions = match search.indexed_sessions().await {
            Some(sessions) => sessions,
            None => {
                let Cards { cards, damaged, .. } = listing::all(io, &place).await?;
                if damaged > 0 {
                    io.warn(format!("Sessions whose cards cannot be read are not searched. There are {damaged}."));
                }
                cards.into_iter().map(|card| Listed::new(card.address, card.time)).collect()
            }
        };
        Ok(TenantHits { hits: search.hits(&sessions).await? })
    }
}

/// Throws away the search index of one tenant's sessions, and builds it again.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Reindex {
    /// Whose sessions. No tenant means none, never all; no workspace means all of the tenant's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
}

/// The outcome of `reindex`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reindexed {
    /// How many sessions it has indexed.
    pub sessions: u64,
}

impl Command for Reindex {
    const NAME: &'static str = "reindex";
    type Output = Reindexed;
}

impl EngineCommand for Reindex {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Reindexed> {
        Ok(Reindexed { sessions: tenant::rebuild(io, &self.scope.unwrap_or_default().place(self.limits)?).await? })
    }
}
