//! For adapters, whose frameworks call the model themselves: the lease and the live text of their answers.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::{Io, first};
use crate::error::Result;
use crate::json::Json;
use crate::session::live::writer::{PATIENCE_MS, Writer};
use crate::session::live::{TICK_MS, claim};
use crate::session::secrets::Screen;
use crate::session::{Handle, respond};

/// Begins, goes on with or ends a live answer. Run it one at a time, and at least every `waitMs` until the end.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Publish {
    /// What the last one gave. With none, or one that has ended, the answer is claimed. That is `write_conflict` if
    /// another request has it.
    writer: Json,
    /// The `basis` of the request that the model has been sent since the last one.
    basis: Json,
    /// The `text`, `reasoning` and `call` events since then.
    events: Vec<Json>,
    end: bool,
}

/// The outcome of `publish`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Published {
    /// Opaque.
    writer: Json,
    wait_ms: u32,
}

impl Command for Publish {
    const NAME: &'static str = "publish";
    type Output = Published;
}

impl SessionCommand for Publish {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Published> {
        let mut writer = Writer::from_json(&self.writer);
        if !self.end && (self.writer.is_null() || writer.has_ended()) {
            writer = Writer::new(io, claim::begin(handle, io).await?);
        }
        let mut session = handle.lock(io).await;
        let screen = Screen::of(&mut session, io).await?;
        if !self.basis.is_null() {
            respond::answered_request(&session, &self.basis)?.into_iter().for_each(|request| writer.ask(request.basis));
        }
        let reader = session.log.reader.clone();
        drop(session);
        writer.add(&reader, screen.as_ref(), &self.events);
        let writing = async { if self.end { writer.end(io, &reader).await } else { writer.flush(io, &reader).await } };
        first(writing, io.pause(PATIENCE_MS)).await;
        if self.end && writer.is_behind() {
            // If this fails too, the lease runs out by itself.
            let _ = claim::end(handle, io, writer.since()).await;
        }
        Ok(Published { writer: writer.json(), wait_ms: TICK_MS })
    }
}

/// Says whether a live answer is under way. If its writer may have died, it watches for a few seconds.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FindAnswer {}

/// The outcome of `findAnswer`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct FoundAnswer {
    /// The `seq` that the answer began after. Null if none is under way.
    since: Option<u64>,
    /// The `seq` of the log's last entry.
    head: u64,
}

impl Command for FindAnswer {
    const NAME: &'static str = "findAnswer";
    type Output = FoundAnswer;
}

impl SessionCommand for FindAnswer {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<FoundAnswer> {
        Ok(FoundAnswer { since: claim::under_way(handle, io).await?, head: handle.lock(io).await.log.head() })
    }
}
