//! Which requests an entry accounts for. Each billed request is in one entry of one log.

use super::entry::{Audience, Entry, Kind, MessageEntry};
use super::index::seq_in_id;
use crate::json::{Json, Object, ToJson};
use crate::model::dialect::Dialect;
use crate::model::item::Usage;
use crate::model::trace::RequestPurpose;
use crate::model::usage::Charge;

/// The custom entry for summary requests whose compaction was not recorded.
pub const UNUSED_SUMMARY_ENTRY: &str = "summary-requests";

/// Billed requests. As an entry of its own, it holds those that left no message.
#[derive(Debug, Clone, PartialEq)]
pub struct Bill {
    pub purpose: RequestPurpose,
    /// The session's own if absent.
    pub dialect: Option<Dialect>,
    pub requests: Vec<Charge>,
    /// The imported entry whose figures this corrects. It has that entry's time.
    pub corrects: Option<u64>,
    /// What had been counted for that entry.
    pub withdrawn: Vec<Charge>,
}

impl Bill {
    pub fn new(purpose: RequestPurpose, dialect: Option<Dialect>, requests: Vec<Charge>) -> Self {
        Self { purpose, dialect, requests, corrects: None, withdrawn: Vec::new() }
    }

    pub fn of(entry: &Entry) -> Option<Self> {
        let summaries = |requests: &Json, is_answered: bool| {
            let mut requests = Charge::list(requests);
            // With no count and no summary, nothing says that a request was billed.
            requests.retain(|request| is_answered || request.usage.is_some());
            Self::new(RequestPurpose::Summary, None, requests)
        };
        let bill = match &entry.kind {
            Kind::Usage(bill) => return Some((**bill).clone()),
            Kind::Message(message) => Self::of_response(message, entry.is_imported()),
            Kind::Compaction(compaction) => {
                let [requests, source] = compaction.payload.fields(["requests", "source"]);
                summaries(&requests, source.is("model"))
            }
            Kind::Custom { name, data } if name == UNUSED_SUMMARY_ENTRY => summaries(&data.get("requests"), false),
            _ => return None,
        };
        (!bill.requests.is_empty() && !entry.is_imported_copy()).then_some(bill)
    }

    /// Another harness's file has responses that no request was made for, so there only a count shows one.
    pub fn of_response(message: &MessageEntry, is_imported: bool) -> Self {
        let (origin, model) = (&message.origin, message.origin.model.as_deref());
        let mut requests: Vec<_> = origin.rounds.iter().map(|round| round.or_model(model)).collect();
        if !origin.is_copy && (origin.usage.is_some() || (origin.stop.is_some() && !is_imported)) {
            requests.push(Charge { model: origin.model.clone(), usage: origin.usage });
        }
        let purpose = match (message.aside, message.audience) {
            (Some(_), _) => RequestPurpose::Aside,
            // The only response that a user is not shown is a summary that another harness asked for.
            (_, Some(Audience::Model)) => RequestPurpose::Summary,
            _ => RequestPurpose::Turn,
        };
        Self::new(purpose, Some(message.dialect), requests)
    }

    pub(super) fn from_json(json: &Json) -> Option<Self> {
        let [purpose, dialect, requests, corrects, withdrawn] =
            json.fields(["purpose", "dialect", "requests", "corrects", "withdrawn"]);
        let bill =
            Self::new(RequestPurpose::from_json(&purpose)?, Dialect::from_json(&dialect), Charge::list(&requests));
        Some(Self { corrects: corrects.as_u64(), withdrawn: Charge::list(&withdrawn), ..bill })
    }
}

impl From<Bill> for Kind {
    fn from(bill: Bill) -> Self {
        Self::Usage(Box::new(bill))
    }
}

impl Entry {
    /// An importer's ids start with an `i`, which the log's own never hold.
    pub fn is_imported(&self) -> bool {
        self.id.starts_with('i') && seq_in_id(&self.id) == Some(self.seq)
    }

    /// Whether an importer wrote this to return to a branch that had been left.
    pub fn is_imported_copy(&self) -> bool {
        self.id.starts_with("ic") && self.is_imported()
    }

    /// Whether this ends a fork, so that all before it was billed to another session.
    pub fn ends_fork(&self) -> bool {
        matches!(&self.kind, Kind::Ready { source } if source.has("fork"))
    }
}

impl ToJson for Bill {
    fn write_json(&self, out: &mut String) {
        let bill = Object::new().field("purpose", &self.purpose).optional("dialect", &self.dialect);
        let bill = bill.list("requests", &self.requests).optional("corrects", &self.corrects);
        bill.list("withdrawn", &self.withdrawn).write_json(out);
    }
}

impl Charge {
    pub(super) fn list(json: &Json) -> Vec<Self> {
        let read = |[model, usage]: [Json; 2]| Self { model: model.as_string(), usage: Usage::from_record(&usage) };
        json.items().map(|item| read(item.fields(["model", "usage"]))).collect()
    }
}

impl ToJson for Charge {
    fn write_json(&self, out: &mut String) {
        Object::new().optional("model", &self.model).optional("usage", &self.usage).write_json(out);
    }
}
