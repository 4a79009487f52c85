//! What a person sees of a run: the answer on standard output, and all else on standard error.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Launch;
use crate::args::to_json;
use crate::cli::{Exit, terminal};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    r#type: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    name: String,
    input: Option<Box<RawValue>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    status: String,
    agent: String,
    session_id: Option<String>,
    resumed: bool,
    exit_code: Option<u32>,
    error: Option<String>,
    text: String,
    #[serde(skip_serializing)]
    pub again: Option<Launch>,
}

pub fn announce(launch: &Launch) {
    if let Some(refused) = &launch.refused {
        let reason = match refused.as_str() {
            "invalid_id" => "its id is malformed",
            "not_in_ledger" => "this machine did not start it",
            "other_agent" => "it is another agent's",
            "cannot_resume" => "this agent cannot resume",
            "still_running" => "it is still running",
            other => other,
        };
        terminal::note(&format!("turnlog: Not resuming the offered session: {reason}. Starting a new one."));
    }
    if let Some(id) = &launch.resume {
        terminal::note(&format!("turnlog: Resuming {id}."));
    }
    if launch.read_only {
        terminal::note("turnlog: The thread is read-only until a run has --writable.");
    }
}

/// The agent's words may turn out to be its answer, so they get a lasting line only once something else follows.
#[derive(Default)]
pub struct Progress {
    words: Vec<String>,
}

impl Progress {
    pub fn show(&mut self, Step { r#type, text, name, input }: Step) {
        if r#type == "call" {
            self.flush(&[]);
            terminal::note(&format!("  {}", terminal::excerpt(&format!("→ {name} {}", to_json(input)))));
        } else if !text.trim().is_empty() {
            terminal::status(&format!("  {}", terminal::excerpt(text.trim())));
            self.words.extend((r#type == "text").then_some(text));
        }
    }

    pub fn end(mut self, outcome: &Outcome) {
        self.flush(&[&outcome.text, outcome.error.as_deref().unwrap_or_default()]);
        terminal::clear_status();
    }

    fn flush(&mut self, told_later: &[&str]) {
        for words in self.words.drain(..) {
            if !told_later.iter().any(|told| told.contains(words.trim())) {
                terminal::note(&format!("  {}", terminal::excerpt(words.trim())));
            }
        }
    }
}

pub fn report(outcome: Outcome, json: bool) -> Result<Exit> {
    if json {
        terminal::print_json(&to_json(&outcome)).or_else(terminal::unless_reader_gone)?;
    } else if !outcome.text.is_empty() {
        terminal::print(outcome.text.trim_end()).or_else(terminal::unless_reader_gone)?;
    }
    let Outcome { status, agent, session_id, exit_code, error, .. } = outcome;
    Ok(match status.as_str() {
        "completed" => Exit::Done,
        "cancelled" => {
            let session = session_id.map(|id| format!(" The next run resumes {id}.")).unwrap_or_default();
            terminal::note(&format!("turnlog: Cancelled.{session}"));
            Exit::Cancelled
        }
        _ => {
            let cause = match exit_code {
                Some(0) | None => "it gave no result".into(),
                Some(code) => format!("exit code {code}"),
            };
            terminal::note(&format!("turnlog: {agent} failed: {}", terminal::one_line(&error.unwrap_or(cause))));
            Exit::Failed
        }
    })
}
