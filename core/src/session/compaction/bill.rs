//! What was paid for a summary, and how the log keeps that.

use crate::effect::Io;
use crate::json::{Json, Object};
use crate::log::bill::UNUSED_SUMMARY_ENTRY;
use crate::log::entry::Kind;
use crate::model::compaction::{StoredCompaction, SummaryRequest};
use crate::session::Handle;

/// In a compaction's body: `{ model, compactions }`, the model that gets transcripts alone, and for how long.
const PAUSE_FIELD: &str = "extensionPaused";
/// A failed extension wastes a fraction of what a good one saves, so the model is tried again after this many.
const PAUSED_COMPACTIONS: u64 = 16;

#[derive(Default)]
pub struct Bill {
    pub requests: Vec<SummaryRequest>,
    /// The model that gave no summary when its last request was extended.
    pub failed_to_extend: Option<String>,
}

/// Whether `model` has lately failed to summarise an extension of its last request.
pub fn is_paused(latest: Option<&StoredCompaction>, model: &str) -> bool {
    latest.is_some_and(|compaction| compaction.body.get(PAUSE_FIELD).get("model").is(model))
}

impl Bill {
    /// The `body` of a compaction, with the requests that were made for it and what is left of a pause.
    pub fn added_to(&self, body: Json, previous: Option<&StoredCompaction>) -> Json {
        let body = if self.requests.is_empty() { body } else { body.with("requests", &self.requests) };
        let earlier = previous.map(|compaction| compaction.body.get(PAUSE_FIELD)).unwrap_or_default();
        let (model, left) = match &self.failed_to_extend {
            Some(model) => (Json::of(model), PAUSED_COMPACTIONS),
            None => (earlier.get("model"), earlier.get("compactions").count().saturating_sub(1)),
        };
        let pause = Object::new().field("model", &model).field("compactions", &left);
        if left == 0 { body } else { body.with(PAUSE_FIELD, &pause) }
    }

    /// Keeps the provider's counts where no compaction holds them. That is no reason for the command to fail.
    pub async fn record_unused(&self, handle: &Handle, io: &Io) {
        if self.requests.iter().all(|request| request.usage.is_none()) {
            return;
        }
        let data = Object::new().field("requests", &self.requests).json();
        let entry = Kind::Custom { name: UNUSED_SUMMARY_ENTRY.into(), data };
        if let Err(error) = handle.lock(io).await.commit_one(&io.without_key(), entry).await {
            io.warn(format!("The tokens of an unused summary could not be recorded: {}", error.message));
        }
    }
}
