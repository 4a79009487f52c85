//! Asks the `beforeCompact` hook and the summariser. The session is not locked here.

use super::bill::Bill;
use crate::effect::{Callback, FailureKind, Io};
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::log::Reader;
use crate::model::compaction::{CompactionPlan, DigestReason, SummaryForm, SummaryRequest};
use crate::model::prepared::Purpose;
use crate::model::refusal::RefusalKind;
use crate::model::trace::RequestPurpose;
use crate::model::usage::Charge;
use crate::provider::Target;
use crate::provider::response::{self, Classified, ProviderError};
use crate::request::compaction::summary::{self, Route, Summarization, SummaryFailure};
use crate::request::compaction::{Author, Extension, Options, Order, Served, Span, checked_summarizer, tidy_summary};
use crate::request::render::Rendered;
use crate::request::{Candidate, describe};
use crate::session::job::Job;
use crate::session::model_call::{ModelReply, TIMEOUT_CODE, ask};
use crate::session::{Handle, media, trace};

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
    pub job: &'a Job,
    /// The request that is to be made smaller.
    pub candidate: &'a Candidate,
    pub callback: Option<Callback>,
    pub reader: Reader,
    /// The request that a summary request may extend.
    pub served: Option<Served>,
    pub instructions: Option<String>,
    pub bill: Bill,
}

type Outcome<T> = std::result::Result<T, Interruption>;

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
    pub async fn run(&mut self, span: &mut Span) -> Result<Author> {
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
            from: span.first_covered,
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

    async fn ask_summarizer(&mut self, span: &mut Span, callback: Callback) -> Outcome<Author> {
        let (candidate, route, instructions) = (self.candidate, self.route()?, self.instructions.take());
        let instructions = instructions.as_deref();
        let target = summary::target(&candidate.inputs, span, &route)?;
        let extension = self.served.and_then(|served| {
            let summarizer = &route.own_summarizer(&candidate.inputs, self.job.can_call_model)?;
            candidate.extension(&Order { span, served, summarizer, instructions })
        });
        let summarization = Summarization::new(span, &target, instructions, candidate.ratio());
        let is_cheaper =
            |extension: &Extension| extension.cost < summarization.input_tokens() as f64 * candidate.ratio();
        let by_model = |summary| Author::Model { name: target.model.clone(), summary };
        let failure = match extension.filter(is_cheaper) {
            Some(extension) if self.has_media_of(&extension).await => match self.extend(callback, extension).await {
                Err(Interruption::Failed(failure)) => failure,
                outcome => return outcome.map(by_model),
            },
            _ => return self.transcribe(callback, &target, summarization).await.map(by_model),
        };
        let is_billed = self.bill.requests.iter().any(|request| request.usage.is_some());
        let (outcome, is_to_blame) = match failure {
            // Nobody waits for a second time-out.
            SummaryFailure::Unusable(DigestReason::Timeout) => (Err(failure.into()), true),
            _ => {
                let outcome = self.transcribe(callback, &target, summarization).await;
                // If both forms fail at no cost, it is the summariser that is down.
                let is_to_blame = !matches!(failure, SummaryFailure::Passing(_)) && (is_billed || outcome.is_ok());
                (outcome, is_to_blame)
            }
        };
        self.bill.failed_to_extend = is_to_blame.then(|| target.model.clone());
        outcome.map(by_model)
    }

    /// Has the driver load it. A transcript needs none.
    async fn has_media_of(&self, extension: &Extension) -> bool {
        let messages = extension.items.iter().filter(|item| item.may_send_media()).map(|item| &item.message);
        media::load(self.io, &self.reader, messages).await.is_ok_and(|missing| missing.is_empty())
    }

    async fn extend(&mut self, callback: Callback, extension: Extension) -> Outcome<String> {
        let Extension { target, rendered, tokens, .. } = extension;
        let summary = tidy_summary(&self.send(callback, &target, SummaryForm::Extension, rendered, tokens).await??);
        if summary.is_empty() { Err(SummaryFailure::Unusable(DigestReason::Blank).into()) } else { Ok(summary) }
    }

    async fn transcribe(
        &mut self,
        callback: Callback,
        target: &Target,
        mut summarization: Summarization<'_>,
    ) -> Outcome<String> {
        loop {
            let (rendered, tokens) = summarization.next_request()?;
            let text = self.send(callback, target, SummaryForm::Transcript, rendered, tokens).await?;
            if let Some(summary) = summarization.take_answer(text)? {
                return Ok(summary);
            }
        }
    }

    /// The error's words are stored. Those for a relayed request are replaced, since they may quote its client's key.
    fn classify(&self, error: &mut ProviderError) -> Classified {
        let classified = response::classify(error);
        if self.job.client.is_some() {
            let status = error.status.map(|status| format!(" with the status {status}")).unwrap_or_default();
            error.message = format!("The upstream failed{status}.");
        }
        classified
    }

    /// Puts the request on the bill, and gives the text that the summariser returned, or why there is none.
    async fn send(
        &mut self,
        callback: Callback,
        target: &Target,
        form: SummaryForm,
        rendered: Rendered,
        tokens: u64,
    ) -> Outcome<std::result::Result<String, SummaryFailure>> {
        let mut info = describe(&self.reader.place.address.thread, target, &rendered, tokens, Purpose::Summary);
        info.report.prefix.stable = form == SummaryForm::Extension;
        let info = crate::json::encode(&info)?;
        let request = match self.job.client.as_ref().filter(|_| form == SummaryForm::Extension) {
            Some(client) => client.extension(target, rendered, info),
            None => rendered.into_request(info),
        };
        let span = trace::start_request(self.io, RequestPurpose::Summary, target.dialect, &target.model);
        let (reply, charges) = ask(self.io, callback, target.dialect, request, self.timeout_ms(), |_| {}).await;
        trace::end_request(self.io, span, &reply, &charges);
        let billed = |Charge { model, usage }| SummaryRequest {
            model: model.unwrap_or_else(|| target.model.clone()),
            form,
            tokens,
            usage,
        };
        let charges = if charges.is_empty() { vec![Charge::default()] } else { charges };
        self.bill.requests.extend(charges.into_iter().map(billed));
        Ok(match reply {
            ModelReply::Text(text) => Ok(text),
            ModelReply::Response(response) => summary::text_of(target, &response),
            ModelReply::Aborted(_) => return Err(Interruption::Aborted),
            ModelReply::Invalid(error) => Err(error.into()),
            ModelReply::Failed(error, _) if error.code.as_deref() == Some(TIMEOUT_CODE) => {
                Err(SummaryFailure::Unusable(DigestReason::Timeout))
            }
            ModelReply::Failed(mut error, _) => Err(match self.classify(&mut error) {
                Classified { kind: RefusalKind::TooManyTokens | RefusalKind::TooManyBytes, .. } => {
                    SummaryFailure::TooLarge(error.message)
                }
                Classified { retryable: true, .. } => SummaryFailure::Passing(error.message),
                _ => SummaryFailure::Error(error.message),
            }),
        })
    }
}

fn aborted() -> Error {
    Error::new(Code::Aborted, "The call was aborted while a summary was being written. Nothing was compacted.")
}
