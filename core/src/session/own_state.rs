//! What one handle knows, and no log or cache can tell it again.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::legacy::LegacyProgress;
use super::recover::Trials;
use super::secrets::inputs::WrittenInputs;
use super::sent::{RequestRef, Sent};
use crate::effect::Io;
use crate::json::{Json, ToJson};
use crate::model::dialect::Dialect;
use crate::model::item::CallRef;
use crate::provider::Target;

/// A driver that evicts a handle takes this out with `suspend`, and gives it back when it opens the session again.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnState {
    /// The dialect at opening. The caller's code still writes messages in it after `prepare` has switched to another.
    pub opened_dialect: Option<Dialect>,
    /// The ratio of our estimate to the caller's last `countTokens` result.
    pub estimate_per_count: Option<f64>,
    /// Used for a response that does not say which request it answers.
    pub last_request: Option<Sent>,
    /// The latest request before that one which a message of the assistant's has followed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answered_request: Option<RequestRef>,
    /// What `recover` is trying.
    pub trials: Option<Trials>,
    /// The log ended unanswered when it was opened, so another handle may have left trials in the store.
    #[serde(default)]
    pub may_have_trials: bool,
    /// A tool run that started at or before this `seq` and has no result counts as interrupted. One that started later
    /// is assumed to be still running on another handle.
    pub runs_ended_by: u64,
    /// The calls that this handle has admitted, and has neither run nor listed as interrupted.
    pub admitted: BTreeSet<CallRef>,
    /// The checked input of each call that `pending` last listed, by which the caller may name that call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shown_inputs: Vec<(CallRef, Json)>,
    /// The latest redaction that this handle has met.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub redaction: u64,
    /// The inputs of open calls in which `secrets` has replaced something.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub written_inputs: WrittenInputs,
    /// The models whose window this handle has said to be assumed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumed_models: Vec<String>,
    /// The calls that this handle is running. They belong to a command under way, which a new handle does not have.
    #[serde(skip)]
    pub running: BTreeSet<CallRef>,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

impl OwnState {
    /// Says, once for each model, that its window is that of another.
    pub fn warn_if_assumed(&mut self, io: &Io, target: &Target) {
        if let Some(listed) = target.profile.stand_in.as_ref().filter(|_| !self.assumed_models.contains(&target.model))
        {
            self.assumed_models.push(target.model.clone());
            let (model, listed, window) =
                (target.model.to_json(), listed.to_json(), target.profile.window.unwrap_or(0));
            io.warn(format!(
                "The catalog does not list {model}, so it is taken to be like {listed}, with a window of {window} \
                 tokens. Pass `window`, or a newer `catalog`."
            ));
        }
    }
}

/// All that must outlive an evicted handle.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SuspendedHandle {
    pub log_id: String,
    pub own: OwnState,
    pub legacy: LegacyProgress,
}
