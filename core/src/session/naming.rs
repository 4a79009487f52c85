//! Finds the entry that a caller names.

use std::rc::Rc;

use super::Session;
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::log::entry::{Entry, Kind};
use crate::model::naming::EntryName;

/// The standing entry that `name` names. It must be of the `wanted` kind, which `is_wanted` tells.
pub async fn entry(
    session: &mut Session,
    io: &Io,
    name: &EntryName,
    wanted: &str,
    is_wanted: impl Fn(&Kind) -> bool,
) -> Result<Rc<Entry>> {
    let why = match any_entry(session, io, name).await? {
        None => "is not in the log".into(),
        Some(entry) if session.log.state().is_rewound(entry.seq) => "has been rewound".into(),
        Some(entry) if !is_wanted(&entry.kind) => format!("is not {wanted}"),
        Some(entry) => return Ok(entry),
    };
    Err(Error::new(Code::UnknownEntry, format!("Entry {name} {why}. Take a `seq` or an id from the transcript.")))
}

/// The entry that `name` names, if there is one. A `seq` finds a rewound one too.
pub async fn any_entry(session: &mut Session, io: &Io, name: &EntryName) -> Result<Option<Rc<Entry>>> {
    match name {
        EntryName::Seq(seq) if (1..=session.log.head()).contains(seq) => session.log.entry(io, *seq).await.map(Some),
        EntryName::Seq(_) => Ok(None),
        EntryName::Id(id) => session.log.find(io, id).await,
    }
}

/// The last `seq` that a rewind or fork to `name` keeps. 0 keeps no message.
pub async fn point(session: &mut Session, io: &Io, name: &EntryName) -> Result<u64> {
    match *name {
        EntryName::Seq(0) => Ok(1),
        // A rewind's own entry is a valid target: it names the point just after that rewind.
        EntryName::Seq(seq) if session.log.state().rewound_range(seq).is_some_and(|(_, end)| end == seq) => Ok(seq),
        _ => Ok(entry(session, io, name, "an entry", |_| true).await?.seq),
    }
}
