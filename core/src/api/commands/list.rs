use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, mismatch};
use crate::log::card::Card;
use crate::log::listing::{self, Cards, Filter};
use crate::log::store::{self, DeclaredLimits, Place};
use crate::model::address::{self, Address};
use crate::model::check;

const SESSIONS_DEFAULT: usize = 100;

/// Lists one tenant's sessions, newest first. It opens only those whose cards an earlier release has left out of date.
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
    /// Only sessions whose meta has each of these fields, with an equal value. Null also matches a missing field.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(with = "Option<super::meta::MetaShape>"))]
    #[setters(into)]
    pub meta: Option<Json>,
    /// Only sessions that have no `parent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roots: Option<bool>,
    /// Only sessions whose `lastMessageAt` is before this time, in milliseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub older_than: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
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

    pub(super) fn place(&self, limits: Option<DeclaredLimits>) -> Result<Place> {
        let limits = store::limits(limits)?;
        Ok(Place::of_scope(
            address::part("tenant", &self.tenant)?,
            address::part("workspace", &self.workspace)?,
            limits,
        ))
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
    /// What `setMeta` last set. Empty if it never has.
    #[cfg_attr(feature = "schema", schemars(with = "super::meta::MetaShape"))]
    pub meta: Json,
    /// When the conversation began. An import or a fork has the time of its original.
    pub created_at: u64,
    /// The time of its last message, which nothing else moves. With no message yet, that of its last custom entry, or
    /// else `createdAt`.
    pub last_message_at: u64,
}

impl Command for ListSessions {
    const NAME: &'static str = "list";
    type Output = Listing;
}

impl EngineCommand for ListSessions {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<Listing> {
        let scope = self.scope.unwrap_or_default().place(self.limits)?;
        let meta = self.meta.unwrap_or_default();
        if !meta.is_null() && !meta.is_object() {
            return Err(mismatch("meta", "an object", &meta));
        }
        let older_than =
            self.older_than.map(|time| check::point_in_time("olderThan", time, io.now_ms())).transpose()?;
        let filter = Filter { meta, is_roots: self.roots == Some(true), older_than };
        let limit = check::page_size(self.limit, SESSIONS_DEFAULT)?;
        let Cards { cards, damaged, cursor } = listing::page(io, &scope, &filter, limit, self.cursor).await?;
        let shown = cards.into_iter().map(|card| {
            let Card { address, title, parent, time, meta, created_at, last_message_at, .. } = card;
            SessionCard { address, title, parent, time, meta, created_at, last_message_at }
        });
        Ok(Listing { sessions: shown.collect(), cursor, damaged })
    }
}
