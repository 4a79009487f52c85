//! A message's record, read by the order in which `record::encode` writes it. Nothing is checked or parsed, so it suits
//! a scan that decodes the few records that matter.

use super::seal::SEAL_BYTES;
use crate::model::message::Role;
use crate::search::{contains, position};

pub struct Glance<'a> {
    pub role: Role,
    /// From the role to the body.
    header: &'a [u8],
    /// The message. If the caller's `meta` or `display` has a key `body`, this begins there.
    pub body: &'a str,
}

impl<'a> Glance<'a> {
    /// `None` for any other entry, and for a spilled one.
    pub fn of(record: &'a str) -> Option<Self> {
        let after = |from: usize, key: &[u8]| Some(from + position(&record.as_bytes()[from..], key)? + key.len());
        // Quotation marks within the id are escaped, so it cannot look like a key.
        let kind = after(0, br#","type":""#)?;
        record.as_bytes()[kind..].starts_with(b"message\"").then_some(())?;
        let role = after(kind, br#","role":""#)?;
        let body = after(role, br#","body":"#)?;
        let header = &record.as_bytes()[role..body];
        let role = match header[0] {
            b'u' => Role::User,
            b'a' => Role::Assistant,
            b't' => Role::Tool,
            _ => Role::System,
        };
        Some(Self { role, header, body: record.get(body..record.len().checked_sub(SEAL_BYTES)?)? })
    }

    /// False only if the model was sent this message.
    pub fn may_be_withheld(&self) -> bool {
        [&br#","audience":"u"#[..], br#","aside":"#, br#","leftOut":"#].iter().any(|key| contains(self.header, key))
    }
}
