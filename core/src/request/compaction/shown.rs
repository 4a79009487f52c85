//! A selection's messages as the model sees them, and how large they are.

use std::cell::LazyCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::digest::{without_quotes, without_recall_hint};
use super::options::{Options, ToolHints};
use super::selection::Selection;
use super::{mask, pinned};
use crate::json::Json;
use crate::model::compaction::{StoredCompaction, is_restated};
use crate::model::item::{CallRef, Item};
use crate::model::message::{Message, Part, PartKind, Role};
use crate::model::passage::{PartPins, Passages};
use crate::provider::{ANY_MEDIA_DIALECT, Target, dialect};
use crate::request::Transient;
use crate::request::render::{self, Covered};
use crate::request::size::{Measure, Meter, Sizing};

/// A plan tries several masks on one message, so the cache holds three edits of each, and this many more.
const SPARE_EDITS_MAX: usize = 256;

pub struct Shown {
    /// The preamble, the compaction's message, and then one item for each of the selection's `messages`.
    pub items: Vec<Rc<Item>>,
    /// What is rendered in place of `items` if a summary of the provider's own comes after pins: they follow it.
    pub repinned: Option<Vec<Rc<Item>>>,
    /// The `seq` of each item that such a summary stands for.
    pub covered: Vec<u64>,
    /// One for each message that is pinned in part.
    pub excerpts: Vec<Excerpt>,
    /// Its `fixed` part includes the request's own `context`, which no compaction takes away either.
    pub measure: Measure,
    /// The size of that `context`.
    pub transient_tokens: u64,
    /// About the size of the body, media included.
    pub bytes: u64,
}

/// The pinned parts of a message.
pub struct Excerpt {
    pub item: Rc<Item>,
    /// It is sent in place of its message, and not within it.
    pub stands_alone: bool,
    /// Its share of what the message takes in the request.
    pub tokens: u64,
}

/// A cache of edited messages, so that an unchanged selection costs no parsing or copying.
#[derive(Default)]
pub struct Edits {
    edited: FxHashMap<u64, Rc<Item>>,
    /// What the stubs in them were made with.
    hints: ToolHints,
    summary: Option<CompactionMessage>,
}

/// The message of the last compaction, with all that it was made from.
struct CompactionMessage {
    item: Rc<Item>,
    body: Json,
    pins: Vec<u64>,
    part_pins: PartPins,
    recall: bool,
}

/// Applies a selection's masks, and measures the outcome for one target.
pub struct Measurer<'a> {
    pub target: &'a Target,
    pub options: &'a Options,
    pub transient: Option<&'a Transient>,
    pub meter: &'a mut Meter,
    pub edits: &'a mut Edits,
}

impl Shown {
    pub fn to_render(&self) -> &[Rc<Item>] {
        self.repinned.as_deref().unwrap_or(&self.items)
    }

    /// The shown form and size of each of the selection's last `count` messages.
    pub fn last(&self, count: usize) -> impl DoubleEndedIterator<Item = (&Rc<Item>, u64)> {
        let start = self.items.len() - count;
        self.items[start..].iter().zip(self.measure.items[start..].iter().copied())
    }

    /// The size of the system prompt, the tools and the selection's preamble.
    pub fn fixed_tokens(&self, selection: &Selection) -> u64 {
        self.measure.fixed + self.measure.items[..selection.preamble.len()].iter().sum::<u64>()
    }

    /// The size of those of the selection's messages whose `seq` passes `counts`.
    pub fn tokens_of(&self, selection: &Selection, counts: &dyn Fn(u64) -> bool) -> u64 {
        self.last(selection.messages.len()).filter(|(item, _)| counts(item.seq)).map(|(_, tokens)| tokens).sum()
    }

    pub fn excerpt(&self, seq: u64) -> Option<&Excerpt> {
        self.excerpts.iter().find(|excerpt| excerpt.item.seq == seq)
    }

    /// The size of the pinned parts of those messages whose `seq` passes `counts`, unless they are pinned whole.
    pub fn excerpt_tokens(&self, counts: &dyn Fn(u64) -> bool) -> u64 {
        self.excerpts.iter().filter(|excerpt| counts(excerpt.item.seq)).map(|excerpt| excerpt.tokens).sum()
    }
}

impl Measurer<'_> {
    pub fn measure(&mut self, selection: &Selection) -> Shown {
        let items = self.show(selection);
        let mut excerpts = self.excerpts(selection);
        let Target { dialect, model, system, tools, .. } = self.target;
        let sizing = Sizing {
            dialect: *dialect,
            model,
            counting: self.target.profile.counting,
            system,
            tools,
            schemas: self.target.profile.tool_schemas,
            rewritten_at: selection.rewritten_at,
            prior: selection.prior_ratio,
        };
        let ProviderSummary { covered, repinned, sent } = render::covered(self.target, &items)
            .map(|summary| ProviderSummary::of(&items, selection, &mut excerpts, summary))
            .unwrap_or_default();
        let sent = sent.as_deref().unwrap_or(&items);
        let mut measure = self.meter.measure(&sizing, sent);
        if !covered.is_empty() {
            // What is not sent has no size.
            let mut sizes = sent.iter().zip(std::mem::take(&mut measure.items)).peekable();
            let size = |item: &Rc<Item>| sizes.next_if(|(own, _)| own.seq == item.seq).map_or(0, |(_, size)| size);
            measure.items = items.iter().map(size).collect();
        }
        for excerpt in &mut excerpts {
            let at = items.iter().position(|item| item.seq == excerpt.item.seq);
            let whole = at.map_or(0, |at| measure.items[at]);
            let own = self.meter.size_of(&sizing, &excerpt.item, measure.ratio);
            excerpt.tokens = if excerpt.stands_alone { whole } else { own.min(whole) };
        }
        let fixed_bytes = (system.raw().len() + tools.raw().len()) as u64;
        let sent = sent.iter().chain(self.transient.map(|transient| &transient.item));
        let bytes = fixed_bytes + sent.map(|item| sent_bytes(item)).sum::<u64>();
        let transient_tokens = self.transient.map_or(0, |it| (it.tokens as f64 * measure.ratio).ceil() as u64);
        measure.fixed += transient_tokens;
        measure.tokens += transient_tokens;
        Shown { items, repinned, covered, excerpts, measure, transient_tokens, bytes }
    }

    /// They are yet to be measured.
    fn excerpts(&mut self, selection: &Selection) -> Vec<Excerpt> {
        let excerpts = selection.part_pins.iter().filter_map(|(seq, passages)| {
            let at = selection.messages.iter().position(|item| item.seq == *seq)?;
            let item = self.excerpt(&selection.messages[at], passages);
            Some(Excerpt { item, stands_alone: selection.is_excerpt(at), tokens: 0 })
        });
        excerpts.collect()
    }

    fn excerpt(&mut self, item: &Item, passages: &Passages) -> Rc<Item> {
        self.edits.edited.entry(pinned::key(item, passages)).or_insert_with(|| pinned::excerpt(item, passages)).clone()
    }

    fn show(&mut self, selection: &Selection) -> Vec<Rc<Item>> {
        if self.edits.edited.len() > 3 * selection.messages.len() + SPARE_EDITS_MAX
            || self.edits.hints != self.options.tools
        {
            (self.edits.edited, self.edits.hints) = (FxHashMap::default(), self.options.tools.clone());
        }
        let mut shown = Vec::with_capacity(selection.preamble.len() + 1 + selection.messages.len());
        shown.extend_from_slice(&selection.preamble);
        let compaction = selection.compaction.as_ref().filter(|compaction| !is_restated(&compaction.body));
        shown.extend(compaction.map(|compaction| self.summary(compaction, selection)));
        let pairs = LazyCell::new(|| render::pair(selection.live()));
        let call_of = |result: CallRef| {
            let call = pairs.call_of(result)?;
            let response = selection.live().iter().find(|item| item.seq == call.seq)?;
            response.message.calls().find(|(position, _)| *position == call.position).map(|(_, call)| call.clone())
        };
        for (at, item) in selection.messages.iter().enumerate() {
            let (hide, is_older) = (selection.hide(item.seq), at < selection.older);
            let treatment = [hide.map_or(0, |hide| hide as u8 + 1), u8::from(is_older)];
            if treatment == [0, 0] && selection.clips(item.seq).next().is_none() {
                shown.push(item.clone());
                continue;
            }
            let passages = selection.part_pins.of(item.seq);
            if let Some(passages) = passages.filter(|_| selection.is_excerpt(at)) {
                shown.push(self.excerpt(item, passages));
                continue;
            }
            // An edit is cached under its message and all that is done to it.
            let key = passages.map_or(item.key, |passages| pinned::key(item, passages));
            let key = selection.clips(item.seq).fold(xxh3_64_with_seed(&treatment, key), |key, (place, tokens)| {
                xxh3_64_with_seed(&(tokens << 20 | place.position as u64).to_le_bytes(), key)
            });
            let edited = self.edits.edited.entry(key).or_insert_with(|| {
                let clips = if selection.pins.contains(&item.seq) { &[][..] } else { &selection.masks.clips };
                let edited =
                    with_message(item, mask::apply(item, hide, clips, passages, &call_of, &self.options.tools), key);
                if is_older { standalone(edited) } else { edited }
            });
            shown.push(edited.clone());
        }
        shown
    }

    fn summary(&mut self, compaction: &StoredCompaction, selection: &Selection) -> Rc<Item> {
        let Selection { pins, part_pins, .. } = selection;
        let (dialect, recall) = (self.target.dialect, self.options.recall);
        if let Some(last) = &self.edits.summary
            && (last.item.seq, last.item.message.dialect, &last.body) == (compaction.seq, dialect, &compaction.body)
            && (&last.pins, &last.part_pins, last.recall) == (pins, part_pins, recall)
        {
            return last.item.clone();
        }
        // An edited message keeps its original's text alive, which may be large.
        self.edits.edited.retain(|_, item| item.seq >= compaction.first_kept);
        let text = without_quotes(&compaction.text(), pins);
        // A newer message may be pinned as it is appended, which must not change what was sent before it.
        let covered = selection.pinned_texts().into_iter().filter(|(seq, _)| *seq < compaction.first_kept);
        let text = covered.fold(text, |text, (seq, passage)| pinned::without_echoes(&text, seq, &passage));
        let text = if recall { text } else { without_recall_hint(&text) };
        let item = Rc::new(Item::new(compaction.seq, dialect::text_message(dialect, Role::User, &text)));
        let (body, pins, part_pins) = (compaction.body.clone(), pins.clone(), part_pins.clone());
        self.edits.summary.insert(CompactionMessage { item, body, pins, part_pins, recall }).item.clone()
    }
}

/// What a summary of the provider's own does to the shown items.
#[derive(Default)]
struct ProviderSummary {
    covered: Vec<u64>,
    repinned: Option<Vec<Rc<Item>>>,
    /// The items that take room, in their order before pins were moved.
    sent: Option<Vec<Rc<Item>>>,
}

impl ProviderSummary {
    fn of(
        items: &[Rc<Item>],
        selection: &Selection,
        excerpts: &mut [Excerpt],
        Covered { unsent, summary, after }: Covered,
    ) -> Self {
        let (mut covered, mut sent) = (Vec::new(), Vec::new());
        let (mut staying, mut moved) = (Vec::new(), Vec::new());
        for (at, item) in items.iter().enumerate() {
            let moves = (unsent.start..summary).contains(&at) && selection.has_pin(item.seq);
            if moves {
                let pin = match excerpts.iter_mut().find(|excerpt| excerpt.item.seq == item.seq) {
                    Some(excerpt) if unsent.contains(&at) => {
                        excerpt.stands_alone = true;
                        excerpt.item.clone()
                    }
                    _ => standalone(item.clone()),
                };
                sent.push(pin.clone());
                moved.push(pin);
            } else if unsent.contains(&at) {
                covered.push(item.seq);
            } else {
                sent.push(item.clone());
            }
            // A covered pin also stays in its place, where it is not sent. Were it taken out, the renderer would take
            // its neighbours for the user's last words before the summary, and send them.
            if !moves || unsent.contains(&at) {
                staying.push(item.clone());
            }
        }
        let (before, rest) = staying.split_at(staying.len() - (items.len() - after));
        Self { covered, repinned: (!moved.is_empty()).then(|| [before, &moved, rest].concat()), sent: Some(sent) }
    }
}

fn with_message(item: &Rc<Item>, message: Message, key: u64) -> Rc<Item> {
    if message.raw == item.message.raw {
        return item.clone();
    }
    Rc::new(Item { key: xxh3_64_with_seed(message.raw.raw().as_bytes(), key), message, ..(**item).clone() })
}

/// What the item adds to the body, media included.
pub fn sent_bytes(item: &Item) -> u64 {
    item.message.raw.bytes() + blob_bytes(item)
}

/// The base64 that the driver puts in place of the item's markers.
pub fn blob_bytes(item: &Item) -> u64 {
    if !item.may_send_media() {
        return 0;
    }
    let blobs = item.message.media().filter_map(crate::media::stored_blob);
    blobs.map(|blob| blob.bytes).sum()
}

/// A message that is kept from before a compaction has lost the calls or results that it pairs with. So unless it is a
/// plain one of the user's or the system's, it is quoted in a user message.
pub fn standalone(item: Rc<Item>) -> Rc<Item> {
    let message = &item.message;
    if matches!(message.role, Role::User | Role::System) && message.results().next().is_none() {
        return item;
    }
    let label = format!("[Kept from entry #{}, by the {}]", item.seq, message.role.as_str());
    let mut parts: Vec<Part> = (message.role != Role::User).then(|| Part::text(&label)).into_iter().collect();
    let plain =
        |part: &Part| matches!(part.kind, PartKind::Text(_) | PartKind::Media(_)).then(|| Part::new(part.kind.clone()));
    for part in &message.parts {
        match &part.kind {
            PartKind::Call(call) => parts.push(Part::text(&format!("[call {}] {}", call.name, call.input.raw()))),
            PartKind::Result(result) if message.role != Role::User => {
                parts.extend(result.content.iter().filter_map(plain))
            }
            _ => parts.extend(plain(part)),
        }
    }
    let retold = dialect::compose(ANY_MEDIA_DIALECT, Role::User, &parts);
    let message = retold.first().and_then(|json| dialect::read(ANY_MEDIA_DIALECT, json));
    let retold =
        Item::new(item.seq, message.unwrap_or_else(|| dialect::text_message(ANY_MEDIA_DIALECT, Role::User, &label)));
    Rc::new(Item { key: retold.key ^ item.key, set_aside: item.set_aside, ..retold })
}
