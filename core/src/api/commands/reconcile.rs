//! For adapters, whose frameworks keep a list of messages and send it again.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::model_messages::ModelMessages;
use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::message::{Message, Role};
use crate::provider::dialect;
use crate::session::Handle;
use crate::session::reconcile::ChatPlan;
use crate::session::reconcile::chat::{Chat, Given};
pub use crate::session::reconcile::edit::EditItems;
use crate::session::reconcile::resent::{self, Resent};
use crate::session::secrets;

/// Stores what is new in a list that may also repeat any part of the history, as one write.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Reconcile {
    dialect: Dialect,
    messages: Vec<Json>,
    /// The indexes of the messages that `lastStep` gave.
    #[serde(default)]
    issued: Vec<usize>,
    /// Up to the question of its last reply, the list has only words and calls.
    #[serde(default)]
    only_end: bool,
}

/// The outcome of `reconcile`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Reconciled {
    /// False if it takes the whole list to tell what is new, so that nothing was written.
    applied: bool,
}

impl Command for Reconcile {
    const NAME: &'static str = "reconcile";
    type Output = Reconciled;
}

impl SessionCommand for Reconcile {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Reconciled> {
        let Self { dialect, messages, issued, only_end } = self;
        let list = Resent { dialect, messages: parse(dialect, &messages)?, issued, is_end: only_end };
        Ok(Reconciled { applied: resent::store(handle, io, list).await? })
    }
}

/// Says what a chat's client asks for with its list. It writes nothing: `transact` does, at the head that came before.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PlanChat {
    dialect: Dialect,
    /// The whole chat, or only its end.
    list: Vec<ChatMessage>,
    /// The client asks for a reply again.
    #[serde(default)]
    regenerate: bool,
    /// The message that is edited, regenerated or continued.
    message_id: Option<String>,
    /// The request will give a live answer, so its write claims that.
    #[serde(default)]
    live: bool,
}

/// A message of a chat, in outline.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct ChatMessage {
    id: String,
    role: Role,
    /// Its text and calls, and its files if `messageId` names it. A reply has a message for each step, and then one
    /// with the decisions and the results of its last step. Inputs and outputs may be empty.
    messages: Vec<Json>,
}

impl Command for PlanChat {
    const NAME: &'static str = "planChat";
    type Output = ChatPlan;
}

impl SessionCommand for PlanChat {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<ChatPlan> {
        let Self { dialect, list, regenerate, message_id, live } = self;
        let given = |ChatMessage { id, role, messages }| Ok(Given { id, role, messages: parse(dialect, &messages)? });
        let mut list: Vec<_> = list.into_iter().map(given).collect::<Result<_>>()?;
        let mut values = |pass: &mut secrets::Pass| {
            list.iter_mut().flat_map(|given| &mut given.messages).for_each(|message| pass.message(message))
        };
        secrets::screen(&mut *handle.lock(io).await, io, &mut values).await?;
        let plan = Chat { dialect, list, regenerates: regenerate, named: message_id }.plan(handle, io).await?;
        plan.beside_live_answer(handle, io, live).await
    }
}

impl Command for EditItems {
    const NAME: &'static str = "editItems";
    type Output = ModelMessages;
}

impl SessionCommand for EditItems {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<ModelMessages> {
        let mut session = handle.synced(io).await?;
        let removed = self.apply(handle, io, &mut session).await?;
        ModelMessages::with_media(io, &session.log, removed).await
    }
}

fn parse(dialect: Dialect, messages: &[Json]) -> Result<Vec<Message>> {
    messages.iter().map(|json| dialect::parse(dialect, json)).collect()
}
