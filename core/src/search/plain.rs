//! Text in the form that words are looked for in: with no accents, no `\u` escapes, and no capitals outside ASCII.
//!
//! In this form the first byte of a character tells its class. ASCII is itself, and keeps the capitals that divide a
//! name. Two bytes are a letter of a script with spaces. More are a symbol, or of a script that is searched in pieces.

use casefold::simple_fold_char;
use wide::u8x16;

use super::accents;
use super::finder::byte_at;
use crate::json::{BLOCK_BYTES, block, escaped_char, places};

/// Where the symbols of two bytes are moved, so that they are not taken for letters.
const PRIVATE_USE: u32 = 0xe000;
/// From a full-width letter or digit to its ASCII.
const FULL_WIDTH_SHIFT: u32 = 0xfee0;
const SEEN_CHARACTERS: usize = 512;
const DROPPED: char = '\0';

pub struct Simplifier {
    /// The characters last seen, and what became of them.
    seen: Box<[(char, char)]>,
    out: String,
}

impl Simplifier {
    pub fn new() -> Self {
        Self { seen: vec![(DROPPED, DROPPED); SEEN_CHARACTERS].into(), out: String::new() }
    }

    /// `text` may be raw JSON.
    pub fn plain<'a>(&'a mut self, text: &'a str) -> &'a str {
        let copied = self.write(text, usize::MAX);
        if copied == 0 {
            return text;
        }
        self.out.push_str(&text[copied..]);
        &self.out
    }

    /// The place in `text` of the byte `at` of its plain form.
    pub fn origin(&mut self, text: &str, at: usize) -> usize {
        let copied = self.write(text, at);
        text.floor_char_boundary(copied + at.saturating_sub(self.out.len()))
    }

    /// Writes up to the last change that begins before the byte `end` of the plain form, and gives how much that took.
    fn write(&mut self, text: &str, end: usize) -> usize {
        self.out.clear();
        let (mut copied, mut next) = (0, 0);
        while let Some(at) = self.next_to_look_at(text.as_bytes(), next) {
            let Some(own) = text[at..].chars().next() else { break };
            let (escaped, length) = if own == '\\' { unescaped(text, at) } else { (Some(own), own.len_utf8()) };
            let Some(character) = escaped else {
                next = at + 1;
                continue;
            };
            next = at + length;
            let seen = &mut self.seen[character as usize % SEEN_CHARACTERS];
            if seen.0 != character {
                *seen = (character, simplify(character));
            }
            let simple = seen.1;
            let may_join = accents::may_be_mark(simple);
            if simple == own && !may_join && own != '\\' {
                continue;
            }
            if self.out.len() + (at - copied) >= end && !may_join && simple != DROPPED {
                break;
            }
            // The arguments of a call may be JSON within a string, where an escape has two backslashes.
            let before = if own == '\\' { text[copied..at].trim_end_matches('\\') } else { &text[copied..at] };
            if self.out.len() + before.len() > end {
                break;
            }
            self.out.push_str(before);
            copied = next;
            let base = if may_join { self.out.chars().next_back() } else { None };
            if let Some(whole) = base.and_then(|base| accents::join(base, simple)) {
                self.out.pop();
                self.out.push(whole);
            } else if simple != DROPPED {
                self.out.push(simple);
            }
        }
        copied
    }

    /// The next `\u`, or character that may change. Most of Han and Hangul are known not to by their first byte.
    fn next_to_look_at(&self, bytes: &[u8], mut at: usize) -> Option<usize> {
        while at < bytes.len() {
            let own = block(bytes, at);
            let mut found = places(own, b'\\') & places(block(bytes, at + 1), b'u');
            if own.to_bitmask() != 0 {
                found |= within(own, 0xc0, 0xff) & !within(own, 0xe4, 0xe9) & !within(own, 0xeb, 0xed);
            }
            while found != 0 {
                let start = at + found.trailing_zeros() as usize;
                if !self.is_known_to_stay(byte_at(bytes, start), byte_at(bytes, start + 1)) {
                    return Some(start);
                }
                found &= found - 1;
            }
            at += BLOCK_BYTES;
        }
        None
    }

    /// True for most of a text in Cyrillic, Greek or Arabic letters, which then need not be decoded.
    #[inline(always)]
    fn is_known_to_stay(&self, first: u8, second: u8) -> bool {
        let code = usize::from(first & 0x1f) << 6 | usize::from(second & 0x3f);
        let (seen, simple) = self.seen[code % SEEN_CHARACTERS];
        matches!(first, 0xc0..=0xdf) && seen as usize == code && simple == seen
    }
}

/// The character of the `\u` escape at `at`, and its length. Within a string, a pair's second half has two backslashes.
fn unescaped(text: &str, at: usize) -> (Option<char>, usize) {
    match (escaped_char(text, at), text.get(at..at + 13)) {
        ((None, _), Some(pair)) if pair.as_bytes()[6..8] == *br"\\" => {
            (escaped_char(&[&pair[..6], &pair[7..]].concat(), 0).0, pair.len())
        }
        (single, _) => single,
    }
}

/// A bit for each byte of the block from `first` to `last`.
#[inline(always)]
pub fn within(block: u8x16, first: u8, last: u8) -> u32 {
    (block - u8x16::splat(first)).saturating_sub(u8x16::splat(last - first)).simd_eq(u8x16::splat(0)).to_bitmask()
}

fn simplify(character: char) -> char {
    let shifted = |code: u32| char::from_u32(code).unwrap_or(character);
    match character {
        '\0'..='\u{7f}' => return character,
        // Accents, the points of Hebrew and the vowels of Arabic.
        '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{5bf}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' => {
            return DROPPED;
        }
        '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' => return shifted(character as u32 - FULL_WIDTH_SHIFT),
        '\u{80}'..='\u{7ff}' if !character.is_alphanumeric() => return shifted(PRIVATE_USE + character as u32),
        _ => {}
    }
    let small = simple_fold_char(character);
    let mut letter = small;
    // The marks of longer encodings, as in kana, make another letter.
    while let Some((base, '\0'..='\u{7ff}')) = accents::split(letter) {
        letter = base;
    }
    letter = match letter {
        'ı' => 'i',
        'ł' => 'l',
        'đ' => 'd',
        'ø' => 'o',
        other => other,
    };
    if small == character { letter } else { letter.to_ascii_uppercase() }
}
