//! Literal matching, whatever the case and however accents are written: a quick test on a record's raw bytes, then an
//! exact one on its text.

use std::ops::{Range, RangeInclusive};

use casefold::simple_fold_char;
use wide::u8x16;

use super::accents::{self, HANGUL};
use crate::json::{BLOCK_BYTES, block};

/// Blocks in which no character has a case: from Hebrew to Myanmar, CJK and Yi, Hangul, and emoji.
const CASELESS: [RangeInclusive<char>; 4] =
    ['\u{590}'..='\u{109f}', '\u{2e80}'..='\u{a63f}', '\u{ac00}'..='\u{d7ff}', '\u{1f000}'..='\u{10ffff}'];
/// The bit in which an ASCII letter's two cases differ.
const CASE_BIT: u8 = 0x20;
/// Any part of a phrase will do for a prefilter, and a short one bounds the cost of each near miss.
const NEEDLE_BYTES_MAX: usize = 64;
/// The first byte of every jamo, which is what Hangul syllables are taken apart into.
const JAMO_LEAD: u8 = 0xe1;

/// What a text must hold.
pub struct Phrase {
    folded: String,
    /// With each mark joined to its base.
    joined: String,
    prefilter: Prefilter,
    is_loose: bool,
}

/// What the raw JSON of a matching record must contain, however its writer chose to escape it.
enum Prefilter {
    /// ASCII that no encoder escapes, in either case.
    Plain(Vec<u8>),
    /// One of these: characters that have no case, or a sign that they are written in another way.
    Caseless(Vec<Vec<u8>>),
    NotAscii,
    Nothing,
}

impl Phrase {
    pub fn new(text: &str) -> Self {
        let joined = fold_and_join(text, usize::MAX, false).0;
        let longest_run = |belongs: fn(char) -> bool| {
            joined.split(move |character| !belongs(character)).max_by_key(|run| run.len()).unwrap_or_default()
        };
        let plain = longest_run(|character| character.is_ascii_alphanumeric() || " _-.,:;".contains(character));
        let caseless = longest_run(is_caseless);
        let prefilter = if caseless.len() > plain.len() {
            Prefilter::Caseless(signs_of(caseless))
        } else if plain.len() < 3 && !joined.is_ascii() {
            Prefilter::NotAscii
        } else if plain.is_empty() {
            Prefilter::Nothing
        } else {
            Prefilter::Plain(needle(plain))
        };
        Self { folded: fold(text), joined, prefilter, is_loose: false }
    }

    /// For it, any run of white space is one space, and either apostrophe is the other.
    pub fn loose(text: &str) -> Self {
        let joined = fold_and_join(text, usize::MAX, true).0;
        Self { folded: fold(text), is_loose: joined.contains([' ', '\'']), joined, prefilter: Prefilter::Nothing }
    }

    /// False only if the record cannot match.
    pub fn may_match(&self, record: &str) -> bool {
        match &self.prefilter {
            Prefilter::Plain(needle) => contains(record.as_bytes(), needle),
            Prefilter::Caseless(signs) => signs.iter().any(|sign| contains(record.as_bytes(), sign)),
            Prefilter::NotAscii => !record.is_ascii() || memchr::memmem::find(record.as_bytes(), b"\\u").is_some(),
            Prefilter::Nothing => true,
        }
    }

    /// The bytes of `text` that match.
    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        let folded = fold(text);
        if let Some(at) = folded.find(&self.folded) {
            // Folding keeps the count of characters, though not of bytes.
            let offset = folded[..at].chars().count();
            let byte_at = |chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
            return Some(byte_at(offset)..byte_at(offset + self.folded.chars().count()));
        }
        let has_one_spelling =
            || self.joined.is_ascii() || (self.joined == self.folded && !text.contains(accents::may_be_mark));
        if !self.is_loose && has_one_spelling() {
            return None;
        }
        let at = fold_and_join(text, usize::MAX, self.is_loose).0.find(&self.joined)?;
        let start = fold_and_join(text, at, self.is_loose).1;
        Some(start..start + fold_and_join(&text[start..], self.joined.len(), self.is_loose).1)
    }
}

fn is_caseless(character: char) -> bool {
    CASELESS.iter().any(|block| block.contains(&character))
}

fn needle(run: &str) -> Vec<u8> {
    run.bytes().take(NEEDLE_BYTES_MAX).collect()
}

/// The run itself, an escape, and the marks that its characters may be written with.
fn signs_of(run: &str) -> Vec<Vec<u8>> {
    let mut signs = vec![needle(run), b"\\u".to_vec()];
    for character in run.chars() {
        let mark = accents::split(character).map(|(_, mark)| mark.to_string().into_bytes());
        let sign = if HANGUL.contains(&character) { Some(vec![JAMO_LEAD]) } else { mark };
        signs.extend(sign.filter(|sign| !signs.contains(sign)));
    }
    signs
}

/// Whether `bytes` hold `needle`, ASCII case aside.
pub fn contains(bytes: &[u8], needle: &[u8]) -> bool {
    position(bytes, needle).is_some()
}

/// Where `bytes` first hold `needle`, which is not empty. Three of its bytes are looked for in a block at a time.
pub fn position(bytes: &[u8], needle: &[u8]) -> Option<usize> {
    let (middle, last) = (needle.len() / 2, needle.len() - 1);
    let case_bits = u8x16::splat(CASE_BIT);
    let probe = |at: usize| u8x16::splat(needle[at] | CASE_BIT);
    let probes = [probe(0), probe(middle), probe(last)];
    let mut at = 0;
    while at + last < bytes.len() {
        let found = (block(bytes, at) | case_bits).simd_eq(probes[0])
            & (block(bytes, at + middle) | case_bits).simd_eq(probes[1])
            & (block(bytes, at + last) | case_bits).simd_eq(probes[2]);
        let mut places = found.to_bitmask();
        while places != 0 {
            let start = at + places.trailing_zeros() as usize;
            if bytes.get(start..=start + last).is_some_and(|found| found.eq_ignore_ascii_case(needle)) {
                return Some(start);
            }
            places &= places - 1;
        }
        at += BLOCK_BYTES;
    }
    None
}

fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().map(fold_char).collect() }
}

fn fold_char(own: char) -> char {
    // The prefilter relies on ASCII matching nothing but ASCII.
    Some(simple_fold_char(own)).filter(|folded| folded.is_ascii() == own.is_ascii()).unwrap_or(own)
}

/// Stops before the first letter that would begin at or after `bytes`. Also gives how much of `text` it took.
fn fold_and_join(text: &str, bytes: usize, is_loose: bool) -> (String, usize) {
    let mut out = String::new();
    for (at, character) in text.char_indices() {
        let character = match character {
            '’' if is_loose => '\'',
            _ if !(is_loose && character.is_whitespace()) => character,
            _ if out.ends_with(' ') => continue,
            _ => ' ',
        };
        let base = out.chars().next_back().filter(|_| accents::may_be_mark(character));
        let whole = base.and_then(|base| accents::join(base, character));
        if whole.is_some() {
            out.pop();
        } else if out.len() >= bytes {
            return (out, at);
        }
        out.push(fold_char(whole.unwrap_or(character)));
    }
    (out, text.len())
}

#[test]
fn no_character_folds_into_or_out_of_a_caseless_block() {
    let has_caseless = |text: &str| text.chars().any(is_caseless);
    for text in ('\0'..='\u{20000}').map(String::from) {
        let folded = fold(&text);
        assert!(folded == text || !(has_caseless(&text) || has_caseless(&folded)), "{text}");
    }
}

#[test]
fn the_prefilter_finds_a_needle_at_any_place_and_in_any_case() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = |length: std::ops::Range<usize>| -> String {
        (0..random.usize(length)).map(|_| random.choice(['a', 'A', 'b', ' ', '\0', '漢']).unwrap()).collect()
    };
    for _ in 0..20_000 {
        let (record, phrase) = (text(0..70), text(1..5));
        let expected = record.to_lowercase().contains(&phrase.to_lowercase());
        assert_eq!(contains(record.as_bytes(), phrase.as_bytes()), expected, "{phrase:?} in {record:?}");
    }
}
