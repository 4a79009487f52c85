//! A close reading of one text: how near its terms stand to each other, and which passage holds the most.

use std::ops::Range;

use super::finder::{Occurrence, byte_at, members};
use super::score::{Evidence, Rarity, Voice};

/// The terms of a passage lie within this.
const PASSAGE_BYTES: usize = 160;
/// What two terms side by side add, as a share of the lesser's weight.
const CLOSENESS_SHARE: f32 = 0.25;
/// At this distance they add half of that.
const HALF_CLOSE_BYTES: f32 = 12.0;
/// Where several people talk, a harness puts `Name:` before their words. A question that names one is about those.
const SPEAKER_FACTOR: f32 = 1.4;
const LABEL_BYTES_MAX: usize = 64;

pub struct Reading<'a> {
    plain: &'a [u8],
    speech: Range<usize>,
    rarity: &'a Rarity,
    evidence: Evidence,
    /// Each term's latest occurrence.
    latest: Vec<Range<usize>>,
    /// The most that each term has gained from another nearby.
    closeness: Vec<f32>,
    passage: Range<usize>,
    passage_worth: f32,
    is_by_named_speaker: bool,
}

impl<'a> Reading<'a> {
    pub fn new(plain: &'a [u8], speech: Range<usize>, voice: Voice, rarity: &'a Rarity) -> Self {
        let terms = rarity.weights.len();
        Self {
            plain,
            speech,
            rarity,
            evidence: Evidence::new(plain.len(), voice),
            latest: vec![0..0; terms],
            closeness: vec![0.0; terms],
            passage: 0..0,
            passage_worth: 0.0,
            is_by_named_speaker: false,
        }
    }

    /// Always true: the best passage may be the last.
    pub fn add(&mut self, found: Occurrence) -> bool {
        let Occurrence { term, start, end, is_akin } = found;
        self.evidence.add(found);
        let is_said = self.speech.contains(&start);
        self.is_by_named_speaker |=
            is_said && end < self.speech.start + LABEL_BYTES_MAX && byte_at(self.plain, end) == b':';
        self.latest[term] = start..end;
        let weights = &self.rarity.weights;
        let (mut first, mut worth) = (start, weights[term] * if is_akin { 0.5 } else { 1.0 });
        for other in members(self.evidence.terms & !(1 << term)) {
            let earlier = &self.latest[other];
            if !earlier.is_empty() && earlier.start + PASSAGE_BYTES >= end {
                let nearness = HALF_CLOSE_BYTES / (HALF_CLOSE_BYTES + start.saturating_sub(earlier.end) as f32);
                self.closeness[term] = self.closeness[term].max(nearness * weights[term].min(weights[other]));
                (first, worth) = (first.min(earlier.start), worth + weights[other]);
            }
        }
        worth *= if is_said { Voice::Speech } else { self.evidence.voice }.weight();
        // Of passages with the same terms, the shortest.
        worth *= 1.0 - (end - first).min(PASSAGE_BYTES) as f32 / (50 * PASSAGE_BYTES) as f32;
        if worth > self.passage_worth {
            (self.passage, self.passage_worth) = (first..end, worth);
        }
        true
    }

    /// The evidence, the score and the best passage.
    pub fn finish(mut self, context: &[f32]) -> (Evidence, f32, Range<usize>) {
        let at = if self.passage.is_empty() { self.speech.start } else { self.passage.end - 1 };
        if self.speech.contains(&at) {
            self.evidence.voice = Voice::Speech;
        }
        let closeness = self.evidence.diluted(CLOSENESS_SHARE) * self.closeness.iter().sum::<f32>();
        let score = self.rarity.score(&self.evidence, context) + closeness * self.evidence.voice.weight();
        (self.evidence, score * if self.is_by_named_speaker { SPEAKER_FACTOR } else { 1.0 }, self.passage)
    }
}
