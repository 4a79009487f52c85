use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::{Json, ToJson};
use crate::log::entry::Verdict;
use crate::model::call::{CallName, CallState};
use crate::model::written::Written;
use crate::session::admission::Admitted;
use crate::session::calls::LocatedCall;
use crate::session::secrets;
use crate::session::{Handle, Session, admission};

/// Lets one waiting call run, once.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Approve {
    /// The call's id.
    #[setters(skip)]
    pub call_id: String,
    /// The tool's name, which tells apart calls that share an id.
    #[setters(skip)]
    pub name: Option<String>,
    /// The call's input, which does so too.
    #[serde(default)]
    #[setters(skip)]
    pub input: Json,
    /// Kept in the log.
    #[setters(into)]
    pub reason: Option<String>,
}

impl Approve {
    /// Approves this call.
    pub fn new(call: impl Into<CallName>) -> Self {
        let CallName { id, name, input } = call.into();
        Self { call_id: id, name, input, reason: None }
    }
}

impl Command for Approve {
    const NAME: &'static str = "approve";
    type Output = Written;
}

impl SessionCommand for Approve {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        let name = CallName { id: self.call_id, name: self.name, input: self.input };
        let mut session = handle.synced(io).await?;
        loop {
            let call = undecided(&mut session, io, &name).await?;
            if let Some((seq, Verdict::Approved)) = call.verdict {
                return Ok(Written { seq });
            }
            let approval = admission::verdict_entry(&call, Verdict::Approved, self.reason.clone());
            if session.commit(io, vec![approval.into()]).await?.is_some() {
                return Ok(Written { seq: session.log.head() });
            }
        }
    }
}

/// Refuses a waiting call.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Deny {
    /// The call's id.
    #[setters(skip)]
    pub call_id: String,
    /// The tool's name, which tells apart calls that share an id.
    #[setters(skip)]
    pub name: Option<String>,
    /// The call's input, which does so too.
    #[serde(default)]
    #[setters(skip)]
    pub input: Json,
    /// The model is told it.
    #[setters(into)]
    pub reason: Option<String>,
}

impl Deny {
    /// Denies this call.
    pub fn new(call: impl Into<CallName>) -> Self {
        let CallName { id, name, input } = call.into();
        Self { call_id: id, name, input, reason: None }
    }
}

impl Command for Deny {
    const NAME: &'static str = "deny";
    type Output = Written;
}

impl SessionCommand for Deny {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        let name = CallName { id: self.call_id, name: self.name, input: self.input };
        let ruling = admission::denied(self.reason.as_deref());
        let mut session = handle.synced(io).await?;
        loop {
            let call = undecided(&mut session, io, &name).await?;
            if let Admitted::Closed { seq, .. } = admission::commit_ruling(&mut session, io, &call, &ruling).await? {
                return Ok(Written { seq });
            }
        }
    }
}

/// The call that `name` names, if a person's word can still decide it.
async fn undecided(session: &mut Session, io: &Io, name: &CallName) -> Result<LocatedCall> {
    // The caller may have the call from a handle that knew its secrets.
    let mut screened = name.input.clone();
    secrets::screen(session, io, &mut |pass| pass.data(&mut screened)).await?;
    let calls = session.calls(io).await?;
    let call = calls.find(name)?;
    let why = match calls.open_at(call.place) {
        None => "has a result already",
        Some(call) if call.is_overtaken => "was overtaken by a newer user message",
        Some(call) if call.state == CallState::Interrupted => "has been started already",
        Some(_) if !name.input.is_null() && !call.has_input(&name.input) && !call.has_input(&screened) => {
            "has other input now"
        }
        Some(_) => return Ok(call),
    };
    let id = name.id.to_json();
    let message = format!("The call {id} {why}, so it does not wait for approval. Let the model call again.");
    Err(Error::new(Code::StaleApproval, message).with_details(serde_json::json!({ "callId": name.id })))
}
