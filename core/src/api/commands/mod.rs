//! The list of commands. Drivers, the CLI and the server know operations by these alone.

mod agent_finish;
mod agent_plan;
mod agent_record;
mod agent_remember;
mod agent_start;
mod check;
mod delete;
mod export;
mod import;
mod list;
mod read;
mod search;
mod set_title;

pub use agent_finish::*;
pub use agent_plan::*;
pub use agent_record::*;
pub use agent_remember::*;
pub use agent_start::*;
pub use check::*;
pub use delete::*;
pub use export::*;
pub use import::*;
pub use list::*;
pub use read::*;
pub use search::*;
pub use set_title::*;

use super::dispatch::{Listed, on_engine, on_session};

pub(super) const COMMANDS: &[Listed] = &[
    // Writing.
    on_session::<SetTitle>(),
    // Requests and responses.

    // Tools.

    // Sub-agents.

    // Reading.
    on_session::<SearchSession>(),
    on_session::<ReadEntry>(),
    // Opening and closing.

    // Whole sessions.
    on_engine::<ListSessions>(),
    on_engine::<DeleteSession>(),
    on_engine::<ImportTranscript>(),
    on_engine::<ExportSession>(),
    on_engine::<CheckTranscript>(),
    // Agent programs.
    on_engine::<PlanLaunch>(),
    on_engine::<RememberSession>(),
    on_session::<StartRun>(),
    on_session::<RecordOutput>(),
    on_session::<FinishRun>(),
];
