use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::json::{Json, Object};
use crate::log::entry::Kind;
use crate::model::check;
use crate::model::naming::EntryName;
use crate::model::written::Written;
use crate::session::{Handle, naming};

/// Changes what the transcript shows of a message. The model's view stays as it is.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Amend {
    /// The row to change.
    #[setters(skip)]
    pub target: EntryName,
    /// Text to add.
    #[setters(into)]
    pub append: Option<String>,
    /// Text to show instead.
    #[setters(into)]
    pub replace: Option<String>,
    /// A message to show instead.
    #[setters(into)]
    pub message: Option<Json>,
    /// JSON to show in place of the row's `meta`.
    #[setters(into)]
    pub meta: Option<Json>,
}

impl Amend {
    /// Amends this row. Set at least one change.
    pub fn new(target: impl Into<EntryName>) -> Self {
        Self { target: target.into(), append: None, replace: None, message: None, meta: None }
    }
}

impl Command for Amend {
    const NAME: &'static str = "amend";
    type Output = Written;
}

impl SessionCommand for Amend {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        let change = Object::new()
            .optional("append", &self.append)
            .optional("replace", &self.replace)
            .optional("message", &self.message)
            .optional("meta", &self.meta)
            .json();
        if change.entries().next().is_none() || (self.append.is_some() && self.replace.is_some()) {
            return Err(Error::invalid_argument(
                "An amendment takes `append` or `replace`, or else `message` or `meta`.",
            ));
        }
        check::within_message_limit("The amendment", &change)?;
        let mut session = handle.synced(io).await?;
        loop {
            let is_shown = |kind: &Kind| kind.is_row() && *kind != Kind::Damaged;
            let target = naming::entry(&mut session, io, &self.target, "a row of the transcript", is_shown).await?.seq;
            if session.commit(io, vec![Kind::Amendment { target, change: change.clone() }.into()]).await?.is_some() {
                return Ok(Written { seq: session.log.head() });
            }
        }
    }
}
