//! Which images and files a target takes.

use std::rc::Rc;

use super::pass::Pass;
use crate::json::{Json, clip_chars};
use crate::media::{self, Facts};
use crate::model::item::Item;
use crate::model::message::{Media, MediaSource, Part, PartKind, Role};
use crate::provider::dialect::{self, shared::PDF, shared::UNNAMED, shared::asks_for_less_detail};
use crate::provider::history::Fix;
use crate::provider::profile::{ImageSides, Profile};
use crate::provider::rules::UntypedImages;

const PATCH_SIDE: u32 = 32;

/// How much of the oldest media must go for the rest to be within a request's limits.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Excess {
    images: u64,
    files: u64,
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

fn count(profile: &Profile, items: &[Rc<Item>]) -> (u64, u64, u64) {
    let (mut images, mut files, mut all_pages) = (0, 0, 0);
    for media in items.iter().filter(|item| item.may_send_media()).flat_map(|item| item.message.media()) {
        images += u64::from(media.is_image());
        files += u64::from(!media.is_image());
        all_pages += pages(profile, media);
    }
    (images, files, all_pages)
}

pub fn images_sent(profile: &Profile, items: &[Rc<Item>]) -> u64 {
    count(profile, items).0.saturating_sub(excess(profile, items).images).min(profile.images_max)
}

pub fn excess(profile: &Profile, items: &[Rc<Item>]) -> Excess {
    let (images, files, all_pages) = count(profile, items);
    // They go in batches, because each change loses the prompt cache.
    let over = |count: u64, max: u64| count.saturating_sub(max).next_multiple_of((max / 2).max(1));
    Excess {
        images: if profile.images_max == 0 { 0 } else { over(images, profile.images_max) },
        files: over(files, profile.files_max),
        pages: all_pages.saturating_sub(profile.pdf_pages_max),
        has_many_images: profile.image_sides.is_some_and(|sides| images > sides.few_images_max),
    }
}

fn takes_image(profile: &Profile, mime: &str) -> bool {
    let format = mime.strip_prefix("image/").unwrap_or(mime);
    profile.images_max > 0 && (format == "*" || profile.image_formats.iter().any(|own| own == format))
}

/// The type that the bytes have, or else the declared one in its usual spelling.
fn true_mime(media: &Media, facts: Option<Facts>) -> &str {
    let declared = if media.mime == "image/jpg" { "image/jpeg" } else { &media.mime };
    facts
        .and_then(|facts| facts.mime)
        .filter(|mime| media.is_image() || !mime.starts_with("audio/"))
        .unwrap_or(declared)
}

/// The likely type of the image at a URL, which most dialects do not record.
fn mime_of_url(url: &str) -> &'static str {
    match url.split(['?', '#']).next().and_then(|path| path.rsplit('.').next()) {
        Some("png") => "image/png",
        Some("webp") => "image/webp",
        Some("gif") => "image/gif",
        _ => "image/jpeg",
    }
}

/// The media as the target takes it, or a note in its place. `part.raw` is `null` unless it is of this dialect.
pub fn mend_media(pass: &mut Pass, item: &Item, role: Role, part: &Part, old: &Media) -> Part {
    let (rules, is_native) = (&pass.rules.media, !part.raw.is_null());
    let facts = facts(old);
    let mut media = Media { mime: true_mime(old, facts).to_owned(), ..old.clone() };
    if let MediaSource::Url(url) = &media.source
        && rules.untyped_images == UntypedImages::Guessed
        && media.mime == "image/*"
    {
        media.mime = mime_of_url(url).to_owned();
    }
    let refusal = over_limit(pass, item, old).or_else(|| refusal(pass, role, &media, facts, &part.raw));
    if let Some((fix, reason)) = refusal {
        pass.report(item.seq, fix);
        let what = if media.is_image() { "An image" } else { "A file" };
        let place = if let MediaSource::Url(url) = &media.source { Some(url) } else { media.name.as_ref() };
        let place = place.filter(|place| *place != UNNAMED).map(|place| format!(" ({})", clip_chars(place, 300)));
        let size = facts.filter(|facts| media.mime == dialect::BINARY && facts.base64_bytes > 0);
        let size = || size.map(|facts| format!(" (about {} bytes of binary data)", facts.base64_bytes * 3 / 4));
        let place = place.or_else(size).unwrap_or_default();
        let note = PartKind::Text(Json::of(&format!("[{what}{place} is left out: {reason}.]")));
        return Part::new(note);
    }
    let needs_url = rules.inline_as_url && facts.is_some() && !media.mime.starts_with("audio/");
    let is_bare = needs_url && !part.raw.raw().contains(";base64,");
    let may_stay_untyped = rules.untyped_images == UntypedImages::Accepted && old.mime == "image/*";
    let is_misdeclared = media.mime != old.mime && !may_stay_untyped;
    if is_native && !is_bare && !is_misdeclared {
        return part.clone();
    }
    if is_native {
        pass.report(item.seq, Fix::MediaType);
    }
    if let Some(raw) = pass.provider.special_media(pass.target, &media) {
        return Part { kind: PartKind::Media(media), raw };
    }
    dialect::edit(pass.target.dialect, role, part, PartKind::Media(media))
}

/// Counts the media, and says whether it is among the oldest that must go.
fn over_limit(pass: &mut Pass, item: &Item, media: &Media) -> Option<(Fix, String)> {
    if item.set_aside.media {
        return Some((Fix::SetAside, "it could not be sent".into()));
    }
    let (progress, excess) = (&mut pass.output.progress, pass.outline.excess);
    let pages = pages(&pass.target.profile, media);
    let is_over = if media.is_image() {
        progress.images < excess.images
    } else {
        progress.files < excess.files || pages > 0 && progress.pages < excess.pages
    };
    progress.images += u64::from(media.is_image());
    progress.files += u64::from(!media.is_image());
    progress.pages += pages;
    is_over.then(|| (Fix::MediaExcess, "the conversation holds too many".into()))
}

fn refusal(pass: &Pass, role: Role, media: &Media, facts: Option<Facts>, block: &Json) -> Option<(Fix, String)> {
    let (target, profile, is_native) = (pass.target, &pass.target.profile, !block.is_null());
    let Facts { base64_bytes, width, height, pages, .. } = facts.unwrap_or_default();
    let side = width.max(height).unwrap_or(0);
    let patches = [width, height].map(|side| u64::from(side.unwrap_or(0).div_ceil(PATCH_SIDE))).iter().product::<u64>();
    let role_takes_media = match role {
        Role::User | Role::Tool => true,
        Role::Assistant => pass.rules.media.from_assistant,
        Role::System => false,
    };
    let is_taken = if media.is_image() {
        takes_image(profile, &media.mime)
    } else if role == Role::Tool && facts.is_some() {
        // A tool's bytes are stored in the dialect's form whatever they are, so that form proves nothing.
        let is_native = is_native && !media.mime.starts_with("video/");
        media.mime != dialect::BINARY && pass.provider.takes_file(target, media, is_native)
    } else {
        pass.provider.takes_file(target, media, is_native)
    };
    let is_untyped = facts.is_some() && media.mime == "image/*" && !is_native;
    let reason = if facts.is_some() && base64_bytes == 0 {
        "it is empty"
    } else if matches!(media.source, MediaSource::FileId(_)) && !is_native {
        "another provider holds it"
    } else if !pass.provider.reaches(target, role, media) {
        "this model cannot fetch it"
    } else if !is_taken || !role_takes_media || is_untyped {
        "this model cannot read it"
    } else if !profile.media_urls && matches!(&media.source, MediaSource::Url(url) if url.starts_with("http")) {
        "this host does not fetch URLs"
    } else if (media.is_image() && base64_bytes > profile.image_bytes_max)
        || profile.image_sides.is_some_and(|sides| side > sides.pixels_max)
        || (patches > profile.image_patches_max && !asks_for_less_detail(block))
        || pages.is_some_and(|pages| u64::from(pages) > profile.pdf_pages_max)
    {
        "it is too large for this model"
    } else if let Some(ImageSides { few_images_max: few, pixels_max_among_many: pixels, .. }) = profile.image_sides
        && pass.outline.excess.has_many_images
        && side > pixels
    {
        let reason = format!("with over {few} images, each is limited to {pixels} pixels a side");
        return Some((Fix::MediaExcess, reason));
    } else {
        return None;
    };
    Some((Fix::MediaRefused, reason.into()))
}
