//! Recognises a response that the caller has given before, with no key to go by.

use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::limits::ID_BYTES_MAX;
use crate::log::Log;
use crate::log::entry::{Basis, MessageEntry};

/// How far after its request a response is looked for.
const ENTRIES_MAX: u64 = 1024;

/// The provider's id of a response, if it has one. Two equal answers to one request were both billed, and differ in it.
pub struct Identity(pub Option<String>);

impl Identity {
    pub fn of(response: &Json) -> Self {
        let [id, response_id, of_result, metadata] = response.fields(["id", "responseId", "response", "$metadata"]);
        let places = [id, response_id, of_result.get("id"), metadata.get("requestId")];
        Self(places.iter().find_map(Json::as_string).filter(|id| id.len() <= ID_BYTES_MAX))
    }
}

/// The last entry of the response that `entries` are, if it has been stored as an answer to `basis`.
pub async fn stored_before(log: &Log, io: &Io, basis: Basis, entries: &[MessageEntry]) -> Result<Option<u64>> {
    // A trial's basis is settled when its first response comes.
    let answers_it = |own: Basis| own == basis || (basis.prefix == Basis::OF_LOST_TRIAL && own.last == basis.last);
    let is_at = |stored: &MessageEntry, at: usize| {
        entries.get(at).is_some_and(|given| {
            stored.basis.map_or(at > 0, |own| at == 0 && answers_it(own))
                && (&stored.message, &stored.response_id) == (&given.message, &given.response_id)
                && (stored.origin.usage, stored.origin.stop) == (given.origin.usage, given.origin.stop)
        })
    };
    let mut scan = log.reader.scan_conversation(vec![(basis.seq + 1, log.head().min(basis.seq + ENTRIES_MAX))]);
    let mut matched = 0;
    while let Some(entry) = scan.next(io).await? {
        let at = entry.message().and_then(|stored| [matched, 0].into_iter().find(|at| is_at(stored, *at)));
        matched = at.map_or(0, |at| at + 1);
        if at.is_some() && matched == entries.len() {
            return Ok(Some(entry.seq));
        }
    }
    Ok(None)
}
