//! The bodies of `compaction` and `mask` entries.
//!
//! Every request looks at the latest of each, and an imported compaction has little but its text. So a body stays
//! JSON, and a field is read when it is asked for.

use super::{Compaction, CompactionPayload, MaskChange, Masks, PayloadLine, Remarks};
use crate::json::{Json, Object};
use crate::model::item::CallRef;

/// A model's ratio of counted to estimated tokens. A rewrite of the context voids the provider's counts, so it
/// stores what they taught.
#[derive(Debug, Clone, Copy)]
pub struct Calibration<'a> {
    pub model: &'a str,
    pub ratio: f64,
}

impl Calibration<'_> {
    /// A body begins with it, so that reading it does not scan the body's text.
    fn begin_body(self) -> Object {
        Object::new().field("calibration", &Object::new().field(self.model, &self.ratio))
    }

    fn ratio_in(body: &Json, model: &str) -> Option<f64> {
        body.get("calibration").get(model).as_f64()
    }
}

/// Whether the messages after an imported compaction restate the whole context, so that its own text is not sent. The
/// flag comes first, so that asking scans no text.
pub fn is_restated(body: &Json) -> bool {
    body.entries().next().is_some_and(|(key, value)| key == "restated" && value.is_true())
}

/// A `compaction` entry, ours or an imported one.
#[derive(Debug, Clone)]
pub struct StoredCompaction {
    pub seq: u64,
    /// It stands for everything before this entry.
    pub first_kept: u64,
    pub body: Json,
}

impl StoredCompaction {
    pub fn new(compaction: &Compaction, remarks: &Remarks, first_kept: u64, calibration: Calibration) -> Self {
        let body = calibration
            .begin_body()
            .field("trigger", &compaction.trigger)
            .optional("idle", &compaction.idle)
            .field("from", &compaction.from)
            .field("to", &compaction.to)
            .field("source", &compaction.source)
            .optional("model", &compaction.model)
            .optional("hook", &compaction.hook)
            .optional("reason", &compaction.reason)
            .optional("error", &compaction.error)
            .field("tokensBefore", &compaction.tokens_before)
            .field("tokensAfter", &compaction.tokens_after)
            .optional("summary", &compaction.summary)
            .optional("summaryTo", &compaction.summary_to)
            .field("text", &compaction.text)
            .field("payload", &compaction.payload)
            .field("remarks", &remarks.stored(&compaction.payload.user));
        Self { seq: compaction.seq, first_kept, body: body.json() }
    }

    /// The message that stands for the covered entries.
    pub fn text(&self) -> String {
        self.body.get("text").text().into_owned()
    }

    /// `None` if another harness wrote it.
    pub fn payload(&self) -> Option<CompactionPayload> {
        self.body.get("payload").present().map(|payload| CompactionPayload::from_json(&payload))
    }

    /// `lines` are the user's in its payload. `None` if another harness or the first release wrote it.
    pub fn remarks(&self, lines: &[PayloadLine]) -> Option<Remarks> {
        self.body.get("remarks").present().map(|remarks| Remarks::read(&remarks, lines))
    }

    /// Whether another harness wrote it.
    pub fn is_imported(&self) -> bool {
        self.body.get("payload").is_null()
    }

    pub fn has_remarks(&self) -> bool {
        !self.body.get("remarks").is_null()
    }

    pub fn summary(&self) -> Option<String> {
        self.body.get("summary").as_string()
    }

    /// The last entry that the summary covers.
    pub fn summary_to(&self) -> u64 {
        self.body.get("summaryTo").as_u64().unwrap_or(self.first_kept.saturating_sub(1))
    }

    pub fn ratio(&self, model: &str) -> Option<f64> {
        Calibration::ratio_in(&self.body, model)
    }
}

/// A `mask` entry. The latest one holds all masks in force.
#[derive(Debug, Clone)]
pub struct StoredMask {
    pub seq: u64,
    pub body: Json,
}

impl StoredMask {
    pub fn new(masks: &Masks, change: &MaskChange, calibration: Calibration) -> Self {
        let clips: Vec<_> = masks.clips.iter().map(|(at, tokens)| [at.seq, at.position as u64, *tokens]).collect();
        let body = calibration
            .begin_body()
            .field("outputBefore", &masks.output_before)
            .field("mediaBefore", &masks.media_before)
            .list("spared", &masks.spared)
            .list("clips", &clips)
            .optional("idle", &change.idle)
            .field("tokensBefore", &change.tokens_before)
            .field("tokensAfter", &change.tokens_after);
        Self { seq: change.seq, body: body.json() }
    }

    pub fn masks(&self) -> Masks {
        let [output, media, spared, clips] = self.body.fields(["outputBefore", "mediaBefore", "spared", "clips"]);
        let clips = clips.items().filter_map(|clip| {
            let [seq, position, tokens] = clip.numbers().try_into().ok()?;
            Some((CallRef { seq, position: position.try_into().ok()? }, tokens))
        });
        Masks {
            output_before: output.count(),
            media_before: media.count(),
            spared: spared.numbers(),
            clips: clips.collect(),
        }
    }

    pub fn ratio(&self, model: &str) -> Option<f64> {
        Calibration::ratio_in(&self.body, model)
    }
}
