//! Case-insensitive matching: a quick test on a record's raw bytes, then an exact one on its text.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use casefold::simple_fold_char;
use memchr::memmem::Finder;
use wide::u8x16;

use crate::compaction::text;

const BEFORE_BYTES: usize = 80;
const AFTER_BYTES: usize = 160;
/// Blocks in which no character has a case: from Hebrew to Myanmar, CJK and Yi, Hangul, and emoji.
const CASELESS: [RangeInclusive<char>; 4] =
    ['\u{590}'..='\u{109f}', '\u{2e80}'..='\u{a63f}', '\u{ac00}'..='\u{d7ff}', '\u{1f000}'..='\u{10ffff}'];
/// The bit in which an ASCII letter's two cases differ.
const CASE_BIT: u8 = 0x20;

/// One or more phrases, all of which a text must hold.
pub struct Query {
    phrases: Vec<String>,
    sieve: Sieve,
    scratch: RefCell<Vec<u8>>,
}

/// What the raw JSON of a matching record must contain, however its writer chose to escape it.
enum Sieve {
    /// ASCII that no encoder escapes, with the case bit set on every byte.
    Plain(Finder<'static>),
    /// Characters that have no case, unless they are written as `\u` escapes.
    Caseless(Finder<'static>),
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
            let mut longest = "";
            for phrase in &phrases {
                for run in phrase.split(|character| !belongs(character)) {
                    longest = if run.len() >= longest.len() { run } else { longest };
                }
            }
            longest
        };
        let plain = longest_run(|character| character.is_ascii_alphanumeric() || " _-.,:;".contains(character));
        let caseless = longest_run(|it| CASELESS.iter().any(|block| block.contains(&it)));
        let sieve = if caseless.len() > plain.len() {
            Sieve::Caseless(Finder::new(caseless).into_owned())
        } else if plain.len() < 3 && phrases.iter().any(|phrase| !phrase.is_ascii()) {
            Sieve::NotAscii
        } else if plain.is_empty() {
            Sieve::Nothing
        } else {
            Sieve::Plain(Finder::new(&plain.bytes().map(|byte| byte | CASE_BIT).collect::<Vec<_>>()).into_owned())
        };
        Self { phrases, sieve, scratch: RefCell::default() }
    }

    /// False only if the record cannot match.
    pub fn may_match(&self, record: &str) -> bool {
        let has_escapes = || memchr::memmem::find(record.as_bytes(), b"\\u").is_some();
        match &self.sieve {
            Sieve::Plain(finder) => {
                let scratch = &mut *self.scratch.borrow_mut();
                scratch.clear();
                scratch.extend_from_slice(record.as_bytes());
                set_case_bits(scratch);
                finder.find(scratch).is_some()
            }
            Sieve::Caseless(finder) => finder.find(record.as_bytes()).is_some() || has_escapes(),
            Sieve::NotAscii => !record.is_ascii() || has_escapes(),
            Sieve::Nothing => true,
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

/// Code that is compiled for size is not vectorised unless it says so.
fn set_case_bits(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(16), 0);
    let bits = u8x16::splat(CASE_BIT);
    for chunk in bytes.as_chunks_mut().0 {
        *chunk = (u8x16::from_array(*chunk) | bits).to_array();
    }
}

fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // The sieve relies on ASCII matching nothing but ASCII.
    let fold = |own: char| Some(simple_fold_char(own)).filter(|it| it.is_ascii() == own.is_ascii()).unwrap_or(own);
    text.chars().map(fold).collect()
}

#[test]
fn no_character_folds_into_or_out_of_a_caseless_block() {
    let is_caseless = |text: &str| text.chars().any(|it| CASELESS.iter().any(|block| block.contains(&it)));
    for text in ('\0'..='\u{20000}').map(String::from) {
        let folded = fold(&text);
        assert!(folded == text || !(is_caseless(&text) || is_caseless(&folded)), "{text}");
    }
}
