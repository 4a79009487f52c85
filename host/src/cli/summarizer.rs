//! The options that name an endpoint for summaries.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::value_parser;
use turnlog_core::{Code, Error};

use crate::args::Args;
use crate::driver::Host;
use crate::endpoint::{self, Endpoint, Target};

#[derive(clap::Args)]
#[command(next_help_heading = "An endpoint for summaries")]
pub struct Summarizer {
    /// The base URL of an OpenAI- or Anthropic-compatible endpoint. Its key is read from TURNLOG_SUMMARY_KEY
    #[arg(long, value_name = "URL", env = "TURNLOG_SUMMARY_URL", hide_env_values = true, requires = "summary_model")]
    summary_url: Option<String>,
    /// The model that writes summaries
    #[arg(long, value_name = "MODEL", env = "TURNLOG_SUMMARY_MODEL", requires = "summary_url")]
    summary_model: Option<String>,
    /// What the endpoint speaks
    #[arg(long, value_name = "DIALECT", env = "TURNLOG_SUMMARY_DIALECT", default_value = "openai-chat")]
    summary_dialect: endpoint::Dialect,
    /// The model's window, in tokens. An unknown model needs it
    #[arg(long, value_name = "N", env = "TURNLOG_SUMMARY_WINDOW")]
    summary_window: Option<u64>,
    /// How long each of up to three attempts may take
    #[arg(long, value_name = "MS", default_value_t = 120_000, value_parser = value_parser!(u32).range(1..))]
    summary_timeout_ms: u32,
}

impl Summarizer {
    pub fn endpoint(self) -> Result<Option<Arc<Endpoint>>> {
        let Some((url, model)) = self.summary_url.zip(self.summary_model) else { return Ok(None) };
        let target = Target { dialect: self.summary_dialect, model, window: self.summary_window };
        // Not a flag, which any user of the machine could read from the list of processes.
        let key = std::env::var("TURNLOG_SUMMARY_KEY").ok();
        let endpoint =
            Endpoint::new(&url, key.as_deref(), target, Duration::from_millis(self.summary_timeout_ms.into()));
        Ok(Some(Arc::new(endpoint.context("--summary-url")?)))
    }
}

/// A summariser for which no request can be made would otherwise leave every summary to the local digest.
pub async fn rehearse(host: &Arc<Host>, summarizer: &Endpoint) -> Result<(), Error> {
    let (target, say) = (summarizer.target(), Args::new().field("say", "Hello."));
    host.rehearse(Args::new().field("settings", target), "prepare", &say).await.map_err(|error| {
        let cause = match error.code {
            Code::UnknownModel => "is not known",
            Code::ContextOverflow | Code::InvalidArgument => "is too small for a request",
            _ => return error,
        };
        let message = format!("The window of {:?} {cause}. Pass --summary-window, in tokens.", target.model);
        Error::new(error.code, message)
    })
}
