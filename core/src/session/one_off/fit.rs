//! Fits a request that has `context` or `once`, so that the next request is as it would have been without them.
//!
//! Only what is due for the session itself is recorded. Any further room that this request needs is made as in a dry
//! run, by masks and a digest that no entry holds.

use std::rc::Rc;

use super::{GivenContext, once};
use crate::effect::{Guard, Io};
use crate::error::{Code, Result};
use crate::json::Json;
use crate::request::NextMove;
use crate::session::compaction::{candidate, fit};
use crate::session::job::Job;
use crate::session::{Handle, Session};

/// Fails if the request cannot be made, and writes nothing.
pub async fn check_fit(handle: &Rc<Handle>, io: &Io, session: &mut Guard<'_, Session>, job: &Job) -> Result<()> {
    let job = Job { dry_run: true, rewrites_last: true, ..job.clone() };
    let candidate = candidate(session, io, &job).await?;
    if !candidate.has_slack() {
        fit(handle, io, session, &job).await?;
    } else if !job.once.is_null() {
        // Some settings are found wrong only as they are written.
        candidate.render(&mut session.caches.request)?;
    }
    Ok(())
}

/// Records what is due for the session, and gives the job by which the request is then to be fitted.
pub async fn settle(handle: &Rc<Handle>, io: &Io, session: &mut Guard<'_, Session>, job: &Job) -> Result<Job> {
    let (own, of_request) = job.settings(&session.settings(io).await?)?;
    let candidate = candidate(session, io, job).await?;
    // A `context` that comes with every request needs room for good, or each would have a digest of its own.
    let last = candidate.inputs.context.items.iter().rfind(|item| item.origin.stop.is_some());
    let is_steady =
        candidate.inputs.transient.iter().all(|it| last.is_some_and(|last| last.origin.transient * 2 >= it.tokens));
    // A session that has no model of its own has no cache to keep.
    if (job.once.is_null() && is_steady) || (!job.once.is_null() && own.target().is_err()) {
        return Ok(job.clone());
    }
    if !job.dry_run && !matches!(candidate.next_move(&mut session.caches.request, true), NextMove::Send) {
        let tokens = candidate.inputs.transient.as_ref().filter(|_| is_steady).map(|it| it.tokens);
        let own_job = Job {
            once: Json::NULL,
            context: tokens.map_or(GivenContext::None, |tokens| GivenContext::Sent { tokens }),
            // The caller's function is the fallback's, and may not know the session's own model.
            can_call_model: job.can_call_model && !once::is_elsewhere(&own, &of_request),
            ..job.clone()
        };
        match fit(handle, io, session, &own_job).await {
            Err(error) if error.code != Code::ContextOverflow => return Err(error),
            _ => {}
        }
    }
    Ok(Job { say: job.say.clone().filter(|_| job.dry_run), dry_run: true, rewrites_last: true, ..job.clone() })
}
