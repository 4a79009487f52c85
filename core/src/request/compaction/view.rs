//! What the model sees: the context with its latest compaction and masks applied, and how large that is.

use std::cell::LazyCell;
use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::digest::without_quotes;
use super::ledger::own_words;
use super::mask::{self, Hide};
use super::options::Options;
use super::record::{Masks, Record};
use crate::json::Json;
use crate::log::entry::Kind;
use crate::model::error::Result;
use crate::model::item::{CallRef, Item};
use crate::model::message::{MediaSource, Message, Part, PartKind, Role};
use crate::provider::ANY_MEDIA_DIALECT;
use crate::provider::Target;
use crate::provider::dialect;
use crate::request::render::{self, Covered};
use crate::request::size::{Measure, Meter, Sizing};
use crate::session::prepare::Frame;
use crate::session::settings::StoredSettings;
use rustc_hash::FxHashMap;

/// Of a turn with many user messages, this many at each end count as its request.
const REQUEST_ENDS: usize = 2;
const CACHED_SPARE_MAX: usize = 256;

/// A value, so that a plan can try changes on a copy and a dry run need write nothing.
#[derive(Clone)]
pub struct View {
    pub preamble: Vec<Rc<Item>>,
    pub record: Option<Record>,
    /// Pins and the request that are older than the [`items`](Self::items), then those.
    pub messages: Vec<Rc<Item>>,
    /// How many of the messages are older.
    pub held: usize,
    pub pins: Vec<u64>,
    pub masks: Masks,
    /// The newest live entry that is too far back to be in `items`, or 0.
    pub evicted: u64,
    pub rewritten_at: u64,
    /// The model's ratio of counted to estimated tokens when the context was last rewritten.
    pub prior: Option<f64>,
}

/// A view's messages in the request's order, which ends with one for each of its `messages`.
pub struct Shown {
    pub items: Vec<Rc<Item>>,
    /// What is rendered instead, if a summary of the provider's own comes after pins: they follow it.
    pub repinned: Option<Vec<Rc<Item>>>,
    /// The `seq` of each item that such a summary stands for.
    pub covered: Vec<u64>,
    pub measure: Measure,
    /// About the size of the body, media included.
    pub bytes: u64,
}

/// Edited messages, so that an unchanged view costs no parsing or copying.
#[derive(Default)]
pub struct Cache {
    options: Option<(StoredSettings, Rc<Options>)>,
    edited: FxHashMap<u64, Rc<Item>>,
    summary: Option<(Json, Vec<u64>, Rc<Item>)>,
}

impl Cache {
    pub fn options(&mut self, settings: &StoredSettings) -> Result<Rc<Options>> {
        if let Some((_, options)) = self.options.as_ref().filter(|(cached, _)| cached == settings) {
            return Ok(options.clone());
        }
        let options =
            Options { recall: settings.get("recall").is_true(), ..Options::parse(&settings.get("compaction"))? };
        Ok(self.options.insert((settings.clone(), Rc::new(options))).1.clone())
    }
}

/// Shows and measures views for one target.
pub struct Scale<'a> {
    pub target: &'a Target,
    pub options: &'a Options,
    pub meter: &'a mut Meter,
    pub cache: &'a mut Cache,
}

impl View {
    pub fn of(frame: &Frame, pins: &[u64]) -> Self {
        let context = &frame.context;
        let (mut record, mut masks, mut latest) = (None, Masks::default(), (0, Json::NULL));
        for entry in [&context.compaction, &context.mask].into_iter().flatten() {
            let body = match &entry.kind {
                Kind::Compaction(it) => {
                    &record.insert(Record { seq: entry.seq, first_kept: it.first_kept, body: it.payload.clone() }).body
                }
                Kind::Mask(mask) => {
                    masks = Masks::from_json(mask);
                    mask
                }
                _ => const { &Json::NULL },
            };
            if entry.seq > latest.0 {
                // Our bodies begin with it, so this does not scan their text.
                latest = (entry.seq, body.get("calibration"));
            }
        }
        let (_, calibration) = latest;
        Self {
            preamble: context.preamble.clone(),
            record,
            messages: [&context.pinned[..], &context.items].concat(),
            held: context.pinned.len(),
            pins: pins.to_vec(),
            masks,
            evicted: context.evicted,
            rewritten_at: context.rewritten_at,
            prior: calibration.get(&frame.target.model).as_f64(),
        }
    }

    /// The messages from the first kept entry on.
    pub fn items(&self) -> &[Rc<Item>] {
        &self.messages[self.held..]
    }

    /// The highest `seq` among the items.
    pub fn newest(&self) -> Option<u64> {
        self.items().iter().map(|item| item.seq).max()
    }

    /// The user's latest messages: the last one, and the first and last few of its turn. Oldest first.
    pub fn request(&self) -> Vec<u64> {
        let (mut request, mut turn) = (Vec::new(), None);
        for item in self.messages.iter().rev().filter(|item| is_users_own(item)) {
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

    /// This view after a rewrite, which no earlier count of the provider's describes.
    pub fn rewritten(&self, ratio: f64) -> Self {
        let newest = self.newest().unwrap_or_default();
        Self { rewritten_at: self.rewritten_at.max(newest), prior: Some(ratio), ..self.clone() }
    }

    /// This view with `record` in place of all before its first kept entry, but for pins and `request`.
    pub fn compacted(&self, record: Record, request: &[u64], ratio: f64) -> Self {
        let (mut messages, mut held) = (Vec::<Rc<Item>>::new(), 0);
        for item in &self.messages {
            if item.seq >= record.first_kept {
                messages.push(item.clone());
            } else if self.pins.contains(&item.seq) || request.contains(&item.seq) {
                messages.insert(messages[..held].partition_point(|older| older.seq <= item.seq), item.clone());
                held += 1;
            }
        }
        Self { record: Some(record), messages, held, evicted: 0, ..self.rewritten(ratio) }
    }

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

pub fn is_users_own(item: &Item) -> bool {
    let has_media = || item.message.parts.iter().any(|part| part.media().is_some());
    item.message.role == Role::User && !item.is_relayed && (has_media() || !own_words(&item.message).trim().is_empty())
}

impl Shown {
    pub fn to_render(&self) -> &[Rc<Item>] {
        self.repinned.as_deref().unwrap_or(&self.items)
    }

    /// The shown form and size of each of the view's last `count` messages.
    pub fn last(&self, count: usize) -> impl DoubleEndedIterator<Item = (&Rc<Item>, u64)> {
        let start = self.items.len() - count;
        self.items[start..].iter().zip(self.measure.items[start..].iter().copied())
    }

    /// The size of the system prompt, the tools and the view's preamble.
    pub fn fixed_tokens(&self, view: &View) -> u64 {
        self.measure.fixed + self.measure.items[..view.preamble.len()].iter().sum::<u64>()
    }

    /// The size of those of the view's messages whose `seq` counts.
    pub fn weight(&self, view: &View, counts: &dyn Fn(u64) -> bool) -> u64 {
        self.last(view.messages.len()).filter(|(item, _)| counts(item.seq)).map(|(_, tokens)| tokens).sum()
    }
}

impl Scale<'_> {
    pub fn weigh(&mut self, view: &View) -> Shown {
        let items = self.show(view);
        let Target { dialect, model, system, tools, .. } = self.target;
        let sizing =
            Sizing { dialect: *dialect, model, system, tools, rewritten_at: view.rewritten_at, prior: view.prior };
        let Summarized { covered, repinned, sent } = render::covered(self.target, &items)
            .map(|summary| Summarized::of(&items, &view.pins, summary))
            .unwrap_or_default();
        let sent = sent.as_deref().unwrap_or(&items);
        let mut measure = self.meter.measure(&sizing, sent);
        if !covered.is_empty() {
            // What is not sent has no size.
            let mut sizes = sent.iter().zip(std::mem::take(&mut measure.items)).peekable();
            let size = |item: &Rc<Item>| sizes.next_if(|(own, _)| own.seq == item.seq).map_or(0, |(_, size)| size);
            measure.items = items.iter().map(size).collect::<Vec<_>>();
        }
        let fixed_bytes = (system.raw().len() + tools.raw().len()) as u64;
        let bytes = fixed_bytes + sent.iter().map(|item| item.message.raw.bytes() + blob_bytes(item)).sum::<u64>();
        Shown { items, repinned, covered, measure, bytes }
    }

    fn show(&mut self, view: &View) -> Vec<Rc<Item>> {
        if self.cache.edited.len() > 3 * view.messages.len() + CACHED_SPARE_MAX {
            self.cache.edited = FxHashMap::default();
        }
        let mut shown = Vec::with_capacity(view.preamble.len() + 1 + view.messages.len());
        shown.extend_from_slice(&view.preamble);
        shown.extend(view.record.as_ref().map(|record| self.summary(record, &view.pins)));
        let pairs = LazyCell::new(|| render::pair(view.items()));
        let call_of = |result: CallRef| {
            let call = pairs.call_of(result)?;
            let asked = view.items().iter().find(|item| item.seq == call.seq)?;
            asked.message.calls().find(|(position, _)| *position == call.position).map(|(_, call)| call.clone())
        };
        for (at, item) in view.messages.iter().enumerate() {
            let (hide, is_held) = (view.hide(item.seq), at < view.held);
            let treatment = [hide.map_or(0, |hide| hide as u8 + 1), u8::from(is_held)];
            if treatment == [0, 0] && view.clips(item.seq).next().is_none() {
                shown.push(item.clone());
                continue;
            }
            let key = view.clips(item.seq).fold(xxh3_64_with_seed(&treatment, item.key), |key, (place, tokens)| {
                xxh3_64_with_seed(&(tokens << 20 | place.position as u64).to_le_bytes(), key)
            });
            let cache_key = key ^ self.options.tools_hash;
            let edited = self.cache.edited.entry(cache_key).or_insert_with(|| {
                let clips = if view.pins.contains(&item.seq) { &[][..] } else { &view.masks.clips };
                let edited = with_message(item, mask::apply(item, hide, clips, &call_of, &self.options.tools), key);
                if is_held { standalone(edited) } else { edited }
            });
            shown.push(edited.clone());
        }
        shown
    }

    fn summary(&mut self, record: &Record, pins: &[u64]) -> Rc<Item> {
        let dialect = self.target.dialect;
        if let Some((body, then, item)) = &self.cache.summary
            && (item.seq, item.message.dialect, body) == (record.seq, dialect, &record.body)
            && then == pins
        {
            return item.clone();
        }
        // An edited message keeps its original's text alive, which may be large.
        self.cache.edited.retain(|_, item| item.seq >= record.first_kept);
        let message = dialect::text_message(dialect, Role::User, &without_quotes(&record.text(), pins));
        let item = Rc::new(Item::new(record.seq, message));
        self.cache.summary.insert((record.body.clone(), pins.to_vec(), item)).2.clone()
    }
}

/// What a summary of the provider's own does to the shown items.
#[derive(Default)]
struct Summarized {
    covered: Vec<u64>,
    repinned: Option<Vec<Rc<Item>>>,
    /// The items that take room, in their first order.
    sent: Option<Vec<Rc<Item>>>,
}

impl Summarized {
    fn of(items: &[Rc<Item>], pins: &[u64], Covered { unsent, summary, after }: Covered) -> Self {
        let (mut covered, mut sent) = (Vec::new(), Vec::new());
        let (mut staying, mut moved) = (Vec::new(), Vec::new());
        for (at, item) in items.iter().enumerate() {
            let moves = (unsent.start..summary).contains(&at) && pins.contains(&item.seq);
            if moves {
                let pin = standalone(item.clone());
                sent.push(pin.clone());
                moved.push(pin);
            } else if unsent.contains(&at) {
                covered.push(item.seq);
            } else {
                sent.push(item.clone());
            }
            // Without a covered pin, its neighbours could pass for the user's last words before the summary.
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

/// The base64 that the driver puts in place of the item's markers.
pub fn blob_bytes(item: &Item) -> u64 {
    if !item.may_send_media() {
        return 0;
    }
    let blobs = item.message.media().filter_map(|media| match &media.source {
        MediaSource::Base64(marker) => crate::media::blob(marker),
        _ => None,
    });
    blobs.map(|blob| blob.bytes).sum()
}

/// A held message has lost its neighbours. Any but a plain one of the user's or the system's is retold by the user.
fn standalone(item: Rc<Item>) -> Rc<Item> {
    let message = &item.message;
    if matches!(message.role, Role::User | Role::System) && message.results().next().is_none() {
        return item;
    }
    let label = format!("[Kept from entry #{}, by the {}]", item.seq, message.role.as_str());
    let mut parts: Vec<Part> = (message.role != Role::User).then(|| Part::text(&label)).into_iter().collect::<Vec<_>>();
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
