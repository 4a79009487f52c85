use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::log::entry::Kind;
use crate::session::Handle;

/// For adapters: the standing entry that has an id.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Find {
    id: String,
}

impl Command for Find {
    const NAME: &'static str = "find";
    type Output = FoundEntry;
}

impl SessionCommand for Find {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<FoundEntry> {
        let entry = handle.synced(io).await?.log.find(io, &self.id).await?;
        let data = entry.as_ref().and_then(|entry| match &entry.kind {
            Kind::Custom { data, .. } => Some(data.clone()),
            _ => None,
        });
        Ok(FoundEntry { seq: entry.map(|entry| entry.seq), data })
    }
}

/// The outcome of `find`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FoundEntry {
    /// Null if no entry has the id.
    seq: Option<u64>,
    /// Its value, if it is a custom entry.
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Json>,
}
