//! What `run` is asked to do, and the agents that the user has configured.

use std::io::{ErrorKind, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};
use turnlog::Json;
use turnlog::api::{AgentInput, StartRun};
use turnlog_core::limits::MESSAGE_BYTES_MAX;

use crate::cli::errors::usage;
use crate::cli::folders;

#[derive(clap::Args)]
pub struct Options {
    pub thread: String,
    /// "-" is standard input. One that looks like a flag can stand alone after "--"
    #[arg(required_unless_present = "flags")]
    prompt: Option<String>,
    /// claude, codex, pi, or one from the configuration
    #[arg(long, env = "TURNLOG_AGENT")]
    agent: String,
    /// Give the agent its flags for reading only. The thread's later runs get them too, until --writable
    #[arg(long)]
    read_only: bool,
    /// Lift an earlier --read-only
    #[arg(long, conflicts_with = "read_only")]
    writable: bool,
    /// The agent's session to resume, if this machine started it [default: the thread's last]
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Start a new session of the agent's, and tell it the thread so far
    #[arg(long, conflicts_with = "resume")]
    fresh: bool,
    /// The tokens that a prompt with the thread so far may take [default: 20000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    budget: Option<u32>,
    /// Replace well-known keys and card numbers before they are stored. The thread keeps this setting
    #[arg(long)]
    pub secrets: bool,
    /// Agents' templates, as JSON [default: turnlog/agents.json in your configuration folder]
    #[arg(long, value_name = "FILE", env = "TURNLOG_AGENTS")]
    config: Option<PathBuf>,
    /// More flags for the agent
    #[arg(last = true)]
    flags: Vec<String>,
}

impl Options {
    /// The command, but for what the ledger knows.
    pub fn command(&self) -> Result<StartRun> {
        let (prompt, flags) = match (&self.prompt, self.flags.as_slice()) {
            (Some(prompt), flags) => (prompt, flags),
            (None, [prompt]) => (prompt, &[][..]),
            (None, _) => bail!(usage("The prompt is missing. Put it before \"--\" and the agent's flags.")),
        };
        let prompt = if prompt == "-" { read_prompt()? } else { prompt.clone() };
        let mut command = StartRun::new(self.template()?, prompt).fresh(self.fresh).flags(flags.to_vec());
        command.read_only = (self.read_only || self.writable).then_some(self.read_only);
        command.budget = self.budget.map(u64::from);
        Ok(self.resume.iter().fold(command, StartRun::resume))
    }

    fn template(&self) -> Result<AgentInput> {
        let mut template = Map::new();
        if let Some(path) = self.config.clone().or_else(|| Some(folders::config()?.join("agents.json"))) {
            let text = match std::fs::read_to_string(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound && self.config.is_none() => "{}".into(),
                text => text.with_context(|| format!("Cannot read {}", path.display()))?,
            };
            match serde_json::from_str::<std::collections::BTreeMap<String, Map<String, Value>>>(&text) {
                Ok(mut agents) => template = agents.remove(&self.agent).unwrap_or_default(),
                Err(error) => bail!(usage(format!("{} must map agents' names to templates: {error}.", path.display()))),
            }
        }
        template.insert("name".into(), self.agent.as_str().into());
        Ok(Json::from_value(&template)?.decode()?)
    }
}

fn read_prompt() -> Result<String> {
    // One byte more than the core takes, so that it refuses a longer prompt.
    let (mut input, mut bytes) = (std::io::stdin().take(MESSAGE_BYTES_MAX as u64 + 1), Vec::new());
    input.read_to_end(&mut bytes).context("Cannot read the prompt")?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
