use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::Scope;
use crate::api::command::{Command, EngineCommand, SessionCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::ToJson;
use crate::log::listing;
use crate::log::store::DeclaredLimits;
use crate::model::address::Address;
use crate::model::naming::EntryName;
use crate::session::Handle;
use crate::session::erasure::{self, Erased, Subject, Wording};

/// Erases a text, or one entry's content, from all that the store holds of a session. It cannot be undone.
#[derive(Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct Redact {
    /// What to erase, in the same case: at least 6 bytes. It is found however it is escaped.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(skip)]
    pub text: Option<String>,
    /// In place of `text`, the entry whose content is to go. It may have been rewound.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(skip)]
    pub target: Option<EntryName>,
    /// What stands in its place: `[redacted]` by default, and at most 100 bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with: Option<String>,
}

/// The outcome of `redact`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Redacted {
    /// The `seq` of each entry that changed.
    pub entries: Vec<u64>,
    /// The entries that still have the text, in an id, a tool's name or the address. Absent if there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<u64>,
}

impl Redact {
    /// Erases this text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), target: None, with: None }
    }

    /// Erases the content of this entry.
    pub fn target(target: impl Into<EntryName>) -> Self {
        Self { text: None, target: Some(target.into()), with: None }
    }
}

/// It leaves out the text, which must not reach a program's own logs.
impl fmt::Debug for Redact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Redact").field("target", &self.target).finish_non_exhaustive()
    }
}

impl Command for Redact {
    const NAME: &'static str = "redact";
    type Output = Redacted;
}

impl SessionCommand for Redact {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Redacted> {
        let subject = match (&self.text, &self.target) {
            (Some(text), None) => Subject::Text(text),
            (None, Some(target)) => Subject::Entry(target),
            _ => return Err(Error::invalid_argument("A redaction takes either `text` or `target`.")),
        };
        let Erased { changed, leftovers, .. } = erasure::redact(handle, io, subject, self.with).await?;
        Ok(Redacted { entries: changed, kept: leftovers })
    }
}

/// Erases a text from every session of one tenant, and so from forks and children too. It cannot be undone.
#[derive(Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct RedactAll {
    /// Whose sessions. No tenant means none, never all; no workspace means all of the tenant's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// What to erase, in the same case: at least 6 bytes. It is found however it is escaped.
    #[setters(skip)]
    pub text: String,
    /// What stands in its place: `[redacted]` by default, and at most 100 bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
}

/// The outcome of a redaction across sessions.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RedactedSessions {
    /// The sessions that held the text.
    pub sessions: Vec<RedactedSession>,
    /// How many sessions the scope has.
    pub searched: u64,
}

/// What a redaction changed in one session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RedactedSession {
    /// Where it is stored.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub address: Address,
    /// The `seq` of each entry that changed.
    pub entries: Vec<u64>,
    /// The entries that still have the text, in an id, a tool's name or the address. Absent if there is none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<u64>,
}

impl RedactAll {
    /// Erases this text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { scope: None, text: text.into(), with: None, limits: None }
    }
}

/// It leaves out the text, which must not reach a program's own logs.
impl fmt::Debug for RedactAll {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("RedactAll").field("scope", &self.scope).finish_non_exhaustive()
    }
}

impl Command for RedactAll {
    const NAME: &'static str = "redactAll";
    type Output = RedactedSessions;
}

impl EngineCommand for RedactAll {
    async fn run(self, _: &HandleSlot, io: &Io) -> Result<RedactedSessions> {
        let (wording, scope) =
            (Wording::new(&self.text, self.with)?, self.scope.unwrap_or_default().place(self.limits)?);
        let (mut done, mut sessions, mut failure) = (BTreeSet::new(), Vec::new(), None);
        // The second listing has the forks that were made during the first round.
        for _ in 0..2 {
            let listing::Cards { cards, damaged: unlisted, .. } = listing::all(io, &scope).await?;
            let addresses: BTreeSet<_> = cards.into_iter().map(|card| card.address).collect();
            if unlisted > 0 {
                let message =
                    format!("{unlisted} damaged sessions cannot be listed. Redact or delete each by its address.");
                failure.get_or_insert(Error::new(Code::LogDamaged, message));
            }
            for address in addresses.into_iter().filter(|address| done.insert(address.clone())) {
                let place = scope.at(address.clone());
                match wording.redact_stored(io, &place).await {
                    Ok(Erased { changed: entries, leftovers: kept, .. }) => {
                        let held_it = !entries.is_empty() || !kept.is_empty();
                        sessions.extend(held_it.then_some(RedactedSession { address, entries, kept }));
                    }
                    Err(error) if error.code == Code::SessionGone => {}
                    // One bad log must not keep the text in all the others.
                    Err(error) if [Code::LogDamaged, Code::FormatTooNew, Code::WriteConflict].contains(&error.code) => {
                        failure
                            .get_or_insert(Error::new(error.code, format!("{}: {}", address.to_json(), error.message)));
                    }
                    Err(error) => return Err(error),
                }
            }
        }
        scope.purge(io).await?;
        match failure {
            Some(error) => {
                let message =
                    format!("Not every session was redacted, though all that could be were. {}", error.message);
                Err(Error::new(error.code, message))
            }
            None => Ok(RedactedSessions { sessions, searched: done.len() as u64 }),
        }
    }
}
