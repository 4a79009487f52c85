//! The terms that a query is made of.

use super::accents::HANGUL;
use super::finder::{self, NAME_BYTES_MAX};
use super::stem;

/// A set of terms is the bits of a `u64`.
pub const TERMS_MAX: usize = 64;
/// A single character of Han or Hangul is often a word, and more often a part of another.
const SINGLE_WEIGHT: f32 = 0.5;
/// A piece of a name says less than the name.
const PIECE_WEIGHT: f32 = 0.5;
const FRAMING_WEIGHT: f32 = 0.4;

pub struct Term {
    pub kind: TermKind,
    /// In plain form, in small letters, and without the separators of a name.
    pub text: Vec<u8>,
    pub stem: Vec<u8>,
    pub weight: f32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TermKind {
    Word,
    /// A name of several pieces, in any spelling.
    Name,
    /// A few characters of a script without spaces, wherever they stand.
    Characters,
}

pub struct Terms {
    pub list: Vec<Term>,
    /// The words of the query, common ones included. Where there are no spaces, each character counts.
    pub words: usize,
}

impl Terms {
    /// `plain` is in plain form.
    pub fn of(plain: &str) -> Self {
        let (mut found, mut words, mut rest) = (Found::default(), 0, plain);
        while let Some(first) = rest.chars().next() {
            let mut length = first.len_utf8();
            if finder::is_word_byte(rest.as_bytes()[0]) {
                (length, words) = (found.add_name(rest.as_bytes()), words + 1);
            } else if is_unspaced(first) {
                length = rest.find(|own| !is_unspaced(own)).unwrap_or(rest.len());
                words += found.add_characters(&rest[..length]);
            }
            rest = &rest[length..];
        }
        let Found { main, lesser, common } = found;
        let common = if main.is_empty() && lesser.is_empty() { common } else { Vec::new() };
        let mut list: Vec<Term> = Vec::new();
        for term in [main, lesser, common].into_iter().flatten() {
            if list.len() < TERMS_MAX && !list.iter().any(|own| own.stem == term.stem) {
                list.push(term);
            }
        }
        Self { list, words }
    }
}

/// In the order in which they get room.
#[derive(Default)]
struct Found {
    main: Vec<Term>,
    lesser: Vec<Term>,
    /// Used only if there are no others.
    common: Vec<Term>,
}

impl Found {
    /// Adds the word or name that `bytes` begin with, and gives its length.
    fn add_name(&mut self, bytes: &[u8]) -> usize {
        let (mut pieces, mut next, mut end) = (Vec::new(), Some(0), 0);
        while let Some(start) = next {
            end = finder::piece_end(bytes, start);
            pieces.push(bytes[start..end].to_ascii_lowercase());
            next = finder::next_piece(bytes, end);
        }
        let whole = pieces.concat();
        if pieces.len() == 1 {
            let list = if stem::is_common(&whole) { &mut self.common } else { &mut self.main };
            list.push(word(TermKind::Word, whole, 1.0));
            return end;
        }
        // The pieces of a hash or a version mean nothing.
        let least = if whole.iter().any(u8::is_ascii_digit) { 4 } else { 2 };
        let telling = pieces.into_iter().filter(|piece| piece.len() >= least && !stem::is_common(piece));
        self.lesser.extend(telling.map(|piece| word(TermKind::Word, piece, PIECE_WEIGHT)));
        if whole.len() <= NAME_BYTES_MAX {
            self.main.push(word(TermKind::Name, whole, 1.0));
        }
        end
    }

    /// With no dictionary to tell where words end, every two or three characters in a row are a term. Gives their count.
    fn add_characters(&mut self, run: &str) -> usize {
        let mut count = 0;
        for (at, first) in run.char_indices() {
            let term = |length: usize, weight: f32| {
                let text = run.as_bytes()[at..at + length].to_vec();
                Term { kind: TermKind::Characters, stem: text.clone(), text, weight }
            };
            let wanted = characters_per_term(first);
            let (taken, length) = run[at..]
                .chars()
                .take(wanted)
                .fold((0, 0), |(taken, length), own| (taken + 1, length + own.len_utf8()));
            if taken == wanted || at == 0 {
                self.main.push(term(length, 1.0));
            }
            // Korean puts its particles after a word, which may be one syllable.
            let is_han = matches!(first, '\u{3400}'..='\u{9fff}' | '\u{20000}'..);
            if is_han || (at == 0 && HANGUL.contains(&first)) {
                self.lesser.push(term(first.len_utf8(), SINGLE_WEIGHT));
            }
            count += 1;
        }
        count
    }
}

fn word(kind: TermKind, text: Vec<u8>, weight: f32) -> Term {
    let regular = stem::irregular().find(|(form, _)| *form == text).map_or(&text[..], |(_, word)| word);
    let stem = stem::stem(regular);
    Term { kind, weight: if stem::is_framing(&stem) { weight * FRAMING_WEIGHT } else { weight }, stem, text }
}

/// A letter of Thai or Devanagari says less than a character of Han, kana or Hangul.
pub fn characters_per_term(first: char) -> usize {
    if first < '\u{2e80}' { 3 } else { 2 }
}

pub fn is_unspaced(character: char) -> bool {
    let is_stop = matches!(character, '।' | '॥' | '။' | '។');
    // The vowels and tones of the scripts of South Asia are marks, and emoji are words of a kind.
    let is_sign = matches!(character, '\u{900}'..='\u{17ff}' | '\u{1f300}'..='\u{1faff}');
    character.len_utf8() > 2 && !is_stop && (is_sign || character.is_alphanumeric())
}
