//! Letters that are written either as one character, or as a base and a mark.

mod table;

use std::ops::RangeInclusive;

use self::table::{BASES, MARKS, WHOLES};

pub const HANGUL: RangeInclusive<char> = '\u{ac00}'..='\u{d7a3}';
const INITIALS: RangeInclusive<char> = '\u{1100}'..='\u{1112}';
const VOWELS: RangeInclusive<char> = '\u{1161}'..='\u{1175}';
const FINALS: RangeInclusive<char> = '\u{11a8}'..='\u{11c2}';
const VOWEL_COUNT: u32 = 21;
/// A syllable may also have none.
const FINAL_COUNT: u32 = 28;

/// False if `character` joins no base. It is quick, and true for some that join none.
pub fn may_be_mark(character: char) -> bool {
    matches!(character as u32, 0x300..=0x345 | 0x5b4..=0x5c2 | 0x653..=0x655 | 0x1161..=0x11c2 | 0x3099 | 0x309a)
        || (matches!(character as u32, 0x900..=0x1b35) && MARKS.contains(&(character as u16)))
}

/// The one character for a small `base` and `mark`.
pub fn join(base: char, mark: char) -> Option<char> {
    let place =
        |range: RangeInclusive<char>, own: char| range.contains(&own).then(|| own as u32 - *range.start() as u32);
    if let (Some(initial), Some(vowel)) = (place(INITIALS, base), place(VOWELS, mark)) {
        return char::from_u32(*HANGUL.start() as u32 + (initial * VOWEL_COUNT + vowel) * FINAL_COUNT);
    }
    if let (Some(syllable), Some(last)) = (place(HANGUL, base), place(FINALS, mark)) {
        return char::from_u32(base as u32 + last + 1).filter(|_| syllable % FINAL_COUNT == 0);
    }
    let row =
        (0..BASES.len()).find(|&row| u32::from(BASES[row]) == base as u32 && u32::from(MARKS[row]) == mark as u32);
    char::from_u32(WHOLES[row?].into())
}

/// The base and the mark of a small letter, unless it is Hangul.
pub fn split(whole: char) -> Option<(char, char)> {
    let row = WHOLES.binary_search(&u16::try_from(whole).ok()?).ok()?;
    char::from_u32(BASES[row].into()).zip(char::from_u32(MARKS[row].into()))
}

#[test]
fn every_row_joins_and_splits() {
    let letter = |unit: u16| char::from_u32(unit.into()).unwrap();
    for row in 0..WHOLES.len() {
        let [whole, base, mark] = [WHOLES[row], BASES[row], MARKS[row]].map(letter);
        assert!(may_be_mark(mark), "{mark:?}");
        assert_eq!(join(base, mark), Some(whole));
        assert_eq!(split(whole).and_then(|(base, mark)| join(base, mark)), Some(whole));
    }
}
