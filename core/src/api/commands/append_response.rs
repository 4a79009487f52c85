use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::{Io, seldom};
use crate::error::{Code, Result};
use crate::json::Json;
use crate::model::check;
use crate::provider::response;
use crate::session::respond::Step;
use crate::session::twins::Identity;
use crate::session::{Handle, recover, respond, unanswered};

/// Stores a provider's whole response, with its usage and stop reason.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[setters(strip_option)]
#[non_exhaustive]
pub struct AppendResponse {
    /// As the provider or its SDK gave it.
    #[setters(skip)]
    pub response: Json,
    /// The `basis` of the request that it answers. By default that is this handle's last. A response that is given
    /// again with the same `basis` is stored and billed once.
    #[serde(default)]
    #[setters(into)]
    pub basis: Json,
    /// Also does `admit` for each call, and gives the decisions as `admissions`. All that it allows count as started.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub admit: bool,
}

impl AppendResponse {
    /// Stores this response.
    pub fn new(response: impl Into<Json>) -> Self {
        Self { response: response.into(), basis: Json::NULL, admit: false }
    }
}

impl Command for AppendResponse {
    const NAME: &'static str = "appendResponse";
    type Output = Step;
}

impl SessionCommand for AppendResponse {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Step> {
        check::within_message_limit("The response", &self.response)?;
        let mut session = handle.lock(io).await;
        // The store checks the append, so a response to what the handle knows as the log's end needs no read before it.
        let known = respond::answered_request(&session, &self.basis).ok().flatten();
        let known = known.filter(|_| session.log.is_short(self.response.raw().len()));
        if !known.is_some_and(|request| request.basis.seq == session.log.head() && request.trial.is_empty()) {
            session.sync(io).await?;
        }
        let request = respond::answered_request(&session, &self.basis)?;
        let dialect = match &request {
            Some(request) => request.dialect,
            None => session.settings(io).await?.required_dialect()?,
        };
        let response = response::read(dialect, &self.response);
        if response.as_ref().is_err_and(|error| error.code == Code::ProviderError) {
            seldom(unanswered::bill_body(&mut session, io, dialect, &self.response, request.as_ref())).await;
        }
        let response = response?;
        let request = match request {
            Some(request) => Some(
                recover::adopt(handle, &io.without_key(), &mut session, request, recover::is_answer(&response)).await,
            ),
            None => None,
        };
        let identity = (!self.basis.is_null()).then(|| Identity::of(&self.response));
        respond::append_response(&mut session, io, dialect, response, request.as_ref(), identity.as_ref()).await
    }
}
