//! What crosses between the core and a driver: effects out, replies in.
//!
//! Commands, results and callback arguments are JSON text, because they hold users' messages, whose key order and
//! large numbers only text keeps. The envelopes here are plain data that any serde format can carry.

pub use crate::api::media::{markers_in_message, markers_in_output};
pub use crate::effect::{
    Callback, Card, CardChange, Cards, Effect, EffectId, Failure, FailureKind, HandleId, IndexPart, IndexedLog,
    LogPosition, OperationId, Output, Page, Replacement, Reply, StoreCall, StoreLimits,
};
pub use crate::media::BlobReader;
pub use crate::model::request::{Blob, MEDIA_MARKER_PREFIX, Piece, Request};
pub use crate::session::live::notice::LIVE_VALUE;
