//! One start of an agent: whether it may resume the session that is offered, with which rights, and its command line.

use crate::json::{Json, Object};
use crate::model::args;
use crate::model::error::{Error, Result};
use crate::model::word::words;

use super::ledger;
use super::template::{ID, PROMPT, arguments, template};

/// Codex and Claude Code let these win over their read-only flags, wherever they stand.
const SANDBOX_BYPASSES: [&str; 4] =
    ["--full-auto", "--yolo", "--dangerously-bypass-approvals-and-sandbox", "--dangerously-skip-permissions"];
/// Linux takes 128 KiB for one argument.
const ARGUMENT_BYTES_MAX: usize = 128_000;

words! {
    /// Why an offered id is not used.
    pub enum Refusal {
        InvalidId = "invalid_id",
        NotInLedger = "not_in_ledger",
        OtherAgent = "other_agent",
        CannotResume = "cannot_resume",
        StillRunning = "still_running",
        EmptyPrompt = "empty_prompt",
    }
}

/// All but the prompt.
pub struct Launch {
    /// The template, over the built-in one of its name.
    pub agent: Json,
    pub flags: Json,
    pub read_only: bool,
    pub resume: Option<String>,
    pub refused: Option<Refusal>,
}

pub async fn plan(args: &Json) -> Result<Object> {
    let prompt = args::required_string(args, "prompt")?;
    Launch::decide(args, template(args)?, &args.get("resume"), &prompt)?.describe(&prompt)
}

impl Launch {
    pub fn decide(args: &Json, agent: Json, offered: &Json, prompt: &str) -> Result<Self> {
        let mut sessions = ledger::sessions(args)?;
        sessions.retain(|session| session.get("id").is(&offered.text()));
        let own = sessions.iter().find(|session| session.get("agent") == agent.get("name"));
        let refused = match own {
            _ if offered.is_null() => None,
            _ if !ledger::is_id(offered) => Some(Refusal::InvalidId),
            None if sessions.is_empty() => Some(Refusal::NotInLedger),
            None => Some(Refusal::OtherAgent),
            _ if arguments(&agent, "resume")?.is_empty() => Some(Refusal::CannotResume),
            _ if arguments(args, "running")?.iter().any(|id| offered.is(id)) => Some(Refusal::StillRunning),
            _ if prompt.trim().is_empty() => Some(Refusal::EmptyPrompt),
            _ => None,
        };
        // The agent forgets its sandbox, so a forgotten flag would otherwise let a read-only session write.
        let was_read_only = own.is_some_and(|session| session.get("readOnly").is_true());
        let read_only = args::flag(args, "readOnly")?.unwrap_or(was_read_only);
        let resume = offered.as_string().filter(|_| refused.is_none());
        Ok(Self { agent, flags: args.retain(|name| name == "flags"), read_only, resume, refused })
    }

    pub fn describe(&self, prompt: &str) -> Result<Object> {
        let permissions = arguments(&self.agent, if self.read_only { "readOnly" } else { "permissions" })?;
        if self.read_only && permissions.is_empty() {
            return Err(not_read_only("the agent has no `readOnly` flags. Add them to its template"));
        }
        let mut command = arguments(&self.agent, "command")?;
        if let (Some(first), Some(program)) = (command.first_mut(), args::string(&self.agent, "program")?) {
            *first = program;
        }
        command.extend(
            [arguments(&self.agent, "args")?, arguments(&self.flags, "flags")?, permissions].into_iter().flatten(),
        );
        if let Some(flag) = command.iter().find(|word| self.read_only && SANDBOX_BYPASSES.contains(&word.as_str())) {
            return Err(not_read_only(&format!("{flag} would let the agent write. Leave that out")));
        }
        if let Some(id) = &self.resume {
            command.extend(arguments(&self.agent, "resume")?.iter().map(|word| word.replace(ID, id)));
        }
        command.extend(arguments(&self.agent, "prompt")?);
        let mut stdin = prompt;
        for word in command.iter_mut().filter(|word| *word == PROMPT) {
            (*word, stdin) = (as_argument(prompt)?, "");
        }
        let launch = Object::new().field("command", &command).field("stdin", stdin).field("resume", &self.resume);
        Ok(launch.field("refused", &self.refused).field("readOnly", &self.read_only))
    }
}

fn not_read_only(why: &str) -> Error {
    Error::invalid_argument(format!("The run is read-only, but {why}, or pass `readOnly: false`."))
}

fn as_argument(prompt: &str) -> Result<String> {
    if prompt.len() > ARGUMENT_BYTES_MAX {
        let remedy = "Lower the budget, or drop {prompt} from the template so that it goes to standard input";
        return Err(args::too_large("The prompt", prompt.len() as u64, ARGUMENT_BYTES_MAX, "bytes", remedy));
    }
    // After a space, no parser takes it for a flag or for a file to include.
    let guard = if prompt.starts_with(['-', '+', '@']) { " " } else { "" };
    Ok([guard, &prompt.replace('\0', " ")].concat())
}
