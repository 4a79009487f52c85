//! A checksum as the last field of a JSON object, so that damage shows whichever store holds the text.

use xxhash_rust::xxh3::xxh3_64;

use crate::json::Object;

/// The length of `,"sum":"01234567"}`.
pub const SEAL_BYTES: usize = 18;

fn seal_of(text: &[u8]) -> [u8; SEAL_BYTES] {
    let mut seal = *br#","sum":"00000000"}"#;
    let sum = xxh3_64(text) as u32;
    // Every record that is read or written passes here, so the digits are set without `format!` and its allocation.
    for (at, digit) in seal[8..16].iter_mut().enumerate() {
        *digit = b"0123456789abcdef"[(sum >> (28 - 4 * at)) as usize & 15];
    }
    seal
}

/// `object` must have a field.
pub fn seal(object: Object) -> String {
    let mut text = object.text();
    text.pop();
    text.extend(seal_of(text.as_bytes()).map(char::from));
    text
}

/// The end of a sealed text, which holds its checksum.
pub fn of(text: &str) -> &str {
    text.get(text.len().saturating_sub(SEAL_BYTES)..).unwrap_or_default()
}

pub fn is_intact(text: &str) -> bool {
    let Some(at) = text.len().checked_sub(SEAL_BYTES) else { return false };
    let (content, seal) = text.as_bytes().split_at(at);
    seal == seal_of(content)
}

/// A hash as JSON can hold it: JavaScript would round the number.
pub fn hex(hash: u64) -> String {
    format!("{hash:016x}")
}

pub fn from_hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}
