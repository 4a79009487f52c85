//! The context that a file would give once imported, kept in bounded memory.

use std::collections::BTreeMap;
use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::context::LiveContext;
use crate::json::Json;
use crate::log::State;
use crate::log::entry::{Audience, Entry, Kind};
use crate::model::catalog::Catalog;
use crate::model::compaction::is_restated;
use crate::model::item::Item;
use crate::model::message::Role;
use crate::provider::DEFAULT_DIALECT;
use crate::provider::dialect;
use crate::session::context::item_of;
use crate::session::settings::StoredSettings;
use crate::transfer::contents::{Header, ImportStep, ImportStepKind, Position};
use crate::transfer::paths::Paths;

/// More than any model's window holds.
const ITEMS_BYTES_MAX: usize = 16 << 20;
const ITEM_OVERHEAD_BYTES: usize = 1024;

/// The newest items, each with its line.
#[derive(Default)]
struct Newest {
    items: VecDeque<(Rc<Item>, u64)>,
    bytes: usize,
    /// The `seq` of the last item that found no room.
    evicted: u64,
}

impl Newest {
    fn push(&mut self, item: Item, line: u64) {
        let cost = |item: &Item| item.message.raw.raw().len() + ITEM_OVERHEAD_BYTES;
        while self.bytes > ITEMS_BYTES_MAX
            && let Some((old, _)) = self.items.pop_front()
        {
            (self.bytes, self.evicted) = (self.bytes - cost(&old), old.seq);
        }
        self.bytes += cost(&item);
        self.items.push_back((Rc::new(item), line));
    }

    fn get(&self, seq: u64) -> Option<&(Rc<Item>, u64)> {
        self.items.get(self.items.partition_point(|(item, _)| item.seq < seq)).filter(|(item, _)| item.seq == seq)
    }
}

pub fn summary(seq: u64, text: &str) -> Item {
    Item::new(seq, dialect::text_message(DEFAULT_DIALECT, Role::User, text))
}

fn summary_of(entry: &Entry) -> Option<Item> {
    let Kind::Compaction(compaction) = &entry.kind else { return None };
    (!is_restated(&compaction.payload)).then(|| summary(entry.seq, &compaction.payload.get("text").text()))
}

/// Follows the steps of another harness's file. A step's `seq` is its position plus one.
#[derive(Default)]
pub struct LiveSteps {
    paths: Paths,
    newest: Newest,
}

impl LiveSteps {
    pub fn add(&mut self, step: ImportStep) {
        self.paths.add(&step.kind);
        let seq = self.paths.end.into();
        let item = match step.kind {
            ImportStepKind::Message(parsed) if parsed.details.audience != Some(Audience::User) => {
                Item { origin: parsed.details.origin, ..Item::new(seq, parsed.message) }
            }
            ImportStepKind::Compaction { summary: text, is_restated: false, .. } => summary(seq, &text),
            _ => return,
        };
        self.newest.push(item, step.stamp.line);
    }

    pub fn context(&self, catalog: &Catalog, header: &Header) -> LiveContext {
        let path = || self.paths.leading_to(self.paths.end);
        let compaction = path().find_map(|position| Some((position, *self.paths.compactions.get(&position)?)));
        let first_kept = compaction.map_or(0, |(_, first_kept)| first_kept);
        let (mut items, mut lines) = (Vec::new(), FxHashMap::default());
        let mut add = |position: Position| {
            if let Some((item, line)) = self.newest.get(u64::from(position) + 1) {
                lines.insert(item.seq, *line);
                items.push(item.clone());
            }
        };
        let kept = path().take_while(|position| *position >= first_kept);
        kept.filter(|position| !self.paths.compactions.contains_key(position)).for_each(&mut add);
        compaction.into_iter().for_each(|(position, _)| add(position));
        items.reverse();
        LiveContext {
            settings: StoredSettings(header.settings(catalog), catalog.clone()),
            items,
            lines: Some(lines),
            is_partial: self.newest.evicted > first_kept.into(),
        }
    }
}

/// Follows the entries of one of Turnlog's own files.
#[derive(Default)]
pub struct LiveEntries {
    state: State,
    settings: BTreeMap<String, Json>,
    newest: Newest,
    summaries: Newest,
}

impl LiveEntries {
    pub fn add(&mut self, entry: Entry) {
        self.state.apply(&entry);
        if let Kind::Settings { changed, .. } = &entry.kind {
            self.settings.extend(changed.entries().map(|(name, value)| (name.into_owned(), value)));
        } else if let Some(item) = summary_of(&entry) {
            self.summaries.push(item, 0);
        } else if let Some(item) = item_of(&entry).filter(|_| entry.kind.is_context()) {
            self.newest.push(item, 0);
        }
    }

    pub fn context(&self, catalog: &Catalog) -> LiveContext {
        let branch = &self.state.branch;
        let mut items = Vec::new();
        let mut add = |found: Option<&(Rc<Item>, u64)>| items.extend(found.map(|(item, _)| item.clone()));
        branch.preamble.iter().for_each(|seq| add(self.newest.get(*seq)));
        add(self.summaries.get(branch.compaction));
        for found in &self.newest.items {
            add(Some(found).filter(|(item, _)| item.seq >= branch.first_kept && !self.state.is_rewound(item.seq)));
        }
        LiveContext {
            settings: StoredSettings(Json::of(&self.settings), catalog.clone()),
            items,
            lines: None,
            is_partial: self.newest.evicted >= branch.first_kept.max(1),
        }
    }
}
