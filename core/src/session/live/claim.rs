//! Whether an answer is under way, and who gets to give the next.
//!
//! A notice cannot settle a race, since a put compares nothing. So a request that is about to answer appends a claim: a
//! custom entry, which stands for the lease until the request's first notice is there.

use super::notice::Notice;
use super::{HEARTBEAT_MS, lease_left};
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object};
use crate::log::Log;
use crate::log::entry::Kind;
use crate::session::Handle;

const CLAIM: &str = "turnlog.answer";
/// A request has stored what it is to answer. It claims again when it calls the model.
const RESERVED: &str = "reserved";
const BEGUN: &str = "begun";
/// The answer has ended, and the store did not take the notice that says so.
const ENDED: &str = "ended";
/// Between a claim and its notice come only a few entries, such as settings.
const RECENT_ENTRIES: u64 = 16;
/// A sign of life whose date is older than this is not from a slow clock.
const SKEW_MS_MAX: u64 = 300_000;
const WATCH_EVERY_MS: u32 = 500;
const WATCHES: u64 = HEARTBEAT_MS / WATCH_EVERY_MS as u64 + 3;

/// The latest sign of an answer that has not ended.
struct Sign {
    /// The log's head when the answer began.
    since: u64,
    /// It is the model's answer to the newest message, as opposed to an earlier one or a reservation.
    is_to_newest: bool,
    time: u64,
    beat: u64,
}

/// The change that an adapter adds to its write, if it will answer what it writes.
pub fn reservation(log: &Log) -> Json {
    Object::new().field("name", CLAIM).field("data", &data(log, RESERVED)).json()
}

/// It names its log, since a fork copies the claim and not the answer.
fn data(log: &Log, state: &str) -> Json {
    Object::new().field("state", state).field("log", &*log.reader.log_id).json()
}

/// Says in the log that the answer which began after `since` has ended, so that the next is not held up for a lease.
pub async fn end(handle: &Handle, io: &Io, since: u64) -> Result<u64> {
    let mut session = handle.lock(io).await;
    let data = data(&session.log, ENDED).with("since", &since);
    session.commit_one(io, Kind::Custom { name: CLAIM.into(), data }).await
}

/// The log's head when the answer under way began, if there is one.
pub async fn under_way(handle: &Handle, io: &Io) -> Result<Option<u64>> {
    let sign = sign(handle, io).await?.1;
    Ok(confirm(handle, io, sign).await?.map(|sign| sign.since))
}

/// Claims the answer to the newest message, and gives the `seq` that it begins after. Of two that race, one fails.
pub async fn begin(handle: &Handle, io: &Io) -> Result<u64> {
    loop {
        let (head, sign) = sign(handle, io).await?;
        let is_rival = |sign: &Sign| sign.is_to_newest;
        if confirm(handle, io, sign.filter(is_rival)).await?.as_ref().is_some_and(is_rival) {
            let message = "Another request is answering this message, so the model was not called. Follow that answer.";
            return Err(Error::new(Code::WriteConflict, message));
        }
        let mut session = handle.lock(io).await;
        let claim = Kind::Custom { name: CLAIM.into(), data: data(&session.log, BEGUN) };
        if session.log.head() == head && session.commit(io, vec![claim.into()]).await?.is_some() {
            return Ok(head + 1);
        }
    }
}

/// With the head that it holds for.
async fn sign(handle: &Handle, io: &Io) -> Result<(u64, Option<Sign>)> {
    let log = &handle.synced(io).await?.log;
    let (head, branch) = (log.head(), log.branch());
    let notice = Notice::read(io, &log.reader).await.ok().flatten();
    let noticed = notice.as_ref().map_or(0, |notice| notice.since);
    let rewound = log.state().rewound.last().map_or(0, |(_, end)| *end);
    let from = noticed.max(rewound).max(branch.last_response).max(head.saturating_sub(RECENT_ENTRIES)) + 1;
    let (mut claim, mut ended, mut scan) = (None, None, log.reader.scan_conversation(vec![(from, head)]));
    while let Some(entry) = scan.next(io).await? {
        if let Kind::Custom { name, data } = &entry.kind
            && name == CLAIM
            && data.get("log").is(&log.reader.log_id)
        {
            let is_to_newest = data.get("state").is(BEGUN) && branch.last_message < entry.seq;
            match data.get("since").as_u64() {
                Some(since) => ended = ended.max(Some(since)),
                None => claim = Some(Sign { since: entry.seq, is_to_newest, time: entry.time, beat: 0 }),
            }
        }
    }
    // The log may know of an end that the writer could not tell.
    let is_over = |basis| rewound > basis || (branch.last_response > basis && !branch.turn.open);
    let notice = notice.filter(|notice| !notice.has_ended && !is_over(notice.key.basis));
    let of_notice = notice.map(|Notice { key, since, time, beat, .. }| Sign {
        since,
        is_to_newest: branch.last_message <= key.basis,
        time,
        beat,
    });
    Ok((head, claim.or(of_notice).filter(|sign| Some(sign.since) != ended)))
}

/// A sign that looks too old or too new may come from a clock that is out. Then only a change shows life.
async fn confirm(handle: &Handle, io: &Io, seen: Option<Sign>) -> Result<Option<Sign>> {
    let Some(seen) = seen.filter(|sign| io.now_ms().saturating_sub(sign.time) <= SKEW_MS_MAX) else { return Ok(None) };
    if lease_left(io.now_ms(), seen.time) > 0 {
        return Ok(Some(seen));
    }
    for _ in 0..WATCHES {
        if !io.sleep(WATCH_EVERY_MS).await {
            break;
        }
        match sign(handle, io).await?.1 {
            Some(sign) if (sign.since, sign.beat) == (seen.since, seen.beat) => {}
            changed => return Ok(changed),
        }
    }
    Ok(None)
}
