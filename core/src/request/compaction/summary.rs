//! The requests that have a model summarise a span, and what is made of its answers.

use std::rc::Rc;

use super::prompt::{Brief, SYSTEM_PROMPT, tidy_summary};
use super::proposal::Author;
use super::span::Span;
use super::text;
use crate::error::{Code, Error};
use crate::json::Json;
use crate::model::compaction::DigestReason;
use crate::model::item::{Item, Stop};
use crate::model::message::Role;
use crate::model::settings::Summarizer;
use crate::provider::profile::Profile;
use crate::provider::response::Response;
use crate::provider::{Target, dialect};
use crate::request::Inputs;
use crate::request::render::{Rendered, Renderer};
use crate::request::size::{Meter, Sizing, text_tokens};

/// Text beyond what this many requests can hold reaches the summariser as a digest.
const PIECES_MAX: u64 = 16;
const REQUESTS_MAX: usize = 32;
/// How many times the pieces are halved when the provider refuses one as too long.
const HALVINGS_MAX: usize = 2;
const PIECE_TOKENS_MIN: u64 = 100;
/// Reasoning counts as output, so the limit lies well above the summary's length.
const OUTPUT_TOKENS_MAX: u64 = 8192;
const ERROR_BYTES: usize = 300;

/// Why a request gave no summary.
pub enum SummaryFailure {
    /// The provider refused it as too large, with this message. A smaller one may do.
    TooLarge(String),
    /// With this message, the summariser failed or could not be asked.
    Error(String),
    /// With this message, the provider failed in a way that says nothing about the request.
    Passing(String),
    Unusable(DigestReason),
}

impl From<Error> for SummaryFailure {
    fn from(error: Error) -> Self {
        Self::Error(error.message.clone())
    }
}

impl From<SummaryFailure> for Author {
    fn from(failure: SummaryFailure) -> Self {
        match failure {
            SummaryFailure::TooLarge(error) | SummaryFailure::Error(error) | SummaryFailure::Passing(error) => {
                Self::Nobody { reason: DigestReason::Error, error: Some(text::line(&error, ERROR_BYTES)) }
            }
            SummaryFailure::Unusable(reason) => Self::Nobody { reason, error: None },
        }
    }
}

/// Which function takes the summary requests.
pub enum Route {
    /// The one that takes the session's own requests.
    Session,
    /// `summarize`, for the model in the `compaction.summarizer` setting.
    Summarize,
    /// `summarize`, for a model that a host's operator has named, and that no client's settings can change.
    Operator(Summarizer),
}

impl Route {
    /// The summariser's settings, if its requests may extend the session's own. `has_model` says that the
    /// command has `send`'s function.
    pub fn own_summarizer(&self, inputs: &Inputs, has_model: bool) -> Option<Summarizer> {
        let (own, set) = (&inputs.target, inputs.options.summarizer.as_ref());
        let wanted = match self {
            Self::Session | Self::Summarize => set.cloned().unwrap_or_default(),
            // A server's clients call the model with keys of their own, and their tools must not run on the operator's.
            Self::Operator(named) => has_model.then(|| named.clone())?,
        };
        let may_extend = set.is_none_or(|set| set.extend != Some(false));
        let is_own_model = wanted.model.as_ref().is_none_or(|model| *model == own.model);
        (may_extend && is_own_model && wanted.dialect.is_none_or(|dialect| dialect == own.dialect)).then_some(wanted)
    }
}

/// Who the summary requests are for: the session's own model, but for what the summariser's settings say.
pub fn target(inputs: &Inputs, span: &Span, route: &Route) -> Result<Target, Error> {
    let own = &inputs.target;
    let wanted = match route {
        Route::Operator(named) => named.clone(),
        Route::Session | Route::Summarize => inputs.options.summarizer.clone().unwrap_or_default(),
    };
    let (dialect, model) = (wanted.dialect.unwrap_or(own.dialect), wanted.model.unwrap_or(own.model.clone()));
    let mut profile = if (dialect, &model) == (own.dialect, &own.model) {
        Profile { window: Some(inputs.window), ..own.profile.clone() }
    } else {
        Profile::of(&own.catalog, dialect, &model, &Json::NULL)?
    };
    let Some(window) = wanted.window.or(profile.window).or((model == own.model).then_some(inputs.window)) else {
        let message = format!("The window of {model} is not known. Set `compaction.summarizer.window`.");
        return Err(Error::new(Code::UnknownModel, message));
    };
    // A cache write costs extra, and no later request begins like this one.
    (profile.window, profile.cache_markers) = (Some(window), false);
    let usual_output = OUTPUT_TOKENS_MAX.max(2 * span.budget.summary).min(window / 4);
    let max_output = wanted.max_output.unwrap_or(usual_output.min(profile.output_max.unwrap_or(u64::MAX)));

    // The session's options on data retention also apply to its summaries, but only at the same provider. Another would
    // refuse them.
    let is_own_provider = model == own.model
        || match route {
            Route::Session => true,
            Route::Summarize => profile.is_sibling_of(&own.profile),
            Route::Operator(_) => false,
        };
    let mut extra = wanted.extra.unwrap_or_default();
    for (name, value) in own.data_handling(dialect, &model).entries().filter(|_| is_own_provider) {
        if !extra.has(&name) {
            extra = extra.with(&name, &value);
        }
    }
    let (system, tools) = (Json::of(SYSTEM_PROMPT), Json::NULL);
    Ok(Target {
        dialect,
        model,
        profile,
        max_output: Some(max_output),
        system,
        tools,
        extra,
        catalog: own.catalog.clone(),
    })
}

/// Gives a span's transcript to a model a piece at a time, each with the summary so far.
///
/// Send the [`next_request`](Self::next_request) and hand its outcome to [`take_answer`](Self::take_answer), until
/// that gives the summary.
pub struct Summarization<'a> {
    span: &'a mut Span,
    target: &'a Target,
    instructions: Option<&'a str>,
    pins: String,
    /// The tokens that one request may have, and that its answer is asked to have.
    room: u64,
    summary_tokens: u64,
    so_far: Option<String>,
    /// What the last request held of the transcript, and the tokens of all else in it.
    piece: String,
    overhead: u64,
    requests: usize,
    halvings: usize,
}

impl<'a> Summarization<'a> {
    /// `ratio` is that of the provider's counts to our estimates, for the session's model.
    pub fn new(span: &'a mut Span, target: &'a Target, instructions: Option<&'a str>, ratio: f64) -> Self {
        let window = target.profile.window.unwrap_or_default();
        let input = window.saturating_sub(target.output_reserve()).min(target.profile.body_bytes_max / 8);
        // A tenth is left as a margin for the estimate, since no count of the provider's anchors it.
        let room = (input as f64 * 0.9 / ratio.max(1.0)) as u64;
        let pins = pins_within(span, room / 8);
        span.transcript.keep_newest(PIECES_MAX * (room / 2));
        let so_far = if span.transcript.is_partial {
            Some(span.overview((room / 3).min(2 * span.budget.payload + span.budget.summary)))
        } else {
            span.earlier_within(room / 2).map(|earlier| earlier.text)
        };
        Self {
            summary_tokens: span.budget.summary.min(room / 5).min(target.output_reserve() / 2),
            span,
            target,
            instructions,
            pins,
            room,
            so_far,
            piece: String::new(),
            overhead: 0,
            requests: 0,
            halvings: 0,
        }
    }

    /// About how many tokens all its requests will have, before calibration.
    pub fn input_tokens(&self) -> u64 {
        let Self { instructions, summary_tokens, .. } = *self;
        let brief = Brief { earlier: self.so_far.as_deref(), pins: &self.pins, instructions, summary_tokens };
        let count = |text: &str| self.target.profile.counting.text_tokens(text);
        let (overhead, transcript) =
            (count(SYSTEM_PROMPT) + count(&brief.prompt("")), count(&self.span.transcript.text()));
        transcript + overhead * transcript.div_ceil(self.room.saturating_sub(overhead).max(PIECE_TOKENS_MIN)).max(1)
    }

    /// The request for the next piece, and its size in tokens.
    pub fn next_request(&mut self) -> Result<(Rendered, u64), SummaryFailure> {
        let Self { instructions, summary_tokens, .. } = *self;
        let brief = Brief { earlier: self.so_far.as_deref(), pins: &self.pins, instructions, summary_tokens };
        self.overhead = text_tokens(SYSTEM_PROMPT) + text_tokens(&brief.prompt(""));
        let piece_tokens = self.room.saturating_sub(self.overhead);
        if piece_tokens < PIECE_TOKENS_MIN || self.requests == REQUESTS_MAX {
            return Err(SummaryFailure::Unusable(DigestReason::NoRoom));
        }
        self.requests += 1;
        self.piece = self.span.transcript.take(piece_tokens);

        let Target { dialect, model, system, tools, .. } = self.target;
        let items = [Rc::new(Item::new(0, dialect::text_message(*dialect, Role::User, &brief.prompt(&self.piece))))];
        let sizing = Sizing {
            dialect: *dialect,
            model,
            counting: self.target.profile.counting,
            system,
            tools,
            schemas: self.target.profile.tool_schemas,
            rewritten_at: 0,
            prior: None,
        };
        Ok((Renderer::default().render(self.target, &items)?, Meter::default().measure(&sizing, &items).tokens))
    }

    /// The summary of the whole span, or `None` if another request is needed.
    pub fn take_answer(&mut self, answer: Result<String, SummaryFailure>) -> Result<Option<String>, SummaryFailure> {
        match answer.map(|text| tidy_summary(&text)) {
            Ok(text) if text.is_empty() => return Err(SummaryFailure::Unusable(DigestReason::Blank)),
            Ok(text) if self.span.transcript.is_empty() => return Ok(Some(text)),
            Ok(text) if text_tokens(&text) > self.room / 2 => {
                return Err(SummaryFailure::Unusable(DigestReason::TooLong));
            }
            Ok(text) => self.so_far = Some(self.span.without_pins(&text)),
            Err(SummaryFailure::TooLarge(_)) if self.halvings < HALVINGS_MAX => {
                self.halvings += 1;
                self.room = self.overhead + text_tokens(&self.piece) / 2;
                self.span.transcript.put_back(std::mem::take(&mut self.piece));
            }
            Err(failure) => return Err(failure),
        }
        Ok(None)
    }
}

fn pins_within(span: &Span, tokens: u64) -> String {
    let pins: String = span.pins.iter().map(|pin| text::clean(&pin.message.text()) + "\n").collect();
    text::shrink(&pins, tokens, " … ")
}

/// Only a response that ended by itself is a summary.
pub fn text_of(target: &Target, response: &Response) -> Result<String, SummaryFailure> {
    let messages: Vec<_> = response.messages.iter().filter_map(|json| dialect::read(target.dialect, json)).collect();
    let failed = |what: &str| Err(SummaryFailure::Error(format!("The summariser {what}.")));
    match response.stop {
        _ if messages.iter().any(|message| message.calls().next().is_some()) => failed("called a tool"),
        Stop::Complete => Ok(messages.iter().map(|message| target.provider().answer(message)).collect()),
        Stop::Refused => failed("refused"),
        _ => Err(SummaryFailure::Unusable(DigestReason::CutOff)),
    }
}
