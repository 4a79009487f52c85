//! Bytes as editors save them, to UTF-8.
//!
//! The standard library decodes Unicode, and `yore` decodes Windows-1252. `encoding_rs` would do both, but it links the
//! tables of every encoding on the web, which take about 130 KB of gzipped WebAssembly.

use yore::code_pages::CP1252;

use crate::error::{Code, Error, Result};

/// Enough to tell the encoding.
const START_BYTES: usize = 4;

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

/// Takes bytes that are cut anywhere. UTF-8 passes unchecked, because [`text`] checks each value.
#[derive(Default)]
pub struct Decoder {
    encoding: Option<Encoding>,
    /// Bytes that cannot be decoded until more have come.
    pending: Vec<u8>,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8], is_last: bool, out: &mut Vec<u8>) -> Result<()> {
        self.pending.extend_from_slice(bytes);
        if self.encoding.is_none() && (self.pending.len() >= START_BYTES || is_last) {
            self.encoding = Some(encoding_of(&self.pending)?);
        }
        match self.encoding {
            None => {}
            Some(Encoding::Utf8) => out.append(&mut self.pending),
            Some(Encoding::Utf16(unit)) => {
                let mut units: Vec<u16> = self.pending.as_chunks().0.iter().copied().map(unit).collect();
                // The first half of a surrogate pair waits for its second half.
                units.pop_if(|last| (0xd800..0xdc00).contains(last) && !is_last);
                self.pending.drain(..units.len() * 2);
                for decoded in char::decode_utf16(units) {
                    match decoded {
                        Ok(character) => out.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                        // JSON can hold a lone surrogate as an escape.
                        Err(lone) => out.extend(format!("\\u{:04x}", lone.unpaired_surrogate()).bytes()),
                    }
                }
            }
        }
        Ok(())
    }
}

/// JSON starts with an ASCII character, so UTF-16 shows even without a byte order mark.
fn encoding_of(start: &[u8]) -> Result<Encoding> {
    let refuse = |message: &str| Err(Error::new(Code::UnknownFormat, message));
    match start {
        // gzip, zip and Zstandard.
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            refuse("The input is compressed. Unpack it first.")
        }
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => refuse("The input is UTF-32. Save it as UTF-8."),
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => Ok(Encoding::Utf16(u16::from_le_bytes)),
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => Ok(Encoding::Utf16(u16::from_be_bytes)),
        _ => Ok(Encoding::Utf8),
    }
}

/// The text of one value, and what was done about bytes that are not UTF-8.
pub fn text(bytes: &[u8]) -> (String, Option<&'static str>) {
    match str::from_utf8(bytes) {
        Ok(text) => (text.to_owned(), None),
        // One sound character beyond ASCII would show that this is damaged UTF-8.
        Err(_) if bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii() && chunk.invalid().len() <= 1) => {
            let note = "It is not UTF-8, and was read as Windows-1252. If that is wrong, save it as UTF-8.";
            (CP1252.decode(bytes).into_owned(), Some(note))
        }
        Err(_) => {
            let note = "It has bytes that are not UTF-8. U+FFFD stands for them.";
            (String::from_utf8_lossy(bytes).into_owned(), Some(note))
        }
    }
}
