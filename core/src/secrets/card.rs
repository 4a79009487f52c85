//! The numbers of payment cards: an issuer's first digits, one of its lengths, and a right check digit.

use std::ops::RangeInclusive;

use super::Hit;
use super::pattern::starts_word;

/// The first four digits, and the lengths that go with them.
const ISSUERS: &[(RangeInclusive<u16>, &[u8])] = &[
    (2200..=2204, &[16, 17, 18, 19]), // Mir
    (2221..=2720, &[16]),             // Mastercard
    (3000..=3059, &[14, 16, 19]),     // Diners Club
    (3400..=3499, &[15]),             // American Express
    (3528..=3589, &[16, 17, 18, 19]), // JCB
    (3600..=3699, &[14, 16, 19]),     // Diners Club
    (3700..=3799, &[15]),             // American Express
    (3800..=3999, &[14, 16, 19]),     // Diners Club
    (4000..=4999, &[13, 16, 19]),     // Visa
    (5000..=5899, &[16]),             // Mastercard, Maestro, RuPay, Elo
    (6000..=6799, &[16, 17, 18, 19]), // Discover, UnionPay, Maestro, RuPay
    (8100..=8171, &[16, 17, 18, 19]), // UnionPay
];

/// How a number is grouped. The longest come first, and what follows a shorter one may be a date or a code.
const LAYOUTS: &[&[usize]] = &[
    &[4, 4, 4, 4, 3],
    &[4, 4, 4, 4],
    &[4, 6, 5],
    &[4, 4, 4, 3],
    &[4, 6, 4],
    &[4, 4, 4, 2],
    &[4, 4, 4, 1],
    &[4, 3, 3, 3],
];
const DIGITS: RangeInclusive<usize> = 13..=19;
/// The longest number with its separators, and one more of those.
const CHARS_MAX: usize = 24;

/// Web pages and word processors have spaces and dashes of their own.
fn is_separator(own: char) -> bool {
    matches!(own, ' ' | '-' | '\u{a0}' | '\u{2009}' | '\u{202f}' | '\u{2010}'..='\u{2013}')
}

fn digits_at(text: &str, at: usize) -> usize {
    text.as_bytes()[at..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

pub fn find(text: &str) -> Vec<Hit> {
    let (bytes, mut hits, mut at) = (text.as_bytes(), Vec::new(), 0);
    while let Some(skipped) = bytes[at..].iter().position(u8::is_ascii_digit) {
        let mut start = at + skipped;
        at = start + digits_at(text, start);
        // The digits of an escape such as %20.
        if bytes[..start].ends_with(b"%") && start + 2 < at && number_end(text, start).is_none() {
            start += 2;
        }
        if let Some(end) = number_end(text, start) {
            hits.push(Hit { name: "card-number", start, secret: start..end });
            at = end;
        }
    }
    hits
}

fn number_end(text: &str, start: usize) -> Option<usize> {
    let (bytes, count) = (text.as_bytes(), digits_at(text, start));
    let is_fraction = matches!(bytes[..start], [.., b'0'..=b'9', b'.']);
    if !(count == 4 || DIGITS.contains(&count)) || is_fraction || !starts_word(bytes, start) {
        return None;
    }
    let is_card = |end: &usize| {
        let goes_on = matches!(bytes[*end..], [b'.', b'0'..=b'9', ..] | [b'A'..=b'Z' | b'a'..=b'z', ..]);
        !goes_on && is_issued(&bytes[start..*end])
    };
    match count {
        4 => LAYOUTS.iter().filter_map(|groups| grouped_end(text, start + 4, &groups[1..])).find(is_card),
        _ => Some(start + count).filter(is_card),
    }
}

/// Where `groups` end, if they follow `at`, each after a separator.
fn grouped_end(text: &str, at: usize, groups: &[usize]) -> Option<usize> {
    groups.iter().try_fold(at, |at, count| {
        let start = at + text[at..].chars().next().filter(|own| is_separator(*own))?.len_utf8();
        (digits_at(text, start) == *count).then_some(start + count)
    })
}

fn is_issued(number: &[u8]) -> bool {
    let digits = || number.iter().filter(|byte| byte.is_ascii_digit()).map(|byte| u16::from(byte - b'0'));
    let (first, length) = (digits().take(4).fold(0, |all, digit| 10 * all + digit), digits().count() as u8);
    // Luhn's check: every second digit from the end counts double.
    let counted = digits().rev().enumerate().map(|(at, digit)| if at % 2 == 0 { digit } else { 2 * digit });
    ISSUERS.iter().any(|(firsts, lengths)| firsts.contains(&first) && lengths.contains(&length))
        && counted.map(|value| value / 10 + value % 10).sum::<u16>() % 10 == 0
}

/// Where a number may begin that more text would complete, or else the text's end.
pub fn unfinished(text: &str) -> usize {
    let last = text.char_indices().rev().take(CHARS_MAX);
    let digits = last.take_while(|(_, own)| own.is_ascii_digit() || is_separator(*own));
    digits.filter(|(_, own)| own.is_ascii_digit()).last().map_or(text.len(), |(at, _)| at)
}
