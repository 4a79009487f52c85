use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::session::Handle;
use crate::session::live::TICK_MS;
use crate::session::live::follower::Follower;

const IDLE_MS: u32 = 500;

/// One look at the session, for a follower. `session.follow` runs it again and again.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Follow {
    /// Only entries with a higher `seq`. By default all.
    pub after: Option<u64>,
    /// What the last look gave. It takes the place of `after`.
    pub cursor: Option<Json>,
    /// Gives each entry as `{ type, record }`, with the record as `entries` has it.
    #[serde(default)]
    pub records: bool,
}

impl Command for Follow {
    const NAME: &'static str = "follow";
    type Output = Followed;
}

impl SessionCommand for Follow {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Followed> {
        let start = || Follower::after(self.after.unwrap_or_default());
        let mut follower = self.cursor.as_ref().map_or_else(start, Follower::from_json);
        let look = follower.look(handle, io, self.records).await?;
        let wait_ms = match (look.is_behind, look.is_answering) {
            (true, _) => 0,
            (_, true) => TICK_MS,
            _ => IDLE_MS,
        };
        Ok(Followed { events: look.events, cursor: follower.json(), wait_ms, answering: look.is_answering })
    }
}

/// What a follower has found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Followed {
    /// Each is a `FollowEvent`.
    #[cfg_attr(feature = "schema", schemars(with = "Vec<crate::api::FollowEvent>"))]
    pub events: Vec<Json>,
    /// For the next look. Opaque, and good only for the release that gave it.
    pub cursor: Json,
    /// How long to wait before the next look. 0 if there is more already.
    pub wait_ms: u32,
    /// A live writer is at work. While none is, a look finds nothing unless the log or the value `live` has changed.
    pub answering: bool,
}
