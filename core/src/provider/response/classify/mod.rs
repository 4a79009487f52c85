//! Says what a provider's error means for the history, and whether the same request may succeed later.

mod cause;
mod clues;
#[rustfmt::skip]
mod phrases;
mod suspicion;
mod wait;

pub use cause::{Cause, Refusals};
pub use clues::Clues;
pub use suspicion::Suspicion;

use self::phrases::*;
use super::ProviderError;
use crate::json::{Json, floor_boundary};
use crate::model::dialect::Dialect;
use crate::model::item::SetAside;
use crate::model::refusal::RefusalKind;
use crate::provider;

/// Errors say what is wrong near their start. Some go on to echo the request.
const WORDS_BYTES_MAX: usize = 16 << 10;
/// A gateway wraps a provider's error in its own, a few levels deep.
const WRAPPING_MAX: usize = 12;

#[derive(Debug, Clone, PartialEq)]
pub struct Classified {
    pub kind: RefusalKind,
    /// What to leave out of a refused item. Nothing, if leaving parts out cannot help.
    pub refused: SetAside,
    /// The refused item's place among the request's messages, where the provider names it.
    pub message_index: Option<usize>,
    /// The prompt's size and the limit, where an overflow names them.
    pub tokens: Option<u64>,
    pub window: Option<u64>,
    /// A refusal of the number of images, with the limit if it names one.
    pub images_max: Option<Option<u64>>,
    /// The rule that it names, as fields of the setting `profile`.
    pub rule: Option<&'static str>,
    /// Its words say what to change. If not, `kind` is only a guess from its status or from a place that it names.
    pub is_recognised: bool,
    pub suspicion: Suspicion,
    /// The same request may succeed later.
    pub retryable: bool,
    pub retry_after_ms: Option<u64>,
}

pub fn classify(error: &ProviderError) -> Classified {
    let words = if error.is_bug() { Words::default() } else { Words::of(error) };
    let causes = words.causes();
    let refused = causes.iter().find_map(|cause| cause.set_aside());
    let message_index = words.message_index();
    let rule = RULES.iter().find(|(_, phrases)| words.has(phrases)).map(|(rule, _)| *rule);
    // Bedrock denies access to a request whose cache points the model does not take.
    let status = error.status.filter(|status| *status != 403 || rule.is_none());
    let kind = kind(status, &words, &causes, refused.is_some() || message_index.is_some() || rule.is_some());
    let is_recognised = match kind {
        RefusalKind::TooManyTokens => !words.has(NO_BODY) && !words.has(LENGTH_GATES),
        RefusalKind::TooManyBytes => !causes.is_empty() || words.has(TOO_LARGE) || !error.has_words(),
        RefusalKind::RefusedItem => rule.is_some() || refused.is_some_and(|parts| parts != SetAside::default()),
        RefusalKind::Throttled | RefusalKind::Other => false,
    };
    let (is_refusal, is_overflow) = (kind == RefusalKind::RefusedItem, kind == RefusalKind::TooManyTokens);
    let retryable = match kind {
        RefusalKind::Throttled | RefusalKind::Other => {
            wait::header(error, "x-should-retry").and_then(|advice| advice.parse().ok()).unwrap_or_else(|| {
                !words.has(EXHAUSTED) && (kind == RefusalKind::Throttled || is_passing(error.status, &words))
            })
        }
        RefusalKind::TooManyTokens | RefusalKind::TooManyBytes | RefusalKind::RefusedItem => false,
    };
    let tokens = || words.number_before(BEFORE_PROMPT_TOKENS).or_else(|| words.number_after(AFTER_PROMPT_TOKENS));
    Classified {
        kind,
        refused: refused.filter(|_| is_refusal).unwrap_or_default(),
        message_index: message_index.filter(|_| is_refusal),
        tokens: is_overflow.then(tokens).flatten(),
        window: is_overflow.then(|| words.number_after(AFTER_WINDOW)).flatten(),
        images_max: (kind == RefusalKind::TooManyBytes && causes.contains(&Cause::TooManyImages))
            .then(|| words.number_after(AFTER_IMAGES_MAX)),
        rule: rule.filter(|_| is_refusal),
        is_recognised,
        suspicion: if is_refusal && rule.is_some() { Suspicion::Likely } else { Suspicion::of(error, &words) },
        retryable,
        retry_after_ms: retryable.then(|| wait::retry_after_ms(error, &words.all)).flatten(),
    }
}

fn kind(status: Option<u32>, words: &Words, causes: &[Cause], blames_an_item: bool) -> RefusalKind {
    // Throttling comes early, because its messages speak of too many tokens as well.
    if words.has(LENGTH_GATES) && !matches!(status, Some(401 | 402)) {
        RefusalKind::TooManyTokens
    } else if matches!(status, Some(429 | 503 | 529)) && !words.has(OVERFLOW_CODES) || words.has(THROTTLED) {
        RefusalKind::Throttled
    } else if matches!(status, Some(401..=403)) && !causes.contains(&Cause::ExpiredFile) {
        RefusalKind::Other
    } else if causes.contains(&Cause::TooManyTokens) || words.has(OVERFLOW_CODES) {
        RefusalKind::TooManyTokens
    } else if causes.contains(&Cause::TooManyBytes) || causes.contains(&Cause::TooManyImages) || status == Some(413) {
        RefusalKind::TooManyBytes
    } else if status == Some(400) && words.has(NO_BODY) {
        // Cerebras says nothing at all on overflow.
        RefusalKind::TooManyTokens
    } else if blames_an_item && !words.has(SETTINGS) {
        RefusalKind::RefusedItem
    } else {
        RefusalKind::Other
    }
}

fn is_passing(status: Option<u32>, words: &Words) -> bool {
    status.map_or_else(|| words.has(PASSING), |status| matches!(status, 408 | 409 | 500..))
}

/// What an error says, in lower case, without quotation marks and without what it echoes of the request.
#[derive(Default)]
struct Words {
    all: String,
    /// Without the names of the body's fields, and without its codes and ids.
    said: String,
}

impl Words {
    fn of(error: &ProviderError) -> Self {
        let mut words = Self::default();
        words.add_text(error.code.as_deref().unwrap_or_default(), 0, true);
        words.add_text(&error.message, 0, true);
        words.add_value(&error.body, 0, true);
        words
    }

    fn add_text(&mut self, text: &str, depth: usize, is_said: bool) {
        let embedded = text.find('{').and_then(|start| Some((start, Json::parse(text.get(start..)?).ok()?)));
        let plain = embedded.as_ref().map_or(text, |(start, _)| &text[..*start]);
        let (plain, start) = (floor_boundary(plain, WORDS_BYTES_MAX.saturating_sub(self.all.len())), self.all.len());
        let letters = plain.chars().filter(|letter| !matches!(letter, '`' | '\'' | '"'));
        self.all.extend(letters.map(|letter| letter.to_ascii_lowercase()));
        self.all.push(' ');
        if is_said {
            self.said.push_str(&self.all[start..]);
        }
        if let Some((_, value)) = embedded {
            self.add_value(&value, depth + 1, is_said);
        }
    }

    fn add_value(&mut self, value: &Json, depth: usize, is_said: bool) {
        if depth > WRAPPING_MAX || self.all.len() >= WORDS_BYTES_MAX || value.is_null() {
            return;
        }
        for item in value.items() {
            self.add_value(&item, depth + 1, is_said);
        }
        for (key, field) in value.entries().filter(|(key, _)| !ECHOES.contains(&&**key)) {
            self.add_text(&key, WRAPPING_MAX, false);
            self.add_value(&field, depth + 1, !clues::LABELS.iter().any(|label| key.contains(label)));
        }
        if !value.is_array() && !value.is_object() {
            self.add_text(&value.plain(), depth, is_said);
        }
    }

    fn message_index(&self) -> Option<usize> {
        self.number_after(MESSAGE_PATHS)?.try_into().ok()
    }

    /// The causes that the error names, in their order. Every dialect is asked, since a gateway passes on the words
    /// of whichever provider is behind it.
    fn causes(&self) -> Vec<Cause> {
        let refusals = Dialect::ALL.iter().flat_map(|dialect| provider::of(*dialect).refusals());
        let mut causes: Vec<_> = refusals.filter(|(_, phrases)| self.has(phrases)).map(|(cause, _)| *cause).collect();
        causes.sort_unstable();
        causes
    }

    fn has(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| {
            phrase.split('…').try_fold(self.all.as_str(), |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
        })
    }

    /// The number directly after the first of `phrases` that has one.
    fn number_after(&self, phrases: &[&str]) -> Option<u64> {
        phrases.iter().find_map(|phrase| {
            let mut rests = self.all.split(*phrase).skip(1);
            rests.find_map(|rest| number(&rest.as_bytes()[..rest.bytes().take_while(is_of_number).count()]))
        })
    }

    fn number_before(&self, phrases: &[&str]) -> Option<u64> {
        phrases.iter().find_map(|phrase| {
            let start = self.all.split_once(*phrase)?.0.as_bytes();
            number(&start[start.len() - start.iter().copied().rev().take_while(is_of_number).count()..])
        })
    }
}

fn is_of_number(byte: &u8) -> bool {
    byte.is_ascii_digit() || *byte == b','
}

/// `None` if there is no digit, or too many.
fn number(digits: &[u8]) -> Option<u64> {
    let mut number = None;
    for digit in digits.iter().filter(|digit| **digit != b',') {
        number = Some(number.unwrap_or(0_u32).checked_mul(10)?.checked_add((digit - b'0').into())?);
    }
    number.map(u64::from)
}
