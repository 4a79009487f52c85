//! Options that stand for further commands, so that a step over HTTP takes two round trips and not four.
//!
//! `prepare` with `results` is `appendToolResult` for each, and then `prepare`. `appendResponse` with `admit` is itself,
//! and then `admit` for each call. Every part has a key of its own that follows from the caller's, so a retry repeats no
//! part and goes on where the last attempt stopped.

use super::command::{Command, CommandOutput};
use super::dispatch::{Parts, run_one};
use super::handles::HandleSlot;
use super::{Admit, AppendResponse, AppendToolResult, Prepare, Step};
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::json::Json;
use crate::log::store::sha256;
use crate::model::call_key::{self, CallKey};
use crate::model::options::{self, SESSION_DRIVER_OPTIONS};

const RESULTS: &str = "results";
const ADMIT: &str = "admit";

pub fn is_compound(name: &str, args: &Json) -> bool {
    match name {
        Prepare::NAME => !args.get(RESULTS).is_null(),
        AppendResponse::NAME => args.get(ADMIT).is_true(),
        _ => false,
    }
}

pub async fn run(name: &str, slot: &HandleSlot, io: &Io, args: Json) -> Result<Parts> {
    // A `close` or `configure` that comes meanwhile was called later, and must not reach any part.
    let whole = Whole { slot: &slot.with_only(&slot.get()?), io, key: args.get(call_key::OPTION) };
    if name == Prepare::NAME { whole.prepare(args).await } else { whole.append_response(args).await }
}

struct Whole<'a> {
    slot: &'a HandleSlot,
    io: &'a Io,
    key: Json,
}

impl Whole<'_> {
    async fn prepare(&self, args: Json) -> Result<Parts> {
        let unkeyed = args.retain(|name| name != call_key::OPTION);
        if options::read::<Prepare>(Prepare::NAME, SESSION_DRIVER_OPTIONS, &unkeyed)?.0.dry_run {
            return Err(Error::invalid_argument("A dry run stores no `results`. Leave out one of the two."));
        }
        for (at, result) in args.get(RESULTS).items().enumerate() {
            self.part(AppendToolResult::NAME, at, result).await?;
        }
        run_one(Prepare::NAME, self.slot, self.io, args.retain(|name| name != RESULTS)).await
    }

    async fn append_response(&self, args: Json) -> Result<Parts> {
        let (json, request) = run_one(AppendResponse::NAME, self.slot, self.io, args).await?;
        let mut step = Step::from_parts(json, request)?;
        for (at, call) in step.calls.iter().enumerate() {
            let (json, request) = self.part(Admit::NAME, at, Json::from_value(&Admit::new(call))?).await?;
            step.admissions.push(CommandOutput::from_parts(json, request)?);
        }
        step.into_parts()
    }

    async fn part(&self, name: &'static str, at: usize, mut args: Json) -> Result<Parts> {
        if !self.key.is_null() {
            let key = sha256(&CallKey::new(&self.key, name, &Json::NULL)?.text);
            args = args.with(call_key::OPTION, &format!("{key}-{name}-{at}"));
        }
        run_one(name, self.slot, self.io, args).await
    }
}
