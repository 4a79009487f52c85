//! For adapters: the events of a request that a framework sends itself.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::trace::{RequestPurpose, RequestStartEvent};
use crate::provider::response::ProviderError;
use crate::session::model_call::{self, ModelReply};
use crate::session::{Handle, trace};

/// Tells the listener that a request starts or, with `id`, that it has ended. It neither reads nor writes the log.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct TraceRequest {
    dialect: Dialect,
    model: String,
    /// What the start gave.
    id: Option<String>,
    /// As for `appendResponse`. With neither this nor `error`, the request was aborted.
    #[serde(default)]
    response: Json,
    /// As for `recover`.
    #[serde(default)]
    error: Json,
}

impl Command for TraceRequest {
    const NAME: &'static str = "traceRequest";
    type Output = Option<String>;
}

impl SessionCommand for TraceRequest {
    async fn run(self, _: &Rc<Handle>, io: &Io) -> Result<Option<String>> {
        let (Self { dialect, model, id, response, error }, purpose) = (self, RequestPurpose::Turn);
        let Some(id) = id else { return Ok(trace::start_request(io, purpose, dialect, &model).map(|start| start.id)) };
        let (reply, charges) = match (error.present(), response.present()) {
            (Some(error), _) => (ModelReply::Failed(ProviderError::from_json(&error), None), Vec::new()),
            (None, Some(response)) => model_call::read_whole(dialect, response.raw().into()),
            (None, None) => (ModelReply::Aborted(None), Vec::new()),
        };
        trace::end_request(io, Some(RequestStartEvent { id, purpose, dialect, model }), &reply, &charges);
        Ok(None)
    }
}
