//! Takes one log through an eraser, and puts the result in its place.

use std::rc::Rc;

use super::eraser::Eraser;
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::ToJson;
use crate::log::entry::{Entry, Kind};
use crate::log::{Outcome, Place, Reader, Replacing};
use crate::model::passage::Passages;
use crate::provider::DEFAULT_DIALECT;
use crate::session::context::message_of;
use crate::session::media::blobs_in;

const STARTS_MAX: usize = 100;
// Each means that a writer got through meanwhile, and costs only a read of what it wrote.
const CONFLICTS_MAX: usize = 10_000;
const LEFTOVERS_NAMED_MAX: usize = 10;

struct Pass<'a> {
    io: &'a Io,
    eraser: &'a mut Eraser,
    reader: Reader,
    replacing: Replacing,
    changed: Vec<u64>,
    /// The entries that must keep the text.
    leftovers: Vec<u64>,
}

#[derive(Default)]
pub struct Erased {
    /// The entry that records it, unless nothing changed.
    pub entry: Option<Rc<Entry>>,
    pub changed: Vec<u64>,
    pub leftovers: Vec<u64>,
}

/// The log is replaced even if no entry changes, since a write that was cut short may have left the text where no
/// entry shows it.
pub async fn erase(io: &Io, place: &Place, eraser: &mut Eraser) -> Result<Erased> {
    for _ in 0..STARTS_MAX {
        let Some(first) = place.read(io, 1, 1, 0).await? else { return Ok(Default::default()) };
        if first.head == 0 {
            let message =
                format!("The log at {} cannot be read, and so not redacted. Delete it.", place.address.to_json());
            return Err(Error::new(Code::LogDamaged, message));
        }
        let reader = Reader::new(Rc::new(place.clone()), &first.log_id);
        let (replacing, changed, leftovers) = (Replacing::of(&reader), Vec::new(), Vec::new());
        let mut pass = Pass { io, eraser, reader, replacing, changed, leftovers };
        if let Some(entry) = pass.run(first.head).await? {
            pass.warn_of_leftovers();
            return Ok(Erased { entry, changed: pass.changed, leftovers: pass.leftovers });
        }
    }
    Err(conflict())
}

fn conflict() -> Error {
    let message = "Other writers won every attempt to redact the session, and nothing was changed. Try again.";
    Error::new(Code::WriteConflict, message)
}

impl Pass<'_> {
    /// `None` if the pass must start again.
    async fn run(&mut self, mut head: u64) -> Result<Option<Option<Rc<Entry>>>> {
        let (was_found, streamed) = (self.eraser.is_found, self.eraser.streamed.found);
        for _ in 0..CONFLICTS_MAX {
            let mut scan = self.reader.scan(vec![(self.replacing.state().head + 1, head)]);
            while let Some((seq, stored)) = scan.next_record(self.io).await? {
                self.take(seq, stored).await?;
                // The entries so far may hold pieces of the text.
                if self.eraser.is_found != was_found {
                    return Ok(None);
                }
            }
            if self.eraser.streamed.found != streamed {
                return Ok(None);
            }
            let request = self.io.due_key().map(|key| key.fingerprint());
            let (entries, with, earlier) =
                (self.changed.clone(), self.eraser.with.clone(), self.replacing.state().redaction);
            let last = (!entries.is_empty()).then_some(Kind::Redaction { entries, with, earlier, request });
            match self.replacing.commit(self.io, last).await? {
                Outcome::Replaced(entry) => return Ok(Some(entry)),
                Outcome::Grown(now) => head = now,
                Outcome::Overtaken => return Ok(None),
            }
        }
        Err(conflict())
    }

    async fn take(&mut self, seq: u64, stored: String) -> Result<()> {
        let Self { io, reader, .. } = &*self;
        let (io, old) = (*io, reader.decode(io, seq, stored.clone()).await?);
        // Of a spilled record, the store holds only a stub.
        let whole = if old.kind == Kind::Damaged { &stored } else { old.record.raw() };
        let kind = match self.eraser.erase(io, &self.reader, &old, whole).await? {
            None => self.with_pins_moved(&old.kind).await?,
            erased => erased,
        };
        let entry = match kind {
            Some(kind) => {
                self.changed.push(seq);
                self.replacing.change(io, &old, &kind).await?
            }
            None => self.replacing.keep(io, old, stored).await?,
        };
        for blob in blobs_in(&entry) {
            self.replacing.keep_blob(io, &blob.sha256, blob.bytes).await?;
        }
        self.leftovers.extend(self.eraser.is_left_in(&entry).then_some(seq));
        Ok(())
    }

    /// A pinned passage is a pair of offsets, which an edit of its message makes wrong.
    async fn with_pins_moved(&mut self, old: &Kind) -> Result<Option<Kind>> {
        if !matches!(old, Kind::Pin { .. } | Kind::Rewind { .. }) {
            return Ok(None);
        }
        let mut kind = old.clone();
        match &mut kind {
            Kind::Pin { target, passages, .. } => *passages = self.moved(*target, passages).await?,
            Kind::Rewind { restores, .. } => {
                for (seq, passages) in restores.part_pins.clone().iter() {
                    restores.part_pins.set(*seq, &self.moved(*seq, passages).await?);
                }
            }
            _ => {}
        }
        Ok((kind != *old).then_some(kind))
    }

    async fn moved(&mut self, seq: u64, passages: &Passages) -> Result<Passages> {
        if passages.is_empty() || self.changed.binary_search(&seq).is_err() {
            return Ok(passages.clone());
        }
        let mut entry = self.reader.entry(self.io, seq).await?;
        let old = message_of(&entry, DEFAULT_DIALECT);
        entry.kind = self.eraser.erase(self.io, &self.reader, &entry, "").await?.unwrap_or(entry.kind);
        Ok(match old.zip(message_of(&entry, DEFAULT_DIALECT)) {
            Some((old, new)) => passages.moved(&old, &new, &mut |passage| self.eraser.edit(passage, false)),
            None => Passages::default(),
        })
    }

    fn warn_of_leftovers(&self) {
        if self.leftovers.is_empty() {
            return;
        }
        let (address, named) = (self.reader.place.address.to_json(), self.leftovers.iter().take(LEFTOVERS_NAMED_MAX));
        self.io.warn(format!(
            "The text is still in the entries {} of {address}, where it is or spans an id, a tool's name, the address \
             or a field's name. Redact a shorter text or those entries, or delete the session.",
            named.collect::<Vec<_>>().to_json()
        ));
    }
}
