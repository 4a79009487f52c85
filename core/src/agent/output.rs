//! Records what an agent prints.

use std::rc::Rc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::ledger::{self, LedgerSession};
use super::run::{EVENT_ENTRY, RunState, SESSION_ENTRY, append_custom, append_message};
use crate::effect::Io;
use crate::error::{Code, Result};
use crate::json::{Json, Object};
use crate::model::message::{Part, PartKind, Role};
use crate::provider::dialect;
use crate::session::Handle;
use crate::transfer::agent_stream::{AgentStream, DIALECT};

/// What a piece of the agent's output held.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RecordedOutput {
    /// Pass it to the run's next step.
    #[cfg_attr(feature = "schema", schemars(with = "Json"))]
    pub state: RunState,
    /// The output has just shown the session's id: `remember` it now.
    pub started: Option<LedgerSession>,
    /// What to show a person who watches the run.
    pub progress: Vec<RunProgress>,
}

/// Something that an agent has said or done.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RunProgress {
    /// It has said something.
    #[non_exhaustive]
    Text {
        /// Its words.
        text: String,
    },
    /// An agent with no stream of events has printed something.
    #[non_exhaustive]
    Output {
        /// Whole lines of its output.
        text: String,
    },
    /// It has called a tool.
    #[non_exhaustive]
    Call {
        /// The tool's name.
        name: String,
        /// The call's input.
        input: Json,
    },
}

// The derived form would buffer each field before it knows the type, which loses the text of a `Json`.
impl<'de> Deserialize<'de> for RunProgress {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let [kind, text, name, input] = Json::deserialize(deserializer)?.fields(["type", "text", "name", "input"]);
        match &*kind.text() {
            "text" => Ok(Self::Text { text: text.text().into() }),
            "output" => Ok(Self::Output { text: text.text().into() }),
            "call" => Ok(Self::Call { name: name.text().into(), input }),
            other => Err(D::Error::unknown_variant(other, &["text", "output", "call"])),
        }
    }
}

/// `output` is whole lines of the agent's standard output.
pub async fn record_output(handle: &Rc<Handle>, io: &Io, state: RunState, output: String) -> Result<RecordedOutput> {
    let mut recorded = RecordedOutput { state, started: None, progress: Vec::new() };
    for line in output.lines().filter(|line| !line.trim().is_empty()) {
        recorded.add_line(handle, io, line).await?;
    }
    if recorded.state.agent.prints() == AgentStream::Text && !output.is_empty() {
        let data = Object::new().field("run", &recorded.state.prompt_seq).field("text", &output);
        append_custom(handle, io, EVENT_ENTRY, data.json()).await?;
        recorded.progress.push(RunProgress::Output { text: output });
    }
    Ok(recorded)
}

impl RecordedOutput {
    async fn add_line(&mut self, handle: &Rc<Handle>, io: &Io, line: &str) -> Result<()> {
        let line = Json::parse(line).unwrap_or_else(|_| Json::of(line));
        let stream = self.state.agent.prints();
        let event = stream.read(&line);
        let id = self.state.agent.id_field.as_ref().map_or(event.id, |field| line.get(field));
        if self.state.session_id.is_none() && ledger::is_id(&id.text()) {
            self.add_session(handle, io, id.text().into()).await?;
        }

        let state = &mut self.state;
        // A line that the log holds in no other way is stored as it is.
        let mut is_stored = stream == AgentStream::Text || event.is_redundant;
        for message in &event.messages {
            is_stored = match append_message(handle, io, &state.agent.name, state.read_only, message).await {
                Ok(_) => true,
                Err(error) if matches!(error.code, Code::InvalidMessage | Code::LimitExceeded) => false,
                Err(error) => return Err(error),
            };
            self.progress.extend(progress_of(message));
        }
        if !is_stored {
            let data = Object::new().field("run", &state.prompt_seq).field("event", &line);
            append_custom(handle, io, EVENT_ENTRY, data.json()).await?;
        }
        state.text = event.text.or(state.text.take());
        state.has_result = event.has_result.or(state.has_result);
        state.error = event.error.or(state.error.take());
        Ok(())
    }

    async fn add_session(&mut self, handle: &Rc<Handle>, io: &Io, id: String) -> Result<()> {
        let agent = self.state.agent.name.clone();
        let log_id = handle.lock(io).await.log.reader.log_id.clone();
        let data = Object::new().field("agent", &agent).field("id", &id).field("log", &log_id);
        append_custom(handle, io, SESSION_ENTRY, data.json()).await?;
        self.state.session_id = Some(id.clone());
        self.started = Some(LedgerSession { agent, id, read_only: Some(self.state.read_only) });
        Ok(())
    }
}

fn progress_of(message: &Json) -> impl Iterator<Item = RunProgress> + use<> {
    let response = dialect::read(DIALECT, message).filter(|message| message.role == Role::Assistant);
    response.into_iter().flat_map(|response| response.parts).filter_map(|part: Part| match part.kind {
        PartKind::Text(text) => Some(RunProgress::Text { text: text.text().into() }),
        PartKind::Call(call) => Some(RunProgress::Call { name: call.name, input: call.input }),
        _ => None,
    })
}
