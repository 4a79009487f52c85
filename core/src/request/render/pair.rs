//! Which result answers which call.
//!
//! A step is a run of assistant messages and all that follows it up to the next one. Only an async call is answered
//! past its step's end, so what was sent for one step stays as it is whatever comes later.

use std::cell::LazyCell;
use std::rc::Rc;

use crate::model::item::{CallRef, Item, Stop};
use crate::model::message::{Call, Part, PartKind, Role};
use crate::provider;

pub(super) fn is_assistant(item: &Item) -> bool {
    item.message.role == Role::Assistant
}

pub(super) fn steps(items: &[Rc<Item>]) -> impl DoubleEndedIterator<Item = &[Rc<Item>]> {
    items.chunk_by(|before, after| is_assistant(before) || !is_assistant(after))
}

/// A part of a step: the index of its message there, and its position in that.
pub(super) type Place = (usize, usize);

pub(super) struct Link<'a> {
    pub call: &'a Call,
    pub place: Place,
    pub answered: Option<Place>,
}

/// The step's calls in their order, each with its first result.
pub(super) fn link(step: &[Rc<Item>]) -> Vec<Link<'_>> {
    let mut links = Vec::new();
    let mut first_open = 0;
    for (index, item) in step.iter().enumerate() {
        if is_assistant(item) {
            let calls = item.message.calls();
            links.extend(calls.map(|(position, call)| Link { call, place: (index, position), answered: None }));
            continue;
        }
        for (position, result) in item.message.results() {
            let is_meant = |link: &&mut Link| match item.answers {
                Some(call) => call == call_ref(step, link.place),
                None => result.names(&link.call.id, &link.call.name),
            };
            if let Some(link) = links.iter_mut().skip(first_open).filter(|link| link.answered.is_none()).find(is_meant)
            {
                link.answered = Some((index, position));
            }
            first_open += links.iter().skip(first_open).take_while(|link| link.answered.is_some()).count();
        }
    }
    links
}

fn call_ref(step: &[Rc<Item>], (index, position): Place) -> CallRef {
    CallRef { seq: step[index].seq, position }
}

/// Whether the call at `position` must not be run, because its response broke off or was refused, or another model took it over.
pub fn is_cut_off(item: &Item, position: usize) -> bool {
    let parts = &item.message.parts;
    let is_broken = matches!(parts.get(position), Some(Part { kind: PartKind::Call(call), .. }) if !call.parses);
    match item.origin.stop {
        Some(Stop::Aborted | Stop::Error | Stop::Refused) => true,
        Some(Stop::Length) if is_broken || position + 1 == parts.len() => true,
        _ => provider::of(item.message.dialect).precedes_takeover(&item.message, position),
    }
}

#[derive(Debug, Default)]
pub struct Pairs {
    /// (call, result), sorted.
    results: Vec<(CallRef, CallRef)>,
    /// (result, call), sorted.
    calls: Vec<(CallRef, CallRef)>,
    /// Whether a cut may fall before each index, and at the end.
    can_cut: Vec<bool>,
}

/// The unanswered calls of the last step and the async ones of any, without those that were cut off.
pub fn open_calls(items: &[Rc<Item>]) -> Vec<CallRef> {
    let mut open = AsyncCalls::of(items).open;
    let last = open_in_last_step(items);
    open.retain(|call| !last.contains(call));
    open.extend(last);
    open
}

/// The async calls that their own step did not answer.
#[derive(Default)]
struct AsyncCalls {
    open: Vec<CallRef>,
    /// (call, result).
    answered: Vec<(CallRef, CallRef)>,
}

impl AsyncCalls {
    fn of(items: &[Rc<Item>]) -> Self {
        let has_async = |item: &Rc<Item>| item.has_rare_parts && item.message.calls().any(|(_, call)| call.is_async());
        let Some(first) = items.iter().position(has_async) else {
            return Self::default();
        };
        let (mut waiting, mut answered) = (Vec::<(CallRef, &Call)>::new(), Vec::new());
        for step in steps(&items[first..]) {
            // This runs for every request, and nearly every step neither makes an async call nor answers one.
            let links = LazyCell::new(|| link(step));
            for (index, item) in step.iter().enumerate() {
                if waiting.is_empty() {
                    break;
                }
                for (position, result) in item.message.results() {
                    let is_meant = |(place, call): &(CallRef, &Call)| match item.answers {
                        Some(answered) => answered == *place,
                        None => {
                            result.names(&call.id, &call.name)
                                && links.iter().all(|own| own.answered != Some((index, position)))
                        }
                    };
                    if let Some(at) = waiting.iter().position(is_meant) {
                        answered.push((waiting.remove(at).0, call_ref(step, (index, position))));
                    }
                }
            }
            if step.iter().any(has_async) {
                let open = links.iter().filter(|link| link.call.is_async() && is_open(step, link));
                waiting.extend(open.map(|link| (call_ref(step, link.place), link.call)));
            }
        }
        Self { open: waiting.into_iter().map(|(place, _)| place).collect(), answered }
    }
}

fn is_open(step: &[Rc<Item>], link: &Link) -> bool {
    link.answered.is_none() && !is_cut_off(&step[link.place.0], link.place.1)
}

fn open_in_last_step(items: &[Rc<Item>]) -> Vec<CallRef> {
    let step = steps(items).next_back().unwrap_or_default();
    link(step).iter().filter(|link| is_open(step, link)).map(|link| call_ref(step, link.place)).collect()
}

pub fn pair(items: &[Rc<Item>]) -> Pairs {
    let mut pairs = Pairs::default();
    for step in steps(items) {
        let links = link(step);
        let mut last_result = 0;
        for link in &links {
            let call = call_ref(step, link.place);
            if let Some(place) = link.answered {
                pairs.results.push((call, call_ref(step, place)));
                last_result = last_result.max(place.0);
            }
        }
        // Anything but text may need what follows it in the same run of assistant messages.
        let mut is_bound = false;
        for (index, item) in step.iter().enumerate() {
            pairs.can_cut.push(if is_assistant(item) { !is_bound } else { index == 0 || index > last_result });
            is_bound |= item.message.parts.iter().any(|part| !matches!(part.kind, PartKind::Text(_)));
        }
    }
    pairs.can_cut.push(open_in_last_step(items).is_empty());
    pairs.results.extend(AsyncCalls::of(items).answered);
    pairs.calls = pairs.results.iter().map(|&(call, result)| (result, call)).collect();
    pairs.results.sort_unstable();
    pairs.calls.sort_unstable();
    pairs
}

fn look_up(sorted: &[(CallRef, CallRef)], key: CallRef) -> Option<CallRef> {
    sorted.binary_search_by_key(&key, |(key, _)| *key).ok().map(|at| sorted[at].1)
}

impl Pairs {
    /// The place of the call's result.
    pub fn result_of(&self, call: CallRef) -> Option<CallRef> {
        look_up(&self.results, call)
    }

    /// The call that the result at this place answers; `None` for one that is late, repeated or an orphan.
    pub fn call_of(&self, result: CallRef) -> Option<CallRef> {
        look_up(&self.calls, result)
    }

    /// Whether the items from `index` on can stand without those before it.
    pub fn can_cut_before(&self, index: usize) -> bool {
        self.can_cut.get(index).copied().unwrap_or(false)
    }
}
