//! The `compaction` setting, and the token budgets that follow from it.

use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::error::{Error, Result};
use crate::model::hash::hash;

const THRESHOLD: f64 = 0.85;
const BACKGROUND: f64 = 0.7;
const TIMEOUT_MS: u32 = 120_000;
const KEEP_TOKENS_MAX: u64 = 32_000;
const RECORD_TOKENS_MAX: u64 = 4_000;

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
    pub timeout_ms: u32,
    pub instructions: Option<String>,
    /// `None` if no model may be asked.
    pub summarizer: Option<Summarizer>,
    pub tools: Vec<ToolHint>,
    /// Stubs depend on the hints, so their cache does.
    pub tools_hash: u64,
    /// Whether the model can read entries back. It is a setting of its own.
    pub recall: bool,
}

/// Where the summary request differs from the session's own.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Summarizer {
    pub dialect: Option<Dialect>,
    pub model: Option<String>,
    pub window: Option<u64>,
    pub max_output: Option<u64>,
    pub extra: Json,
}

/// What one of the user's tools does. Each text names a field of the tool's input.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolHint {
    pub name: String,
    pub reads: Option<String>,
    pub changes: Option<String>,
    pub runs: Option<String>,
    pub todos: Option<String>,
    pub mask: bool,
}

/// Sizes in tokens. The first five are totals for a whole request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    pub limit: u64,
    /// What no compaction takes away.
    pub fixed: u64,
    pub trigger: u64,
    pub background: Option<u64>,
    /// A rewrite costs the prompt cache, so masking is worth it only if it comes down to here.
    pub landing: u64,
    pub keep: u64,
    pub payload: u64,
    pub summary: u64,
    pub clip: u64,
}

impl Options {
    pub fn parse(setting: &Json) -> Result<Self> {
        const KEYS: &[&str] = &[
            "threshold",
            "background",
            "keepTokens",
            "payloadTokens",
            "summaryTokens",
            "clipTokens",
            "mask",
            "timeoutMs",
            "instructions",
            "summarizer",
            "tools",
        ];
        let switch = setting.as_bool();
        let fields = Fields::of(if switch.is_some() { Json::NULL } else { setting.clone() }, "compaction", KEYS)?;
        let threshold = fields.share("threshold")?.unwrap_or(THRESHOLD);
        let background = match fields.json.get("background").as_bool() {
            Some(on) => on.then_some(threshold * BACKGROUND / THRESHOLD),
            None => Some(fields.share("background")?.unwrap_or(threshold * BACKGROUND / THRESHOLD)),
        };
        let mut tools = Vec::new();
        for (name, hint) in fields.object("tools", "an object with a key for each tool")?.entries() {
            tools.push(ToolHint::parse(&name, hint)?);
        }
        let timeout_ms = fields.read("timeoutMs", "a whole number from 1 to 2147483647", |value| {
            u32::try_from(value.as_u64()?).ok().filter(|ms| (1..1 << 31).contains(ms))
        })?;
        Ok(Self {
            enabled: switch != Some(false),
            threshold,
            background,
            keep_tokens: fields.count("keepTokens", 0)?,
            payload_tokens: fields.count("payloadTokens", 0)?,
            summary_tokens: fields.count("summaryTokens", 1)?,
            clip_tokens: fields.count("clipTokens", 100)?,
            mask: fields.switch("mask")?.unwrap_or(true),
            timeout_ms: timeout_ms.unwrap_or(TIMEOUT_MS),
            instructions: fields.text("instructions")?,
            summarizer: Summarizer::parse(fields.json.get("summarizer"))?,
            tools,
            recall: false,
            tools_hash: hash(fields.json.get("tools").raw()),
        })
    }

    /// `limit` is the window less the output reserve. Shares are of the room between that and `fixed`, so that a large
    /// fixed part does not leave the history forever over the threshold.
    pub fn budget(&self, window: u64, limit: u64, fixed: u64) -> Budget {
        let share = |share: f64| (limit.saturating_sub(fixed) as f64 * share) as u64;
        let total = |tokens: u64| fixed.saturating_add(tokens).min(limit);
        let working = share(self.threshold);
        let record = (window / 10).min(RECORD_TOKENS_MAX).min(working / 6);
        let payload = self.payload_tokens.unwrap_or(record).min(working / 3);
        let summary = self.summary_tokens.unwrap_or(record).min(working / 3);
        let keep = self.keep_tokens.unwrap_or((working / 4).min(KEEP_TOKENS_MAX));
        Budget {
            limit,
            fixed,
            trigger: total(working),
            background: self.background.map(|background| total(share(background))),
            landing: total(working / 2),
            keep: keep.min(working - working / 8 - payload - summary),
            payload,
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

impl Summarizer {
    pub fn parse(setting: Json) -> Result<Option<Self>> {
        if let Some(on) = setting.as_bool() {
            return Ok(on.then(Self::default));
        }
        let keys = ["dialect", "model", "window", "maxOutput", "extra"];
        let fields = Fields::of(setting, "compaction.summarizer", &keys)?;
        Ok(Some(Self {
            dialect: fields.read("dialect", &format!("one of {}", Dialect::WORDS.join(", ")), Dialect::from_json)?,
            model: fields.text("model")?,
            window: fields.count("window", 1)?,
            max_output: fields.count("maxOutput", 1)?,
            extra: fields.object("extra", "an object")?.detached(),
        }))
    }
}

impl ToolHint {
    fn parse(name: &str, hint: Json) -> Result<Self> {
        let path = format!("compaction.tools.{name}");
        let fields = Fields::of(hint, &path, &["reads", "changes", "runs", "todos", "mask"])?;
        Ok(Self {
            name: name.to_owned(),
            reads: fields.text("reads")?,
            changes: fields.text("changes")?,
            runs: fields.text("runs")?,
            todos: fields.text("todos")?,
            mask: fields.switch("mask")?.unwrap_or(true),
        })
    }
}

/// An object of options, with its name for error messages.
struct Fields<'a> {
    json: Json,
    path: &'a str,
}

impl<'a> Fields<'a> {
    fn of(json: Json, path: &'a str, keys: &[&str]) -> Result<Self> {
        if !json.is_object() && !json.is_null() {
            return Err(Error::invalid_argument(format!("`{path}` must be an object.")));
        }
        if let Some((key, _)) = json.entries().find(|(key, _)| !keys.contains(&key.as_ref())) {
            return Err(Error::invalid_argument(format!("`{path}` has no option `{key}`. Use {}.", keys.join(", "))));
        }
        Ok(Self { json, path })
    }

    fn read<T>(&self, key: &str, expected: &str, read: fn(&Json) -> Option<T>) -> Result<Option<T>> {
        let Some(value) = self.json.get(key).present() else { return Ok(None) };
        read(&value).map(Some).ok_or_else(|| self.wrong(key, expected))
    }

    fn wrong(&self, key: &str, expected: &str) -> Error {
        Error::invalid_argument(format!("`{}.{key}` must be {expected}.", self.path))
    }

    /// `null` if it is absent.
    fn object(&self, key: &str, expected: &str) -> Result<Json> {
        let value = self.json.get(key);
        if value.is_object() || value.is_null() { Ok(value) } else { Err(self.wrong(key, expected)) }
    }

    fn share(&self, key: &str) -> Result<Option<f64>> {
        self.read(key, "a number from 0.01 to 1", |value| value.as_f64().filter(|share| (0.01..=1.0).contains(share)))
    }

    fn count(&self, key: &str, least: u64) -> Result<Option<u64>> {
        let expected = format!("a whole number of tokens, at least {least}");
        match self.read(key, &expected, Json::as_u64)? {
            Some(count) if count < least => Err(self.wrong(key, &expected)),
            count => Ok(count.map(|count| count.min(u32::MAX.into()))),
        }
    }

    fn switch(&self, key: &str) -> Result<Option<bool>> {
        self.read(key, "true or false", Json::as_bool)
    }

    fn text(&self, key: &str) -> Result<Option<String>> {
        self.read(key, "a string", Json::as_string)
    }
}
