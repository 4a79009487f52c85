use std::collections::BTreeSet;
use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::log::entry::Verdict;
use crate::model::call::PendingCall;
use crate::session::{Handle, validation};

/// The calls that have no result yet. After a restart, give them to `runTools`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct ListPending {
    /// For so long after this handle has admitted a call, that is `running`, and is not taken over as `interrupted`.
    /// By default it is 0, and over HTTP ten minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease_ms: Option<u64>,
}

impl Command for ListPending {
    const NAME: &'static str = "pending";
    type Output = Vec<PendingCall>;
}

impl SessionCommand for ListPending {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Vec<PendingCall>> {
        let mut session = handle.synced(io).await?;
        let calls = session.pending_calls(io).await?;
        let mut leased = BTreeSet::new();
        for call in calls.iter().filter(|call| session.own.admitted.contains(&call.place)) {
            if let (Some(lease_ms), Some((seq, Verdict::Started))) = (self.lease_ms, call.verdict)
                && io.now_ms().saturating_sub(session.log.entry(io, seq).await?.time) < lease_ms
            {
                leased.insert(call.place);
            }
        }
        // Whoever asks is taking over, so every other run counts as interrupted from here on.
        session.own.runs_ended_by = session.log.head();
        session.own.admitted = leased;
        if !calls.is_empty() && !handle.functions.validate.is_empty() {
            return seldom(validation::pending(handle, io, session)).await;
        }
        Ok(calls.iter().map(|call| call.listed_by(&session)).collect())
    }
}
