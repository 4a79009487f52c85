//! Thousandths of a token for each feature of text. Written by `make fit-size`.

use super::text::Weights;

#[rustfmt::skip]
pub const CLAUDE: Weights = [
    1046, // WordAfterSpace
    1262, // WordAfterMark
    601,  // WordAfterDigit
    0,    // WordAtLineStart
    788,  // CapitalAfterSpace
    1097, // CapitalAfterMark
    1065, // CapitalInWord
    100,  // CapitalRun
    0,    // LowerAfterCapitals
    23,   // ShortWordLetter
    40,   // LongWordLetter
    250,  // VeryLongWordLetter
    753,  // RareLetter
    250,  // RepeatedLetter
    1355, // Number
    1323, // NumberAfterSpace
    63,   // Digit
    654,  // DigitGroup
    577,  // Mark
    916,  // MarkAfterSpace
    305,  // SecondMark
    137,  // LaterMark
    30,   // RepeatedMark
    0,    // Space
    0,    // Indent
    15,   // SpaceRun
    1387, // Tab
    859,  // LineBreak
    565,  // LineBreakAfterMark
    550,  // BlankLine
    1000, // Control
    2593, // Accented
    300,  // Vietnamese
    588,  // Cyrillic
    1337, // Greek
    1121, // HebrewOrArabic
    1696, // Indic
    1811, // Thai
    1135, // Han
    945,  // Kana
    1297, // Hangul
    700,  // WideMark
    1599, // Symbol
    204,  // RepeatedSymbol
    2717, // Emoji
    1877, // RareScript
];

#[rustfmt::skip]
pub const GPT: Weights = [
    972,  // WordAfterSpace
    1144, // WordAfterMark
    75,   // WordAfterDigit
    882,  // WordAtLineStart
    747,  // CapitalAfterSpace
    1233, // CapitalAfterMark
    807,  // CapitalInWord
    111,  // CapitalRun
    1227, // LowerAfterCapitals
    43,   // ShortWordLetter
    40,   // LongWordLetter
    250,  // VeryLongWordLetter
    690,  // RareLetter
    250,  // RepeatedLetter
    1866, // Number
    1679, // NumberAfterSpace
    122,  // Digit
    536,  // DigitGroup
    0,    // Mark
    1048, // MarkAfterSpace
    547,  // SecondMark
    252,  // LaterMark
    30,   // RepeatedMark
    0,    // Space
    777,  // Indent
    15,   // SpaceRun
    1055, // Tab
    0,    // LineBreak
    0,    // LineBreakAfterMark
    794,  // BlankLine
    1487, // Control
    788,  // Accented
    300,  // Vietnamese
    301,  // Cyrillic
    432,  // Greek
    419,  // HebrewOrArabic
    391,  // Indic
    441,  // Thai
    905,  // Han
    663,  // Kana
    760,  // Hangul
    700,  // WideMark
    1355, // Symbol
    103,  // RepeatedSymbol
    1915, // Emoji
    1000, // RareScript
];

#[rustfmt::skip]
pub const GEMINI: Weights = [
    975,  // WordAfterSpace
    1517, // WordAfterMark
    379,  // WordAfterDigit
    113,  // WordAtLineStart
    700,  // CapitalAfterSpace
    1503, // CapitalAfterMark
    1042, // CapitalInWord
    100,  // CapitalRun
    344,  // LowerAfterCapitals
    36,   // ShortWordLetter
    40,   // LongWordLetter
    302,  // VeryLongWordLetter
    656,  // RareLetter
    250,  // RepeatedLetter
    1501, // Number
    1689, // NumberAfterSpace
    1065, // Digit
    1000, // DigitGroup
    375,  // Mark
    1013, // MarkAfterSpace
    55,   // SecondMark
    114,  // LaterMark
    77,   // RepeatedMark
    0,    // Space
    639,  // Indent
    15,   // SpaceRun
    1225, // Tab
    0,    // LineBreak
    1102, // LineBreakAfterMark
    835,  // BlankLine
    1000, // Control
    665,  // Accented
    300,  // Vietnamese
    280,  // Cyrillic
    430,  // Greek
    433,  // HebrewOrArabic
    293,  // Indic
    355,  // Thai
    763,  // Han
    423,  // Kana
    706,  // Hangul
    700,  // WideMark
    799,  // Symbol
    204,  // RepeatedSymbol
    2224, // Emoji
    1000, // RareScript
];
