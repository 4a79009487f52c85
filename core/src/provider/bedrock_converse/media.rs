//! Images, documents, video and audio. Each names a format in place of a media type.

use super::codec::tagged;
use crate::json::{Json, Object};
use crate::model::message::{Media, MediaSource, PartKind};
use crate::provider::dialect::BINARY;
use crate::provider::dialect::shared::{self, ANY_IMAGE, PDF};

const KINDS: [&str; 4] = ["image", "document", "video", "audio"];
const NAME_LENGTH_MAX: usize = 180;

/// Each media type with its format. Of those that share one, the first is the usual one.
const FORMATS: &[(&str, &str)] = &[
    (PDF, "pdf"),
    ("text/plain", "txt"),
    ("text/csv", "csv"),
    ("text/html", "html"),
    ("text/markdown", "md"),
    ("application/json", "txt"),
    ("application/xml", "txt"),
    ("application/msword", "doc"),
    ("application/vnd.ms-excel", "xls"),
    ("application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"),
    ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"),
    ("video/mp4", "mp4"),
    ("video/webm", "webm"),
    ("video/quicktime", "mov"),
    ("video/x-matroska", "mkv"),
    ("video/x-flv", "flv"),
    ("video/mpeg", "mpeg"),
    ("video/mpeg", "mpg"),
    ("video/x-ms-wmv", "wmv"),
    ("video/3gpp", "three_gp"),
    ("audio/mpeg", "mp3"),
];

/// The field of the block that holds media of this type.
pub fn kind_of(mime: &str) -> &'static str {
    KINDS.into_iter().find(|kind| mime.split('/').next() == Some(kind)).unwrap_or("document")
}

/// `None` if Bedrock has no format for the type.
pub fn format_of(mime: &str) -> Option<&str> {
    let mime = mime.split(';').next().unwrap_or(mime);
    let listed = FORMATS.iter().find(|(own, _)| *own == mime).map(|(_, format)| *format);
    listed.or_else(|| match mime.split_once('/')? {
        ("image" | "audio", format) => Some(format),
        ("text", _) => Some("txt"),
        _ => None,
    })
}

/// The type that a format stands for in a block of this kind, if Bedrock defines that format.
pub fn listed_mime(kind: &str, format: &str) -> Option<&'static str> {
    FORMATS.iter().find(|(mime, own)| *own == format && kind_of(mime) == kind).map(|(mime, _)| *mime)
}

/// The kind of the block's media, and its fields.
pub fn find(block: &Json) -> Option<(&'static str, Json)> {
    KINDS.into_iter().zip(block.fields(KINDS)).find(|(_, media)| media.get("source").is_object())
}

pub fn read(block: &Json) -> Option<PartKind> {
    let (kind, media) = find(block)?;
    let [format, name, source] = media.fields(["format", "name", "source"]);
    let [bytes, stored, text, pieces] = source.fields(["bytes", "s3Location", "text", "content"]);
    if text.is_string() || pieces.is_array() {
        return Some(PartKind::Text(if text.is_string() { text } else { shared::joined(&pieces) }));
    }
    let format = format.text();
    let mime = match (listed_mime(kind, &format), kind) {
        (Some(mime), _) => mime.to_owned(),
        (None, "image") if format.is_empty() => ANY_IMAGE.to_owned(),
        (None, "image" | "audio") => format!("{kind}/{format}"),
        (None, "document") if format.is_empty() => String::new(),
        (None, "document") => format!("application/{format}"),
        _ => return None,
    };
    if bytes.is_null() {
        shared::file_id(&stored.get("uri"), &mime, &name)
    } else {
        Some(shared::inline_media(&bytes, &mime, &name))
    }
}

pub fn write(media: &Media) -> Json {
    let source = match &media.source {
        MediaSource::Base64(data) => tagged("bytes", data),
        MediaSource::Url(uri) | MediaSource::FileId(uri) => tagged("s3Location", &tagged("uri", uri)),
    };
    let kind = kind_of(&media.mime);
    let name = (kind == "document").then(|| fit_name(media.name.as_deref().unwrap_or_default()));
    // A tool's unreadable bytes are stored under a format that reads back as their type. They are never sent.
    let format = format_of(&media.mime).or_else(|| (media.mime == BINARY).then_some("octet-stream"));
    let fields = Object::new().optional("format", &format).optional("name", &name);
    tagged(kind, &fields.field("source", &source))
}

/// The nearest name for a document that Bedrock takes: ASCII letters and digits, `-`, brackets and single spaces.
pub fn fit_name(name: &str) -> String {
    let is_taken = |character: char| character.is_ascii_alphanumeric() || "-()[]".contains(character);
    let words: Vec<_> = name.split(|character| !is_taken(character)).filter(|word| !word.is_empty()).collect();
    let mut name = if words.is_empty() { "Document".to_owned() } else { words.join(" ") };
    // This leaves room for a number, within the 200 characters that a name may have.
    name.truncate(NAME_LENGTH_MAX);
    name.trim_end().to_owned()
}
