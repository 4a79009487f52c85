use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::{Io, seldom};
use crate::error::{Error, Result};
use crate::json::{Json, Verbatim};
use crate::model::dialect::Dialect;
use crate::model::settings::Once;
use crate::session::job::Job;
use crate::session::live::feed::Feed;
use crate::session::respond::Step;
use crate::session::{Handle, send};

/// Prepares a request, gives it to the model and stores the response.
///
/// If the provider refuses the history, it recovers and tries again, a bounded number of times. Unless there is a
/// `summarize` setting, the same model writes summaries too. The settings given here are recorded, but for those
/// in `once`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct SendRequest {
    /// A user message to append first.
    #[setters(into)]
    pub say: Option<String>,
    /// The dialect to switch to.
    pub dialect: Option<Dialect>,
    /// The model to switch to.
    #[setters(into)]
    pub model: Option<String>,
    /// The model's window, in tokens.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub window: Option<u64>,
    /// The most tokens that the response may have.
    #[cfg_attr(feature = "schema", schemars(range(min = 1)))]
    pub max_output: Option<u64>,
    /// Further fields of the request's body, as an object.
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
    /// Lets followers in any process see the answer while it arrives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<bool>,
    /// Only so that it can be refused: the call would cost money.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[cfg_attr(feature = "schema", schemars(skip))]
    #[setters(skip)]
    dry_run: bool,
}

impl Command for SendRequest {
    const NAME: &'static str = "send";
    type Output = Step;
}

impl SessionCommand for Verbatim<SendRequest> {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<Step> {
        if self.value.dry_run {
            return Err(Error::invalid_argument("`send` has no dry run. Use `prepare`."));
        }
        let job = Job { say: self.value.say, ..Job::with_overrides(&self.json)? };
        if self.value.live == Some(true) {
            let feed = Feed::default();
            return seldom(feed.publish(io, send::send(handle, io, job, Some(&feed)))).await;
        }
        send::send(handle, io, job, None).await
    }
}
