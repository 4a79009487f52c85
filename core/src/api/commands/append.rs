use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::log::entry::Audience;
use crate::model::dialect::Dialect;
use crate::model::naming::EntryId;
use crate::model::written::Appended;
use crate::session::pin::Choice;
use crate::session::{Handle, append};

/// Adds a message, or a list of them as one write.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Append {
    /// A message in the provider's own form, or a list of them.
    #[setters(skip)]
    pub messages: Json,
    /// Makes a retry safe: the same id with the same content changes nothing, and with other content is `id_conflict`.
    #[setters(into)]
    pub id: Option<EntryId>,
    /// The messages' dialect, if it is not the session's.
    pub dialect: Option<Dialect>,
    /// Only the model, or only the transcript. Both by default.
    pub audience: Option<Audience>,
    /// Stays in every request, word for word.
    #[serde(default)]
    pub pinned: bool,
    /// Pins only these parts of the one message, by their places in it, from 0.
    #[setters(into)]
    pub pinned_parts: Option<Vec<u64>>,
    /// Pins only this passage, which the one message must have to the character.
    #[setters(into)]
    pub pinned_text: Option<String>,
    /// Any JSON. It is shown in the transcript and never sent.
    #[serde(default)]
    #[setters(into)]
    pub meta: Json,
    /// If the last message is the same user message, this one replaces it.
    #[serde(default)]
    pub drop_trailing_duplicate: bool,
}

impl Append {
    /// Appends this message, or this list of messages.
    pub fn new(messages: impl Into<Json>) -> Self {
        Self {
            messages: messages.into(),
            id: None,
            dialect: None,
            audience: None,
            pinned: false,
            pinned_parts: None,
            pinned_text: None,
            meta: Json::NULL,
            drop_trailing_duplicate: false,
        }
    }
}

impl Command for Append {
    const NAME: &'static str = "append";
    type Output = Appended;
}

impl SessionCommand for Append {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Appended> {
        let choice = Choice { parts: self.pinned_parts, text: self.pinned_text };
        let options = append::AppendOptions {
            id: self.id.as_ref().map(EntryId::checked).transpose()?,
            dialect: self.dialect,
            audience: self.audience,
            pin: (self.pinned || !choice.is_whole()).then_some(choice),
            meta: self.meta,
            drops_duplicate: self.drop_trailing_duplicate,
        };
        append::messages(handle, io, self.messages, options).await
    }
}
