//! The entries that a handle has met last, so that a look at the end of its log costs no call of the store.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::entry::Entry;
use super::reader::Scan;
use super::record;
use super::window::ENTRY_OVERHEAD_BYTES;
use crate::effect::Io;
use crate::error::Result;

/// Enough for a page of the transcript. Most of them are in the window too, and so take no memory of their own.
const ENTRIES_MAX: usize = 128;
const BYTES_MAX: u64 = 512 << 10;

enum Held {
    Entry(Rc<Entry>),
    /// As the store gave it. It is decoded when it is first wanted.
    Record(String, OnceCell<Rc<Entry>>),
}

impl Held {
    fn bytes(&self) -> u64 {
        ENTRY_OVERHEAD_BYTES
            + match self {
                Self::Entry(entry) => entry.record.bytes(),
                Self::Record(text, _) => text.len() as u64,
            }
    }
}

#[derive(Default)]
pub struct Recent {
    /// In order of `seq`.
    held: VecDeque<(u64, Held)>,
    bytes: u64,
    /// The count and the bytes of the records that were read ahead. The limits allow for them until the window is read.
    ahead: (usize, u64),
}

impl Recent {
    /// Holds `records`, which begin at the `seq` `from`.
    pub fn read_ahead(from: u64, records: Vec<String>) -> Self {
        let held: VecDeque<_> =
            (from..).zip(records.into_iter().map(|text| Held::Record(text, OnceCell::new()))).collect();
        let bytes = held.iter().map(|(_, held)| held.bytes()).sum();
        Self { ahead: (held.len(), bytes), held, bytes }
    }

    pub fn push(&mut self, entry: Rc<Entry>) {
        let (seq, held) = (entry.seq, Held::Entry(entry));
        self.bytes += held.bytes();
        self.held.push_back((seq, held));
        self.trim();
    }

    /// Gives up the records that were read ahead for the window, and shares its `entries` in the place of the newest.
    pub fn share<'a>(&mut self, entries: impl Iterator<Item = &'a Rc<Entry>>) {
        for entry in entries {
            if let Some(at) = self.position(entry.seq) {
                self.held[at].1 = Held::Entry(entry.clone());
            }
        }
        (self.ahead, self.bytes) = ((0, 0), self.held.iter().map(|(_, held)| held.bytes()).sum());
        self.trim();
    }

    fn trim(&mut self) {
        while (self.held.len() > ENTRIES_MAX + self.ahead.0 || self.bytes > BYTES_MAX + self.ahead.1)
            && let Some((_, oldest)) = self.held.pop_front()
        {
            self.bytes -= oldest.bytes();
        }
    }

    fn position(&self, seq: u64) -> Option<usize> {
        self.held.binary_search_by_key(&seq, |(seq, _)| *seq).ok()
    }
}

/// A scan that asks the store only for what the handle does not hold.
pub struct RecentScan<'a> {
    pub(super) recent: &'a Recent,
    pub(super) scan: Scan,
}

impl RecentScan<'_> {
    pub async fn next(&mut self, io: &Io) -> Result<Option<Rc<Entry>>> {
        let Self { recent, scan } = self;
        while let Some(at) = scan.next_unread().and_then(|seq| recent.position(seq)) {
            scan.skip();
            match &recent.held[at] {
                (_, Held::Entry(entry)) => return Ok(Some(entry.clone())),
                (_, Held::Record(text, _)) if !scan.needs_settings && record::is_spilled_settings(text) => {}
                (seq, Held::Record(text, decoded)) => {
                    if let Some(entry) = decoded.get() {
                        return Ok(Some(entry.clone()));
                    }
                    let entry = Rc::new(scan.reader.decode(io, *seq, text.clone()).await?);
                    // The record of a spilled entry is only a stub, so the limit on bytes would not count it.
                    if entry.record.bytes() == text.len() as u64 {
                        decoded.get_or_init(|| entry.clone());
                    }
                    return Ok(Some(entry));
                }
            }
        }
        Ok(scan.next(io).await?.map(Rc::new))
    }
}
