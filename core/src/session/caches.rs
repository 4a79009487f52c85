//! What a session keeps only to save work. Dropping it changes no request and no entry.

use std::rc::Rc;

use super::context::ItemCache;
use super::settings::StoredSettings;
use super::sync::Outline;
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::json::Json;
use crate::log::Log;
use crate::provider::Target;
use crate::request;
use crate::request::compaction::Options;

#[derive(Default)]
pub struct Caches {
    pub(super) request: request::Cache,
    pub(super) items: ItemCache,
    pub(super) outline: Option<Outline>,
    /// The SHA-256 of each blob that the store was found to have lost.
    pub missing_media: Vec<String>,
    /// For each message of the handle's last request, its `seq` and the hash of everything up to it. Without them,
    /// the next report may place a change of the prefix too early, as it does after a restart.
    pub(super) sent_messages: Vec<(u64, u64)>,
    /// With the `seq` of the last entry that changed them.
    settings: Option<(u64, StoredSettings)>,
    /// Each with the settings that it follows from.
    target: Option<(StoredSettings, Rc<Target>)>,
    options: Option<(StoredSettings, Rc<Options>)>,
}

impl Caches {
    pub async fn settings(&mut self, log: &mut Log, io: &Io, passing: &Json) -> Result<StoredSettings> {
        let changed_at = log.state().settings.values().copied().max().unwrap_or_default();
        if let Some((_, settings)) = self.settings.as_ref().filter(|(seq, _)| *seq == changed_at) {
            return Ok(settings.clone());
        }
        let recorded = seldom(log.settings(io)).await?;
        let all = passing.entries().fold(recorded, |all, (name, value)| all.with(&name, &value));
        let settings = StoredSettings(all, io.catalog.clone());
        Ok(self.settings.insert((changed_at, settings)).1.clone())
    }

    pub fn forget_settings(&mut self) {
        self.settings = None;
    }

    /// The settings that were read last, for when the log cannot be read.
    pub fn last_settings(&self) -> StoredSettings {
        self.settings.as_ref().map(|(_, settings)| settings.clone()).unwrap_or_default()
    }

    pub fn target(&mut self, settings: &StoredSettings) -> Result<Rc<Target>> {
        derived(&mut self.target, settings, StoredSettings::target)
    }

    pub fn options(&mut self, settings: &StoredSettings) -> Result<Rc<Options>> {
        derived(&mut self.options, settings, StoredSettings::compaction)
    }
}

fn derived<T>(
    cached: &mut Option<(StoredSettings, Rc<T>)>,
    settings: &StoredSettings,
    derive: fn(&StoredSettings) -> Result<T>,
) -> Result<Rc<T>> {
    if let Some((_, value)) = cached.as_ref().filter(|(source, _)| source == settings) {
        return Ok(value.clone());
    }
    Ok(cached.insert((settings.clone(), Rc::new(derive(settings)?))).1.clone())
}
