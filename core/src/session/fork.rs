//! A copy of a session up to some point, under another address.

use super::{Handle, Session, admission, media, naming};
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::{Object, ToJson};
use crate::log::entry::{Draft, Entry, Kind, Verdict};
use crate::log::{Log, Reader};
use crate::model::address::Address;
use crate::model::call::CallState;
use crate::model::naming::EntryName;

const BATCH_ENTRIES_MAX: usize = 1000;
const BATCH_BYTES_MAX: usize = 2 << 20;

/// Gives the last `seq` of the copy. Every entry keeps its `seq`, so whatever points at one stays true.
pub async fn fork(handle: &Handle, io: &Io, address: Address, at: Option<&EntryName>) -> Result<u64> {
    let mut session = handle.synced(io).await?;
    let named = match at {
        Some(at) => Some(naming::point(&mut session, io, at).await?),
        None => None,
    };
    let mut at = named.unwrap_or(session.log.head());
    let (source, settings) = (session.log.reader.clone(), session.settings(io).await?);
    drop(session);
    if source.place.scratch {
        let message = "A session that is kept in memory has no store to fork into. Open another with its messages.";
        return Err(Error::new(Code::MissingStore, message));
    }
    address.leaving_tenant_of(&source.place.address).into_iter().for_each(|warning| io.warn(warning));
    let place = source.place.at(address);
    // The effect is in another log than the receipt, so the copy's last batch names that receipt.
    let (receipt, io) = (io.key.as_ref().map(|key| key.receipt_id(&source.log_id)), &io.without_key());
    let mut log = match Log::create_copy(io, &place, Vec::new(), at + 1).await? {
        Some(log) => log,
        None => {
            let log = Log::open_existing(io, &place).await?;
            if let Some(seq) = made_for(io, &log, &receipt).await? {
                return Ok(seq);
            }
            // The session may have grown since an earlier attempt began this copy.
            if receipt.is_some() && named.is_none() && (2..=at).contains(&log.state().copies) {
                at = log.state().copies - 1;
            }
            resume(io, &source, log, at).await?
        }
    };
    let origin = Object::new().field("fork", &source.place.address).field("log", &source.log_id).field("at", &at);
    let origin = origin.optional("receipt", &receipt).json();
    while log.head() < at {
        copy_batch(io, &source, &mut log, at).await?;
    }
    let mut copy = Session::new(log);
    while copy.log.head() == at {
        // Settings outlive a rewind, so a fork has the current ones too.
        let mut entries: Vec<_> = copy.settings(io).await?.apply(&settings.0)?.1.into_iter().collect();
        // One approval is for one run, which stays with the session that it was given in.
        let open = copy.calls(io).await?.open;
        let approved = open.iter().filter(|call| call.state == CallState::Approved);
        entries.extend(approved.map(|call| admission::verdict_entry(call, Verdict::Asked, None)));
        entries.push(Kind::Ready { source: origin.clone() });
        copy.log.try_append(io, entries.into_iter().map(Draft::from).collect()).await?;
    }
    Ok(copy.log.head())
}

/// The `seq` at which `log` became ready, if it is the fork that `receipt` is for.
async fn made_for(io: &Io, log: &Log, receipt: &Option<String>) -> Result<Option<u64>> {
    let (Some(receipt), first @ 1..) = (receipt, log.state().copies) else { return Ok(None) };
    let mut scan = log.reader.scan_conversation(vec![(first, log.head())]);
    while let Some(entry) = scan.next(io).await? {
        match &entry.kind {
            Kind::Ready { source } => return Ok(source.get("receipt").is(receipt).then_some(entry.seq)),
            Kind::Settings { .. } | Kind::Admission(_) => {}
            _ => break,
        }
    }
    Ok(None)
}

/// A copy counts as unfinished until it passes `at`. This gives `log` if it is one that this fork left so.
async fn resume(io: &Io, source: &Reader, log: Log, at: u64) -> Result<Log> {
    let (head, place) = (log.head(), &log.reader.place);
    if log.state().copies == at + 1
        && head <= at
        && (head == 1 || log.entry(io, head).await?.record == source.entry(io, head).await?.record)
    {
        return Ok(log);
    }
    let message =
        format!("There is a session at {} already. Choose another address, or delete it.", place.address.to_json());
    Err(Error::new(Code::SessionExists, message))
}

async fn copy_batch(io: &Io, source: &Reader, log: &mut Log, last: u64) -> Result<()> {
    let mut scan = source.scan(vec![(log.head() + 1, last.min(log.head() + BATCH_ENTRIES_MAX as u64))]);
    let (mut drafts, mut bytes) = (Vec::new(), 0);
    while bytes < BATCH_BYTES_MAX
        && let Some(entry) = scan.next(io).await?
    {
        copy_media(io, source, &log.reader, &entry).await?;
        bytes += entry.record.raw().len();
        drafts.push(Draft { id: Some(entry.id).filter(|id| !id.is_empty()), time: Some(entry.time), kind: entry.kind });
    }
    if drafts.is_empty() {
        return Err(Error::new(Code::LogDamaged, "The log was cut while it was being forked. Open it and fork again."));
    }
    log.try_append(io, drafts).await.map(drop)
}

/// Blobs belong to one log, so a message that moves to another takes its own along.
async fn copy_media(io: &Io, source: &Reader, target: &Reader, entry: &Entry) -> Result<()> {
    for blob in media::blobs_in(entry) {
        match source.place.get_blob(io, &blob.sha256, blob.bytes).await? {
            Some(text) => drop(target.put_blob(io, &text).await?),
            None => io.warn(format!("The store has lost the media {}.", blob.sha256)),
        }
    }
    Ok(())
}
