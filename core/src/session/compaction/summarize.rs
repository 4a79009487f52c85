//! Asks the `beforeCompact` hook and the summariser. The session is not locked here.

use crate::effect::{Callback, FailureKind, Io};
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::model::compaction::{CompactionPlan, DigestReason};
use crate::model::prepared::Purpose;
use crate::model::refusal::RefusalKind;
use crate::model::request::Request;
use crate::provider::{Target, response};
use crate::request::compaction::summary::{self, Route, Summarization, SummaryFailure};
use crate::request::compaction::{Author, Options, Span, checked_summarizer, tidy_summary};
use crate::request::{Candidate, describe};
use crate::session::Handle;
use crate::session::model_call::{ModelReply, TIMEOUT_CODE, ask};

/// The function that summaries go to, if there is one.
pub fn callback(handle: &Handle, options: &Options, can_call_model: bool) -> Option<Callback> {
    if handle.functions.can_summarize() {
        return Some(Callback::Summarize);
    }
    (can_call_model && options.summarizer.is_some()).then_some(Callback::Model)
}

/// The task of getting one summary from the caller's functions.
pub struct Commission<'a> {
    pub handle: &'a Handle,
    pub io: &'a Io,
    /// The request that is to be made smaller.
    pub candidate: &'a Candidate,
    pub callback: Option<Callback>,
    pub thread: String,
    pub instructions: Option<String>,
}

enum Interruption {
    Aborted,
    Failed(SummaryFailure),
}

impl<F: Into<SummaryFailure>> From<F> for Interruption {
    fn from(failure: F) -> Self {
        Self::Failed(failure.into())
    }
}

impl Commission<'_> {
    /// Fails only if the caller aborts.
    pub async fn run(mut self, span: &mut Span) -> Result<Author> {
        if self.handle.functions.before_compact
            && let Some(summary) = self.ask_hook(span).await?
        {
            return Ok(Author::Hook { summary });
        }
        let Some(callback) = self.callback else { return Ok(Author::DIGEST) };
        match self.ask_summarizer(span, callback).await {
            Ok(author) => Ok(author),
            Err(Interruption::Aborted) => Err(aborted()),
            Err(Interruption::Failed(failure)) => Ok(failure.into()),
        }
    }

    fn timeout_ms(&self) -> Option<u32> {
        Some(self.candidate.inputs.options.timeout_ms)
    }

    /// The hook's summary, if it gives one. It may give instructions instead.
    async fn ask_hook(&mut self, span: &Span) -> Result<Option<String>> {
        let plan = CompactionPlan {
            trigger: span.trigger,
            from: span.from(),
            to: span.to(),
            tokens: span.tokens_before,
            instructions: self.instructions.clone(),
            previous_summary: span.earlier.as_ref().map(|summary| summary.text.clone()),
            transcript: span.transcript.text(),
        };
        let returned = match self.io.call(Callback::BeforeCompact, plan, None, self.timeout_ms()).await {
            Ok(json) => json.and_then(|json| Json::parse(json).ok()).unwrap_or_default(),
            Err(failure) if failure.kind == FailureKind::Aborted => return Err(aborted()),
            Err(failure) => {
                self.io.warn(format!("`beforeCompact` failed, and the compaction goes on: {}", failure.message));
                return Ok(None);
            }
        };
        self.instructions = returned.get("instructions").as_string().or(self.instructions.take());
        let summary = returned.as_string().or(returned.get("summary").as_string());
        Ok(summary.map(|summary| tidy_summary(&summary)).filter(|summary| !summary.is_empty()))
    }

    fn route(&self) -> Result<Route> {
        Ok(match &self.handle.functions.summarize {
            named if named.is_object() => Route::Operator(checked_summarizer(named.decode()?)?),
            _ if self.handle.functions.can_summarize() => Route::Summarize,
            _ => Route::Session,
        })
    }

    async fn ask_summarizer(&self, span: &mut Span, callback: Callback) -> std::result::Result<Author, Interruption> {
        let target = summary::target(&self.candidate.inputs, span, &self.route()?)?;
        let mut summarization = Summarization::new(span, &target, self.instructions.as_deref(), self.candidate.ratio());
        loop {
            let (rendered, tokens) = summarization.next_request()?;
            let info = describe(&self.thread, &target, &rendered, tokens, Purpose::Summary);
            let request = rendered.into_request(crate::json::encode(&info)?);
            let text = self.send(callback, &target, request).await.ok_or(Interruption::Aborted)?;
            if let Some(summary) = summarization.take_answer(text)? {
                return Ok(Author::Model { name: target.model.clone(), summary });
            }
        }
    }

    /// The text that the summariser returned, or `None` if the caller aborted.
    async fn send(
        &self,
        callback: Callback,
        target: &Target,
        request: Request,
    ) -> Option<std::result::Result<String, SummaryFailure>> {
        Some(match ask(self.io, callback, target.dialect, request, self.timeout_ms(), |_| {}).await {
            ModelReply::Text(text) => Ok(text),
            ModelReply::Response(response) => summary::text_of(target, &response),
            ModelReply::Aborted(_) => return None,
            ModelReply::Invalid(error) => Err(error.into()),
            ModelReply::Failed(error, _) if error.code.as_deref() == Some(TIMEOUT_CODE) => {
                Err(SummaryFailure::Unusable(DigestReason::Timeout))
            }
            ModelReply::Failed(error, _) => Err(match response::classify(&error).kind {
                RefusalKind::TooManyTokens | RefusalKind::TooManyBytes => SummaryFailure::TooLarge(error.message),
                _ => SummaryFailure::Error(error.message),
            }),
        })
    }
}

fn aborted() -> Error {
    Error::new(Code::Aborted, "The call was aborted while a summary was being written. Nothing was compacted.")
}
