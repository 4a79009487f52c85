//! Asks the `beforeCompact` hook and the summariser. The session's lock is not held here.

use std::rc::Rc;

use super::options::{Options, Summarizer};
use super::prompt::{Brief, SYSTEM_PROMPT, tidy_summary};
use super::record::Reason;
use super::span::{Author, Span};
use super::text;
use crate::effect::{Callback, FailureKind, Io};
use crate::json::{Json, Object};
use crate::model::error::{Code, Error, Result};
use crate::model::item::{Item, Stop};
use crate::model::message::Role;
use crate::model::request::Request;
use crate::provider::Target;
use crate::provider::dialect;
use crate::provider::profile::Profile;
use crate::provider::response::{self, Kind as Refusal, Response};
use crate::request::render::Renderer;
use crate::request::size::{Meter, Sizing, text_tokens};
use crate::session::model_call::{ModelReply, TIMEOUT_CODE, ask};
use crate::session::prepare::{Frame, request_info};
use crate::session::{Handle, warn};

/// Text beyond what this many requests can hold reaches the summariser as a digest.
const PIECES_MAX: u64 = 16;
const REQUESTS_MAX: usize = 32;
/// How often a refusal as too long halves the requests.
const HALVINGS_MAX: usize = 2;
const PIECE_TOKENS_MIN: u64 = 100;
/// Reasoning counts as output, so the limit lies well above the summary's length.
const OUTPUT_TOKENS_MAX: u64 = 8192;
const ERROR_BYTES: usize = 300;

/// One compaction's dealings with the caller's functions.
pub struct Interview<'a> {
    pub handle: &'a Handle,
    pub io: &'a Io,
    pub frame: &'a Frame,
    pub options: &'a Options,
    pub callback: Option<Callback>,
    pub thread: String,
    pub instructions: Option<String>,
    /// Of the provider's counts to our estimates, for the session's model.
    pub ratio: f64,
}

enum Setback {
    Aborted,
    TooManyTokens(String),
    Failed(Reason, Option<String>),
}

/// The function that summaries go to, if there is one.
pub fn callback(handle: &Handle, options: &Options, can_call_model: bool) -> Option<Callback> {
    if handle.functions.can_summarize() {
        return Some(Callback::Summarize);
    }
    // `send`'s function speaks only the session's dialect, unless the setting says that it takes another.
    options.summarizer.as_ref().filter(|_| can_call_model).map(|_| Callback::Model)
}

fn aborted() -> Error {
    Error::new(Code::Aborted, "The call was aborted while a summary was being written. Nothing was compacted.")
}

impl Interview<'_> {
    /// Fails only if the caller aborts.
    pub async fn run(mut self, span: &mut Span) -> Result<Author> {
        if self.handle.functions.before_compact
            && let Some(summary) = self.ask_hook(span).await?
        {
            return Ok(Author::Hook { summary });
        }
        let Some(callback) = self.callback else {
            return Ok(Author::DIGEST);
        };
        let outcome = match self.target(span) {
            Ok(target) => self.summarize(span, callback, &target).await.map(|summary| (target.model, summary)),
            Err(error) => Err(Setback::Failed(Reason::Error, Some(error.message.clone()))),
        };
        let (reason, error) = match outcome {
            Ok((name, summary)) => return Ok(Author::Model { name, summary }),
            Err(Setback::Aborted) => return Err(aborted()),
            Err(Setback::TooManyTokens(error)) => (Reason::Error, Some(error)),
            Err(Setback::Failed(reason, error)) => (reason, error),
        };
        Ok(Author::Nobody { reason, error: error.map(|error| text::line(&error, ERROR_BYTES)) })
    }

    async fn ask_hook(&mut self, span: &Span) -> Result<Option<String>> {
        let args = Object::new()
            .field("trigger", &span.trigger)
            .field("from", &span.from)
            .field("to", &span.to())
            .field("tokens", &span.tokens_before)
            .optional("instructions", &self.instructions)
            .optional("previousSummary", &span.earlier.as_ref().map(|summary| &summary.text))
            .field("transcript", &span.transcript.text());
        let answer = match self.io.call(Callback::BeforeCompact, args, None, Some(self.options.timeout_ms)).await {
            Ok(json) => json.and_then(|json| Json::parse(json).ok()).unwrap_or_default(),
            Err(failure) if failure.kind == FailureKind::Aborted => return Err(aborted()),
            Err(failure) => {
                warn(self.io, &format!("`beforeCompact` failed, and the compaction goes on: {}", failure.message));
                return Ok(None);
            }
        };
        self.instructions = answer.get("instructions").as_string().or(self.instructions.take());
        let summary = answer.as_string().or(answer.get("summary").as_string());
        Ok(summary.map(|summary| tidy_summary(&summary)).filter(|summary| !summary.is_empty()))
    }

    fn target(&self, span: &Span) -> Result<Target> {
        let own = &self.frame.target;
        // A host's operator names the summariser with its function, where no client's settings reach.
        let named = self.handle.functions.summarize.clone();
        let wanted =
            if named.is_object() { Summarizer::parse(named.clone())? } else { self.options.summarizer.clone() };
        let wanted = wanted.unwrap_or_default();
        let (dialect, model) = (wanted.dialect.unwrap_or(own.dialect), wanted.model.unwrap_or(own.model.clone()));
        let mut profile = match (dialect, &model) == (own.dialect, &own.model) {
            true => Profile { window: Some(self.frame.window), ..own.profile.clone() },
            false => Profile::of(dialect, &model, &Json::NULL)?,
        };
        let known = wanted.window.or(profile.window).or((model == own.model).then_some(self.frame.window));
        let window = known.ok_or_else(|| {
            Error::new(
                Code::UnknownModel,
                format!("The window of {model} is not known. Set `compaction.summarizer.window`."),
            )
        })?;
        // A cache write costs extra, and no later request begins like this one.
        (profile.window, profile.cache_markers) = (Some(window), false);
        let default = OUTPUT_TOKENS_MAX.max(2 * span.budget.summary).min(window / 4);
        let max_output = wanted.max_output.unwrap_or(default.min(profile.output_max.unwrap_or(u64::MAX)));
        let (system, tools) = (Json::of(SYSTEM_PROMPT), Json::NULL);
        // With no `summarize`, the request goes through the same function as the session's own.
        let is_sibling = !named.is_object() && profile.is_sibling_of(&own.profile);
        let is_own_provider = model == own.model || is_sibling || !self.handle.functions.can_summarize();
        let mut extra = wanted.extra;
        for (name, value) in own.data_handling(dialect).entries().filter(|_| is_own_provider) {
            if !extra.has(&name) {
                extra = extra.with(&name, &value);
            }
        }
        Ok(Target { dialect, model, profile, max_output: Some(max_output), system, tools, extra })
    }

    /// Sends the transcript a piece at a time, each with the summary so far.
    async fn summarize(
        &self,
        span: &mut Span,
        callback: Callback,
        target: &Target,
    ) -> std::result::Result<String, Setback> {
        let window = target.profile.window.unwrap_or_default();
        let input = window.saturating_sub(target.output_reserve()).min(target.profile.body_bytes_max / 8);
        // A margin for the estimate, since no count of the provider's anchors it.
        let mut room = (input as f64 * 0.9 / self.ratio.max(1.0)) as u64;
        let summary_tokens = span.budget.summary.min(room / 5).min(target.output_reserve() / 2);
        let pins: String = span.pins.iter().map(|pin| text::clean(&pin.message.text()) + "\n").collect();
        let pins = text::shrink(&pins, room / 8, " … ");
        span.transcript.keep_newest(PIECES_MAX * (room / 2));
        let mut summary = match span.transcript.is_partial {
            true => Some(span.overview((room / 3).min(2 * span.budget.payload + span.budget.summary))),
            false => span.earlier_within(room / 2).map(|earlier| earlier.text),
        };
        let mut halvings = 0;
        for _ in 0..REQUESTS_MAX {
            let instructions = self.instructions.as_deref();
            let brief = Brief { earlier: summary.as_deref(), pins: &pins, instructions, summary_tokens };
            let overhead = text_tokens(SYSTEM_PROMPT) + text_tokens(&brief.prompt(""));
            let piece_tokens = room.checked_sub(overhead).filter(|tokens| *tokens >= PIECE_TOKENS_MIN);
            let piece = span.transcript.take(piece_tokens.ok_or(Setback::Failed(Reason::NoRoom, None))?);
            let request = self.request(target, &brief.prompt(&piece));
            let request = request.map_err(|error| Setback::Failed(Reason::Error, Some(error.message.clone())))?;
            match self.answer(callback, target, request).await {
                Ok(text) if span.transcript.is_empty() => return Ok(text),
                Ok(text) if text_tokens(&text) > room / 2 => return Err(Setback::Failed(Reason::TooLong, None)),
                Ok(text) => summary = Some(span.without_pins(&text)),
                Err(Setback::TooManyTokens(_)) if halvings < HALVINGS_MAX => {
                    (halvings, room) = (halvings + 1, overhead + text_tokens(&piece) / 2);
                    span.transcript.put_back(piece);
                }
                Err(setback) => return Err(setback),
            }
        }
        Err(Setback::Failed(Reason::NoRoom, None))
    }

    fn request(&self, target: &Target, prompt: &str) -> Result<Request> {
        let items = [Rc::new(Item::new(0, dialect::text_message(target.dialect, Role::User, prompt)))];
        let Target { dialect, model, system, tools, .. } = target;
        let sizing = Sizing { dialect: *dialect, model, system, tools, rewritten_at: 0, prior: None };
        let tokens = Meter::default().measure(&sizing, &items).tokens;
        let rendered = Renderer::default().render(target, &items)?;
        let info =
            request_info(&self.thread, target, &rendered, tokens, "summary").field("window", &target.profile.window);
        let none: &[u64] = &[];
        let report = Object::new().field("coverage", none).field("repairs", &rendered.repairs).field("damage", none);
        let report = report.field("prefix", &Object::new().field("stable", &false));
        Ok(rendered.into_request(info.field("report", &report).text()))
    }

    async fn answer(
        &self,
        callback: Callback,
        target: &Target,
        request: Request,
    ) -> std::result::Result<String, Setback> {
        let text = match ask(self.io, callback, target.dialect, request, Some(self.options.timeout_ms), |_| {}).await {
            ModelReply::Text(text) => text,
            ModelReply::Response(response) => words_of(target, &response)?,
            ModelReply::Aborted(_) => return Err(Setback::Aborted),
            ModelReply::Invalid(error) => return Err(Setback::Failed(Reason::Error, Some(error.message.clone()))),
            ModelReply::Failed(error, _) if error.code.as_deref() == Some(TIMEOUT_CODE) => {
                return Err(Setback::Failed(Reason::Timeout, None));
            }
            ModelReply::Failed(error, _) => {
                return Err(match response::classify(&error).kind {
                    Refusal::TooManyTokens | Refusal::TooManyBytes => Setback::TooManyTokens(error.message),
                    _ => Setback::Failed(Reason::Error, Some(error.message)),
                });
            }
        };
        Some(tidy_summary(&text)).filter(|summary| !summary.is_empty()).ok_or(Setback::Failed(Reason::Blank, None))
    }
}

/// Only a response that ended by itself is a summary.
fn words_of(target: &Target, response: &Response) -> std::result::Result<String, Setback> {
    let messages: Vec<_> = response.messages.iter().filter_map(|json| dialect::read(target.dialect, json)).collect();
    let failed = |what: &str| Err(Setback::Failed(Reason::Error, Some(format!("The summariser {what}."))));
    match response.stop {
        _ if messages.iter().any(|message| message.calls().next().is_some()) => failed("called a tool"),
        Stop::Complete => Ok(messages.iter().map(|message| message.text()).collect()),
        Stop::Refused => failed("refused"),
        _ => Err(Setback::Failed(Reason::CutOff, None)),
    }
}
