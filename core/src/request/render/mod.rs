//! Turns a history into a request that its target accepts.
//!
//! The history is rendered step by step, and a step depends only on those before it. So the result is the same after
//! a reopen, an append extends it, and the steps of the last render are kept instead of being made again.

mod assistant;
mod calls;
mod fields;
mod in_place;
mod media;
mod outline;
mod output;
mod pair;
mod parts;
mod pass;
mod reasoning;
mod replies;
mod request;
mod results;
mod step;
mod transient;

use std::ops::Range;
use std::rc::Rc;

pub use fields::optional_fields;
pub use in_place::mend_in_place;
pub use media::images_sent;
pub use pair::{Pairs, open_calls, pair};
pub use request::Rendered;

use self::outline::Outline;
use self::output::{Checkpoint, Output, extend_prefix};
use self::pass::Pass;
use crate::error::{Code, Error, Result};
use crate::model::item::{Item, same_start};
use crate::model::message::Role;
use crate::provider::Target;
use crate::provider::envelope::Envelope;
use crate::provider::history::Fix;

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
    // A later response recorded its request, which already held the pins.
    let goes_on = |item: &&Rc<Item>| pair::is_assistant(item) && item.origin.prefix.is_none();
    let spoken = summary + 1 + items[summary + 1..].iter().take_while(goes_on).count();
    let has_results = |item: &&Rc<Item>| item.message.role == Role::Tool || item.message.results().next().is_some();
    let after = spoken + items[spoken..].iter().take_while(has_results).count();
    Some(Covered { unsent: outline.leading..outline.start, summary, after })
}

#[derive(Default)]
pub struct Renderer {
    last: Option<LastRender>,
}

/// The last render, which the next one continues.
struct LastRender {
    target: Target,
    outline: Outline,
    envelope: Envelope,
    output: Output,
    /// Of every item.
    keys: Vec<u64>,
    /// The output before the first step and after each, with the number of items that it had taken in.
    checkpoints: Vec<(usize, Checkpoint)>,
}

impl Renderer {
    pub fn render(&mut self, target: &Target, items: &[Rc<Item>]) -> Result<Rendered> {
        self.render_with(target, items, None)
    }

    /// `transient` is the request's own `context`. It is a step of its own, and so changes none before it.
    pub fn render_with(
        &mut self,
        target: &Target,
        items: &[Rc<Item>],
        transient: Option<&Rc<Item>>,
    ) -> Result<Rendered> {
        let mut outline = Outline::of(target, items);
        if let Some(transient) = transient.filter(|item| item.may_send_media()) {
            let sent = [&items[outline.start..], std::slice::from_ref(transient)].concat();
            outline.excess = media::excess(&target.profile, &sent);
        }
        let is_same_start = |last: &LastRender| same_start(&last.keys, &items[..outline.start]) == outline.start;
        let last =
            self.last.take().filter(|last| last.outline == outline && last.target == *target && is_same_start(last));
        let last = self.last.insert(match last {
            Some(last) => last,
            None => LastRender::start(target, outline, items)?,
        });
        let (before, after) =
            items.split_at(transient.map_or(items.len(), |_| transient::place(target, &last.outline, items)));
        last.catch_up(before);
        let history = transient.map(|transient| last.add(transient, after));
        if last.output.messages.len() <= usize::from(last.envelope.system_message.is_some()) {
            return Err(Error::new(Code::EmptyContext, "There is no message to send. Append one from the user first."));
        }
        Ok(Rendered::new(target, &last.envelope, &last.output, history.as_ref()))
    }
}

impl LastRender {
    /// Renders what comes before the first step.
    fn start(target: &Target, outline: Outline, items: &[Rc<Item>]) -> Result<Self> {
        let (hoisted, leading) = items[..outline.leading].split_at(outline.hoisted);
        let (staying, hoisted): (Vec<_>, Vec<_>) =
            hoisted.iter().cloned().partition(|item| step::is_taken_setting(target, item));
        let envelope = Envelope::of(target, &hoisted)?;
        let mut output = Output::default();
        output.progress.prefix = extend_prefix(envelope.tools_hash, envelope.system_hash);
        output.repairs.clone_from(&envelope.repairs);
        let mut pass = Pass::new(target, &outline, &mut output);
        if let Some((role, message)) = &envelope.system_message {
            pass.push(0, *role, message.clone());
        }
        step::write_step(&mut pass, &[&staying, leading].concat());
        pass.output.leading = pass.output.messages.len();
        for item in &items[outline.leading..outline.start] {
            pass.report(item.seq, Fix::Covered);
            pass.output.left_out.push(item.seq);
        }
        let keys: Vec<_> = items[..outline.start].iter().map(|item| item.key).collect();
        let checkpoints = vec![(outline.start, output.checkpoint())];
        Ok(Self { target: target.clone(), outline, envelope, output, keys, checkpoints })
    }

    /// Takes the output back to the last step that still stands, and renders those after it.
    fn catch_up(&mut self, items: &[Rc<Item>]) {
        let same = same_start(&self.keys, items);
        let ends_a_step = |end: usize| match (items.get(end.wrapping_sub(1)), items.get(end)) {
            (Some(before), Some(after)) => !pair::is_assistant(before) && pair::is_assistant(after),
            _ => true,
        };
        let standing = self.checkpoints.iter().rposition(|(end, _)| *end <= same && ends_a_step(*end)).unwrap_or(0);
        self.checkpoints.truncate(standing + 1);
        let (mut end, checkpoint) = self.checkpoints[standing];
        self.output.restore(checkpoint);
        self.keys.truncate(end);
        let mut pass = Pass::new(&self.target, &self.outline, &mut self.output);
        for step in pair::steps(&items[end..]) {
            step::write_step(&mut pass, step);
            end += step.len();
            self.keys.extend(step.iter().map(|item| item.key));
            self.checkpoints.push((end, pass.output.checkpoint()));
        }
    }

    /// Renders `transient` and what follows it with no checkpoint, so the next render takes them back. Gives the output
    /// as it was before them.
    fn add(&mut self, transient: &Rc<Item>, after: &[Rc<Item>]) -> Checkpoint {
        let history = self.output.checkpoint();
        let mut pass = Pass::new(&self.target, &self.outline, &mut self.output);
        for step in [std::slice::from_ref(transient)].into_iter().chain(pair::steps(after)) {
            step::write_step(&mut pass, step);
        }
        history
    }
}

#[cfg(test)]
mod tests;
