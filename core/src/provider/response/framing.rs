//! Cuts the bytes of an HTTP body, which arrive in any pieces, into server-sent events or one JSON text.

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const STRAY_BYTES_MAX: usize = 16 << 10;

#[derive(Default)]
pub struct EventSplitter {
    shape: Shape,
    /// The line that has not ended yet, or all of a body that is not events.
    pending: Vec<u8>,
    /// The last line ended in a carriage return, so a line feed may still belong to it.
    after_return: bool,
    event: Event,
    /// The start of the lines that are no part of an event.
    stray: Vec<u8>,
}

#[derive(Default, PartialEq)]
enum Shape {
    #[default]
    Unknown,
    Events,
    Body,
}

#[derive(Default)]
pub struct Event {
    pub name: Vec<u8>,
    pub data: Vec<u8>,
}

impl EventSplitter {
    /// The events that `bytes` complete.
    pub fn push(&mut self, mut bytes: &[u8]) -> Vec<Event> {
        if self.shape == Shape::Unknown {
            let start = bytes.iter().position(|byte| !byte.is_ascii_whitespace() && !BYTE_ORDER_MARK.contains(byte));
            bytes = &bytes[start.unwrap_or(bytes.len())..];
            self.shape = match bytes.first() {
                None => Shape::Unknown,
                Some(b':' | b'd' | b'e' | b'i' | b'r') => Shape::Events,
                Some(_) => Shape::Body,
            };
        }
        let mut events = Vec::new();
        while self.shape == Shape::Events
            && let Some(end) = memchr::memchr2(b'\n', b'\r', bytes)
        {
            let ends_last_line = self.after_return && self.pending.is_empty() && bytes.starts_with(b"\n");
            self.after_return = bytes[end] == b'\r';
            if !ends_last_line {
                self.pending.extend_from_slice(&bytes[..end]);
                events.extend(self.end_line());
            }
            bytes = &bytes[end + 1..];
        }
        self.pending.extend_from_slice(bytes);
        events
    }

    pub fn has_begun(&self) -> bool {
        self.shape != Shape::Unknown
    }

    /// The body, if it is not events.
    pub fn take_body(&mut self) -> Option<Vec<u8>> {
        (self.shape == Shape::Body).then(|| std::mem::take(&mut self.pending))
    }

    /// The event that no blank line has closed.
    pub fn take_rest(&mut self) -> Option<Event> {
        self.end_line().or_else(|| self.end_line())
    }

    /// Plain text among the events, or in place of them.
    pub fn stray(&self) -> &[u8] {
        &self.stray
    }

    pub fn pending_bytes(&self) -> usize {
        self.pending.len() + self.event.data.len()
    }

    fn end_line(&mut self) -> Option<Event> {
        if self.pending.is_empty() {
            return Some(std::mem::take(&mut self.event)).filter(|event| !event.data.is_empty());
        }
        let line = self.pending.as_slice();
        if let Some(name) = line.strip_prefix(b"event:") {
            self.event.name = name.trim_ascii().to_vec();
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // As llama.cpp has reported errors.
            self.event = Event { name: b"error".to_vec(), data: error.to_vec() };
        } else if ![&b":"[..], b"id:", b"retry:"].iter().any(|field| line.starts_with(field)) {
            // Gemini breaks off a stream with bare JSON, so a line that is no field counts as data too.
            let is_data = line.starts_with(b"data:") || matches!(line.first(), Some(b'{' | b'}' | b' '));
            if is_data {
                self.event.data.extend_from_slice(line.strip_prefix(b"data:").unwrap_or(line));
                self.event.data.push(b'\n');
            } else if self.stray.len() < STRAY_BYTES_MAX {
                self.stray.extend_from_slice(line);
                self.stray.push(b'\n');
            }
        }
        self.pending.clear();
        None
    }
}
