//! The commands, with their options, results and events, as types.
//!
//! The npm package's declarations and the server's OpenAPI document are generated from these types, so a call has the
//! same name and fields everywhere. Messages and the caller's other values stay text, as [`Json`].

mod catalog;
mod command;
mod commands;
mod compound;
mod dispatch;
pub(crate) mod engine;
mod handles;
pub(crate) mod media;
mod retry;
#[cfg(feature = "schema")]
mod schema;
mod scope;

pub use command::{Command, CommandOutput};
pub use commands::*;
pub use dispatch::needs_session;
pub use retry::takes_idempotency_key;
#[cfg(feature = "schema")]
pub use schema::{CommandSchema, Schemas, schemas};

pub use crate::json::Json;
pub use crate::log::entry::{Audience, TurnStatus};
pub use crate::model::address::AddressInput;
pub use crate::model::call::*;
pub use crate::model::catalog::{Catalog, Prices};
pub use crate::model::compaction::{
    Compaction, CompactionPayload, CompactionPlan, CompactionResult, CompactionSource, CompactionStartEvent,
    CompactionTrigger, DigestReason, MaskChange, OmittedLines, PayloadLine, SummaryForm, SummaryRequest,
};
pub use crate::model::damage::Damage;
pub use crate::model::dialect::Dialect;
pub use crate::model::event::*;
pub use crate::model::item::{Stop, Usage};
pub use crate::model::message::Role;
pub use crate::model::naming::{EntryId, EntryName};
pub use crate::model::passage::PinnedPart;
pub use crate::model::prepared::{PreparedRequest, Purpose, RequestInfo};
pub use crate::model::profile::{
    CachePoints, CallIds, ImageFormula, ImageSides, ImageTokens, OwnIds, ProfileOverrides, ReasoningContent,
    SystemMessages, ToolSchemas,
};
pub use crate::model::recovery::Recovery;
pub use crate::model::refusal::RefusalKind;
pub use crate::model::repair::Repair;
pub use crate::model::report::{Coverage, CoverageState, PrefixReport, RequestReport};
pub use crate::model::settings::{
    Background, CompactionSettings, Decision, Once, Secrets, Setting, Settings, Summarizer, Switch, Tool, ToolHint,
};
pub use crate::model::trace::*;
pub use crate::model::usage::{CacheMiss, CacheReport, MissCause, UsageFigure, UsageGroup, UsageReport};
pub use crate::model::written::*;
pub use crate::session::inbox::{Delivery, PostedResult};
pub use crate::session::legacy::{LegacyOptions, LegacySource};
pub use crate::session::live::follower::{AnswerEndEvent, AnswerStartEvent, FollowEvent};
pub use crate::session::respond::Step;
pub use crate::session::row::*;
pub use crate::session::run::{CallOutcome, ToolRun};
pub use crate::session::send::AsideAnswer;
