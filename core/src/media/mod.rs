//! What can be known of inline media from its base64, and the marker that stands for it once it is stored.

mod base64;
mod image;
mod pdf;
mod place;
mod reader;
#[cfg(test)]
mod tests;
mod untyped;

use std::fmt::Write;

pub use place::{marked_copies, marker_places, mentions_marker, places, stored_marker_places};
pub use reader::{BlobReader, chunk_name};
pub use untyped::{sniff, text_of};

use self::base64::Base64;
use crate::model::message::{Media, MediaSource};
use crate::model::request::{Blob, MEDIA_MARKER_PREFIX};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Facts {
    /// The length of the base64 text.
    pub base64_bytes: u64,
    /// What the bytes are, whatever their message declares.
    pub mime: Option<&'static str>,
    /// In pixels. Never 0.
    pub width: Option<u32>,
    pub height: Option<u32>,
    /// Of a PDF. Never 0.
    pub pages: Option<u32>,
}

/// A type that is known by its first bytes.
struct Signature {
    mime: &'static str,
    /// `?` matches any byte.
    magic: &'static [u8],
}

const SIGNATURES: &[Signature] = &[
    Signature { mime: "image/png", magic: b"\x89PNG\r\n\x1a\n" },
    Signature { mime: "image/jpeg", magic: b"\xff\xd8\xff" },
    Signature { mime: "image/gif", magic: b"GIF8?a" },
    Signature { mime: "image/webp", magic: b"RIFF????WEBP" },
    Signature { mime: "image/bmp", magic: b"BM????\0\0\0\0" },
    Signature { mime: "image/tiff", magic: b"II*\0" },
    Signature { mime: "image/tiff", magic: b"MM\0*" },
    Signature { mime: "image/avif", magic: b"????ftypavi" },
    Signature { mime: "image/heic", magic: b"????ftyphei" },
    Signature { mime: "image/heif", magic: b"????ftypmif1" },
    Signature { mime: "application/pdf", magic: b"%PDF-" },
    Signature { mime: "audio/wav", magic: b"RIFF????WAVE" },
];

/// The text that stands for `base64` in a stored message: `turnlog-blob:<sha256>:<length>[:<type>[:<w>x<h>|:<n>p]]`.
pub fn marker(sha256: &str, base64: &str) -> String {
    write_marker(sha256, &inspect(base64))
}

/// The blob that `marker` names, if it is exactly what [`marker`] writes.
pub fn blob(marker: &str) -> Option<Blob> {
    let (sha256, facts) = read_marker(marker)?;
    Some(Blob { sha256: sha256.to_owned(), bytes: facts.base64_bytes, marker: marker.to_owned() })
}

/// The blob that holds `media`, if a marker stands in its place.
pub fn stored_blob(media: &Media) -> Option<Blob> {
    if let MediaSource::Base64(marker) = &media.source { blob(marker) } else { None }
}

/// Of images, only the headers are decoded. Text that is neither base64 nor a marker has a length and nothing else.
pub fn facts(base64_or_marker: &str) -> Facts {
    read_marker(base64_or_marker).map_or_else(|| inspect(base64_or_marker), |(_, facts)| facts)
}

/// Whether `text` has only the letters of base64, in either alphabet. Such text needs no escaping in JSON.
pub fn is_base64(text: &[u8]) -> bool {
    text.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_' | b'='))
}

/// The type that a `data:` URL declares, which may be empty, and its base64.
pub fn split_data_url(url: &str) -> Option<(&str, &str)> {
    let (head, data) = url.strip_prefix("data:")?.split_once(";base64,")?;
    Some((head.split(';').next()?, data))
}

fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn mime_among(signatures: &[Signature], data: &Base64) -> Option<&'static str> {
    let head = data.slice(0, 16);
    let matches = |magic: &[u8]| {
        magic.len() <= head.len() && magic.iter().zip(&head).all(|(wanted, byte)| *wanted == b'?' || wanted == byte)
    };
    signatures.iter().find(|signature| matches(signature.magic)).map(|signature| signature.mime)
}

fn inspect(base64: &str) -> Facts {
    let data = Base64::new(base64);
    let mime = mime_among(SIGNATURES, &data);
    let (width, height) = mime.and_then(|mime| image::dimensions(mime, &data)).unzip();
    let pages = if mime == Some("application/pdf") { pdf::pages(&data.slice(0, base64.len())) } else { None };
    Facts { base64_bytes: base64.len() as u64, mime, width, height, pages }
}

fn subtype(mime: &str) -> &str {
    mime.rsplit('/').next().unwrap_or(mime)
}

fn write_marker(sha256: &str, facts: &Facts) -> String {
    let mut marker = format!("{MEDIA_MARKER_PREFIX}{sha256}:{}", facts.base64_bytes);
    // Writing to a string cannot fail.
    let _ = match (facts.mime.map(subtype), facts.width.zip(facts.height), facts.pages) {
        (None, ..) => Ok(()),
        (Some(kind), Some((width, height)), _) => write!(marker, ":{kind}:{width}x{height}"),
        (Some(kind), None, Some(pages)) => write!(marker, ":{kind}:{pages}p"),
        (Some(kind), None, None) => write!(marker, ":{kind}"),
    };
    marker
}

fn read_marker(marker: &str) -> Option<(&str, Facts)> {
    let mut fields = marker.strip_prefix(MEDIA_MARKER_PREFIX)?.split(':');
    let sha256 = fields.next()?;
    let base64_bytes = fields.next()?.parse().ok()?;
    let (kind, extent) = (fields.next(), fields.next().unwrap_or_default());
    let count = |digits: &str| digits.parse().ok().filter(|count| *count > 0);
    let (width, height) = extent.split_once('x').and_then(|(width, height)| count(width).zip(count(height))).unzip();
    let mime = SIGNATURES.iter().map(|signature| signature.mime).find(|mime| Some(subtype(mime)) == kind);
    let facts = Facts { base64_bytes, mime, width, height, pages: extent.strip_suffix('p').and_then(count) };
    (is_sha256(sha256) && write_marker(sha256, &facts) == marker).then_some((sha256, facts))
}
