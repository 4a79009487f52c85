//! Finds passages that are made from one pattern, such as the lines of a log or "now do part 7". Each of them says
//! little that the others do not.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64;

const SHINGLE_BYTES: usize = 12;
/// People do say a rule twice.
const SIGHTINGS_MIN: u32 = 2;

#[derive(Default)]
pub struct Repeats {
    /// For each shingle, how many texts had it, and the number of the last.
    sightings: FxHashMap<u64, (u32, u32)>,
    texts: u32,
}

impl Repeats {
    /// Takes note of `text`, and tells whether most of it has been seen often before. Numbers do not count.
    pub fn is_repeat(&mut self, text: &str) -> bool {
        self.texts += 1;
        let mut pattern = text.as_bytes().to_vec();
        pattern.retain(|byte| !byte.is_ascii_digit());
        let (mut known, mut all) = (0, 0);
        for at in 0..=pattern.len().saturating_sub(SHINGLE_BYTES) {
            // A shingle starts at each word, and at each character of the scripts that may have no spaces.
            if at > 0 && pattern[at - 1] != b' ' && pattern[at] < 0xe0 {
                continue;
            }
            let shingle = xxh3_64(&pattern[at..pattern.len().min(at + SHINGLE_BYTES)]);
            let (count, last) = self.sightings.entry(shingle).or_default();
            if *last != self.texts {
                (known, all) = (known + usize::from(*count >= SIGHTINGS_MIN), all + 1);
                (*count, *last) = (*count + 1, self.texts);
            }
        }
        2 * known > all
    }
}
