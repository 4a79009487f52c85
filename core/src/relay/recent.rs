//! Finds the conversation of a history that has no id, and has lost the question by which its thread is named.
//!
//! A client that keeps only its newest messages, or puts a summary in the place of the others, still has the last reply.

use std::rc::Rc;

use super::conversation::{Conversation, Relay};
use super::incoming::Incoming;
use crate::effect::{Io, join_all};
use crate::error::Result;
use crate::log::listing::{self, Filter};
use crate::log::{Log, Place};
use crate::model::address::Address;
use crate::model::hash::hash;
use crate::session::Session;
use crate::session::sync::{Exchange, Ids, Outline, exchanges, last_marks};

/// How many are looked at, of the sessions that were written to last.
const SESSIONS_MAX: usize = 64;
const SESSIONS_AT_ONCE: usize = 16;
const LAST_ENTRIES: u64 = 64;

/// How the names begin of the threads that were recognised by their content, and have this request's user.
pub fn thread_prefix(incoming: &Incoming) -> String {
    format!("relayed-{:06x}", hash(incoming.identity.group.raw()) >> 40)
}

pub async fn continued_by(
    relay: &Relay,
    io: &Io,
    scope: &Place,
    incoming: &Incoming,
) -> Result<Option<Rc<Conversation>>> {
    let given = exchanges(&incoming.history.marks);
    if given.len() < 2 {
        return Ok(None);
    }
    let is_continued = async |place: &Place| {
        let Some(log) = Log::open(io, place).await? else { return Ok(false) };
        if !ends_alike(&exchanges(&last_marks(&log, io, LAST_ENTRIES).await?), &given) {
            return Ok(false);
        }
        // Agents that work side by side may take the same steps, so the history must also begin as a part of this log.
        let mut session = Session::new(log);
        let (outline, settings) = (Outline::of(&mut session, io).await?, session.settings(io).await?);
        let is_held = exchanges(&outline.marks).iter().any(|held| held.has_question_of(&given[0]));
        let keeps = |name: &str| incoming.keeps(&settings, name);
        // Many users ask one question, and get one answer.
        let is_alike = keeps("tools")? && (given.len() > 2 || keeps("system")?);
        Result::Ok(is_alike && (is_held || incoming.history.speaks_of_summary(0)?))
    };
    let prefix = thread_prefix(incoming);
    let cards = listing::page(io, scope, &Filter::default(), SESSIONS_MAX, None).await?.cards;
    let threads = cards.into_iter().map(|card| card.address.thread).filter(|thread| thread.starts_with(&prefix));
    let places: Vec<_> = threads.map(|thread| scope.at(Address { thread, ..scope.address.clone() })).collect();
    // It is mostly the newest.
    let (newest, others) = places.split_at(places.len().min(1));
    for batch in [newest].into_iter().chain(others.chunks(SESSIONS_AT_ONCE)) {
        // A session that cannot be read is no reason to fail another's request.
        let mut verdicts = vec![false; batch.len()];
        let pairs = batch.iter().zip(&mut verdicts);
        join_all(pairs.map(async |(place, verdict)| *verdict = is_continued(place).await.unwrap_or(false))).await;
        if let Some(at) = verdicts.iter().position(|verdict| *verdict) {
            return relay.find(io, &batch[at]).await;
        }
    }
    Ok(None)
}

/// Whether the last two replies of both are the same. Either may have one more, which has not reached the other.
fn ends_alike(held: &[Exchange], given: &[Exchange]) -> bool {
    [(1, 1), (2, 1), (1, 2)].into_iter().any(|(held_rest, given_rest)| {
        let mut pairs = held.iter().rev().skip(held_rest).zip(given.iter().rev().skip(given_rest));
        let Some((last, copy)) = pairs.next() else { return false };
        let is_sure = last.is_surely(copy, Ids::Distinguish);
        let is_backed = pairs.next().map_or(is_sure && !copy.question.is_empty(), |(own, copy)| {
            own.is_surely(copy, Ids::Distinguish) || (is_sure && own.has_reply_of(copy))
        });
        last.has_unique_ids_of(copy) || (is_backed && last.has_question_of(copy) && last.has_reply_of(copy))
    })
}
