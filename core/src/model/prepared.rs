//! A request as a caller gets it.

use std::collections::BTreeMap;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::dialect::Dialect;
use super::report::RequestReport;
use super::request::Request;
use super::word::words;
use crate::error::Error;
use crate::json::Json;

/// The next request for a provider: valid, and within the window. Changing it does not change the session.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(transparent))]
pub struct PreparedRequest {
    pub(crate) info: RequestInfo,
    /// Its `info` is the text of the one above.
    #[cfg_attr(feature = "schema", schemars(skip))]
    pub(crate) request: Request,
}

impl PreparedRequest {
    /// The JSON body, with every message's own bytes.
    pub fn body(&self) -> String {
        self.request.body()
    }

    /// The request in the pieces that a driver keeps.
    pub fn into_request(self) -> Request {
        self.request
    }
}

impl Deref for PreparedRequest {
    type Target = RequestInfo;

    fn deref(&self) -> &RequestInfo {
        &self.info
    }
}

impl TryFrom<Request> for PreparedRequest {
    type Error = Error;

    fn try_from(request: Request) -> Result<Self, Error> {
        Ok(Self { info: Json::parse(request.info.as_str())?.decode()?, request })
    }
}

/// All that a request says of itself besides its body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct RequestInfo {
    /// The wire format of its body.
    pub dialect: Dialect,
    /// The model that it is for.
    pub model: String,
    /// The endpoint, to follow the provider's origin.
    pub path: String,
    /// Everything but the key.
    pub headers: BTreeMap<String, String>,
    /// The size of the prompt: the provider's last count, plus an estimate for what came since.
    pub tokens: u64,
    /// A summary request comes from compaction. Its answer is not part of the conversation.
    pub purpose: Purpose,
    /// The window that it was fitted to. A request for `countTokens` has not been fitted, and has none.
    #[serde(default)]
    pub window: u64,
    /// How it differs from the log. A request for `countTokens` has no report.
    #[serde(default)]
    pub report: RequestReport,
    /// Opaque JSON that ties a response to this request, in any process.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub basis: Json,
}

words! {
    /// What a request is for.
    pub enum Purpose {
        /// The conversation, or a side question.
        Turn = "turn",
        /// A summary for a compaction.
        Summary = "summary",
    }
}
