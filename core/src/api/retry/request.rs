//! The request that an earlier attempt at `prepare` gave. No entry holds a request, so it is made again.

use std::rc::Rc;

use super::Attempt;
use super::answers::parts;
use crate::api::dispatch::Parts;
use crate::error::{Code, Result};
use crate::json::Json;
use crate::log::entry::Kind;
use crate::log::{Log, Receipt};
use crate::model::compaction::CompactionTrigger;
use crate::session::job::Job;
use crate::session::{Handle, Session, prepare};

impl Attempt<'_> {
    pub(super) async fn request(&self, handle: &Handle, receipt: &Receipt) -> Result<Parts> {
        // The user's words and the settings are in the log.
        let job = Job { overrides: Json::NULL, ..Job::with_overrides(&self.args)? };
        let session = handle.lock(self.io).await;
        if !self.fitted_at(&session.log, receipt).await?.1 {
            // The first attempt may have been killed before it had compacted, so this one may write what is due.
            self.key.is_due.set(false);
            let (handle, io) = (Rc::new(handle.clone()), self.keyed_io());
            match session.hand_to(prepare::next_request(&handle, &io, job.clone())).await {
                Err(error) if error.code == Code::IdConflict => {}
                outcome => return parts(outcome?.0),
            }
        } else {
            drop(session);
        }
        // A request made now would close the calls that have come since, which may be running.
        let session = handle.lock(self.io).await;
        let io = self.io.as_of(self.fitted_at(&session.log, receipt).await?.0);
        let place = session.log.reader.place.clone();
        drop(session);
        let past = Session::new(Log::open_existing(&io, &place).await?);
        let past = Rc::new(Handle::new(past, handle.functions.clone(), None, handle.catalog.clone()));
        parts(prepare::next_request(&past, &io, Job { dry_run: true, ..job }).await?.0)
    }

    /// The last entry that the request may have needed, and whether the conversation has changed since.
    async fn fitted_at(&self, log: &Log, receipt: &Receipt) -> Result<(u64, bool)> {
        let (mut seq, mut scan) = (receipt.last, log.reader.scan(vec![(receipt.last + 1, log.head())]));
        while let Some(entry) = scan.next(self.io).await? {
            match &entry.kind {
                Kind::Compaction(own) if own.payload.get("trigger").is(CompactionTrigger::Manual.as_str()) => {
                    return Ok((seq, true));
                }
                Kind::Mask(_) | Kind::Compaction(_) => seq = entry.seq,
                Kind::Rewind { .. } | Kind::Settings { .. } | Kind::Pin { .. } | Kind::Remedy(_) => {
                    return Ok((seq, true));
                }
                kind if kind.is_context() => return Ok((seq, true)),
                _ => {}
            }
        }
        Ok((seq, false))
    }
}
