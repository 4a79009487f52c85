//! The terms that a database's own index holds.
//!
//! They are short hashes, so no database reads one as an operator or cuts it in a way of its own, and no word of a text
//! reaches the parts of an index that are hard to erase. Each tenant has its own, so none slows another's search.

use xxhash_rust::xxh3::xxh3_64;

use super::UNLISTED;
use crate::search::query::Query;
use crate::search::stem;

const KEY_CHARACTERS: u32 = 6;
const KNOWN_WORDS: usize = 1 << 15;

pub type Key = u32;

pub struct Keys {
    tenant: u64,
    /// The hashes of the words last seen, with the keys of their stems and their own. Stemming is slow.
    known: Vec<(u64, [Key; 2])>,
}

impl Keys {
    pub fn new(tenant: Option<&str>) -> Self {
        Self { tenant: xxh3_64(tenant.unwrap_or_default().as_bytes()), known: Vec::new() }
    }

    /// Any word that matches a term of `query` has one of these.
    pub fn of_query(&self, query: &Query) -> Vec<String> {
        let mut keys = Vec::new();
        for word in query.finder.spellings().chain([UNLISTED]) {
            let mut key = String::new();
            write(self.of_beginning(word), &mut key);
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }

    /// That of its stem, and its own.
    pub(super) fn of_word(&mut self, word: &[u8]) -> [Key; 2] {
        self.known.resize(KNOWN_WORDS, (0, [0; 2]));
        let hash = xxh3_64(word);
        let slot = hash as usize % KNOWN_WORDS;
        if self.known[slot].0 != hash {
            let mut word = word.to_vec();
            word.retain(|byte| !matches!(byte, b'_' | b'-'));
            self.known[slot] = (hash, [self.of_beginning(&stem::stem(&word)), self.of_beginning(&word)]);
        }
        self.known[slot].1
    }

    fn of_beginning(&self, word: &[u8]) -> Key {
        ((xxh3_64(stem::shared_beginning(word)) ^ self.tenant) >> (64 - 5 * KEY_CHARACTERS)) as Key
    }
}

pub fn write(key: Key, out: &mut String) {
    for place in 0..KEY_CHARACTERS {
        out.push(char::from(b"0123456789abcdefghjkmnpqrstvwxyz"[(key >> (5 * place)) as usize & 31]));
    }
}
