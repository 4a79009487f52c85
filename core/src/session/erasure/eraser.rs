//! What a redaction makes of each entry.

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::emptied::{emptied, without_lines};
use super::needle::{Needle, replaced};
use super::quotes::Quotes;
use super::rewrite::rewrite;
use super::streamed::Streamed;
use crate::effect::Io;
use crate::error::Result;
use crate::json::Json;
use crate::log::Reader;
use crate::log::entry::{Entry, Kind};
use crate::media;
use crate::model::message::{Media, MediaSource, Message, PartKind, Role};
use crate::model::passage::words;
use crate::provider::dialect;
use crate::session::recall::tools::may_be_own_traffic;

pub struct Eraser {
    pub with: String,
    /// The text that goes wherever it stands.
    needle: Option<Needle>,
    /// The entry whose content goes.
    target: Option<Rc<Entry>>,
    /// That entry and the results of its calls, whose lines in a digest say what it held.
    digested: Vec<u64>,
    quotes: Quotes,
    pub streamed: Streamed,
    /// The session is known to hold what is to go. In any other, a stretch that resembles it is chance.
    pub is_found: bool,
}

impl Eraser {
    pub fn of_text(text: &str, with: String) -> Self {
        let mut quotes = Quotes::default();
        quotes.add_source(text);
        Self {
            with,
            needle: Some(Needle::new(text)),
            target: None,
            digested: Vec::new(),
            quotes,
            streamed: Streamed::new(text.len()),
            is_found: false,
        }
    }

    pub fn of_entry(target: Rc<Entry>, with: String) -> Self {
        let mut quotes = Quotes::default();
        rewrite(&target.kind, &mut |text| {
            text.split(&with).for_each(|piece| quotes.add_source(piece));
            None
        });
        Self {
            with,
            needle: None,
            digested: vec![target.seq],
            target: Some(target),
            quotes,
            streamed: Streamed::new(0),
            is_found: true,
        }
    }

    /// For another log of the same session, in which `seq`s mean something else.
    pub fn forget_target(&mut self) {
        (self.target, self.digested) = (None, Vec::new());
    }

    /// `None` if the entry stays as it is. `stored` is its record in the store.
    pub async fn erase(&mut self, io: &Io, reader: &Reader, entry: &Entry, stored: &str) -> Result<Option<Kind>> {
        if matches!(entry.kind, Kind::Damaged | Kind::Ignorable) {
            // What cannot be read cannot be edited, so only its place is kept.
            return Ok((self.is_emptied(entry) || self.finds(stored)).then(|| entry.kind.clone()));
        }
        let kind = if self.is_emptied(entry) {
            emptied(&entry.kind, &self.with)
        } else {
            let kind = self.without_pieces(entry);
            let kind = self.without_attachments(io, reader, kind).await?;
            let quotes_others = self.quotes_others(entry);
            rewrite(&kind, &mut |text| self.edit(text, quotes_others)).unwrap_or(kind)
        };
        Ok((kind != entry.kind).then_some(kind))
    }

    pub fn edit(&mut self, text: &str, quotes_others: bool) -> Option<String> {
        let mut places = self.needle.as_ref().map(|needle| needle.places(text)).unwrap_or_default();
        self.is_found |= !places.is_empty();
        if quotes_others && self.is_found {
            places.extend(self.quotes.places(text));
        }
        replaced(text, places, &self.with)
    }

    fn finds(&mut self, text: &str) -> bool {
        let is_in = self.needle.as_ref().is_some_and(|needle| needle.is_in(text));
        self.is_found |= is_in;
        is_in
    }

    /// Whether the text stands in what the entry must keep, such as an id or a tool's name.
    pub fn is_left_in(&self, entry: &Entry) -> bool {
        let fields = entry.record.fields(["id", "address", "name", "body"]);
        self.needle.as_ref().is_some_and(|needle| fields.iter().any(|field| needle.is_as_given_in(field.raw())))
    }

    fn is_emptied(&self, entry: &Entry) -> bool {
        let Some(target) = &self.target else { return false };
        match &entry.kind {
            _ if entry.seq == target.seq => true,
            Kind::Amendment { target: amended, .. } => *amended == target.seq,
            Kind::Admission(admission) => admission.call.seq == target.seq,
            // An import writes a message again to return to a branch that had been left.
            Kind::Message(own) if entry.is_imported_copy() || target.is_imported_copy() => {
                target.message().is_some_and(|other| other.message == own.message)
            }
            _ => false,
        }
    }

    /// Whether the entry may hold pieces of what is to go.
    fn quotes_others(&mut self, entry: &Entry) -> bool {
        match &entry.kind {
            Kind::Compaction(_) | Kind::Title(_) | Kind::Delivery { .. } => true,
            Kind::Custom { .. } => entry.is_imported(),
            // It may show an answer as far as that had come.
            Kind::Amendment { .. } => self.needle.is_some(),
            Kind::Message(stored) if may_be_own_traffic(stored.message.raw()) => true,
            Kind::Message(stored) => {
                dialect::read(stored.dialect, &stored.message).is_some_and(|message| self.is_split_in(&message))
            }
            _ => false,
        }
    }

    /// A model's text parts are pieces of one text, so what is to go may begin in one and end in the next.
    fn is_split_in(&mut self, message: &Message) -> bool {
        let texts = message.parts.iter().filter(|part| matches!(part.kind, PartKind::Text(_)));
        if message.role != Role::Assistant || texts.clone().count() < 2 {
            return false;
        }
        let edited: String =
            texts.map(words).map(|text| self.edit(&text, false).unwrap_or(text.into_owned())).collect();
        self.finds(&edited)
    }

    /// Takes out what only the entry's place shows to be a piece of what is to go.
    fn without_pieces(&mut self, entry: &Entry) -> Kind {
        let mut kind = entry.kind.clone();
        match (&mut kind, &self.target) {
            (Kind::Message(own), Some(target)) if own.result.as_ref().is_some_and(|it| it.call.seq == target.seq) => {
                self.digested.push(entry.seq);
            }
            (Kind::Compaction(compaction), Some(_)) => {
                compaction.payload = without_lines(&compaction.payload, &self.digested, &self.with);
            }
            (Kind::Amendment { target, change }, None) => {
                if let Some((needle, text)) = self.needle.as_ref().zip(change.get("append").as_string()) {
                    self.streamed.add(needle, *target, entry.seq, &text);
                    if let Some(left) = self.streamed.cut(entry.seq, &text, &self.with) {
                        (*change, self.is_found) = (change.with("append", &left), true);
                    }
                }
            }
            _ => {}
        }
        kind
    }

    /// Edits the attached files that are text, and takes out media whose address holds the text.
    async fn without_attachments(&mut self, io: &Io, reader: &Reader, mut kind: Kind) -> Result<Kind> {
        let (Kind::Message(entry), Some(needle)) = (&mut kind, &self.needle) else { return Ok(kind) };
        let Some(message) = dialect::read(entry.dialect, &entry.message) else { return Ok(kind) };
        let message = dialect::replace_media(&message, &|media| match &media.source {
            MediaSource::Url(place) | MediaSource::FileId(place) => needle.is_in(place).then(|| self.with.clone()),
            MediaSource::Base64(_) => None,
        });
        self.is_found |= message.raw != entry.message;
        entry.message = message.raw.clone();
        for attachment in message.media().filter(|media| media.written_in.is_string()) {
            let MediaSource::Base64(data) = &attachment.source else { continue };
            if let Some(edited) =
                attached_text(io, reader, attachment, data).await?.and_then(|it| self.edit(&it, false))
            {
                let written = attachment.written_in.text().replace(data, &BASE64_STANDARD.encode(edited));
                let (old, new) = (attachment.written_in.raw(), Json::of(&written));
                entry.message = Json::trusted(entry.message.raw().replace(old, new.raw()));
            }
        }
        Ok(kind)
    }
}

/// `data` is the base64 of `attachment`, or its marker.
async fn attached_text(io: &Io, reader: &Reader, attachment: &Media, data: &str) -> Result<Option<String>> {
    if media::facts(data).mime.is_some() {
        return Ok(None);
    }
    Ok(match media::stored_blob(attachment) {
        Some(blob) => reader.place.get_blob(io, &blob.sha256, blob.bytes).await?.and_then(|data| media::text_of(&data)),
        None => media::text_of(data),
    })
}
