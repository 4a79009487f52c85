//! Which images and files a target takes.

use std::rc::Rc;

use super::Target;
use super::repair::{self, Fix};
use super::view::Writer;
use crate::json::{Json, Object, clip_chars};
use crate::media::{self, Facts};
use crate::model::dialect::Dialect;
use crate::model::item::Item;
use crate::model::message::{Media, MediaSource, Part, PartKind, Role};
use crate::provider::dialect;
use crate::provider::profile::{Family, Profile};

const PDF: &str = "application/pdf";
/// With more images than this in a request, Claude takes smaller ones only.
const FEW_IMAGES_MAX: u64 = 20;
const SIDE_PIXELS_MAX: u32 = 8000;
const SIDE_PIXELS_MAX_AMONG_MANY: u32 = 2000;

/// How much of the oldest media must go for the rest to be within a request's limits.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Excess {
    images: u64,
    pages: u64,
    has_many_images: bool,
}

fn facts(media: &Media) -> Option<Facts> {
    if let MediaSource::Base64(data) = &media.source { Some(media::facts(data)) } else { None }
}

/// The pages that count towards the request's limit. A PDF that is over it alone is never sent.
fn pages(profile: &Profile, media: &Media) -> u64 {
    let pages = (media.mime == PDF).then(|| facts(media)?.pages).flatten().map(u64::from);
    pages.filter(|pages| *pages <= profile.pdf_pages_max).unwrap_or(0)
}

fn count(profile: &Profile, items: &[Rc<Item>]) -> (u64, u64) {
    let (mut images, mut all_pages) = (0, 0);
    for media in items.iter().filter(|item| item.may_send_media()).flat_map(|item| item.message.media()) {
        images += u64::from(media.is_image());
        all_pages += pages(profile, media);
    }
    (images, all_pages)
}

pub fn images_sent(profile: &Profile, items: &[Rc<Item>]) -> u64 {
    count(profile, items).0.saturating_sub(excess(profile, items).images).min(profile.images_max)
}

pub fn excess(profile: &Profile, items: &[Rc<Item>]) -> Excess {
    let (images, all_pages) = count(profile, items);
    // Images go in batches, because each change loses the prompt cache.
    let batch = (profile.images_max / 2).max(1);
    let over =
        if profile.images_max == 0 { 0 } else { images.saturating_sub(profile.images_max).next_multiple_of(batch) };
    Excess {
        images: over,
        pages: all_pages.saturating_sub(profile.pdf_pages_max),
        has_many_images: profile.family == Family::Claude && images > FEW_IMAGES_MAX,
    }
}

fn takes_image(target: &Target, mime: &str) -> bool {
    let is_gemini = target.dialect == Dialect::Gemini || target.profile.family == Family::Gemini;
    target.profile.images_max > 0
        && match mime.strip_prefix("image/").unwrap_or(mime) {
            "png" | "jpeg" | "webp" | "*" => true,
            "gif" => !is_gemini,
            "heic" | "heif" => is_gemini,
            _ => false,
        }
}

/// Whether the target takes a file that is no image. What a user wrote for this very dialect is given more credit.
fn takes_file(target: &Target, media: &Media, is_native: bool) -> bool {
    let (family, is_pdf) = (target.profile.family, media.mime == PDF);
    let is_inline = matches!(media.source, MediaSource::Base64(_));
    let is_audio = matches!(&*media.mime, "audio/wav" | "audio/mpeg" | "audio/mp3");
    let is_text = media.mime.starts_with("text/");
    match target.dialect {
        Dialect::Anthropic => is_pdf || (is_native && !is_inline),
        Dialect::OpenAiChat if is_native => is_pdf || is_audio || !is_inline || family != Family::Gpt,
        _ if is_native => true,
        _ if matches!(family, Family::DeepSeek | Family::LlamaCpp) => false,
        Dialect::OpenAiChat if is_audio => is_inline && (family == Family::Gemini || target.model.contains("audio")),
        Dialect::OpenAiChat => is_pdf && (is_inline || family == Family::Mistral),
        Dialect::AiSdk if family == Family::Gemini => !media.mime.is_empty(),
        Dialect::OpenAiResponses | Dialect::AiSdk => is_pdf || is_text,
        Dialect::Gemini => is_pdf || is_text || media.mime.starts_with("audio/") || media.mime.starts_with("video/"),
    }
}

/// The type that the bytes have, or else the declared one in its usual spelling.
fn true_mime(media: &Media, facts: Option<Facts>) -> &str {
    let declared = if media.mime == "image/jpg" { "image/jpeg" } else { &media.mime };
    facts
        .and_then(|facts| facts.mime)
        .filter(|mime| media.is_image() || !mime.starts_with("audio/"))
        .unwrap_or(declared)
}

/// Gemini needs the type of an image that it is to fetch, which other dialects do not record.
fn mime_of_url(url: &str) -> &'static str {
    match url.split(['?', '#']).next().and_then(|path| path.rsplit('.').next()) {
        Some("png") => "image/png",
        Some("webp") => "image/webp",
        Some("gif") => "image/gif",
        _ => "image/jpeg",
    }
}

impl Writer<'_> {
    /// The media as the target takes it, or a note in its place. `part.raw` is `null` unless it is of this dialect.
    pub(super) fn mend_media(&mut self, item: &Item, role: Role, part: &Part, old: &Media) -> Part {
        let (dialect, is_native) = (self.target.dialect, !part.raw.is_null());
        let facts = facts(old);
        let mut media = Media { mime: true_mime(old, facts).to_owned(), ..old.clone() };
        if let MediaSource::Url(url) = &media.source
            && (dialect == Dialect::Gemini && media.mime == "image/*")
        {
            media.mime = mime_of_url(url).to_owned();
        }
        let refusal = self.over_limit(item, old).or_else(|| self.refusal(role, &media, facts, is_native));
        if let Some((fix, reason)) = refusal {
            self.report(item.seq, fix);
            let what = if media.is_image() { "An image" } else { "A file" };
            let place = if let MediaSource::Url(url) = &media.source { Some(url) } else { media.name.as_ref() };
            let place = place.map(|place| format!(" ({})", clip_chars(place, 300))).unwrap_or_default();
            let note = PartKind::Text(Json::of(&format!("[{what}{place} is left out: {reason}.]")));
            return Part::new(note);
        }
        let is_openai = matches!(dialect, Dialect::OpenAiChat | Dialect::OpenAiResponses);
        let is_bare =
            is_openai && facts.is_some() && !media.mime.starts_with("audio/") && !part.raw.raw().contains(";base64,");
        // The AI SDK finds an undeclared type by itself.
        let is_misdeclared = media.mime != old.mime && !(dialect == Dialect::AiSdk && old.mime == "image/*");
        if is_native && !is_bare && !is_misdeclared {
            return part.clone();
        }
        if is_native {
            self.report(item.seq, repair::MEDIA_TYPE);
        }
        if dialect == Dialect::OpenAiChat && self.target.profile.family == Family::Mistral && media.mime == PDF {
            let raw = Object::new().field("type", "document_url").field("document_url", &dialect::url(&media)).json();
            return Part { kind: PartKind::Media(media), raw };
        }
        dialect::edit(dialect, role, part, PartKind::Media(media))
    }

    /// Counts the media, and says whether it is among the oldest that must go.
    fn over_limit(&mut self, item: &Item, media: &Media) -> Option<(&'static Fix, &'static str)> {
        if item.set_aside.media {
            return Some((repair::SET_ASIDE, "it could not be sent"));
        }
        let (state, excess) = (&mut self.view.state, self.outline.excess);
        let pages = pages(&self.target.profile, media);
        let is_over =
            if media.is_image() { state.images < excess.images } else { pages > 0 && state.pages < excess.pages };
        state.images += u64::from(media.is_image());
        state.pages += pages;
        is_over.then_some((repair::MEDIA_EXCESS, "the conversation holds too many"))
    }

    fn refusal(
        &self,
        role: Role,
        media: &Media,
        facts: Option<Facts>,
        is_native: bool,
    ) -> Option<(&'static Fix, &'static str)> {
        let (target, profile) = (self.target, &self.target.profile);
        let Facts { base64_bytes, width, height, pages, .. } = facts.unwrap_or_default();
        let side = width.max(height).filter(|_| profile.family == Family::Claude).unwrap_or(0);
        let role_takes_media = match role {
            Role::User | Role::Tool => true,
            Role::Assistant => matches!(target.dialect, Dialect::Gemini | Dialect::AiSdk),
            Role::System => false,
        };
        let is_taken =
            if media.is_image() { takes_image(target, &media.mime) } else { takes_file(target, media, is_native) };
        let is_untyped = facts.is_some() && media.mime == "image/*" && !is_native;
        let reason = if facts.is_some() && base64_bytes == 0 {
            "it is empty"
        } else if matches!(media.source, MediaSource::FileId(_)) && !is_native {
            "another provider holds it"
        } else if !is_taken || !role_takes_media || is_untyped {
            "this model cannot read it"
        } else if (media.is_image() && base64_bytes > profile.image_bytes_max)
            || side > SIDE_PIXELS_MAX
            || pages.is_some_and(|pages| u64::from(pages) > profile.pdf_pages_max)
        {
            "it is too large for this model"
        } else if self.outline.excess.has_many_images && side > SIDE_PIXELS_MAX_AMONG_MANY {
            return Some((repair::MEDIA_EXCESS, "with over 20 images, each is limited to 2000 pixels a side"));
        } else {
            return None;
        };
        Some((repair::MEDIA_REFUSED, reason))
    }
}
