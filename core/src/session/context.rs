//! Reads the model's context from the log.

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::caches::Caches;
use super::media;
use super::settings::StoredSettings;
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::log::entry::{Entry, Kind, Remedy};
use crate::log::{Log, Reader, State, seal};
use crate::model::compaction::{StoredCompaction, StoredMask};
use crate::model::dialect::Dialect;
use crate::model::hash::hash;
use crate::model::item::{Item, Origin, SetAside};
use crate::model::message::{Message, Role};
use crate::provider::DEFAULT_DIALECT;
use crate::provider::dialect;
use crate::request::{Context, with_set_aside};

// Masked output stays in memory as it came, so the live entries may weigh much more than their tokens.
const WINDOW_BYTES_BASE: u64 = 8 << 20;
const WINDOW_BYTES_PER_TOKEN: u64 = 16;
const WINDOW_BYTES_MAX: u64 = 512 << 20;
/// The settings that are part of every request's prefix.
const PROMPT_SETTINGS: [&str; 3] = ["system", "tools", "recall"];

/// Parsed messages, so that each is parsed once.
#[derive(Default)]
pub struct ItemCache {
    /// Each item, with the entry that it was parsed from and the circumstances at that time.
    by_seq: FxHashMap<u64, (Rc<Entry>, Circumstances, Rc<Item>)>,
    /// The window's items in the last context.
    last: Rc<Vec<Rc<Item>>>,
    /// The first and the last entry behind `last`, and their count. If the window still has both at the same places,
    /// the entries between them are unchanged too.
    last_entries: Option<(Rc<Entry>, Rc<Entry>, usize)>,
    /// The `rewritten_at`, the newest remedy and the `model` of that context, which decide the circumstances of an item.
    /// Also its newest rewind, after which other entries may lie between the same two.
    last_conditions: [u64; 4],
    /// The hash of the name of the model that items are for.
    model: u64,
    /// The items of the last context that had marked copies, by their key before those were restored.
    restored: FxHashMap<u64, Rc<Item>>,
}

/// What later entries can change about an item.
#[derive(Clone, Copy, PartialEq)]
struct Circumstances {
    prefix_rewritten: bool,
    /// The context was rewritten while the response was on its way, so its usage describes neither context.
    usage_expired: bool,
    set_aside: SetAside,
}

/// The message in a message entry, or the one that a delivery stands for.
pub fn message_of(entry: &Entry, delivery_dialect: Dialect) -> Option<Message> {
    match &entry.kind {
        Kind::Message(stored) => dialect::read(stored.dialect, &stored.message),
        Kind::Delivery { text, .. } => Some(dialect::text_message(delivery_dialect, Role::User, &text.text())),
        _ => None,
    }
}

/// A message entry or delivery as an item, as if nothing had happened since.
pub fn item_of(entry: &Entry) -> Option<Item> {
    let mut item = Item::new(entry.seq, message_of(entry, DEFAULT_DIALECT)?);
    if let Some(stored) = entry.message() {
        item.origin = Origin { prefix: stored.basis.map(|basis| basis.prefix), ..stored.origin.clone() };
        item.answers = stored.result.as_ref().map(|result| result.call);
        item.is_error = stored.is_error();
        item.turn = stored.turn;
        item.is_injected = stored.injected;
    }
    item.is_relayed = entry.message().is_none();
    Some(item)
}

/// Each entry that changed the prefix, as its `seq` and what it is.
pub fn rewrites(state: &State) -> impl Iterator<Item = (u64, &'static str)> {
    let branch = &state.branch;
    let settings = PROMPT_SETTINGS.iter().filter_map(|name| state.settings.get(*name)).map(|seq| (*seq, "settings"));
    let remedies = state.remedies.iter().filter(|(_, remedy)| remedy.is_rewrite());
    // Pinning changes a request only if the pinned message could have been compacted or masked.
    let pins = (branch.compaction > 0 || branch.mask > 0).then_some((branch.pins_changed, "pin"));
    let folded = [(branch.compaction, "compaction"), (branch.mask, "mask"), (state.redaction, "redaction")]
        .into_iter()
        .chain(pins);
    folded.chain(settings).chain(remedies.map(|(seq, _)| (*seq, "remedy"))).filter(|(seq, _)| *seq > 0)
}

impl ItemCache {
    fn item(&mut self, entry: &Rc<Entry>, state: &State, rewritten_at: u64) -> Option<Rc<Item>> {
        let basis = entry.message().and_then(|message| message.basis);
        let set_aside = state.remedies.iter().filter_map(|(_, remedy)| match remedy {
            Remedy::SetAside { from, to, parts, model } if (*from..=*to).contains(&entry.seq) => {
                model.as_ref().is_none_or(|model| hash(model) == self.model).then_some(*parts)
            }
            _ => None,
        });
        let is_response = entry.message().is_some_and(|message| message.role == Role::Assistant);
        let circumstances = Circumstances {
            // A response that has its request's hash needs no flag: the renderer compares that hash, which is exact.
            prefix_rewritten: is_response && basis.is_none() && rewritten_at > entry.seq,
            usage_expired: basis.is_some_and(|basis| (basis.seq + 1..entry.seq).contains(&rewritten_at)),
            set_aside: set_aside.fold(SetAside::default(), SetAside::union),
        };
        if let Some((cached, earlier, item)) = self.by_seq.get(&entry.seq)
            && Rc::ptr_eq(cached, entry)
            && *earlier == circumstances
        {
            return Some(item.clone());
        }
        let mut item = with_set_aside(&item_of(entry)?, circumstances.set_aside);
        item.prefix_rewritten = circumstances.prefix_rewritten;
        item.origin.usage.take_if(|_| circumstances.usage_expired);
        // If the log was truncated and grew again, this `seq` may hold the same message from another model. So the key
        // includes the record's checksum.
        let flags = [item.prefix_rewritten, circumstances.usage_expired].map(u8::from);
        item.key = xxh3_64_with_seed(&flags, item.key ^ hash(seal::of(entry.record.raw())));
        let item = Rc::new(item);
        self.by_seq.insert(entry.seq, (entry.clone(), circumstances, item.clone()));
        Some(item)
    }

    fn window(&mut self, entries: &VecDeque<Rc<Entry>>, state: &State, rewritten_at: u64) -> Rc<Vec<Rc<Item>>> {
        let rewind = state.rewound.last().map_or(0, |(_, end)| *end);
        let conditions = [rewritten_at, state.remedies.last().map_or(0, |(seq, _)| *seq), self.model, rewind];
        let is_at = |at: usize, entry: &Rc<Entry>| entries.get(at).is_some_and(|own| Rc::ptr_eq(own, entry));
        let known = match self.last_entries.take() {
            Some((first, last, count))
                if conditions == self.last_conditions && is_at(0, &first) && is_at(count - 1, &last) =>
            {
                count
            }
            _ => 0,
        };
        if known == 0 {
            self.last = Rc::default();
        }
        for entry in entries.range(known..) {
            if let Some(item) = self.item(entry, state, rewritten_at) {
                Rc::make_mut(&mut self.last).push(item);
            }
        }
        if let (Some(first), Some(last)) = (entries.front(), entries.back()) {
            self.last_entries = Some((first.clone(), last.clone(), entries.len()));
        }
        self.last_conditions = conditions;
        self.last.clone()
    }

    async fn restore_copies(&mut self, io: &Io, reader: &Reader, context: &mut Context) -> Result<()> {
        let earlier = std::mem::take(&mut self.restored);
        let items = context.pinned.iter_mut().chain(Rc::make_mut(&mut context.items));
        for item in items.filter(|item| media::has_marked_copies(item)) {
            let restored = match earlier.get(&item.key) {
                Some(restored) => restored.clone(),
                None => Rc::new(media::with_copies_restored(io, reader, item).await?),
            };
            self.restored.insert(item.key, restored.clone());
            *item = restored;
        }
        Ok(())
    }

    /// Forgets entries that the log has let go of.
    fn sweep(&mut self, live: usize) {
        if self.by_seq.len() > live {
            self.by_seq.retain(|_, (entry, ..)| Rc::strong_count(entry) > 1);
        }
    }
}

fn compaction_of(entry: &Entry) -> Option<StoredCompaction> {
    let Kind::Compaction(compaction) = &entry.kind else { return None };
    Some(StoredCompaction { seq: entry.seq, first_kept: compaction.first_kept, body: compaction.payload.clone() })
}

fn mask_of(entry: &Entry) -> Option<StoredMask> {
    let Kind::Mask(body) = &entry.kind else { return None };
    Some(StoredMask { seq: entry.seq, body: body.clone() })
}

async fn pointed(log: &mut Log, io: &Io, seq: u64) -> Result<Option<Rc<Entry>>> {
    Ok(if seq > 0 { Some(log.pointed(io, seq).await?) } else { None })
}

/// The context as of the head that this handle knows. `settings` decide how much of it memory may hold.
pub async fn load(log: &mut Log, caches: &mut Caches, io: &Io, settings: &StoredSettings) -> Result<Context> {
    let (compaction, mask) = latest_rewrites(log, io).await?;
    let target = caches.target(settings).ok();
    caches.items.model = target.as_ref().map_or(0, |target| hash(&target.model));
    let tokens = target.and_then(|target| target.profile.window).unwrap_or_default();
    let bytes_max = tokens.saturating_mul(WINDOW_BYTES_PER_TOKEN).saturating_add(WINDOW_BYTES_BASE);
    let evicted = log.window(io, bytes_max.min(WINDOW_BYTES_MAX)).await?.evicted;
    let branch = log.branch();
    let is_older = |seq: &&u64| (**seq < branch.first_kept || **seq <= evicted) && !branch.preamble.contains(seq);
    let (preamble, pins) =
        (branch.preamble.clone(), branch.kept_verbatim().iter().filter(is_older).copied().collect::<Vec<_>>());
    let rewritten_at = rewrites(log.state()).map(|(seq, _)| seq).max().unwrap_or_default();
    let (part_pins, kept_request) = (branch.part_pins.clone(), branch.request.clone());
    let mut context =
        Context { compaction, mask, part_pins, kept_request, evicted, rewritten_at, ..Context::default() };
    for (seqs, items) in [(preamble, &mut context.preamble), (pins, &mut context.pinned)] {
        for seq in seqs {
            let entry = log.pointed(io, seq).await?;
            items.extend(caches.items.item(&entry, log.state(), rewritten_at));
        }
    }
    if let Some(window) = log.loaded_window() {
        context.items = caches.items.window(&window.entries, log.state(), rewritten_at);
    }
    caches.items.sweep(context.preamble.len() + context.pinned.len() + context.items.len());
    if context.pinned.iter().chain(&*context.items).any(|item| media::has_marked_copies(item)) {
        seldom(caches.items.restore_copies(io, &log.reader, &mut context)).await?;
    }
    if !caches.missing_media.is_empty() {
        for item in context.pinned.iter_mut().chain(Rc::make_mut(&mut context.items)) {
            if media::blobs([&item.message]).iter().any(|blob| caches.missing_media.contains(&blob.sha256)) {
                *item = Rc::new(with_set_aside(item, SetAside { media: true, ..SetAside::default() }));
            }
        }
    }
    Ok(context)
}

/// The latest compaction and mask. If one was damaged after a snapshot noted it, the log is folded without it.
async fn latest_rewrites(log: &mut Log, io: &Io) -> Result<(Option<StoredCompaction>, Option<StoredMask>)> {
    for may_refold in [true, false] {
        let (compaction, mask) = (log.branch().compaction, log.branch().mask);
        let found = (pointed(log, io, compaction).await?, pointed(log, io, mask).await?);
        if found.0.iter().chain(&found.1).all(|entry| entry.kind != Kind::Damaged) {
            return Ok((found.0.as_deref().and_then(compaction_of), found.1.as_deref().and_then(mask_of)));
        }
        if may_refold {
            seldom(log.refold(io)).await?;
        }
    }
    Ok((None, None))
}
