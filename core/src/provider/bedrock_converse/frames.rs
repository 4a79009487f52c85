//! AWS's binary event stream, `application/vnd.amazon.eventstream`.
//!
//! A frame is its own length, that of its headers, a checksum of those two, the headers, the payload, and a checksum
//! of all that. Numbers are big-endian.

use crc::{CRC_32_ISO_HDLC, Crc};

use super::codec::tagged;
use crate::json::{Json, Object};
use crate::provider::response::{Frames, ProviderError};

static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);
const PRELUDE_BYTES: usize = 12;
const CHECKSUM_BYTES: usize = 4;
/// The format's own limits.
const HEADERS_BYTES_MAX: usize = 128 << 10;
const PAYLOAD_BYTES_MAX: usize = 24 << 20;
const STRING_TYPE: u8 = 7;

#[derive(Default)]
pub struct EventStream {
    /// From the start of the frame that has not ended yet.
    pending: Vec<u8>,
}

impl EventStream {
    /// The first byte of a frame is the highest of its length. No text starts with one so low.
    pub fn can_start_with(byte: u8) -> bool {
        usize::from(byte) <= PAYLOAD_BYTES_MAX >> 24
    }
}

impl Frames for EventStream {
    fn push(&mut self, bytes: &[u8], take: &mut dyn FnMut(&Json)) -> Result<(), ProviderError> {
        self.pending.extend_from_slice(bytes);
        let mut rest = &self.pending[..];
        while let Some(prelude) = rest.get(..PRELUDE_BYTES) {
            let (length, headers_length) = lengths(prelude)?;
            let Some((frame, after)) = rest.split_at_checked(length) else { break };
            let (headers, payload) = checked(frame)?[PRELUDE_BYTES..].split_at(headers_length);
            take(&event(headers, payload)?);
            rest = after;
        }
        self.pending.drain(..self.pending.len() - rest.len());
        Ok(())
    }
}

fn damaged(fault: &str) -> ProviderError {
    let message =
        format!("A frame of the event stream {fault}. Read the body as bytes, and check any proxy on the way.");
    ProviderError::new("invalid_response", message)
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

/// The bytes without the checksum that ends them.
fn checked(bytes: &[u8]) -> Result<&[u8], ProviderError> {
    let content = bytes.split_last_chunk().filter(|(content, sum)| CRC.checksum(content).to_be_bytes() == **sum);
    Ok(content.ok_or_else(|| damaged("has a wrong checksum"))?.0)
}

/// Of the frame and of its headers. They are judged before any more of the frame is kept.
fn lengths(prelude: &[u8]) -> Result<(usize, usize), ProviderError> {
    let (length, headers_length) = checked(prelude)?.split_at(4);
    let (length, headers_length) = (number(length), number(headers_length));
    match length.checked_sub(headers_length.saturating_add(PRELUDE_BYTES + CHECKSUM_BYTES)) {
        Some(..=PAYLOAD_BYTES_MAX) if headers_length <= HEADERS_BYTES_MAX => Ok((length, headers_length)),
        _ => Err(damaged("has a length that the format does not allow")),
    }
}

/// The headers that are strings, as an object.
fn read_headers(mut bytes: &[u8]) -> Option<Json> {
    let mut headers = Object::new();
    while let Some(name_length) = bytes.split_off_first() {
        let name = bytes.split_off(..usize::from(*name_length))?;
        let kind = *bytes.split_off_first()?;
        let length = match kind {
            0 | 1 => 0,
            2..=5 => 1 << (kind - 2),
            6 | STRING_TYPE => number(bytes.split_off(..2)?),
            8 => 8,
            9 => 16,
            _ => return None,
        };
        let value = bytes.split_off(..length)?;
        if kind == STRING_TYPE {
            headers = headers.field(&String::from_utf8_lossy(name), &*String::from_utf8_lossy(value));
        }
    }
    Some(headers.json())
}

/// The frame as the SDK would give it.
fn event(headers: &[u8], payload: &[u8]) -> Result<Json, ProviderError> {
    let headers = read_headers(headers).ok_or_else(|| damaged("has malformed headers"))?;
    let [event, exception, code, message] =
        headers.fields([":event-type", ":exception-type", ":error-code", ":error-message"]);
    let text = String::from_utf8_lossy(payload);
    let value = Json::parse(if text.is_empty() { "{}" } else { &text });
    if let Some(code) = exception.or(code).as_str() {
        let said = message.present().or(value.ok()).unwrap_or_else(|| Json::of(&*text));
        return Err(super::stream::exception(&code, &said));
    }
    Ok(tagged(&event.text(), &value.map_err(|_| damaged("holds no JSON"))?))
}
