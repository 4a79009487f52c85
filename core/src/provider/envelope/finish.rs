//! The last step of a request, for a dialect whose headers or cache markers depend on all the messages.

use std::fmt::Debug;

use crate::json::Json;
use crate::model::repair::Repair;
use crate::model::request::Piece;
use crate::provider::Target;

/// Flags whose meaning each dialect sets for itself.
pub type Features = u32;

/// Is made once with the envelope, and is run on every request that has that envelope.
pub trait Finish: Debug {
    fn finish(&self, target: &Target, layout: &Layout, request: &mut Unfinished);
}

#[derive(Debug, Clone, PartialEq)]
pub struct RenderedMessage {
    /// The entry that it comes from, or stands next to. 0 for a system prompt that is sent as a message.
    pub seq: u64,
    pub json: Json,
    /// The hash of `json`.
    pub key: u64,
    /// The hash of the system prompt, the tools and all messages up to this one, without the markers that were added.
    pub prefix: u64,
}

impl RenderedMessage {
    /// Changes the message in this request alone, as a marker does. Its `prefix` stays.
    pub fn set_json(&mut self, json: Json) {
        self.key = xxhash_rust::xxh3::xxh3_64(json.raw().as_bytes());
        self.json = json;
    }
}

/// What the renderer has noted about the messages.
pub struct Layout<'a> {
    pub features: Features,
    /// The indexes of the messages that may hold cache markers of the user's.
    pub marked: &'a [usize],
    /// The index of the first message of the last step, and the number of blocks from there on.
    pub step_start: usize,
    pub step_blocks: usize,
    /// No message from this index on can bear a cache marker.
    pub bearers_end: usize,
    /// The index at which the request's own `context` begins. No later request can read what is cached from there on.
    pub transient_start: Option<usize>,
}

/// One request's own copy of what may still change.
pub struct Unfinished {
    /// The envelope's.
    pub params: Piece,
    pub body: Piece,
    pub messages: Vec<RenderedMessage>,
    pub repairs: Vec<Repair>,
    pub headers: Vec<(String, String)>,
    /// More fields of the request, as JSON text with a comma after each.
    pub fields: String,
}
