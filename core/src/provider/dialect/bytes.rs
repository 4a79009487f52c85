//! Bytes in what a tool returned. They become media or text, since as base64 they would only fill the window.

use super::shared;
use crate::json::{BYTES_TAG, Json, ToJson};
use crate::media::{self, is_base64};
use crate::model::message::{Part, PartKind};

/// The type of bytes that no model reads. They are stored like any media, and a note is sent in their place.
pub const BINARY: &str = "application/octet-stream";

/// Within other data, shorter base64 stays as it is unless it was given as bytes: the model may need to quote it.
const ENCODED_CHARS_MIN: usize = 1024;

/// A string that holds bytes.
struct Encoded<'a> {
    /// Empty if it declares none.
    mime: &'a str,
    base64: &'a str,
    is_tagged: bool,
}

impl<'a> Encoded<'a> {
    fn of_url(text: &'a str) -> Option<Self> {
        let (head, base64) = text.strip_prefix("data:")?.split_once(";base64,")?;
        let is_whole = !head.contains(['\\', ' ']) && is_base64(base64.as_bytes());
        is_whole.then(|| Self {
            mime: head.split(';').next().unwrap_or(head),
            base64,
            is_tagged: head.ends_with(BYTES_TAG),
        })
    }

    fn within_data(text: &'a str) -> Option<Self> {
        let is_long = text.len() >= ENCODED_CHARS_MIN;
        let is_bare_file = || is_long && media::sniff(text).is_some() && is_base64(text.as_bytes());
        let url = Self::of_url(text).filter(|url| url.is_tagged || is_long);
        url.or_else(|| is_bare_file().then_some(Self { mime: "", base64: text, is_tagged: false }))
    }
}

/// What base64 holds: media if its type can be told, text if it is text, and else [`BINARY`] media.
pub fn part_of(base64: &str, declared: &str) -> Part {
    let sniffed = media::sniff(base64);
    if let Some(text) = sniffed.is_none().then(|| media::text_of(base64)).flatten() {
        return Part::text(&text);
    }
    let is_media = ["image/", "audio/", "video/"].iter().any(|kind| declared.starts_with(kind));
    let mime = sniffed.or((is_media || declared == shared::PDF).then_some(declared)).unwrap_or(BINARY);
    // The note that is sent in place of a file gives its name.
    let name = (mime == BINARY).then(|| label(base64, declared, mime));
    Part::new(shared::inline_media(&Json::of(base64), mime, &Json::of(&name)))
}

/// The parts of a result that is bytes, or data that holds some. `None` for any other.
pub fn parts(content: &Json) -> Option<Vec<Part>> {
    if content.is_string() {
        let text = content.raw().starts_with("\"data:").then(|| content.text())?;
        let encoded = Encoded::of_url(text.trim_end())?;
        return Some(vec![part_of(encoded.base64, encoded.mime)]);
    }
    let mut attached = Vec::new();
    let rest = replace_strings(content, &mut |text| {
        let encoded = Encoded::within_data(text)?;
        let part = part_of(encoded.base64, encoded.mime);
        let PartKind::Media(media) = &part.kind else { return Some(shared::write_text(&[part], "").to_json()) };
        let note = format!("[Attachment {}: {}]", attached.len() + 1, label(encoded.base64, encoded.mime, &media.mime));
        attached.push(part);
        Some(note.to_json())
    })?;
    Some([Part::text(rest.raw())].into_iter().chain(attached).collect())
}

fn label(base64: &str, declared: &str, mime: &str) -> String {
    let mime = if mime == BINARY && !declared.is_empty() { declared } else { mime };
    format!("{} bytes of {mime}", base64.trim_end_matches('=').len() * 3 / 4)
}

/// The value with plain base64 for all that was given as bytes.
pub fn untagged(value: &Json) -> Json {
    let bare =
        replace_strings(value, &mut |text| Some(Encoded::of_url(text).filter(|url| url.is_tagged)?.base64.to_json()));
    bare.unwrap_or_else(|| value.clone())
}

/// The value with the JSON that `replace` gives in place of a string, if it gives any.
///
/// It is shown the text after each quote that is not escaped, up to the next. No text between strings is base64.
fn replace_strings(value: &Json, replace: &mut dyn FnMut(&str) -> Option<String>) -> Option<Json> {
    let raw = value.raw();
    let (mut replaced, mut copied, mut opening) = (String::new(), 0, None);
    for quote in memchr::memchr_iter(b'"', raw.as_bytes()) {
        if let Some((start, new)) = opening.and_then(|start| Some((start, replace(&raw[start + 1..quote])?))) {
            replaced.extend([&raw[copied..start], &new]);
            copied = quote + 1;
        }
        opening = (quote >= copied && !raw[..quote].ends_with('\\')).then_some(quote);
    }
    (copied > 0).then(|| Json::trusted(replaced + &raw[copied..]))
}
