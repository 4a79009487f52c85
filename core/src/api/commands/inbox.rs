use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Object;
use crate::log::entry::{Draft, Kind, TurnStatus};
use crate::log::store::sha256;
use crate::model::check;
use crate::model::naming::EntryId;
use crate::model::written::WrittenOnce;
use crate::session::inbox::{Delivery, PostedResult};
use crate::session::secrets;
use crate::session::{Handle, inbox, repeats};

/// Leaves a sub-agent's result for the session. Posting the same result, or the same `id`, twice changes nothing.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct InboxPost {
    /// Who reports.
    #[setters(skip)]
    pub subagent: String,
    /// What it was asked to do.
    #[serde(default)]
    #[setters(into)]
    pub task: String,
    /// How that ended. By default it is completed.
    pub status: Option<TurnStatus>,
    /// Its answer.
    #[setters(skip)]
    pub text: String,
    /// By default it is made from the result's content.
    #[setters(into)]
    pub id: Option<EntryId>,
}

impl InboxPost {
    /// Posts the answer `text` of `subagent`.
    pub fn new(subagent: impl Into<String>, text: impl Into<String>) -> Self {
        Self { subagent: subagent.into(), task: String::new(), status: None, text: text.into(), id: None }
    }
}

impl Command for InboxPost {
    const NAME: &'static str = "inboxPost";
    type Output = WrittenOnce;
}

impl SessionCommand for InboxPost {
    async fn run(mut self, handle: &Rc<Handle>, io: &Io) -> Result<WrittenOnce> {
        let mut session = handle.lock(io).await;
        // The id is stored too, so it is no hash of a secret.
        let mut texts = [&mut self.subagent, &mut self.task, &mut self.text];
        secrets::screen(&mut session, io, &mut |pass| texts.iter_mut().for_each(|text| pass.text(text))).await?;
        let result = Object::new()
            .field("subagent", &self.subagent)
            .field("task", &self.task)
            .field("status", &self.status.unwrap_or(TurnStatus::Completed))
            .field("text", &self.text)
            .json();
        check::within_message_limit("The result", &result)?;
        let id = match self.id {
            Some(id) => id.checked()?,
            None => format!("result-{}", &sha256(result.raw())[..32]),
        };
        let draft = Draft { id: Some(id), time: None, kind: Kind::SubagentResult(result) };
        repeats::append_once(session.durable(io).await?, io, vec![draft]).await
    }
}

/// The sub-agents' results that have not been delivered.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct InboxPending {}

impl Command for InboxPending {
    const NAME: &'static str = "inboxPending";
    type Output = Vec<PostedResult>;
}

impl SessionCommand for InboxPending {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Vec<PostedResult>> {
        inbox::pending(handle.synced(io).await?.durable(io).await?, io).await
    }
}

/// Takes every pending result and tells the model of it, in one write, so that each is delivered once.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct InboxDeliver {}

impl Command for InboxDeliver {
    const NAME: &'static str = "inboxDeliver";
    type Output = Delivery;
}

impl SessionCommand for InboxDeliver {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Delivery> {
        inbox::deliver(&mut *handle.synced(io).await?, io).await
    }
}
