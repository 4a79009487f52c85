//! Finds all terms of a query in one pass over a text in plain form.
//!
//! Nearly every place is ruled out by its first three bytes, a block at a time, as in Hyperscan's Teddy. Only the words
//! that remain are stemmed, and each spelling once.

use wide::u8x16;
use xxhash_rust::xxh3::xxh3_64;

use super::plain::within;
use super::stem;
use super::terms::{Term, TermKind};
use crate::json::{BLOCK_BYTES, block};

/// The pieces of a name are joined up to this length.
pub const NAME_BYTES_MAX: usize = 80;
const KNOWN_WORDS: usize = 4096;
const HASH_FACTOR: u64 = 0x517c_c1b7_2722_0a95;

/// Terms, as one bit for each.
pub type TermSet = u64;

/// The places of the bits of `set`.
#[inline(always)]
pub fn members(mut set: TermSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then_some(set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        first
    })
}

#[derive(Clone, Copy)]
pub struct Occurrence {
    pub term: usize,
    pub start: usize,
    pub end: usize,
    /// It only begins like the term.
    pub is_akin: bool,
}

/// The terms that a word is, and those that it only begins like.
#[derive(Clone, Copy, Default)]
pub struct Meaning {
    pub same: TermSet,
    pub akin: TermSet,
}

impl Meaning {
    pub fn is_some(self) -> bool {
        self.same | self.akin != 0
    }
}

/// What a spelling was found to be.
#[derive(Clone, Copy, Default)]
struct Known {
    hash: u64,
    same: TermSet,
    akin: TermSet,
}

pub struct Finder {
    pub terms: Box<[Term]>,
    /// For each of a word's first three bytes, the terms that may have it there.
    openings: Box<[[TermSet; 256]; 3]>,
    /// The same by a byte's low four bits, which a capital shares with its small letter, and with terms in eight groups.
    sieves: [u8x16; 3],
    /// The irregular forms of the terms.
    forms: Vec<(&'static [u8], TermSet)>,
    /// The terms of the kind [`TermKind::Characters`].
    unspaced: TermSet,
    known: Box<[Known]>,
}

impl Finder {
    pub fn new(terms: Vec<Term>) -> Self {
        let (mut openings, mut forms, mut unspaced) = (Box::new([[0; 256]; 3]), Vec::new(), 0);
        let irregular: Vec<_> = stem::irregular().map(|(form, word)| (form, stem::stem(word))).collect();
        for (place, term) in terms.iter().enumerate() {
            let bit = 1 << place;
            allow(&mut openings, &term.stem, bit, term.kind == TermKind::Name);
            unspaced |= if term.kind == TermKind::Characters { bit } else { 0 };
            for (form, _) in irregular.iter().filter(|(_, stem)| *stem == term.stem) {
                allow(&mut openings, form, bit, false);
                forms.push((*form, bit));
            }
        }
        let sieve = |table: &[TermSet; 256]| {
            let mut sieve = [0; BLOCK_BYTES];
            table.iter().enumerate().for_each(|(byte, set)| sieve[byte % BLOCK_BYTES] |= groups(*set));
            u8x16::from_array(sieve)
        };
        let sieves = [sieve(&openings[0]), sieve(&openings[1]), sieve(&openings[2])];
        Self {
            terms: terms.into(),
            openings,
            sieves,
            forms,
            unspaced,
            known: vec![Known::default(); KNOWN_WORDS].into(),
        }
    }

    /// Gives `found` each occurrence, in order. It answers whether it wants more of that term.
    pub fn find(&mut self, bytes: &[u8], found: &mut dyn FnMut(Occurrence) -> bool) {
        let (mut wanted, mut at) = (((1_u128 << self.terms.len()) - 1) as TermSet, 0);
        let ([mut first, second, third], low_bits) = (self.sieves, u8x16::splat(15));
        while at < bytes.len() {
            let passing = first.shuffle(block(bytes, at) & low_bits)
                & second.shuffle(block(bytes, at + 1) & low_bits)
                & third.shuffle(block(bytes, at + 2) & low_bits);
            let mut places = passing.simd_eq(u8x16::splat(0)).to_bitmask() ^ 0xffff;
            while places != 0 {
                let start = at + places.trailing_zeros() as usize;
                places &= places - 1;
                let [one, two, three] = &*self.openings;
                let possible = one[byte_at(bytes, start) as usize]
                    & two[byte_at(bytes, start + 1) as usize]
                    & three[byte_at(bytes, start + 2) as usize]
                    & wanted;
                if possible != 0 && begins_piece(bytes, start) {
                    wanted &= !self.look_at(bytes, start, possible, found);
                    first &= u8x16::splat(groups(wanted));
                }
            }
            at += BLOCK_BYTES;
        }
    }

    /// The same rules, for one word that has been cut out of its text.
    #[inline(always)]
    pub fn meaning(&mut self, word: &[u8]) -> Meaning {
        let [one, two, three] = &*self.openings;
        match one[byte_at(word, 0) as usize] & two[byte_at(word, 1) as usize] & three[byte_at(word, 2) as usize] {
            0 => Meaning::default(),
            possible => self.meaning_among(word, possible),
        }
    }

    fn meaning_among(&mut self, word: &[u8], possible: TermSet) -> Meaning {
        if possible & self.unspaced != 0 {
            let same = members(possible).filter(|term| self.terms[*term].text == word).map(|term| 1 << term).sum();
            return Meaning { same, akin: 0 };
        }
        let hash = xxh3_64(word);
        let slot = hash as usize % KNOWN_WORDS;
        if self.known[slot].hash != hash {
            self.known[slot] = self.judge(word, hash);
        }
        let Known { same, akin, .. } = self.known[slot];
        Meaning { same: same & possible, akin: akin & !same & possible }
    }

    /// Each term as it was written, its stem, and its irregular forms.
    pub fn spellings(&self) -> impl Iterator<Item = &[u8]> {
        let regular = self.terms.iter().flat_map(|term| [&term.text[..], &term.stem]);
        regular.chain(self.forms.iter().map(|(form, _)| *form))
    }

    /// Gives the terms of which no more are wanted.
    fn look_at(
        &mut self,
        bytes: &[u8],
        start: usize,
        mut possible: TermSet,
        found: &mut dyn FnMut(Occurrence) -> bool,
    ) -> TermSet {
        let mut enough = 0;
        if possible & self.unspaced != 0 {
            while possible != 0 {
                let term = possible.trailing_zeros() as usize;
                possible &= possible - 1;
                let (text, mut same): (&[u8], _) = (&self.terms[term].text, 0);
                while same < text.len() && text[same] == byte_at(bytes, start + same) {
                    same += 1;
                }
                if same == text.len() && !found(Occurrence { term, start, end: start + same, is_akin: false }) {
                    enough |= 1 << term;
                }
            }
            return enough;
        }
        // The first piece of a name is tried, then the first two as one word, and so on.
        let (mut hash, mut length, mut next) = (0_u64, 0, Some(start));
        while let Some(mut at) = next {
            let end = piece_end(bytes, at);
            length += end - at;
            while at < end {
                let eight = match bytes[at..].first_chunk() {
                    Some(eight) => u64::from_le_bytes(*eight),
                    None => bytes[at..].iter().rfold(0, |all, byte| all << 8 | u64::from(*byte)),
                };
                let surplus = (at + 8).saturating_sub(end);
                hash = (hash.rotate_left(29) ^ eight << (8 * surplus) >> (8 * surplus)).wrapping_mul(HASH_FACTOR);
                at += 8;
            }
            let slot = (hash >> (64 - KNOWN_WORDS.ilog2())) as usize;
            if self.known[slot].hash != hash {
                self.known[slot] = self.judge(&bytes[start..end], hash);
            }
            let Known { same, akin, .. } = self.known[slot];
            let mut matching = (same | akin) & possible;
            possible &= !matching;
            while matching != 0 {
                let term = matching.trailing_zeros() as usize;
                matching &= matching - 1;
                if !found(Occurrence { term, start, end, is_akin: same >> term & 1 == 0 }) {
                    enough |= 1 << term;
                }
            }
            next = if possible != 0 && length < NAME_BYTES_MAX { next_piece(bytes, end) } else { None };
        }
        enough
    }

    fn judge(&self, spelling: &[u8], hash: u64) -> Known {
        let mut word = spelling.to_ascii_lowercase();
        word.retain(|byte| !is_separator(*byte));
        let (stem, mut known) = (stem::stem(&word), Known { hash, same: 0, akin: 0 });
        for (place, term) in self.terms.iter().enumerate() {
            known.same |= TermSet::from(term.stem == stem) << place;
            known.akin |= TermSet::from(term.kind == TermKind::Word && stem::are_akin(&term.text, &word)) << place;
        }
        self.forms.iter().filter(|(form, _)| *form == word).for_each(|(_, bit)| known.same |= bit);
        known
    }
}

/// Lets words pass that begin like `stem`.
fn allow(openings: &mut [[TermSet; 256]; 3], stem: &[u8], bit: TermSet, is_name: bool) {
    for (place, table) in openings.iter_mut().enumerate() {
        match stem.get(place) {
            // The last letter of `try` is not that of `tried`.
            None | Some(b'y') if place + 1 >= stem.len() && place > 0 => table.iter_mut().for_each(|set| *set |= bit),
            None => {}
            Some(byte) => [*byte, byte.to_ascii_uppercase()].iter().for_each(|byte| table[*byte as usize] |= bit),
        }
        if is_name && place > 0 {
            [b'_', b'-'].iter().for_each(|byte| table[*byte as usize] |= bit);
        }
    }
    // After a separator in the second place, the second letter stands in the third.
    if let (true, Some(byte)) = (is_name, stem.get(1)) {
        [*byte, byte.to_ascii_uppercase()].iter().for_each(|byte| openings[2][*byte as usize] |= bit);
    }
}

/// A bit for each group that has one of the terms.
#[inline(always)]
fn groups(mut set: TermSet) -> u8 {
    set |= set >> 32;
    set |= set >> 16;
    (set | set >> 8) as u8
}

/// Whether the character at `at` is the first of a word or of a piece of a name, or is of a script without spaces.
pub fn begins_piece(bytes: &[u8], at: usize) -> bool {
    let (earlier, last) = (byte_at(bytes, at.wrapping_sub(2)), byte_at(bytes, at.wrapping_sub(1)));
    match (byte_at(bytes, at), earlier, last) {
        (0xe0.., ..) => true,
        (b'0'..=b'9', ..) => !last.is_ascii_digit(),
        (b'A'..=b'Z', ..) => !last.is_ascii_uppercase() || byte_at(bytes, at + 1).is_ascii_lowercase(),
        // In raw JSON a word may follow `\n`, and in a terminal's output `[31m`.
        (_, b'\\', b'n' | b't' | b'r' | b'f' | b'b') | (_, b'0'..=b'9', b'm') => true,
        (_, 0xc0..=0xdf, _) | (.., b'a'..=b'z' | b'A'..=b'Z') => false,
        _ => true,
    }
}

/// A space past the end.
#[inline(always)]
pub fn byte_at(bytes: &[u8], at: usize) -> u8 {
    if at < bytes.len() { bytes[at] } else { b' ' }
}

/// Whether a character that begins with `byte` belongs to a word.
#[inline(always)]
pub fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | 0xc0..=0xdf)
}

#[inline(always)]
fn is_separator(byte: u8) -> bool {
    matches!(byte, b'_' | b'-')
}

/// The end of the piece at `start`. Those of `parseHTTPHeader2` are `parse`, `HTTP`, `Header` and `2`.
pub fn piece_end(bytes: &[u8], start: usize) -> usize {
    // Most are a few small letters, of which the first may be a capital.
    let length = (within(block(bytes, start), b'a', b'z') | 1).trailing_ones() as usize;
    if length > 1 && length < BLOCK_BYTES && bytes[start] >= b'A' && byte_at(bytes, start + length) < 0xc0 {
        return start + length;
    }
    let mut at = start;
    while byte_at(bytes, at).is_ascii_digit() {
        at += 1;
    }
    if at > start {
        return at;
    }
    while byte_at(bytes, at).is_ascii_uppercase() {
        at += 1;
    }
    // `URLs` is one piece.
    let is_plural = byte_at(bytes, at) == b's' && !byte_at(bytes, at + 1).is_ascii_lowercase();
    if at > start + 1 && byte_at(bytes, at).is_ascii_lowercase() && !is_plural {
        return at - 1;
    }
    loop {
        match byte_at(bytes, at) {
            b'a'..=b'z' => at += 1,
            0xc0..=0xdf => at += 2,
            _ => return at,
        }
    }
}

/// Where the name goes on after a piece that ends at `end`.
pub fn next_piece(bytes: &[u8], end: usize) -> Option<usize> {
    let start = end + usize::from(is_separator(byte_at(bytes, end)));
    is_word_byte(byte_at(bytes, start)).then_some(start)
}
