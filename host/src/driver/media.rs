//! Puts media in place of its markers, outside the core, because a sandbox's memory never shrinks.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde::de::value::{Error as ValueError, StringDeserializer};
use sha2::{Digest, Sha256};
use turnlog_core::Address;
use turnlog_core::protocol::{Blob, Effect, Failure, MEDIA_MARKER_PREFIX, Piece, Reply, Request};
use turnlog_stores::AnyStore;

/// Far above any real marker. It keeps the search for a marker's end short.
const MARKER_BYTES_MAX: usize = 1024;

/// The media that one operation has loaded, by marker.
#[derive(Default)]
pub struct Media(Mutex<HashMap<String, String>>);

impl Media {
    /// Gives the hashes of the blobs that are missing or damaged.
    pub async fn load(&self, store: &AnyStore, address: &Address, blobs: Vec<Blob>) -> Result<Vec<String>, Failure> {
        let mut missing = Vec::new();
        for blob in blobs {
            if self.loaded().contains_key(&blob.marker) {
                continue;
            }
            match read_blob(store, address, &blob).await? {
                Some(base64) => drop(self.loaded().insert(blob.marker, base64)),
                None => missing.push(blob.sha256),
            }
        }
        Ok(missing)
    }

    pub fn splice(&self, json: String) -> String {
        let loaded = self.loaded();
        if loaded.is_empty() {
            return json;
        }
        let mut spliced = String::with_capacity(json.len());
        let mut copied = 0;
        for start in memchr::memmem::find_iter(json.as_bytes(), MEDIA_MARKER_PREFIX) {
            let length = json[start..].bytes().take(MARKER_BYTES_MAX).position(|byte| byte == b'"');
            let Some(end) = length.map(|length| start + length).filter(|_| start >= copied) else { continue };
            if let Some(base64) = loaded.get(&json[start..end]) {
                spliced.extend([&json[copied..start], base64]);
                copied = end;
            }
        }
        spliced + &json[copied..]
    }

    pub fn splice_request(&self, mut request: Request) -> Request {
        if self.loaded().is_empty() {
            return request;
        }
        let pieces = [&mut request.params, &mut request.fields].into_iter().chain(&mut request.messages);
        for piece in pieces.filter(|piece| piece.text().contains(MEDIA_MARKER_PREFIX)) {
            let text = StringDeserializer::<ValueError>::new(self.splice(piece.text().to_owned()));
            *piece = Piece::deserialize(text).expect("any text is a piece");
        }
        request
    }

    fn loaded(&self) -> MutexGuard<'_, HashMap<String, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn read_blob(store: &AnyStore, address: &Address, blob: &Blob) -> Result<Option<String>, Failure> {
    let mut base64 = String::new();
    let mut chunk = 0;
    while (base64.len() as u64) < blob.bytes {
        let name = format!("blob-{}-{chunk}", blob.sha256);
        match store.perform(Effect::Get { address: address.clone(), name }).await {
            Reply::Text(Some(text)) if !text.is_empty() => base64.push_str(&text),
            Reply::Failed(failure) => return Err(failure),
            _ => return Ok(None),
        }
        chunk += 1;
    }
    Ok((format!("{:x}", Sha256::digest(&base64)) == blob.sha256).then_some(base64))
}
