//! Runs a command that has an idempotency key, so that all attempts at it have one effect and give one answer.
//!
//! The command itself runs as always. The log puts a receipt into the batch that it writes (`log/receipt.rs`), and a
//! command that wrote nothing gets one here, since it might write something later. An attempt that finds a receipt is
//! answered from the entries behind it, so a receipt never holds a copy of the caller's words.

mod answers;
mod request;

use std::rc::Rc;

use self::answers::Answer;
use super::dispatch::{Parts, Start};
use super::handles::HandleSlot;
use super::{ImportFormat, Imported};
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::log::entry::Kind;
use crate::log::{Log, Place};
use crate::model::address::AddressInput;
use crate::model::call_key::{CallKey, OPTION};
use crate::session::{Handle, Session};

/// The commands that take a key. One that is added here has to write its effect in its first batch, and to pass
/// [`Io::without_key`] to whatever it writes before that.
const KEYED: &[(&str, Answer)] = &[
    ("admit", Answer::Admission),
    ("amend", Answer::Written),
    ("append", Answer::Appended),
    ("appendCustom", Answer::WrittenOnce),
    ("appendResponse", Answer::Step),
    ("appendToolResult", Answer::Written),
    ("approve", Answer::Written),
    ("compact", Answer::Compaction),
    ("configure", Answer::Settings),
    ("delete", Answer::Deleted),
    ("deny", Answer::Written),
    ("endTurn", Answer::EndedTurn),
    ("fork", Answer::Forked),
    ("import", Answer::Imported),
    ("inboxDeliver", Answer::Delivery),
    ("inboxPost", Answer::WrittenOnce),
    ("open", Answer::Settings),
    ("pin", Answer::Written),
    ("prepare", Answer::Request),
    ("recover", Answer::Recovery),
    ("redact", Answer::Redacted),
    ("rewind", Answer::Written),
    ("setMeta", Answer::Written),
    ("setTitle", Answer::Written),
    ("switchTo", Answer::Written),
    ("sync", Answer::Synced),
    ("unlearn", Answer::Remedies),
    ("unpin", Answer::Written),
];

/// Whether the command with this name takes the option `idempotencyKey`.
pub fn takes_idempotency_key(name: &str) -> bool {
    KEYED.iter().any(|(own, _)| *own == name)
}

struct Attempt<'a> {
    start: Start,
    slot: &'a HandleSlot,
    /// Its writes hold no receipt.
    io: &'a Io,
    /// Without the key.
    args: Json,
    key: Rc<CallKey>,
    answer: Answer,
}

pub async fn run(name: &str, start: Start, slot: &HandleSlot, io: &Io, given: Json) -> Result<Parts> {
    // Any other command says that it has no such option.
    let Some(&(name, answer)) = KEYED.iter().find(|(own, _)| *own == name) else {
        return start(slot, io, &given).await;
    };
    let args = given.retain(|field| field != OPTION);
    let key = Rc::new(CallKey::new(&given.get(OPTION), name, &args)?);
    drop(given);
    // A driver opens an evicted handle again with the options that it first had.
    if (name == "prepare" && args.get("dryRun").is_true()) || (name == "open" && !args.get("reopen").is_null()) {
        return start(slot, io, &args).await;
    }
    let attempt = Attempt { start, slot, io, args, key, answer };
    match name {
        "open" => attempt.open().await,
        "delete" => attempt.delete().await,
        "import" => attempt.import().await,
        _ => attempt.on_session(&slot.get()?).await,
    }
}

fn history_is_elsewhere() -> Error {
    Error::invalid_argument("A session whose `history` is kept elsewhere has no log for a key. Leave the key out.")
}

impl Attempt<'_> {
    fn keyed_io(&self) -> Io {
        self.io.with_key(self.key.clone())
    }

    /// Of a command that needs no open session.
    fn place(&self) -> Result<Place> {
        let [address, limits] = self.args.fields(["address", "limits"]);
        Place::new(&AddressInput(address), limits.decode()?)
    }

    async fn on_session(&self, handle: &Rc<Handle>) -> Result<Parts> {
        let mut session = handle.synced(self.io).await?;
        if session.stored.is_some() {
            return Err(history_is_elsewhere());
        }
        if let Some(receipt) = session.log.receipt(self.io, &self.key).await? {
            drop(session);
            return self.repeat(handle, &receipt).await;
        }
        let io = self.keyed_io();
        // A `close` or `configure` that has come meanwhile was called later, and must not reach this command.
        let slot = if self.answer == Answer::Settings { self.slot } else { &self.slot.with_only(handle) };
        let outcome = session.hand_to((self.start)(slot, &io, &self.args)).await;
        self.settle(handle, outcome).await
    }

    /// Leaves a receipt if the command has not, and gives way to another attempt that has come first.
    async fn settle(&self, handle: &Handle, outcome: Result<Parts>) -> Result<Parts> {
        if !self.key.is_due.get() {
            return outcome;
        }
        let mut session = handle.lock(self.io).await;
        let failure = match outcome {
            Ok(parts) => match self.leave_receipt(&mut session, &parts).await {
                Ok(()) => return Ok(parts),
                Err(error) => error,
            },
            Err(error) => error,
        };
        let found = async { session.sync(self.io).await.and(session.log.receipt(self.io, &self.key).await) }.await;
        drop(session);
        match found {
            Ok(Some(receipt)) => self.repeat(handle, &receipt).await,
            Err(error) if failure.code == Code::IdConflict => Err(error),
            _ => Err(failure),
        }
    }

    async fn leave_receipt(&self, session: &mut Session, (answer, _): &Parts) -> Result<()> {
        let kept = self.answer.kept(&Json::parse(answer.clone())?);
        session.commit_one(&self.keyed_io(), Kind::Receipt(kept)).await.map(drop)
    }

    /// The log is read only once: an attempt that is too late finds that out when it is about to write.
    async fn open(&self) -> Result<Parts> {
        if !self.args.get("history").is_null() {
            return Err(history_is_elsewhere());
        }
        let outcome = (self.start)(self.slot, &self.keyed_io(), &self.args).await;
        if let Err(error) = &outcome
            && self.run_without_settings().await.is_err()
        {
            return Err(error.clone());
        }
        let outcome = self.settle(&*self.slot.get()?, outcome).await;
        if outcome.is_err() {
            self.slot.take();
        }
        outcome
    }

    /// Does what `open` and `configure` do for the handle, and changes no log.
    async fn run_without_settings(&self) -> Result<Parts> {
        let args = self.args.with("settings", &Json::trusted("{}".into()));
        let args = if self.key.command == "open" { args.with("create", &false) } else { args };
        (self.start)(self.slot, self.io, &args).await
    }

    /// It leaves no log for a receipt, so all that a key can tell is that it belongs to another call.
    async fn delete(&self) -> Result<Parts> {
        // A log that cannot be read can still be deleted.
        if let Ok(Some(mut log)) = Log::open(self.io, &self.place()?).await
            && let Ok(Some(receipt)) = log.receipt(self.io, &self.key).await
        {
            receipt.check(&self.key)?;
        }
        (self.start)(self.slot, self.io, &self.args).await
    }

    /// An import's entries are their own evidence, since a second run adds only what is new. Its receipt follows them,
    /// once the whole input has been seen.
    async fn import(&self) -> Result<Parts> {
        let (place, io) = (self.place()?, self.keyed_io());
        self.key.is_due.set(false);
        if let Some(mut log) = Log::open(self.io, &place).await?
            && let Some(receipt) = log.receipt(self.io, &self.key).await?
        {
            let read = crate::transfer::read_only(&io, place, self.args.get("dialect").decode()?).await?;
            receipt.check(&self.key)?;
            return answers::parts(Imported { added: receipt.answer.get("added").count(), ..read });
        }
        let parts = (self.start)(self.slot, &io, &self.args).await?;
        // A copy of an export has the `seq`s of its original, where a longer export may go on.
        if matches!(
            Json::parse(parts.0.clone())?.decode::<Imported>()?.format,
            ImportFormat::Export | ImportFormat::Log
        ) {
            return Ok(parts);
        }
        let mut session = Session::new(Log::open_existing(self.io, &place).await?);
        self.key.is_due.set(true);
        match self.leave_receipt(&mut session, &parts).await {
            Err(error) => session.log.receipt(self.io, &self.key).await?.ok_or(error)?.check(&self.key).map(|()| parts),
            Ok(()) => Ok(parts),
        }
    }
}
