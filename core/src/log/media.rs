//! Stores a message's media ahead of its entry.

use std::ops::Range;

use super::append::BLOB_BYTES_MIN;
use super::{Log, Reader};
use crate::effect::{Io, OperationId, seldom};
use crate::error::Result;
use crate::json::Json;
use crate::media;
use crate::model::message::Message;

/// The media that one operation has stored for entries that have not landed yet. A redaction removes every blob that no
/// entry names, so these may have to be stored again.
#[derive(Default)]
pub(super) struct LooseMedia {
    operation: OperationId,
    places: Vec<(Json, Range<usize>)>,
}

impl LooseMedia {
    fn add(&mut self, io: &Io, message: &Json, place: Range<usize>) {
        if std::mem::replace(&mut self.operation, io.operation()) != io.operation() {
            self.clear();
        }
        self.places.push((message.clone(), place));
    }

    pub fn clear(&mut self) {
        self.places.clear();
    }

    pub async fn put_again(&mut self, io: &Io, reader: &Reader) -> Result<()> {
        if self.operation != io.operation() {
            self.clear();
        }
        for (message, place) in &self.places {
            reader.put_blob(io, &message.raw()[place.clone()]).await?;
        }
        Ok(())
    }
}

impl Log {
    /// Makes the message's inline media durable as blobs, and gives its JSON with their markers in place.
    pub async fn store_media(&mut self, io: &Io, message: &Message) -> Result<Json> {
        let (text, mut places) = (message.raw.raw(), media::places(message));
        places.retain(|place| place.len() >= BLOB_BYTES_MIN && media::is_base64(text[place.clone()].as_bytes()));
        // Where a message quotes a marker, its media stays inline, so that no reader can take the one for the other.
        if places.is_empty() || media::mentions_marker(text) {
            return Ok(message.raw.clone());
        }
        let (mut marked, mut copied) = (String::new(), 0);
        for place in places {
            let data = &text[place.clone()];
            let sha256 = seldom(self.reader.put_blob(io, data)).await?;
            marked.extend([&text[copied..place.start], &media::marker(&sha256, data)]);
            copied = place.end;
            self.loose_media.add(io, &message.raw, place);
        }
        Ok(Json::trusted(marked + &text[copied..]))
    }
}
