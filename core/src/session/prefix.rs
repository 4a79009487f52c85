//! Tells whether a request extends the last one, and if not, where and why.

use std::rc::Rc;

use super::Session;
use super::context::rewrites;
use crate::effect::Io;
use crate::error::Result;
use crate::log::Log;
use crate::log::entry::{Audience, Basis, Entry, Kind, MessageEntry};
use crate::model::message::Role;
use crate::model::report::PrefixReport;

/// The settings that choose who a request goes to.
const TARGET_SETTINGS: [&str; 2] = ["dialect", "model"];
/// The settings that change the prefix only sometimes: a smaller limit can clip a message that was sent whole.
const OTHER_SETTINGS: [&str; 7] = ["window", "maxOutput", "compaction", "recall", "profile", "issuer", "extra"];

/// `messages` are the new request's: each one's `seq`, and the hash of everything up to it.
pub async fn report(session: &mut Session, io: &Io, messages: &[(u64, u64)], dry_run: bool) -> Result<PrefixReport> {
    let log = &session.log;
    // Neither a trial that was not adopted nor a detour has left anything to extend.
    let last = session
        .own
        .last_request
        .as_ref()
        .filter(|sent| sent.request.trial.is_empty() && !sent.request.one_off.is_detour());
    let own = last.map(|sent| sent.request.basis).filter(|basis| !is_overtaken(log, basis));
    let previous = own.or_else(|| responses(log).next_back().map(|(_, basis)| basis));
    // With no request on record, the messages so far are taken to have been sent as they were appended.
    let since = previous.map_or(log.branch().last_message, |basis| basis.seq);
    let stable = match previous {
        Some(basis) => messages.iter().rev().any(|(_, prefix)| *prefix == basis.prefix),
        None => cause_since(log, since).is_none(),
    };
    if stable {
        return Ok(PrefixReport { stable, ..PrefixReport::default() });
    }

    let sent = &session.caches.sent_messages;
    let unchanged = if own.is_some() && !sent.is_empty() {
        sent.iter().zip(messages).take_while(|((_, old), (_, new))| old == new).count()
    } else {
        // Without the last request's hashes, use those that responses recorded. They mark only the end of each request.
        let answered: Vec<_> = responses(log).map(|(_, basis)| basis.prefix).collect();
        messages.iter().rposition(|(_, prefix)| answered.contains(prefix)).map_or(0, |at| at + 1)
    };
    // No entry records these.
    let guess = if dry_run { Some("dry-run") } else { (!session.caches.missing_media.is_empty()).then_some("media") };
    let guess = previous.filter(|basis| basis.prefix == Basis::OF_LOST_TRIAL).map(|_| "trial").or(guess);
    let cause = cause_since(log, since).or_else(|| continued(log, previous.filter(|_| guess.is_none())?));
    let (mut cause, mut at) = (cause, format!("messages[{unchanged}]"));
    // `extra` comes before other causes only if it has changed the prompt, which its entry tells.
    let extra = log.state().settings.get("extra").copied().filter(|seq| *seq > since);
    for seq in cause.filter(|(_, reason)| *reason == "settings").map(|(seq, _)| seq).into_iter().chain(extra) {
        if let Kind::Settings { differs_at: Some(path), .. } = &session.log.pointed(io, seq).await?.kind {
            (cause, at) = (Some((seq, "settings")), path.clone());
            break;
        }
    }
    if let Some((seq, reason @ ("compaction" | "mask"))) = &mut cause
        && session.log.pointed(io, *seq).await?.record.get("body").get("idle").is_true()
    {
        *reason = "idle";
    }
    let reason = cause.map_or(guess.unwrap_or("unrecorded"), |(_, reason)| reason);
    Ok(PrefixReport { stable, at: Some(at), reason: Some(reason.into()), seq: cause.map(|(seq, _)| seq) })
}

fn live_entries(log: &Log) -> impl DoubleEndedIterator<Item = &Rc<Entry>> {
    log.loaded_window().into_iter().flat_map(|window| &window.entries)
}

/// The `seq` of each live response, with the request that it answered, unless that was a detour. Oldest first.
fn responses(log: &Log) -> impl DoubleEndedIterator<Item = (u64, Basis)> {
    live_entries(log).filter_map(|entry| Some((entry.seq, own_basis(entry)?)))
}

fn own_basis(entry: &Entry) -> Option<Basis> {
    entry.message().filter(|message| !message.origin.is_detour)?.basis
}

/// Whether the last response answers a later request than `own`, which another handle must have made.
fn is_overtaken(log: &Log, own: &Basis) -> bool {
    let mut later = live_entries(log).rev().take_while(|entry| entry.seq > own.seq);
    later.find_map(|entry| own_basis(entry)).is_some_and(|basis| basis.seq > own.seq)
}

/// The assistant's message that ended the last request. It may have been trimmed there, or be joined to the next.
fn continued(log: &Log, previous: Basis) -> Option<(u64, &'static str)> {
    let is_sent =
        |stored: &&MessageEntry| stored.audience != Some(Audience::User) && stored.aside.is_none() && !stored.left_out;
    let mut earlier = live_entries(log).rev().filter(|entry| entry.seq <= previous.last);
    let (seq, last) = earlier.find_map(|entry| Some((entry.seq, entry.message().filter(is_sent)?)))?;
    (last.role == Role::Assistant).then_some((seq, "continued"))
}

/// The entry after `since` that most likely changed the prefix, and what it is.
fn cause_since(log: &Log, since: u64) -> Option<(u64, &'static str)> {
    let state = log.state();
    let is_new = |(seq, _): &(u64, &str)| *seq > since;
    let setting = |name: &&str| Some((*state.settings.get(*name)?, "settings"));
    let rewind = state.rewound.last().map(|(_, seq)| (*seq, "rewind"));
    let certain = rewrites(state).chain(TARGET_SETTINGS.iter().filter_map(setting)).chain(rewind).filter(is_new);
    // A late response is placed straight after the request that it answers, and so before messages already sent.
    let is_late = |entry: &&Rc<Entry>| entry.message().and_then(|own| own.basis).is_some_and(|basis| basis.seq < since);
    let late_response = live_entries(log).filter(|entry| entry.seq > since).find(is_late);
    let remedies = state.remedies.iter().map(|(seq, _)| (*seq, "remedy"));
    let possible = OTHER_SETTINGS.iter().filter_map(setting).chain(remedies).filter(is_new);
    // Settings come first, since they lie furthest forward in the prefix.
    let first = certain.max_by_key(|(seq, reason)| (*reason == "settings", *seq));
    first.or(late_response.map(|entry| (entry.seq, "response"))).or_else(|| possible.max())
}
