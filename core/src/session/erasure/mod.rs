//! Taking text out of a session for good.

mod emptied;
mod eraser;
mod lines;
mod needle;
mod pass;
mod quotes;
pub mod rewrite;
mod streamed;
mod walk;

use self::eraser::Eraser;
use self::needle::Needle;
pub use self::pass::Erased;
use super::{Handle, Session, announce};
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::limits::{REDACTED_BYTES_MAX, REDACTED_BYTES_MIN, REPLACEMENT_BYTES_MAX};
use crate::log::Place;
use crate::model::check;
use crate::model::naming::EntryName;

const REPLACEMENT_DEFAULT: &str = "[redacted]";

/// What a redaction takes out. No error repeats the text.
pub enum Subject<'a> {
    Text(&'a str),
    Entry(&'a EntryName),
}

/// A text and its replacement that have been checked.
pub struct Wording<'a> {
    text: &'a str,
    with: String,
}

impl<'a> Wording<'a> {
    pub fn new(text: &'a str, with: Option<String>) -> Result<Self> {
        let (text, with) = (text.trim(), checked_replacement(with)?);
        if text.len() < REDACTED_BYTES_MIN {
            return Err(Error::invalid_argument(format!(
                "The text to redact has under {REDACTED_BYTES_MIN} bytes, and would be found where it was not meant. \
                 Give the words around it too, or redact its entry with `target`."
            )));
        }
        if text.len() > REDACTED_BYTES_MAX {
            let remedy = "Redact it in parts, or its entry with `target`";
            return Err(check::too_large("The text to redact", text.len() as u64, REDACTED_BYTES_MAX, "bytes", remedy));
        }
        if Needle::new(text).is_in(&with) {
            return Err(Error::invalid_argument("The replacement holds the text to redact. Pass another as `with`."));
        }
        Ok(Self { text, with })
    }

    fn eraser(&self) -> Eraser {
        Eraser::of_text(self.text, self.with.clone())
    }

    /// Redacts a session that need not be open. The caller purges the store.
    pub async fn redact_stored(&self, io: &Io, place: &Place) -> Result<Erased> {
        pass::erase(io, place, &mut self.eraser()).await
    }
}

fn checked_replacement(with: Option<String>) -> Result<String> {
    let with = with.unwrap_or_else(|| REPLACEMENT_DEFAULT.into());
    if with.len() > REPLACEMENT_BYTES_MAX {
        return Err(check::too_large("`with`", with.len() as u64, REPLACEMENT_BYTES_MAX, "bytes", "Shorten it"));
    }
    Ok(with)
}

pub async fn redact(handle: &Handle, io: &Io, subject: Subject<'_>, with: Option<String>) -> Result<Erased> {
    let mut session = handle.lock(io).await;
    // A fall-back to the legacy store would hide that the log keeps the text.
    session.log.sync(io).await?;
    let mut eraser = match subject {
        Subject::Text(text) => Wording::new(text, with)?.eraser(),
        Subject::Entry(name) => eraser_of_entry(&mut session, io, name, checked_replacement(with)?).await?,
    };
    let own = session.log.reader.place.clone();
    let erased = pass::erase(io, &own, &mut eraser).await?;
    // A session in memory may have a stored one beside it.
    let stored = session.stored.as_ref().map(|stored| &*stored.log.reader.place);
    if let Some(beside) = stored.or(handle.legacy.as_ref().map(|legacy| &legacy.place)).filter(|_| own.scratch) {
        eraser.forget_target();
        pass::erase(io, beside, &mut eraser).await?;
        beside.purge(io).await?;
    }
    own.purge(io).await?;
    session.log.sync(io).await?;
    if let Some(entry) = &erased.entry {
        handle.legacy.iter().for_each(|legacy| legacy.mirror_again());
        if session.emits_entries {
            announce(&session, io, entry).await;
        }
    }
    Ok(erased)
}

/// Unlike other commands, this takes an entry that has been rewound.
async fn eraser_of_entry(session: &mut Session, io: &Io, name: &EntryName, with: String) -> Result<Eraser> {
    let why = match super::naming::any_entry(session, io, name).await? {
        Some(entry) if emptied::has_content(&entry.kind) => return Ok(Eraser::of_entry(entry, with)),
        Some(_) => "has no content that can go as a whole. Redact a `text` in it",
        None => "is not in the log. Take a `seq` or an id from the transcript",
    };
    Err(Error::new(Code::UnknownEntry, format!("Entry {name} {why}.")))
}
