//! Has the driver load the media that an operation's output refers to.

use crate::effect::{Effect, Io, Reply};
use crate::error::Result;
use crate::log::Reader;
use crate::media::blob;
use crate::model::message::{MediaSource, Message};
use crate::model::request::Blob;

/// Each stored blob in `messages`, once.
pub fn blobs<'a>(messages: impl IntoIterator<Item = &'a Message>) -> Vec<Blob> {
    let markers = messages.into_iter().flat_map(Message::media).filter_map(|media| match &media.source {
        MediaSource::Base64(marker) => blob(marker),
        _ => None,
    });
    let mut blobs: Vec<_> = markers.collect();
    blobs.sort_unstable_by(|left, right| left.marker.cmp(&right.marker));
    blobs.dedup();
    blobs
}

/// Gives the SHA-256 of each blob that the store has lost.
pub async fn load<'a>(
    io: &Io,
    reader: &Reader,
    messages: impl IntoIterator<Item = &'a Message>,
) -> Result<Vec<String>> {
    let blobs = blobs(messages);
    if blobs.is_empty() {
        return Ok(Vec::new());
    }
    let effect = Effect::Media { address: reader.place.address.clone(), blobs };
    Ok(match reader.place.perform(io, "load media", effect).await? {
        Reply::Missing(missing) => missing,
        _ => Vec::new(),
    })
}
