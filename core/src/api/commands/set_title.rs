use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::limits::TITLE_BYTES_MAX;
use crate::log::entry::Kind;
use crate::model::check;
use crate::model::written::Written;
use crate::session::Handle;

/// Sets the title that listings show.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SetTitle {
    /// At most 4,096 bytes.
    pub title: String,
}

impl SetTitle {
    /// Sets this title.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into() }
    }
}

impl Command for SetTitle {
    const NAME: &'static str = "setTitle";
    type Output = Written;
}

impl SessionCommand for SetTitle {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Written> {
        let Self { title } = self;
        if title.len() > TITLE_BYTES_MAX {
            return Err(check::too_large("The title", title.len() as u64, TITLE_BYTES_MAX, "bytes", "Shorten it"));
        }
        Ok(Written { seq: handle.lock(io).await.commit_durably(io, Kind::Title(title)).await? })
    }
}
