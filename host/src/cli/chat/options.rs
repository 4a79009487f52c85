//! What `chat` is asked to do, joined with what its thread has recorded.

use anyhow::{Context, Result, bail};
use clap::value_parser;
use serde_json::{Map, Value};
use turnlog::api::{CompactionSettings, Switch};
use turnlog::{Dialect, Endpoint, Json, Settings};

use crate::cli::endpoints::{DEFAULT_DIALECT, ENDPOINT_DIALECTS, SummaryOptions, Target, endpoint};
use crate::cli::errors::usage;
use crate::cli::options::{dialect_parser, setting};

#[derive(clap::Args)]
pub struct Options {
    /// It is created, or resumed with the model and the settings that it has
    #[arg(required_unless_present = "ephemeral")]
    pub thread: Option<String>,
    /// The base URL of Bedrock, or of an OpenAI- or Anthropic-compatible endpoint. Its key is read from TURNLOG_KEY
    #[arg(long, env = "TURNLOG_URL", hide_env_values = true)]
    url: String,
    /// A new thread needs it
    #[arg(long, env = "TURNLOG_MODEL")]
    model: Option<String>,
    /// What the endpoint speaks [default: the thread's, or openai-chat]
    #[arg(long, env = "TURNLOG_DIALECT", value_parser = dialect_parser(&ENDPOINT_DIALECTS))]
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
    /// Replace well-known keys and card numbers before they are stored. The thread keeps this setting
    #[arg(long)]
    secrets: bool,
    /// Neither read nor write the store
    #[arg(long)]
    pub ephemeral: bool,
    /// Compact with the local digest, and ask no model for summaries
    #[arg(long, conflicts_with = "summary_url")]
    pub digest: bool,
    /// How long the endpoint keeps its cache. After a longer pause the thread is masked or compacted early
    #[arg(long, value_name = "MS", value_parser = value_parser!(u64).range(1..))]
    idle_ms: Option<u64>,
    /// How long an answer may take
    #[arg(long, value_name = "MS", default_value_t = 600_000, value_parser = value_parser!(u32).range(1..))]
    timeout_ms: u32,
    #[command(flatten)]
    pub summarizer: SummaryOptions,
}

impl Options {
    /// The URL never comes from a log, which anybody may have written.
    pub fn endpoint(&self) -> Result<Endpoint> {
        endpoint(&self.url, "TURNLOG_KEY", self.timeout_ms).context("--url")
    }

    /// The model to talk to, and the settings to record. `recorded` holds the thread's settings.
    pub fn settings(&self, recorded: &Json) -> Result<(Target, Settings)> {
        let spoken = recorded.get("dialect").decode().ok().filter(|dialect| ENDPOINT_DIALECTS.contains(dialect));
        let dialect = self.dialect.or(spoken).unwrap_or(DEFAULT_DIALECT);
        let recorded_model: Option<String> = recorded.get("model").decode()?;
        let Some(model) = self.model.clone().or(recorded_model.clone()) else {
            bail!(usage("The thread has no model yet. Pass --model."));
        };
        let recorded_window = recorded.get("window").decode().ok().filter(|_| recorded_model.as_ref() == Some(&model));
        let target = Target { dialect, model, window: self.window.or(recorded_window) };

        // Another dialect's options would be refused.
        let extra = if spoken == Some(dialect) { serde_json::from_str(recorded.get("extra").raw())? } else { None };
        let mut extra: Map<String, Value> = extra.unwrap_or_default();
        extra.insert("stream".into(), true.into());
        let mut settings = target.settings().extra(Json::from_value(&extra)?);
        (settings.max_output, settings.system) = (setting(self.max_output), setting(self.system.clone()));
        settings.secrets = setting(self.secrets.then_some(true));
        if self.digest || self.idle_ms.is_some() {
            settings.compaction = setting(self.compaction(recorded.get("compaction").decode()?)?);
        }
        Ok((target, settings))
    }

    /// The recorded setting with what the flags say. `None` if compaction is off, which no flag changes.
    fn compaction(&self, recorded: Option<Switch<CompactionSettings>>) -> Result<Option<CompactionSettings>> {
        let mut compaction = match recorded {
            Some(Switch::Enabled(false)) if self.idle_ms.is_some() => {
                bail!(usage("The thread has compaction switched off. Leave out --idle-ms."))
            }
            Some(Switch::Enabled(false)) => return Ok(None),
            Some(Switch::With(compaction)) => compaction,
            _ => CompactionSettings::default(),
        };
        compaction.idle_ms = self.idle_ms.or(compaction.idle_ms);
        Ok(Some(if self.digest { compaction.summarizer(false) } else { compaction }))
    }
}
