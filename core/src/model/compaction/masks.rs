//! Which parts of the live messages the model does not see whole.

use serde::{Deserialize, Serialize};

use crate::model::item::CallRef;

/// The masks in force. Stubs and clips are not stored, but derived from these and the messages.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Masks {
    /// Tool output before this `seq` is replaced by stubs.
    pub output_before: u64,
    /// Media before this `seq` is replaced by stubs.
    pub media_before: u64,
    /// Messages that keep their media all the same, since they were the current request.
    pub spared: Vec<u64>,
    /// Each part with the most tokens that it may have, by the uncalibrated estimate.
    pub clips: Vec<(CallRef, u64)>,
}

impl Masks {
    /// A part that is clipped twice keeps the smaller size.
    pub fn clip(&mut self, place: CallRef, tokens: u64) {
        match self.clips.iter_mut().find(|(own, _)| *own == place) {
            Some((_, earlier)) => *earlier = tokens.min(*earlier),
            None => self.clips.push((place, tokens)),
        }
    }
}

/// What a `mask` entry changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct MaskChange {
    /// The entry that records it.
    pub seq: u64,
    /// The messages whose tool output or media became stubs.
    pub masked: Vec<u64>,
    /// The messages that lost the middle of a long part.
    pub clipped: Vec<u64>,
    /// True if it was made early, because the model had not answered for `idleMs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle: Option<bool>,
    /// The size of the request before it.
    pub tokens_before: u64,
    /// The size of the request after it.
    pub tokens_after: u64,
}
