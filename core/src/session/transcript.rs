//! The display transcript: every message for the user, paged by `seq`, whatever has been compacted.

use std::collections::VecDeque;
use std::rc::Rc;

use super::calls::call_id;
use super::context::item_of;
use super::row::{Row, RowCall, RowKind, RowResult, Transcript};
use super::versions::{self, Seen};
use super::{Handle, media};
use crate::effect::{Io, seldom};
use crate::error::Result;
use crate::json::Json;
use crate::limits::PAGE_BYTES_MAX;
use crate::log::entry::{Entry, Kind, ToolOutcome};
use crate::log::{Log, Unread};
use crate::model::item::{CallRef, Item};
use crate::model::message::{PartKind, Role};
use crate::model::passage::PartPins;
use crate::provider::dialect;
use crate::request::render;
use crate::request::render::Pairs;

// Results follow their call closely; this bounds the search for one that never came.
const LOOK_AHEAD_ENTRIES_MAX: u64 = 1024;
const SMALL_READ_ENTRIES: u64 = 16;
const LARGE_READ_ENTRIES: u64 = 4096;

/// Up to `limit` rows, or fewer if they are large, between `after` and `before`: the oldest if `after` is given, and
/// otherwise the newest.
pub async fn page(
    handle: &Handle,
    io: &Io,
    limit: usize,
    before: Option<u64>,
    after: Option<u64>,
) -> Result<Transcript> {
    let mut session = handle.synced(io).await?;
    let log = &mut session.log;
    let to = before.map_or(log.head(), |before| before.saturating_sub(1).min(log.head()));
    let unread = Unread::new(after.unwrap_or(0) + 1, to).with_rewinds();
    let (is_forward, mut seen) = (after.is_some(), Seen::default());
    let (mut entries, mut has_more) = rows(io, log, unread, limit, is_forward, &mut seen).await?;
    let mut page = PageEntries { part_pins: log.branch().part_pins.clone(), ..PageEntries::default() };
    while let Some((one, other)) = entries.first().zip(entries.last()).map(|(one, other)| (one.seq, other.seq)) {
        // An amendment may be shown twice too.
        let room = if one == other { u64::MAX } else { PAGE_BYTES_MAX / 2 };
        if let Some(amendments) = log.amendments(io, (one.min(other), one.max(other)), room).await? {
            page.amendments = amendments;
            break;
        }
        entries.truncate(entries.len() / 2);
        has_more = true;
    }
    if !is_forward {
        entries.reverse();
    }
    let (first, last) = (entries.first().map(|entry| entry.seq), entries.last().map(|entry| entry.seq));
    if let Some(last) = last {
        for item in entries.iter().filter_map(|entry| item_of(entry)) {
            let has_copies = media::has_marked_copies(&item);
            let item =
                if has_copies { seldom(media::with_copies_restored(io, &log.reader, &item)).await? } else { item };
            page.items.push(Rc::new(item));
        }
        page.entries = entries;
        page.look_ahead(io, log, last).await?;
    }
    let shown = page.items.iter().take_while(|item| Some(item.seq) <= last).map(|item| &item.message);
    media::load_or_warn(io, &log.reader, shown).await?;
    let mut rows = page.rows(last.unwrap_or_default());
    if !log.state().rewound.is_empty() {
        seldom(versions::name(log, io, &mut rows, seen)).await?;
    }
    Ok(Transcript {
        rows,
        total: log.branch().rows,
        before: first.filter(|_| has_more && !is_forward),
        after: last.filter(|_| has_more && is_forward),
    })
}

/// The rows of one page from `unread`: the oldest, oldest first, or else the newest, newest first. Also tells whether
/// there are more.
async fn rows(
    io: &Io,
    log: &Log,
    mut unread: Unread,
    limit: usize,
    is_forward: bool,
    seen: &mut Seen,
) -> Result<(Vec<Rc<Entry>>, bool)> {
    let (mut rows, mut bytes, mut has_more) = (Vec::new(), 0, false);
    let mut slack = SMALL_READ_ENTRIES;
    // One row more than asked for tells whether there is another page.
    while !has_more {
        let runs = unread.take_runs(log.state(), (limit + 1 - rows.len()) as u64 + slack, is_forward);
        if runs.is_empty() {
            break;
        }
        slack = (slack * 2).min(LARGE_READ_ENTRIES);
        // A scan goes forwards only, so for the newest rows it drops older ones as the page overflows.
        let (mut scan, mut found) = (log.scan_conversation(runs), VecDeque::new());
        while !(has_more && is_forward)
            && let Some(entry) = scan.next(io).await?
        {
            if log.state().is_rewound(entry.seq) {
                seen.rewinds.push(entry);
                continue;
            }
            if !entry.kind.is_row() {
                continue;
            }
            seen.messages.extend(entry.kind.takes_slot().then_some(entry.seq));
            let own_bytes = row_bytes(&entry);
            bytes += own_bytes;
            found.push_back((entry, own_bytes));
            let overflows = |count: usize, bytes: u64| count > limit || (count > 1 && bytes > PAGE_BYTES_MAX);
            while overflows(rows.len() + found.len(), bytes)
                && let Some((_, dropped_bytes)) = if is_forward { found.pop_back() } else { found.pop_front() }
            {
                (bytes, has_more) = (bytes - dropped_bytes, true);
            }
        }
        let start = rows.len();
        rows.extend(found.into_iter().map(|(entry, _)| entry));
        if !is_forward {
            rows[start..].reverse();
        }
    }
    Ok((rows, has_more))
}

/// A row has its message, and the words of that message once more. The cap keeps a sum from overflowing.
fn row_bytes(entry: &Entry) -> u64 {
    media::restored_bytes(entry).min(PAGE_BYTES_MAX) + entry.record.bytes()
}

/// The rows of a page, then the later entries that hold results of its calls. Both lists are in order of `seq`.
#[derive(Default)]
struct PageEntries {
    entries: Vec<Rc<Entry>>,
    items: Vec<Rc<Item>>,
    amendments: Vec<(u64, Json)>,
    part_pins: PartPins,
}

impl PageEntries {
    fn entry(&self, seq: u64) -> Option<&Entry> {
        self.entries.get(self.entries.binary_search_by_key(&seq, |entry| entry.seq).ok()?).map(Rc::as_ref)
    }

    fn item(&self, seq: u64) -> Option<&Item> {
        self.items.get(self.items.binary_search_by_key(&seq, |item| item.seq).ok()?).map(Rc::as_ref)
    }

    fn context(&self) -> Vec<Rc<Item>> {
        let is_context = |item: &&Rc<Item>| self.entry(item.seq).is_some_and(|entry| entry.kind.is_context());
        self.items.iter().filter(is_context).cloned().collect()
    }

    async fn look_ahead(&mut self, io: &Io, log: &Log, last: u64) -> Result<()> {
        let (mut from, end) = (last + 1, log.head().min(last + LOOK_AHEAD_ENTRIES_MAX));
        while from <= end && render::open_calls(&self.context()).iter().any(|call| call.seq <= last) {
            let to = end.min(from + SMALL_READ_ENTRIES - 1);
            let mut scan = log.scan_conversation(log.state().standing(from, to));
            while let Some(entry) = scan.next(io).await? {
                if entry.kind.is_row() {
                    self.items.extend(item_of(&entry).map(Rc::new));
                    self.entries.push(entry);
                }
            }
            from = to + 1;
        }
        Ok(())
    }

    fn rows(&self, last: u64) -> Vec<Row> {
        let pairs = render::pair(&self.context());
        self.entries.iter().take_while(|entry| entry.seq <= last).map(|entry| self.row(entry, &pairs)).collect()
    }

    fn row(&self, entry: &Entry, pairs: &Pairs) -> Row {
        let (stored, item) = (entry.message(), self.item(entry.seq));
        let (kind, mut text, mut meta) = match &entry.kind {
            Kind::Message(stored) => (
                if stored.aside.is_some() { RowKind::Aside } else { RowKind::Message },
                item.map(shown_text).unwrap_or_default(),
                stored.meta.clone(),
            ),
            Kind::Compaction(compaction) => {
                let meta = compaction.payload.retain(|name| name != "text").with("firstKept", &compaction.first_kept);
                (RowKind::Compaction, compaction.payload.get("text").text().into_owned(), meta)
            }
            _ => (RowKind::Damaged, "This entry is damaged: the store lost it or changed its text.".into(), Json::NULL),
        };
        let mut message = stored.map(|stored| stored.message.clone());
        let changes = self.amendments.iter().filter(|(target, _)| *target == entry.seq).map(|(_, change)| change);
        for change in changes.clone() {
            let [append, replace, new_message, new_meta] = change.fields(["append", "replace", "message", "meta"]);
            let parsed = stored.and_then(|stored| dialect::read(stored.dialect, &new_message));
            text = replace.as_string().or(parsed.map(|message| message.text())).unwrap_or(text) + &append.text();
            message = new_message.present().or(message);
            meta = new_meta.present().unwrap_or(meta);
        }
        let (origin, result) = (stored.map(|stored| &stored.origin), stored.and_then(|stored| stored.result.as_ref()));
        let pinned = self.part_pins.of(entry.seq).zip(item);
        Row {
            seq: entry.seq,
            id: entry.id.clone(),
            time: entry.time,
            kind,
            role: stored.map(|stored| stored.role),
            text,
            dialect: stored.map(|stored| stored.dialect),
            message: message.unwrap_or_default(),
            meta,
            amended: changes.count() > 0,
            turn: stored.filter(|stored| stored.aside.is_none()).map(|stored| stored.turn),
            aside: stored.and_then(|stored| stored.aside),
            audience: stored.and_then(|stored| stored.audience),
            model: origin.and_then(|origin| origin.model.clone()),
            usage: origin.and_then(|origin| origin.usage),
            stop: origin.and_then(|origin| origin.stop),
            versions: Vec::new(),
            pinned_parts: pinned.map(|(passages, item)| passages.describe(item.seq, &item.message)).unwrap_or_default(),
            left_out: stored.is_some_and(|stored| stored.left_out),
            outcome: result.map(|result| result.outcome),
            display: result.and_then(|result| result.display.clone().present()),
            calls: item.map(|item| self.calls(item, pairs)).unwrap_or_default(),
        }
    }

    fn calls(&self, item: &Item, pairs: &Pairs) -> Vec<RowCall> {
        let calls = item.message.calls().map(|(position, call)| {
            let place = CallRef { seq: item.seq, position };
            let result = pairs.result_of(place).and_then(|result| self.result(result));
            RowCall { id: call_id(call, place), name: call.name.clone(), input: call.input.clone(), result }
        });
        calls.collect()
    }

    fn result(&self, place: CallRef) -> Option<RowResult> {
        let PartKind::Result(result) = &self.item(place.seq)?.message.parts.get(place.position)?.kind else {
            return None;
        };
        let stored = self.entry(place.seq)?.message()?.result.as_ref();
        let outcome =
            stored.map_or(if result.is_error { ToolOutcome::Error } else { ToolOutcome::Success }, |own| own.outcome);
        let display = stored.and_then(|own| own.display.clone().present());
        Some(RowResult {
            seq: place.seq,
            text: result.text(),
            outcome,
            is_error: outcome != ToolOutcome::Success,
            display,
        })
    }
}

fn shown_text(item: &Item) -> String {
    match item.message.role {
        Role::Tool => item.message.results().map(|(_, result)| result.text()).collect::<Vec<_>>().join("\n"),
        _ => item.message.text(),
    }
}
