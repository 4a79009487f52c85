use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::AppendToolResult;
use crate::api::command::{Command, CommandOutput, SessionCommand};
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::json::{Json, Verbatim};
use crate::model::dialect::Dialect;
use crate::model::prepared::PreparedRequest;
use crate::model::request::Request;
use crate::model::settings::Once;
use crate::session::job::Job;
use crate::session::{Handle, prepare};

/// Makes the next request: repaired, and compacted if it must be.
///
/// The settings among its options are changed, and recorded, before the request is made. Those in `once` are not.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Prepare {
    /// The provider's wire format, from this request on.
    pub dialect: Option<Dialect>,
    /// The model, from this request on.
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    #[setters(into)]
    pub model: Option<String>,
    /// The context window in tokens, from this request on.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub window: Option<u64>,
    /// The tokens reserved for each response, from this request on.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub max_output: Option<u64>,
    /// Merged into every request of a turn, from this one on.
    #[cfg_attr(feature = "schema", schemars(extend("type" = "object")))]
    #[setters(into)]
    pub extra: Option<Json>,
    /// Text or content parts for this request alone, such as retrieved passages. They follow the history, count
    /// against the window, and are not stored.
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["string", "array"], "items" = {})))]
    #[setters(into)]
    pub context: Option<Json>,
    /// Settings for this request alone.
    pub once: Option<Once>,
    /// Results of tools to store first, each as `appendToolResult` takes it. If one is refused, those before it stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub results: Option<Vec<AppendToolResult>>,
    /// A user message to append first.
    #[setters(into)]
    pub say: Option<String>,
    /// Writes nothing and calls no model.
    #[serde(default)]
    pub dry_run: bool,
}

impl Command for Prepare {
    const NAME: &'static str = "prepare";
    type Output = PreparedRequest;
}

impl SessionCommand for Verbatim<Prepare> {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<PreparedRequest> {
        Ok(prepare::next_request(handle, io, job(&self.json, self.value)?).await?.0)
    }
}

/// Makes the next request for a framework that calls the model itself. The driver's model function only summarises.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct PrepareStep(Prepare);

impl Command for PrepareStep {
    const NAME: &'static str = "prepareStep";
    type Output = PreparedRequest;
}

impl SessionCommand for Verbatim<PrepareStep> {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<PreparedRequest> {
        let job = Job { can_call_model: true, ..job(&self.json, self.value.0)? }.for_framework();
        if let Some(name) = ["dialect", "tools"].into_iter().find(|name| job.once.has(name)) {
            let message = format!("`once.{name}` has no effect in `hooks`. The call's own model and tools are used.");
            return Err(Error::invalid_argument(message));
        }
        Ok(prepare::next_request(handle, io, job).await?.0)
    }
}

fn job(given: &Json, Prepare { say, dry_run, .. }: Prepare) -> Result<Job> {
    Ok(Job { say, dry_run, ..Job::with_overrides(given)? })
}

/// A request crosses in its pieces, and not as JSON.
impl CommandOutput for PreparedRequest {
    fn into_parts(self) -> Result<(String, Option<Request>)> {
        Ok(("null".into(), Some(self.into_request())))
    }

    fn from_parts(_: String, request: Option<Request>) -> Result<Self> {
        request.ok_or_else(|| Error::invalid_argument("The command's result has no request."))?.try_into()
    }
}
