//! A response that is spread over several lines, held back with whatever comes between and after them.

use crate::json::{Json, Object};
use crate::model::dialect::Dialect;
use crate::transfer::imported::{Details, Imported, Stamp, Step};

/// A response stops waiting for more of its lines once this much has come since it started.
pub const HELD_BYTES_MAX: usize = 16 << 20;

#[derive(Default)]
pub struct Held {
    pub response: Option<Response>,
    pub after: Vec<Step>,
    pub bytes: usize,
}

pub struct Response {
    /// Anthropic's blocks, or the items of `openai-responses`.
    pub pieces: Vec<Json>,
    pub stamp: Stamp,
    pub details: Details,
}

impl Held {
    pub fn release(&mut self, dialect: Dialect, out: &mut Imported) {
        if let Some(Response { pieces, stamp, details }) = self.response.take() {
            let message = match dialect {
                Dialect::OpenAiResponses => Json::of(&pieces),
                _ => Object::new().field("role", "assistant").field("content", &pieces).json(),
            };
            let step = out.checked(stamp, dialect, message, details);
            out.push(step);
        }
        self.after.drain(..).for_each(|step| out.push(step));
        self.bytes = 0;
    }
}
