//! Finds where values end, without building them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wide::u8x16;

pub const BLOCK_BYTES: usize = 16;
const LONG_STRING_BYTES: usize = 128;

/// The offsets and lengths of the last few long strings that scans of one text passed. A message is mostly one or two
/// strings, and each level of a reader would otherwise scan them again.
#[derive(Default)]
pub struct LongStrings([AtomicU64; 3]);

impl LongStrings {
    #[inline(always)]
    pub fn note(&self, at: usize, length: usize) {
        if length >= LONG_STRING_BYTES {
            let [newest, middle, oldest] = &self.0;
            oldest.store(middle.load(Relaxed), Relaxed);
            middle.store(newest.load(Relaxed), Relaxed);
            newest.store((at as u64) << 32 | length as u64, Relaxed);
        }
    }

    /// The offset after the string that opens at `start`, which is never 0, as a container comes first.
    fn end_of(&self, bytes: &[u8], start: usize) -> usize {
        for noted in &self.0 {
            let noted = noted.load(Relaxed);
            if noted >> 32 == start as u64 {
                return start + noted as u32 as usize;
            }
        }
        let end = string_end(bytes, start);
        self.note(start, end - start);
        end
    }
}

/// The bytes from `at` on, with spaces past the end.
#[inline(always)]
pub fn block(bytes: &[u8], at: usize) -> u8x16 {
    if at + BLOCK_BYTES <= bytes.len()
        && let Ok(whole) = <[u8; BLOCK_BYTES]>::try_from(&bytes[at..at + BLOCK_BYTES])
    {
        return u8x16::from_array(whole);
    }
    last_block(bytes, at)
}

fn last_block(bytes: &[u8], at: usize) -> u8x16 {
    let (mut padded, mut count) = ([b' '; BLOCK_BYTES], 0);
    while count < BLOCK_BYTES && at + count < bytes.len() {
        padded[count] = bytes[at + count];
        count += 1;
    }
    u8x16::from_array(padded)
}

/// A bit for each byte of the block that is `byte`.
#[inline(always)]
pub fn places(block: u8x16, byte: u8) -> u32 {
    block.simd_eq(u8x16::splat(byte)).to_bitmask()
}

/// A bit for each control character.
#[inline(always)]
pub fn controls(block: u8x16) -> u32 {
    places(block & u8x16::splat(0xe0), 0)
}

/// Follows backslashes from block to block. Code has an escape every few dozen bytes, and a branch for each is slow.
#[derive(Default)]
pub struct Escapes {
    /// 1 if the next block starts with an escaped byte.
    carry: u32,
}

impl Escapes {
    /// A bit for each byte of the next block that a backslash escapes, by the subtraction that simdjson describes.
    #[inline(always)]
    pub fn escaped(&mut self, block: u8x16) -> u32 {
        const ODD_BITS: u32 = 0xaaaa_aaaa;
        let backslashes = places(block, b'\\');
        let starts = backslashes & !self.carry;
        // Of each run, this leaves the backslashes that escape, and the byte after it if that is escaped.
        let marks = (starts << 1 | ODD_BITS).wrapping_sub(starts) ^ ODD_BITS;
        let escaped = (marks ^ (backslashes | self.carry)) & 0xffff;
        self.carry = (marks & backslashes) >> (BLOCK_BYTES - 1);
        escaped
    }
}

/// The offset of the next byte that a JSON string cannot hold as it is, or the end.
#[inline(always)]
pub fn next_special(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() {
        let block = block(bytes, at);
        let found = places(block, b'"') | places(block, b'\\') | controls(block);
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += BLOCK_BYTES;
    }
    bytes.len()
}

/// The offset after the string that opens at `start`, if it is short and has no escape, as keys and words are.
#[inline(always)]
pub fn word_end(bytes: &[u8], start: usize) -> Option<usize> {
    let block = block(bytes, start + 1);
    let (quotes, backslashes) = (places(block, b'"').trailing_zeros(), places(block, b'\\').trailing_zeros());
    if quotes < backslashes { Some(start + quotes as usize + 2) } else { None }
}

/// The offset after the string that opens at `start`.
pub fn string_end(bytes: &[u8], start: usize) -> usize {
    let (mut at, mut escapes) = (start + 1, Escapes { carry: 0 });
    while at < bytes.len() {
        let block = block(bytes, at);
        let quotes = places(block, b'"') & !escapes.escaped(block);
        if quotes != 0 {
            return at + quotes.trailing_zeros() as usize + 1;
        }
        at += BLOCK_BYTES;
    }
    bytes.len()
}

/// The offset after the value that starts at `start`, in the minified text that `long` belongs to.
pub fn value_end(bytes: &[u8], start: usize, long: &LongStrings) -> usize {
    let mut depth = 0_usize;
    let mut at = start;
    while at < bytes.len() {
        match bytes[at] {
            b'"' => {
                at = match word_end(bytes, at) {
                    Some(end) => end,
                    None => long.end_of(bytes, at),
                }
            }
            b'[' | b'{' => (depth, at) = (depth + 1, at + 1),
            b']' | b'}' | b',' if depth == 0 => return at,
            b']' | b'}' => (depth, at) = (depth - 1, at + 1),
            _ => {
                at += 1;
                continue;
            }
        }
        if depth == 0 {
            return at;
        }
    }
    at
}

/// Valid JSON without the whitespace between its tokens.
pub fn minify(text: &str) -> String {
    let bytes = text.as_bytes();
    let mut out = String::with_capacity(text.len());
    let (mut kept_from, mut at) = (0, 0);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'"' => at = string_end(bytes, at),
            b' ' | b'\t' | b'\n' | b'\r' => {
                out.push_str(&text[kept_from..at]);
                at += 1;
                kept_from = at;
            }
            _ => at += 1,
        }
    }
    out.push_str(&text[kept_from..]);
    out
}
