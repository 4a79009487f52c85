//! The `compaction` setting, and the token budgets that follow from it.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::model::settings::{Background, CompactionSettings, Summarizer, Switch, ToolHint};

const THRESHOLD: f64 = 0.85;
const BACKGROUND: f64 = 0.7;
const TIMEOUT_MS: u32 = 120_000;
const KEEP_TOKENS_MAX: u64 = 32_000;
/// The most that the payload and the summary each get by default.
const PART_TOKENS_MAX: u64 = 4_000;

/// By the name of the tool.
pub type ToolHints = BTreeMap<String, ToolHint>;

/// The setting once it is checked, with the defaults that do not depend on the window.
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    pub enabled: bool,
    pub threshold: f64,
    pub background: Option<f64>,
    pub keep_tokens: Option<u64>,
    pub payload_tokens: Option<u64>,
    pub summary_tokens: Option<u64>,
    pub clip_tokens: Option<u64>,
    pub mask: bool,
    pub idle_ms: Option<u64>,
    pub timeout_ms: u32,
    pub instructions: Option<String>,
    /// `None` if the function given to `send` may not summarise.
    pub summarizer: Option<Summarizer>,
    pub tools: ToolHints,
    /// Whether the model can read entries back. It is a setting of its own.
    pub recall: bool,
}

/// Sizes in tokens. The first five are totals for a whole request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub limit: u64,
    /// What no compaction takes away.
    pub fixed: u64,
    /// Above this a request is compacted before it goes.
    pub trigger: u64,
    /// Above this a summary is started early.
    pub background: Option<u64>,
    /// A rewrite costs the prompt cache, so masking is worth it only if it comes down to here.
    pub landing: u64,
    /// The tail that a compaction keeps word for word.
    pub keep: u64,
    pub payload: u64,
    /// The size to which the payload may grow for the user's words, where the fixed part has made it small.
    pub payload_max: u64,
    pub summary: u64,
    /// The size to which the messages that the model has yet to see are clipped.
    pub clip: u64,
}

impl Options {
    pub fn new(setting: Option<Switch<CompactionSettings>>, recall: bool) -> Result<Self> {
        let given = setting.unwrap_or(Switch::Enabled(true)).into_options();
        let (enabled, given) = (given.is_some(), given.unwrap_or_default());
        let threshold = share("threshold", given.threshold.unwrap_or(THRESHOLD))?;
        let background = match given.background.unwrap_or(Background::Enabled(true)) {
            Background::Enabled(is_on) => is_on.then_some(threshold * BACKGROUND / THRESHOLD),
            Background::Share(given) => Some(share("background", given)?),
        };
        let timeout_ms = match given.timeout_ms.map(i32::try_from) {
            None => TIMEOUT_MS,
            Some(Ok(milliseconds @ 1..)) => milliseconds.unsigned_abs(),
            Some(_) => return Err(wrong("timeoutMs", "a whole number from 1 to 2147483647")),
        };
        if given.idle_ms == Some(0) {
            return Err(wrong("idleMs", "a whole number of milliseconds, at least 1. Leave it out to switch it off"));
        }
        let summarizer = given.summarizer.unwrap_or(Switch::Enabled(true)).into_options();
        Ok(Self {
            enabled,
            threshold,
            background,
            keep_tokens: tokens("keepTokens", given.keep_tokens, 0)?,
            payload_tokens: tokens("payloadTokens", given.payload_tokens, 0)?,
            summary_tokens: tokens("summaryTokens", given.summary_tokens, 1)?,
            clip_tokens: tokens("clipTokens", given.clip_tokens, 100)?,
            mask: given.mask.unwrap_or(true),
            idle_ms: given.idle_ms,
            timeout_ms,
            instructions: given.instructions,
            summarizer: summarizer.map(checked_summarizer).transpose()?,
            tools: given.tools,
            recall,
        })
    }

    /// `limit` is the window less the output reserve. Shares are of the room between that and `fixed`, so that a large
    /// fixed part does not leave the history forever over the threshold.
    pub fn budget(&self, window: u64, limit: u64, fixed: u64) -> Budget {
        let share = |share: f64| (limit.saturating_sub(fixed) as f64 * share) as u64;
        let total = |tokens: u64| fixed.saturating_add(tokens).min(limit);
        let working = share(self.threshold);
        let usual = (window / 10).min(PART_TOKENS_MAX);
        let part = usual.min(working / 6);
        let payload = self.payload_tokens.unwrap_or(part).min(working / 3);
        let summary = self.summary_tokens.unwrap_or(part).min(working / 3);
        let keep = self.keep_tokens.unwrap_or((working / 4).min(KEEP_TOKENS_MAX));
        let spare = working - working / 8 - payload - summary;
        Budget {
            limit,
            fixed,
            trigger: total(working),
            background: self.background.map(|background| total(share(background))),
            landing: total(working / 2),
            keep: keep.min(spare),
            payload,
            payload_max: self
                .payload_tokens
                .unwrap_or(usual)
                .min(working / 3)
                .min(payload + spare.saturating_sub(keep)),
            summary,
            clip: self.clip_tokens.unwrap_or(working / 2),
        }
    }
}

impl Budget {
    /// The room for history below the trigger.
    pub fn working(&self) -> u64 {
        self.trigger.saturating_sub(self.fixed)
    }
}

pub fn checked_summarizer(given: Summarizer) -> Result<Summarizer> {
    if given.extra.as_ref().is_some_and(|extra| !extra.is_object()) {
        return Err(wrong("summarizer.extra", "an object"));
    }
    let window = tokens("summarizer.window", given.window, 1)?;
    Ok(Summarizer { window, max_output: tokens("summarizer.maxOutput", given.max_output, 1)?, ..given })
}

fn share(name: &str, share: f64) -> Result<f64> {
    if (0.01..=1.0).contains(&share) { Ok(share) } else { Err(wrong(name, "a number from 0.01 to 1")) }
}

/// A count is capped, so that sums and products of counts cannot overflow.
fn tokens(name: &str, count: Option<u64>, least: u64) -> Result<Option<u64>> {
    match count {
        Some(count) if count < least => Err(wrong(name, &format!("a whole number of tokens, at least {least}"))),
        count => Ok(count.map(|count| count.min(u32::MAX.into()))),
    }
}

fn wrong(name: &str, expected: &str) -> Error {
    Error::invalid_argument(format!("`compaction.{name}` must be {expected}."))
}
