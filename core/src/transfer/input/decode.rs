//! Bytes as editors save them, to UTF-8.

use crate::model::error::{Code, Error, Result};

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16(fn([u8; 2]) -> u16),
}

/// Takes bytes that are cut anywhere. UTF-8 passes unchecked: [`text`] checks each value once.
#[derive(Default)]
pub struct Decoder {
    encoding: Option<Encoding>,
    /// The start of the input while it is too short to tell the encoding; later, part of a UTF-16 character.
    held: Vec<u8>,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8], is_last: bool, out: &mut Vec<u8>) -> Result<()> {
        match self.encoding {
            Some(Encoding::Utf8) => out.extend_from_slice(bytes),
            Some(Encoding::Utf16(unit)) => {
                self.held.extend_from_slice(bytes);
                self.transcode(unit, is_last, out);
            }
            None => {
                self.held.extend_from_slice(bytes);
                if self.held.len() >= 4 || is_last {
                    let start = std::mem::take(&mut self.held);
                    self.encoding = Some(sniff(&start)?);
                    return self.push(&start, is_last, out);
                }
            }
        }
        Ok(())
    }

    fn transcode(&mut self, unit: fn([u8; 2]) -> u16, is_last: bool, out: &mut Vec<u8>) {
        let mut pairs = self.held.as_chunks::<2>().0;
        if let Some((last, rest)) = pairs.split_last()
            && (0xd800..0xdc00).contains(&unit(*last))
            && !is_last
        {
            pairs = rest;
        }
        for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
            match character {
                Ok(character) => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
                Err(lone) => out.extend_from_slice(format!("\\u{:04x}", lone.unpaired_surrogate()).as_bytes()),
            }
        }
        let used = pairs.len() * 2;
        self.held.drain(..used);
    }
}

/// JSON starts with an ASCII character, so UTF-16 shows even without its mark.
fn sniff(start: &[u8]) -> Result<Encoding> {
    let refuse =
        |what: &str, remedy: &str| Err(Error::new(Code::UnknownFormat, format!("The input is {what}. {remedy}")));
    match start {
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            refuse("compressed", "Unpack it first.")
        }
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => refuse("UTF-32", "Save it as UTF-8."),
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => Ok(Encoding::Utf16(u16::from_le_bytes)),
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => Ok(Encoding::Utf16(u16::from_be_bytes)),
        _ => Ok(Encoding::Utf8),
    }
}

/// The text of one value, and what was done about bytes that are not UTF-8.
pub fn text(bytes: &[u8]) -> (String, Option<&'static str>) {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return (text.to_owned(), None);
    }
    if bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii() && chunk.invalid().len() <= 1) {
        let text = bytes.iter().copied().map(windows_1252).collect();
        return (text, Some("It is not UTF-8, and was read as Windows-1252. If that is wrong, save it as UTF-8."));
    }
    (String::from_utf8_lossy(bytes).into_owned(), Some("It has bytes that are not UTF-8. U+FFFD stands for them."))
}

fn windows_1252(byte: u8) -> char {
    const FROM_0X80: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
    byte.checked_sub(0x80).and_then(|at| FROM_0X80.chars().nth(at.into())).unwrap_or(char::from(byte))
}
