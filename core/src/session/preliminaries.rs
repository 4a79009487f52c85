//! The entries that must come before a request: changed settings, results for open calls, and the user's words.

use std::rc::Rc;

use super::job::Job;
use super::one_off::once;
use super::{Session, calls, open, secrets};
use crate::effect::{Io, seldom};
use crate::error::{Code, Error, Result};
use crate::json::Json;
use crate::log::Log;
use crate::log::entry::{Draft, Kind, MessageEntry, TurnStatus};
use crate::model::check;
use crate::model::item::{Item, Origin, Stop};
use crate::model::message::Role;
use crate::provider::dialect;
use crate::request::Context;

pub struct Preliminaries {
    /// Without `entries`.
    pub context: Context,
    pub entries: Vec<Kind>,
}

impl Preliminaries {
    pub async fn of(session: &mut Session, io: &Io, job: &Job) -> Result<Self> {
        let (settings, change) = session.settings(io).await?.apply(&job.overrides)?;
        let of_request = once::applied(&settings, &job.once)?;
        let dialect = session.target(&of_request)?.dialect;
        let dialect = settings.dialect().unwrap_or(dialect);
        let context = session.context(io, &of_request).await?;
        let mut entries: Vec<_> = change.into_iter().collect();
        let is_overtaken = job.say.is_some();
        entries.extend(match job.assumed.is_empty() {
            true => calls::closing_results(session, &settings, &context, is_overtaken || job.dry_run)?,
            false => job.assumed.clone(),
        });
        if let Some(text) = &job.say
            && !seldom(is_retry(&session.log, io, &context, text)).await?
        {
            let message = dialect::text_message(dialect, Role::User, text);
            // A dry run commits nothing, and a side question only after the model has answered it.
            check::within_message_limit("The message", &message.raw)?;
            entries.push(MessageEntry::new(&message, Origin::default()).into());
        } else if context.items.is_empty() && context.preamble.is_empty() && context.compaction.is_none() {
            return Err(Error::new(Code::EmptyContext, "The session has no message for the model. Append one first."));
        }
        Ok(Self { context, entries })
    }
}

/// Appends the entries that `job` needs.
pub async fn append(session: &mut Session, io: &Io, job: &Job) -> Result<()> {
    loop {
        let Preliminaries { mut entries, .. } = Preliminaries::of(session, io, job).await?;
        if let Some(key) = &io.key {
            // The receipt comes before the request, which then ends at the log's head. And these entries are written
            // once for a key: a slow attempt must not close the calls that answer a faster one's request.
            match entries.is_empty() {
                true => entries.extend(key.is_due.get().then_some(Kind::Receipt(Json::NULL))),
                false => key.is_due.set(true),
            }
        }
        if session.commit(io, entries.into_iter().map(Draft::from).collect()).await?.is_some() {
            return if job.overrides.is_null() { Ok(()) } else { seldom(open::store_settings(session, io)).await };
        }
    }
}

/// Appends the words of `job` to the log as this handle knows it. If they land, nobody else has written, and no read need
/// ask. False if nothing was written.
pub async fn append_unread(session: &mut Session, io: &Io, job: &Job) -> Result<bool> {
    let is_plain = job.overrides.is_null() && !job.is_one_off() && !job.dry_run && io.key.is_none();
    if !job.say.as_ref().is_some_and(|text| session.log.is_short(text.len()))
        || !is_plain
        || secrets::may_be_on(session, io)
    {
        return Ok(false);
    }
    // What fails here may have been mended by another writer.
    let Ok(Preliminaries { entries, .. }) = Preliminaries::of(session, io, job).await else { return Ok(false) };
    Ok(!entries.is_empty() && session.commit(io, entries.into_iter().map(Draft::from).collect()).await?.is_some())
}

/// Other writers may add calls or change settings while a request is fitted. A request that then closed those calls or
/// overrode those settings by itself would change the prefix with no entry to say why.
pub async fn are_appended(session: &mut Session, io: &Io, job: &Job) -> Result<bool> {
    let (_, change) = session.settings(io).await?.apply(&job.overrides)?;
    Ok(change.is_none() && !session.calls(io).await?.open.iter().any(calls::LocatedCall::holds_up))
}

/// Whether saying `text` repeats a call that failed: it is the user's last message, the model has answered it with
/// nothing but calls, and its turn failed or was cancelled.
async fn is_retry(log: &Log, io: &Io, context: &Context, text: &str) -> Result<bool> {
    let is_same = |item: &&Rc<Item>| item.message.role == Role::User && item.message.text() == text;
    let is_passed_over =
        |item: &Item| item.is_relayed || item.message.role == Role::Tool || item.origin.stop == Some(Stop::Calls);
    let Some(last) = context.items.iter().rfind(|item| !is_passed_over(item)).filter(is_same) else {
        return Ok(false);
    };
    let mut scan = log.scan_conversation(log.state().standing(last.seq, log.head()));
    while let Some(entry) = scan.next(io).await? {
        match &entry.kind {
            Kind::Message(said) if entry.seq == last.seq && said.audience.is_some() => break,
            Kind::TurnEnd(status) => return Ok(*status != TurnStatus::Completed),
            _ => {}
        }
    }
    Ok(false)
}
