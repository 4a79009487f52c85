//! The rendered messages so far, and what later steps need to know of them.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::reasoning::Chain;
use crate::model::message::Role;
use crate::model::repair::Repair;
use crate::provider::envelope::{Features, Layout, RenderedMessage};
use crate::provider::history::Ids;

/// All that one step hands to the next, besides the ids in use.
#[derive(Debug, Clone, Copy, Default)]
pub struct Progress {
    /// The hash of the request so far.
    pub prefix: u64,
    pub last_role: Option<Role>,
    pub has_user: bool,
    /// The assistant's last messages hold a call or a reasoning item, which nothing may part from what follows.
    pub is_mid_response: bool,
    /// The last message is a response that the provider wants back as it is.
    pub is_paused: bool,
    /// Whether an assistant message has said anything, sent or not.
    pub has_history: bool,
    pub images: u64,
    pub files: u64,
    pub pages: u64,
    pub reasoning: Chain,
    pub features: Features,
    /// The index of the first message of the last step, and the number of blocks from there on.
    pub step_start: usize,
    pub step_blocks: usize,
    /// No message from this index on can bear a cache marker.
    pub bearers_end: usize,
}

#[derive(Default)]
pub struct Output {
    pub progress: Progress,
    pub messages: Vec<RenderedMessage>,
    /// The number of messages before the first step.
    pub leading: usize,
    pub repairs: Vec<Repair>,
    pub left_out: Vec<u64>,
    /// The messages that hold cache markers of the user's.
    pub marked: Vec<usize>,
    pub ids: Ids,
}

/// A point that an output can be taken back to.
#[derive(Debug, Clone, Copy)]
pub struct Checkpoint {
    progress: Progress,
    lengths: [usize; 5],
}

impl Output {
    pub fn checkpoint(&self) -> Checkpoint {
        let lengths =
            [self.messages.len(), self.repairs.len(), self.left_out.len(), self.marked.len(), self.ids.count()];
        Checkpoint { progress: self.progress, lengths }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        let [messages, repairs, left_out, marked, ids] = checkpoint.lengths;
        self.progress = checkpoint.progress;
        self.messages.truncate(messages);
        self.repairs.truncate(repairs);
        self.left_out.truncate(left_out);
        self.marked.truncate(marked);
        self.ids.truncate(ids);
    }

    /// `history` is the output as it was before the request's own `context`, if it has one.
    pub fn layout(&self, history: Option<&Checkpoint>) -> Layout<'_> {
        let Progress { step_start, step_blocks, bearers_end, .. } = history.map_or(self.progress, |it| it.progress);
        let (features, transient_start) = (self.progress.features, history.map(|it| it.lengths[0]));
        Layout { features, marked: &self.marked, step_start, step_blocks, bearers_end, transient_start }
    }
}

pub fn extend_prefix(prefix: u64, key: u64) -> u64 {
    xxh3_64_with_seed(&key.to_le_bytes(), prefix)
}
