//! What one handle knows, and no log or cache can tell it again.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::legacy::LegacyProgress;
use super::sent::Sent;
use crate::model::dialect::Dialect;
use crate::model::item::CallRef;

/// A driver that evicts a handle takes this out with `suspend`, and gives it back when it opens the session again.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OwnState {
    /// The dialect that the caller's types still speak after `prepare` has switched to another.
    pub opened_dialect: Option<Dialect>,
    /// Our estimate for each token that the caller's `countTokens` last counted.
    pub estimate_per_count: Option<f64>,
    /// A response that names no request answers this one.
    pub last_request: Option<Sent>,
    /// A run that began up to this `seq` has ended, for all this handle can know. A later one is another handle's.
    pub runs_ended_by: u64,
    /// The calls that this handle has admitted, and has neither run nor listed as interrupted.
    pub admitted: BTreeSet<CallRef>,
    /// The calls that this handle is running. They belong to a command under way, which a new handle does not have.
    #[serde(skip)]
    pub running: BTreeSet<CallRef>,
}

/// All that must outlive an evicted handle.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SuspendedHandle {
    pub log_id: String,
    pub own: OwnState,
    pub legacy: LegacyProgress,
}
