//! Finds what is damaged, and what each provider would refuse. It stores nothing.

mod context;
mod live;
mod providers;
mod report;
mod text;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::context::LiveContext;
use self::live::{LiveEntries, LiveSteps};
pub use self::providers::{Location, NeededRepair, ProviderCheck};
pub use self::report::Checked;
use self::report::Report;
use super::contents::Contents;
use super::export::store_damage;
use super::formats::FormatReader;
use super::import::require_messages;
use super::records::{RecordReader, Stored};
use super::source::Source;
use crate::effect::Io;
use crate::error::Result;
use crate::log::entry::Kind;
use crate::log::{Log, Place};
use crate::model::compaction::is_restated;
use crate::model::damage::Damage;
use crate::model::dialect::Dialect;
use crate::session::Session;
use crate::session::media::blobs_in;

const DAMAGED_ENTRY: &str = "The store lost it or changed its text. It is left out, and the session goes on.";
const MISSING_MEDIA: &str = "Its image or file is missing. Requests go without it.";

/// Checks what the driver gives as input.
pub async fn check_input(io: &Io, dialect: Option<Dialect>) -> Result<Checked> {
    let mut source = Source::open(io).await?;
    let mut report = Report::default();
    match source.format.reader(dialect) {
        Some(mut reader) => check_steps(io, &mut source, &mut *reader, &mut report).await?,
        None => check_records(io, &mut source, &mut report).await?,
    }
    let checked = report.finish(&format!("A file in the format {}", source.format), source.contents);
    Ok(Checked { format: Some(source.format), ..checked })
}

async fn check_steps(io: &Io, source: &mut Source, reader: &mut dyn FormatReader, report: &mut Report) -> Result<()> {
    let mut open = FxHashMap::default();
    loop {
        let has_more = source.read(io, reader).await?;
        require_messages(source)?;
        judge_ended(&mut source.contents, &mut open, report);
        source.report_progress(io, 0);
        if !has_more {
            return Ok(());
        }
    }
}

/// Takes each conversation's steps, and judges the conversations that have ended.
fn judge_ended(contents: &mut Contents, open: &mut FxHashMap<usize, LiveSteps>, report: &mut Report) {
    contents.conversations.retain(|number, conversation| {
        let mut live = open.remove(number).unwrap_or_default();
        conversation.steps.drain(..).for_each(|step| live.add(step));
        if conversation.has_ended {
            report.judge(&live.context(&contents.catalog, &conversation.header));
        } else {
            open.insert(*number, live);
        }
        !conversation.has_ended
    });
}

async fn check_records(io: &Io, source: &mut Source, report: &mut Report) -> Result<()> {
    let (mut records, mut live, mut blobs) = (RecordReader::default(), LiveEntries::default(), FxHashSet::default());
    while let Some(batch) = records.read(io, source).await? {
        for stored in batch {
            match stored {
                Stored::Entry(entry) => {
                    // Only an export holds its media.
                    if records.declared_entries.is_some()
                        && blobs_in(&entry).iter().any(|blob| !blobs.contains(&blob.sha256))
                    {
                        source.contents.damage.at_seq(entry.seq, MISSING_MEDIA);
                    }
                    if entry.kind == Kind::Damaged && !entry.record.is_null() {
                        source.contents.damage.at_seq(entry.seq, DAMAGED_ENTRY);
                    }
                    source.contents.count(&entry);
                    live.add(entry);
                }
                Stored::Blob { sha256, .. } => _ = blobs.insert(sha256),
                Stored::Spilled { .. } => {}
            }
        }
    }
    records.report_if_cut_short(&mut source.contents);
    source.contents.end_all();
    report.judge(&live.context(&io.catalog));
    Ok(())
}

/// Reads every record and blob, where opening a session reads only the live ones.
pub async fn check_session(io: &Io, place: &Place) -> Result<Checked> {
    let mut log = Log::open_existing(io, place).await?;
    log.refold(io).await?;
    let (mut report, mut contents, mut blobs) = (Report::default(), Contents::default(), FxHashSet::default());
    store_damage(&log).for_each(|damage| contents.damage.add(damage));
    if let Err(unfinished) = log.require_ready() {
        contents.damage.add(Damage::new(&unfinished.message));
    }
    let mut scan = log.reader.scan(vec![(1, log.head())]);
    while let Some(entry) = scan.next(io).await? {
        contents.count(&entry);
        if entry.kind == Kind::Damaged {
            contents.damage.at_seq(entry.seq, DAMAGED_ENTRY);
        }
        for blob in blobs_in(&entry).iter().filter(|blob| blobs.insert(blob.sha256.clone())) {
            if place.get_blob(io, &blob.sha256, blob.bytes).await?.is_none() {
                contents.damage.at_seq(entry.seq, MISSING_MEDIA);
            }
        }
    }
    contents.end_all();
    let mut session = Session::new(log);
    let settings = session.settings(io).await?;
    let context = session.context(io, &settings).await?;
    let kept = context.kept();
    let compaction = context.compaction.filter(|compaction| !is_restated(&compaction.body));
    let summary = compaction.map(|compaction| Rc::new(live::summary(compaction.seq, &compaction.text())));
    let items = [&context.preamble[..], summary.as_slice(), &kept, &context.items].concat();
    report.judge(&LiveContext { settings, items, lines: None, is_partial: context.evicted > 0 });
    Ok(Checked { address: Some(place.address.clone()), ..report.finish("A stored session", contents) })
}
