use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::model::call::{Admission, CallName};
use crate::model::settings::Decision;
use crate::session::admission::{Admitted, Ruling};
use crate::session::{Handle, admission};

/// Applies the policy to a call that you run yourself, and records the decision.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Admit {
    /// The call's id.
    pub call_id: String,
    /// The tool's name, which tells apart calls that share an id.
    pub name: Option<String>,
    /// The call's input, which does so too.
    #[serde(default)]
    pub input: Json,
}

impl Admit {
    /// Admits this call.
    pub fn new(call: impl Into<CallName>) -> Self {
        let CallName { id, name, input } = call.into();
        Self { call_id: id, name, input }
    }
}

impl Command for Admit {
    const NAME: &'static str = "admit";
    type Output = Admission;
}

impl SessionCommand for Admit {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Admission> {
        let name = CallName { id: self.call_id, name: self.name, input: self.input };
        let denied = |reason: &str| Admission::new(Decision::Deny, reason);
        loop {
            let mut session = handle.synced(io).await?;
            let (settings, calls) = (session.settings(io).await?, session.calls(io).await?);
            let mut call = calls.find(&name)?;
            if calls.open_at(call.place).is_none() {
                return Ok(denied("The call has a result already."));
            }
            if admission::is_under_way(&session, &call) {
                return Ok(denied("The call has been started already."));
            }
            drop(session);
            let ruling = admission::rule(handle, io, &settings, &mut call).await;
            session = handle.lock(io).await;
            return Ok(match admission::commit_ruling(&mut session, io, &call, &ruling).await? {
                Admitted::Started { .. } => {
                    session.own.admitted.insert(call.place);
                    Admission { decision: Decision::Allow, reason: None, input: call.checked }
                }
                Admitted::Waiting(_) => {
                    let reason = if let Ruling::Ask(reason) = ruling { reason } else { None };
                    Admission { decision: Decision::Ask, reason, input: call.checked }
                }
                Admitted::Closed { text, .. } => denied(&text),
                Admitted::Taken => continue,
            });
        }
    }
}
