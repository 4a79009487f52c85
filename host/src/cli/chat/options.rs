//! What `chat` is asked to do, joined with what its thread has recorded.

use anyhow::{Context, Result, bail};
use clap::{ValueEnum, value_parser};
use serde::Deserialize;
use serde_json::{Map, Value};
use turnlog::Endpoint;

use crate::args::Args;
use crate::cli::endpoints::{Dialect, Summarizer, Target, endpoint};
use crate::cli::errors::usage;

#[derive(clap::Args)]
pub struct Options {
    /// It is created, or resumed with the model and the settings that it has
    #[arg(required_unless_present = "ephemeral")]
    pub thread: Option<String>,
    /// The base URL of an OpenAI- or Anthropic-compatible endpoint. Its key is read from TURNLOG_KEY
    #[arg(long, env = "TURNLOG_URL", hide_env_values = true)]
    url: String,
    /// A new thread needs it
    #[arg(long, env = "TURNLOG_MODEL")]
    model: Option<String>,
    /// What the endpoint speaks [default: the thread's, or openai-chat]
    #[arg(long, env = "TURNLOG_DIALECT")]
    dialect: Option<Dialect>,
    /// The model's window, in tokens. An unknown model needs it
    #[arg(long, value_name = "N")]
    window: Option<u64>,
    /// The most tokens that an answer may have
    #[arg(long, value_name = "N")]
    max_output: Option<u64>,
    /// The system prompt
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// Neither read nor write the store
    #[arg(long)]
    pub ephemeral: bool,
    /// Compact with the local digest, and ask no model for summaries
    #[arg(long, conflicts_with = "summary_url")]
    pub digest: bool,
    /// How long an answer may take
    #[arg(long, value_name = "MS", default_value_t = 600_000, value_parser = value_parser!(u32).range(1..))]
    timeout_ms: u32,
    #[command(flatten)]
    pub summarizer: Summarizer,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Recorded {
    dialect: Option<String>,
    model: Option<String>,
    window: Option<u64>,
    extra: Map<String, Value>,
    compaction: Value,
}

impl Options {
    /// The endpoint, and the settings to record. The URL never comes from a log, which anybody may have written.
    pub fn settle(&self, recorded: Recorded) -> Result<(Endpoint, Target, Args)> {
        let spoken = recorded.dialect.and_then(|word| Dialect::from_str(&word, false).ok());
        let dialect = self.dialect.or(spoken).unwrap_or(Dialect::OpenaiChat);
        let Some(model) = self.model.clone().or(recorded.model.clone()) else {
            bail!(usage("The thread has no model yet. Pass --model."));
        };
        let window = self.window.or(recorded.window.filter(|_| recorded.model.as_ref() == Some(&model)));
        let mut extra = if spoken == Some(dialect) { recorded.extra } else { Map::new() };
        extra.insert("stream".into(), true.into());
        let settings = Args::new().field("dialect", dialect).field("model", &model).optional("window", window);
        let settings = settings.optional("maxOutput", self.max_output).optional("system", self.system.as_ref());
        let compaction = (self.digest && recorded.compaction != false).then(|| {
            let mut compaction = recorded.compaction.as_object().cloned().unwrap_or_default();
            compaction.insert("summarizer".into(), false.into());
            compaction
        });
        let settings = settings.optional("compaction", compaction);
        let endpoint = endpoint(&self.url, "TURNLOG_KEY", self.timeout_ms).context("--url")?;
        Ok((endpoint, Target { dialect, model, window }, settings.field("extra", extra)))
    }
}
