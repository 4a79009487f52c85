//! What holds for one request alone. docs/one-request.md describes it.

mod context;
mod fit;
pub mod once;

pub use self::context::{CONTEXT_SEQ, GivenContext};
pub use self::fit::{check_fit, settle};
use super::Session;
use super::job::Job;
use crate::effect::Io;
use crate::error::Result;
use crate::json::{Json, Object};
use crate::model::report::PrefixReport;
use crate::request::Fitted;

/// How a request that has been made differs from the session's own. Its response and its refusal need to know.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct OneOff {
    /// The settings that held for it alone, or `null`.
    pub once: Json,
    /// The estimate of its `context`, before calibration, and whether that held media.
    pub transient: u64,
    pub has_transient_media: bool,
    /// It went to another model than the session's.
    pub is_elsewhere: bool,
    /// That model has the name of the session's own, at another host. Remedies go by the name, so none may be recorded.
    pub is_namesake: bool,
    /// It had a prompt, a mask or a compaction of its own, so the provider's count says nothing of the history.
    pub is_rewritten: bool,
}

impl OneOff {
    pub async fn of(session: &mut Session, io: &Io, job: &Job, fitted: &Fitted) -> Result<Self> {
        let (own, of_request) = job.settings(&session.settings(io).await?)?;
        once::warn_of_unrunnable(io, &own, &job.once);
        let transient = fitted.inputs.transient.as_ref();
        // What a trial assumes is recorded once it is answered, unless the settings of `once` have made it necessary.
        let has_own_rewrite = fitted.has_assumed && (job.trial.is_empty() || !job.once.is_null());
        Ok(Self {
            once: job.once.clone(),
            transient: transient.map_or(0, |transient| transient.tokens),
            has_transient_media: transient.is_some_and(|transient| transient.item.may_send_media()),
            is_elsewhere: own.get("model").is_string() && once::is_elsewhere(&own, &of_request),
            is_namesake: once::is_namesake(&own, &of_request),
            is_rewritten: has_own_rewrite || once::has_other_prompt(&own, &of_request),
        })
    }

    /// Whether the session's next request extends the one before this.
    pub fn is_detour(&self) -> bool {
        self.is_elsewhere || self.is_rewritten
    }

    /// Whether the provider's count of it tells the size of the history. Media may be estimated far too low.
    pub fn is_measurable(&self) -> bool {
        !self.is_rewritten && !self.has_transient_media
    }

    /// Names the option as the cause of a detour's other prefix, since no entry records that.
    pub fn explain(&self, report: PrefixReport) -> PrefixReport {
        if !self.is_detour() || (report.stable && !self.is_elsewhere) {
            return report;
        }
        let reason = if self.once.is_null() { "context" } else { "once" };
        let setting = ["dialect", "model", "tools", "system"].into_iter().find(|name| self.once.has(name));
        PrefixReport {
            stable: false,
            at: setting.map(Into::into).or(report.at),
            reason: Some(reason.into()),
            seq: None,
        }
    }

    /// Reads the fields that [`Self::write`] has added to a request's `basis`. A caller can hand back anything.
    pub fn read(basis: &Json) -> Option<Self> {
        let [once, transient, media, elsewhere, namesake, rewritten] =
            basis.fields(["once", "transient", "transientMedia", "elsewhere", "namesake", "rewritten"]);
        Some(Self {
            once: once::checked(&once).ok()?,
            transient: transient.as_u64().unwrap_or_default().min(u32::MAX.into()),
            has_transient_media: media.is_true(),
            is_elsewhere: elsewhere.is_true(),
            is_namesake: namesake.is_true(),
            is_rewritten: rewritten.is_true(),
        })
    }

    pub fn write(&self, basis: Object) -> Object {
        basis
            .optional("once", &self.once.clone().present())
            .optional("transient", &(self.transient > 0).then_some(self.transient))
            .flag("transientMedia", self.has_transient_media)
            .flag("elsewhere", self.is_elsewhere)
            .flag("namesake", self.is_namesake)
            .flag("rewritten", self.is_rewritten)
    }
}
