//! What bytes are that come with no type.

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

/// The text that the bytes are, in UTF-8 or in UTF-16 with a byte order mark.
pub fn text_of(base64: &str) -> Option<String> {
    let bytes = Base64::new(base64).slice(0, base64.len());
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks();
        String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok().filter(|_| odd.is_empty())
    };
    let text = match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => str::from_utf8(rest).ok().map(str::to_owned),
    };
    // A terminal's output may ring, erase and colour. The other control codes are a sign of binary data.
    text.filter(|text| !text.bytes().any(|byte| matches!(byte, 0..=6 | 14..=26 | 28..=31)))
}
