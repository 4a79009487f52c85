//! The history that a client which agrees with the log would send, as marks.

use std::rc::Rc;

use super::mark::{Mark, Source};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::log::entry::{Entry, Kind, ToolOutcome};
use crate::log::{Log, Unread};
use crate::model::item::Stop;
use crate::model::message::Role;
use crate::provider::DEFAULT_DIALECT;
use crate::session::Session;
use crate::session::context::message_of;

/// The field of a client's compaction with the marks of what its history has before the kept messages.
pub const OPENING: &str = "opening";
const READ_ENTRIES: u64 = 1024;

/// Turnlog's own masks and compactions change nothing in it, since the client does not know of them.
#[derive(Clone, Default)]
pub struct Outline {
    pub marks: Rc<Vec<Mark>>,
    /// The client's latest compaction, or 0.
    pub compaction: u64,
    head: u64,
}

impl Outline {
    /// The first call reads the log back to the client's latest compaction. Later ones add what has come since.
    pub async fn of(session: &mut Session, io: &Io) -> Result<Self> {
        let log = &session.log;
        let outline = match session.caches.outline.take().and_then(|outline| outline.extended(log)) {
            Some(outline) => outline,
            None => seldom(Self::read(log, io)).await?,
        };
        Ok(session.caches.outline.insert(outline).clone())
    }

    /// `None` unless the log has only grown, by entries that are in memory.
    fn extended(mut self, log: &Log) -> Option<Self> {
        let (state, since) = (log.state(), self.head);
        let rewind = state.rewound.last().map_or(0, |(_, end)| *end);
        if log.head() < since || rewind.max(state.redaction).max(state.branch.compaction) > since {
            return None;
        }
        if state.branch.last_message > since {
            let window = log.loaded_window().filter(|window| window.evicted <= since)?;
            let mut newer: Vec<_> = window.entries.iter().filter(|entry| entry.seq > since).collect();
            newer.sort_unstable_by_key(|entry| entry.seq);
            Rc::make_mut(&mut self.marks).extend(newer.into_iter().filter_map(|entry| mark_of(entry)));
        }
        Some(Self { head: log.head(), ..self })
    }

    async fn read(log: &Log, io: &Io) -> Result<Self> {
        let (mut unread, mut first_kept) = (Unread::new(1, log.head()), 0);
        let (mut pages, mut opening, mut compaction) = (Vec::new(), Vec::new(), 0);
        while let Some(range) = unread.take(log.state(), READ_ENTRIES, false).filter(|(_, to)| *to >= first_kept) {
            let (mut scan, mut page) = (log.reader.scan_conversation(vec![range]), Vec::new());
            while let Some(entry) = scan.next(io).await? {
                if let Kind::Compaction(own) = &entry.kind
                    && entry.seq > compaction
                    && own.payload.has(OPENING)
                {
                    opening = own.payload.get(OPENING).items().filter_map(|mark| Mark::from_json(&mark)).collect();
                    (compaction, first_kept) = (entry.seq, own.first_kept);
                }
                page.extend(mark_of(&entry));
            }
            pages.push(page);
        }
        let redacted = redacted(log, io).await?;
        let kept = pages.into_iter().rev().flatten();
        let kept = kept.filter(|mark| mark.seq >= first_kept && !log.branch().preamble.contains(&mark.seq));
        let kept = kept.map(|mark| match redacted.binary_search(&mark.seq) {
            Ok(_) if !mark.is_engines() => Mark { source: Source::Redacted, ..mark },
            _ => mark,
        });
        Ok(Self { marks: Rc::new(opening.into_iter().chain(kept).collect()), compaction, head: log.head() })
    }
}

/// The marks of the messages among the log's last `count` entries.
pub async fn last_marks(log: &Log, io: &Io, count: u64) -> Result<Vec<Mark>> {
    let ranges = log.state().standing(log.head().saturating_sub(count) + 1, log.head());
    let (mut scan, mut marks) = (log.reader.scan_conversation(ranges), Vec::new());
    while let Some(entry) = scan.next(io).await? {
        marks.extend(mark_of(&entry));
    }
    Ok(marks)
}

/// The entries that any redaction has changed, in order.
async fn redacted(log: &Log, io: &Io) -> Result<Vec<u64>> {
    let (mut seq, mut all) = (log.state().redaction, Vec::new());
    while seq > 0
        && let Kind::Redaction { entries, earlier, .. } = &log.entry(io, seq).await?.kind
    {
        all.extend(entries);
        seq = (*earlier).min(seq - 1);
    }
    all.sort_unstable();
    Ok(all)
}

fn mark_of(entry: &Entry) -> Option<Mark> {
    let message = entry.kind.is_context().then(|| message_of(entry, DEFAULT_DIALECT))??;
    let source = match entry.message() {
        None => Source::Engine,
        Some(stored) if stored.injected && stored.role == Role::User => Source::NewContext,
        Some(stored) if matches!(stored.origin.stop, Some(Stop::Aborted | Stop::Error)) => Source::Broken,
        Some(stored) => match stored.result.as_ref().map(|result| result.outcome) {
            Some(ToolOutcome::Interrupted | ToolOutcome::NotRun) => Source::Engine,
            _ => Source::Client,
        },
    };
    let is_response = entry.message().is_some_and(|stored| stored.origin.stop.is_some());
    Some(Mark { seq: entry.seq, source, is_response, ..Mark::of(&message) })
}
