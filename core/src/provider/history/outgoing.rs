//! The messages of a step on their way to the target, as the renderer shows them to a dialect.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Fix;
use crate::json::Json;
use crate::model::dialect::Dialect;
use crate::model::item::{Item, Stop};
use crate::model::message::{Call, Message, Part, Role};
use crate::model::repair::Repair;
use crate::provider::dialect;

/// A message on its way to the target.
pub struct Outgoing<'a> {
    pub item: &'a Item,
    pub role: Role,
    /// The stored message, if it is of the target's own kind. It is sent as it is unless `parts` differ from its own.
    pub source: Option<Message>,
    /// Each has the target's bytes as its `raw`, or none.
    pub parts: Vec<Part>,
}

impl Outgoing<'_> {
    /// Whether its response ended before the model was done, so that a later message does not continue it.
    pub fn broke_off(&self) -> bool {
        matches!(self.item.origin.stop, Some(Stop::Aborted | Stop::Error | Stop::Length))
    }

    pub fn write(&self, dialect: Dialect) -> Vec<Json> {
        match &self.source {
            Some(source) if source.parts == self.parts => vec![source.raw.clone()],
            Some(source) => vec![dialect::rebuild(source, &self.parts)],
            None => dialect::compose(dialect, self.role, &self.parts),
        }
    }
}

/// A call as it is sent.
pub struct SentCall<'a> {
    pub item: &'a Item,
    pub call: Call,
    /// Its bytes, if they were stored in the target's own kind.
    pub raw: Json,
    /// The index of the outgoing message that holds it.
    pub message: usize,
    /// Where its result is: the index of an item of the step, and the position among its parts.
    pub answered: Option<(usize, usize)>,
}

impl SentCall<'_> {
    /// Whether the target lets the call go without a result for now.
    pub fn may_stay_open(&self) -> bool {
        self.call.is_async() && !self.raw.is_null()
    }
}

/// The first half of a step: what the assistant said, and the calls among it.
#[derive(Default)]
pub struct AssistantSide<'a> {
    /// Those with no parts are not sent.
    pub messages: Vec<Outgoing<'a>>,
    pub calls: Vec<SentCall<'a>>,
}

/// Ids of different kinds do not clash.
#[derive(Clone, Copy)]
pub enum IdKind {
    Call,
    ServerCall,
    Item,
    Document,
    /// A call whose result comes in a later step, and one of those that has it.
    Awaited,
    Delivered,
    /// The name of a tool that a message has defined.
    Tool,
}

/// The ids that a request holds so far, as hashes in the order in which they came.
#[derive(Default)]
pub struct Ids(IndexSet<u64, FxBuildHasher>);

impl Ids {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn has(&self, kind: IdKind, id: &str) -> bool {
        self.0.contains(&xxh3_64_with_seed(id.as_bytes(), kind as u64))
    }

    /// Whether the call of an earlier step still waits for its result.
    pub fn awaits(&self, id: &str) -> bool {
        self.has(IdKind::Awaited, id) && !self.has(IdKind::Delivered, id)
    }

    /// False if the id is taken.
    pub fn claim(&mut self, kind: IdKind, id: &str) -> bool {
        self.0.insert(xxh3_64_with_seed(id.as_bytes(), kind as u64))
    }

    /// Forgets all but the first `count`.
    pub fn truncate(&mut self, count: usize) {
        self.0.truncate(count);
    }
}

/// What a dialect works with while it checks the parts of a response that refer to each other.
pub struct Links<'a> {
    pub dialect: Dialect,
    pub ids: &'a mut Ids,
    /// As in the profile.
    pub checks_item_ids: bool,
    pub repairs: &'a mut Vec<Repair>,
    /// The reasoning of the current response is left out. This lasts from step to step, until the user speaks.
    pub lacks_reasoning: &'a mut bool,
    /// Nothing but results follows the assistant's messages, so the provider may still finish what it began.
    pub may_continue: bool,
}

impl Links<'_> {
    pub fn report(&mut self, seq: u64, fix: Fix) {
        fix.report(seq, self.dialect, self.repairs);
    }
}
