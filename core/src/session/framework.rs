//! Commands for adapters, whose frameworks keep a list of messages and expect to edit it.
//!
//! An adapter reads, decides, and writes with `transact`, which does nothing if the log has changed meanwhile.

use std::rc::Rc;

use crate::effect::Io;
use crate::json::{Json, Object};
use crate::log::entry::{Audience, Draft, Kind, MessageEntry};
use crate::model::args;
use crate::model::dialect::Dialect;
use crate::model::error::Result;
use crate::model::item::Origin;
use crate::model::message::Message;
use crate::model::request::Request;
use crate::provider::ITEM_LIST_DIALECT;
use crate::provider::dialect;

use super::context::message_of;
use super::prepare::{self, Job};
use super::{Handle, Session, media};

const TAIL_READ_ENTRIES: u64 = 32;

/// Rewinds to `rewindTo` if it is given, then adds `changes`, as one write, provided that the log ends at `head`.
///
/// A change is `{ dialect, message, id?, audience?, meta? }`, `{ name, data, id? }` or `{ target, meta }`.
pub async fn transact(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let [head, to, changes] = args.fields(["head", "rewindTo", "changes"]);
    let head = head.as_u64().ok_or_else(|| args::wrong("head", "a `seq`", &head))?;
    let mut session = handle.synced(io).await?;
    if session.log.head() != head {
        return Ok(Object::new().field("applied", &false));
    }
    let to = if to.is_null() { head } else { session.point(io, &to).await? };
    let mut batch = if to < head { vec![session.log.rewind(io, to).await?.into()] } else { Vec::new() };
    let mut drafts = Vec::new();
    for change in changes.items() {
        drafts.push(Draft { id: args::id(&change)?, time: None, kind: read_change(&mut session, io, &change).await? });
    }
    batch.extend(session.sort_out_repeats(io, &drafts, to + 1).await?.0);
    Ok(Object::new().field("applied", &session.commit(io, batch).await?.is_some()))
}

async fn read_change(session: &mut Session, io: &Io, change: &Json) -> Result<Kind> {
    args::within_message_limit("The message", change)?;
    let [message, meta, data, target] = change.fields(["message", "meta", "data", "target"]);
    if !target.is_null() {
        let target = session.named(io, &target, "a row of the transcript", Kind::is_row).await?.seq;
        return Ok(Kind::Amendment { target, change: Object::new().field("meta", &meta).json() });
    }
    let Some(dialect) = args::word(change, "dialect", Dialect::WORDS, Dialect::from_json)? else {
        return Ok(Kind::Custom { name: args::required_string(change, "name")?, data });
    };
    let audience = args::word(change, "audience", Audience::WORDS, Audience::from_json)?;
    let entry = session.message_entry(io, &dialect::parse(dialect, &message)?, Origin::default()).await?;
    Ok(MessageEntry { audience, meta, ..entry }.into())
}

/// The `seq` of the standing entry that has `id`, and its data if it is a custom one.
pub async fn find(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let id = args::required_string(args, "id")?;
    let entry = handle.synced(io).await?.log.find(io, &id).await?;
    let data = entry.as_ref().and_then(|entry| match &entry.kind {
        Kind::Custom { data, .. } => Some(data),
        _ => None,
    });
    Ok(Object::new().field("seq", &entry.as_ref().map(|entry| entry.seq)).optional("data", &data.cloned()))
}

/// The newest `limit` messages for the model, as they were stored, whatever has been compacted. Oldest first.
pub async fn tail(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let limit = args::number(args, "limit")?.unwrap_or_default();
    let session = handle.synced(io).await?;
    let log = &session.log;
    let mut runs = log.state().standing(1, log.branch().last_message);
    let (mut found, mut messages) = (Vec::new(), Vec::new());
    while (found.len() as u64) < limit
        && let Some((from, to)) = runs.pop()
    {
        let start = from.max(to.saturating_sub(TAIL_READ_ENTRIES));
        runs.extend((from < start).then(|| (from, start - 1)));
        let (mut scan, mut entries) = (log.reader.scan(vec![(start, to)]), Vec::new());
        while let Some(entry) = scan.next(io).await? {
            entries.extend(entry.kind.is_context().then_some(entry));
        }
        while (found.len() as u64) < limit
            && let Some(entry) = entries.pop()
        {
            let Some(message) = message_of(&entry, ITEM_LIST_DIALECT) else { continue };
            let meta = entry.message().map(|stored| stored.meta.clone());
            found.push(describe(entry.seq, &message, meta));
            messages.push(message);
        }
    }
    found.reverse();
    media::load(io, &log.reader, &messages).await?;
    Ok(Object::new().field("messages", &found).field("head", &log.head()))
}

/// The messages that the next request is made from: compacted if they must be, but not repaired, and with open calls
/// left open. A message has its `meta` only where it is as it was stored.
pub async fn context(handle: &Rc<Handle>, io: &Io) -> Result<Object> {
    let mut session = handle.synced(io).await?;
    let mut found = Vec::new();
    if session.log.branch().last_message > 0 {
        let fitted;
        (session, fitted, _) = Box::pin(prepare::fit_with_media(handle, io, session, &Job::default())).await?;
        for item in &fitted.items {
            let entry = session.log.entry(io, item.seq).await?;
            let stored = entry.message().filter(|stored| stored.message == item.message.raw);
            let is_ours = entry.message().is_none_or(|stored| stored.dialect != item.message.dialect);
            let dialect = fitted.frame.target.dialect;
            let translated = if is_ours { dialect::translate(dialect, &item.message) } else { Vec::new() };
            let translated = translated.first().and_then(|json| dialect::read(dialect, json));
            let message = translated.as_ref().unwrap_or(&item.message);
            found.push(describe(item.seq, message, stored.map(|stored| stored.meta.clone())));
        }
    }
    Ok(Object::new().field("messages", &found).field("head", &session.log.head()))
}

/// `prepare`, for an operation whose model function is there only to write summaries.
pub async fn prepare_step(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Request> {
    Ok(prepare::request(handle, io, &Job { can_call_model: true, ..Job::from_args(args)? }).await?.0)
}

fn describe(seq: u64, message: &Message, meta: Option<Json>) -> Object {
    let placed = Object::new().field("seq", &seq).field("role", &message.role).field("dialect", &message.dialect);
    placed.field("message", &message.raw).field("meta", &meta)
}
