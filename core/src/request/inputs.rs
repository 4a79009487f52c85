//! What a request is made from.

use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::compaction::{Options, pinned};
use crate::model::compaction::{StoredCompaction, StoredMask};
use crate::model::item::{Item, SetAside};
use crate::model::message::Role;
use crate::model::passage::PartPins;
use crate::provider::Target;

/// Everything that a request is made from, as of one head of the log.
#[derive(Clone)]
pub struct Inputs {
    pub target: Rc<Target>,
    pub options: Rc<Options>,
    /// In a dry run, it ends with what a real run would have appended, numbered from the head on.
    pub context: Context,
    /// The `seq` of each message that is pinned whole.
    pub pins: Vec<u64>,
    pub position: LogPosition,
    /// The target's window and body limit, or the smaller ones that the provider has since stated.
    pub window: u64,
    pub bytes_max: u64,
    /// A cap on this request's tokens, after the provider refused a larger one.
    pub tokens_max: Option<u64>,
    /// The names of the tools that the provider has refused, and that `target` therefore lacks.
    pub refused_tools: Vec<String>,
    /// Our estimate for each token that the caller's `countTokens` last counted.
    pub estimate_per_count: Option<f64>,
    /// The model has not answered for `idleMs`, so a rewrite loses no cache.
    pub is_cold: bool,
    pub transient: Option<Transient>,
}

/// What a caller gives as `context`: a user message for one request, which is no part of the history.
#[derive(Clone)]
pub struct Transient {
    pub item: Rc<Item>,
    /// Its estimate, before calibration.
    pub tokens: u64,
}

/// Where the log stood when the inputs were gathered.
#[derive(Debug, Clone, Copy)]
pub struct LogPosition {
    pub head: u64,
    /// The first entry that no compaction covers.
    pub first_kept: u64,
    /// The `seq` of the latest compaction, or 0.
    pub compaction: u64,
}

/// What the model would be sent, before masks, clips and repairs.
#[derive(Clone, Default)]
pub struct Context {
    /// System messages that came before all others.
    pub preamble: Vec<Rc<Item>>,
    /// The latest of each.
    pub compaction: Option<StoredCompaction>,
    pub mask: Option<StoredMask>,
    /// Pinned messages, and the request that the compaction keeps, where they are older than `items`.
    pub pinned: Vec<Rc<Item>>,
    pub part_pins: PartPins,
    /// The `seq`s of the request that the compaction keeps.
    pub kept_request: Vec<u64>,
    /// From the first kept entry on, in the model's order. That is the order of `seq`, except that a late response
    /// comes straight after what its request held.
    pub items: Rc<Vec<Rc<Item>>>,
    /// The newest live entry that is too far back to be in `items`, or 0. A request must then compact past it.
    pub evicted: u64,
    /// The last entry that changed what earlier requests began with, or 0.
    pub rewritten_at: u64,
}

impl Context {
    /// The older messages that stay word for word, then the live ones.
    pub fn messages(&self) -> Vec<Rc<Item>> {
        [&self.kept()[..], &self.items].concat()
    }

    /// What stays in view of the older messages.
    pub fn kept(&self) -> Vec<Rc<Item>> {
        let kept = |item: &Rc<Item>| match self.part_pins.of(item.seq) {
            Some(passages) if !self.kept_request.contains(&item.seq) => pinned::excerpt(item, passages),
            _ => item.clone(),
        };
        self.pinned.iter().map(kept).collect()
    }

    /// The ratio of counted to estimated tokens that the latest mask or compaction stored for `model`.
    pub fn stored_ratio(&self, model: &str) -> Option<f64> {
        match (&self.compaction, &self.mask) {
            (Some(compaction), Some(mask)) if mask.seq > compaction.seq => mask.ratio(model),
            (Some(compaction), _) => compaction.ratio(model),
            (None, mask) => mask.as_ref()?.ratio(model),
        }
    }
}

/// `item` as it is after a rewrite, if that changes it: a response with no hash of its request is taken to have lost
/// its prefix.
pub fn after_rewrite(item: &Item) -> Option<Item> {
    let is_unhashed = item.message.role == Role::Assistant && item.origin.prefix.is_none();
    (is_unhashed && !item.prefix_rewritten).then(|| Item { key: !item.key, prefix_rewritten: true, ..item.clone() })
}

/// `item` with `parts` left out too.
pub fn with_set_aside(item: &Item, parts: SetAside) -> Item {
    let set_aside = item.set_aside.union(parts);
    let flags = [set_aside.reasoning, set_aside.summaries, set_aside.media, set_aside.extras].map(u8::from);
    let key = if set_aside == item.set_aside { item.key } else { xxh3_64_with_seed(&flags, item.key) };
    Item { key, set_aside, ..item.clone() }
}
