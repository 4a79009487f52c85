//! An agent's template: the pieces of its command line, and what it prints.

use crate::json::{Json, Object};
use crate::model::args;
use crate::model::error::{Error, Result};

use super::ledger;
use super::stream::Stream;

/// All three read the prompt from standard input, where it is no flag and has no limit.
const BUILT_IN: &str = concat!(
    r#"{"claude":{"stream":"claude","command":["claude","-p","--output-format","stream-json","--verbose"],"#,
    r#""readOnly":["--permission-mode","plan","--tools","Read,Grep,Glob","--strict-mcp-config"],"#,
    r#""resume":["--resume","{id}"]},"#,
    r#""codex":{"stream":"codex","command":["codex","exec","--json"],"readOnly":["--sandbox","read-only"],"#,
    r#""resume":["resume","{id}"],"prompt":["-"]},"#,
    r#""pi":{"stream":"pi","command":["pi","--mode","json"],"readOnly":["--tools","read,grep,find,ls"],"#,
    r#""resume":["--session","{id}"]}}"#,
);
const FIELDS: &[&str] =
    &["name", "command", "program", "args", "permissions", "readOnly", "resume", "prompt", "stream", "idField"];
pub const PROMPT: &str = "{prompt}";
pub const ID: &str = "{id}";

/// Reads `args.agent`, which is a name or a template.
pub fn template(args: &Json) -> Result<Json> {
    let given = args.get("agent");
    let given = if given.is_object() { given } else { Object::new().field("name", &given).json() };
    args::only(&given, "field of an agent", FIELDS)?;
    let name = ledger::required_id(&given, "name")?;
    let built_in = Json::trusted(BUILT_IN.into()).get(&name.text());
    let agent = given.entries().fold(built_in, |agent, (field, value)| agent.with(&field, &value));
    args::word(&agent, "stream", Stream::WORDS, Stream::from_json)?;
    args::string(&agent, "idField")?;
    if arguments(&agent, "command")?.first().is_none_or(|program| program == PROMPT) {
        let message = format!("The agent {} has no `command`. Give it one, or use claude, codex or pi.", name.raw());
        return Err(Error::invalid_argument(message));
    }
    let resume = arguments(&agent, "resume")?;
    if !resume.is_empty() && !resume.iter().any(|word| word.contains(ID)) {
        return Err(args::wrong("resume", "arguments that name the session as {id}", &agent.get("resume")));
    }
    Ok(agent)
}

pub fn arguments(object: &Json, name: &str) -> Result<Vec<String>> {
    let list = object.get(name);
    // As a part of an argument, the prompt could be a part of a script.
    let word = |item: Json| item.as_string().filter(|word| word == PROMPT || !word.contains(PROMPT));
    let words = list.items().map(word).collect::<Option<_>>().filter(|_| list.is_array() || list.is_null());
    words.ok_or_else(|| args::wrong(name, "a list of arguments, where {prompt} can only be a whole one", &list))
}
