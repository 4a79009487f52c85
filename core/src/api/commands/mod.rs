//! The list of commands. Drivers, the CLI and the server know operations by these alone.

mod admit;
mod agent_finish;
mod agent_plan;
mod agent_record;
mod agent_remember;
mod agent_start;
mod amend;
mod append;
mod append_custom;
mod append_response;
mod append_tool_result;
mod approval;
mod aside;
mod check;
mod close;
mod compact;
mod configure;
mod copy;
mod delete;
mod end_turn;
mod entries;
mod export;
mod find;
mod follow;
mod fork;
mod import;
mod inbox;
mod list;
mod live;
mod meta;
mod model_messages;
mod open;
mod pending;
mod pin;
mod prepare;
mod prune;
mod read;
mod reconcile;
mod recover;
mod redact;
mod relay;
mod remedies;
mod rewind;
mod run_tools;
mod search;
mod search_tenant;
mod send;
mod set_title;
mod stats;
mod suspend;
mod switch_to;
mod sync;
mod tenants;
mod trace;
mod transact;
mod transcript;
mod usage;

pub use admit::*;
pub use agent_finish::*;
pub use agent_plan::*;
pub use agent_record::*;
pub use agent_remember::*;
pub use agent_start::*;
pub use amend::*;
pub use append::*;
pub use append_custom::*;
pub use append_response::*;
pub use append_tool_result::*;
pub use approval::*;
pub use aside::*;
pub use check::*;
pub use close::*;
pub use compact::*;
pub use configure::*;
pub use copy::*;
pub use delete::*;
pub use end_turn::*;
pub use entries::*;
pub use export::*;
pub use follow::*;
pub use fork::*;
pub use import::*;
pub use inbox::*;
pub use list::*;
pub use meta::*;
pub use open::*;
pub use pending::*;
pub use pin::*;
pub use prepare::Prepare;
pub use prune::*;
pub use read::*;
pub use recover::*;
pub use redact::*;
pub use remedies::*;
pub use rewind::*;
pub use run_tools::*;
pub use search::*;
pub use search_tenant::*;
pub use send::*;
pub use set_title::*;
pub use stats::*;
pub use suspend::*;
pub use switch_to::*;
pub use sync::*;
pub use tenants::*;
pub use transcript::*;
pub use usage::*;

use super::dispatch::{Listed, on_engine, on_session, on_slot};
use crate::json::Verbatim;

pub(super) const COMMANDS: &[Listed] = &[
    // Writing.
    on_session::<Append>(),
    on_session::<AppendCustom>(),
    on_session::<SyncHistory>(),
    on_session::<Amend>(),
    on_session::<Pin>(),
    on_session::<Unpin>(),
    on_session::<Rewind>(),
    on_session::<SwitchTo>(),
    on_session::<Fork>(),
    on_session::<EndTurn>(),
    on_session::<SetTitle>(),
    on_session::<Redact>(),
    on_session::<SetMeta>(),
    // Requests and responses.
    on_session::<Verbatim<SendRequest>>(),
    on_session::<Verbatim<Aside>>(),
    on_session::<Verbatim<Prepare>>(),
    on_session::<AppendResponse>(),
    on_session::<Recover>(),
    on_session::<ListRemedies>(),
    on_session::<Unlearn>(),
    on_session::<Compact>(),
    // Tools.
    on_session::<RunTools>(),
    on_session::<AppendToolResult>(),
    on_session::<ListPending>(),
    on_session::<Admit>(),
    on_session::<Approve>(),
    on_session::<Deny>(),
    // Sub-agents.
    on_session::<InboxPost>(),
    on_session::<InboxPending>(),
    on_session::<InboxDeliver>(),
    // Reading.
    on_session::<SearchSession>(),
    on_session::<ReadEntry>(),
    on_session::<ReadTranscript>(),
    on_session::<ReadEntries>(),
    on_session::<Follow>(),
    on_session::<ReadStats>(),
    on_session::<ReadMeta>(),
    on_session::<ReadUsage>(),
    on_session::<ReadCacheReport>(),
    // Opening and closing.
    on_engine::<Open>(),
    on_slot::<Configure>(),
    on_engine::<Close>(),
    on_engine::<Suspend>(),
    // For the npm package's adapters, and not exported.
    on_session::<reconcile::Reconcile>(),
    on_session::<reconcile::PlanChat>(),
    on_session::<reconcile::EditItems>(),
    on_session::<transact::Begin>(),
    on_session::<transact::Transact>(),
    on_session::<find::Find>(),
    on_session::<trace::TraceRequest>(),
    on_session::<live::Publish>(),
    on_session::<live::FindAnswer>(),
    on_session::<Verbatim<prepare::PrepareStep>>(),
    on_session::<model_messages::Tail>(),
    on_session::<model_messages::LastStep>(),
    on_session::<model_messages::ReadContext>(),
    // For the proxy and `turnlogFetch`, and not exported.
    on_slot::<relay::RelayRequest>(),
    // Whole sessions.
    on_engine::<ListSessions>(),
    on_engine::<TotalUsage>(),
    on_engine::<SearchTenant>(),
    on_engine::<Reindex>(),
    on_engine::<DeleteSession>(),
    on_engine::<RedactAll>(),
    on_engine::<DeleteAll>(),
    on_engine::<Prune>(),
    on_engine::<ListTenants>(),
    on_engine::<CopyStore>(),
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
