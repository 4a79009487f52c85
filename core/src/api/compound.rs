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
use crate::json::{self, Json, ToJson, UnknownKey};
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
        let results = args.get(RESULTS);
        // An output under another name would be lost.
        if let Some(UnknownKey { key, fields, .. }) = json::read::<Vec<AppendToolResult>>(&results).1.first() {
            let message = format!("A result has no field {}. It takes {}.", key.to_json(), fields.join(", "));
            return Err(Error::invalid_argument(message));
        }
        if !self.is_key_used().await? {
            for (at, result) in results.items().enumerate() {
                self.part(AppendToolResult::NAME, at, result).await?;
            }
        }
        // The key stands for the results too.
        run_one(Prepare::NAME, self.slot, self.io, args).await
    }

    async fn is_key_used(&self) -> Result<bool> {
        let Some(key) = self.key()? else { return Ok(false) };
        let handle = self.slot.get()?;
        Ok(handle.synced(self.io).await?.log.receipt(self.io, &key).await?.is_some())
    }

    fn key(&self) -> Result<Option<CallKey>> {
        self.key.clone().present().map(|key| CallKey::new(&key, "", &Json::NULL)).transpose()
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

    async fn part(&self, name: &str, at: usize, args: Json) -> Result<Parts> {
        let Some(key) = self.key()? else { return run_one(name, self.slot, self.io, args).await };
        let own = format!("{}-{name}-{at}", sha256(&key.text));
        let outcome = run_one(name, self.slot, self.io, args.with(call_key::OPTION, &own)).await;
        outcome.map_err(|error| match error.message.contains(&own) {
            true => Error::new(error.code, error.message.replace(&own, &key.text))
                .with_details(serde_json::json!({ call_key::OPTION: key.text })),
            false => error,
        })
    }
}
