//! What a caller asks of one request.

use std::rc::Rc;

use super::one_off::{GivenContext, once};
use super::sent::RequestRef;
use super::settings::{self, StoredSettings};
use crate::error::Result;
use crate::json::Json;
use crate::log::entry::{Kind, Remedy};
use crate::model::message::Message;
use crate::model::request::Request;
use crate::provider::Target;
use crate::request::render::Rendered;

/// The settings that a command which makes a request may change.
const OVERRIDES: &[&str] = &["dialect", "model", "window", "maxOutput", "extra"];

/// A program that has written all of a request but its messages.
pub trait Client {
    /// Its request with the messages of `rendered`, and with room for the answer that `target` expects.
    fn extension(&self, target: &Target, rendered: Rendered, info: String) -> Request;
}

/// A stored message as its client has it now, or `None` if it has taken that back.
pub struct Revision {
    pub seq: u64,
    pub message: Option<Message>,
}

#[derive(Clone, Default)]
pub struct Job {
    /// Settings for this request, or `null`. Unless it is a dry run, they are recorded before it is fitted.
    pub overrides: Json,
    /// Settings for this request alone, or `null`.
    pub once: Json,
    pub context: GivenContext,
    /// A user message to add first.
    pub say: Option<String>,
    /// For a dry run: entries to take as appended, in place of results for the open calls.
    pub assumed: Vec<Kind>,
    /// The client whose request this is, if it is relayed.
    pub client: Option<Rc<dyn Client>>,
    /// They stand in for the log's messages, and are not recorded. In the order of `seq`.
    pub revisions: Rc<[Revision]>,
    /// Write nothing and call no model.
    pub dry_run: bool,
    /// The operation has `send`'s function, which can also summarise.
    pub can_call_model: bool,
    /// An adapter hands the request to a framework, which adds its own tools: those of `recall` never reach the model.
    pub is_for_framework: bool,
    /// Remedies to treat as recorded. What they make necessary, such as a compaction, is only assumed.
    pub trial: Vec<Remedy>,
    /// Compacts by a digest alone, as a trial did.
    pub is_digest_only: bool,
    /// Assumes a mask or a compaction only if the request cannot go without, since no later request would extend it.
    pub rewrites_last: bool,
}

impl Job {
    pub fn dry_run() -> Self {
        Self { dry_run: true, ..Self::default() }
    }

    /// The dry run of a request like `sent`.
    pub fn repeating(sent: &RequestRef) -> Self {
        let context = if sent.one_off.transient > 0 {
            GivenContext::Sent { tokens: sent.one_off.transient }
        } else {
            GivenContext::None
        };
        Self { once: sent.one_off.once.clone(), context, ..Self::dry_run() }
    }

    /// Goes on with the dialect, model and limits in `target`, although the session has moved to others.
    pub fn stay_with(&mut self, target: &Json) {
        let target = target.retain(|name| name == "dialect" || !self.once.has("model"));
        self.once = self.once.entries().fold(target, |once, (name, value)| once.with(&name, &value));
        // They were recorded before the move, which they must not undo.
        self.overrides = Json::NULL;
    }

    /// Whether anything holds for this request alone.
    pub fn is_one_off(&self) -> bool {
        !self.once.is_null() || !self.context.is_none()
    }

    /// The session's settings once the overrides are recorded, and those of this request.
    pub fn settings(&self, stored: &StoredSettings) -> Result<(StoredSettings, StoredSettings)> {
        let (own, _) = stored.apply(&self.overrides)?;
        let of_request = once::applied(&own, &self.once)?;
        Ok((own, of_request))
    }

    /// The dry run of this job with `trial`, once its preliminaries are in the log.
    pub fn trying(&self, trial: Vec<Remedy>) -> Self {
        Self { say: None, dry_run: true, trial, ..self.clone() }
    }

    pub fn for_framework(self) -> Self {
        Self { is_for_framework: true, ..self }
    }

    /// Reads the text of a command's options, since settings are recorded and sent as they were given.
    pub fn with_overrides(options: &Json) -> Result<Self> {
        let given = options.retain(|name| OVERRIDES.contains(&name) && !options.get(name).is_null());
        let overrides =
            if given.entries().next().is_some() { settings::checked(&given.decode()?)? } else { Json::NULL };
        let [once, context] = options.fields(["once", "context"]);
        let (once, context) = (once::checked(&once)?, GivenContext::read(&context)?);
        Ok(Self { overrides, once, context, ..Self::default() })
    }
}
