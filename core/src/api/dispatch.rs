//! From a command's name and JSON to its type, and from its result back to JSON.

use std::pin::Pin;

use super::command::{Command, CommandOutput, EngineCommand, SessionCommand};
use super::commands::COMMANDS;
use super::handles::HandleSlot;
use super::{catalog, compound, retry, scope};
use crate::effect::{Io, seldom};
use crate::error::{Error, Result};
use crate::json::{Json, ToJson, mismatch};
use crate::model::call_key;
use crate::model::options::{self, ENGINE_DRIVER_OPTIONS, SESSION_DRIVER_OPTIONS};
use crate::model::request::Request;
use crate::session::legacy;

/// An adapter's mark on the commands that need not look for other writers. See [`Io::takes_log_as_known`].
const AS_KNOWN: &str = "$asKnown";

pub(super) type Parts = (String, Option<Request>);
pub(super) type Running<'a> = Pin<Box<dyn Future<Output = Result<Parts>> + 'a>>;
pub(super) type Start = for<'a> fn(&'a HandleSlot, &'a Io, &'a Json) -> Running<'a>;

/// One row of the list of commands.
pub struct Listed {
    name: &'static str,
    needs_session: bool,
    start: Start,
    #[cfg(feature = "schema")]
    pub describe: super::schema::Describe,
}

/// What a listed type must be. The schemas ask for more than the engine does.
#[cfg(not(feature = "schema"))]
pub trait Listable: Command {}
#[cfg(not(feature = "schema"))]
impl<C: Command> Listable for C {}
#[cfg(feature = "schema")]
use super::schema::Listable;

pub(super) const fn on_session<C: SessionCommand + Listable + 'static>() -> Listed {
    Listed {
        name: C::NAME,
        needs_session: true,
        start: |slot, io, args| {
            Box::pin(async { read::<C>(io, SESSION_DRIVER_OPTIONS, args)?.run(&slot.get()?, io).await?.into_parts() })
        },
        #[cfg(feature = "schema")]
        describe: C::describe,
    }
}

pub(super) const fn on_engine<C: EngineCommand + Listable + 'static>() -> Listed {
    Listed {
        name: C::NAME,
        needs_session: false,
        start: |slot, io, args| {
            Box::pin(async { read::<C>(io, ENGINE_DRIVER_OPTIONS, args)?.run(slot, io).await?.into_parts() })
        },
        #[cfg(feature = "schema")]
        describe: C::describe,
    }
}

/// A command on an open session that puts another handle in its place.
pub(super) const fn on_slot<C: EngineCommand + Listable + 'static>() -> Listed {
    Listed { needs_session: true, ..on_engine::<C>() }
}

fn read<C: Command>(io: &Io, driver_options: &[&str], args: &Json) -> Result<C> {
    let (command, warning) = options::read(C::NAME, driver_options, args)?;
    if let Some(warning) = warning {
        io.warn(warning);
    }
    Ok(command)
}

/// Whether the command with this name acts on an open session. `None` if there is no such command.
pub fn needs_session(name: &str) -> Option<bool> {
    listed(name).ok().map(|command| command.needs_session)
}

fn listed(name: &str) -> Result<&'static Listed> {
    let found = COMMANDS.iter().find(|command| command.name == name);
    found.ok_or_else(|| Error::invalid_argument(format!("There is no command {}.", name.to_json())))
}

pub async fn run(slot: &HandleSlot, io: &Io, name: &str, args: String) -> Result<Parts> {
    let args = Json::parse(args)?;
    if !args.is_object() {
        return Err(mismatch("arguments", "an object", &args));
    }
    let command = listed(name)?;
    let args = scope::confine(name, args)?;
    let handle = command.needs_session.then(|| slot.get()).transpose()?;
    let mut io = io.clone();
    let args = match &handle {
        Some(handle) => {
            io.catalog = handle.catalog.clone();
            io.is_traced = handle.functions.on_trace;
            io.secrets = handle.functions.secrets.then(Default::default);
            args
        }
        None => catalog::take(args, &slot.last_catalog, &mut io)?,
    };
    io.takes_log_as_known = args.get(AS_KNOWN).is_true();
    let args = if io.takes_log_as_known { args.retain(|name| name != AS_KNOWN) } else { args };
    let io = &io;
    let result = match compound::is_compound(name, &args) {
        true => seldom(compound::run(name, slot, io, args)).await,
        false => run_one(name, slot, io, args).await,
    };
    if let Some(handle) = handle.filter(|handle| handle.legacy.is_some()) {
        seldom(legacy::mirror(&handle, io)).await;
    }
    result
}

pub(super) async fn run_one(name: &str, slot: &HandleSlot, io: &Io, args: Json) -> Result<Parts> {
    let start = listed(name)?.start;
    match args.get(call_key::OPTION).is_null() {
        true => start(slot, io, &args).await,
        false => seldom(retry::run(name, start, slot, io, args)).await,
    }
}
