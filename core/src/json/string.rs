//! The inside of JSON strings.

use std::borrow::Cow;

use memchr::memmem;

use super::scan::{BLOCK_BYTES, block, next_special, places};

/// The UTF-16 unit of the `\uXXXX` escape at `at`.
fn escaped_unit(text: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
}

/// The character that the `\u` escape at `at` begins, `None` for a lone surrogate, and the bytes that it takes.
pub fn escaped_char(text: &str, at: usize) -> (Option<char>, usize) {
    let units = [at, at + 6].into_iter().map_while(|at| escaped_unit(text, at));
    match char::decode_utf16(units).next() {
        Some(Ok(character)) => (Some(character), 6 * character.len_utf16()),
        _ => (None, 6),
    }
}

/// Most strings are keys, which are too short to repay a call of `memchr`.
fn has_backslash(bytes: &[u8]) -> bool {
    let mut at = 0;
    while at + BLOCK_BYTES <= bytes.len() && places(block(bytes, at), b'\\') == 0 {
        at += BLOCK_BYTES;
    }
    while at < bytes.len() && bytes[at] != b'\\' {
        at += 1;
    }
    at < bytes.len()
}

pub fn decode(inner: &str) -> Cow<'_, str> {
    if has_backslash(inner.as_bytes()) { Cow::Owned(unescape(inner)) } else { Cow::Borrowed(inner) }
}

/// Copies whole blocks, and writes over what lies past an escape.
fn unescape(inner: &str) -> String {
    let bytes = inner.as_bytes();
    let mut out = vec![0; bytes.len() + 2 * BLOCK_BYTES];
    let (room, mut read, mut written) = (out.as_mut_slice(), 0, 0);
    while read < bytes.len() {
        let block = block(bytes, read);
        if let Some(target) = room[written..].first_chunk_mut() {
            *target = block.to_array();
        }
        let plain = (places(block, b'\\') | 1 << BLOCK_BYTES).trailing_zeros() as usize;
        (read, written) = (read + plain, written + plain);
        if plain == BLOCK_BYTES {
            continue;
        }
        room[written] = match bytes[read..] {
            [_, b'n', ..] => b'\n',
            [_, b't', ..] => b'\t',
            [_, b'r', ..] => b'\r',
            [_, b'b', ..] => 8,
            [_, b'f', ..] => 12,
            [_, b'u', ..] => {
                let (character, length) = escaped_char(inner, read);
                written += character.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut room[written..]).len();
                read += length;
                continue;
            }
            [_, other, ..] => other,
            _ => b'\\',
        };
        (read, written) = (read + 2, written + 1);
    }
    out.truncate(written.saturating_sub(read - bytes.len()));
    // Only text that was never valid JSON can fail here.
    String::from_utf8(out).unwrap_or_default()
}

/// The offset of each escape that is half of a surrogate pair with no other half.
pub fn lone_surrogates(text: &str) -> impl Iterator<Item = usize> {
    let mut consumed = 0;
    memmem::find_iter(text.as_bytes(), b"\\u").filter(move |&at| {
        let backslashes_before = text.as_bytes()[..at].iter().rev().take_while(|byte| **byte == b'\\').count();
        if at < consumed || backslashes_before % 2 == 1 || escaped_unit(text, at).is_none() {
            return false;
        }
        let (character, length) = escaped_char(text, at);
        consumed = at + length;
        character.is_none()
    })
}

pub fn encode(text: &str, out: &mut String) {
    out.reserve(text.len() + 2);
    out.push('"');
    let mut kept_from = 0;
    loop {
        let at = next_special(text.as_bytes(), kept_from);
        out.push_str(&text[kept_from..at]);
        let Some(&byte) = text.as_bytes().get(at) else { return out.push('"') };
        kept_from = at + 1;
        match byte {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            8 => out.push_str("\\b"),
            12 => out.push_str("\\f"),
            _ => out.push_str(&format!("\\u{byte:04x}")),
        }
    }
}

/// The longest start of `text` that has at most `bytes` bytes and splits no character.
pub fn floor_boundary(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most `chars` characters of `text`, and an ellipsis if there were more.
pub fn clip_chars(text: &str, chars: usize) -> Cow<'_, str> {
    match text.char_indices().nth(chars) {
        Some((at, _)) => Cow::Owned(format!("{}…", &text[..at])),
        None => Cow::Borrowed(text),
    }
}
