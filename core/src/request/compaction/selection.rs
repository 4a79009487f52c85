//! Which messages a request holds, and which of their parts are masked.

use std::rc::Rc;

use super::collector::own_words;
use super::mask::Hide;
use crate::model::compaction::{Masks, StoredCompaction};
use crate::model::item::{CallRef, Item};
use crate::model::message::Role;
use crate::model::passage::PartPins;
use crate::request::Inputs;

/// Of a turn with many user messages, this many at each end count as its request.
const REQUEST_ENDS: usize = 2;

/// The context with its latest compaction and masks. A plan tries changes on a copy, and a dry run goes on with one.
#[derive(Clone)]
pub struct Selection {
    pub preamble: Vec<Rc<Item>>,
    pub compaction: Option<StoredCompaction>,
    /// The older messages that stay word for word (pins and the user's request), then the [`live`](Self::live) ones.
    pub messages: Vec<Rc<Item>>,
    /// How many of the messages are older ones.
    pub older: usize,
    /// The messages that are pinned whole.
    pub pins: Vec<u64>,
    pub part_pins: PartPins,
    /// The older messages that the compaction keeps as the user's request.
    kept_request: Vec<u64>,
    pub masks: Masks,
    /// The newest live entry that is too far back to be in memory, or 0.
    pub evicted: u64,
    /// The provider's counts in responses up to this `seq` describe a context that has since been rewritten.
    pub rewritten_at: u64,
    /// The model's ratio of counted to estimated tokens when the context was last rewritten.
    pub prior_ratio: Option<f64>,
}

impl Selection {
    pub fn of(Inputs { context, pins, target, .. }: &Inputs) -> Self {
        Self {
            preamble: context.preamble.clone(),
            compaction: context.compaction.clone(),
            messages: [&context.pinned[..], &context.items].concat(),
            older: context.pinned.len(),
            pins: pins.clone(),
            part_pins: context.part_pins.clone(),
            kept_request: context.kept_request.clone(),
            masks: context.mask.as_ref().map(|mask| mask.masks()).unwrap_or_default(),
            evicted: context.evicted,
            rewritten_at: context.rewritten_at,
            prior_ratio: context.stored_ratio(&target.model),
        }
    }

    /// The messages from the first kept entry on.
    pub fn live(&self) -> &[Rc<Item>] {
        &self.messages[self.older..]
    }

    /// Whether all or any of the message is pinned.
    pub fn has_pin(&self, seq: u64) -> bool {
        self.pins.contains(&seq) || self.part_pins.of(seq).is_some()
    }

    /// Whether only the pinned parts are left of the message at this index.
    pub fn is_excerpt(&self, at: usize) -> bool {
        let seq = self.messages[at].seq;
        at < self.older && self.part_pins.of(seq).is_some() && !self.kept_request.contains(&seq)
    }

    /// The words of each pinned passage, with its message's `seq`.
    pub fn pinned_texts(&self) -> Vec<(u64, String)> {
        let mut texts = Vec::new();
        for item in &self.messages {
            let own = self.part_pins.of(item.seq).into_iter().flat_map(|passages| passages.texts(&item.message));
            texts.extend(own.map(|(_, text)| (item.seq, text)));
        }
        texts
    }

    /// The highest `seq` among the live messages.
    pub fn newest(&self) -> Option<u64> {
        self.live().iter().map(|item| item.seq).max()
    }

    /// What the user last asked for: the first and last few of the user's messages in that turn. Oldest first.
    pub fn request(&self) -> Vec<u64> {
        let (mut request, mut turn) = (Vec::new(), None);
        let whole = self.messages.iter().enumerate().filter(|(at, _)| !self.is_excerpt(*at));
        for item in whole.map(|(_, item)| item).rev().filter(|item| is_users_own(item)) {
            if *turn.get_or_insert(item.turn) != item.turn {
                break;
            }
            request.push(item.seq);
        }
        request.reverse();
        if request.len() > 2 * REQUEST_ENDS {
            request.drain(REQUEST_ENDS..request.len() - REQUEST_ENDS);
        }
        request
    }

    /// This selection with `masks` in place of its own.
    pub fn masked(&self, masks: Masks, ratio: f64) -> Self {
        Self { masks, ..self.rewritten(ratio) }
    }

    /// This selection with `compaction` in place of all before its first kept entry, but for pins and `request`.
    pub fn compacted(&self, compaction: StoredCompaction, request: &[u64], ratio: f64) -> Self {
        let (mut messages, mut older) = (Vec::<Rc<Item>>::new(), 0);
        for item in &self.messages {
            if item.seq >= compaction.first_kept {
                messages.push(item.clone());
            } else if self.has_pin(item.seq) || request.contains(&item.seq) {
                messages.insert(messages[..older].partition_point(|kept| kept.seq <= item.seq), item.clone());
                older += 1;
            }
        }
        let kept_request = request.to_vec();
        Self { compaction: Some(compaction), messages, older, kept_request, evicted: 0, ..self.rewritten(ratio) }
    }

    /// After a rewrite no count of the provider's describes the context, and only their `ratio` is of use.
    fn rewritten(&self, ratio: f64) -> Self {
        let newest = self.newest().unwrap_or_default();
        Self { rewritten_at: self.rewritten_at.max(newest), prior_ratio: Some(ratio), ..self.clone() }
    }

    /// What the masks hide of the message at `seq`.
    pub fn hide(&self, seq: u64) -> Option<Hide> {
        if seq >= self.masks.media_before || self.pins.contains(&seq) || self.masks.spared.contains(&seq) {
            return None;
        }
        Some(if seq < self.masks.output_before { Hide::MediaAndOutput } else { Hide::Media })
    }

    pub fn is_clipped(&self, seq: u64) -> bool {
        self.clips(seq).next().is_some() && self.hide(seq) != Some(Hide::MediaAndOutput)
    }

    pub fn clips(&self, seq: u64) -> impl Iterator<Item = &(CallRef, u64)> {
        self.masks.clips.iter().filter(move |(place, _)| place.seq == seq && !self.pins.contains(&seq))
    }
}

/// Whether a person wrote the message, and not a tool, a harness or the engine in the user's role.
pub fn is_users_own(item: &Item) -> bool {
    let has_media = || item.message.parts.iter().any(|part| part.media().is_some());
    item.message.role == Role::User && !item.is_relayed && (has_media() || !own_words(&item.message).trim().is_empty())
}
