//! Finds where a value ends in text that may be damaged, spread over lines, or not all there yet.

use memchr::memchr2;

use crate::transfer::formats::LIST_KEYS;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum End {
    /// The brackets balance at this length. The value may still be invalid.
    At(usize),
    NotYet,
    Broken,
}

pub struct Extent {
    pub end: End,
    /// The offset of the bracket that opens the object's own list of messages.
    pub list: Option<usize>,
}

/// `bytes` start with a bracket. Only as much grammar is checked as it takes to notice that a torn line has run into
/// the lines after it.
pub fn extent(bytes: &[u8]) -> Extent {
    let (mut depth, mut at, mut list) = (0_usize, 0, None);
    let mut after_value = false;
    let mut last_string: &[u8] = &[];
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' | b'{' | b'[' if after_value => return Extent { end: End::Broken, list },
            b'"' => match string_end(bytes, at) {
                End::At(end) => (last_string, after_value, at) = (&bytes[at + 1..end - 1], true, end - 1),
                end => return Extent { end, list },
            },
            b'{' | b'[' => {
                if depth == 1 && *byte == b'[' && LIST_KEYS.iter().any(|key| key.as_bytes() == last_string) {
                    list = list.or(Some(at));
                }
                depth += 1;
            }
            b'}' | b']' if depth <= 1 => return Extent { end: End::At(at + 1), list },
            b'}' | b']' => (depth, after_value) = (depth - 1, true),
            b',' | b':' => after_value = false,
            b' ' | b'\t' | b'\r' | b'\n' => {}
            _ => after_value = true,
        }
        at += 1;
    }
    Extent { end: End::NotYet, list }
}

fn string_end(bytes: &[u8], start: usize) -> End {
    let mut at = start + 1;
    while let Some(found) = memchr2(b'"', b'\n', &bytes[at..]) {
        if bytes[at + found] == b'\n' {
            return End::Broken;
        }
        let backslashes = bytes[at..at + found].iter().rev().take_while(|byte| **byte == b'\\').count();
        at += found + 1;
        if backslashes % 2 == 0 {
            return End::At(at);
        }
    }
    End::NotYet
}
