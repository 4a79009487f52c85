//! An agent's template: the pieces of its command line, and what it prints.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};

use super::ledger;
use crate::error::{Error, Result};
use crate::json::{Json, ToJson, mismatch};
use crate::transfer::agent_stream::AgentStream;

/// The templates by name. Each reads the prompt from standard input, where it cannot be a flag and has no limit.
const BUILT_IN: &str = include_str!("built_in.json");
pub const PROMPT: &str = "{prompt}";
pub const ID: &str = "{id}";

/// How to start an agent. The command line is `command`, `args`, the flags, the permissions, `resume`, `prompt`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, Setters)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[setters(strip_option, into)]
#[non_exhaustive]
pub struct AgentTemplate {
    /// With the name of a built-in agent, the other fields replace that agent's own.
    #[setters(skip)]
    pub name: String,
    /// The program and its first arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<Vec<String>>,
    /// Replaces the first word of `command`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// More arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub args: Option<Vec<String>>,
    /// Passed on every run that is not read-only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permissions: Option<Vec<String>>,
    /// Passed on every run that is read-only. Without them such a run is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<Vec<String>>,
    /// Arguments in which `{id}` stands for the session. Without them the agent cannot resume.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<Vec<String>>,
    /// The last arguments. Unless one of them is `{prompt}`, the prompt goes to standard input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<Vec<String>>,
    /// What it prints. With `text`, the default, all of it is the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<AgentStream>,
    /// The field of its JSON lines that holds the session's id, if `stream` does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id_field: Option<String>,
}

/// An agent as a caller gives it: the name of a built-in one (`claude`, `codex` or `pi`), or a template.
// It stays JSON until it is laid over the built-in template, where a field that is `null` removes the built-in one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct AgentInput(#[cfg_attr(feature = "schema", schemars(with = "AgentShape"))] Json);

#[cfg(feature = "schema")]
#[derive(schemars::JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "only its schema is used")]
enum AgentShape {
    Name(String),
    Template(Box<AgentTemplate>),
}

impl From<&str> for AgentInput {
    fn from(name: &str) -> Self {
        Self(Json::of(name))
    }
}

impl From<String> for AgentInput {
    fn from(name: String) -> Self {
        name.as_str().into()
    }
}

impl From<AgentTemplate> for AgentInput {
    fn from(template: AgentTemplate) -> Self {
        // A template holds only strings, which always serialise.
        Self(Json::from_value(&template).unwrap_or_default())
    }
}

impl AgentInput {
    /// The whole template: what is given, over the built-in one of its name.
    pub(crate) fn checked(&self) -> Result<AgentTemplate> {
        let given = if self.0.is_object() { self.0.clone() } else { Json::NULL.with("name", &self.0) };
        let built_in = Json::parse(BUILT_IN)?;
        let name = given.get("name");
        ledger::require_id("name", &name)?;
        let merged = given.entries().fold(built_in.get(&name.text()), |agent, (key, value)| agent.with(&key, &value));
        let template: AgentTemplate = merged.decode()?;
        if arguments("command", &template.command)?.first().is_none_or(|program| program == PROMPT) {
            let names: Vec<_> = built_in.entries().map(|(name, _)| name).collect();
            let (name, names) = (name.to_json(), names.join(", "));
            let message = format!("The agent {name} has no `command`. Give it one, or use one of {names}.");
            return Err(Error::invalid_argument(message));
        }
        let resume = arguments("resume", &template.resume)?;
        if !resume.is_empty() && !resume.iter().any(|word| word.contains(ID)) {
            return Err(mismatch("resume", "arguments that name the session as {id}", &Json::of(resume)));
        }
        Ok(template)
    }
}

impl AgentTemplate {
    /// A template that changes nothing of the built-in agent with this name, if there is one.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub(crate) fn can_resume(&self) -> bool {
        self.resume.as_ref().is_some_and(|words| !words.is_empty())
    }

    pub(crate) fn prints(&self) -> AgentStream {
        self.stream.unwrap_or(AgentStream::Text)
    }
}

/// The arguments in the option `name`. None of them may have the prompt as a part, where it could be part of a script.
pub fn arguments<'a>(name: &str, words: &'a Option<Vec<String>>) -> Result<&'a [String]> {
    let words = words.as_deref().unwrap_or_default();
    if words.iter().any(|word| word != PROMPT && word.contains(PROMPT)) {
        return Err(mismatch(name, "a list of arguments, where {prompt} can only be a whole one", &Json::of(words)));
    }
    Ok(words)
}
