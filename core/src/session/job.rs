//! What a caller asks of one request.

use super::settings;
use crate::error::Result;
use crate::json::Json;
use crate::log::entry::Remedy;

/// The settings that a command which makes a request may change.
const OVERRIDES: &[&str] = &["dialect", "model", "window", "maxOutput", "extra"];

#[derive(Clone, Default)]
pub struct Job {
    /// Settings for this request, or `null`. Unless it is a dry run, they are recorded before it is fitted.
    pub overrides: Json,
    /// A user message to add first.
    pub say: Option<String>,
    /// Write nothing and call no model.
    pub dry_run: bool,
    /// The operation has `send`'s function, which can also summarise.
    pub can_call_model: bool,
    /// An adapter hands the request to a framework, which adds its own tools: those of `recall` never reach the model.
    pub is_for_framework: bool,
    /// Remedies to treat as recorded. What they make necessary, such as a compaction, is only assumed.
    pub trial: Vec<Remedy>,
    /// Compacts by a digest alone, as a trial did.
    pub is_digest_only: bool,
}

impl Job {
    pub fn dry_run() -> Self {
        Self { dry_run: true, ..Self::default() }
    }

    /// The dry run of this job with `trial`, once its preliminaries are in the log.
    pub fn trying(&self, trial: Vec<Remedy>) -> Self {
        Self { say: None, dry_run: true, trial, ..self.clone() }
    }

    pub fn for_framework(self) -> Self {
        Self { is_for_framework: true, ..self }
    }

    /// Takes the overrides from the text of a command's options, since settings are recorded as they were given.
    pub fn with_overrides(options: &Json) -> Result<Self> {
        let given = options.retain(|name| OVERRIDES.contains(&name) && !options.get(name).is_null());
        let overrides =
            if given.entries().next().is_some() { settings::checked(&given.decode()?)? } else { Json::NULL };
        Ok(Self { overrides, ..Self::default() })
    }
}
