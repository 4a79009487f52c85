//! Looking at a session without changing it: its raw entries, and its figures.

use std::rc::Rc;

use crate::effect::Io;
use crate::json::{Json, Object};
use crate::limits::MESSAGE_BYTES_MAX;
use crate::log::entry::Kind;
use crate::model::args;
use crate::model::error::Result;
use crate::provider::DEFAULT_DIALECT;
use crate::request::compaction;

use super::context::message_of;
use super::{Handle, media};

const ENTRIES_DEFAULT: usize = 1000;

/// Records as they are stored, rewound ones included. The result's `after` is where the next page starts.
pub async fn entries(handle: &Rc<Handle>, io: &Io, args: &Json) -> Result<Object> {
    let (limit, mut after) = (args::limit(args, ENTRIES_DEFAULT)?, args::number(args, "after")?.unwrap_or_default());
    let (wanted_type, wanted_name) = (args::string(args, "type")?, args::string(args, "name")?);
    let session = handle.synced(io).await?;
    let (reader, head) = (session.log.reader.clone(), session.log.head());
    drop(session);
    let is_filtered = wanted_type.is_some() || wanted_name.is_some();
    let mut scan = reader.scan(vec![(after + 1, if is_filtered { head } else { head.min(after + limit as u64) })]);
    let (mut records, mut messages, mut bytes) = (Vec::new(), Vec::new(), 0);
    while records.len() < limit
        && bytes < MESSAGE_BYTES_MAX
        && let Some(entry) = scan.next(io).await?
    {
        after = entry.seq;
        let record = match entry.kind {
            Kind::Damaged => Object::new().field("seq", &entry.seq).field("type", "damaged").json(),
            _ => entry.record.clone(),
        };
        let has = |field, wanted: &Option<String>| wanted.as_ref().is_none_or(|wanted| record.get(field).is(wanted));
        // A damaged record may have been one of those wanted.
        if entry.kind == Kind::Damaged || (has("type", &wanted_type) && has("name", &wanted_name)) {
            bytes += record.raw().len();
            messages.extend(message_of(&entry, DEFAULT_DIALECT));
            records.push(record);
        }
    }
    media::load(io, &reader, &messages).await?;
    Ok(Object::new().field("entries", &records).field("after", &after).field("head", &head))
}

pub async fn stats(handle: &Rc<Handle>, io: &Io) -> Result<Object> {
    let mut session = handle.synced(io).await?;
    let settings = session.settings(io).await?;
    let (state, branch) = (session.log.state(), session.log.branch());
    let counts = Object::new()
        .field("address", &session.log.reader.place.address)
        .field("title", &state.title)
        .field("entries", &state.head)
        .field("rows", &branch.rows)
        .field("turn", &branch.turn.index)
        .field("turnOpen", &branch.turn.open)
        .field("compactions", &branch.compactions)
        .field("pins", &branch.pins)
        .field("inbox", &branch.inbox.len())
        .field("settings", &settings.in_force())
        .field("damage", &session.log.damage());
    let window = session.target(&settings).ok().and_then(|target| target.profile.window);
    Ok(match compaction::tokens(&mut session, io).await {
        Ok((tokens, window)) => counts.field("tokens", &tokens).field("window", &window),
        Err(error) if matches!(error.code, crate::Code::StoreFailed | crate::Code::SessionGone) => return Err(error),
        // A session that cannot make a request yet still has figures.
        Err(_) => counts.field("tokens", &Json::NULL).field("window", &window),
    })
}
