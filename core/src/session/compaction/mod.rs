//! Carries out what `request` plans: reads what a compaction covers, asks for its summary, and commits masks and
//! compactions. It adds entries and deletes nothing.

mod bill;
mod entry;
mod fit;
mod run;
mod served;
mod summarize;

pub use fit::fit;
pub use run::compact;
pub use served::idle_ms;

use super::Session;
use super::inputs;
use super::job::Job;
use crate::effect::Io;
use crate::error::Result;
use crate::request::Candidate;

/// The request for `job` as it would be now, as of the head that this handle knows.
pub async fn candidate(session: &mut Session, io: &Io, job: &Job) -> Result<Candidate> {
    let inputs = inputs::gather(session, io, job).await?;
    Ok(Candidate::new(inputs, &mut session.caches.request))
}

/// The size of the context as it stands, before any compaction that is due, and the window.
pub async fn tokens(session: &mut Session, io: &Io) -> Result<(u64, u64)> {
    let candidate = candidate(session, io, &Job::dry_run()).await?;
    Ok((candidate.tokens(), candidate.inputs.window))
}
