//! Stores the response that a client has been given.

use super::Handling;
use super::exchange::{Attempt, may_concern_history};
use super::incoming::Incoming;
use super::placement::{Visit, VisitKind};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::log::bill::Bill;
use crate::log::entry::{Basis, Kind, MessageEntry};
use crate::model::dialect::Dialect;
use crate::model::trace::RequestPurpose;
use crate::model::usage::Charge;
use crate::provider::dialect;
use crate::session::model_call::ModelReply;
use crate::session::sync::{Mark, Outline, exchanges};
use crate::session::{Session, recover, respond, truncation};

/// What is kept of a request while its response arrives.
pub struct Asked {
    pub dialect: Dialect,
    model: String,
}

impl Asked {
    pub fn of(incoming: &Incoming) -> Self {
        Self { dialect: incoming.api.dialect, model: incoming.settings.get("model").text().into() }
    }

    async fn bill(&self, session: &mut Session, io: &Io, purpose: RequestPurpose, charges: &[Charge]) -> Result<()> {
        let requests: Vec<_> = charges.iter().map(|charge| charge.or_model(Some(&self.model))).collect();
        if !requests.is_empty() {
            session.commit_one(io, Bill::new(purpose, Some(self.dialect), requests).into()).await?;
        }
        Ok(())
    }
}

pub async fn store(io: &Io, attempt: &Attempt, asked: &Asked, reply: ModelReply, charges: Vec<Charge>) -> Result<()> {
    let Visit { conversation, kind, pending, revisions } = &*attempt.visit;
    let (handle, mut sent) = (&conversation.handle, attempt.sent.clone());
    if let (ModelReply::Failed(error, None), Some(sent)) = (&reply, &sent)
        && may_concern_history(error)
    {
        // The client has seen this refusal, and its retry need not meet it again.
        seldom(recover::answer(handle, io, error, sent, None, false)).await?;
    }
    let mut session = handle.lock(io).await;
    let VisitKind::Turn { is_shortened, agreed, .. } = kind else {
        return asked.bill(&mut session, io, RequestPurpose::Aside, &charges).await;
    };
    let Some(response) = reply.response() else {
        if let ModelReply::Failed(error, _) = &reply
            && error.code.as_deref() == Some("invalid_response")
        {
            io.warn("The response reached the client, and was not stored: it is none of the API that its path names.");
        }
        return asked.bill(&mut session, io, RequestPurpose::Turn, &charges).await;
    };
    if let (Some(trials), Some(tried)) = (&attempt.trials, sent.clone()) {
        let is_proof = trials.hold_in(&session.log) && recover::is_answer(response);
        sent = Some(seldom(recover::adopt(handle, io, &mut session, tried, is_proof)).await);
    }

    let (mut entries, _) = respond::response_entries(&mut session, io, asked.dialect, response, sent.as_ref()).await?;
    // The provider's count tells the size of the log's history only if that is what the provider was sent.
    let is_of_log = sent.is_some() && (attempt.handling == Handling::Fitted || !is_shortened);
    let judged = sent.as_ref().filter(|_| is_of_log && revisions.is_empty());
    let cut = truncation::judge_count(&mut session, io, response, judged, &mut entries).await?;
    entries
        .iter_mut()
        .for_each(|entry| entry.origin.is_undercounted |= !is_of_log && (*is_shortened || sent.is_some()));
    let messages = response.messages.iter().filter_map(|json| dialect::read(asked.dialect, json));
    let marks: Vec<_> = messages.map(|message| Mark::of(&message)).collect();
    let basis = sent.map(|sent| sent.basis);
    loop {
        let Basis { last, .. } = basis.unwrap_or(*agreed);
        let left_out = session.log.branch().last_message != last;
        if left_out && !is_lost(&mut session, io, last, &marks).await? {
            asked.bill(&mut session, io, RequestPurpose::Turn, &charges).await?;
            break;
        }
        let drafts = entries.iter().enumerate().map(|(at, entry)| {
            Kind::from(MessageEntry { basis: basis.filter(|_| at == 0), left_out, ..entry.clone() }).into()
        });
        if session.commit(io, drafts.collect()).await?.is_some() {
            break;
        }
    }
    if let Some(cut) = cut {
        cut.report(&mut session, io).await;
    }
    drop(session);
    match pending {
        Some(pending) => seldom(pending.file(io, &marks, &conversation.address.thread)).await,
        None => Ok(()),
    }
}

/// For a reply to the message `last`, which others have followed since. It is not lost if the client's next request has
/// brought it, or has undone its question.
async fn is_lost(session: &mut Session, io: &Io, last: u64, reply: &[Mark]) -> Result<bool> {
    let outline = Outline::of(session, io).await?;
    let later = &outline.marks[outline.marks.partition_point(|mark| mark.seq <= last)..];
    Ok(!session.log.state().is_rewound(last) && !exchanges(later)[0].has_reply_of(&exchanges(reply)[0]))
}
