//! The entries that a handle has met last, so that a look at the end of its log costs no call of the store.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use super::Log;
use super::entry::Entry;
use super::reader::Scan;
use super::record;
use super::window::ENTRY_OVERHEAD_BYTES;
use crate::effect::Io;
use crate::error::Result;

/// Enough for a page of the transcript. Most of them are in the window too, and so take no memory of their own.
const ENTRIES_MAX: usize = 128;
const BYTES_MAX: u64 = 512 << 10;
/// Reading this many entries in vain costs less than another round trip.
pub(super) const BRIDGED_ENTRIES_MAX: u64 = 32;

#[derive(Clone)]
enum Held {
    Entry(Rc<Entry>),
    /// As the store gave it. It is decoded when it is first wanted.
    Record(String),
}

impl Held {
    fn bytes(&self) -> u64 {
        let own = match self {
            Self::Entry(entry) => entry.record.bytes(),
            Self::Record(text) => text.len() as u64,
        };
        own + ENTRY_OVERHEAD_BYTES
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
        let held: VecDeque<_> = (from..).zip(records.into_iter().map(Held::Record)).collect();
        let bytes = held.iter().map(|(_, held)| held.bytes()).sum();
        Self { ahead: (held.len(), bytes), held, bytes }
    }

    pub fn insert(&mut self, entry: Rc<Entry>) {
        let (seq, held) = (entry.seq, Held::Entry(entry));
        self.bytes += held.bytes();
        match self.position(seq) {
            Ok(at) => self.bytes -= std::mem::replace(&mut self.held[at].1, held).bytes(),
            Err(at) => self.held.insert(at, (seq, held)),
        }
        self.trim();
    }

    /// For when the window has what was read ahead for it.
    pub fn drop_ahead(&mut self) {
        self.ahead = (0, 0);
        self.trim();
    }

    fn trim(&mut self) {
        while (self.held.len() > ENTRIES_MAX + self.ahead.0 || self.bytes > BYTES_MAX + self.ahead.1)
            && let Some((_, oldest)) = self.held.pop_front()
        {
            self.bytes -= oldest.bytes();
        }
    }

    fn position(&self, seq: u64) -> std::result::Result<usize, usize> {
        self.held.binary_search_by_key(&seq, |(seq, _)| *seq)
    }

    fn get(&self, seq: u64) -> Option<(u64, Held)> {
        self.held.get(self.position(seq).ok()?).cloned()
    }
}

/// A scan that asks the store only for what the handle does not hold.
pub struct RecentScan<'a> {
    recent: &'a RefCell<Recent>,
    scan: Scan,
}

impl<'a> RecentScan<'a> {
    pub(super) fn new(log: &'a Log, mut scan: Scan) -> Self {
        // The few entries of a gap are large.
        scan.bridged_entries = if log.state.has_gap() { 0 } else { BRIDGED_ENTRIES_MAX };
        Self { recent: &log.recent, scan }
    }

    pub async fn next(&mut self, io: &Io) -> Result<Option<Rc<Entry>>> {
        let Self { recent, scan } = self;
        let decoded = loop {
            let held = scan.next_seq().and_then(|seq| recent.borrow().get(seq));
            let Some((seq, held)) = held else { break scan.next(io).await? };
            scan.skip();
            match held {
                Held::Entry(entry) => return Ok(Some(entry)),
                Held::Record(text) if !scan.needs_settings && record::is_spilled_settings(&text) => {}
                Held::Record(text) => break Some(scan.reader.decode(io, seq, text).await?),
            }
        };
        Ok(decoded.map(Rc::new).inspect(|entry| recent.borrow_mut().insert(entry.clone())))
    }
}
