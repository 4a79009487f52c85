use serde::{Deserialize, Serialize};

use crate::api::command::{Command, EngineCommand};
use crate::api::handles::HandleSlot;
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Object, Verbatim};
use crate::model::settings::Settings;
use crate::session::{open, settings};

/// What a `send` under way keeps, since its function is for one provider.
const TARGET: [&str; 4] = ["dialect", "model", "window", "maxOutput"];

/// Changes settings on an open session. If any is refused, nothing changes.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Configure {
    /// The settings to change. Those that are left out stay as they were.
    settings: Verbatim<Settings>,
    /// The fields that change in the driver's `functions`. It starts no other command until this one has ended.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    functions: Json,
}

impl Configure {
    /// Changes these settings.
    pub fn new(settings: Settings) -> Self {
        let json = Json::from_value(&settings).expect("settings hold nothing that JSON cannot");
        Self { settings: Verbatim { json, value: settings }, functions: Json::NULL }
    }
}

impl Command for Configure {
    const NAME: &'static str = "configure";
    type Output = Configured;
}

impl EngineCommand for Configure {
    async fn run(self, slot: &HandleSlot, io: &Io) -> Result<Configured> {
        let (handle, given) = (slot.get()?, settings::checked(&self.settings)?);
        let mut session = handle.synced(io).await?;
        // Another `configure` may have had the lock first.
        let current = slot.get().ok().filter(|current| current.is_on_session_of(&handle));
        let current = current.unwrap_or_else(|| handle.clone());
        let mut changed = current.with_functions(&self.functions)?;
        let io = &io.with_secrets(changed.functions.secrets);
        let before = session.settings(io).await?;
        let (after, _) = before.apply(&given)?;
        // A session may get its settings bit by bit, but one that can make a request must not lose that.
        if let Err(error) = after.check_usable()
            && before.check_usable().is_ok()
        {
            return Err(error);
        }
        open::warn_of_foreign_parent(io, &session.log.reader.place, &given)?;
        session.change_settings(io, &given).await?;
        let settings = session.settings(io).await?;
        session.own.opened_dialect = session.own.opened_dialect.or(settings.dialect());
        if given.has("tools") {
            session.own.shown_inputs.clear();
        }
        // The commands under way hold the old handle, and so keep the functions and the model that they began with.
        if ["dialect", "model"].iter().any(|name| before.get(name) != settings.get(name)) {
            let target = TARGET.iter().fold(Object::new(), |target, name| target.field(name, &before.get(name)));
            std::mem::take(&mut changed.left_target).get_or_init(|| target.json());
        }
        session.emits_entries = changed.functions.on_entry;
        slot.replace(&current, changed);
        Ok(Configured { seq: session.log.head(), settings: settings.in_force() })
    }
}

/// The outcome of `configure`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Configured {
    /// The log's last entry.
    pub seq: u64,
    /// The settings in force.
    #[cfg_attr(feature = "schema", schemars(with = "Settings"))]
    pub settings: Json,
}
