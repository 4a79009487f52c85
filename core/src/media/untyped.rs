//! What bytes are that come with no type.

use yore::code_pages::CP1252;

use super::base64::Base64;
use super::{SIGNATURES, Signature, mime_among};

/// These are not among the types that a marker names, which are part of the stored format.
const RECORDINGS: &[Signature] = &[
    Signature { mime: "audio/mpeg", magic: b"ID3?\0" },
    Signature { mime: "audio/mpeg", magic: b"\xff\xfb" },
    Signature { mime: "audio/ogg", magic: b"OggS\0" },
    Signature { mime: "audio/flac", magic: b"fLaC?\0" },
    Signature { mime: "audio/mp4", magic: b"\0???ftypM4A" },
    Signature { mime: "video/mp4", magic: b"\0???ftyp" },
    Signature { mime: "video/webm", magic: b"\x1a\x45\xdf\xa3" },
];

pub fn sniff(base64: &str) -> Option<&'static str> {
    let data = Base64::new(base64);
    mime_among(SIGNATURES, &data).or_else(|| mime_among(RECORDINGS, &data))
}

/// The text that the bytes are, or nearly are: UTF-8, Windows-1252, or UTF-16 with a byte order mark.
pub fn text_of(base64: &str) -> Option<String> {
    let bytes = Base64::new(base64).slice(0, base64.len());
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = rest.as_chunks().0.iter().copied().map(unit).collect();
        let text = String::from_utf16_lossy(&units);
        // A cut spoils one character, and noise has many halves of pairs.
        (text.matches(char::REPLACEMENT_CHARACTER).count() <= 1 + units.len() / 200).then_some(text)
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => narrow(rest),
    };
    text.filter(|text| has_few_controls(text))
}

/// `None` if over a third of the bytes are not UTF-8, as in noise and in the older encodings of other scripts.
fn narrow(bytes: &[u8]) -> Option<String> {
    let (mut whole, mut broken, mut last) = (0, 0, 0);
    for chunk in bytes.utf8_chunks() {
        whole += chunk.valid().bytes().filter(|byte| *byte >= 0xc0).count();
        last = chunk.invalid().len();
        broken += last;
    }
    // Several bytes of one character at the very end are a cut, which is no sign of another encoding.
    broken -= if last > 1 { last } else { 0 };
    let is_utf8 = broken <= 3 * whole;
    (broken <= bytes.len() / 3)
        .then(|| if is_utf8 { String::from_utf8_lossy(bytes) } else { CP1252.decode(bytes) }.into_owned())
}

/// A terminal's output may ring, erase and colour, and a list may have separators, as from `find -print0`. More than a
/// stray one of the other control codes is a sign of binary data, and so is padding.
fn has_few_controls(text: &str) -> bool {
    let separators = text.bytes().filter(|byte| matches!(byte, 0 | 28..=31)).count();
    let others = text.bytes().filter(|byte| matches!(byte, 1..=6 | 14..=26)).count();
    separators <= text.len() * 2 / 5 && others <= text.len() / 50 && !text.contains("\0\0\0")
}
