use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::model::dialect::Dialect;
pub use crate::session::sync::{SyncChange, Synced};
use crate::session::{Handle, sync};

/// Takes a whole history as a client resends it, and makes the log agree in one write.
///
/// Messages are matched by meaning. Leading system messages become the setting `system`.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct SyncHistory {
    /// All messages of the conversation, oldest first.
    #[setters(skip)]
    #[cfg_attr(feature = "schema", schemars(extend("items" = { "description": "In the provider's own form." })))]
    pub messages: Vec<Json>,
    /// The dialect that they are in, if it is not the session's.
    pub dialect: Option<Dialect>,
}

impl SyncHistory {
    /// Makes the log agree with these messages.
    pub fn new(messages: impl IntoIterator<Item: Into<Json>>) -> Self {
        Self { messages: messages.into_iter().map(Into::into).collect(), dialect: None }
    }
}

impl Command for SyncHistory {
    const NAME: &'static str = "sync";
    type Output = Synced;
}

impl SessionCommand for SyncHistory {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Synced> {
        sync::sync(handle, io, self.messages, self.dialect).await
    }
}
