//! Reads any stretch of what a base64 text encodes, without decoding the rest.

use std::borrow::Cow;

const NO_DIGIT: u8 = 0xff;

/// Both the standard and the URL-safe alphabet.
const DIGITS: [u8; 256] = {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut digits = [NO_DIGIT; 256];
    let mut value = 0;
    while value < alphabet.len() {
        digits[alphabet[value] as usize] = value as u8;
        value += 1;
    }
    digits[b'-' as usize] = 62;
    digits[b'_' as usize] = 63;
    digits
};

pub struct Base64<'a>(Cow<'a, [u8]>);

impl<'a> Base64<'a> {
    pub fn new(text: &'a str) -> Self {
        // Line breaks would shift every offset. Tools that wrap base64 do so within the first 80 characters.
        if text.bytes().take(128).any(|byte| byte.is_ascii_whitespace()) {
            Self(text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect())
        } else {
            Self(Cow::Borrowed(text.as_bytes()))
        }
    }

    /// Up to `count` bytes from `offset` on: fewer where the text ends or stops being base64.
    pub fn slice(&self, offset: usize, count: usize) -> Vec<u8> {
        let text = (offset / 3).checked_mul(4).and_then(|start| self.0.get(start..)).unwrap_or_default();
        let wanted = count.saturating_add(offset % 3);
        let mut bytes = Vec::with_capacity(wanted.min(text.len()));
        let (mut bits, mut bit_count) = (0u32, 0);
        for digit in text.iter().map(|byte| DIGITS[usize::from(*byte)]) {
            if digit == NO_DIGIT || bytes.len() == wanted {
                break;
            }
            bits = bits << 6 | u32::from(digit);
            bit_count += 6;
            if bit_count >= 8 {
                bit_count -= 8;
                bytes.push((bits >> bit_count) as u8);
            }
        }
        bytes.drain(..bytes.len().min(offset % 3));
        bytes
    }

    pub fn array<const N: usize>(&self, offset: usize) -> Option<[u8; N]> {
        self.slice(offset, N).try_into().ok()
    }
}
