//! What the log and the handle know of the provider's cache: which request it holds, and since when.

use std::rc::Rc;

use crate::log::Log;
use crate::log::entry::Entry;
use crate::model::message::Role;
use crate::request::compaction::Served;
use crate::session::Session;

/// A change of these loses the cache, although the hash of a request does not show it.
const UNHASHED_SETTINGS: [&str; 5] = ["dialect", "model", "issuer", "profile", "extra"];

/// The assistant's live messages that answer the session's own requests, newest first.
fn responses(log: &Log) -> impl Iterator<Item = &Rc<Entry>> {
    let entries = log.loaded_window().into_iter().flat_map(|window| window.entries.iter().rev());
    entries.filter(|entry| {
        entry.message().is_some_and(|message| message.role == Role::Assistant && !message.origin.is_detour)
    })
}

/// The time since the model last answered. The log alone decides it, so that every handle makes the same request.
pub fn idle_ms(log: &Log, now_ms: u64) -> Option<u64> {
    responses(log).next().map(|response| now_ms.saturating_sub(response.time))
}

/// A request that is still on its way does not count: a provider caches it only once it has begun to answer.
pub fn last_served(session: &Session, now_ms: u64) -> Option<Served> {
    let (log, own) = (&session.log, &session.own);
    let recorded = responses(log).find_map(|entry| entry.message()?.basis);
    // A response that was appended as a plain message does not name its request, so only its handle knows that.
    let last = own.last_request.as_ref().map(|sent| &sent.request);
    let made =
        [last, own.answered_request.as_ref()].into_iter().flatten().filter(|request| !request.one_off.is_detour());
    let made = made.map(|request| request.basis);
    let basis = made.filter(|basis| basis.seq < log.branch().last_response).chain(recorded).max_by_key(|it| it.seq)?;
    let response = responses(log).take_while(|entry| entry.seq > basis.seq).last()?;
    let is_changed = |name: &&str| log.state().settings.get(*name).is_some_and(|seq| *seq > basis.seq);
    let served = Served { head: basis.seq, prefix: basis.prefix, age_ms: now_ms.saturating_sub(response.time) };
    (!UNHASHED_SETTINGS.iter().any(is_changed)).then_some(served)
}
