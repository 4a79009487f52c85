//! Receipts: the evidence that a call with a key has had its effect.
//!
//! A receipt is the first entry of the batch that it vouches for, so neither lands without the other. Its id comes from
//! the key, so the index finds it, and compare-and-append lets only one attempt write it.

use std::rc::Rc;

use super::Log;
use super::entry::{Draft, Entry, Kind};
use super::state::Range;
use crate::effect::Io;
use crate::error::{Code, Error, Result};
use crate::json::{Json, Object, ToJson};
use crate::model::call_key::CallKey;

/// What an earlier attempt has left.
pub struct Receipt {
    pub seq: u64,
    /// The last entry of its batch, which is the receipt itself if the call had nothing to write.
    pub last: u64,
    /// The index of the turn before that batch.
    pub turn: u64,
    /// That batch made the log.
    pub has_created: bool,
    /// Of a call that had nothing to write: its answer, less any words of the caller's. Otherwise `null`.
    pub answer: Json,
    fingerprint: Option<u64>,
}

impl Receipt {
    /// The entries that it vouches for.
    pub fn batch(&self) -> Range {
        (self.seq + 1, self.last)
    }

    /// Refuses a key that has come with another request than before.
    pub fn check(&self, key: &CallKey) -> Result<()> {
        if self.fingerprint == Some(key.fingerprint()) { Ok(()) } else { Err(key_conflict(key, self.seq)) }
    }
}

fn key_conflict(key: &CallKey, seq: u64) -> Error {
    let message = format!(
        "The idempotency key {} was used for another request, at entry {seq}. Send that one unchanged, or use a new key.",
        key.text.to_json()
    );
    Error::new(Code::IdConflict, message).with_details(serde_json::json!({ "idempotencyKey": key.text }))
}

impl Log {
    /// The receipt for `key`, as of the head that this handle knows.
    pub async fn receipt(&mut self, io: &Io, key: &CallKey) -> Result<Option<Receipt>> {
        let Some(entry) = self.find(io, &key.receipt_id(&self.reader.log_id)).await? else { return Ok(None) };
        let body = match &entry.kind {
            Kind::Receipt(body) => body,
            // A store adds one entry when it replaces a log, so that is its own receipt.
            Kind::Redaction { entries, request, .. } => {
                let answer = Object::new().field("entries", entries);
                &Object::new().optional("request", request).field("answer", &answer).json()
            }
            _ => return Err(key_conflict(key, entry.seq)),
        };
        let [request, entries, turn, created, answer] =
            body.fields(["request", "entries", "turn", "created", "answer"]);
        Ok(Some(Receipt {
            seq: entry.seq,
            last: entry.seq.saturating_add(entries.count()).min(self.head()),
            turn: turn.count(),
            has_created: created.is_true(),
            answer,
            fingerprint: request.as_u64(),
        }))
    }

    /// `drafts` behind their receipt. A draft that is a receipt stands for a call with nothing to write, and holds its
    /// answer. It fails if another attempt has come first, whose answer is then the one to give.
    pub(super) async fn with_receipt(&mut self, io: &Io, key: &CallKey, mut drafts: Vec<Draft>) -> Result<Vec<Draft>> {
        if let Some(earlier) = self.receipt(io, key).await? {
            return Err(key_conflict(key, earlier.seq));
        }
        let answer = match drafts.pop_if(|draft| matches!(draft.kind, Kind::Receipt(_))) {
            Some(Draft { kind: Kind::Receipt(answer), .. }) => answer.present(),
            _ => None,
        };
        // Nothing comes before a log's start.
        let at = usize::from(self.head() == 0).min(drafts.len());
        let body = Object::new()
            .field("command", key.command)
            .field("request", &key.fingerprint())
            .field("entries", &(drafts.len() - at))
            .field("turn", &self.branch().turn.index)
            .flag("created", self.head() == 0)
            .optional("answer", &answer);
        let id = Some(key.receipt_id(&self.reader.log_id));
        drafts.insert(at, Draft { id, time: None, kind: Kind::Receipt(body.json()) });
        Ok(drafts)
    }

    /// The entries in `range`, for answering from what an earlier attempt wrote.
    pub async fn entries(&self, io: &Io, range: Range) -> Result<Vec<Rc<Entry>>> {
        let (mut entries, mut scan) = (Vec::new(), self.reader.scan(vec![range]));
        while let Some(entry) = scan.next(io).await? {
            entries.push(Rc::new(entry));
        }
        Ok(entries)
    }
}
