use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, mismatch};
use crate::model::recovery::Recovery;
use crate::provider::response::ProviderError;
use crate::session::job::Job;
use crate::session::{Handle, prepare, recover, respond};

/// Classifies a provider's error, and records the remedy if there is one.
///
/// For an error that it does not recognise, the next request tries a remedy, and the response to that records it.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(into)]
#[non_exhaustive]
pub struct Recover {
    /// What the provider or its SDK threw: `{ status?, headers?, body?, message? }`, the error's body, or its text.
    #[cfg_attr(feature = "schema", schemars(extend("not" = { "type": "null" })))]
    #[setters(skip)]
    pub error: Json,
    /// The `basis` of the refused request. By default that is the handle's last.
    #[serde(default)]
    pub basis: Json,
}

impl Recover {
    /// Recovers from this error.
    pub fn new(error: impl Into<Json>) -> Self {
        Self { error: error.into(), basis: Json::NULL }
    }
}

impl Command for Recover {
    const NAME: &'static str = "recover";
    type Output = Recovery;
}

impl SessionCommand for Recover {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Recovery> {
        if self.error.is_null() {
            return Err(mismatch("error", "what the provider or its SDK threw", &self.error));
        }
        let mut refused = respond::answered_request(&*handle.synced(io).await?, &self.basis)?;
        if refused.is_none() {
            // After a restart the refused request is the one that would be made now.
            refused = prepare::next_request(handle, io, Job::dry_run()).await.ok().map(|(_, reference)| reference);
        }
        recover::recover(handle, io, &ProviderError::from_json(&self.error), refused.as_ref()).await
    }
}
