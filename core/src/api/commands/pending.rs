use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::model::call::PendingCall;
use crate::session::calls::LocatedCall;
use crate::session::{Handle, validation};

/// The calls that have no result yet. After a restart, give them to `runTools`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ListPending {}

impl Command for ListPending {
    const NAME: &'static str = "pending";
    type Output = Vec<PendingCall>;
}

impl SessionCommand for ListPending {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Vec<PendingCall>> {
        let mut session = handle.synced(io).await?;
        let calls = session.pending_calls(io).await?;
        // Whoever asks is taking over, so every run that began elsewhere counts as interrupted from here on.
        session.own.runs_ended_by = session.log.head();
        session.own.admitted.clear();
        if !calls.is_empty() && !handle.functions.validate.is_empty() {
            return seldom(validation::pending(handle, io, session)).await;
        }
        Ok(calls.iter().map(LocatedCall::pending_call).collect())
    }
}
