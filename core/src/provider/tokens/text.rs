//! Estimates the tokens of a text in one pass, with no vocabulary.
//!
//! Tokenizers cut text where its kind changes, and again inside whatever is long or rare. So each character is put
//! down as one [`Feature`], by its class and the run that it ends or extends, and each feature has a fitted weight.

/// Thousandths of a token for each [`Feature`]. Whole numbers give the same sum on every machine.
pub type Weights = [u16; FEATURES.len()];

macro_rules! features {
    ($($(#[$meta:meta])* $name:ident,)*) => {
        #[derive(Clone, Copy)]
        enum Feature { $($(#[$meta])* $name,)* }
        pub const FEATURES: &[&str] = &[$(stringify!($name),)*];
    };
}

features! {
    WordAfterSpace,
    WordAfterMark,
    WordAfterDigit,
    WordAtLineStart,
    CapitalAfterSpace,
    CapitalAfterMark,
    CapitalInWord,
    CapitalRun,
    LowerAfterCapitals,
    ShortWordLetter,
    LongWordLetter,
    VeryLongWordLetter,
    /// Follows a letter that it seldom follows in English or code: a sign of other languages and of random text.
    RareLetter,
    RepeatedLetter,
    Number,
    NumberAfterSpace,
    Digit,
    /// The fourth, the seventh and so on.
    DigitGroup,
    Mark,
    MarkAfterSpace,
    SecondMark,
    LaterMark,
    RepeatedMark,
    Space,
    Indent,
    SpaceRun,
    Tab,
    LineBreak,
    LineBreakAfterMark,
    BlankLine,
    Control,
    Accented,
    Vietnamese,
    Cyrillic,
    Greek,
    HebrewOrArabic,
    Indic,
    Thai,
    Han,
    Kana,
    Hangul,
    WideMark,
    Symbol,
    RepeatedSymbol,
    Emoji,
    RareScript,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Lower,
    Upper,
    Digit,
    Mark,
    Space,
    Tab,
    LineBreak,
    Control,
}

const CLASSES: [Class; 8] =
    [Class::Lower, Class::Upper, Class::Digit, Class::Mark, Class::Space, Class::Tab, Class::LineBreak, Class::Control];

/// How a character stands to the one before it.
const USUAL: u8 = 0;
const SAME: u8 = 1;
const RARE: u8 = 2;

/// For each letter from a to z, those that commonly follow it.
#[rustfmt::skip]
const FOLLOWERS: [&str; 26] = [
    "bcdgiklmnprstuvwy", "aeiloruy", "acehiklortu", "adeiosu", "acdefglmnpqrstvwxy", "aefiloru", "aehinrsu", "aeiot",
    "abcdefglmnoprstvz", "es", "eis", "adeilostuy", "abeimopsu", "acdefgiklnostuvy", "bcdfgiklmnoprstuvw",
    "aeiloprtu", "u", "acdegikmnorstuvy", "acehioprstuy", "acehiloprstuy", "abcdeilmnprst", "aeio", "aehinor", "ept",
    "nops", "e",
];

/// Runs are counted up to here.
const RUN_MAX: usize = 15;
/// A state is the last character's class and the length of its run.
const fn state(class: Class, run: usize) -> u8 {
    (class as usize * (RUN_MAX + 1) + if run > RUN_MAX { RUN_MAX } else { run }) as u8
}

const fn class_of(byte: u8) -> Class {
    match byte {
        b'a'..=b'z' => Class::Lower,
        b'A'..=b'Z' => Class::Upper,
        b'0'..=b'9' => Class::Digit,
        b' ' => Class::Space,
        b'\t' => Class::Tab,
        b'\n' | b'\r' => Class::LineBreak,
        b'!'..=b'~' => Class::Mark,
        _ => Class::Control,
    }
}

/// What a character of class `next` counts as after `run` characters of class `last`.
const fn feature(last: Class, run: usize, next: Class, relation: u8) -> Feature {
    use Class::*;
    match (last, next) {
        (Lower, Lower) | (Upper, Upper) if relation == SAME && run >= RUN_MAX => Feature::RepeatedLetter,
        (Lower | Upper, Lower) | (Upper, Upper) if relation == RARE => Feature::RareLetter,
        (Upper, Lower) if run > 1 => Feature::LowerAfterCapitals,
        (Lower | Upper, Lower) if run < 5 => Feature::ShortWordLetter,
        (Lower | Upper, Lower) if run < 9 => Feature::LongWordLetter,
        (Lower | Upper, Lower) => Feature::VeryLongWordLetter,
        (Lower, Upper) => Feature::CapitalInWord,
        (Upper, Upper) => Feature::CapitalRun,
        (Digit, Lower | Upper) => Feature::WordAfterDigit,
        (Space, Lower) => Feature::WordAfterSpace,
        (Space, Upper) => Feature::CapitalAfterSpace,
        (Mark, Lower) => Feature::WordAfterMark,
        (Mark, Upper) => Feature::CapitalAfterMark,
        (_, Lower | Upper) => Feature::WordAtLineStart,
        (Digit, Digit) if run == 3 => Feature::DigitGroup,
        (Digit, Digit) => Feature::Digit,
        (Space, Digit) => Feature::NumberAfterSpace,
        (_, Digit) => Feature::Number,
        (Mark, Mark) if relation == SAME && run > 1 => Feature::RepeatedMark,
        (Mark, Mark) if run == 1 => Feature::SecondMark,
        (Mark, Mark) => Feature::LaterMark,
        (Space, Mark) => Feature::MarkAfterSpace,
        (_, Mark) => Feature::Mark,
        (Space, Space) if run == 1 => Feature::Indent,
        (Space, Space) | (Tab, Tab) => Feature::SpaceRun,
        (_, Space) => Feature::Space,
        (_, Tab) => Feature::Tab,
        (LineBreak, LineBreak) => Feature::BlankLine,
        (Mark, LineBreak) => Feature::LineBreakAfterMark,
        (_, LineBreak) => Feature::LineBreak,
        (_, Control) => Feature::Control,
    }
}

/// By state and input: the feature, and the next state.
static STEPS: [[(Feature, u8); 32]; 128] = {
    let mut steps = [[(Feature::Control, 0); 32]; 128];
    let mut at = 0;
    while at < 128 * 32 {
        let (from, input) = (at / 32, at % 32);
        let (last, run) = (CLASSES[from / (RUN_MAX + 1)], from % (RUN_MAX + 1));
        let (next, relation) = (CLASSES[input / 4], (input % 4) as u8);
        let feature = feature(last, run, next, relation);
        let goes_on = last as u8 == next as u8 && !matches!(feature, Feature::DigitGroup);
        steps[from][input] = (feature, state(next, if goes_on { run + 1 } else { 1 }));
        at += 1;
    }
    steps
};

/// By the last ASCII character and this one: its class times four, plus their relation.
static INPUTS: [[u8; 128]; 128] = {
    let mut inputs = [[0; 128]; 128];
    let mut at = 0;
    while at < 128 * 128 {
        let (last, next) = ((at / 128) as u8, (at % 128) as u8);
        let relation = if last == next {
            SAME
        } else if last.is_ascii_alphabetic() && next.is_ascii_alphabetic() && !commonly_follows(last, next) {
            RARE
        } else {
            USUAL
        };
        inputs[last as usize][next as usize] = class_of(next) as u8 * 4 + relation;
        at += 1;
    }
    inputs
};

const fn commonly_follows(last: u8, next: u8) -> bool {
    let mut followers = FOLLOWERS[(last.to_ascii_lowercase() - b'a') as usize].as_bytes();
    while let [first, rest @ ..] = followers {
        if *first == next.to_ascii_lowercase() {
            return true;
        }
        followers = rest;
    }
    false
}

/// The feature of a character beyond ASCII, and the class of the state that it leaves.
fn beyond_ascii(character: char, is_repeated: bool) -> (Feature, Class) {
    let feature = match u32::from(character) {
        0xc0..=0x24f => return (Feature::Accented, Class::Lower),
        0x1e00..=0x1eff => return (Feature::Vietnamese, Class::Lower),
        0x370..=0x3ff => Feature::Greek,
        0x400..=0x52f => Feature::Cyrillic,
        0x590..=0x6ff => Feature::HebrewOrArabic,
        0x900..=0xdff => Feature::Indic,
        0xe00..=0xe7f => Feature::Thai,
        0x4e00..=0x9fff => Feature::Han,
        0x3040..=0x30ff => Feature::Kana,
        0xac00..=0xd7af => Feature::Hangul,
        0x2010..=0x2026 | 0x3000..=0x303f | 0xff00..=0xff65 => Feature::WideMark,
        0x2500..=0x259f if is_repeated => Feature::RepeatedSymbol,
        0x80..=0xbf | 0x2000..=0x2bff | 0xfe00..=0xfe0f | 0xfffd => Feature::Symbol,
        0x1f000..=0x1faff => Feature::Emoji,
        _ => Feature::RareScript,
    };
    (feature, Class::Control)
}

pub fn tokens(text: &str, weights: &Weights) -> u64 {
    let (bytes, mut thousandths, mut next) = (text.as_bytes(), 0, 0);
    let (mut at, mut last) = (state(Class::LineBreak, 1), '\n');
    while next < bytes.len() {
        // Half of the work of opening a session is this loop, so it is kept free of calls.
        let mut before = if last.is_ascii() { last as usize } else { 0 };
        let start = next;
        while next < bytes.len() && bytes[next] < 128 {
            let byte = bytes[next] as usize;
            let feature;
            (feature, at) = STEPS[at as usize % 128][INPUTS[before % 128][byte % 128] as usize % 32];
            thousandths += weights[feature as usize] as u64;
            (before, next) = (byte, next + 1);
        }
        let Some(character) = text[next..].chars().next() else { break };
        let (feature, class) = beyond_ascii(character, next == start && character == last);
        thousandths += u64::from(weights[feature as usize]);
        (at, last, next) = (state(class, 1), character, next + character.len_utf8());
    }
    thousandths.div_ceil(1000)
}
