//! The options that name an endpoint: for summaries, and for `chat`.

use std::time::Duration;

use anyhow::{Context, Result};
use clap::value_parser;
use turnlog::api::Summarizer;
use turnlog::{Code, Dialect, Endpoint, Error, Settings, Turnlog};

use super::options::{dialect_parser, rehearsal, setting};

/// The dialects that an endpoint may speak.
pub const ENDPOINT_DIALECTS: [Dialect; 4] =
    [Dialect::Anthropic, Dialect::OpenAiChat, Dialect::OpenAiResponses, Dialect::BedrockConverse];
pub const DEFAULT_DIALECT: Dialect = Dialect::OpenAiChat;

/// What the core must know to write a request for an endpoint.
pub struct Target {
    pub dialect: Dialect,
    pub model: String,
    pub window: Option<u64>,
}

impl Target {
    pub fn settings(&self) -> Settings {
        Settings::new(self.dialect, &self.model).window(setting::<u64>(self.window))
    }

    pub fn summarizer(&self) -> Summarizer {
        let mut summarizer = Summarizer::default().dialect(self.dialect).model(&self.model);
        summarizer.window = self.window;
        summarizer
    }
}

/// The key comes from a variable. A flag would show it to every user of the machine, in the list of processes.
pub fn endpoint(url: &str, key_variable: &str, timeout_ms: u32) -> Result<Endpoint, Error> {
    let key = std::env::var(key_variable).ok();
    Ok(Endpoint::new(url, key.as_deref())?.timeout(Duration::from_millis(timeout_ms.into())))
}

#[derive(clap::Args)]
#[command(next_help_heading = "An endpoint for summaries")]
pub struct SummaryOptions {
    /// The base URL of Bedrock, or of an OpenAI- or Anthropic-compatible endpoint. Its key is read from TURNLOG_SUMMARY_KEY
    #[arg(long, value_name = "URL", env = "TURNLOG_SUMMARY_URL", hide_env_values = true, requires = "summary_model")]
    summary_url: Option<String>,
    /// The model that writes summaries
    #[arg(long, value_name = "MODEL", env = "TURNLOG_SUMMARY_MODEL", requires = "summary_url")]
    summary_model: Option<String>,
    /// What the endpoint speaks
    #[arg(long, value_name = "DIALECT", env = "TURNLOG_SUMMARY_DIALECT", default_value_t = DEFAULT_DIALECT)]
    #[arg(value_parser = dialect_parser(&ENDPOINT_DIALECTS))]
    summary_dialect: Dialect,
    /// The model's window, in tokens. An unknown model needs it
    #[arg(long, value_name = "N", env = "TURNLOG_SUMMARY_WINDOW")]
    summary_window: Option<u64>,
    /// How long each of up to three attempts may take
    #[arg(long, value_name = "MS", default_value_t = 120_000, value_parser = value_parser!(u32).range(1..))]
    summary_timeout_ms: u32,
}

impl SummaryOptions {
    /// Gives `log` the endpoint, if the options name one.
    pub async fn apply_to(self, log: Turnlog) -> Result<Turnlog> {
        let Some((url, model)) = self.summary_url.zip(self.summary_model) else { return Ok(log) };
        let target = Target { dialect: self.summary_dialect, model, window: self.summary_window };
        let endpoint = endpoint(&url, "TURNLOG_SUMMARY_KEY", self.summary_timeout_ms).context("--summary-url")?;
        rehearse(&log, &target).await?;
        Ok(log.summarizer(target.summarizer(), endpoint))
    }
}

/// Fails at once if no request can be made for the summariser. Otherwise every summary would quietly become a digest.
async fn rehearse(log: &Turnlog, target: &Target) -> Result<(), Error> {
    let prepared =
        async { rehearsal(log, target.settings()).await?.prepare().with(|prepare| prepare.say("Hello.")).await };
    prepared.await.map(drop).map_err(|error| {
        let cause = match error.code {
            Code::UnknownModel => "is not known",
            Code::ContextOverflow | Code::InvalidArgument => "is too small for a request",
            _ => return error,
        };
        let message = format!("The window of {:?} {cause}. Pass --summary-window, in tokens.", target.model);
        Error::new(error.code, message)
    })
}
