//! BM25 over an entry and its neighbours.
//!
//! Lengths are measured against a constant and not against an average, so that a few large files do not make every
//! message seem short, and scores of different conversations can be compared. The arithmetic gives the same bits on any
//! machine.

use super::finder::{Meaning, Occurrence, TermSet, members};
use super::terms::TERMS_MAX;

/// What an occurrence adds to a count. One that is only akin adds 1.
const WHOLE: u8 = 2;
/// A text that holds a word a hundred times is no more about it than one that holds it three times.
const COUNT_MAX: u8 = 3 * WHOLE;
/// BM25's k1.
const SATURATION: f32 = 1.0;
/// An occurrence counts as 1 in a text of a few sentences, and from about this length on falls with its square root.
const PIVOT_BYTES: f32 = 500.0;
const SENTENCES_BYTES: f32 = 150.0;
/// All neighbours together count for less than an occurrence in the entry itself.
const CONTEXT_MAX: f32 = 0.7;

/// Where a text comes from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Voice {
    /// What the user or the model said.
    Speech,
    /// Instructions, summaries, calls, reasoning and the output of tools.
    #[default]
    Material,
    /// What a program stored for itself.
    Data,
}

impl Voice {
    pub(super) fn weight(self) -> f32 {
        match self {
            Self::Speech => 1.0,
            Self::Material => 0.45,
            Self::Data => 0.3,
        }
    }
}

/// What one text holds of a query.
#[derive(Clone)]
pub struct Evidence {
    pub(super) terms: TermSet,
    /// Those that are followed as they are in a phrase of the query. Only an index's way of counting sets it.
    pub(super) continued: TermSet,
    counts: [u8; TERMS_MAX],
    /// What a count of 1 is worth at this text's length.
    unit: f32,
    pub(super) voice: Voice,
    /// A text of a higher tier comes first, whatever the scores. See [`Query`](super::Query).
    pub(super) tier: u8,
}

impl Evidence {
    pub(super) fn new(bytes: usize, voice: Voice) -> Self {
        let unit = ((SENTENCES_BYTES + PIVOT_BYTES) / (bytes as f32 + PIVOT_BYTES)).sqrt() / f32::from(WHOLE);
        Self { terms: 0, continued: 0, counts: [0; TERMS_MAX], unit, voice, tier: 0 }
    }

    /// Gives whether more of that term would count.
    pub(super) fn add(&mut self, Occurrence { term, is_akin, .. }: Occurrence) -> bool {
        self.terms |= 1 << term;
        self.counts[term] = COUNT_MAX.min(self.counts[term] + if is_akin { 1 } else { WHOLE });
        self.counts[term] < COUNT_MAX
    }

    /// A word that occurs a few `times`.
    #[inline(always)]
    pub(super) fn add_word(&mut self, Meaning { same, akin }: Meaning, times: u8) {
        self.terms |= same | akin;
        for term in members(same | akin) {
            self.counts[term] =
                COUNT_MAX.min(self.counts[term] + times * if same >> term & 1 == 0 { 1 } else { WHOLE });
        }
    }

    /// Whether the text holds anything of the query.
    pub fn matches(&self) -> bool {
        self.terms != 0 || self.tier != 0
    }

    #[inline(always)]
    pub(super) fn frequency(&self, term: usize) -> f32 {
        f32::from(self.counts[term]) * self.unit
    }

    /// What `factor` is worth in a text of this length.
    pub(super) fn diluted(&self, factor: f32) -> f32 {
        factor * (self.unit * f32::from(WHOLE)).min(1.0)
    }
}

/// A text's place in the order. The greater is the better.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank(pub u64);

impl Rank {
    #[inline(always)]
    pub(super) fn new(tier: u8, score: f32) -> Self {
        // The bits of floats that are not negative have their order.
        Self(u64::from(tier) << 32 | u64::from(score.to_bits()))
    }
}

/// What each term is worth: the more, the fewer of the texts hold it.
pub struct Rarity {
    texts: u32,
    holders: Box<[u32]>,
    emphasis: Vec<f32>,
    pub(super) weights: Box<[f32]>,
}

impl Rarity {
    pub(super) fn new(emphasis: Vec<f32>) -> Self {
        Self { texts: 0, holders: vec![0; emphasis.len()].into(), weights: emphasis.clone().into(), emphasis }
    }

    /// The weights follow at the next [`update`](Self::update).
    pub(super) fn count(&mut self, evidence: &Evidence) {
        self.texts += 1;
        for term in members(evidence.terms) {
            self.holders[term] += 1;
        }
    }

    /// Counts a text that holds no term.
    pub(super) fn count_other(&mut self) {
        self.texts += 1;
    }

    pub(super) fn update(&mut self) {
        for (term, weight) in self.weights.iter_mut().enumerate() {
            *weight = self.emphasis[term] * log2((self.texts as f32 + 1.0) / (self.holders[term] as f32 + 0.5));
        }
    }

    /// `context` is each term's frequency among the neighbours.
    pub(super) fn score(&self, evidence: &Evidence, context: &[f32]) -> f32 {
        let (mut score, mut term) = (0.0, 0);
        while term < context.len() {
            let frequency =
                evidence.frequency(term) + if context[term] < CONTEXT_MAX { context[term] } else { CONTEXT_MAX };
            score += self.weights[term] * frequency * (SATURATION + 1.0) / (frequency + SATURATION);
            term += 1;
        }
        score * evidence.voice.weight()
    }
}

/// To within 0.01, for a number above 1. The system's logarithm differs from one machine to the next.
fn log2(number: f32) -> f32 {
    let bits = number.to_bits();
    let fraction = (bits & 0x7f_ffff) as f32 / 0x80_0000 as f32;
    (bits >> 23) as f32 - 127.0 + fraction * (1.3466 - 0.3466 * fraction)
}

#[test]
fn the_logarithm_is_close() {
    for number in (1..5000).map(|step| 1.0 + step as f32 * step as f32 / 1000.0) {
        assert!((log2(number) - number.log2()).abs() < 0.01, "{number}");
    }
}
