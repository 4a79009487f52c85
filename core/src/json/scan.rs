//! Finds where values end, without building them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wide::u8x16;

pub const BLOCK_BYTES: usize = 16;
const LONG_STRING_BYTES: usize = 128;

/// The offset and length of the last long string that a scan of one text passed. A message is mostly one string, and
/// each level of a reader would otherwise scan it again.
#[derive(Default)]
pub struct LongString(AtomicU64);

impl LongString {
    #[inline(always)]
    pub fn note(&self, at: usize, length: usize) {
        if length >= LONG_STRING_BYTES {
            self.0.store((at as u64) << 32 | length as u64, Relaxed);
        }
    }

    /// 0 unless it is the string at `at`.
    #[inline(always)]
    fn length_at(&self, at: usize) -> usize {
        let noted = self.0.load(Relaxed);
        if noted >> 32 == at as u64 { noted as u32 as usize } else { 0 }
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
    let (mut padded, rest) = ([b' '; BLOCK_BYTES], bytes.get(at..).unwrap_or_default());
    padded[..rest.len()].copy_from_slice(rest);
    u8x16::from_array(padded)
}

/// A bit for each byte of the block that is `byte`.
#[inline(always)]
pub fn places(block: u8x16, byte: u8) -> u32 {
    block.simd_eq(u8x16::splat(byte)).to_bitmask()
}

/// The offset of the next byte that a JSON string cannot hold as it is, or the end.
#[inline(always)]
pub fn next_special(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() {
        let block = block(bytes, at);
        let found = places(block, b'"') | places(block, b'\\') | places(block & u8x16::splat(0xe0), 0);
        if found != 0 {
            return at + found.trailing_zeros() as usize;
        }
        at += BLOCK_BYTES;
    }
    bytes.len()
}

/// The offset after the string that opens at `start`.
pub fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < bytes.len() {
        let mut quotes = places(block(bytes, at), b'"');
        while quotes != 0 {
            let quote = at + quotes.trailing_zeros() as usize;
            let mut escapes_from = quote;
            while bytes[escapes_from - 1] == b'\\' {
                escapes_from -= 1;
            }
            if (quote - escapes_from) & 1 == 0 {
                return quote + 1;
            }
            quotes &= quotes - 1;
        }
        at += BLOCK_BYTES;
    }
    bytes.len()
}

/// The offset after the value that starts at `start`, in minified text that lies at `base` in the text of `long`.
pub fn value_end(bytes: &[u8], start: usize, long: &LongString, base: usize) -> usize {
    let mut depth = 0_usize;
    let mut at = start;
    while at < bytes.len() {
        match bytes[at] {
            b'"' if long.length_at(base + at) > 0 => at = bytes.len().min(at + long.length_at(base + at)),
            b'"' => {
                let length = string_end(bytes, at) - at;
                long.note(base + at, length);
                at += length;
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
