//! Learns from the provider's counts how far off the estimates are for this model and this conversation.

/// Older samples say little about what comes next.
const SAMPLES_MAX: usize = 32;
/// The starting ratio weighs as much as a sample of this many tokens.
const PRIOR_TOKENS: u64 = 500;
const RATIO_MIN: u64 = 400;
const RATIO_MAX: u64 = 4000;
/// With no count at all, estimates are raised a little, so that a request that seems to fit does.
const UNCALIBRATED: Ratio = Ratio(1080);

/// A stretch of the context that was both estimated and counted.
pub struct Sample {
    pub estimated: u64,
    pub counted: u64,
    /// It runs from the start of the request, so it may hold a system prompt that an imported session lacks.
    pub is_whole: bool,
}

impl Sample {
    /// Its ratio and its weight. A ratio that no tokenizer could explain is ignored.
    fn vote(&self) -> Option<(u64, u64)> {
        let ratio = (self.counted * 1000).checked_div(self.estimated)?;
        let (ratio_max, weight) =
            if self.is_whole { (RATIO_MAX / 2, self.estimated / 4) } else { (RATIO_MAX * 2, self.estimated) };
        (RATIO_MIN / 2..=ratio_max).contains(&ratio).then_some((ratio, weight))
    }
}

/// In thousandths.
#[derive(Clone, Copy)]
pub struct Ratio(u64);

impl Ratio {
    /// The median of the recent samples by size: text that a harness adds unseen spoils some, and would skew a mean.
    pub fn from_samples(samples: &[Sample], prior: Option<f64>) -> Self {
        let prior = prior.map(|prior| Self(((prior * 1000.0).round() as u64).clamp(RATIO_MIN, RATIO_MAX)));
        let mut votes: Vec<(u64, u64)> = samples.iter().rev().filter_map(Sample::vote).take(SAMPLES_MAX).collect();
        votes.push((prior.unwrap_or(UNCALIBRATED).0, PRIOR_TOKENS));
        votes.sort_unstable();
        let mut remaining = votes.iter().map(|(_, weight)| weight).sum::<u64>() / 2;
        let median = votes.iter().find(|(_, weight)| {
            let is_middle = *weight > remaining;
            remaining = remaining.saturating_sub(*weight);
            is_middle
        });
        Self(median.map_or(UNCALIBRATED.0, |(ratio, _)| *ratio).clamp(RATIO_MIN, RATIO_MAX))
    }

    pub fn scale(self, tokens: u64) -> u64 {
        (tokens * self.0).div_ceil(1000)
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}
