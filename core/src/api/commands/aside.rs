use std::rc::Rc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use crate::api::command::{Command, SessionCommand};
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Verbatim, mismatch};
use crate::model::dialect::Dialect;
use crate::model::settings::Once;
use crate::session::job::Job;
use crate::session::send::AsideAnswer;
use crate::session::{Handle, send};

/// Asks a side question. It sees the context and shows in the transcript, but never enters the context.
///
/// The settings given here hold for this question alone.
#[derive(Debug, Clone, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[setters(strip_option)]
#[non_exhaustive]
pub struct Aside {
    /// The question.
    #[setters(skip)]
    pub text: String,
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
}

impl Aside {
    /// Asks this question.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            dialect: None,
            model: None,
            window: None,
            max_output: None,
            extra: None,
            context: None,
            once: None,
        }
    }
}

impl Command for Aside {
    const NAME: &'static str = "aside";
    type Output = AsideAnswer;
}

impl SessionCommand for Verbatim<Aside> {
    async fn run(self, handle: &Rc<Handle>, io: &Io) -> Result<AsideAnswer> {
        if self.value.text.trim().is_empty() {
            return Err(mismatch("text", "a question", &Json::of(&self.value.text)));
        }
        send::aside(handle, io, &self.value.text, Job::with_overrides(&self.json)?).await
    }
}
