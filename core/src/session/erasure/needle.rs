//! Finds a text however it is escaped: for JSON, a shell, Markdown, a URL or HTML, and one of those within another.
//!
//! It undoes the escapes of both sides and compares what is left, so the time is linear in the text that is searched.

use std::ops::Range;

use memchr::memmem;

use super::lines::Lines;
use crate::limits::REDACTED_BYTES_MIN;

/// How many layers of escapes are undone. Any number of JSON's count as one.
const LAYERS_MAX: usize = 3;
const ENTITIES: &[(&str, char)] =
    &[("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\''), ("nbsp", ' ')];
const ENTITY_BYTES_MAX: usize = 10;

pub struct Needle {
    /// The text as it was given, and as it is after each layer.
    forms: Vec<Vec<u8>>,
    lines: Lines,
}

impl Needle {
    pub fn new(text: &str) -> Self {
        let mut forms: Vec<Vec<u8>> = Vec::new();
        // A form's data has a plus for each space.
        for spelling in [text, &text.replace(' ', "+")] {
            let layers = std::iter::successors(Some(spelling.as_bytes().to_vec()), |form| Some(unescaped(form)));
            // What is left of a text that is mostly escapes would be found everywhere.
            for form in layers.take(1 + LAYERS_MAX).filter(|form| 2 * form.len() > REDACTED_BYTES_MIN) {
                forms.extend((!forms.contains(&form)).then_some(form));
            }
        }
        Self { forms, lines: Lines::of(text) }
    }

    /// Its places in `text`, in no order. They may overlap.
    pub fn places(&self, text: &str) -> Vec<Range<usize>> {
        let mut places = self.places_below(text.as_bytes(), LAYERS_MAX);
        places.extend(self.lines.places(text));
        places
    }

    pub fn is_in(&self, text: &str) -> bool {
        !self.places(text).is_empty()
    }

    /// A quicker test, which undoes no escape.
    pub fn is_as_given_in(&self, text: &str) -> bool {
        self.forms.first().is_some_and(|form| memmem::find(text.as_bytes(), form).is_some())
    }

    fn places_below(&self, text: &[u8], layers: usize) -> Vec<Range<usize>> {
        let mut places = Vec::new();
        for form in self.forms.iter().filter(|form| form.len() <= text.len()) {
            places.extend(memmem::find_iter(text, form).map(|start| start..start + form.len()));
        }
        if let Some(plain) = (layers > 0).then(|| unescaped(text)).filter(|plain| plain != text) {
            places.extend(traced(text, self.places_below(&plain, layers - 1)));
        }
        places
    }
}

/// `text` with `with` in each of `places`.
pub fn replaced(text: &str, places: Vec<Range<usize>>, with: &str) -> Option<String> {
    let (mut out, mut copied) = (String::new(), 0);
    places.first()?;
    for place in merged(places) {
        out.extend([&text[copied..text.floor_char_boundary(place.start).max(copied)], with]);
        copied = text.ceil_char_boundary(place.end);
    }
    Some(out + &text[copied..])
}

/// In order, with those that overlap joined.
fn merged(places: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let mut sorted: Vec<_> = places.iter().map(|place| (place.start as u64, place.end as u64)).collect();
    sorted.sort_unstable();
    let mut merged: Vec<Range<usize>> = Vec::new();
    for (start, end) in sorted.into_iter().map(|(start, end)| (start as usize, end as usize)) {
        match merged.last_mut() {
            Some(last) if start < last.end => last.end = last.end.max(end),
            _ => merged.push(start..end),
        }
    }
    merged
}

fn unescaped(text: &[u8]) -> Vec<u8> {
    let (mut out, mut at) = (Vec::with_capacity(text.len()), 0);
    while at < text.len() {
        at += unescape_next(&text[at..], &mut out);
    }
    out
}

/// The stretches of `text` that `places` in its unescaped form come from.
fn traced(text: &[u8], places: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let (mut out, mut at, mut unit_start) = (Vec::new(), 0, 0);
    let mut unit_with = |offset: usize| {
        while out.len() <= offset && at < text.len() {
            unit_start = at;
            at += unescape_next(&text[at..], &mut out);
        }
        unit_start..at
    };
    merged(places).into_iter().map(|place| unit_with(place.start).start..unit_with(place.end - 1).end).collect()
}

/// Adds what the start of `text` stands for to `out`, and gives how many bytes that took.
#[inline(always)]
fn unescape_next(text: &[u8], out: &mut Vec<u8>) -> usize {
    let (unit, length) = match text[0] {
        b'\\' => after_backslashes(text),
        b'%' => hex(text, 1..3).map_or((Unit::Byte(b'%'), 1), |byte| (Unit::Byte(byte as u8), 3)),
        b'&' => entity(text).unwrap_or((Unit::Byte(b'&'), 1)),
        // No-break spaces come with text that was copied from a page.
        0xc2 if text.get(1) == Some(&0xa0) => (Unit::Byte(b' '), 2),
        0x1b => colour_bytes(text).map_or((Unit::Byte(0x1b), 1), |length| (Unit::Nothing, length)),
        byte => (Unit::Byte(byte), 1),
    };
    match unit {
        // Line ends and indentation change wherever text is pasted.
        Unit::Byte(b' ' | b'\t'..=b'\r') if out.last() == Some(&b' ') => {}
        Unit::Byte(b' ' | b'\t'..=b'\r') => out.push(b' '),
        // SQL, CSV and shells escape a quotation mark with more of them.
        Unit::Byte(b'"' | b'\'') if out.last() == Some(&b'"') => {}
        Unit::Byte(b'"' | b'\'') => out.push(b'"'),
        Unit::Byte(byte) => out.push(byte),
        Unit::Char(character) => out.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        Unit::Nothing => {}
    }
    length
}

enum Unit {
    Byte(u8),
    Char(char),
    Nothing,
}

/// The length of the terminal's code for a colour that `text` starts with, as `grep` puts around a match.
fn colour_bytes(text: &[u8]) -> Option<usize> {
    let parameters = text.strip_prefix(b"\x1b[")?.iter().take_while(|byte| matches!(byte, b'0'..=b';')).count();
    matches!(text.get(2 + parameters), Some(b'm' | b'K')).then_some(3 + parameters)
}

fn hex(text: &[u8], digits: Range<usize>) -> Option<u32> {
    text.get(digits)?.iter().try_fold(0, |number, digit| Some(number << 4 | char::from(*digit).to_digit(16)?))
}

/// Each layer of JSON doubles the backslashes, so their number does not count.
fn after_backslashes(text: &[u8]) -> (Unit, usize) {
    let count = |text: &[u8]| text.iter().take_while(|byte| **byte == b'\\').count();
    let utf16 = |at: usize| {
        let at = at + Some(count(&text[at..])).filter(|count| *count > 0)?;
        Some((hex(text, at + 1..at + 5).filter(|_| text[at] == b'u')? as u16, at + 5))
    };
    if let Some((unit, end)) = utf16(0) {
        let second = utf16(end);
        if let Some(Ok(character)) = char::decode_utf16([unit, second.map_or(0, |(unit, _)| unit)]).next() {
            return (Unit::Char(character), second.filter(|_| character.len_utf16() == 2).map_or(end, |(_, end)| end));
        }
    }
    let at = count(text);
    // Git writes the bytes of a name that is not ASCII in octal.
    if let [high @ b'2'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] = text[at..] {
        return (Unit::Byte((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0')), at + 3);
    }
    match (text.get(at), hex(text, at + 1..at + 3)) {
        (Some(b'x'), Some(byte)) => (Unit::Byte(byte as u8), at + 3),
        (Some(b'n' | b'r' | b't'), _) => (Unit::Byte(b' '), at + 1),
        (Some(byte), _) => (Unit::Byte(*byte), at + 1),
        (None, _) => (Unit::Nothing, at),
    }
}

fn entity(text: &[u8]) -> Option<(Unit, usize)> {
    let end = text.iter().take(ENTITY_BYTES_MAX).position(|byte| *byte == b';')?;
    let name = str::from_utf8(&text[1..end]).ok()?;
    let character = match name.as_bytes() {
        [b'#', b'x' | b'X', ..] => char::from_u32(hex(text, 3..end)?)?,
        [b'#', ..] => char::from_u32(name[1..].parse().ok()?)?,
        _ => ENTITIES.iter().find(|(own, _)| *own == name)?.1,
    };
    Some((Unit::Char(character), end + 1))
}
