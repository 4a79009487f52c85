//! Changes to what has been said. Each is one more entry.

use std::rc::Rc;

use crate::effect::Io;
use crate::json::{Json, Object};
use crate::log::entry::{Entry, Kind, TurnStatus};
use crate::model::args;
use crate::model::error::{Code, Error, Result};

use super::{Handle, Session, seq_result};

pub async fn amend(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let change =
        args.retain(|name| matches!(name, "append" | "replace" | "message" | "meta") && !args.get(name).is_null());
    let (append, replace) = (args::string(args, "append")?, args::string(args, "replace")?);
    if change.entries().next().is_none() || (append.is_some() && replace.is_some()) {
        return Err(Error::invalid_argument("An amendment takes `append` or `replace`, or else `message` or `meta`."));
    }
    args::within_message_limit("The amendment", &change)?;
    let mut session = handle.synced(io).await?;
    loop {
        let is_shown = |kind: &Kind| kind.is_row() && *kind != Kind::Damaged;
        let target = session.named(io, &args.get("target"), "a row of the transcript", is_shown).await?.seq;
        if session.commit(io, vec![Kind::Amendment { target, change: change.clone() }.into()]).await?.is_some() {
            return Ok(seq_result(session.log.head()));
        }
    }
}

pub async fn pin(handle: &Rc<Handle>, io: &Io, args: &Json, pinned: bool) -> Result<Object> {
    let mut session = handle.synced(io).await?;
    loop {
        let target =
            session.named(io, &args.get("target"), "a message that the model sees", Kind::is_context).await?.seq;
        let change =
            (session.log.branch().pins.contains(&target) != pinned).then_some(Kind::Pin { target, pinned }.into());
        if session.commit(io, change.into_iter().collect::<Vec<_>>()).await?.is_some() {
            return Ok(seq_result(session.log.head()));
        }
    }
}

pub async fn rewind(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let mut session = handle.synced(io).await?;
    loop {
        let to = session.point(io, &args.get("to")).await?;
        let change = if to < session.log.head() { vec![session.log.rewind(io, to).await?.into()] } else { Vec::new() };
        if session.commit(io, change).await?.is_some() {
            return Ok(seq_result(session.log.head()));
        }
    }
}

pub async fn end_turn(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let status = args::word(args, "status", TurnStatus::WORDS, TurnStatus::from_json)?.unwrap_or(TurnStatus::Completed);
    let turn = handle.synced(io).await?.end_turn(io, status).await?;
    Ok(Object::new().field("turn", &turn).field("status", &status))
}

fn unknown_entry(name: &Json, why: &str) -> Error {
    Error::new(Code::UnknownEntry, format!("Entry {} {why}. Take a `seq` or an id from the transcript.", name.raw()))
}

impl Session {
    /// Ends the turn if it is open, and gives its index.
    pub async fn end_turn(&mut self, io: &Io, status: TurnStatus) -> Result<u64> {
        while self.log.branch().turn.open {
            self.commit(io, vec![Kind::TurnEnd(status).into()]).await?;
        }
        Ok(self.log.branch().turn.index)
    }

    /// The standing entry that a `seq` or an id names, if it is of the `wanted` kind.
    pub(super) async fn named(
        &mut self,
        io: &Io,
        name: &Json,
        wanted: &str,
        is_wanted: impl Fn(&Kind) -> bool,
    ) -> Result<Rc<Entry>> {
        let entry = match (name.as_u64(), name.as_str()) {
            (Some(seq), _) if (1..=self.log.head()).contains(&seq) => Some(self.log.entry(io, seq).await?),
            (Some(_), _) => None,
            (_, Some(id)) => self.log.find(io, &id).await?,
            _ => return Err(args::wrong("entry", "a `seq` or an id", name)),
        };
        match entry {
            None => Err(unknown_entry(name, "is not in the log")),
            Some(entry) if self.log.state().is_rewound(entry.seq) => Err(unknown_entry(name, "has been rewound")),
            Some(entry) if !is_wanted(&entry.kind) => Err(unknown_entry(name, &format!("is not {wanted}"))),
            Some(entry) => Ok(entry),
        }
    }

    /// The last `seq` that a rewind or fork keeps. 0 keeps no message.
    pub(super) async fn point(&mut self, io: &Io, name: &Json) -> Result<u64> {
        match name.as_u64() {
            Some(0) => Ok(1),
            // A rewind's own entry is a point too: the one just before what was said next.
            Some(seq) if self.log.state().rewound_range(seq).is_some_and(|(_, end)| end == seq) => Ok(seq),
            _ => Ok(self.named(io, name, "an entry", |_| true).await?.seq),
        }
    }
}
