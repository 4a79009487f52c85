//! How strongly a refusal points to one remedy.
//!
//! No language is read. The request is rendered with the remedy and without it, and the difference is compared with
//! what the error names and with what the provider has already accepted.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::json::Json;
use crate::log::entry::{Basis, Remedy};
use crate::model::item::Item;
use crate::provider::envelope::RenderedMessage;
use crate::provider::response::Clues;
use crate::request::render::Rendered;
use crate::request::{Cache, Candidate, Inputs};
use crate::session::learnt;
use crate::session::sent::RequestRef;

/// Nearly every request has these, and nearly every error.
#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &[
    "role", "content", "type", "text", "user", "assistant", "model", "message", "messages", "parts", "function", "tool",
    "input", "output", "data", "string", "object", "array", "description", "required", "properties", "error", "extra",
];
const NAME_BYTES_MAX: usize = 64;

/// The strongest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// The error has the very name of a field that the remedy adds or removes, or the request's size and a limit.
    Quoted,
    /// The remedy changes the message that the error names by its place.
    Placed,
    /// The error has a word for what the remedy changes.
    Hinted,
    /// The remedy changes only what no accepted request had.
    New,
    /// The provider has accepted what the remedy changes.
    Accepted,
}

/// A refused request, and all that is known about it.
pub struct Case<'a> {
    pub refused: &'a RequestRef,
    pub clues: Clues,
    pub candidate: Candidate,
    pub rendered: Rendered,
    /// Saves measuring each message again for each remedy.
    cache: RefCell<Cache>,
    /// The setting `profile`.
    stated: Json,
    /// The newest entry of the last request that this model accepted, or 0.
    pub accepted: u64,
    /// The tools of that request, if they have changed since.
    pub accepted_tools: Option<Json>,
}

impl<'a> Case<'a> {
    pub fn new(refused: &'a RequestRef, clues: Clues, inputs: Inputs, stated: Json) -> Option<Self> {
        // Only a response with its request's hash is known to come from this host, and not from an import.
        let is_own = |item: &&Rc<Item>| {
            item.origin.prefix.is_some_and(|prefix| prefix != Basis::OF_LOST_TRIAL)
                && item.origin.model.as_ref() == Some(&refused.model)
        };
        let accepted = inputs.context.items.iter().rfind(is_own).map_or(0, |response| response.seq - 1);
        let cache = RefCell::default();
        let (candidate, rendered) = render(inputs, &cache)?;
        Some(Self { refused, clues, candidate, rendered, cache, stated, accepted, accepted_tools: None })
    }

    pub fn with(&self, remedy: &Remedy) -> Option<Rendered> {
        let mut inputs = self.candidate.inputs.clone();
        learnt::try_out(&mut inputs, &self.stated, std::slice::from_ref(remedy));
        Some(render(inputs, &self.cache)?.1)
    }

    /// The entry behind the message that the error names by its place.
    pub fn placed(&self) -> Option<u64> {
        Some(self.rendered.messages.get(self.clues.message_index?)?.seq)
    }

    /// `None` if the remedy would not change the request. `is_new` is given where its messages cannot tell that.
    pub fn weigh(&self, remedy: &Remedy, is_new: Option<bool>) -> Option<Evidence> {
        let (before, after) = (&self.rendered, self.with(remedy)?);
        let (removed, added) = (missing_from(&after, before), missing_from(before, &after));
        let heads = [before.head(), after.head()];
        if removed.is_empty() && added.is_empty() && heads[0] == heads[1] {
            return None;
        }
        let mut counts = FxHashMap::default();
        for (messages, head, step) in [(&removed, &heads[0], 1), (&added, &heads[1], -1)] {
            for text in messages.iter().map(|message| message.json.raw()).chain([head.as_str()]) {
                names_in(text).for_each(|name| *counts.entry(name).or_insert(0_i64) += step);
            }
        }
        let changed = || counts.iter().filter(|(_, count)| **count != 0).map(|(name, _)| *name);

        let last_accepted = before.messages.iter().rfind(|message| self.accepted > 0 && message.seq <= self.accepted);
        let is_kept = |last: &RenderedMessage| after.messages.iter().any(|message| message.prefix == last.prefix);
        let is_new = is_new.unwrap_or_else(|| last_accepted.is_none_or(is_kept));
        let is_placed = self.placed().is_some_and(|seq| {
            (is_new || seq <= self.accepted) && removed.iter().chain(&added).any(|message| message.seq == seq)
        });
        let is_quoted = |name| (is_identifier(name) || is_placed && !is_common(name)) && self.clues.names(name);
        Some(if changed().any(is_quoted) {
            Evidence::Quoted
        } else if is_placed {
            Evidence::Placed
        } else if changed().any(|name| !is_common(name) && self.clues.hints_at(name)) {
            Evidence::Hinted
        } else if is_new {
            Evidence::New
        } else {
            Evidence::Accepted
        })
    }
}

pub fn is_common(name: &str) -> bool {
    COMMON_WORDS.contains(&name.split('_').next().unwrap_or(name))
}

fn render(inputs: Inputs, cache: &RefCell<Cache>) -> Option<(Candidate, Rendered)> {
    let cache = &mut cache.borrow_mut();
    let candidate = Candidate::new(inputs, cache);
    let rendered = candidate.render(cache).ok()?;
    Some((candidate, rendered))
}

/// The messages of `all` that `other` does not have.
fn missing_from<'a>(other: &Rendered, all: &'a Rendered) -> Vec<&'a RenderedMessage> {
    let keys: FxHashSet<_> = other.messages.iter().map(|message| message.key ^ message.seq).collect();
    all.messages.iter().filter(|message| !keys.contains(&(message.key ^ message.seq))).collect()
}

/// The short strings of a JSON text: its keys, types, roles and ids.
fn names_in(json: &str) -> impl Iterator<Item = &str> {
    json.split('"')
        .filter(|piece| (2..=NAME_BYTES_MAX).contains(&piece.len()) && !piece.starts_with([':', ',', '}', ']']))
}

/// Whether a name is no word of any language, such as `image_url`, `anyOf` or `$ref`.
pub fn is_identifier(name: &str) -> bool {
    name.contains(['_', '$']) || name.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
}
