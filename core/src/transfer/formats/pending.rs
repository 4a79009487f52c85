//! A response that is spread over several lines, which waits for its last line along with whatever comes between.

use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::transfer::contents::{Contents, Details, ImportStep, Stamp};

/// A response stops waiting for more of its lines once this much has come since it started.
pub const PENDING_BYTES_MAX: usize = 16 << 20;

#[derive(Default)]
pub struct Pending {
    pub response: Option<PartialResponse>,
    /// The steps that follow the response.
    pub after: Vec<ImportStep>,
    pub bytes: usize,
}

pub struct PartialResponse {
    /// Anthropic's blocks, or the items of `openai-responses`.
    pub parts: Vec<Json>,
    pub stamp: Stamp,
    pub details: Details,
}

impl Pending {
    pub fn release(&mut self, dialect: Dialect, out: &mut Contents) {
        if let Some(PartialResponse { parts, stamp, details }) = self.response.take() {
            let message = match dialect {
                Dialect::OpenAiResponses => Json::of(&parts),
                _ => Object::new().field("role", "assistant").field("content", &parts).json(),
            };
            let step = out.checked(stamp, dialect, message, details);
            out.push(step);
        }
        self.after.drain(..).for_each(|step| out.push(step));
        self.bytes = 0;
    }
}
