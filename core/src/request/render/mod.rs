//! Turns a history into a request that its target accepts.
//!
//! The history is rendered step by step, and a step depends only on those before it. So the result is the same after
//! a reopen, an append extends it, and the steps of the last render are kept instead of being made again.

mod assistant;
mod betas;
mod calls;
mod envelope;
mod fields;
mod markers;
mod media;
mod outline;
mod pair;
mod parts;
mod reasoning;
mod repair;
mod replies;
mod request;
mod results;
mod step;
mod tools;
mod view;

use std::ops::Range;
use std::rc::Rc;

pub use media::images_sent;
pub use pair::{Pairs, open_calls, pair};
pub use repair::Repair;
pub use request::{Rendered, RenderedMessage};

use self::envelope::Envelope;
use self::outline::Outline;
use self::view::{Checkpoint, View, Writer, extend_prefix};
use crate::json::Json;
use crate::model::error::{Code, Error, Result};
use crate::model::item::{Item, same_start};
use crate::model::message::Role;
use crate::provider::Target;

/// Whether a value is no string, or one of nothing but white space.
fn is_blank(text: &Json) -> bool {
    let mut rest = text.raw().as_bytes().strip_prefix(b"\"").unwrap_or_default();
    while let [b' ', after @ ..] | [b'\\', b'n' | b't' | b'r', after @ ..] = rest {
        rest = after;
    }
    let starts_with_a_word = matches!(rest, [b'#'..=b'[' | b']'..=b'~', ..] | [b'\\', b'"' | b'\\', ..]);
    !starts_with_a_word && text.text().chars().all(|character| character.is_whitespace() || character == '\u{feff}')
}

/// Where a summary of the provider's own lies among the items, by index.
pub struct Covered {
    /// What it stands for, which is not sent to this target.
    pub unsent: Range<usize>,
    pub summary: usize,
    /// The first place after it that parts no call from its result.
    pub after: usize,
}

pub fn covered(target: &Target, items: &[Rc<Item>]) -> Option<Covered> {
    let outline = Outline::of(target, items);
    let summary = outline.summary.and_then(|seq| items.iter().rposition(|item| item.seq == seq))?;
    // A later response knows its request, and that had the pins already.
    let goes_on = |item: &&Rc<Item>| pair::is_assistant(item) && item.origin.prefix.is_none();
    let spoken = summary + 1 + items[summary + 1..].iter().take_while(goes_on).count();
    let has_results = |item: &&Rc<Item>| item.message.role == Role::Tool || item.message.results().next().is_some();
    let after = spoken + items[spoken..].iter().take_while(has_results).count();
    Some(Covered { unsent: outline.leading..outline.start, summary, after })
}

#[derive(Default)]
pub struct Renderer {
    last: Option<Work>,
}

/// The last render.
struct Work {
    target: Target,
    outline: Outline,
    envelope: Rc<Envelope>,
    view: View,
    /// Of every item.
    keys: Vec<u64>,
    /// The view before the first step and after each, with the number of items that it had taken in.
    checkpoints: Vec<(usize, Checkpoint)>,
}

impl Renderer {
    pub fn render(&mut self, target: &Target, items: &[Rc<Item>]) -> Result<Rendered> {
        let outline = Outline::of(target, items);
        let is_same_start = |work: &Work| same_start(&work.keys, &items[..outline.start]) == outline.start;
        let last =
            self.last.take().filter(|work| work.outline == outline && work.target == *target && is_same_start(work));
        let work = self.last.insert(match last {
            Some(work) => work,
            None => Work::start(target, outline, items)?,
        });
        work.catch_up(items);
        if work.view.messages.len() <= usize::from(work.envelope.system_message.is_some()) {
            return Err(Error::new(Code::EmptyContext, "There is no message to send. Append one from the user first."));
        }
        Ok(Rendered::new(target, &work.envelope, &work.view))
    }
}

impl Work {
    /// Renders what comes before the first step.
    fn start(target: &Target, outline: Outline, items: &[Rc<Item>]) -> Result<Self> {
        let (hoisted, leading) = items[..outline.leading].split_at(outline.hoisted);
        let envelope = Rc::new(Envelope::of(target, hoisted)?);
        let mut view = View::default();
        view.state.prefix = extend_prefix(envelope.tools_hash, envelope.system_hash);
        view.repairs.clone_from(&envelope.repairs);
        let mut writer = Writer { target, outline: &outline, view: &mut view, shown: Vec::new() };
        if let Some((role, message)) = &envelope.system_message {
            writer.push(0, *role, message.clone());
        }
        writer.write_step(leading);
        for item in &items[outline.leading..outline.start] {
            writer.report(item.seq, repair::COVERED);
            writer.view.left_out.push(item.seq);
        }
        let keys: Vec<_> = items[..outline.start].iter().map(|item| item.key).collect();
        let checkpoints = vec![(outline.start, view.checkpoint())];
        Ok(Self { target: target.clone(), outline, envelope, view, keys, checkpoints })
    }

    /// Takes the view back to the last step that still stands, and renders those after it.
    fn catch_up(&mut self, items: &[Rc<Item>]) {
        let same = same_start(&self.keys, items);
        let ends_a_step = |end: usize| match (items.get(end.wrapping_sub(1)), items.get(end)) {
            (Some(before), Some(after)) => !pair::is_assistant(before) && pair::is_assistant(after),
            _ => true,
        };
        let standing = self.checkpoints.iter().rposition(|(end, _)| *end <= same && ends_a_step(*end)).unwrap_or(0);
        self.checkpoints.truncate(standing + 1);
        let (mut end, checkpoint) = self.checkpoints[standing];
        self.view.restore(checkpoint);
        self.keys.truncate(end);
        let mut writer =
            Writer { target: &self.target, outline: &self.outline, view: &mut self.view, shown: Vec::new() };
        for step in pair::steps(&items[end..]) {
            writer.write_step(step);
            end += step.len();
            self.keys.extend(step.iter().map(|item| item.key));
            self.checkpoints.push((end, writer.view.checkpoint()));
        }
    }
}

#[cfg(test)]
mod tests;
