//! The bodies of `compaction` and `mask` entries.

use crate::json::{Json, Object};
use crate::model::item::CallRef;
use crate::model::word::words;

words! {
    pub enum Trigger {
        Threshold = "threshold",
        Background = "background",
        Manual = "manual",
        /// The provider refused the last request as too long.
        Overflow = "overflow",
        Bytes = "bytes",
    }
}

words! {
    /// Why no model wrote a summary.
    pub enum Reason {
        NoSummarizer = "no_summarizer",
        Error = "error",
        Timeout = "timeout",
        Blank = "blank",
        CutOff = "cut_off",
        TooLong = "too_long",
        /// The summariser's window cannot hold a request.
        NoRoom = "no_room",
    }
}

/// A compaction, ours or an imported one.
#[derive(Debug, Clone)]
pub struct Record {
    pub seq: u64,
    pub first_kept: u64,
    pub body: Json,
}

/// A model's words, and the last entry that they cover.
#[derive(Debug, Clone)]
pub struct Summary {
    pub text: String,
    pub to: u64,
}

impl Record {
    pub fn text(&self) -> String {
        self.body.get("text").text().into_owned()
    }

    /// The latest summary by a model, which a digest carries forward.
    pub fn summary(&self) -> Option<Summary> {
        let [summary, to, payload] = self.body.fields(["summary", "summaryTo", "payload"]);
        let text = if payload.is_null() { super::text::clean(&self.text()) } else { summary.as_string()? };
        let to = to.as_u64().unwrap_or(self.first_kept.saturating_sub(1));
        (!text.trim().is_empty()).then_some(Summary { text, to })
    }
}

/// Which parts of the live messages the model does not see whole. Stubs and clips are derived from it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Masks {
    /// Tool output and media before this `seq` are stubs.
    pub output_before: u64,
    pub media_before: u64,
    /// Messages that keep their media all the same, since they were the current request.
    pub spared: Vec<u64>,
    /// Each with the most tokens that it may have, by the uncalibrated estimate.
    pub clips: Vec<(CallRef, u64)>,
}

impl Masks {
    pub fn from_json(json: &Json) -> Self {
        let [output, media, spared, clips] = json.fields(["outputBefore", "mediaBefore", "spared", "clips"]);
        let clips = clips.items().filter_map(|clip| {
            let [seq, position, tokens] = clip.numbers().try_into().ok()?;
            Some((CallRef { seq, position: position.try_into().ok()? }, tokens))
        });
        Self {
            output_before: output.count(),
            media_before: media.count(),
            spared: spared.numbers(),
            clips: clips.collect::<Vec<_>>(),
        }
    }

    pub fn json(&self) -> Json {
        let clips = self.clips.iter().map(|(place, tokens)| [place.seq, place.position as u64, *tokens]);
        Object::new()
            .field("outputBefore", &self.output_before)
            .field("mediaBefore", &self.media_before)
            .list("spared", &self.spared)
            .list("clips", &clips.collect::<Vec<_>>())
            .json()
    }

    pub fn clip(&mut self, place: CallRef, tokens: u64) {
        match self.clips.iter_mut().find(|(own, _)| *own == place) {
            Some((_, earlier)) => *earlier = tokens.min(*earlier),
            None => self.clips.push((place, tokens)),
        }
    }
}
