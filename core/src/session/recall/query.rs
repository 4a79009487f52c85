//! Case-insensitive matching: a quick test on a record's raw bytes, then an exact one on its text.

use std::ops::RangeInclusive;

use casefold::simple_fold_char;
use wide::u8x16;

use crate::json::{BLOCK_BYTES, block};
use crate::request::compaction::text;

const BEFORE_BYTES: usize = 80;
const AFTER_BYTES: usize = 160;
/// Blocks in which no character has a case: from Hebrew to Myanmar, CJK and Yi, Hangul, and emoji.
const CASELESS: [RangeInclusive<char>; 4] =
    ['\u{590}'..='\u{109f}', '\u{2e80}'..='\u{a63f}', '\u{ac00}'..='\u{d7ff}', '\u{1f000}'..='\u{10ffff}'];
/// The bit in which an ASCII letter's two cases differ.
const CASE_BIT: u8 = 0x20;
/// Any part of a phrase will do for a prefilter, and a short one bounds the cost of each near miss.
const NEEDLE_BYTES_MAX: usize = 64;

/// One or more phrases, all of which a text must hold.
pub struct Query {
    phrases: Vec<String>,
    prefilter: Prefilter,
}

/// What the raw JSON of a matching record must contain, however its writer chose to escape it.
enum Prefilter {
    /// ASCII that no encoder escapes, in either case.
    Plain(Vec<u8>),
    /// Characters that have no case, unless they are written as `\u` escapes.
    Caseless(Vec<u8>),
    NotAscii,
    Nothing,
}

impl Query {
    pub fn phrase(text: &str) -> Self {
        Self::of(vec![fold(text)])
    }

    pub fn words(text: &str) -> Self {
        Self::of(text.split_whitespace().map(fold).collect())
    }

    fn of(phrases: Vec<String>) -> Self {
        let longest_run = |belongs: fn(char) -> bool| {
            let runs = phrases.iter().flat_map(|phrase| phrase.split(move |character| !belongs(character)));
            runs.max_by_key(|run| run.len()).unwrap_or_default()
        };
        let plain = longest_run(|character| character.is_ascii_alphanumeric() || " _-.,:;".contains(character));
        let caseless = longest_run(is_caseless);
        let prefilter = if caseless.len() > plain.len() {
            Prefilter::Caseless(needle(caseless))
        } else if plain.len() < 3 && phrases.iter().any(|phrase| !phrase.is_ascii()) {
            Prefilter::NotAscii
        } else if plain.is_empty() {
            Prefilter::Nothing
        } else {
            Prefilter::Plain(needle(plain))
        };
        Self { phrases, prefilter }
    }

    /// False only if the record cannot match.
    pub fn may_match(&self, record: &str) -> bool {
        let has_escapes = || memchr::memmem::find(record.as_bytes(), b"\\u").is_some();
        match &self.prefilter {
            Prefilter::Plain(needle) => contains(record.as_bytes(), needle),
            Prefilter::Caseless(needle) => contains(record.as_bytes(), needle) || has_escapes(),
            Prefilter::NotAscii => !record.is_ascii() || has_escapes(),
            Prefilter::Nothing => true,
        }
    }

    /// If `text` matches: where the first phrase begins, in characters, and one line around it.
    pub fn find(&self, text: &str) -> Option<(usize, String)> {
        let folded = fold(text);
        let (first, others) = self.phrases.split_first()?;
        let at = folded.find(first).filter(|_| others.iter().all(|phrase| folded.contains(phrase)))?;
        // Folding keeps the count of characters, though not of bytes.
        let offset = folded[..at].chars().count();
        let byte_at = |chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
        let (start, end) = (byte_at(offset), byte_at(offset + first.chars().count()));
        let from = text.ceil_char_boundary(start.saturating_sub(BEFORE_BYTES));
        let to = text.floor_char_boundary(end + AFTER_BYTES);
        let line = text::single_spaced(&text::drop_controls(&text[from..to]));
        let ellipsis = |is_cut: bool| if is_cut { "…" } else { "" };
        Some((offset, format!("{}{line}{}", ellipsis(from > 0), ellipsis(to < text.len()))))
    }
}

fn is_caseless(character: char) -> bool {
    CASELESS.iter().any(|block| block.contains(&character))
}

fn needle(run: &str) -> Vec<u8> {
    run.bytes().take(NEEDLE_BYTES_MAX).collect()
}

/// Whether `bytes` hold `needle`, ASCII case aside. Three of its bytes are looked for in a block of places at a time.
fn contains(bytes: &[u8], needle: &[u8]) -> bool {
    let (middle, last) = (needle.len() / 2, needle.len() - 1);
    let case_bits = u8x16::splat(CASE_BIT);
    let probes = [needle[0], needle[middle], needle[last]].map(|byte| u8x16::splat(byte | CASE_BIT));
    let mut at = 0;
    while at + last < bytes.len() {
        let found = (block(bytes, at) | case_bits).simd_eq(probes[0])
            & (block(bytes, at + middle) | case_bits).simd_eq(probes[1])
            & (block(bytes, at + last) | case_bits).simd_eq(probes[2]);
        let mut places = found.to_bitmask();
        while places != 0 {
            let start = at + places.trailing_zeros() as usize;
            if bytes.get(start..=start + last).is_some_and(|found| found.eq_ignore_ascii_case(needle)) {
                return true;
            }
            places &= places - 1;
        }
        at += BLOCK_BYTES;
    }
    false
}

fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // The prefilter relies on ASCII matching nothing but ASCII.
    let fold =
        |own: char| Some(simple_fold_char(own)).filter(|folded| folded.is_ascii() == own.is_ascii()).unwrap_or(own);
    text.chars().map(fold).collect()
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
