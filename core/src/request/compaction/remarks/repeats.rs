//! Finds passages that are made from one pattern, such as the lines of a log or "now do part 7". Each of them says
//! little that the others do not.

use rustc_hash::FxHashMap;

use crate::model::hash::hash;

const SHINGLE_BYTES: usize = 12;
/// People do say a rule twice.
const SIGHTINGS_MIN: u64 = 2;

#[derive(Default)]
pub struct Repeats {
    sightings: FxHashMap<u64, u64>,
}

impl Repeats {
    /// Takes note of `text`, and tells whether most of it has been seen often before. Numbers do not count.
    pub fn is_repeat(&mut self, text: &str) -> bool {
        let pattern: String = text.chars().filter(|character| !character.is_ascii_digit()).collect();
        let mut follows_gap = true;
        let starts = pattern.char_indices().filter(|(_, character)| {
            std::mem::replace(&mut follows_gap, *character == ' ' || super::script::is_unspaced(*character))
        });
        let mut shingles: Vec<u64> = starts
            .take_while(|(at, _)| *at == 0 || at + SHINGLE_BYTES <= pattern.len())
            .map(|(at, _)| hash(&pattern[at..pattern.ceil_char_boundary(at + SHINGLE_BYTES)]))
            .collect();
        shingles.sort_unstable();
        shingles.dedup();
        let mut known = 0;
        for shingle in &shingles {
            let sightings = self.sightings.entry(*shingle).or_default();
            known += usize::from(*sightings >= SIGHTINGS_MIN);
            *sightings += 1;
        }
        2 * known > shingles.len()
    }
}
