//! Recognises a client's copies of messages that a redaction has changed, so that they are not stored again.

use super::likeness::{gist, words};
use super::tail::Held;
use crate::effect::Io;
use crate::error::Result;
use crate::log::Log;
use crate::log::entry::Kind;
use crate::model::message::{Message, Role};

/// `list` with the log's own message in place of each such copy up to its last reply. `recent` is oldest first.
pub async fn as_held(io: &Io, log: &Log, list: &[Message], recent: &[Held]) -> Result<Vec<Message>> {
    let mut changed = changed_among(io, log, recent).await?;
    let gists: Vec<_> = recent.iter().map(|held| gist(&held.message)).collect();
    let mut list = list.to_vec();
    let history = list.iter().rposition(|message| message.role == Role::Assistant).map_or(0, |at| at + 1);
    for own in list[..history].iter_mut().rev().filter(|own| !gists.contains(&gist(own))) {
        let said = words(&own.text());
        let is_original = |(held, kept): &(&Message, Vec<String>)| held.role == own.role && has_in_order(&said, kept);
        if let Some(at) = changed.iter().rposition(is_original) {
            *own = changed[at].0.clone();
            changed.truncate(at);
        }
    }
    Ok(list)
}

/// The messages whose words a redaction has changed, each with the stretches between its replacements.
async fn changed_among<'a>(io: &Io, log: &Log, recent: &'a [Held]) -> Result<Vec<(&'a Message, Vec<String>)>> {
    let mut kept: Vec<_> = recent.iter().map(|held| vec![words(&held.message.text())]).collect();
    let mut seq = log.state().redaction;
    while recent.first().is_some_and(|oldest| oldest.seq < seq) {
        let Kind::Redaction { entries, with, earlier, .. } = &log.entry(io, seq).await?.kind else { break };
        let with = words(with);
        for (held, kept) in recent.iter().zip(&mut kept) {
            if !with.is_empty() && entries.contains(&held.seq) {
                *kept = kept.iter().flat_map(|stretch| stretch.split(&with)).map(str::to_owned).collect();
            }
        }
        seq = (*earlier).min(seq - 1);
    }
    Ok(recent.iter().map(|held| &held.message).zip(kept).filter(|(_, kept)| kept.len() > 1).collect())
}

/// Whether `text` is the `stretches` with anything between them.
fn has_in_order(text: &str, stretches: &[String]) -> bool {
    let [first, between @ .., last] = stretches else { return false };
    let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner.and_then(|inner| between.iter().try_fold(inner, |rest, next| Some(rest.split_once(next)?.1))).is_some()
}
