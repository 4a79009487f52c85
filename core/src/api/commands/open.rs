use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::{Io, seldom};
use crate::error::{Code, Error, Result};
use crate::json::{Json, Verbatim};
use crate::log::Place;
use crate::log::store::DeclaredLimits;
use crate::model::address::{Address, AddressInput};
use crate::model::damage::Damage;
use crate::model::settings::Settings;
use crate::session::handle::Functions;
use crate::session::legacy::{Legacy, LegacyOptions};
use crate::session::own_state::SuspendedHandle;
use crate::session::{Handle, open, settings};

/// Opens the session at an address, and records the settings that differ from its own.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Open {
    /// Where the session lives. An ephemeral one needs no thread.
    #[serde(default)]
    #[setters(skip)]
    pub address: AddressInput,
    /// The settings to change. Those that are left out stay as they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[setters(skip)]
    settings: Option<Verbatim<Settings>>,
    /// With false, an address that holds nothing fails with `session_not_found`.
    pub create: Option<bool>,
    /// Keeps the session in memory. Nothing is loaded from the store or saved to it.
    #[serde(default)]
    pub ephemeral: bool,
    /// The conversation so far, for a harness that keeps it elsewhere. The store then holds the settings alone.
    #[setters(into)]
    pub history: Option<History>,
    /// Says that the driver holds a store of whole histories. An empty log adopts its history once.
    pub legacy: Option<LegacyOptions>,
    /// The `logId` that a driver was given, when it opens a handle again after an eviction or a trap.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    reopen: Option<String>,
    /// With `reopen`, what `suspend` gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    state: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    functions: Option<Functions>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    limits: Option<DeclaredLimits>,
}

impl Open {
    /// Opens the session at `address`, and creates it if there is none.
    pub fn new(address: impl Into<AddressInput>) -> Self {
        Self {
            address: address.into(),
            settings: None,
            create: None,
            ephemeral: false,
            history: None,
            legacy: None,
            reopen: None,
            state: None,
            functions: None,
            limits: None,
        }
    }

    /// The settings to change. Those that are left out stay as they were.
    pub fn settings(self, settings: Settings) -> Self {
        let json = Json::from_value(&settings).expect("settings hold nothing that JSON cannot");
        Self { settings: Some(Verbatim { json, value: settings }), ..self }
    }

    fn place(&self, io: &Io) -> Result<Place> {
        const EPHEMERAL_THREAD_CHARS: usize = 20;
        if !self.ephemeral {
            return Place::new(&self.address, self.limits);
        }
        let mut address = self.address.0.clone();
        if (address.is_null() || address.is_object()) && address.get("thread").is_null() {
            address = address.with("thread", &io.random_id(EPHEMERAL_THREAD_CHARS));
        }
        Ok(open::scratch(&Address::parse(&address)?))
    }
}

impl Command for Open {
    const NAME: &'static str = "open";
    type Output = Opened;
}

impl EngineCommand for Open {
    async fn run(self, slot: &HandleSlot, io: &Io) -> Result<Opened> {
        let io = &io.with_secrets(self.functions.as_ref().is_some_and(|functions| functions.secrets));
        let is_reopened = self.reopen.is_some();
        // By the time of a reopening, the settings may have moved on.
        let given = self.settings.as_ref().filter(|_| !is_reopened);
        let given = given.map(settings::checked).transpose()?.unwrap_or_default();
        let create = !is_reopened && self.create.unwrap_or(true);
        let suspended = self.state.as_ref().map(Json::decode::<SuspendedHandle>).transpose()?;
        let place = self.place(io)?;
        open::warn_of_foreign_parent(io, &place, &given)?;
        let mut legacy = self.legacy.filter(|_| !place.scratch).map(|options| Legacy::new(&options, &place));
        let (mut session, created) = match (&legacy, &self.history) {
            (Some(_), Some(_)) => return Err(Error::invalid_argument("Pass `history` or `legacy`, not both.")),
            (Some(legacy), None) => seldom(legacy.open(io, &given, is_reopened)).await?,
            (None, Some(history)) => seldom(open::with_history(io, &place, &given, create, &history.messages)).await?,
            (None, None) => open::open_session(io, &place, &given, create).await?,
        };
        // A fall-back to the legacy store moves a handle to another log than the one that it opened.
        let expected_log = suspended.as_ref().map(|suspended| &suspended.log_id).or(self.reopen.as_ref());
        if expected_log.is_some_and(|log_id| **log_id != *session.log.reader.log_id) {
            return Err(Error::new(Code::SessionGone, "The session was deleted after it was opened. Open it again."));
        }
        let settings = session.settings(io).await?;
        session.own.opened_dialect = settings.dialect();
        if let Some(suspended) = suspended {
            session.own = suspended.own;
            if let Some(legacy) = &mut legacy {
                legacy.progress = suspended.legacy;
            }
        }
        let opened = Opened {
            address: place.address,
            log_id: session.log.reader.log_id.to_string(),
            created,
            seq: session.log.head(),
            settings: settings.in_force(),
            damage: session.log.damage(),
        };
        slot.fill(Handle::new(session, self.functions.unwrap_or_default(), legacy.map(Rc::new), io.catalog.clone()));
        Ok(opened)
    }
}

/// A conversation that a harness keeps elsewhere.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct History {
    /// A list of messages, oldest first.
    #[serde(default)]
    #[cfg_attr(feature = "schema", schemars(with = "Vec<Json>"))]
    pub messages: Json,
}

impl From<Vec<Json>> for History {
    fn from(messages: Vec<Json>) -> Self {
        Self { messages: messages.into() }
    }
}

/// What `open` found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Opened {
    /// Where the session lives.
    #[serde(serialize_with = "Address::without_absent_parts")]
    pub address: Address,
    /// Differs if the session is deleted and made again.
    pub log_id: String,
    /// Whether this opening created it.
    pub created: bool,
    /// The log's last entry.
    pub seq: u64,
    /// The settings in force.
    #[cfg_attr(feature = "schema", schemars(with = "crate::model::settings::Settings"))]
    pub settings: Json,
    /// What could not be read. The session goes on without it.
    pub damage: Vec<Damage>,
}
