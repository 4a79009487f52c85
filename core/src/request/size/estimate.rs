//! The uncalibrated size of a message, and of a request's system prompt and tools.

use super::Sizing;
use crate::json::Json;
use crate::media;
use crate::model::message::{Media, MediaSource, Message, Part, PartKind, Role};
use crate::provider::dialect::BINARY;
use crate::provider::dialect::seals;
use crate::provider::envelope::sized_as;
use crate::provider::tokens::{self, Counting, image};

/// Encrypted text takes a third more as base64, at about four bytes a token.
const SEALED_BYTES_PER_TOKEN: u64 = 5;
/// Of base64 in a PDF whose pages we cannot count.
const BYTES_PER_PAGE: u64 = 50_000;
/// Of a document that we cannot see at all.
const UNSEEN_PAGES: u64 = 4;
/// Of base64 in sound or video: 32 tokens a second at 64 kbit/s.
const RECORDED_BYTES_PER_TOKEN: u64 = 330;
/// Below this, an unknown block is counted as its JSON.
const OPAQUE_DEPTH_MAX: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Estimate {
    /// Text and its framing: what calibration scales.
    pub text: u64,
    pub media: u64,
    /// What the reasoning seems to be, by its text or its seal. `None` if the message replays none.
    pub reasoning: Option<u64>,
    /// Parts that tell of the provider's own work, such as a search and its results.
    pub provider_parts: u64,
    /// The provider summarised all that came before, and no longer reads it.
    pub has_summary: bool,
    /// It said nothing after that, so its count is of what it summarised.
    pub ends_with_summary: bool,
    /// It seems to have reasoning between tags in its text.
    pub thinks_in_text: bool,
}

impl Estimate {
    pub fn of_message(counting: &Counting, message: &Message) -> Self {
        let thinks_in_text = message.role == Role::Assistant && message.raw.raw().contains("/think");
        let mut estimate = Self { text: counting.framing.message, thinks_in_text, ..Self::default() };
        for part in &message.parts {
            estimate.add_part(counting, part);
            estimate.provider_parts += u64::from(matches!(part.kind, PartKind::Opaque | PartKind::Summary(_)));
            estimate.ends_with_summary = matches!(part.kind, PartKind::Summary(_));
            estimate.has_summary |= estimate.ends_with_summary;
            // Some models seal their reasoning onto the call or the text that it led to.
            if !matches!(part.kind, PartKind::Reasoning(_))
                && let Some(seal) = seals::signature(&part.raw)
            {
                estimate.add_reasoning(sealed_tokens(&seal));
            }
        }
        estimate
    }

    pub fn of_fixed(counting: &Counting, sizing: &Sizing) -> u64 {
        let Sizing { dialect, system, tools, schemas, .. } = *sizing;
        let framing = &counting.framing;
        let mut estimate = Self { text: framing.request, ..Self::default() };
        if !system.is_null() {
            estimate.text += framing.message;
            estimate.add_opaque(counting, system, "", 0);
        }
        let sent = tools.items().flat_map(|tool| sized_as(tool, dialect, schemas));
        let declarations = sent.map(|tool| counting.declaration_tokens(&tool));
        estimate.text
            + estimate.media
            + declarations.reduce(|sum, tool| sum + tool).map_or(0, |sum| sum + framing.tools)
    }

    fn add_part(&mut self, counting: &Counting, part: &Part) {
        let framing = &counting.framing;
        match &part.kind {
            PartKind::Text(text) => self.text += counting.text_tokens(&text.text()),
            PartKind::Media(media) => self.media += media_tokens(counting, media),
            PartKind::Reasoning(reasoning) => {
                // What is shown may be a summary, while the seal holds it all.
                self.add_reasoning(counting.text_tokens(&reasoning.text.text()).max(sealed_tokens(&reasoning.seal)));
            }
            PartKind::Call(call) => {
                self.text += framing.call + counting.text_tokens(&call.name) + input_tokens(counting, &call.input);
            }
            PartKind::Result(result) => {
                self.text += framing.result;
                // A short note is sent in place of bytes that no model reads.
                let is_sent = |part: &&Part| part.media().is_none_or(|media| media.mime != BINARY);
                result.content.iter().filter(is_sent).for_each(|part| self.add_part(counting, part));
            }
            PartKind::Summary(text) if text.is_string() => self.text += counting.text_tokens(&text.text()),
            PartKind::Summary(_) | PartKind::Opaque => {
                self.text += framing.call;
                self.add_opaque(counting, &part.raw, "", 0);
            }
        }
    }

    fn add_reasoning(&mut self, tokens: u64) {
        self.reasoning = Some(self.reasoning.unwrap_or(0) + tokens);
    }

    /// Counts the words in a block of unknown shape, without taking its media and its ciphertext for words.
    /// `mime` is the type that the fields around the value suggest, if any.
    fn add_opaque(&mut self, counting: &Counting, value: &Json, mime: &str, depth: usize) {
        if let Some(text) = value.as_str() {
            match media::split_data_url(&text) {
                Some((declared, data)) if data.lines().all(|line| media::is_base64(line.as_bytes())) => {
                    self.media += inline_tokens(counting, declared, data)
                }
                _ if is_base64(&text) => self.media += inline_tokens(counting, mime, &text),
                _ => self.text += counting.text_tokens(&text),
            }
        } else if depth == OPAQUE_DEPTH_MAX || !(value.is_array() || value.is_object()) {
            self.text += counting.text_tokens(value.raw());
        } else {
            value.items().for_each(|item| self.add_opaque(counting, &item, mime, depth + 1));
            let label = value.first_of(&["mimeType", "mime_type", "mediaType", "media_type", "type"]);
            let mime = named_medium(&label.text()).unwrap_or(mime);
            for (key, field) in value.entries().filter(|(key, _)| !tokens::is_unread_field(key)) {
                self.text += 2;
                self.add_opaque(counting, &field, named_medium(&key).unwrap_or(mime), depth + 1);
            }
        }
    }
}

fn named_medium(label: &str) -> Option<&'static str> {
    ["image", "audio", "video"].into_iter().find(|medium| label.contains(medium))
}

fn sealed_tokens(seal: &Json) -> u64 {
    if seal.is_null() { 0 } else { media::facts(&seal.text()).base64_bytes / SEALED_BYTES_PER_TOKEN }
}

fn is_base64(text: &str) -> bool {
    text.len() >= 256 && media::is_base64(text.as_bytes())
}

fn input_tokens(counting: &Counting, input: &Json) -> u64 {
    // Models that frame each argument write its text as it is. The others write JSON, escapes and all.
    let plain = |value: &Json| counting.text_tokens(&value.plain());
    if counting.framing.argument == 0 || !input.is_object() {
        return plain(input);
    }
    input.entries().map(|(key, value)| counting.framing.argument + counting.text_tokens(&key) + plain(&value)).sum()
}

fn media_tokens(counting: &Counting, media: &Media) -> u64 {
    let is_document = |url: &str| url.ends_with(".pdf");
    match &media.source {
        MediaSource::Base64(data) => inline_tokens(counting, &media.mime, data),
        MediaSource::Url(url) if media.mime.is_empty() && is_document(url) => UNSEEN_PAGES * counting.page_tokens,
        _ if media.mime.is_empty() || media.mime.starts_with("image") => image::tokens(counting.images, None),
        _ => UNSEEN_PAGES * counting.page_tokens,
    }
}

fn inline_tokens(counting: &Counting, declared_mime: &str, base64_or_marker: &str) -> u64 {
    let facts = media::facts(base64_or_marker);
    // A marker's figures come from a stored record, which may have been edited.
    let bytes = facts.base64_bytes.min(u32::MAX.into());
    let mime = facts.mime.or_else(|| media::sniff(base64_or_marker)).unwrap_or(declared_mime);
    match mime.split('/').next().unwrap_or_default() {
        "image" => image::tokens(counting.images, facts.width.zip(facts.height)),
        "audio" | "video" => bytes.div_ceil(RECORDED_BYTES_PER_TOKEN),
        _ if mime == "application/pdf" => {
            facts.pages.map_or(bytes.div_ceil(BYTES_PER_PAGE), u64::from) * counting.page_tokens
        }
        "" => bytes / SEALED_BYTES_PER_TOKEN,
        // A text file, at three bytes a token.
        _ => bytes / 4,
    }
}
