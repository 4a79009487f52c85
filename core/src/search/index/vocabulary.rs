//! Lists the words of a stretch of entries, and packs them into rows.
//!
//! A row's text is `word postings word postings …`. A posting is two numbers: one made of the distance from the `seq`
//! before and the word's count in that entry, and one of its [sequels](words::sequel) there.

use rustc_hash::FxHashMap;

use super::keys::{self, Key, Keys};
use super::{COUNT_MAX, SEQUELS_BASE, UNLISTED, numbers, words};
use crate::search::finder::members;
use crate::search::plain::Simplifier;

/// Bounds the memory that one entry can take. Prose has a few thousand in a megabyte.
const WORDS_MAX: usize = 200_000;
/// Smaller rows would be more to store, and larger ones more to read for one word.
const ROW_BYTES: usize = 300;
/// Up to here, words with one key stay in one row.
const ROW_BYTES_MAX: usize = 1500;
const SEQUELS_LISTED_MAX: u32 = 4;

#[derive(Default)]
struct Word {
    postings: String,
    /// The last entry in `postings`.
    written: u64,
    /// The entry that is being counted.
    seq: u64,
    count: u64,
    /// A bit for each.
    sequels: u64,
}

pub struct Vocabulary {
    simplifier: Simplifier,
    places: FxHashMap<Vec<u8>, usize>,
    words: Vec<Word>,
}

impl Vocabulary {
    pub fn new() -> Self {
        Self { simplifier: Simplifier::new(), places: FxHashMap::default(), words: Vec::new() }
    }

    /// Whether the next entry should go into another.
    pub fn is_full(&self) -> bool {
        self.words.len() >= WORDS_MAX / 4
    }

    /// Entries come in the order of their `seq`s.
    pub fn add(&mut self, seq: u64, text: &str) {
        let Self { simplifier, places, words } = self;
        words::each(simplifier.plain(text), &mut |mut word, after| {
            let mut place = places.get(word).copied();
            if place.is_none() && words.len() >= WORDS_MAX {
                word = UNLISTED;
                place = places.get(word).copied();
            }
            let place = place.unwrap_or_else(|| {
                places.insert(word.to_vec(), words.len());
                words.push(Word::default());
                words.len() - 1
            });
            let own = &mut words[place];
            if own.seq != seq {
                own.write();
                own.seq = seq;
            }
            own.sequels |= 1 << words::sequel(after).unwrap_or(0);
            own.count += 1;
        });
    }

    /// Each row's keys, with spaces between them, and its text.
    pub fn rows(mut self, keys: &mut Keys) -> Vec<(String, String)> {
        let mut spellings: Vec<&[u8]> = vec![&[]; self.words.len()];
        let mut order: Vec<(u64, u64)> = Vec::new();
        #[expect(clippy::iter_over_hash_type, reason = "they are sorted next")]
        for (spelling, place) in &self.places {
            let [of_stem, own] = keys.of_word(spelling);
            spellings[*place] = spelling;
            order.push((u64::from(of_stem) << 32 | u64::from(own), *place as u64));
        }
        order.sort_unstable();
        let (mut rows, mut in_row) = (Vec::<(String, String)>::new(), Vec::new());
        let mut last_stem = None;
        for (both, place) in order {
            let (of_stem, own) = ((both >> 32) as Key, both as Key);
            let room = if last_stem.replace(of_stem) == Some(of_stem) { ROW_BYTES_MAX } else { ROW_BYTES };
            if rows.last().is_none_or(|(_, text)| text.len() >= room) {
                rows.push(Default::default());
                in_row.clear();
            }
            let last = rows.len() - 1;
            let (terms, text) = &mut rows[last];
            for key in [of_stem, own] {
                if !in_row.contains(&key) {
                    in_row.push(key);
                    keys::write(key, spaced(terms));
                }
            }
            let word = &mut self.words[place as usize];
            word.write();
            spaced(text).push_str(std::str::from_utf8(spellings[place as usize]).unwrap_or_default());
            spaced(text).push_str(&word.postings);
        }
        rows
    }
}

impl Word {
    fn write(&mut self) {
        if self.count > 0 {
            numbers::write(
                (self.seq - self.written - 1) * COUNT_MAX + self.count.min(COUNT_MAX) - 1,
                &mut self.postings,
            );
            let listed = if self.sequels.count_ones() <= SEQUELS_LISTED_MAX { self.sequels } else { 0 };
            let digits = members(listed).fold(0, |digits, sequel| digits * SEQUELS_BASE + sequel as u64 + 1);
            numbers::write(digits, &mut self.postings);
            (self.written, self.count, self.sequels) = (self.seq, 0, 0);
        }
    }
}

fn spaced(text: &mut String) -> &mut String {
    if !text.is_empty() {
        text.push(' ');
    }
    text
}
