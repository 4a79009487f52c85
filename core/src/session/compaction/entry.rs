//! What every compaction does, whoever writes it: it reads its span, appends its entry, and tells the listener.

use super::bill::Bill;
use super::candidate;
use crate::effect::Io;
use crate::error::{Error, Result};
use crate::log::Log;
use crate::log::entry::{CompactionEntry, Kind};
use crate::model::compaction::{Compaction, CompactionResult, CompactionStartEvent, DigestReason};
use crate::model::event::Event;
use crate::request::compaction::{Author, Gathering, Proposal, Span};
use crate::session::Session;
use crate::session::context::item_of;
use crate::session::job::Job;

/// Why a compaction was skipped.
#[derive(Clone, Copy)]
pub enum Skip {
    NoProgress,
    Superseded,
    Rewound,
}

impl From<Skip> for CompactionResult {
    fn from(skip: Skip) -> Self {
        let reason = match skip {
            Skip::NoProgress => "no_progress",
            Skip::Superseded => "superseded",
            Skip::Rewound => "rewound",
        };
        Self::Skipped { reason: reason.into() }
    }
}

/// Completes a span, reading from the store those of its messages that are not in memory.
pub async fn read_span(log: &Log, io: &Io, mut gathering: Gathering<'_>) -> Result<Span> {
    let (from, to) = gathering.stored_range();
    let mut scan = log.reader.scan_conversation(log.state().standing(from, to));
    while let Some(entry) = scan.next(io).await? {
        if entry.kind.is_context()
            && !log.branch().preamble.contains(&entry.seq)
            && let Some(item) = item_of(&entry)
        {
            gathering.take_stored(item);
        }
    }
    Ok(gathering.finish())
}

/// Appends the compaction, unless what it covers has changed since it was gathered.
pub async fn append(
    session: &mut Session,
    io: &Io,
    job: &Job,
    span: &Span,
    mut author: Author,
    bill: &Bill,
) -> Result<CompactionResult> {
    loop {
        let (state, then) = (session.log.state(), span.position);
        if state.rewound_range(then.head).is_some_and(|(_, end)| end > then.head) {
            return Ok(Skip::Rewound.into());
        }
        // A summary of what has been redacted since would bring that text back.
        if state.branch.compaction != then.compaction || state.redaction > then.head {
            return Ok(Skip::Superseded.into());
        }
        let candidate = candidate(session, io, job).await?;
        let mut proposal = candidate.propose(&mut session.caches.request, span, &author);
        if proposal.is_none() && author.summary().is_some() {
            author = Author::Nobody { reason: DigestReason::TooLong, error: None };
            proposal = candidate.propose(&mut session.caches.request, span, &author);
        }
        let Some(Proposal { compaction, stored, .. }) = proposal else {
            warn_of_failure(io, &author);
            return Ok(Skip::NoProgress.into());
        };
        let payload = bill.added_to(stored.body, candidate.inputs.context.compaction.as_ref());
        let kind = Kind::Compaction(CompactionEntry { first_kept: stored.first_kept, payload });
        if session.commit(io, vec![kind.into()]).await?.is_some() {
            let (seq, requests) = (session.log.head(), bill.requests.clone());
            return Ok(CompactionResult::recorded(Compaction { seq, requests, ..compaction }));
        }
    }
}

/// With no entry to hold it, the summariser's failure would go unseen.
fn warn_of_failure(io: &Io, author: &Author) {
    if let Author::Nobody { reason, error } = author
        && *reason != DigestReason::NoSummarizer
    {
        let cause = error.as_deref().unwrap_or(reason.as_str());
        io.warn(format!("The summariser failed ({cause}), and the context stays as it is."));
    }
}

pub fn emit_start(io: &Io, span: &Span) {
    let (trigger, from, to, tokens) = (span.trigger, span.first_covered, span.to(), span.tokens_before);
    io.emit(Event::CompactionStart(CompactionStartEvent { trigger, from, to, tokens }));
}

/// Every `compaction-start` is followed by a `compaction-end`, whatever happens.
pub fn emit_end(io: &Io, result: &Result<CompactionResult>) {
    let failed = |error: Error| CompactionResult::Failed { reason: error.message.clone() };
    io.emit(Event::CompactionEnd(result.clone().unwrap_or_else(failed)));
}
