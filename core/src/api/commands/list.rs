use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::effect::{Effect, Failure, Reply};
use crate::error::Result;
use crate::json::Json;
use crate::log::store::{self, DeclaredLimits};
use crate::model::address::{self, Address};
use crate::model::check;

const SESSIONS_DEFAULT: usize = 100;

/// Lists one tenant's sessions, newest first. It opens none of them.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ListSessions {
    /// Whose sessions. No tenant means none, never all; no workspace means all of the tenant's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// The most sessions on one page: 100 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(range(min = 1, max = crate::limits::PAGE_ROWS_MAX)))]
    pub limit: Option<u64>,
    /// The `cursor` of the page before.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(into)]
    pub cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    pub(super) limits: Option<DeclaredLimits>,
}

/// A tenant, or one of its workspaces.
// The parts stay JSON until they are checked, so that they fail in the same ways as an address's.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Scope {
    /// Absent means no tenant, never every tenant.
    #[serde(skip_serializing_if = "Json::is_null")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    tenant: Json,
    /// Absent means all of the tenant's workspaces.
    #[serde(skip_serializing_if = "Json::is_null")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    workspace: Json,
}

impl Scope {
    /// Only this tenant's sessions.
    pub fn tenant(self, tenant: impl AsRef<str>) -> Self {
        Self { tenant: Json::of(tenant.as_ref()), ..self }
    }

    /// Only this workspace's sessions.
    pub fn workspace(self, workspace: impl AsRef<str>) -> Self {
        Self { workspace: Json::of(workspace.as_ref()), ..self }
    }
}

/// A page of sessions, newest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Listing {
    /// The sessions on this page.
    pub sessions: Vec<SessionCard>,
    /// Pass it on for the next page. Null if there is none.
    pub cursor: Option<String>,
    /// How many of this page's sessions are left out, because their cards cannot be read. They still open.
    pub damaged: u64,
}

/// What a listing shows of one session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionCard {
    /// Where it is stored.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub address: Address,
    /// Null if it has none.
    pub title: Option<String>,
    /// The session that started it as a sub-agent.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "Address::without_absent_parts")]
    pub parent: Option<Address>,
    /// When it was last written to, in milliseconds since 1970.
    pub time: u64,
}

impl Command for ListSessions {
    const NAME: &'static str = "list";
    type Output = Listing;
}

impl EngineCommand for ListSessions {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Listing> {
        // This refuses a driver that has no store.
        store::limits(self.limits)?;
        let scope = self.scope.unwrap_or_default();
        let effect = Effect::List {
            tenant: address::part("tenant", &scope.tenant)?,
            workspace: address::part("workspace", &scope.workspace)?,
            limit: check::page_size(self.limit, SESSIONS_DEFAULT)? as u32,
            cursor: self.cursor,
        };
        let Reply::Cards(page) = io.perform(effect).await.map_err(|failure| store::failed("list", failure))? else {
            return Err(store::failed("list", Failure::unexpected_reply()));
        };
        // The store keeps the time beside the card's text.
        let readable =
            page.cards.iter().filter_map(|card| Json::parse(&card.card).ok()?.with("time", &card.time).decode().ok());
        let sessions: Vec<SessionCard> = readable.collect();
        Ok(Listing { damaged: (page.cards.len() - sessions.len()) as u64, sessions, cursor: page.cursor })
    }
}
