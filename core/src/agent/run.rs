//! A run on a thread: `start`, then `record` for its output, then `finish`.
//!
//! Each gives a `state` for the next one, so a run outlives the engine's instance.

use std::rc::Rc;

use crate::effect::Io;
use crate::json::{Json, Object};
use crate::log::entry::{Kind, TurnStatus};
use crate::model::args;
use crate::model::error::{Code, Error, Result};
use crate::model::message::Role;
use crate::provider::dialect;
use crate::request::compaction::text::head_and_tail;
use crate::session::context::message_of;
use crate::session::{Handle, Session, append, edits, warn};

use super::history::{self, SESSION_ENTRY};
use super::launch::Launch;
use super::stream::{self, DIALECT, Stream};
use super::template::template;
use super::{ledger, prompt};

/// The names of the custom entries.
const EVENT_ENTRY: &str = "agent-event";
const OUTCOME_ENTRY: &str = "agent-outcome";

const BUDGET_TOKENS_DEFAULT: u64 = 20_000;
const ANSWER_BYTES_MAX: usize = 4 << 20;
/// What shells report of a process that SIGINT or SIGTERM ended.
const INTERRUPTED_CODES: [u64; 2] = [130, 143];

pub async fn start(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let (agent, prompt) = (template(args)?, args::required_string(args, "prompt")?);
    if prompt.trim().is_empty() {
        return Err(Error::invalid_argument("The prompt is empty. Say what the agent is to do."));
    }
    let budget = args::positive(args, "budget")?.unwrap_or(BUDGET_TOKENS_DEFAULT);
    let mut session = handle.synced(io).await?;
    let offered = match args.get("resume").present() {
        None if !args::is_set(args, "fresh")? => history::offer(&session.log, io, &agent.get("name")).await?,
        given => given.unwrap_or_default(),
    };
    let mut launch = Launch::decide(args, agent, &offered, &prompt)?;
    if !launch.read_only && args.get("readOnly").is_null() {
        launch.read_only = history::was_read_only(&session.log, io).await?;
    }
    let sent = match launch.resume {
        Some(_) => prompt.clone(),
        None => full_prompt(&mut session, io, 0, &prompt, budget).await?,
    };
    let described = launch.describe(&sent)?;
    drop(session);
    let state = Object::new().field("agent", &launch.agent).spread(&launch.flags).field("budget", &budget);
    let state = state.field("readOnly", &launch.read_only).flag("resumed", launch.resume.is_some()).json();
    let asked = say(handle, io, &state, &dialect::text_message(DIALECT, Role::User, &prompt).raw).await?;
    Ok(described.field("state", &state.with("asked", &asked)))
}

async fn full_prompt(session: &mut Session, io: &Io, asked: u64, prompt: &str, budget: u64) -> Result<String> {
    let settings = session.settings(io).await?;
    let context = Box::pin(session.context(io, &settings)).await?;
    Ok(prompt::full(&context, &session.log.branch().pins, asked, prompt, budget))
}

/// `args.output` is whole lines of the agent's standard output.
pub async fn record(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let (mut state, output) = (state_of(args)?, args::required_string(args, "output")?);
    let (agent, stream) = (state.get("agent"), stream_of(&state));
    let (mut started, mut progress) = (None, Vec::new());
    for line in output.lines().filter(|line| !line.trim().is_empty()) {
        let event = Json::parse(line).unwrap_or_else(|_| Json::of(line));
        let reading = stream.read(&event);
        let id = agent.get("idField").as_str().map_or(reading.id, |field| event.get(&field));
        if state.get("id").is_null() && ledger::is_id(&id) {
            state = state.with("id", &id);
            let session = Object::new().field("agent", &agent.get("name")).field("id", &id);
            let log_id = handle.lock(io).await.log.reader.log_id.clone();
            note(handle, io, SESSION_ENTRY, session.clone().field("log", &log_id)).await?;
            started = Some(session.field("readOnly", &state.get("readOnly")));
        }
        let mut is_kept = stream == Stream::Text || reading.is_redundant;
        for message in &reading.messages {
            is_kept = match say(handle, io, &state, message).await {
                Err(error) if matches!(error.code, Code::InvalidMessage | Code::LimitExceeded) => false,
                said => said.map(|_| true)?,
            };
            progress.extend(stream::progress(message));
        }
        if !is_kept {
            note(handle, io, EVENT_ENTRY, Object::new().field("run", &state.get("asked")).field("event", &event))
                .await?;
        }
        let changes = Object::new().optional("text", &reading.text).optional("hasResult", &reading.has_result);
        for (name, value) in changes.optional("error", &reading.error).json().entries() {
            state = state.with(&name, &value);
        }
    }
    if stream == Stream::Text && !output.is_empty() {
        note(handle, io, EVENT_ENTRY, Object::new().field("run", &state.get("asked")).field("text", &output)).await?;
        progress.push(Object::new().field("type", "output").field("text", &output));
    }
    Ok(Object::new().field("state", &state).field("started", &started).field("progress", &progress))
}

/// `args.exitCode` is absent if the process never started.
pub async fn finish(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let (state, exit_code) = (state_of(args)?, args::number(args, "exitCode")?);
    let [asked, text, has_result, error] = state.fields(["asked", "text", "hasResult", "error"]);
    let (asked, mut text, mut has_result) =
        (asked.as_u64().unwrap_or(0), text.text().into_owned(), has_result.is_true());
    if stream_of(&state) == Stream::Text {
        text = printed(handle, io, asked).await?;
        has_result = !text.is_empty() || exit_code == Some(0);
        if !text.is_empty() {
            say(handle, io, &state, &dialect::text_message(DIALECT, Role::Assistant, &text).raw).await?;
        }
    }
    let status = match exit_code {
        _ if args::is_set(args, "cancelled")? => TurnStatus::Cancelled,
        Some(code) if INTERRUPTED_CODES.contains(&code) => TurnStatus::Cancelled,
        Some(0) if has_result && error.is_null() => TurnStatus::Completed,
        _ => TurnStatus::Failed,
    };
    let outcome = Object::new().field("status", &status).field("agent", &state.get("agent").get("name"));
    let outcome = outcome.field("sessionId", &state.get("id")).field("resumed", &state.get("resumed").is_true());
    let outcome = outcome.field("exitCode", &exit_code).field("error", &error);
    note(handle, io, OUTCOME_ENTRY, outcome.clone().field("run", &asked)).await?;
    let runs_again =
        status == TurnStatus::Failed && state.get("resumed").is_true() && !has_result && exit_code.is_some();
    let again = if runs_again {
        Some(from_scratch(handle, io, &state, asked).await?)
    } else {
        let _ = Box::pin(edits::end_turn(handle, io, &Object::new().field("status", &status).json())).await?;
        None
    };
    Ok(outcome.field("text", &text).field("again", &again))
}

async fn from_scratch(handle: &Rc<Handle>, io: &Io, state: &Json, asked: u64) -> Result<Object> {
    let mut session = handle.synced(io).await?;
    let entry = session.log.entry(io, asked).await?;
    let prompt = message_of(&entry, DIALECT).map(|message| message.text()).unwrap_or_default();
    let budget = state.get("budget").as_u64().unwrap_or(BUDGET_TOKENS_DEFAULT);
    let sent = full_prompt(&mut session, io, asked, &prompt, budget).await?;
    let state = state.retain(|name| ["agent", "flags", "budget", "readOnly", "asked"].contains(&name));
    Ok(Launch::decide(&state, template(&state)?, &Json::NULL, &prompt)?.describe(&sent)?.field("state", &state))
}

/// All that an agent with no stream of events has printed in this run.
async fn printed(handle: &Rc<Handle>, io: &Io, asked: u64) -> Result<String> {
    let session = handle.synced(io).await?;
    let (mut scan, mut text) = (session.log.reader.scan(vec![(asked + 1, session.log.head())]), String::new());
    while let Some(entry) = scan.next(io).await? {
        if let Kind::Custom { name, data } = &entry.kind
            && name == EVENT_ENTRY
            && data.get("run").as_u64() == Some(asked)
        {
            text += &data.get("text").text();
            if text.len() > ANSWER_BYTES_MAX {
                text = head_and_tail(&text, ANSWER_BYTES_MAX / 2, "\n[…]\n");
            }
        }
    }
    Ok(text.trim().to_owned())
}

fn state_of(args: &Json) -> Result<Json> {
    let state = args.get("state");
    match args::positive(&state, "asked")? {
        Some(_) => Ok(state),
        None => Err(args::wrong("state", "the state that the run's last step gave", &state)),
    }
}

fn stream_of(state: &Json) -> Stream {
    Stream::from_json(&state.get("agent").get("stream")).unwrap_or(Stream::Text)
}

/// Appends a message of the run, and gives its `seq`.
async fn say(handle: &Rc<Handle>, io: &Io, state: &Json, message: &Json) -> Result<Json> {
    let meta = Object::new().field("agent", &state.get("agent").get("name")).field("readOnly", &state.get("readOnly"));
    let args = Object::new().field("messages", message).field("dialect", &DIALECT).field("meta", &meta).json();
    Ok(Box::pin(append::append(handle, io, &args)).await?.json().get("seq"))
}

async fn note(handle: &Rc<Handle>, io: &Io, name: &str, data: Object) -> Result<()> {
    let args = Object::new().field("name", name).field("data", &data).json();
    match Box::pin(append::append_custom(handle, io, &args)).await {
        Err(error) if error.code == Code::LimitExceeded => {
            warn(io, "One of the agent's events is too large to record.")
        }
        appended => drop(appended?),
    }
    Ok(())
}
