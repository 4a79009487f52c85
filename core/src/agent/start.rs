//! The start of a run: the prompt is recorded, and the launch is planned.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::launch::{Launch, LaunchRequest};
use super::run::{RunState, append_message};
use super::{history, prompt};
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::model::message::Role;
use crate::provider::dialect;
use crate::session::Handle;
use crate::transfer::agent_stream::DIALECT;

/// A run that is ready for its process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StartedRun {
    /// How to start the process.
    #[serde(flatten)]
    pub launch: Launch,
    /// Pass it to the run's next step.
    #[cfg_attr(feature = "schema", schemars(with = "crate::json::Json"))]
    pub state: RunState,
}

/// Unless the request offers an id or `is_fresh` is set, the log may offer one.
pub async fn start(
    handle: &Rc<Handle>,
    io: &Io,
    mut request: LaunchRequest,
    is_fresh: bool,
    budget_tokens: u64,
) -> Result<StartedRun> {
    if request.prompt.trim().is_empty() {
        return Err(Error::invalid_argument("The prompt is empty. Say what the agent is to do."));
    }
    let mut session = handle.synced(io).await?;
    if request.offered.is_none() && !is_fresh {
        request.offered = history::offer(&session.log, io, &request.agent.name).await?;
    }
    let mut permit = request.permit();
    if !permit.read_only && request.read_only.is_none() {
        permit.read_only = history::was_read_only(&session.log, io).await?;
    }
    let LaunchRequest { agent, prompt, flags, .. } = request;
    let sent = match permit.resume {
        Some(_) => prompt.clone(),
        None => prompt::with_history(&mut session, io, &prompt, None, budget_tokens).await?,
    };
    drop(session);

    // Planned first, so that a launch that is refused records nothing.
    let launch = Launch::new(&agent, &flags, permit, &sent)?;
    let message = dialect::text_message(DIALECT, Role::User, &prompt).raw;
    let prompt_seq = append_message(handle, io, &agent.name, launch.read_only, &message).await?;
    let state = RunState::new(agent, flags, budget_tokens, launch.read_only, prompt_seq);
    Ok(StartedRun { state: RunState { resumed: launch.resume.is_some(), ..state }, launch })
}
