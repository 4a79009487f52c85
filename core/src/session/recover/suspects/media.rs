//! The remedies for a refusal of images and files.

use super::{Loss, Search};
use crate::json::Object;
use crate::log::entry::Remedy;
use crate::media;
use crate::model::item::{Item, SetAside};
use crate::model::message::{Media, MediaSource};

const MEDIA: SetAside = SetAside { media: true, reasoning: false, summaries: false, extras: false };
/// Every host that takes images takes one of this size and format.
const USUAL_BYTES_MAX: u64 = 1_000_000;
const USUAL_SIDE_MAX: u32 = 2000;
const USUAL_FORMATS: &[&str] = &["png", "jpeg"];

/// What about one image or file might make a host refuse it.
#[derive(Clone, Copy, PartialEq)]
enum Oddity {
    Link,
    Upload,
    Large,
    RareFormat,
    Unreadable,
}

fn oddity(media: &Media) -> Option<Oddity> {
    let facts = match &media.source {
        MediaSource::Base64(data) => media::facts(data),
        MediaSource::Url(_) => return Some(Oddity::Link),
        MediaSource::FileId(_) => return Some(Oddity::Upload),
    };
    let side = facts.width.max(facts.height);
    let format = facts.mime.and_then(|mime| mime.strip_prefix("image/"));
    if side.is_none() && facts.pages.is_none() {
        Some(Oddity::Unreadable)
    } else if facts.base64_bytes > USUAL_BYTES_MAX || side > Some(USUAL_SIDE_MAX) {
        Some(Oddity::Large)
    } else {
        format.filter(|format| !USUAL_FORMATS.contains(format)).map(|_| Oddity::RareFormat)
    }
}

impl Search<'_> {
    pub(super) fn media(&mut self) {
        let (accepted, mut old, mut new) = (self.case.accepted, Vec::new(), Vec::new());
        for item in self.items().filter(|item| item.may_send_media()) {
            if item.seq > accepted { &mut new } else { &mut old }.extend(item.message.media());
        }
        // With nothing odd about the first of its kind, the kind itself is the likeliest fault.
        let is_first =
            |media: &&Media| oddity(media).is_none() && old.iter().all(|own| own.is_image() != media.is_image());
        let (first_images, first_files): (Vec<&Media>, Vec<_>) =
            new.iter().copied().filter(is_first).partition(|media| media.is_image());

        self.odd_media(&old, &new, first_images.is_empty());
        self.fewer_images(&old, &new);
        if !first_files.is_empty() {
            self.add_rule("pdfPagesMax", &0_u64, Loss::Media, Some(true));
        }
        let all_new = match first_images.is_empty() {
            true => self.set_aside(MEDIA, &|item| item.seq > accepted && has_media(item)),
            false => Some(Remedy::Images { model: self.model(), images_max: 0 }),
        };
        all_new.and_then(|remedy| self.add(remedy, Loss::Media, Some(true)));
        self.set_aside(MEDIA, &has_media).and_then(|remedy| self.add(remedy, Loss::Media, Some(false)));
    }

    /// One file may be at fault. Only when that happens again, and no such file was ever accepted, is it a rule.
    fn odd_media(&mut self, old: &[&Media], new: &[&Media], trusts_place: bool) {
        let is_rule = |odd| {
            let has = |media: &[&Media]| media.iter().any(|media| oddity(media) == Some(odd));
            has(new) && !has(old)
        };
        let rules = Object::new()
            .optional("mediaUrls", &is_rule(Oddity::Link).then_some(false))
            .optional("imageBytesMax", &is_rule(Oddity::Large).then_some(USUAL_BYTES_MAX))
            .optional("imageFormats", &is_rule(Oddity::RareFormat).then_some(USUAL_FORMATS));
        if self.has_refused(MEDIA) {
            self.add(self.rules(rules.json()), Loss::Media, Some(true));
        }

        let (accepted, placed) = (self.case.accepted, self.case.placed().filter(|_| trusts_place));
        let is_odd = |item: &Item| {
            // A link or an upload can expire after it was accepted.
            let is_suspect = |odd| item.seq > accepted || matches!(odd, Oddity::Link | Oddity::Upload);
            item.may_send_media() && item.message.media().filter_map(oddity).any(is_suspect)
        };
        let named = self.set_aside(MEDIA, &|item| Some(item.seq) == placed && has_media(item));
        named.or_else(|| self.set_aside(MEDIA, &is_odd)).and_then(|remedy| self.add(remedy, Loss::Media, Some(true)));
    }

    /// As many as the error states, or else as were accepted.
    fn fewer_images(&mut self, old: &[&Media], new: &[&Media]) {
        let images = |media: &[&Media]| media.iter().filter(|media| media.is_image()).count() as u64;
        let possible = images(old).max(1)..images(old) + images(new);
        let stated = self.case.clues.numbers.iter().copied().filter(|count| possible.contains(count)).max();
        let images_max = stated.filter(|_| self.case.placed().is_none()).unwrap_or(possible.start);
        if !possible.is_empty() {
            self.add(Remedy::Images { model: self.model(), images_max }, Loss::Media, Some(true));
        }
    }
}

fn has_media(item: &Item) -> bool {
    item.may_send_media() && item.message.media().next().is_some()
}
