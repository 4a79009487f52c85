//! Imports Turnlog's own records, each under its own `seq`, so that the session is the same as its original.

use rustc_hash::FxHashSet;

use super::destination::{address_taken, append, write_conflict};
use super::records::{RecordReader, Stored};
use super::screening::ExportScreen;
use super::source::{BATCH_BYTES, Source, unknown_format};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::json::Object;
use crate::log::entry::{Draft, Entry, Kind};
use crate::log::record::{self, Decoded};
use crate::log::{Log, Place, Scan};
use crate::model::address::Address;
use crate::session::media::blobs_in;

/// A copy counts as unfinished until it has the number of entries that its first entry names. A log file does not say
/// how long it is, so its copy names more than any log has, and a `ready` entry finishes it.
const UNKNOWN_LENGTH: u64 = 1 << 52;
/// Each record counts as at least this long, so that batches of tiny ones are bounded too.
const RECORD_BYTES_MIN: usize = 256;

struct Restore {
    log: Log,
    /// Walks the entries that the session had before this import, to compare them with the input.
    existing: Scan,
    /// Where the session that wrote a log file keeps its blobs.
    original: Option<Place>,
    /// The hashes of the blobs that have been stored, or reported as missing.
    blobs: FxHashSet<String>,
    /// The `parent` that the input last set.
    parent: Option<Address>,
    screen: Option<ExportScreen>,
    drafts: Vec<Draft>,
    draft_bytes: usize,
    added: u64,
}

/// Gives the number of entries that it added.
pub async fn restore(io: &Io, place: &Place, source: &mut Source, screen: Option<ExportScreen>) -> Result<u64> {
    let mut records = RecordReader::default();
    let mut batch = records.read(io, source).await?;
    if batch.is_none() {
        return Err(unknown_format("It has no entries."));
    }
    // The time makes the number unique, so that a `ready` entry copied from the input cannot finish this import.
    let length = records.declared_entries.unwrap_or(UNKNOWN_LENGTH + io.now_ms());
    let log = match Log::open(io, place).await? {
        Some(log) => log,
        None => Log::create_copy(io, place, Vec::new(), length).await?.ok_or_else(write_conflict)?,
    };
    let existing = log.reader.scan(vec![(2, log.head())]);
    let (blobs, drafts) = (FxHashSet::default(), Vec::new());
    let mut restore =
        Restore { log, existing, original: None, blobs, parent: None, screen, drafts, draft_bytes: 0, added: 0 };
    while let Some(items) = batch {
        for stored in items {
            restore.take(io, stored, source).await?;
        }
        if restore.draft_bytes >= BATCH_BYTES / 2 {
            restore.flush(io).await?;
            source.report_progress(io, restore.added);
        }
        batch = records.read(io, source).await?;
    }
    restore.flush(io).await?;
    let warning = restore.parent.as_ref().and_then(|parent| place.address.leaving_tenant_of(parent));
    warning.into_iter().for_each(|warning| io.warn(warning));
    source.contents.end_all();
    let is_cut_short = records.report_if_cut_short(&mut source.contents);
    let copies = restore.log.state().copies;
    if restore.log.head() < copies {
        // The damaged entry is what tells everybody who opens the session that its end is missing.
        restore.drafts.extend(is_cut_short.then(|| Kind::Damaged.into()));
        let source = Object::new().field("import", &source.format).field("copies", &copies).json();
        restore.drafts.push(Kind::Ready { source }.into());
        restore.flush(io).await?;
    }
    restore.log.save_snapshot(io).await;
    source.report_progress(io, restore.added);
    Ok(restore.added)
}

impl Restore {
    async fn flush(&mut self, io: &Io) -> Result<()> {
        self.draft_bytes = 0;
        append(io, &mut self.log, &mut self.drafts).await
    }

    async fn take(&mut self, io: &Io, stored: Stored, source: &mut Source) -> Result<()> {
        let mut entry = match stored {
            Stored::Blob { sha256, data } => {
                self.blobs.insert(sha256.clone());
                return self.put_blob(io, &data).await;
            }
            Stored::Entry(entry) => entry,
            Stored::Spilled { seq, sha256, bytes } => {
                match self.original_blob(io, &sha256, bytes).await?.map(|text| record::decode(seq, text)).transpose()? {
                    Some(Decoded::Entry(entry)) => entry,
                    _ => {
                        source.contents.damaged(&format!("Entry {seq} is stored beside the file, and was not found."));
                        record::damaged(seq)
                    }
                }
            }
        };
        if entry.seq == 1 {
            self.find_original(&entry);
            return Ok(());
        }
        if let Kind::Settings { changed, .. } = &entry.kind
            && changed.has("parent")
        {
            self.parent = Address::parse(&changed.get("parent")).ok();
        }
        source.contents.count(&entry);
        if let Some(screen) = &mut self.screen {
            seldom(screen.apply(io, &mut entry)).await?;
        }
        match self.existing.next(io).await? {
            None => self.add(io, entry, source).await,
            Some(own) if entry.kind == Kind::Damaged || (own.id == entry.id && own.kind == entry.kind) => Ok(()),
            Some(own) => Err(address_taken(&self.log, &format!("differs from the input at entry {}", own.seq))),
        }
    }

    /// A file may name any address, so blobs are read only from the new session's own tenant and workspace.
    fn find_original(&mut self, start: &Entry) {
        let Kind::Start { address, .. } = &start.kind else { return };
        let place = &self.log.reader.place;
        let is_in_scope = |address: &Address| {
            (&address.tenant, &address.workspace) == (&place.address.tenant, &place.address.workspace)
        };
        self.original = Address::parse(address).ok().filter(is_in_scope).map(|address| place.at(address));
    }

    async fn original_blob(&self, io: &Io, sha256: &str, bytes: u64) -> Result<Option<String>> {
        match &self.original {
            Some(original) => original.get_blob(io, sha256, bytes).await,
            None => Ok(None),
        }
    }

    async fn put_blob(&self, io: &Io, data: &str) -> Result<()> {
        self.log.reader.put_blob(io, data).await.map(drop)
    }

    async fn add(&mut self, io: &Io, entry: Entry, source: &mut Source) -> Result<()> {
        for blob in blobs_in(&entry) {
            if self.blobs.insert(blob.sha256.clone()) {
                match self.original_blob(io, &blob.sha256, blob.bytes).await? {
                    Some(data) => self.put_blob(io, &data).await?,
                    None => source.contents.damaged(&format!("An image or file of entry {} is missing.", entry.seq)),
                }
            }
        }
        self.added += 1;
        self.draft_bytes += entry.record.raw().len().max(RECORD_BYTES_MIN);
        self.drafts.push(Draft { id: Some(entry.id), time: Some(entry.time), kind: entry.kind });
        Ok(())
    }
}
